"""The parameters of aeon's autoencoder clusterers, for both engines. This module needs no PyTorch."""

from dataclasses import dataclass
from typing import Literal

from pydantic import PositiveInt

from tscbench.errors import InputError
from tscbench.utils.hardware import Precision

Sizes = PositiveInt | list[PositiveInt] | None
_DEFAULT_KERNELS = [8, 5, 3]


@dataclass(eq=False, repr=False, kw_only=True)
class AutoencoderSettings:
    n_clusters: PositiveInt = 2
    n_filters: Sizes = None
    kernel_size: Sizes = None
    batch_size: PositiveInt = 32
    precision: Precision | Literal["auto"] = "auto"
    random_state: int | None = None

    def _expand_sizes(self, name: str, default: list[int], count_name: str) -> list[int]:
        provided, count = getattr(self, name), getattr(self, count_name)
        sizes = default if provided is None else provided
        if isinstance(sizes, int):
            return [sizes] * count
        if len(sizes) != count:
            raise InputError(f"{count_name} is {count}, so {name} needs one value or {count}, got {sizes}")
        return list(sizes)


@dataclass(eq=False, repr=False, kw_only=True)
class FCNSettings(AutoencoderSettings):
    latent_space_dim: PositiveInt = 128
    n_layers: PositiveInt = 3
    n_epochs: PositiveInt = 2000

    def resolve_layer_sizes(self) -> tuple[list[int], list[int]]:
        return (
            self._expand_sizes("n_filters", [128, 256, 128], "n_layers"),
            self._expand_sizes("kernel_size", _DEFAULT_KERNELS, "n_layers"),
        )


@dataclass(eq=False, repr=False, kw_only=True)
class ResNetSettings(AutoencoderSettings):
    n_residual_blocks: PositiveInt = 3
    n_conv_per_residual_block: PositiveInt = 3
    n_epochs: PositiveInt = 1500

    def resolve_layer_sizes(self) -> tuple[list[int], list[int]]:
        return (
            self._expand_sizes("n_filters", [64, 128, 128], "n_residual_blocks"),
            self._expand_sizes("kernel_size", _DEFAULT_KERNELS, "n_conv_per_residual_block"),
        )
