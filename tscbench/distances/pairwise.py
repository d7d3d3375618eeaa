"""Looking up a distance by aeon's name, with aeon as the fallback where there is no kernel."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from tscbench.distances.base import Distance, assemble_matrix
from tscbench.distances.dtw_variants import ShapeDtw, SoftDtw, SoftDtwDivergence
from tscbench.distances.elastic import ELASTIC
from tscbench.distances.euclidean import Euclidean
from tscbench.distances.function import FunctionDistance
from tscbench.distances.sbd import Sbd
from tscbench.distances.shift_scale import ShiftScale
from tscbench.distances.threads import resolve_thread_count
from tscbench.distances.unequal_lengths import compute_ragged_matrix
from tscbench.errors import InputError, suggest
from tscbench.utils.arrays import Floats, validate_collection

DistanceName = str | Callable[..., float]

DISTANCE_CLASSES: dict[str, type[Distance]] = {
    **ELASTIC,
    "shift_scale": ShiftScale,
    "euclidean": Euclidean,
    "sbd": Sbd,
    "soft_dtw": SoftDtw,
    "shape_dtw": ShapeDtw,
}
# aeon's parameters that have no effect at these values.
_INACTIVE_VALUES = {"itakura_max_slope": None, "g_arr": None, "independent": True}
_get_validator: Callable[[Any], TypeAdapter] = cache(TypeAdapter)


@dataclass(frozen=True)
class AeonDistance(Distance):
    """A distance computed by aeon, which manages its own threads."""

    method: str
    params: dict[str, Any]
    implementation = "aeon"
    n_threads = 1

    def compute_block(self, X: Any, Y: Any) -> Floats:
        from aeon.distances import pairwise_distance as aeon_pairwise_distance

        return aeon_pairwise_distance(X, Y, method=self.method, **{"n_jobs": self.n_jobs} | self.params)

    def compute_upper_block(self, X: Floats, n_rows: int) -> Floats:
        block = np.zeros((1, n_rows, len(X)))
        for i in range(n_rows):
            block[0, i, i:] = self.compute_block(X[i : i + 1], X[i:])
        return block


def filter_params(method: DistanceName, params: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the parameters that are passed to the distance itself.

    euclidean ignores `window`, so that one grid can cross it with elastic distances. `symmetric` describes a
    function and is not one of its arguments.
    """
    excluded = "symmetric" if callable(method) else "window" if method == "euclidean" else None
    return {name: value for name, value in (params or {}).items() if name != excluded}


def get_distance(
    method: DistanceName, params: Mapping[str, Any] | None = None, n_jobs: int | None = 1
) -> Distance:
    """Return the distance that clusterers use for `method`, or raise `InputError`.

    "soft_dtw" gives the soft-DTW divergence. A function runs in the calling thread, whatever `n_jobs` is.
    """
    if callable(method):
        return FunctionDistance(method, filter_params(method, params), (params or {}).get("symmetric", False))
    distance = get_named_distance(method, params, n_jobs)
    return SoftDtwDivergence(**vars(distance)) if isinstance(distance, SoftDtw) else distance


def get_named_distance(method: str, params: Mapping[str, Any] | None, n_jobs: int | None = 1) -> Distance:
    """Return the distance whose values equal aeon's for `method`, or raise `InputError`."""
    params, n_threads = filter_params(method, params), resolve_thread_count(n_jobs)
    active = {name: value for name, value in params.items() if _INACTIVE_VALUES.get(name, ...) is not value}
    distance_class = DISTANCE_CLASSES.get(method)
    if (
        distance_class is None
        or not active.keys() <= {field.name for field in fields(distance_class)}
        or (distance_class is ShapeDtw and "itakura_max_slope" in active)
    ):
        _check_aeon_distance(method, params)
        return AeonDistance(method, params, n_jobs=n_jobs)
    try:
        return _get_validator(distance_class).validate_python(active | {"n_jobs": n_threads})
    except ValidationError as error:
        first_error = error.errors()[0]
        raise InputError(f"{method}'s {first_error['loc'][0]}: {first_error['msg'].lower()}") from None


def _check_aeon_distance(method: str, params: Mapping[str, Any]) -> None:
    from aeon.distances import get_distance_function_names, get_pairwise_distance_function

    method_names = get_distance_function_names()
    if method not in method_names:
        raise InputError(f"unknown distance '{method}'; {suggest(method, method_names)}")
    accepted = list(inspect.signature(get_pairwise_distance_function(method)).parameters)[2:]
    for name in params:
        if name not in accepted:
            raise InputError(f"the distance {method} has no parameter '{name}'; {suggest(name, accepted)}")


