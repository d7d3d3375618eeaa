"""A Wiener filter that is estimated from a collection of series, without labels."""

import numpy as np

from tscbench.clusterers.denoised import noise_floor
from tscbench.clusterers.denoised.bases import FOURIER, HAAR
from tscbench.utils.arrays import Floats, flatten_channels

MIN_LENGTH = 16  # the median of fewer coefficients is too noisy
_HAAR_MARGIN = 20.0  # the log-likelihood by which Haar wavelets must exceed the Fourier basis
_BASIS_SAMPLE_SIZE = 500  # series
_MIN_RELATIVE_STD = 1e-100  # relative to the mean series, so that its standardised square cannot overflow
_CERTAIN_LEVEL = 1e-3  # family-wise significance level


class Denoiser:
    """A filter fitted on `X` that keeps the significant coefficients in the sparser of two bases.

    Attributes
    ----------
    signal_variances, noise_variances : ndarray
        Per kept coefficient, in the units of `compute_coefficients`.
    is_filtering : bool
        False if no coefficient is significant or the series are too short. All are then kept unchanged.
    is_certain : bool
        Whether some coefficient is significant at the family-wise level 0.001.
    is_plausible : bool
        Whether `is_certain`, or some kept coefficient is also significant in the mean series.
    is_coloured : bool
        Whether the noise floor varies with frequency. `white_only` prevents that.
    """

    def __init__(self, X: Floats, white_only: bool = False) -> None:
        n_series = len(X)
        self._mean = X.mean(axis=0)
        standardised = X - self._mean
        self._channel_std = np.maximum(
            _compute_channel_std(standardised),
            _MIN_RELATIVE_STD * np.abs(self._mean).max(axis=-1, keepdims=True),
        )
        standardised /= self._channel_std
        variances, floor = self._choose_basis(standardised, white_only)
        ratios = variances / floor
        mean_coefficients = self.basis.forward(self._mean / self._channel_std)
        mean_ratios = mean_coefficients**2 / floor
        if self.basis is FOURIER:
            is_kept = noise_floor.find_significant_frequencies(ratios, mean_ratios, n_series)
        else:
            is_kept = noise_floor.exceeds_floor(ratios, n_series - 1)
        self.is_filtering = bool(is_kept.any()) and X.shape[-1] >= MIN_LENGTH
        is_highly_significant = noise_floor.exceeds_floor(ratios, n_series - 1, _CERTAIN_LEVEL / ratios.size)
        self.is_certain = self.is_filtering and bool(is_highly_significant.any())

        self._is_kept = is_kept = is_kept if self.is_filtering else np.ones_like(is_kept)
        self._gains = 1 - 1 / ratios[is_kept] if self.is_filtering else np.ones(is_kept.size)
        # Coloured noise is only half whitened, because full whitening amplifies the high harmonics, which
        # are sensitive to time jitter. A white floor is not used as a scale, since it may be near zero.
        self._scale = floor[is_kept] ** 0.25 if self.is_coloured else np.ones(self.n_kept)
        self.signal_variances = variances[is_kept] * self._gains / self._scale**2
        self.noise_variances = floor[is_kept] / self._scale**2
        self.noise_share = (
            float(1 - variances[is_kept] @ self._gains / variances.sum()) if self.is_filtering else 0.0
        )
        is_in_mean = noise_floor.exceeds_floor(n_series * mean_ratios, 1)
        self.is_plausible = self.is_certain or (self.is_filtering and bool((is_kept & is_in_mean).any()))
        self._denoised_mean = self.basis.inverse(mean_coefficients * (is_kept | is_in_mean))

    def _choose_basis(self, standardised: Floats, white_only: bool) -> tuple[Floats, Floats]:
        """Set `basis` and `is_coloured`, and return each coefficient's variance and noise floor."""
        self.basis = FOURIER
        centred = FOURIER.forward(standardised)
        variances = _compute_variances(centred)
        floor = None if white_only else noise_floor.estimate_coloured_floor(centred, variances)
        self.is_coloured = floor is not None
        if floor is not None:
            return variances, floor
        if _is_haar_sparser(standardised, centred):
            self.basis = HAAR
            variances = _compute_variances(HAAR.forward(standardised))
        return variances, noise_floor.estimate_white_floor(variances, len(standardised))

    @property
    def n_kept(self) -> int:
        return len(self._gains)

    @property
    def details(self) -> dict[str, object]:
        return {
            "basis": self.basis.name,
            "noise": ("coloured" if self.is_coloured else "white") if self.is_filtering else "not separated",
            "noise_share": round(self.noise_share, 4),
            "coefficients_kept": self.n_kept,
        }

    def compute_coefficients(self, X: Floats) -> Floats:
        """Return the centred, unfiltered values of the kept coefficients, as series × coefficients."""
        transformed = self.basis.forward((X - self._mean) / self._channel_std)
        return flatten_channels(transformed)[:, self._is_kept.ravel()] / self._scale

    def apply_weights(self, coefficients: Floats) -> Floats:
        """Scale each coefficient so that its variance equals that of its signal."""
        return coefficients * np.sqrt(self._gains)

    def embed(self, X: Floats) -> Floats:
        return self.apply_weights(self.compute_coefficients(X))

    def standardise(self, X: Floats) -> Floats:
        """Standardise each channel with the training statistics, without filtering."""
        return (X - self._mean.mean(axis=-1, keepdims=True)) / self._channel_std

    def denoise(self, X: Floats) -> Floats:
        """Return the filtered series, with each channel in units of its standard deviation."""
        if not self.is_certain:
            return self.standardise(X)
        filtered = np.zeros(X.shape)
        filtered[:, self._is_kept] = self.compute_coefficients(X) * self._scale * self._gains
        return self.basis.inverse(filtered) + self._denoised_mean


def _compute_channel_std(centred: Floats) -> Floats:
    """Return each channel's RMS as channels × 1, or infinity (weight 0) where all series are equal."""
    maxima, minima = centred.max(axis=0), centred.min(axis=0)
    peak = np.maximum(maxima, -minima).max(axis=-1, keepdims=True)
    varies = (maxima > minima).any(axis=-1, keepdims=True)
    peak[~varies] = 1.0
    scaled = centred / peak  # the squares of tiny values underflow
    power = np.einsum("nct,nct->c", scaled, scaled)[:, None] / centred[:, 0].size
    return np.where(varies, peak * np.sqrt(power), np.inf)


def _compute_variances(centred: Floats) -> Floats:
    return np.einsum("nct,nct->ct", centred, centred) / max(len(centred) - 1, 1)


def _is_haar_sparser(standardised: Floats, fourier: Floats) -> bool:
    if len(standardised) < 4:
        return False
    rows = np.random.default_rng(0).permutation(len(standardised))[:_BASIS_SAMPLE_SIZE]
    return (
        noise_floor.compute_held_out_likelihood(HAAR.forward(standardised[rows]))
        > noise_floor.compute_held_out_likelihood(fourier[rows]) + _HAAR_MARGIN
    )
