import numpy as np
import pytest
from sklearn.metrics import pairwise_distances, silhouette_score

from tscbench.contract.dissimilarity import compute_silhouette

POINTS = np.random.default_rng(0).normal(size=(30, 2))


def test_compute_silhouette_with_a_singleton_cluster_matches_scikit_learn():
    labels = (POINTS > 0) @ [1, 2]
    labels[0] = 9
    expected = silhouette_score(POINTS, labels)
    assert compute_silhouette(pairwise_distances(POINTS), labels) == pytest.approx(expected)


def test_compute_silhouette_with_one_cluster_is_none():
    assert compute_silhouette(pairwise_distances(POINTS), np.zeros(30, int)) is None
