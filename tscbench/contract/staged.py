"""An estimator split into an optional precomputed representation and a final estimator."""

from typing import Any, NamedTuple, Self

from tscbench.contract.dissimilarity import compute_dissimilarities, symmetrise_matrix
from tscbench.contract.hooks import SupportsSharedStage
from tscbench.representations.base import Representation
from tscbench.representations.distance_matrix import DistanceMatrix
from tscbench.utils.arrays import Floats, Indices


class StagedEstimator(NamedTuple):
    """The result of `shared_stage()`. Without a representation, `final_estimator` is the whole estimator."""

    representation: Representation | None
    final_estimator: Any

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        stages = estimator.shared_stage() if isinstance(estimator, SupportsSharedStage) else None
        return cls(*stages) if stages else cls(None, estimator)

    def select_inputs(self, source: Floats, rows: Indices, train: Indices) -> Floats:
        """Return the final estimator's input for `rows` of `source`: the precomputed array, or the series."""
        return self.representation.select_rows(source, rows, train) if self.representation else source[rows]

    def compute_dissimilarities(self, train_inputs: Floats, rows: Indices) -> Floats:
        """Return the method's dissimilarities between `rows` of the final estimator's training input."""
        if isinstance(self.representation, DistanceMatrix):
            return symmetrise_matrix(self.representation.select_rows(train_inputs, rows, rows))
        return compute_dissimilarities(self.final_estimator, train_inputs[rows])
