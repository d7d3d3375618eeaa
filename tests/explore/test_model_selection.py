import numpy as np
import pytest
from helpers.unlabelled import make_peaks
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from tscbench import TimeSeriesKMedoids, make_estimator
from tscbench.explore.model_selection import ModelFitter, select_k

X = make_peaks(36)[:, None]


class UnivariateKMeans(KMeans):
    def fit(self, X):
        return super().fit(X[:, 0])


def make_fitter(estimator_class, n_init=3):
    return ModelFitter(lambda k, seed: estimator_class(k, n_init=n_init, random_state=seed), X)


def test_select_k_silhouette_matches_scikit_learn():
    _, candidates = select_k(make_fitter(UnivariateKMeans), [2, 3, 4], 0)
    for candidate in candidates:
        assert candidate.silhouette == pytest.approx(silhouette_score(X[:, 0], candidate.model.labels))


def test_select_k_skipping_refits_does_not_change_the_result():
    fitter = make_fitter(UnivariateKMeans)
    best, candidates = select_k(fitter, [2, 3, 4, 5, 6], 0)
    assert best.k == 3
    assert best.stability == 1
    assert best.score == max(select_k(fitter, [k], 0)[0].score for k in range(2, 7))
    assert np.isnan(candidates[-1].stability)


def test_stability_is_the_same_with_and_without_a_precomputed_matrix():
    class UnsharedKMedoids(TimeSeriesKMedoids):
        def shared_stage(self):
            return None

    shared, _ = select_k(make_fitter(TimeSeriesKMedoids, n_init=1), [5], 0)
    unshared, _ = select_k(make_fitter(UnsharedKMedoids, n_init=1), [5], 0)
    assert shared.stability == unshared.stability < 1


def test_select_k_weights_the_score_by_the_spectral_gap():
    class GapAtFour(UnivariateKMeans):
        @property
        def spectral_gap_(self):
            return 10.0 if self.n_clusters == 4 else 1.0

    best, _ = select_k(make_fitter(GapAtFour), [2, 3, 4, 5], 0)
    assert best.k == 4
    assert best.score == pytest.approx(best.silhouette * 10 * np.sqrt(3 / 4) * best.stability)


@pytest.mark.parametrize("group_count", [2, 3, 4])
def test_select_k_with_auto_finds_the_number_of_clear_groups(group_count):
    rng = np.random.default_rng(group_count)
    peak_times = 4 + 5 * (np.arange(32) % group_count) + rng.normal(0, 0.5, 32)
    days = np.exp(-(((np.arange(24) - peak_times[:, None]) / 2) ** 2)) + rng.normal(0, 0.05, (32, 24))
    fitter = ModelFitter(lambda k, seed: make_estimator("auto", k, seed), days[:, None])
    assert select_k(fitter, [2, 3, 4, 5, 6], 0)[0].k == group_count


def test_select_k_does_not_split_on_rounding_errors():
    indices = np.arange(16)
    rounding_errors = 0.001 * (indices // 2 % 2)[:, None] * (np.arange(24) % 2)
    days = make_peaks(2)[indices % 2] + rounding_errors
    fitter = ModelFitter(lambda k, seed: UnivariateKMeans(k, random_state=seed), days[:, None])
    best, _ = select_k(fitter, [2, 3, 4], 0)
    assert best.k == 2
