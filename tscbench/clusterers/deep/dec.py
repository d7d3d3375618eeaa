"""DEC (Xie et al., ICML 2016) and IDEC (Guo et al., IJCAI 2017): deep embedded clustering."""

import math
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from tscbench.clusterers.deep.base import NetworkClusterer, assign_nearest_centre, run_inference, to_array
from tscbench.clusterers.deep.networks.layers import Linear, compute_glorot_bound
from tscbench.clusterers.deep.numerics import flush_subnormals
from tscbench.clusterers.deep.training import draw_full_batches, train
from tscbench.utils.arrays import ChannelScale, Floats, Indices, Labels

_WIDTHS = (500, 500, 2000, 10)
_MIN_STEPS_PER_TARGET = 30


def compute_soft_assignments(z: Tensor, centres: Tensor) -> Tensor:
    """Return Student's t kernel between `z` and `centres`, normalised so that each row sums to 1."""
    similarities = 1 / (1 + (z[:, None] - centres).square().sum(dim=2))
    return similarities / similarities.sum(dim=1, keepdim=True)


def compute_target_distribution(assignments: Tensor) -> Tensor:
    """Square `assignments`, divide by each cluster's total, and normalise the rows."""
    weights = assignments.square() / assignments.sum(dim=0)
    return weights / weights.sum(dim=1, keepdim=True)


class _FlattenSeries(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(0, 1).flatten(1)


def _build_dense_layers(rng: np.random.Generator, widths: tuple[int, ...]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths):
        layers += [Linear(rng, n_in, n_out, compute_glorot_bound), nn.ReLU(inplace=True)]
    return layers[:-1]


@dataclass(eq=False, repr=False, kw_only=True)
class DEC(NetworkClusterer):
    """A dense autoencoder whose encoder and centres are then trained with a KL-divergence clustering loss.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    pretrain_steps : int
        Number of training steps on the reconstruction loss alone.
    max_steps : int
        Maximum number of training steps with the clustering loss.
    batch_size : int
        Number of series in a step.
    learning_rate : float
        Learning rate of Adam in both phases.
    tol : float
        Training stops when a smaller fraction of the labels changes between two updates of the target.
    random_state : int, optional
        Seed of the initial weights, the batches and k-means.
    """

    n_clusters: PositiveInt = 2
    pretrain_steps: PositiveInt = 1000
    max_steps: NonNegativeInt = 2000
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-3
    tol: Annotated[float, Field(ge=0, le=1)] = 0.001
    random_state: int | None = None

    def _fit(self, X: Floats) -> None:
        series, rng = self._initialise_training(X)
        widths = (X[0].size, *_WIDTHS)
        self.encoder_ = nn.Sequential(_FlattenSeries(), *_build_dense_layers(rng, widths)).to(self._device)
        self.decoder_ = nn.Sequential(*_build_dense_layers(rng, widths[::-1])).to(self._device)

        def compute_pretraining_loss(rows: Indices) -> Tensor:
            return self._compute_reconstruction_loss(self.encoder_(series[:, rows]), series[:, rows])

        with flush_subnormals():
            batches = draw_full_batches(rng, len(X), self.batch_size, self.pretrain_steps)
            train(self._make_optimiser(), batches, compute_pretraining_loss)
            self.cluster_centers_ = to_array(self._train_clustering(series, rng))
        self.labels_ = self._predict(X)

    def _fit_scale(self, X: Floats) -> ChannelScale:
        """Subtract the mean series, so that the network's input holds only the differences between series.

        Otherwise the embeddings of similar series differ by less than one training step moves them, and all
        series collapse to one centre.
        """
        mean = X.mean(axis=0)
        return ChannelScale(mean, ChannelScale.from_collection(X - mean).std)

    def _make_optimiser(self, *extra_parameters: Tensor) -> torch.optim.Adam:
        parameters = [*self.encoder_.parameters(), *self.decoder_.parameters(), *extra_parameters]
        return torch.optim.Adam(parameters, lr=self.learning_rate, fused=True)

    def _train_clustering(self, series: Tensor, rng: np.random.Generator) -> Tensor:
        """Train the network and the centres together, and return the centres."""
        n_series, embeddings = series.shape[1], run_inference(self.encoder_, series)
        initial_centres = self._fit_kmeans(to_array(embeddings), n_init=20).cluster_centers_
        centres = nn.Parameter(torch.from_numpy(initial_centres).to(embeddings))
        optimiser, assignments = (
            self._make_optimiser(centres),
            compute_soft_assignments(embeddings, centres.detach()),
        )

        def compute_loss(rows: Indices) -> Tensor:
            z = self.encoder_(series[:, rows])
            divergence = F.kl_div(
                compute_soft_assignments(z, centres).log(), target[rows], reduction="batchmean"
            )
            return self._compute_total_loss(divergence, z, series[:, rows])

        batches = draw_full_batches(rng, n_series, self.batch_size, self.max_steps)
        interval = max(math.ceil(n_series / self.batch_size), _MIN_STEPS_PER_TARGET)
        self.details_["steps"] = 0
        while interval_batches := list(islice(batches, interval)):
            target, previous_labels = compute_target_distribution(assignments), assignments.argmax(dim=1)
            train(optimiser, interval_batches, compute_loss)
            self.details_["steps"] += len(interval_batches)
            assignments = compute_soft_assignments(run_inference(self.encoder_, series), centres.detach())
            if (assignments.argmax(dim=1) != previous_labels).sum() < self.tol * n_series:
                break
        return centres

    def _compute_reconstruction_loss(self, z: Tensor, batch: Tensor) -> Tensor:
        return F.mse_loss(self.decoder_(z), _FlattenSeries()(batch))

    def _compute_total_loss(self, divergence: Tensor, z: Tensor, batch: Tensor) -> Tensor:
        return divergence

    def _predict(self, X: Floats) -> Labels:
        return assign_nearest_centre(self._embed(X), self.cluster_centers_)


@dataclass(eq=False, repr=False, kw_only=True)
class IDEC(DEC):
    """DEC that keeps the reconstruction loss in its clustering phase.

    Parameters
    ----------
    clustering_weight : float
        Weight of the clustering loss, relative to the reconstruction loss. The other parameters are `DEC`'s.
    """

    clustering_weight: PositiveFloat = 0.1

    def _compute_total_loss(self, divergence: Tensor, z: Tensor, batch: Tensor) -> Tensor:
        return self._compute_reconstruction_loss(z, batch) + self.clustering_weight * divergence
