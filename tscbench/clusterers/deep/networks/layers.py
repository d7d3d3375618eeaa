"""PyTorch's layers for activations laid out as time × series × channels, with seeded weights.

PyTorch treats such an array as one channels-last image, the layout with its fastest CPU kernels.
Layers draw their weights from the generator that they are given, and leave the global one alone.
"""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

# The half-width of the uniform initial weights, from fan-in and fan-out.
InitBound = Callable[[int, int], float]


def compute_glorot_bound(fan_in: int, fan_out: int) -> float:
    """Return the bound of Glorot's uniform initialisation, which is Keras's default."""
    return (6 / (fan_in + fan_out)) ** 0.5


def compute_fan_in_bound(fan_in: int, fan_out: int) -> float:
    """Return the bound of PyTorch's default uniform initialisation."""
    return fan_in**-0.5


def draw_uniform_weights(rng: np.random.Generator, bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.from_numpy(rng.random(shape, dtype=np.float32)).sub_(0.5).mul_(2 * bound))


class Linear(nn.Module):
    """An affine map of the last axis."""

    def __init__(
        self,
        rng: np.random.Generator,
        n_in: int,
        n_out: int,
        compute_bound: InitBound = compute_fan_in_bound,
        bias: bool = True,
    ) -> None:
        super().__init__()
        bound = compute_bound(n_in, n_out)
        self.weight = draw_uniform_weights(rng, bound, n_in, n_out)
        # Each framework's default: Keras starts biases at zero.
        self.bias = (
            draw_uniform_weights(rng, 0 if compute_bound is compute_glorot_bound else bound, n_out)
            if bias
            else None
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x, self.weight.T, self.bias)


class Convolution(nn.Module):
    """A zero-padded convolution of odd size that keeps the length, without bias."""

    def __init__(self, rng: np.random.Generator, n_in: int, n_out: int, size: int) -> None:
        super().__init__()
        self.weight = draw_uniform_weights(
            rng, compute_fan_in_bound(n_in * size, n_out * size), size, n_in, n_out
        )

    def forward(self, x: Tensor) -> Tensor:
        taps = self.weight.permute(2, 1, 0)[..., None].contiguous(memory_format=torch.channels_last)
        return _from_image(F.conv2d(_to_image(x), taps, padding="same"))


class BatchNorm(nn.BatchNorm1d):
    """Batch normalisation of the last axis."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(0, 1)).view_as(x)


class RandomMask(nn.Module):
    """In training, mask whole time steps, or else drop out single values and scale up the rest."""

    def __init__(self, rng: np.random.Generator, probability: float, whole_steps: bool) -> None:
        super().__init__()
        self.rng, self.probability, self.whole_steps = rng, probability, whole_steps

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.probability == 0:
            return x
        draws = self.rng.random((*x.shape[:2], 1) if self.whole_steps else x.shape, dtype=np.float32)
        mask = torch.from_numpy(draws).to(x.device).ge_(self.probability)
        return x * (mask if self.whole_steps else mask.div_(1 - self.probability))


class MeanOverTime(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=0)


class MaxOverTime(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.amax(dim=0)


def pool_time(x: Tensor, size: int, stride: int, padding: int) -> Tensor:
    return _from_image(torch.max_pool2d(_to_image(x), (size, 1), (stride, 1), (padding, 0)))


def _to_image(x: Tensor) -> Tensor:
    return x.contiguous()[None].permute(0, 3, 1, 2)


def _from_image(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(0)
