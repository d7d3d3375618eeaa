"""Any estimator that takes `metric="precomputed"`, run on one of tscbench's distances."""

from typing import Any

from tscbench.clusterers.distance.matrix import MatrixClusterer
from tscbench.contract.dissimilarity import symmetrise_matrix
from tscbench.contract.method import Implementation
from tscbench.plugins.adapter import EstimatorAdapter
from tscbench.utils.arrays import Floats, Labels


class PrecomputedClusterer(MatrixClusterer):
    """Fits `estimator` on the symmetrised distance matrix, which a benchmark shares between methods."""

    def __init__(
        self, estimator: EstimatorAdapter, distance: Any, distance_params: dict[str, Any] | None = None
    ) -> None:
        self.estimator = estimator
        self.distance = distance
        self.distance_params = distance_params

    @property
    def implementation(self) -> Implementation:
        return "user"

    def check_parameters(self) -> None:
        super().check_parameters()
        self.estimator.check_parameters()

    def check_cluster_count(self, n_series: int) -> None:
        """Accept any size, since the estimator may choose its own number of clusters."""

    def depends_on(self) -> str:
        return super().depends_on() + self.estimator.depends_on()

    def _fit_matrix(self, matrix: Floats) -> None:
        self.estimator.fit(symmetrise_matrix(matrix))
        self.labels_, self.details_ = self.estimator.labels_, self.estimator.details_

    def _assign_clusters(self, distances: Floats) -> Labels:
        return self.estimator.predict(distances)
