"""Dilated convolutions of three taps, which keep the length, for crops whose length changes at every step.

With time outermost, a shift in time is a shift of whole rows, so a convolution is three matrix products.
They need no set-up for each new shape: on a processor without AVX-512, a training step is about 1.3 times as
fast as with PyTorch's convolution.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tscbench.clusterers.deep.networks.layers import compute_fan_in_bound, draw_uniform_weights


class DilatedConvolution(nn.Module):
    """A dilated convolution whose weight is taps × inputs × outputs."""

    def __init__(self, rng: np.random.Generator, n_in: int, n_out: int, dilation: int) -> None:
        super().__init__()
        bound = compute_fan_in_bound(3 * n_in, 3 * n_out)
        self.weight, self.bias = (
            draw_uniform_weights(rng, bound, 3, n_in, n_out),
            draw_uniform_weights(rng, bound, n_out),
        )
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        rows = _ThreeTapConvolution.apply(x.flatten(0, 1), self.weight, self.dilation * x.shape[1])
        return rows.add_(self.bias).unflatten(0, x.shape[:2])


class DepthwiseConvolution(nn.Module):
    """A dilated convolution of each channel separately, without bias."""

    def __init__(self, rng: np.random.Generator, channels: int, dilation: int) -> None:
        super().__init__()
        self.weight = draw_uniform_weights(rng, compute_fan_in_bound(3, 3), 3, channels)
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        padding = min(self.dilation, len(x))
        padded = F.pad(x, (0, 0, 0, 0, padding, padding))
        previous_tap, current_tap, next_tap = self.weight
        return (
            (x * current_tap)
            .addcmul_(padded[: len(x)], previous_tap)
            .addcmul_(padded[2 * padding :], next_tap)
        )


def _sum_taps(
    rows: Tensor, previous_tap: Tensor, current_tap: Tensor, next_tap: Tensor, shift: int
) -> Tensor:
    y = rows @ current_tap
    y[shift:].addmm_(rows[:-shift], previous_tap)
    y[:-shift].addmm_(rows[shift:], next_tap)
    return y


class _ThreeTapConvolution(torch.autograd.Function):
    """`_sum_taps` with explicit gradients: autograd would copy a whole array for every slice."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, shift: int) -> Tensor:
        ctx.save_for_backward(rows, weight)
        ctx.shift = shift
        previous_tap, current_tap, next_tap = weight
        return _sum_taps(rows, previous_tap, current_tap, next_tap, shift)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (rows, (previous_tap, current_tap, next_tap)), shift, dy = ctx.saved_tensors, ctx.shift, gradients[0]
        d_weight = torch.stack([rows[:-shift].T @ dy[shift:], rows.T @ dy, rows[shift:].T @ dy[:-shift]])
        return _sum_taps(dy, next_tap.T, current_tap.T, previous_tap.T, shift), d_weight, None
