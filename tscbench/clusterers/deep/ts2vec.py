"""TS2Vec (Yue et al., AAAI 2022), followed by k-means."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from tscbench.clusterers.deep.base import EmbeddingClusterer
from tscbench.clusterers.deep.contrast import compute_contrastive_loss, encode_views
from tscbench.clusterers.deep.networks.dilated import DilatedConvolution
from tscbench.clusterers.deep.networks.layers import Linear, MaxOverTime, RandomMask
from tscbench.clusterers.deep.training import (
    draw_full_batches,
    get_default_step_count,
    train_with_weight_averaging,
)
from tscbench.utils.arrays import Indices

_WIDTH, _FEATURE_COUNT, _DEPTH = 64, 320, 10


class _Block(nn.Module):
    def __init__(self, rng: np.random.Generator, n_out: int, dilation: int) -> None:
        super().__init__()
        self.first = DilatedConvolution(rng, _WIDTH, n_out, dilation)
        self.second = DilatedConvolution(rng, n_out, n_out, dilation)
        self.skip = nn.Identity() if n_out == _WIDTH else Linear(rng, _WIDTH, n_out)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(F.gelu(self.first(F.gelu(x)))) + self.skip(x)


@dataclass(eq=False, repr=False, kw_only=True)
class TS2Vec(EmbeddingClusterer):
    """k-means on 320 features, learned by contrasting overlapping crops.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    n_steps : int, optional
        Number of training steps. The default is 200, or 600 for more than 100,000 values.
    batch_size : int
        Number of series in a step.
    learning_rate : float
        Learning rate of AdamW.
    random_state : int, optional
        Seed of the initial weights, the batches and k-means.
    """

    n_clusters: PositiveInt = 2
    n_steps: PositiveInt | None = None
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 1e-3
    random_state: int | None = None

    def _train_encoder(self, series: Tensor, rng: np.random.Generator) -> nn.Module:
        network = nn.Sequential(
            Linear(rng, series.shape[2], _WIDTH),
            RandomMask(rng, 0.5, whole_steps=True),
            *(_Block(rng, _WIDTH, 2**level) for level in range(_DEPTH)),
            _Block(rng, _FEATURE_COUNT, 2**_DEPTH),
            RandomMask(rng, 0.1, whole_steps=False),
        ).to(self._device)

        def compute_loss(rows: Indices) -> Tensor:
            return compute_contrastive_loss(*encode_views(network, series, rows, rng), 0.5, 0.5, pyramid=True)

        optimiser = torch.optim.AdamW(network.parameters(), lr=self.learning_rate, fused=True)
        batches = draw_full_batches(
            rng, series.shape[1], self.batch_size, self.n_steps or get_default_step_count(series)
        )
        train_with_weight_averaging(network, optimiser, batches, compute_loss)
        return nn.Sequential(network, MaxOverTime())
