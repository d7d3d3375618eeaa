"""Di-COT (Shamba, Bach and Taylor, ICML 2026): contrast each block of a series with its predecessor."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from tscbench.clusterers.deep.base import EmbeddingClusterer
from tscbench.clusterers.deep.methods import DICOT_MIN_LENGTH
from tscbench.clusterers.deep.networks.inception import build_inception_encoder
from tscbench.clusterers.deep.training import draw_full_batches, get_default_step_count, train
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices

BlockCount = Annotated[int, Field(ge=2)]


def compute_block_indices(length: int, n_blocks: int, overlap: float) -> Indices:
    """Return the time indices of `n_blocks` equal blocks that cover a series, as block length × blocks."""
    block_length = round(length / (1 + (n_blocks - 1) * (1 - overlap)))
    starts = np.linspace(0, length - block_length, n_blocks).round().astype(np.int64)
    return np.arange(block_length)[:, None] + starts


def compute_predecessor_loss(z: Tensor, temperature: float) -> Tensor:
    """Return the cross-entropy of each block predicting its predecessor, or itself if it is the first.

    `z` is series × blocks × features.
    """
    n_series, n_blocks, _ = z.shape
    targets = (torch.arange(n_blocks, device=z.device) - 1).clamp(min=0)
    return F.cross_entropy((z @ z.mT).flatten(0, 1) / temperature, targets.repeat(n_series))


def compute_learning_rate_factor(step: int, n_steps: int) -> float:
    """Warm up linearly over the first tenth of `n_steps`, then decay along a cosine to zero."""
    warm_up_steps = math.ceil(n_steps / 10)
    if step < warm_up_steps:
        return (step + 1) / warm_up_steps
    return (1 + math.cos(math.pi * (step + 1 - warm_up_steps) / (n_steps + 1 - warm_up_steps))) / 2


@dataclass(eq=False, repr=False, kw_only=True)
class UntrainedDiCOT(EmbeddingClusterer):
    """k-means on Di-COT's encoder without training, as a control.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    random_state : int, optional
        Seed of k-means and of the weights, which equal Di-COT's initial weights for the same seed.
    """

    n_clusters: PositiveInt = 2
    random_state: int | None = None
    _min_length = DICOT_MIN_LENGTH

    def _train_encoder(self, series: Tensor, rng: np.random.Generator) -> nn.Module:
        return build_inception_encoder(rng, series.shape[2]).to(self._device)


@dataclass(eq=False, repr=False, kw_only=True)
class DiCOT(UntrainedDiCOT):
    """k-means on 256 features, learned from the order of a series' blocks.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    min_blocks, max_blocks : int
        Each step splits its series into a random number of blocks in this range.
    overlap : float
        Fraction of a block that overlaps the next block.
    temperature : float
        Divisor of the blocks' similarities.
    n_steps : int, optional
        Number of training steps. The default is 200, or 600 for more than 100,000 values.
    batch_size : int
        Number of series in a step.
    learning_rate : float
        Peak learning rate of AdamW.
    random_state : int, optional
        Seed of the initial weights, the batches and k-means.
    """

    min_blocks: BlockCount = 2
    max_blocks: BlockCount = 10
    overlap: Annotated[float, Field(ge=0, lt=1)] = 0.5
    temperature: PositiveFloat = 0.07
    n_steps: PositiveInt | None = None
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-4

    def _train_encoder(self, series: Tensor, rng: np.random.Generator) -> nn.Module:
        if self.min_blocks > self.max_blocks:
            raise InputError(f"min_blocks={self.min_blocks} must be <= max_blocks={self.max_blocks}")
        encoder, n_steps = super()._train_encoder(series, rng), self.n_steps or get_default_step_count(series)
        min_blocks, max_blocks = (
            min(count, len(series) // 2 - 1) for count in (self.min_blocks, self.max_blocks)
        )

        def compute_loss(rows: Indices) -> Tensor:
            indices = compute_block_indices(
                len(series), int(rng.integers(min_blocks, max_blocks, endpoint=True)), self.overlap
            )
            blocks = series[indices[:, None, :], rows[:, None]].flatten(1, 2)
            return compute_predecessor_loss(encoder(blocks).unflatten(0, (len(rows), -1)), self.temperature)

        optimiser = torch.optim.AdamW(
            encoder.parameters(), lr=self.learning_rate, betas=(0.9, 0.99), weight_decay=3e-4, fused=True
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: compute_learning_rate_factor(step, n_steps)
        )
        train(
            optimiser,
            draw_full_batches(rng, series.shape[1], self.batch_size, n_steps),
            compute_loss,
            schedule.step,
        )
        return encoder
