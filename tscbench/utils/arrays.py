"""Array type aliases, validation of series and labels, and scaling."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tscbench.errors import InputError

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Indices = NDArray[np.int64]

# Squares of larger values, summed over a series, overflow float64.
MAX_MAGNITUDE = 1e100

_TIME_INDEX_TYPES = {"datetime64", "datetime", "date", "period", "timedelta64", "time"}
_ISO_DATE = r"\d{4}-\d\d-\d\d"


class _NonNumericError(InputError, TypeError):
    """scikit-learn's estimator checks expect a TypeError for non-numeric input."""


def validate_collection(X: Any) -> Floats:
    """Return `X` as a finite float64 array of shape (n_series, n_channels, length).

    `X` may also have shape (n_series, length), or tslearn's (n_series, length, 1).
    """
    # scikit-learn's estimator checks match its own phrases in these messages.
    if hasattr(X, "toarray"):
        raise InputError("sparse input is not supported; pass X.toarray()")
    if _has_time_index(X):
        raise InputError(
            "X is a DataFrame with a time index, but each row of X must be a series; pass "
            "X.T.to_numpy() if each column is a series, or X.to_numpy() if each row is"
        )
    try:
        array = np.asarray(X)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        collection = np.require(array, np.float64, ["C", "W", "E"])  # numba recompiles for other layouts
    except (TypeError, ValueError) as error:
        raise _NonNumericError(f"series must be numeric and of equal length: {error}") from None
    if collection.ndim not in (2, 3) or len(collection) == 0:
        raise InputError(
            f"expected series × time or series × channels × time, got shape {collection.shape}. "
            "Reshape your data"
        )
    if collection.size == 0:
        raise InputError(
            f"the series have 0 feature(s) (shape={collection.shape}) while a minimum of 1 is required."
        )
    if not -MAX_MAGNITUDE <= collection.min() <= collection.max() <= MAX_MAGNITUDE:
        index = tuple(np.argwhere(~(np.abs(collection) <= MAX_MAGNITUDE))[0])
        value = "NaN" if np.isnan(collection[index]) else f"{collection[index]:g}"
        raise InputError(
            f"X[{index[0]}] contains {value}; values must be finite and within ±{MAX_MAGNITUDE:g}"
        )
    is_univariate = collection.ndim == 2 or collection.shape[2] == 1
    return collection.reshape(len(collection), 1, -1) if is_univariate else collection


def _has_time_index(X: Any) -> bool:
    """Return whether `X` is a pandas DataFrame with times or ISO dates in any index level."""
    if not (hasattr(X, "columns") and hasattr(getattr(X, "index", None), "nlevels")):
        return False
    return any(
        level.inferred_type in _TIME_INDEX_TYPES
        or (level.inferred_type == "string" and level.str.match(_ISO_DATE).all())
        for level in map(X.index.get_level_values, range(X.index.nlevels))
    )


def validate_labels(labels: Any, n_series: int) -> Labels:
    """Return a method's `labels` as integers, with -1 for noise. Raise ValueError if they are invalid."""
    array = np.asarray(labels)
    if array.shape != (n_series,):
        actual = "None" if labels is None else f"shape {array.shape}"
        raise ValueError(f"invalid labels: expected one for each of {n_series} series, got {actual}")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"invalid labels: expected whole numbers, got {array[:1].tolist()[0]!r:.40}")
    is_valid = (np.abs(array) <= np.iinfo(np.int32).max) & (array == np.floor(array))
    if not is_valid.all():
        raise ValueError(
            f"invalid labels: expected whole numbers from 0, or negative for noise, got {array[~is_valid][0]}"
        )
    return np.maximum(array.astype(np.int64), -1)


def flatten_channels(X: Floats) -> Floats:
    """Concatenate the channels of each series in `X` into one row."""
    return X.reshape(len(X), -1)


def z_normalise(X: Floats) -> Floats:
    """Scale each channel of each series to mean 0 and standard deviation 1, or to zeros if constant."""
    # Scaling by a power of two is exact, and keeps the squares of tiny values from underflowing.
    X = np.ldexp(X, -np.frexp(np.abs(X).max(axis=-1, keepdims=True))[1])
    is_varying = np.ptp(X, axis=-1, keepdims=True) > 0
    centred = X - X.mean(axis=-1, keepdims=True)
    std = centred.std(axis=-1, keepdims=True)
    return np.divide(centred, std, out=np.zeros_like(centred), where=is_varying & (std > 0))


class ChannelScale(NamedTuple):
    """The mean and standard deviation of each channel over a whole collection, each (n_channels, 1)."""

    mean: Floats
    std: Floats

    @classmethod
    def from_collection(cls, X: Floats) -> Self:
        """Estimate the scale of `X`. A constant channel gets `std` 1, so that it is only shifted."""
        std = X.std(axis=(0, 2))
        is_varying = (np.ptp(X, axis=(0, 2)) > 0) & (std > 0)
        return cls(X.mean(axis=(0, 2))[:, None], np.where(is_varying, std, 1.0)[:, None])

    def apply(self, X: Floats) -> Floats:
        return (X - self.mean) / self.std
