"""The least-squares fits behind tsfresh's trend, autoregression and unit-root features."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_triangular
from statsmodels.tsa.adfvalues import mackinnonp

from tscbench.utils.arrays import Floats

# Beyond this, statsmodels' pseudo-inverse and a QR factorisation may disagree noticeably.
_MAX_CONDITION = 1e7


def fit_linear_trend(points: Floats) -> dict[str, float]:
    """Fit a line to equally spaced points. The keys are the attribute names of `scipy.stats.linregress`."""
    n = len(points)
    variables = np.array([np.arange(n), points])
    means = variables.sum(axis=1) / n
    variables -= means[:, None]
    time_variance, covariance, variance = (
        np.vecdot(variables[[0, 0, 1]], variables[[0, 1, 1]]) / n
    )  # SciPy's rounding
    if variance == 0:
        return {"rvalue": np.nan, "intercept": means[1], "slope": 0.0, "stderr": np.nan}
    correlation = min(1.0, max(-1.0, covariance / np.sqrt(time_variance * variance)))
    slope = covariance / time_variance
    error = np.sqrt((1 - correlation**2) * variance / time_variance / (n - 2))
    return {"rvalue": correlation, "intercept": means[1] - slope * means[0], "slope": slope, "stderr": error}


def fit_autoregression(x: Floats, order: int) -> Floats | None:
    """Return the intercept and the coefficient of each lag, or None if the fit is ill-conditioned."""
    if len(x) <= 2 * order + 1:
        return None
    windows = sliding_window_view(x, order + 1)[:, ::-1]
    factor = _compute_r_factor(windows[:, 1:], windows[:, 0])
    return None if factor is None else solve_triangular(factor[:-1, :-1], factor[:-1, -1])


def run_dickey_fuller(x: Floats) -> dict[str, float] | None:
    """Run the augmented test with a constant and the lag chosen by AIC; None if it is ill-conditioned."""
    max_lag = min(len(x) // 2 - 2, int(np.ceil(12 * (len(x) / 100) ** 0.25)))
    if max_lag < 0:
        return None
    levels, lags, differences = _build_adf_regressors(x, max_lag)
    factor = _compute_r_factor(levels, lags, differences)
    if factor is None:
        return None
    # The models are nested, so one factorisation holds the residual sum of squares of each.
    residuals = np.cumsum(factor[:1:-1, -1] ** 2)[::-1]
    lag = int(np.argmin(len(differences) * np.log(residuals) + 2 * np.arange(max_lag + 1)))

    levels, lags, differences = _build_adf_regressors(x, lag)
    factor = _compute_r_factor(lags, levels, differences)
    if factor is None:
        return None
    # With the level as the last regressor, its t statistic follows from the factor's last two rows.
    residual_std = abs(factor[-1, -1]) / np.sqrt(len(differences) - lag - 2)
    statistic = np.sign(factor[-2, -2]) * factor[-2, -1] / residual_std
    return {"teststat": statistic, "pvalue": mackinnonp(statistic, "c", 1), "usedlag": lag}


def _build_adf_regressors(x: Floats, lag: int) -> tuple[Floats, Floats, Floats]:
    """Return the previous level, the `lag` previous differences and the difference at each time."""
    windows = sliding_window_view(np.diff(x), lag + 1)[:, ::-1]
    return x[lag:-1], windows[:, 1:], windows[:, 0]


def _compute_r_factor(*columns: Floats) -> Floats | None:
    """Return R of the QR factorisation of [1, *columns], or None if that matrix is ill-conditioned."""
    design = np.column_stack([np.ones(len(columns[0])), *columns])
    if len(design) < design.shape[1]:
        return None
    factor = np.asarray(np.linalg.qr(design, mode="r"))
    singular_values = np.linalg.svd(factor, compute_uv=False)
    return factor if singular_values[0] < _MAX_CONDITION * singular_values[-1] else None
