"""Simulated annealing by Gibbs sampling of labels rather than bits, so no series is ever in two clusters."""

import numpy as np

from tscbench.clusterers.annealing.problem import OUTLIER, ClusteringProblem
from tscbench.utils.arrays import Floats, Labels
from tscbench.utils.compilation import compiled

_TEMPERATURE_RATIO = 1000  # initial / final
_MAX_EXPONENT = 20.0  # states with a relative probability below exp(−20) are skipped
_TIE_TOLERANCE = 1e-9


def anneal_labels(
    problem: ClusteringProblem, n_init: int, n_sweeps: int, generator: np.random.Generator
) -> Labels:
    """Return the labels with the lowest energy over `n_init` restarts."""
    n, similarities = len(problem.similarities), problem.similarities
    # Row variances without the diagonal, and without a second n × n array.
    other_count = max(n - 1, 1)
    variances = (
        np.einsum("ij,ij->i", similarities, similarities) / other_count
        - (similarities.sum(1) / other_count) ** 2
    )
    max_temperature = max(n / problem.n_clusters * np.sqrt(max(variances.mean(), 0.0)), 1e-3)
    temperatures = np.geomspace(max_temperature, max_temperature / _TEMPERATURE_RATIO, n_sweeps)

    def run_restart() -> Labels:
        labels = generator.integers(problem.n_clusters, size=n)
        similarity_sums = problem.encode_labels(labels).T @ similarities
        lambdas = float(problem.lambda1), float(problem.lambda2)
        _run_sweeps(similarities, labels, similarity_sums, *lambdas, temperatures, generator)
        return np.where(labels == problem.n_clusters, OUTLIER, labels)

    return min(
        (run_restart() for _ in range(n_init)),
        key=lambda labels: problem.compute_energy(problem.encode_labels(labels)),
    )


@compiled(error_model="numpy")
def _run_sweeps(
    similarities: Floats,
    labels: Labels,
    similarity_sums: Floats,
    lambda1: float,
    lambda2: float,
    temperatures: Floats,
    generator: np.random.Generator,
) -> None:
    """Sweep once at each temperature, then greedily until no label changes. Updates `labels` in place.

    `similarity_sums[g, i]` is the sum of series i's similarities to cluster g. Label k marks an outlier.
    """
    k, n = similarity_sums.shape
    sizes = np.zeros(k + 1)
    for i in range(n):
        sizes[labels[i]] += 1
    costs, cumulative = np.full(k + 1, lambda1), np.empty(k + 1)
    sweep, moved = 0, True
    while sweep <= len(temperatures) or moved:
        inverse_temperature = 1 / temperatures[sweep] if sweep < len(temperatures) else 0.0
        sweep, moved = sweep + 1, False
        for i in range(n):
            old_label = labels[i]
            sizes[old_label] -= 1
            new_label, min_cost = k, lambda1
            for g in range(k):
                costs[g] = lambda2 * (2 * sizes[g] + 1) - similarity_sums[g, i]
                if costs[g] < min_cost:
                    new_label, min_cost = g, costs[g]
            if inverse_temperature:
                total = 0.0
                for g in range(k + 1):
                    exponent = (costs[g] - min_cost) * inverse_temperature
                    if exponent < _MAX_EXPONENT:
                        total += np.exp(-exponent) if exponent else 1.0
                    cumulative[g] = total
                if total > 1:
                    new_label, draw = 0, generator.random() * total
                    while cumulative[new_label] <= draw:
                        new_label += 1
            elif costs[old_label] <= min_cost + _TIE_TOLERANCE:
                new_label = old_label
            sizes[new_label] += 1
            if new_label != old_label:
                labels[i], moved = new_label, True
                if old_label < k:
                    for j in range(n):
                        similarity_sums[old_label, j] -= similarities[i, j]
                if new_label < k:
                    for j in range(n):
                        similarity_sums[new_label, j] += similarities[i, j]
