import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tscbench.anomalies.vmf import VonMisesFisher, estimate_concentration


def test_surprisal_matches_a_worked_example():
    assert np.exp(-VonMisesFisher(3, 10).compute_surprisal(np.array([0.7]))) == pytest.approx(
        0.049787, abs=1e-6
    )


@given(st.floats(-1, 9), st.floats(0, 1))
def test_surprisal_in_three_dimensions_matches_the_closed_form(log_kappa, cosine):
    kappa = 10**log_kappa
    expected = kappa * (1 - cosine) - np.log(np.expm1(-kappa * (1 + cosine)) / np.expm1(-2 * kappa))
    assert VonMisesFisher(3, kappa).compute_surprisal(np.array([cosine])) == pytest.approx(
        expected, rel=1e-4, abs=1e-4
    )


@pytest.mark.parametrize("dimension", [2, 7.5, 1000])
def test_surprisal_at_high_concentration_matches_chi_square(dimension):
    tails = np.array([0.9, 0.05, 1e-8])
    cosines = 1 - stats.chi2(dimension - 1).isf(tails) / 2e8
    np.testing.assert_allclose(
        VonMisesFisher(dimension, 1e8).compute_surprisal(cosines), -np.log(tails), rtol=1e-3
    )


def test_fit_recovers_the_parameters_of_a_sample():
    cosines = stats.vonmises_fisher(np.eye(10)[0], 200).rvs(50_000, random_state=0)[:, 0]
    assert estimate_concentration(cosines.mean(), 10) == pytest.approx(200, rel=0.01)
    assert VonMisesFisher.fit(cosines) == pytest.approx((10, 200), rel=0.04)
