"""The energy function that annealing minimises."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tscbench.utils.arrays import Floats, Labels

OUTLIER = -1
_MAD_TO_STD = 1.4826  # for a normal distribution


@dataclass(frozen=True, eq=False)
class ClusteringProblem:
    """H = −Σ_g Σ_{i<j} s_ij q_ig q_jg + λ1 Σ_i (Σ_g q_ig − 1)² + λ2 Σ_g (Σ_i q_ig)²

    Bit q_ig assigns series i to cluster g. An infinite λ1 allows no outliers.
    """

    similarities: Floats  # symmetric, with a zero diagonal
    n_clusters: int
    lambda1: float = np.inf
    lambda2: float = 1.0

    def encode_labels(self, labels: Labels) -> Floats:
        """Return the one-hot matrix q of series × clusters. An outlier's row is all zeros."""
        return (labels[:, None] == np.arange(self.n_clusters)).astype(np.float64)

    def compute_energy(self, bits: ArrayLike) -> float:
        q = np.asarray(bits, dtype=np.float64).reshape(-1, self.n_clusters)
        violations = np.square(q.sum(axis=1) - 1).sum()
        penalty = self.lambda1 * violations if violations else 0.0
        reward = (q * (self.similarities @ q)).sum() / 2
        return float(penalty + self.lambda2 * np.square(q.sum(axis=0)).sum() - reward)

    def compute_insertion_costs(self, similarity_sums: Floats, sizes: Floats) -> Floats:
        """Return the change in H from adding a series to each cluster, given its summed similarities."""
        return self.lambda2 * (2 * sizes + 1) - similarity_sums

    def compute_outlier_lambda1(self, labels: Labels) -> float:
        """Return a λ1 five robust standard deviations above the median cost of a series in its cluster."""
        costs = self._compute_reassignment_costs(labels)[np.arange(len(labels)), labels]
        median = np.median(costs)
        robust_std = _MAD_TO_STD * np.median(np.abs(costs - median))
        # On noiseless data `robust_std` is 0, and a cluster with one extra member must not produce outliers.
        return float(median + max(5 * robust_std, 3 * self.lambda2))

    def compute_stable_lambda1(self, labels: Labels) -> float:
        """Return a λ1 just above the minimum at which no single bit flip improves `labels`.

        A larger λ1 would trap bit-level solvers in local minima.
        """
        costs, is_member = self._compute_reassignment_costs(labels), self.encode_labels(labels) > 0
        return 1.05 * float(np.where(is_member, costs, -costs).max(initial=self.lambda2))

    def _compute_reassignment_costs(self, labels: Labels) -> Floats:
        """Return each series' insertion cost for each cluster, after removing it from its own."""
        q = self.encode_labels(labels)
        return self.compute_insertion_costs(self.similarities @ q, q.sum(axis=0) - q)
