"""Estimating the time of a large computation from the times of smaller ones."""

import math
from collections.abc import Callable
from typing import NamedTuple

_SIZE_RATIO = 3
_DEFAULT_EXPONENT = 1.5  # between linear and quadratic, for when only one size was measured


class PowerLaw(NamedTuple):
    """A running time that is `seconds` at `size`, and grows as `size ** exponent`."""

    size: int
    seconds: float
    exponent: float

    def predict_seconds(self, size: int) -> float:
        return self.seconds * (size / self.size) ** self.exponent


def fit_power_law(
    measure_seconds: Callable[[int], float], min_size: int, max_size: int, min_seconds: float = 0.3
) -> PowerLaw:
    """Call `measure_seconds` on growing sizes, until a call takes `min_seconds` or reaches `max_size`.

    The exponent comes from the last two sizes, and is clipped to the range 0 to 2.
    """
    step_count = int(math.log(max(max_size / min_size, 1), _SIZE_RATIO))
    timings: list[tuple[int, float]] = []
    for step in range(step_count, -1, -1):
        size = math.ceil(max_size / _SIZE_RATIO**step)
        timings.append((size, max(measure_seconds(size), 1e-9)))
        if timings[-1][1] > min_seconds:
            break
    if len(timings) == 1:
        return PowerLaw(*timings[0], _DEFAULT_EXPONENT)
    (previous_size, previous_seconds), (size, seconds) = timings[-2:]
    exponent = math.log(seconds / previous_seconds, size / previous_size)
    return PowerLaw(size, seconds, min(max(exponent, 0), 2))
