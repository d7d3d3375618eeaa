"""Monte Carlo tests for groups, against Gaussian surrogates with the data's mean and covariance."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from tscbench.clusterers.auto.graph import compute_laplacian_eigenvalues, compute_sharpness
from tscbench.clusterers.auto.views import build_views
from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.distances.threads import map_in_threads
from tscbench.utils.arrays import Floats, flatten_channels, z_normalise

_SAMPLE_SIZE = 150
_SURROGATE_COUNT = 19  # for a significance level of 0.05
_MARGIN = 0.5  # standard deviations
_CALIBRATION_ITERATIONS = 10
_FAR_CUT_RATIO = 0.8

Normaliser = Callable[[Floats], Floats]


def select_test_sample(shuffled: Floats, k: int) -> Floats:
    return shuffled[: max(_SAMPLE_SIZE, 3 * k)].copy()


def has_significant_cut(X: Floats, k: int, seed: int, n_threads: int = 1) -> bool:
    """Return whether the k-way cut of `X` in its best view is cheaper than every surrogate's in its own.

    The margin compensates for callers that choose `k` to suit the data.
    """
    costs = _evaluate_views(_compute_cut_cost, X, _generate_test_surrogates(X, seed), k, seed, n_threads)
    z_scores = ((costs.mean(axis=0) - costs) / (costs.std(axis=0) + 1e-9)).max(axis=1)
    return bool(z_scores[0] > z_scores[1:].max() + _MARGIN)


def has_significant_sharpness(X: Floats, k: int, seed: int, n_threads: int = 1) -> bool:
    """Return whether some view of `X` is sharper than every view of every surrogate."""
    sharpness = _evaluate_views(compute_sharpness, X, _generate_test_surrogates(X, seed), k, seed, n_threads)
    return bool(sharpness[0].max() > sharpness[1:].max())


def is_far_from_gaussian(X: Floats, k: int, seed: int) -> bool:
    """Return whether a third of the views cut `X` much more cheaply than two surrogates; a fast heuristic."""
    normalise = _find_z_normaliser(X) or np.asarray
    surrogates = map(normalise, islice(generate_rotations(X, seed), 2))
    costs = _evaluate_views(_compute_cut_cost, X, surrogates, k, seed)
    return bool(np.mean(costs[0] < _FAR_CUT_RATIO * costs[1:].mean(axis=0)) >= 1 / 3)


def generate_rotations(X: Floats, seed: int) -> Iterator[Floats]:
    """Yield random rotations of the sample about its mean, which preserve its mean and covariance exactly."""
    generator, mean = np.random.default_rng(seed), X.mean(axis=0)
    contrasts = np.linalg.qr(np.eye(len(X))[:, 1:] - 1 / len(X))[0]
    while True:
        draws = generator.standard_normal((len(X), len(X) - 1))
        q, r = np.linalg.qr(draws - draws.mean(axis=0))
        rotation = q * np.sign(np.diag(r)) @ contrasts.T
        yield mean + (rotation @ flatten_channels(X - mean)).reshape(X.shape)


def generate_surrogates(X: Floats, seed: int) -> Iterator[Floats]:
    """Yield Gaussian samples that have the mean and covariance of `X` after the same normalisation as `X`.

    Normalising each series makes even Gaussian data bimodal along its first principal component. It also
    shrinks that component, so the Gaussian's variances are calibrated by fixed-point iteration.
    """
    rotations = generate_rotations(X, seed)
    normalise = _find_z_normaliser(X) or _find_min_max_normaliser(X)
    if normalise is None:
        yield from rotations
        return
    mean = X.mean(axis=0)
    _, target_norms, components = np.linalg.svd(flatten_channels(X - mean), full_matrices=False)
    for surrogate in rotations:
        location, scores = mean, flatten_channels(surrogate - mean) @ components.T
        for _ in range(_CALIBRATION_ITERATIONS):
            normalised = normalise(location + (scores @ components).reshape(X.shape))
            normalised_mean = normalised.mean(axis=0)
            norms = np.linalg.norm(flatten_channels(normalised - normalised_mean) @ components.T, axis=0)
            scores *= np.divide(target_norms, norms, out=np.ones_like(norms), where=norms > 0)
            location = location + mean - normalised_mean
        yield normalised


def _generate_test_surrogates(X: Floats, seed: int) -> Iterator[Floats]:
    return islice(generate_surrogates(X, seed), _SURROGATE_COUNT)


def _find_z_normaliser(X: Floats) -> Normaliser | None:
    """If all series have the same standard deviation, return a function that gives others that value."""
    stds = X.std(axis=-1, keepdims=True)
    if not np.allclose(stds, stds[0], rtol=0.01, atol=0):
        return None
    return lambda Y: Y.mean(axis=-1, keepdims=True) + z_normalise(Y) * stds[0]


def _find_min_max_normaliser(X: Floats) -> Normaliser | None:
    """If all series have the same minimum and maximum, return a function that gives others those values."""
    minima, ranges = X.min(axis=-1, keepdims=True), np.ptp(X, axis=-1, keepdims=True)
    if (np.ptp(minima, axis=0) + np.ptp(ranges, axis=0) > 0.01 * ranges[0]).any():
        return None
    return partial(_rescale_to_range, minima=minima[0], ranges=ranges[0])


def _rescale_to_range(X: Floats, minima: Floats, ranges: Floats) -> Floats:
    shifted = X - X.min(axis=-1, keepdims=True)
    maxima = shifted.max(axis=-1, keepdims=True)
    return minima + ranges * np.divide(shifted, maxima, out=np.zeros_like(X), where=maxima > 0)


def _compute_cut_cost(distances: Floats, k: int) -> float:
    """Return the spectral relaxation of the k-way normalised cut."""
    return compute_laplacian_eigenvalues(distances, k)[:k].sum()


def _evaluate_views(
    statistic: Callable[[Floats, int], float],
    X: Floats,
    surrogates: Iterable[Floats],
    k: int,
    seed: int,
    n_threads: int = 1,
) -> Floats:
    """Return `statistic` with a row for `X`, then one per surrogate, and a column per view that all have."""
    denoiser = Denoiser(X, white_only=True)

    def evaluate_sample(sample: Floats) -> dict[str, float]:
        views = build_views(sample, denoiser, np.random.default_rng(seed))
        return {view.name: statistic(view.compute_anchor_distances(), k) for view in views}

    rows = map_in_threads(evaluate_sample, chain([X], surrogates), n_threads)
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return np.array([[row[name] for name in names] for row in rows])
