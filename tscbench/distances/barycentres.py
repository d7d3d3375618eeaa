"""aeon's local searches for a barycentre: the series with the least total distance to a set of series."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Literal, NamedTuple, cast

import numpy as np
from numpy.random import RandomState
from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt

from tscbench.distances.alignment import (
    make_batch_layout,
    make_petitjean_update,
    make_staggered_layout,
    make_subgradient_update,
)
from tscbench.distances.dtw_variants import SoftDtw
from tscbench.distances.elastic import Elastic
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats

_GUESS_FACTOR, _GUESS_MARGIN = (
    1.1,
    8,
)  # how much a distance usually grows at most in an epoch; the margin in warps


class Candidate(NamedTuple):
    centre: Floats
    distances: Floats  # from each series to the centre


class BarycentreOptions(BaseModel, frozen=True):
    """The options of aeon's `elastic_barycenter_average`, with its defaults."""

    method: Literal["petitjean", "subgradient", "kasba"] = "petitjean"
    max_iters: NonNegativeInt = 30
    tol: NonNegativeFloat = 1e-5
    initial_step_size: NonNegativeFloat = 0.05
    final_step_size: NonNegativeFloat = 0.005
    decay_rate: NonNegativeFloat = 0.1
    ba_subset_size: NonNegativeFloat = 0.5


@dataclass(frozen=True)
class BarycentreSearch:
    """The subgradient methods need a `path_distance` that is `Elastic` and `supports_subgradient`."""

    distance: Elastic | SoftDtw  # scores the candidates
    path_distance: Elastic | SoftDtw  # gives the alignment paths
    options: BarycentreOptions

    def __post_init__(self) -> None:
        if self.path_distance.itakura_max_slope is not None:
            raise InputError("a barycentre cannot use itakura_max_slope; use window instead")

    @property
    def is_stochastic(self) -> bool:
        return self.options.method != "petitjean"

    def check_memory(self, length: int) -> None:
        """Raise `InputError` if the traceback for series of `length` points exceeds the memory limit."""
        make_layout = make_staggered_layout if self.is_stochastic else make_batch_layout
        make_layout(self.path_distance, length)

    def compute_average(self, X: Floats, rng: RandomState) -> Floats:
        """Search for the barycentre of `X`, starting from its mean."""
        if len(X) == 1:
            return X[0]
        mean = X.mean(axis=0)
        if self.is_stochastic:
            return self.refine_centre(X, Candidate(mean, self.distance.bind(X)(mean[None])[:, 0]), rng).centre
        candidates = self._generate_petitjean_candidates(X, mean)
        return self._iterate_until_converged(next(candidates), candidates).centre

    def refine_centre(self, X: Floats, initial: Candidate, rng: RandomState) -> Candidate:
        """Search for the barycentre of `X` by subgradient steps, starting from `initial`."""
        if len(X) == 1:
            return Candidate(X[0], np.zeros(1))
        return self._iterate_until_converged(initial, self._generate_subgradient_candidates(X, initial, rng))

    def _iterate_until_converged(self, best: Candidate, candidates: Iterator[Candidate]) -> Candidate:
        for candidate in islice(candidates, self.options.max_iters):
            improvement = best.distances.sum() - candidate.distances.sum()
            if improvement >= 0:
                best = candidate
            if not improvement >= self.options.tol:  # also true for NaN, after an overflow
                break
        return best

    def _generate_petitjean_candidates(self, X: Floats, centre: Floats) -> Iterator[Candidate]:
        """Petitjean, Ketterlin and Gançarski (2011). The first candidate is `centre` itself."""
        update_centre = make_petitjean_update(self.path_distance, X)
        # aeon scores the initial centre with default parameters and no window.
        scorer = type(self.distance)(n_jobs=self.distance.n_jobs)
        while True:
            distances, updated = update_centre(centre)
            yield Candidate(
                centre, distances if scorer == self.path_distance else scorer.bind(X)(centre[None])[:, 0]
            )
            if scorer == self.distance and np.array_equal(updated, centre):
                return
            scorer, centre = self.distance, updated

    def _generate_subgradient_candidates(
        self, X: Floats, initial: Candidate, rng: RandomState
    ) -> Iterator[Candidate]:
        """Schultz and Jain (2018), or KASBA's variant, which uses a subset after the first epoch."""
        options, n_series, (centre, distances) = self.options, len(X), initial
        update_centre = make_subgradient_update(cast(Elastic, self.path_distance), X, distances)
        compute_distances = _make_incremental_scorer(cast(Elastic, self.distance), X)
        if options.method == "subgradient":
            # The step size decreases through the first epoch, by repeated subtraction as in aeon.
            decrements = np.full(
                n_series + 1, (options.initial_step_size - options.final_step_size) / n_series
            )
            decrements[0] = options.initial_step_size
            schedule = np.subtract.accumulate(decrements)
        for epoch in count():
            order = rng.permutation(n_series)
            if options.method == "subgradient":
                step_sizes = np.full(n_series, schedule[-1]) if epoch else schedule
            else:
                order = order[: max(10, int(options.ba_subset_size * n_series))] if epoch else order
                step_sizes = np.full(
                    n_series, options.initial_step_size * np.exp(-options.decay_rate * epoch)
                )
            centre = update_centre(centre, order, step_sizes)
            distances = compute_distances(centre, distances)
            yield Candidate(centre, distances)


def _make_incremental_scorer(distance: Elastic, X: Floats) -> Callable[[Floats, Floats], Floats]:
    """Return a function from (centre, distances to a similar centre) to the exact distances from `X`."""
    if not distance.can_prune(X.shape[-1]):
        compute_block = distance.bind(X)
        return lambda centre, _: compute_block(centre[None])[:, 0]

    def compute_distances(centre: Floats, previous_distances: Floats) -> Floats:
        guesses = _GUESS_FACTOR * previous_distances + _GUESS_MARGIN * distance.get_min_warp_cost()
        distances = distance.compute_bounded(X, centre, guesses)
        if (exceeds_guess := distances >= guesses).any():
            distances[exceeds_guess] = distance.bind(X[exceeds_guess])(centre[None])[:, 0]
        return distances

    return compute_distances