def pairwise_distance(
    X: Any,
    Y: Any = None,
    method: DistanceName = "dtw",
    symmetric: bool = True,
    n_jobs: int | None = 1,
    **params: Any,
) -> Floats:
    """Compute the distance from each series of `X` to each series of `Y`, with aeon's values.

    Parameters
    ----------
    X : array-like of shape (n_series, length) or (n_series, n_channels, length), or list of arrays
        The series. Those in a list may differ in length.
    Y : array-like or list of arrays, optional
        The second collection, in the same forms. By default it is `X`.
    method : str or callable, default="dtw"
        The name of a distance, or a function of two arrays of shape (n_channels, length).
    symmetric : bool, default=True
        Without `Y`, whether a function is called once per pair instead of in both directions.
    n_jobs : int, default=1
        The number of threads, or of processes for a function; -1 uses all cores. It changes no value.
    **params
        The parameters of the distance, such as `window`.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
    """
    X, Y = _convert_tslearn_layout(X), _convert_tslearn_layout(Y)
    X_series, Y_series = _add_channel_axis(X, Y), None if Y is None else _add_channel_axis(Y, X)
    if callable(method):
        function = FunctionDistance(method, params, symmetric, n_jobs=n_jobs)
        if Y is None and symmetric:
            return assemble_matrix([function.compute_upper_block(X_series, len(X_series))])
        return function.compute_block(X_series, X_series if Y is None else Y_series)
    distance = get_named_distance(method, params, n_jobs)
    if _is_ragged(X) or _is_ragged(Y):
        X_list, Y_list = _validate_list(X_series, "X"), None if Y is None else _validate_list(Y_series, "Y")
        _check_channel_counts([len(series) for series in X_list + (Y_list or [])])
        if isinstance(distance, AeonDistance):
            return distance.compute_block(X_list, Y_list)
        return compute_ragged_matrix(distance, X_list, Y_list)
    if isinstance(distance, AeonDistance):
        return distance.compute_block(X, Y)
    X = validate_collection(X_series)
    if Y is None:
        matrix = distance.compute_matrix(X)
        np.fill_diagonal(matrix, 0.0)
        return matrix
    Y = validate_collection(Y_series)
    _check_channel_counts([X.shape[1], Y.shape[1]])
    return distance.compute_matrix(X, Y)


def _is_ragged(X: Any) -> bool:
    return isinstance(X, list) and len({np.shape(series) for series in X}) > 1


def _convert_tslearn_layout(X: Any) -> Any:
    """Convert series × time × 1 to series × 1 × time, and return anything else unchanged."""
    return X.transpose(0, 2, 1).copy() if isinstance(X, np.ndarray) and X.shape[2:] == (1,) else X


def _add_channel_axis(X: Any, other: Any) -> Any:
    """Give each series the shape channels × time. NaN and unequal lengths are kept for functions."""
    if _is_ragged(X):
        return [np.atleast_2d(series) for series in X]
    X = np.asarray(X)
    if X.ndim >= 3:
        return X
    # If the other collection is multichannel, a two-dimensional array is one series of channels × time.
    other_shape: tuple[int, ...] = () if other is None else np.shape(other[:1])
    if X.ndim == 2 and len(other_shape) == 3 and other_shape[1] > 1:
        return X[None]
    return np.atleast_2d(X)[:, None]


def _validate_list(collection: Any, name: str) -> list[Floats]:
    """Return each series as finite float64 values of shape channels × time."""
    validated = []
    for index, series in enumerate(collection):
        if series.ndim != 2 or not series.size:
            raise InputError(f"{name}[{index}] has shape {series.shape}; expected time or channels × time")
        try:
            validated.append(validate_collection(series.reshape(1, -1)).reshape(series.shape))
        except InputError as error:
            raise InputError(str(error).replace("X[0]", f"{name}[{index}]")) from None
    return validated


def _check_channel_counts(channel_counts: list[int]) -> None:
    if len(distinct := sorted(set(channel_counts))) > 1:
        raise InputError(
            f"the series have {distinct[0]} and {distinct[-1]} channels; all must have the same number"
        )
