"""Anomaly scores and p-values for one type of series."""

from typing import Literal

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from tscbench.anomalies.directions import MeanDirection
from tscbench.anomalies.vmf import VonMisesFisher
from tscbench.distances.threads import map_in_threads, resolve_thread_count
from tscbench.utils.arrays import Floats, flatten_channels

ScoreKind = Literal["combined", "direction", "vmf"]
_MIN_DISTANCE_STD = 1e-9  # between standardised series
_BATCH_SIZE = 32  # series that a thread processes at a time


class TypeScorer:
    """Scores series against the normal series of one type, or of several merged types.

    A score is a sum of terms −ln P(a value at least this extreme). The principal direction is insensitive
    to a few unusual windows, so the combined test adds a term for the distance to the nearest reference.
    """

    def __init__(
        self,
        name: str,
        references: Floats,
        calibration: Floats,
        test: ScoreKind,
        center: bool,
        rng: np.random.Generator,
    ) -> None:
        self.name, self.references, self._test = name, references, test
        self._direction = MeanDirection(references, rng, center)
        self._reference_vectors = flatten_channels(self._direction.standardise_series(references))
        cosines, distances = self._compute_statistics(calibration)
        # With two terms, their distributions affect the ranking, so the calibration series must not set them.
        self._cosine_distribution = VonMisesFisher.fit(
            self._direction.leave_one_out_cosines if test == "combined" else cosines
        )
        neighbour_distances = np.sort(self._compute_reference_distances(references), axis=1)[:, 1]
        self._distance_distribution = stats.logistic(
            neighbour_distances.mean(), max(neighbour_distances.std(), _MIN_DISTANCE_STD) * 3**0.5 / np.pi
        )
        self.calibration_scores = np.sort(self._combine_terms(cosines, distances))

    def compute_scores(self, X: Floats) -> Floats:
        return self._combine_terms(*self._compute_statistics(X))

    def compute_p_values(self, scores: Floats) -> Floats:
        if self._test == "vmf":
            return np.exp(-scores)
        calibration_count = len(self.calibration_scores)
        at_least_as_high = calibration_count - np.searchsorted(self.calibration_scores, scores)
        return (1 + at_least_as_high) / (1 + calibration_count)

    def _combine_terms(self, cosines: Floats, distances: Floats) -> Floats:
        scores = self._cosine_distribution.compute_surprisal(cosines)
        return scores - self._distance_distribution.logsf(distances) if self._test == "combined" else scores

    def _compute_statistics(self, X: Floats) -> Floats:
        """Return two rows: the cosines with the mean direction, and the nearest-reference distances."""
        batches = np.split(X, range(_BATCH_SIZE, len(X), _BATCH_SIZE))
        return np.hstack(map_in_threads(self._compute_batch_statistics, batches, resolve_thread_count(-1)))

    def _compute_batch_statistics(self, X: Floats) -> Floats:
        return np.stack(
            [self._direction.compute_cosines(X), self._compute_reference_distances(X).min(axis=1)]
        )

    def _compute_reference_distances(self, X: Floats) -> Floats:
        return cdist(flatten_channels(self._direction.standardise_series(X)), self._reference_vectors)
