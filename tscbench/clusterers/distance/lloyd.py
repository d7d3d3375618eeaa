"""Lloyd's algorithm for any distance and any average, with memoised steps.

A centre's key is the set of series that it averages. Distances are cached by that key, and so is each step
from one set of centres to the next. This avoids recomputation for unchanged clusters, restarts that
converge to the same state, cycles, and a second run with a higher `max_iter`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from tscbench.clusterers.distance.kernels import compute_masked_mean
from tscbench.distances.base import Distance
from tscbench.distances.elastic import Elastic
from tscbench.utils.arrays import Floats, Indices, Labels

_MAX_CACHED_VALUES = 8_000_000  # 64 MB of distances, and as much again of barycentres


@dataclass(frozen=True, eq=False)
class _ExplicitCentre:
    value: Floats


# The average of a packed bit mask of members, the series at an index, or any other value.
CentreKey = bytes | int | _ExplicitCentre
CentreKeys = tuple[CentreKey, ...]


class LloydResult(NamedTuple):
    inertia: float
    centres: CentreKeys
    n_iter: int


class _Step(NamedTuple):
    inertia: float
    centres: CentreKeys  # after empty clusters were refilled
    next_centres: CentreKeys


class Lloyd:
    """`compute_average` makes a centre from its members; the default is their mean.

    If it `is_stochastic`, the same members can give different centres, so no step is reused.
    """

    def __init__(
        self,
        X: Floats,
        distance: Distance,
        compute_average: Callable[[Floats], Floats] | None = None,
        is_stochastic: bool = False,
    ) -> None:
        self._X, self._is_stochastic = X, is_stochastic
        self._average_members: Callable[[bytes], Floats] = partial(compute_masked_mean, X)
        if compute_average:
            memoise = lru_cache(0 if is_stochastic else _MAX_CACHED_VALUES // X[0].size)
            self._average_members = memoise(lambda mask: compute_average(X[_unpack_mask(mask, len(X))]))
        self._distance_cache: dict[CentreKey, Floats] = {}
        # With pruning, a cached distance that is not marked exact is a lower bound.
        self._is_exact: dict[CentreKey, np.ndarray] = {}
        if isinstance(distance, Elastic) and distance.can_prune(X.shape[-1]):
            self._update_cache = partial(self._update_bounds, distance)
        else:
            self._update_cache = partial(self._update_distances, distance.bind(X))
        self._step_cache: dict[CentreKeys, _Step | None] = {}

    def make_keys_from_indices(self, indices: Indices) -> CentreKeys:
        return tuple(indices.tolist())

    def make_keys_from_values(self, values: Floats) -> CentreKeys:
        return tuple(map(_ExplicitCentre, values))

    def run(self, centres: CentreKeys, max_iter: int, tol: float) -> LloydResult | None:
        """Return the last state, as aeon does, or None if an empty cluster could not be refilled."""
        previous_inertia, n_iter = np.inf, 0
        while True:
            if centres not in self._step_cache:
                self._step_cache[centres] = self._compute_step(centres)
            step = self._step_cache[centres]
            if step is None:
                return None
            n_iter += 1
            if abs(previous_inertia - step.inertia) < tol or n_iter >= max_iter:
                return LloydResult(step.inertia, step.centres, n_iter)
            previous_inertia, centres = step.inertia, step.next_centres
            if self._is_stochastic:
                centres = self.make_keys_from_values(self.get_values(centres))
                self._clear_distances()
                self._step_cache.clear()

    def get_values(self, centres: CentreKeys) -> Floats:
        return np.stack([self._get_value(key) for key in centres])

    def get_labels(self, centres: CentreKeys) -> Labels:
        return self.get_distances(centres).argmin(axis=0)

    def get_distances(self, centres: CentreKeys) -> Floats:
        """Return centres × series. A distance above the series' minimum may be replaced by a lower bound."""
        if len(self._distance_cache) * len(self._X) > _MAX_CACHED_VALUES:
            self._clear_distances()
        self._update_cache(centres)
        return np.stack([self._distance_cache[key] for key in centres])

    def _clear_distances(self) -> None:
        self._distance_cache.clear()
        self._is_exact.clear()

    def _update_distances(self, compute_distances: Callable[[Floats], Floats], centres: CentreKeys) -> None:
        if missing := tuple(key for key in centres if key not in self._distance_cache):
            self._distance_cache.update(
                zip(missing, compute_distances(self.get_values(missing)).T, strict=True)
            )

    def _update_bounds(self, distance: Elastic, centres: CentreKeys) -> None:
        """Compare each centre with its own members first, whose distances then bound the other centres'."""
        n_series = len(self._X)
        # Strictly above the least exact distance so far, so that ties are computed exactly.
        upper_bounds = np.full(n_series, np.inf)

        def update_centre(key: CentreKey, selected: np.ndarray | bool) -> None:
            values = self._distance_cache.setdefault(key, np.zeros(n_series))
            is_exact = self._is_exact.setdefault(key, np.zeros(n_series, dtype=bool))
            rows = np.flatnonzero(selected & ~is_exact & (values < upper_bounds))
            if len(rows):
                values[rows] = distance.compute_bounded(
                    self._X[rows], self._get_value(key), upper_bounds[rows]
                )
                is_exact[rows] = values[rows] < upper_bounds[rows]
            np.minimum(upper_bounds, np.nextafter(values, np.inf), out=upper_bounds, where=is_exact)

        for key in centres:
            update_centre(key, isinstance(key, bytes) and _unpack_mask(key, n_series))
        for key in centres:
            update_centre(key, True)

    def _get_value(self, key: CentreKey) -> Floats:
        if isinstance(key, _ExplicitCentre):
            return key.value
        return self._X[key] if isinstance(key, int) else self._average_members(key)

    def _compute_step(self, centres: CentreKeys) -> _Step | None:
        """Assign the series. An empty cluster takes the series that is farthest from its centre."""
        clusters = np.arange(len(centres))[:, None]
        for _ in range(len(centres) + 1):
            distances = self.get_distances(centres)
            masks, min_distances = distances.argmin(axis=0) == clusters, distances.min(axis=0)
            has_members = masks.any(axis=1)
            if has_members.all():
                return _Step(float(min_distances.sum()), centres, _pack_masks(masks))
            empty = int(has_members.argmin())
            farthest = self.make_keys_from_indices(min_distances.argmax(keepdims=True))
            centres = centres[:empty] + farthest + centres[empty + 1 :]
        return None


def _pack_masks(masks: np.ndarray) -> CentreKeys:
    return tuple(mask.tobytes() for mask in np.packbits(masks, axis=1))


def _unpack_mask(mask: bytes, n_series: int) -> np.ndarray:
    return np.unpackbits(np.frombuffer(mask, np.uint8), count=n_series).view(bool)
