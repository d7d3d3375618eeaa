"""Faster implementations of tsfresh's most expensive feature calculators."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.signal import convolve, welch

from tscbench.representations.tsfresh import kernels, regressions
from tscbench.representations.tsfresh.table import Settings
from tscbench.utils.arrays import Floats

Values = Sequence[Any] | NDArray[Any]

# The smallest number with each leading digit, at each power of ten.
_DIGIT_EDGES = np.array([float(f"{digit}e{power}") for power in range(-300, 100) for digit in range(1, 10)])
_BENFORD = np.log10(1 + 1 / np.arange(1, 10))


class FastCalculators:
    """Calculators for one series. Each public method replaces the tsfresh calculator of the same name.

    A method receives all of that calculator's settings, so that they share intermediate results, and returns
    one value per setting. If the value would depend on rounding, it returns None and tsfresh's code runs.
    """

    def __init__(self, x: Floats) -> None:
        self._x = x
        self._drifts: dict[tuple[int, int], Floats] = {}

    def change_quantiles(self, settings: Settings) -> Values:
        levels = sorted({setting[end] for setting in settings for end in ("ql", "qh")})
        edges = dict(zip(levels, np.quantile(self._x, levels), strict=True))
        differences = np.diff(self._x)
        lows, highs = np.minimum(self._x[:-1], self._x[1:]), np.maximum(self._x[:-1], self._x[1:])

        @cache
        def summarise_changes(low: float, high: float, absolute: bool) -> dict[str, float]:
            in_corridor = differences[(lows >= edges[low]) & (highs <= edges[high])]
            if len(in_corridor) == 0:
                return {"mean": 0.0, "var": 0.0}
            changes = np.abs(in_corridor) if absolute else in_corridor
            mean = changes.sum() / len(changes)
            return {"mean": mean, "var": np.square(changes - mean).sum() / len(changes)}

        return [summarise_changes(s["ql"], s["qh"], s["isabs"])[s["f_agg"]] for s in settings]

    def number_cwt_peaks(self, settings: Settings) -> Values:
        widths = range(1, max(setting["n"] for setting in settings) + 1)
        wavelets = (_make_ricker_wavelet(min(10 * width, len(self._x)), width) for width in widths)
        responses = np.array([convolve(self._x, wavelet, mode="same") for wavelet in wavelets])
        floor = kernels.compute_noise_floor(responses[0])
        return [kernels.count_ridges(responses[: setting["n"]], floor) for setting in settings]

    def augmented_dickey_fuller(self, settings: Settings) -> Values | None:
        result = regressions.run_dickey_fuller(self._x)
        return None if result is None else [result[setting["attr"]] for setting in settings]

    def ar_coefficient(self, settings: Settings) -> Values | None:
        weights = regressions.fit_autoregression(self._x, settings[0]["k"])
        return None if weights is None else [weights[setting["coeff"]] for setting in settings]

    def agg_linear_trend(self, settings: Settings) -> Values | None:
        @cache
        def fit_chunk_trend(size: int, statistic: str) -> dict[str, float]:
            full_length = len(self._x) // size * size
            points = getattr(self._x[:full_length].reshape(-1, size), statistic)(axis=1)
            if full_length < len(self._x):
                points = np.append(points, getattr(self._x[full_length:], statistic)())
            return regressions.fit_linear_trend(points)

        return [
            fit_chunk_trend(s["chunk_len"], s["f_agg"])[s["attr"]]
            if s["chunk_len"] < len(self._x)
            else np.nan
            for s in settings
        ]

    def friedrich_coefficients(self, settings: Settings) -> Values | None:
        if self._is_linear:
            return None
        return [self._fit_drift(s["m"], s["r"])[s["coeff"]] for s in settings]

    def max_langevin_fixed_point(self, settings: Settings) -> Values | None:
        if self._is_linear:
            return None
        drifts = (self._fit_drift(s["m"], s["r"]) for s in settings)
        return [max(np.roots(d).real, default=np.nan) if np.isfinite(d).all() else np.nan for d in drifts]

    def lempel_ziv_complexity(self, settings: Settings) -> Values:
        low, high = self._x.min(), self._x.max()
        sequences = (np.searchsorted(np.linspace(low, high, s["bins"] + 1)[1:], self._x) for s in settings)
        return [kernels.count_phrases(symbols) / len(symbols) for symbols in sequences]

    def permutation_entropy(self, settings: Settings) -> Values:
        return [self._compute_permutation_entropy(s["dimension"], s["tau"]) for s in settings]

    def fourier_entropy(self, settings: Settings) -> Values | None:
        if not self._power_spectrum.max() > 0:
            return None
        relative = self._power_spectrum / self._power_spectrum.max()
        probabilities = (np.histogram(relative, setting["bins"])[0] / len(relative) for setting in settings)
        return [_compute_entropy(np.where(p > 0, p, 1.0)) for p in probabilities]

    def spkt_welch_density(self, settings: Settings) -> Values:
        return [
            self._power_spectrum[s["coeff"]] if s["coeff"] < len(self._power_spectrum) else np.nan
            for s in settings
        ]

    def benford_correlation(self, settings: Settings) -> Values | None:
        bins = np.searchsorted(_DIGIT_EDGES, np.abs(self._x[self._x != 0]), side="right") - 1
        if (bins < 0).any():
            return None
        return [np.corrcoef(_BENFORD, np.bincount(bins % 9, minlength=9) / len(self._x))[0, 1]]

    def fft_coefficient(self, settings: Settings) -> Values:
        spectrum = np.fft.rfft(self._x)[: max(setting["coeff"] for setting in settings) + 1]
        parts = {
            "real": spectrum.real,
            "imag": spectrum.imag,
            "abs": np.abs(spectrum),
            "angle": np.angle(spectrum, deg=True),
        }
        return [parts[s["attr"]][s["coeff"]] if s["coeff"] < len(spectrum) else np.nan for s in settings]

    def number_peaks(self, settings: Settings) -> Values:
        return [kernels.count_peaks(self._x, setting["n"]) for setting in settings]

    def longest_strike_below_mean(self, settings: Settings) -> Values:
        return [_find_longest_run(self._x < self._x.mean())]

    def longest_strike_above_mean(self, settings: Settings) -> Values:
        return [_find_longest_run(self._x > self._x.mean())]

    def percentage_of_reoccurring_datapoints_to_all_datapoints(self, settings: Settings) -> Values:
        counts = np.unique(self._x, return_counts=True)[1]
        return [counts[counts > 1].sum() / len(self._x)]

    def energy_ratio_by_chunks(self, settings: Settings) -> Values:
        squares = self._x**2
        chunks, total = np.array_split(squares, settings[0]["num_segments"]), squares.sum()
        return [chunks[setting["segment_focus"]].sum() / total for setting in settings]

    def large_standard_deviation(self, settings: Settings) -> Values:
        return self._x.std() > np.array([setting["r"] for setting in settings]) * np.ptp(self._x)

    def ratio_beyond_r_sigma(self, settings: Settings) -> Values:
        offsets, std = np.abs(self._x - self._x.mean()), self._x.std()
        return [np.count_nonzero(offsets > setting["r"] * std) / len(offsets) for setting in settings]

    def quantile(self, settings: Settings) -> Values:
        return np.quantile(self._x, [setting["q"] for setting in settings])

    def autocorrelation(self, settings: Settings) -> Values | None:
        centred, variance, n = self._x - self._x.mean(), self._x.var(), len(self._x)
        lags = [setting["lag"] for setting in settings]
        if variance <= 1e-8 or max(lags) >= n:
            return None
        return [(centred[: n - lag] * centred[lag:]).sum() / ((n - lag) * variance) for lag in lags]

    @cached_property
    def _is_linear(self) -> bool:
        """Whether all differences are equal, in which case the drift would be fitted to rounding errors."""
        return np.ptp(np.diff(self._x)) <= 1e-9 * np.abs(self._x).max()

    @cached_property
    def _power_spectrum(self) -> Floats:
        return welch(self._x, nperseg=min(len(self._x), 256))[1]

    def _fit_drift(self, degree: int, n_bins: int) -> Floats:
        """Fit a polynomial from the mean value to the mean difference, over `n_bins` quantile bins."""
        if (degree, n_bins) not in self._drifts:
            try:
                bins = pd.qcut(self._x[:-1], n_bins, labels=False).astype(np.int64)
                levels, differences = (
                    kernels.compute_bin_means(v, bins) for v in (self._x[:-1], np.diff(self._x))
                )
                self._drifts[degree, n_bins] = np.polyfit(levels, differences, degree)
            except ValueError, np.linalg.LinAlgError:  # such as too few distinct values for the bins
                self._drifts[degree, n_bins] = np.full(degree + 1, np.nan)
        return self._drifts[degree, n_bins]

    def _compute_permutation_entropy(self, size: int, stride: int) -> float:
        if size > len(self._x):
            return np.nan
        # tsfresh's patterns depend on how NumPy's default sort orders ties.
        orders = np.argsort(sliding_window_view(self._x, size)[::stride])
        patterns = (size ** np.arange(size)[::-1])[orders] @ np.arange(size)
        return _compute_entropy(np.unique(patterns, return_counts=True)[1] / len(patterns))


def _find_longest_run(mask: NDArray[np.bool_]) -> int:
    return np.diff(np.flatnonzero(np.concatenate([[True], ~mask, [True]]))).max() - 1


def _compute_entropy(probabilities: Floats) -> float:
    return -(probabilities * np.log(probabilities)).sum()


@cache
def _make_ricker_wavelet(points: int, width: int) -> Floats:
    squares = (np.arange(points) - (points - 1) / 2) ** 2
    amplitude = 2 / (np.sqrt(3 * width) * np.pi**0.25)
    return amplitude * (1 - squares / width**2) * np.exp(-squares / (2 * width**2))
