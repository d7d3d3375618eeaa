"""A user's function of two series as a distance."""

import math
import reprlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from tscbench.distances.base import Distance, InvalidDistanceError
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats
from tscbench.utils.dependencies import get_signature

_NEGATIVE_TOLERANCE = 1e-9  # 1 − cos θ of a series with itself can round to just below 0


@dataclass(frozen=True)
class FunctionDistance(Distance):
    """`function(x, y, **params)`, where x and y are channels × time and may differ in length.

    The function is called in both directions unless `symmetric` is true. Then it is called once per pair, and
    the diagonal is 0. It may hold the GIL, so `n_jobs` counts joblib processes instead of threads.
    """

    function: Callable[..., float]
    params: dict[str, Any]
    symmetric: bool = False
    implementation = "user"
    n_threads = 1

    def __post_init__(self) -> None:
        if not isinstance(self.symmetric, bool | np.bool_):
            raise InputError(f"symmetric must be true or false, not {self.symmetric!r}")
        try:
            with suppress(ValueError):  # a compiled function may have no signature
                get_signature(self.function).bind("x", "y", **self.params)
        except TypeError as error:
            raise InputError(
                f"the distance {self.name} must take two series and any distance_params: {error}"
            ) from None

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)

    @property
    def n_directions(self) -> int:
        return 1 if self.symmetric else 2

    def compute_block(self, X: Any, Y: Any) -> Floats:
        return np.array(Parallel(self.n_jobs)(delayed(self._compute_row)(X, Y, i, 0) for i in range(len(X))))

    def compute_upper_block(self, X: Any, n_rows: int) -> Floats:
        block = np.zeros((self.n_directions, n_rows, len(X)))
        offset = 1 if self.symmetric else 0
        rows = Parallel(self.n_jobs)(delayed(self._compute_row)(X, X, i, i + offset) for i in range(n_rows))
        for i, row in enumerate(rows):
            block[0, i, i + offset :] = row
            if not self.symmetric:
                block[1, i, i + 1 :] = [self._compute_pair(X, X, j, i) for j in range(i + 1, len(X))]
        return block

    def _compute_row(self, X: Any, Y: Any, i: int, first_column: int) -> Floats:
        return np.array([self._compute_pair(X, Y, i, j) for j in range(first_column, len(Y))])

    def _compute_pair(self, X: Any, Y: Any, i: int, j: int) -> float:
        # The function gets copies, in case it modifies its arguments.
        result = self.function(X[i].copy(), Y[j].copy(), **self.params)
        value = result if isinstance(result, float) else _convert_to_float(result)
        if not -_NEGATIVE_TOLERANCE <= value < math.inf:
            printable = result.tolist() if isinstance(result, np.generic | np.ndarray) else result
            raise InvalidDistanceError(self.name, reprlib.repr(printable), i, j)
        return max(value, 0.0)


def _convert_to_float(result: Any) -> float:
    """Return NaN unless `result` is one real number, possibly wrapped in an array."""
    with suppress(ValueError):  # raised for a ragged tuple, such as a distance and its path
        array = np.asarray(result)
        if array.size == 1 and array.dtype.kind in "biuf":
            return float(array.item())
    return math.nan
