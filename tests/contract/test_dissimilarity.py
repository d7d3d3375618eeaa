import numpy as np
from scipy.spatial.distance import cdist

from tscbench.contract.dissimilarity import compute_dissimilarities


def test_compute_dissimilarities_offset_and_huge_outlier_matches_scipy():
    points = 1e6 + np.random.default_rng(0).normal(size=(20, 5))
    points[3, 2] = 3e25
    np.testing.assert_allclose(compute_dissimilarities(None, points), cdist(points, points), rtol=1e-9)
