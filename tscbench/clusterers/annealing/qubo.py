"""Export of the clustering problem as a QUBO matrix, for annealing hardware and other solvers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tscbench.clusterers.annealing.problem import OUTLIER, ClusteringProblem
from tscbench.errors import InputError
from tscbench.utils.arrays import Labels
from tscbench.utils.extras import check_extra
from tscbench.utils.files import write_atomically

MAX_COUPLINGS = 20_000_000


@dataclass(frozen=True, eq=False)
class Qubo:
    """H = q·matrix·q + constant. The matrix is upper triangular; bit i·K + g is q_ig."""

    problem: ClusteringProblem
    matrix: sparse.csr_array
    constant: float
    allow_outliers: bool

    def save(self, path: str | Path) -> None:
        """Write "row column weight" lines, which `dimod.serialization.coo.load` reads.

        Parameters
        ----------
        path : str or Path
            A file that does not exist yet.
        """
        path, entries = Path(path), self.matrix.tocoo()
        if path.exists():
            raise InputError(f"{path} exists; move it or choose another name")
        header = f"vartype=BINARY\nconstant={self.constant!r} clusters={self.problem.n_clusters}"
        with write_atomically(path) as temporary:
            # Fixed-point notation, because dimod silently skips lines with an exponent.
            lines = np.column_stack([entries.row, entries.col, entries.data])
            np.savetxt(temporary, lines, fmt="%d %d %.17f", header=header)

    def decode(self, bits: ArrayLike) -> tuple[Labels, int]:
        """Convert a solver's bits to labels.

        Parameters
        ----------
        bits : array-like of size n_series × n_clusters

        Returns
        -------
        labels : ndarray of shape (n_series,)
        invalid_count : int
            The number of series that violated the constraint. Each is assigned to its lowest-cost cluster.
        """
        rows = np.reshape(bits, (-1, self.problem.n_clusters))
        cluster_counts = rows.sum(axis=1)
        labels = np.where(cluster_counts == 1, rows.argmax(axis=1), OUTLIER)
        invalid = np.flatnonzero(cluster_counts > 1 if self.allow_outliers else cluster_counts != 1)
        for row in invalid:
            assigned = self.problem.encode_labels(labels)
            similarity_sums = self.problem.similarities[row] @ assigned
            labels[row] = self.problem.compute_insertion_costs(similarity_sums, assigned.sum(axis=0)).argmin()
        return labels, len(invalid)

    def sample(self, **options: Any) -> tuple[Labels, int]:
        """Solve the QUBO with dwave-samplers' simulated annealer.

        Parameters
        ----------
        **options
            Passed to `SimulatedAnnealingSampler.sample`, such as `num_reads`.

        Returns
        -------
        labels, invalid_count
            The best sample, as `decode` returns it.
        """
        check_extra("qubo", "sampling a QUBO")
        from dimod import BinaryQuadraticModel, Vartype
        from dwave.samplers import SimulatedAnnealingSampler

        pairs = sparse.triu(self.matrix, 1, format="coo")
        model = BinaryQuadraticModel.from_numpy_vectors(
            self.matrix.diagonal(), (pairs.row, pairs.col, pairs.data), self.constant, Vartype.BINARY
        )
        best_sample = SimulatedAnnealingSampler().sample(model, **options).first.sample
        return self.decode([best_sample[bit] for bit in range(len(best_sample))])


def build_qubo(problem: ClusteringProblem, allow_outliers: bool = False) -> Qubo:
    """Expand H into linear and quadratic coefficients. `problem.lambda1` must be finite."""
    n, k = len(problem.similarities), problem.n_clusters
    coupling_count = n * k * (n + k - 2) // 2
    if coupling_count > MAX_COUPLINGS:
        raise InputError(
            f"this QUBO has {coupling_count:,} couplings, above {MAX_COUPLINGS:,}; lower max_annealed"
        )
    within_cluster = np.triu(2 * problem.lambda2 - problem.similarities, 1)
    within_series = np.triu(np.full((k, k), 2 * problem.lambda1), 1)
    np.fill_diagonal(within_series, problem.lambda2 - problem.lambda1)
    matrix = sparse.kronsum(sparse.csr_array(within_series), sparse.csr_array(within_cluster), format="csr")
    return Qubo(problem, matrix, float(n * problem.lambda1), allow_outliers)
