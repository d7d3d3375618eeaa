"""Assign each series to a type, and test it against the normal series of that type."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt
from sklearn.cluster import KMeans

from tscbench.anomalies.scoring import ScoreKind, TypeScorer
from tscbench.datasets.preprocessing.outliers import TypicalRange
from tscbench.errors import InputError
from tscbench.utils.arrays import ChannelScale, Floats, Indices, Labels, flatten_channels
from tscbench.utils.extras import check_extra

MIN_LENGTH = 5
_MIN_REFERENCES, _MAX_REFERENCES = 5, 100
_MIN_CALIBRATION_SIZE = 5
_MIN_SERIES_PER_TYPE, _TRAINING_SERIES_PER_TYPE = 40, 200


class DetectorOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    alpha: Annotated[float, Field(ge=1e-12, lt=1)] = 0.05
    types: PositiveInt | None = None  # None: the normal series' labels, or one type if there are none
    test: ScoreKind = "combined"
    center: bool = False
    segment: Annotated[int, Field(ge=MIN_LENGTH)] | None = None
    seed: NonNegativeInt = 0

    @property
    def min_calibration_size(self) -> int:
        """The smallest rank p-value, 1 / (1 + calibration size), must not exceed `alpha`."""
        required_size = 0 if self.test == "vmf" else math.ceil(1 / self.alpha) - 1
        return max(_MIN_CALIBRATION_SIZE, required_size)


class Detections(NamedTuple):
    scorer_index: Indices  # into `Detector.scorers`
    score: Floats
    p_value: Floats
    anomalous: NDArray[np.bool_]


class Detector:
    """A split conformal detector, fitted on the normal series `X` on construction.

    The calibration series do not affect the model, and are assigned to types in the same way as new series.
    A new normal series is therefore exchangeable with them, which keeps the false-alarm rate at `alpha`.

    `are_segments` says that `X` was cut from recordings and is in time order. `notes` lists merged types.
    """

    def __init__(
        self, X: Floats, labels: NDArray[Any] | None, options: DetectorOptions, are_segments: bool = False
    ) -> None:
        _check_shape(X, options, are_segments)
        self.options, self._rng = options, np.random.default_rng(options.seed)
        self.notes: list[str] = []
        self._network: Any = None
        labels = None if options.types or labels is None else self._merge_rare_labels(labels)
        type_count = options.types or (1 if labels is None else len(set(labels)))
        training_size = _MAX_REFERENCES if type_count == 1 else _TRAINING_SERIES_PER_TYPE * type_count
        training, calibration = self._split_indices(len(X), training_size, are_segments)
        training = _exclude_outlier_series(X, training)
        type_names, types = np.array(["all"]), np.zeros(len(training), dtype=np.int64)
        if type_count > 1:
            training_labels = (
                self._cluster_into_types(X[training], type_count, len(X))
                if labels is None
                else labels[training]
            )
            type_names, types = np.unique(training_labels, return_inverse=True)
            self._network = _train_network(X[training], types, self._rng)
        self._fit_scorers(type_names, X[training], types, X[calibration])

    def score(self, X: Floats) -> Detections:
        scorer_indices = self._scorer_index_by_type[self._predict_types(X)]
        scores, p_values = np.empty(len(X)), np.empty(len(X))
        for index in np.unique(scorer_indices):
            scorer, mask = self.scorers[index], scorer_indices == index
            scores[mask] = scorer.compute_scores(X[mask])
            p_values[mask] = scorer.compute_p_values(scores[mask])
        return Detections(scorer_indices, scores, p_values, p_values <= self.options.alpha)

    def _split_indices(self, n_series: int, training_size: int, are_segments: bool) -> list[Indices]:
        """Return the indices of the training series and of the calibration series."""
        max_training_size = min(n_series // 2, n_series - self.options.min_calibration_size)
        if not are_segments:
            return np.split(self._rng.permutation(n_series), [min(training_size, max_training_size)])
        # Adjacent segments are correlated, so split by time, and sample from the whole earlier half.
        earlier, later = np.split(np.arange(n_series), [max_training_size])
        if max_training_size > training_size:
            earlier = self._rng.choice(earlier, training_size, replace=False)
        return [earlier, later]

    def _predict_types(self, X: Floats) -> Labels:
        return np.zeros(len(X), dtype=np.int64) if self._network is None else self._network.predict(X)

    def _merge_rare_labels(self, labels: NDArray[Any]) -> NDArray[Any]:
        names, inverse, counts = np.unique(labels.astype(str), return_inverse=True, return_counts=True)
        is_rare = counts < _MIN_SERIES_PER_TYPE
        if is_rare.sum() < 2:
            return names[inverse]
        self.notes.append(
            f"{is_rare.sum()} labels have under {_MIN_SERIES_PER_TYPE} normal series each, "
            "and count as one type"
        )
        return np.where(is_rare, "all" if is_rare.all() else "(rare labels)", names)[inverse]

    def _cluster_into_types(self, X: Floats, type_count: int, normal_count: int) -> Labels:
        if normal_count < type_count * _MIN_SERIES_PER_TYPE or len(X) < type_count:
            raise InputError(
                f"{normal_count} normal series are too few for {type_count} types; "
                f"each needs {_MIN_SERIES_PER_TYPE}"
            )
        kmeans = KMeans(type_count, n_init=10, random_state=int(self._rng.integers(2**31)))
        return 1 + kmeans.fit_predict(flatten_channels(ChannelScale.from_collection(X).apply(X)))

    def _fit_scorers(
        self, type_names: NDArray[Any], training: Floats, training_types: Labels, calibration: Floats
    ) -> None:
        calibration_types = self._predict_types(calibration)
        counts = np.array(
            [np.bincount(types, minlength=len(type_names)) for types in (training_types, calibration_types)]
        )
        self._scorer_index_by_type = np.zeros(len(type_names), dtype=np.int64)
        self.scorers: list[TypeScorer] = []
        for types in merge_small_types(
            counts, np.array([_MIN_REFERENCES, self.options.min_calibration_size])
        ):
            self._scorer_index_by_type[types] = len(self.scorers)
            name = " + ".join(map(str, type_names[types]))
            if len(types) > 1:
                self.notes.append(
                    f"types {name} share one test, as some have too few normal series of their own"
                )
            references = self._rng.permutation(training[np.isin(training_types, types)])[:_MAX_REFERENCES]
            type_calibration = calibration[np.isin(calibration_types, types)]
            self.scorers.append(
                TypeScorer(
                    name, references, type_calibration, self.options.test, self.options.center, self._rng
                )
            )


def merge_small_types(counts: Labels, min_counts: Labels) -> list[Indices]:
    """Merge the types, which are the columns of `counts`, until each group's row sums reach `min_counts`.

    Testing a small type against all series instead would flag its normal series for being rare.
    """
    groups = [np.array([type_index]) for type_index in range(counts.shape[1])]

    def compute_fill_ratio(group: Indices) -> float:
        return (counts[:, group].sum(axis=1) / min_counts).min()

    while len(groups) > 1 and min(map(compute_fill_ratio, groups)) < 1:
        smallest, next_smallest, *others = sorted(groups, key=compute_fill_ratio)
        groups = [np.union1d(smallest, next_smallest), *others]
    return sorted(groups, key=min)


def _check_shape(X: Floats, options: DetectorOptions, are_segments: bool) -> None:
    min_count = _MIN_REFERENCES + options.min_calibration_size
    if len(X) < min_count:
        remedy = "add more" + (
            " or raise --alpha" if options.min_calibration_size > _MIN_CALIBRATION_SIZE else ""
        )
        if not are_segments:
            remedy += "; --period or --segment cuts a long recording into series"
        raise InputError(
            f"a test at alpha {options.alpha:g} needs {min_count} normal series, not {len(X)}; {remedy}"
        )
    if X.shape[2] < MIN_LENGTH:
        raise InputError(f"the series have {X.shape[2]} points, and the test needs {MIN_LENGTH}")


def _exclude_outlier_series(X: Floats, training: Indices) -> Indices:
    """Drop the training series that contain outliers, which would inflate the scale and mask real faults.

    The calibration series keep theirs, so the p-values remain valid.
    """
    has_outlier = TypicalRange.from_series(X[training]).find_outliers(X[training]).any(axis=(1, 2))
    return training[~has_outlier] if (~has_outlier).sum() >= _MIN_REFERENCES else training


def _train_network(X: Floats, types: Labels, rng: np.random.Generator) -> Any:
    check_extra("deep", "assigning series to several types, which --types 1 avoids,")
    from tscbench.anomalies.type_network import TypeNetwork

    return TypeNetwork(X, types, rng)
