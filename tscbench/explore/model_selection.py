"""Fitting a method for each candidate k, and selecting k without labels."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from tscbench.contract.dissimilarity import compute_dissimilarities, compute_silhouette
from tscbench.contract.hooks import SupportsDissimilarities, SupportsDistancesBetween
from tscbench.contract.staged import StagedEstimator
from tscbench.errors import InputError
from tscbench.explore.progress import Progress
from tscbench.representations.base import Representation
from tscbench.representations.distance_matrix import DistanceMatrix
from tscbench.representations.feature_table import FeatureTable
from tscbench.utils.arrays import Floats, Indices, Labels, flatten_channels
from tscbench.utils.extrapolation import fit_power_law
from tscbench.utils.terminal import format_duration

type EstimatorFactory = Callable[[int, int], Any]  # (n_clusters, random_state) -> unfitted estimator

SELECTION_SAMPLE_SIZE = 400  # series on which k is selected; at least 10 for each cluster
FIT_SAMPLE_SIZE = 3000  # series on which the selected k is fitted
REFIT_COUNT = 5
REFIT_FRACTION = 0.7
_NEGLIGIBLE_SPREAD = 0.002  # cluster radius / distance between clusters
_SQUARE_BATCH_SIZE = 100  # for methods that compute only square dissimilarity matrices
_MIN_PROBED_LENGTH, _PROBED_SERIES_COUNT, _MIN_REPORTED_SECONDS = 2000, 32, 10


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A method fitted on `series`. `inputs` are those series, or their precomputed representation."""

    stages: StagedEstimator
    series: Floats
    inputs: Floats

    @property
    def estimator(self) -> Any:
        return self.stages.final_estimator

    @property
    def labels(self) -> Labels:
        return np.asarray(self.estimator.labels_, dtype=np.int64)

    def compute_inputs(self, X: Floats) -> Floats:
        """Return the input from which the estimator predicts the new series `X`."""
        representation = self.stages.representation
        if not isinstance(representation, DistanceMatrix):
            return representation.transform_batch(X) if representation else X
        # k-medoids reads only its medoids' columns.
        columns = getattr(self.estimator, "medoid_indices_", slice(None))
        inputs = np.full((len(X), len(self.series)), np.inf)
        inputs[:, columns] = representation.distance.compute_matrix(X, self.series[columns])
        return inputs

    def compute_distances(self, inputs: Floats, indices: Indices) -> Floats:
        """Return the method's distance from each of `inputs` to each fitted series at `indices`."""
        if isinstance(self.stages.representation, DistanceMatrix):
            return inputs[:, indices]
        targets, target_count = self.inputs[indices], len(indices)
        if isinstance(self.estimator, SupportsDistancesBetween):
            return self.estimator.distances_between(inputs, targets)
        batches = np.array_split(inputs, math.ceil(len(inputs) / _SQUARE_BATCH_SIZE))
        matrices = (compute_dissimilarities(self.estimator, np.vstack([targets, batch])) for batch in batches)
        return np.vstack([matrix[target_count:, :target_count].copy() for matrix in matrices])


class ModelFitter:
    """Fits one method on `X` and on its subsets, computing the method's representation only once."""

    def __init__(self, factory: EstimatorFactory, X: Floats, progress: Progress | None = None) -> None:
        self.factory, self.X, self.progress = factory, X, progress or Progress()
        self._precomputed: dict[str, Floats] = {}

    def fit(self, k: int, seed: int, indices: Indices | None = None) -> FittedModel:
        """Fit `k` clusters on `X[indices]`, or on all of `X`."""
        indices = np.arange(len(self.X)) if indices is None else indices
        stages = StagedEstimator.from_estimator(self.factory(k, seed))
        source = self._get_precomputed(stages.representation) if stages.representation else self.X
        inputs = stages.select_inputs(source, indices, indices)
        stages.final_estimator.fit(inputs)
        return FittedModel(stages, self.X[indices] if stages.representation else inputs, inputs)

    def _get_precomputed(self, representation: Representation) -> Floats:
        key = repr(representation)
        if key not in self._precomputed:
            self._precomputed[key] = _compute_representation(representation, self.X, self.progress)
        return self._precomputed[key]


