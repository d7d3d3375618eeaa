"""The compiled inner loops of k-means, k-medoids and k-Shape."""

import numpy as np

from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled


@compiled
def compute_masked_mean(X: Floats, mask: bytes) -> Floats:
    """Return `X[members].mean(axis=0)` for a packed bit mask, with the same additions but no copy."""
    rows = X.reshape(len(X), -1)
    total, count = np.zeros(rows.shape[1]), 0
    for row in range(len(rows)):
        if mask[row // 8] & (128 >> row % 8):
            count += 1
            for t in range(len(total)):
                total[t] += rows[row, t]
    return (total / count).reshape(X.shape[1:])


@compiled
def fill_mirrored(matrix: Floats, cache: Floats, rows: Indices, columns: Indices) -> None:
    """Copy `rows` × `columns` of `matrix` to both directions of `cache`, wherever `cache` is NaN."""
    for row in rows:
        for column in columns:
            if np.isnan(cache[row, column]):
                cache[row, column] = cache[column, row] = matrix[row, column]


@compiled(nogil=True)
def sum_columns(matrix: Floats, members: Indices) -> Floats:
    """Return the column sums of the submatrix `members` × `members`, adding the rows in order."""
    sums = np.zeros(len(members))
    for row in members:
        for index, column in enumerate(members):
            sums[index] += matrix[row, column]
    return sums


@compiled(nogil=True)
def find_best_swap(matrix: Floats, medoids: Indices, candidates: Indices) -> tuple[int, int]:
    """Return the medoid and candidate whose swap lowers the inertia most, or two equal indices if none does.

    One pass estimates all swaps. Those within rounding error of the best are recomputed in aeon's order.
    """
    n_series = len(matrix)
    nearest, second_nearest = np.full(n_series, np.inf), np.full(n_series, np.inf)
    labels = np.zeros(n_series, np.int64)
    for cluster, medoid in enumerate(medoids):
        for row in range(n_series):
            second_nearest[row] = min(second_nearest[row], max(nearest[row], matrix[medoid, row]))
            if matrix[medoid, row] < nearest[row]:
                nearest[row], labels[row] = matrix[medoid, row], cluster

    estimates = _estimate_swap_costs(matrix, len(medoids), candidates, labels, nearest, second_nearest)
    min_estimate = 0.0
    for cluster, medoid in enumerate(medoids):
        for candidate in candidates:
            estimates[cluster, candidate] += min(matrix[medoid, candidate], second_nearest[medoid])
            min_estimate = min(min_estimate, estimates[cluster, candidate])
    # The absolute terms of an improving swap sum to at most twice the current inertia.
    threshold = min_estimate + 8 * n_series * np.finfo(np.float64).eps * nearest.sum()

    best_cost, best_swap = 0.0, (0, 0)
    for candidate in candidates:
        for cluster, medoid in enumerate(medoids):
            if estimates[cluster, candidate] > threshold:
                continue
            cost = 0.0
            for row in candidates:
                nearest_remaining = second_nearest[row] if labels[row] == cluster else nearest[row]
                cost += min(matrix[candidate, row], nearest_remaining) - nearest[row]
            cost += min(matrix[medoid, candidate], second_nearest[medoid])
            if cost < best_cost:
                best_cost, best_swap = cost, (medoid, candidate)
    return best_swap


@compiled
def _estimate_swap_costs(
    matrix: Floats, n_clusters: int, rows: Indices, labels: Indices, nearest: Floats, second_nearest: Floats
) -> Floats:
    """Return medoids × candidates changes in inertia, in O(n²) time (Schubert and Rousseeuw, 2019)."""
    shared_costs, removal_costs = np.zeros(len(matrix)), np.zeros((n_clusters, len(matrix)))
    for row in rows:
        distances, cluster_costs = matrix[row], removal_costs[labels[row]]
        first, second = nearest[row], second_nearest[row]
        for candidate in range(len(distances)):
            distance = distances[candidate]
            after_addition = distance if distance < first else first
            shared_costs[candidate] += after_addition - first
            cluster_costs[candidate] += (distance if distance < second else second) - after_addition
    return removal_costs + shared_costs


@compiled(nogil=True, fastmath={"reassoc"})
def align_members(
    X: Floats, members: Indices, channel: int, shifts: Indices
) -> tuple[Floats, Floats, Floats]:
    """Return the shifted, z-normalised members, and their deviations and energies before normalisation."""
    length = X.shape[-1]
    aligned = np.zeros((len(members), length))
    deviations, energies = np.zeros(len(members)), np.zeros(len(members))
    for i, member in enumerate(members):
        shift, row = shifts[i, channel], aligned[i]
        overlap = X[member, channel, max(-shift, 0) : length - max(shift, 0)]
        target = row[max(shift, 0) :]
        total = energy = 0.0
        for t in range(len(overlap)):
            target[t] = overlap[t]
            total += overlap[t]
            energy += overlap[t] ** 2
        mean = total / length
        energies[i], deviations[i] = energy, np.sqrt(max(energy / length - mean**2, 0.0))
        scale = 1 / deviations[i] if deviations[i] > 0 else 0.0
        for t in range(length):
            row[t] = (row[t] - mean) * scale
    return aligned, deviations, energies
