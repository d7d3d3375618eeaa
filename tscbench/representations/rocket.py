"""ROCKET features. The random kernels depend on the seed and the series' shape, but not on their values."""

from dataclasses import dataclass

from tscbench.representations.feature_table import FeatureTable, require_length
from tscbench.utils.arrays import Floats


@dataclass(frozen=True)
class RocketTable(FeatureTable):
    """The proportion of positive outputs and the maximum output of each kernel, in float32 as in aeon."""

    n_kernels: int
    seed: int

    def count_columns(self, shape: tuple[int, ...]) -> int:
        return 2 * self.n_kernels

    def check_input(self, X: Floats) -> None:
        require_length(X, "rocket")

    def compute_block(self, X: Floats) -> Floats:
        from aeon.transformations.collection.convolution_based import Rocket

        return Rocket(self.n_kernels, random_state=self.seed).fit_transform(X)
