"""The clean shapes and the kinds of noise that synthetic series are made of."""

from collections.abc import Callable

import numpy as np

from tscbench.utils.arrays import Floats

# Each maps the position within a cycle, in [0, 1), to [−1, 1]. The first six are the study's, in its order.
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "pwm": lambda u: np.where(u < 0.7, 1.0, -1.0),
    "cos": lambda u: np.cos(2 * np.pi * u),
    "sin": lambda u: np.sin(2 * np.pi * u),
    "triangle": lambda u: 1 - 4 * np.abs(u - 0.5),
    "sawtooth": lambda u: 2 * u - 1,
    "inverted_sawtooth": lambda u: 1 - 2 * u,
    "square": lambda u: np.where(u < 0.5, 1.0, -1.0),
    "bump": lambda u: 2 * np.exp(-(((u - 0.5) / 0.1) ** 2)) - 1,
    "staircase": lambda u: np.floor(3 * u) - 1,
    "chirp": lambda u: np.sin(4 * np.pi * u**2),
}
STUDY_SHAPES = tuple(SHAPES)[:6]

STUDENT_DEGREES = 3
AUTOCORRELATION = 0.9
SPIKE_PROBABILITY = 0.02

Size = tuple[int, int]
# RandomState, because numpy promises never to change its streams and makes no such promise for Generator.
Random = np.random.RandomState


def _draw_autocorrelated_noise(random: Random, size: Size) -> Floats:
    from scipy.signal import lfilter

    innovations = random.standard_normal(size)
    innovations[:, 1:] *= np.sqrt(1 - AUTOCORRELATION**2)  # the first point starts at the stationary variance
    return lfilter([1.0], [1.0, -AUTOCORRELATION], innovations)


def _draw_spike_noise(random: Random, size: Size) -> Floats:
    return (
        random.standard_normal(size)
        * (random.random_sample(size) < SPIKE_PROBABILITY)
        / np.sqrt(SPIKE_PROBABILITY)
    )


# Each has mean 0 and variance 1, so that a noise level means the same power whatever the kind.
NOISE_KINDS: dict[str, Callable[[Random, Size], Floats]] = {
    "gaussian": lambda random, size: random.standard_normal(size),
    "uniform": lambda random, size: random.uniform(-np.sqrt(3), np.sqrt(3), size),
    "student_t": lambda random, size: (
        random.standard_t(STUDENT_DEGREES, size) * np.sqrt((STUDENT_DEGREES - 2) / STUDENT_DEGREES)
    ),
    "autocorrelated": _draw_autocorrelated_noise,
    "spikes": _draw_spike_noise,
}
