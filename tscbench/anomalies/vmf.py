"""The von Mises–Fisher distribution of directions, as a distribution of their cosines with its mean."""

from typing import NamedTuple, Self

import numpy as np

from tscbench.utils.arrays import Floats

# Integration nodes, as fractions of the interval from an angle to π. Log spacing resolves any peak width.
_LOG_FRACTIONS = np.linspace(np.log(1e-16), 0, 3000)
_FRACTIONS = np.exp(_LOG_FRACTIONS)


def estimate_concentration(mean_cosine: float, dimension: float) -> float:
    """Use the approximation of Banerjee et al. (JMLR 2005)."""
    resultant = min(mean_cosine, 1 - 1e-9)
    return resultant * (dimension - resultant**2) / (1 - resultant**2)


class VonMisesFisher(NamedTuple):
    dimension: float
    concentration: float

    @classmethod
    def fit(cls, cosines: Floats) -> Self:
        """Estimate the dimension too, by matching the moments of 1 − cosine, which is nearly chi-square."""
        cosine_distances = 1 - cosines
        dimension = (
            2.0
            if np.ptp(cosine_distances) == 0
            else float(np.clip(1 + 2 * cosine_distances.mean() ** 2 / cosine_distances.var(), 2, 1000))
        )
        return cls(dimension, estimate_concentration(float(cosines.mean()), dimension))

    def compute_surprisal(self, cosines: Floats) -> Floats:
        """Return −ln P(cosine ≤ c) for each c in `cosines`. It stays finite where P underflows."""
        log_tails = np.array([self._compute_log_tail_mass(angle) for angle in np.arccos(cosines)])
        return np.maximum(self._compute_log_tail_mass(0) - log_tails, 0)

    def _compute_log_tail_mass(self, angle: float) -> float:
        angles = np.minimum(angle + (np.pi - angle) * _FRACTIONS, np.pi)
        log_densities = -2 * self.concentration * np.sin(angles / 2) ** 2 + (self.dimension - 2) * np.log(
            np.sin(angles)
        )
        log_densities += _LOG_FRACTIONS
        peak = log_densities.max()
        return peak + np.log((np.pi - angle) * np.trapezoid(np.exp(log_densities - peak), _LOG_FRACTIONS))