def _compute_representation(representation: Representation, X: Floats, progress: Progress) -> Floats:
    if isinstance(representation, FeatureTable):  # it chooses its own blocks and worker processes
        blocks = representation.iter_blocks(X)
        return np.concatenate(list(progress.track_items(blocks, "Computing features", len(X), len)))
    chunk_count = math.ceil(min(X.size / representation.values_per_chunk, len(X) / 2))
    indices = progress.track_items(range(chunk_count), "Comparing the series", chunk_count)
    return representation.assemble_chunks(
        [representation.compute_chunk(X, index, chunk_count) for index in indices]
    )


@dataclass(frozen=True)
class Candidate:
    """A fit with one value of k, and its scores."""

    k: int
    model: FittedModel
    silhouette: float  # NaN if the method found one cluster
    stability: float = np.nan  # NaN if it was not computed

    @property
    def separation(self) -> float:
        """The silhouette, weighted by any `spectral_gap_` and corrected for its bias towards k = 2.

        It is 0 if all clusters but one are singletons: one outlier would give such a fit a high silhouette.
        """
        sizes = np.unique_counts(self.model.labels).counts
        if len(sizes) > 1 and (sizes > 1).sum() < 2:
            return 0.0
        spectral_gap = getattr(self.model.estimator, "spectral_gap_", 1.0)
        return float(np.maximum(self.silhouette, 0) * spectral_gap * np.sqrt(1 - 1 / self.k))

    @property
    def score(self) -> float:
        return self.separation * float(np.maximum(self.stability, 0))


@dataclass(frozen=True, eq=False)
class ModelSelection:
    """The candidates, in order of k, and the final `model`, which is fitted on `X[fitted_indices]`."""

    k_values: list[int]
    candidates: list[Candidate]
    best: Candidate
    model: FittedModel
    fitted_indices: Indices

    @property
    def scores(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "k": candidate.k,
                "clusters_found": len(set(candidate.model.labels)),
                "silhouette": candidate.silhouette,
                "separation": candidate.separation,
                "stability": candidate.stability,
                "score": candidate.score,
            }
            for candidate in self.candidates
        )


def select_model(
    factory: EstimatorFactory,
    X: Floats,
    k_values: list[int],
    seed: int,
    progress: Progress,
    dataset_name: str,
) -> ModelSelection:
    """Select k on a sample of `X`, and fit it on a larger sample."""
    order = np.random.default_rng(seed).permutation(len(X))
    sample = X[np.sort(order[: max(SELECTION_SAMPLE_SIZE, 10 * k_values[-1])])]
    fitted_indices = np.sort(order[:FIT_SAMPLE_SIZE])
    k_values = _filter_feasible_k(k_values, sample, dataset_name)
    _warn_if_slow(factory, X[fitted_indices], progress)
    best, candidates = select_k(ModelFitter(factory, sample, progress), k_values, seed)
    model = best.model
    if len(sample) != len(fitted_indices):
        model = ModelFitter(factory, X[fitted_indices], progress).fit(best.k, seed)
    return ModelSelection(k_values, candidates, best, model, fitted_indices)


def select_k(fitter: ModelFitter, k_values: list[int], seed: int) -> tuple[Candidate, list[Candidate]]:
    """Return the candidate with the highest separation × stability, and all candidates in order of k."""
    candidates: dict[int, Candidate] = {}
    is_exact_fit = False
    for k in fitter.progress.track_items(k_values, "Trying each k", len(k_values)):
        if not is_exact_fit:  # otherwise a larger k could only split on rounding errors
            candidates[k] = _fit_candidate(fitter, k, seed)
            is_exact_fit = candidates[k].separation > 0 and _has_negligible_spread(
                fitter.X, candidates[k].model.labels
            )
    first, *others = sorted(candidates.values(), key=lambda item: -np.nan_to_num(item.separation, nan=-1.0))
    best = candidates[first.k] = _add_stability(fitter, first, seed)
    for candidate in others:
        # Stability is at most 1, so a separation below the best score cannot win and needs no refits.
        if candidate.separation > best.score:
            candidates[candidate.k] = _add_stability(fitter, candidate, seed)
            best = max(best, candidates[candidate.k], key=lambda item: item.score)
    return best, list(candidates.values())


