import itertools

import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

from tscbench import InputError
from tscbench.clusterers.distance.kernel_kmeans import KernelKMeans


def compute_sink(x, y, gamma):
    correlations = np.mean(
        [np.correlate(a, b, "full") for a, b in zip(zscore(x, 1), zscore(y, 1), strict=True)], 0
    )
    return np.exp(gamma * correlations / x.shape[1]).sum()


def compute_gak(x, y, sigma):
    sums = np.zeros((x.shape[1] + 1, y.shape[1] + 1))
    sums[0, 0] = 1
    for i, j in itertools.product(range(x.shape[1]), range(y.shape[1])):
        similarity = np.exp(-((x[:, i] - y[:, j]) ** 2).sum() / (2 * sigma**2))
        sums[i + 1, j + 1] = similarity * (sums[i, j] + sums[i + 1, j] + sums[i, j + 1])
    return sums[-1, -1]


@pytest.mark.parametrize(
    ("kernel", "compute_kernel", "params"),
    [("sink", compute_sink, {"gamma": 3}), ("gak", compute_gak, {"sigma": 2})],
)
def test_kernel_kmeans_converges_to_a_kmeans_solution_in_feature_space(kernel, compute_kernel, params):
    X = np.random.default_rng(0).normal(size=(14, 2, 7))
    model = KernelKMeans(3, kernel, params, random_state=0).fit(X)
    gram = np.array([[compute_kernel(x, y, **params) for y in X] for x in X])
    gram /= np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    np.testing.assert_allclose(np.exp(-model.dissimilarities(X)), gram, rtol=1e-9)
    features = np.linalg.cholesky(gram)
    means = np.array([features[model.labels_ == cluster].mean(axis=0) for cluster in range(3)])
    squared_distances = ((features[:, None] - means) ** 2).sum(axis=2)
    np.testing.assert_array_equal(model.labels_, squared_distances.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(squared_distances.min(axis=1).sum())


@pytest.mark.parametrize("kernel", ["sink", "gak"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_kernel_kmeans_with_defaults_recovers_groups_in_any_units(kernel, scale):
    classes, t = np.arange(36) % 3, np.linspace(0, 2 * np.pi, 40)
    X = scale * (np.sin(t * (1 + classes[:, None])) + np.random.default_rng(0).normal(0, 0.2, (36, 40)))
    model = KernelKMeans(3, kernel, random_state=0).fit(X[:30])
    assert adjusted_rand_score(classes, [*model.labels_, *model.predict(X[30:])]) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kernel": "gka"}, "unknown kernel 'gka'"),
        ({"kernel_params": {"sigma": 1}}, "no parameter 'sigma'; expected 'gamma'"),
        ({"kernel_params": {"gamma": 1000}}, "gamma=1000 must be above 0 and at most 300"),
    ],
)
def test_kernel_kmeans_with_invalid_parameters_names_the_cause(params, message):
    with pytest.raises(InputError, match=message):
        KernelKMeans(2, **params).fit(np.eye(4))
