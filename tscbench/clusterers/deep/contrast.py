"""The crops and contrastive losses of TS2Vec (Yue et al., AAAI 2022), which DTCSC shares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tscbench.clusterers.deep.networks.layers import pool_time
from tscbench.utils.arrays import Indices

# The temporal loss is quadratic in the overlap, so longer series are trained on in windows of this length.
MAX_WINDOW = 3000
_MAX_SIMILARITIES = {"cpu": 2**18, "cuda": 2**26}


class Crops(NamedTuple):
    """Two views' time indices, as steps × series. The last `overlap` steps of `first` start `second`."""

    first: Indices
    second: Indices
    overlap: int


def draw_crops(rng: np.random.Generator, length: int, n_series: int) -> Crops:
    def draw_integer(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    window = min(length, MAX_WINDOW)
    overlap = draw_integer(2, window)
    start = draw_integer(0, window - overlap)
    left, right = draw_integer(0, start), draw_integer(start + overlap, window)
    shifts = rng.integers(-left, length - right, size=n_series, endpoint=True)
    first, second = np.arange(left, start + overlap), np.arange(start, right)
    return Crops(first[:, None] + shifts, second[:, None] + shifts, overlap)


def encode_views(
    encode: Callable[[Tensor], Tensor], series: Tensor, rows: Indices, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Encode two random crops of each series separately, and return the outputs at the times they share."""
    crops = draw_crops(rng, len(series), len(rows))
    first, second = encode(series[crops.first, rows]), encode(series[crops.second, rows])
    return first[-crops.overlap :], second[: crops.overlap]


def compute_instance_loss(u: Tensor, v: Tensor) -> Tensor:
    """Contrast the two views of each series with the other series at the same time step."""
    return _InfoNceLoss.apply(torch.cat([u, v], dim=1))


def compute_temporal_loss(u: Tensor, v: Tensor) -> Tensor:
    """Contrast the two views of each time step with the other time steps of the same series."""
    return compute_instance_loss(u.transpose(0, 1), v.transpose(0, 1))


def compute_contrastive_loss(
    u: Tensor, v: Tensor, instance_weight: float, temporal_weight: float, pyramid: bool
) -> Tensor:
    """Return the weighted sum of both losses. With `pyramid`, average it over max-pooled resolutions."""
    terms = [
        (weight, loss)
        for weight, loss in (
            (instance_weight, compute_instance_loss),
            (temporal_weight, compute_temporal_loss),
        )
        if weight
    ]
    levels = [(u, v)]
    while pyramid and len(u) > 1:
        u, v = _halve_length(u), _halve_length(v)
        levels.append((u, v))
    return torch.stack([weight * loss(*views) for views in levels for weight, loss in terms]).sum() / len(
        levels
    )


def _halve_length(x: Tensor) -> Tensor:
    return pool_time(x, size=2, stride=2, padding=0)


class _InfoNceLoss(torch.autograd.Function):
    """The InfoNCE loss within each group of vectors, with the dot product as the similarity.

    The input is groups × 2n × features, and the positive of vector i is i ± n. The gradient is computed with
    the loss, in chunks of groups, so that each similarity matrix is used while it is in the CPU cache.
    """

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        n_groups, size, _ = z.shape
        positives = z.roll(size // 2, dims=1)
        gradient, losses = -2 * positives, -(z * positives).sum(dim=2, keepdim=True)
        chunk_size = max(1, _MAX_SIMILARITIES[z.device.type] // size**2)
        for chunk, chunk_gradient, chunk_losses in zip(
            *(t.split(chunk_size) for t in (z, gradient, losses)), strict=True
        ):
            weights = chunk @ chunk.mT
            weights.diagonal(dim1=1, dim2=2).fill_(-torch.inf)
            row_maxima = weights.amax(dim=2, keepdim=True)
            # exp is slow where it underflows, and e⁻⁶⁰ is negligible beside the row's largest weight of 1.
            row_sums = weights.sub_(row_maxima).clamp_(min=-60).exp_().sum(dim=2, keepdim=True)
            chunk_losses += row_maxima + row_sums.log()
            chunk_gradient.addcdiv_(weights @ chunk, row_sums).baddbmm_(weights.mT, chunk / row_sums)
        ctx.save_for_backward(gradient.div_(n_groups * size))
        return losses.mean()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return ctx.saved_tensors[0] * gradients[0]