def _filter_feasible_k(k_values: list[int], X: Floats, dataset_name: str) -> list[int]:
    """Keep each k that is below the number of series and at most the number of distinct series."""
    distinct_count = len({row.tobytes() for row in flatten_channels(X) + 0.0})  # adding 0 turns −0 into 0
    if feasible := [k for k in k_values if k <= distinct_count and k < len(X)]:
        return feasible
    raise InputError(
        f"{dataset_name}: {len(X)} series, {distinct_count} of them distinct, "
        f"are too few for {k_values[0]} clusters"
    )


def _warn_if_slow(factory: EstimatorFactory, X: Floats, progress: Progress) -> None:
    """Log an estimate before aligning long series, for which one step of a progress bar can take minutes."""
    n_series, _, length = X.shape
    estimator, sample = factory(2, 0), X[:_PROBED_SERIES_COUNT]
    if (
        not progress.is_visible
        or length < _MIN_PROBED_LENGTH
        or not isinstance(estimator, SupportsDissimilarities)
    ):
        return

    def measure_fit_seconds(prefix_length: int) -> float:
        start_time = time.process_time()
        ModelFitter(factory, sample[..., :prefix_length].copy()).fit(2, 0)
        return time.process_time() - start_time

    try:
        measure_fit_seconds(32)  # triggers imports and compilation
        seconds = fit_power_law(measure_fit_seconds, 64, length).predict_seconds(length)
    except InputError:  # the truncated series may be identical
        return
    representation = StagedEstimator.from_estimator(estimator).representation
    seconds /= (
        representation.get_cost_fraction(len(sample), n_series) if representation else len(sample) / n_series
    )
    seconds /= effective_n_jobs(getattr(estimator, "n_jobs", 1))
    if seconds > _MIN_REPORTED_SECONDS:
        progress.log_message(
            f"{'Comparing' if representation else 'Each fit of'} {n_series:,} series of {length:,} points "
            f"will take about {format_duration(seconds)}. Ctrl-C stops it. A narrow window "
            "(--param window=0.01), fewer points (--resample) or --method auto is quicker."
        )


def _fit_candidate(fitter: ModelFitter, k: int, seed: int) -> Candidate:
    model = fitter.fit(k, seed)
    dissimilarities = model.stages.compute_dissimilarities(model.inputs, np.arange(len(fitter.X)))
    silhouette = compute_silhouette(dissimilarities, model.labels)
    return Candidate(k, model, np.nan if silhouette is None else silhouette)


def _has_negligible_spread(X: Floats, labels: Labels) -> bool:
    """Return whether each cluster's radius is negligible beside the distances between the clusters' means."""
    clusters = [flatten_channels(X[labels == label]) for label in np.unique(labels)]
    radius = max(np.linalg.norm(members - members.mean(axis=0), axis=1).max() for members in clusters)
    return bool(radius < _NEGLIGIBLE_SPREAD * pdist([members.mean(axis=0) for members in clusters]).min())


def _add_stability(fitter: ModelFitter, candidate: Candidate, seed: int) -> Candidate:
    """Add the mean adjusted Rand index against refits on random subsets, which are the same for every k."""
    if np.isnan(candidate.silhouette):
        return candidate
    rng = np.random.default_rng(seed)
    subset_size = max(round(REFIT_FRACTION * len(fitter.X)), candidate.k + 1)
    subsets = [np.sort(rng.permutation(len(fitter.X))[:subset_size]) for _ in range(REFIT_COUNT)]
    refits = list(zip(subsets, rng.integers(2**31, size=REFIT_COUNT).tolist(), strict=True))
    agreements = []
    for indices, refit_seed in fitter.progress.track_items(
        refits, f"Refitting k = {candidate.k}", REFIT_COUNT
    ):
        try:
            refit = fitter.fit(candidate.k, refit_seed, indices)
            agreements.append(adjusted_rand_score(candidate.model.labels[indices], refit.labels))
        except InputError:  # for example, the subset has too few distinct series
            agreements.append(0.0)
    return replace(candidate, stability=float(np.mean(agreements)))
