"""DTCSC (Wang, Xu, Xu et al.): contrastive pretraining, then fine-tuning towards fuzzy clusters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from tscbench.clusterers.deep.base import NetworkClusterer, assign_nearest_centre, run_inference, to_array
from tscbench.clusterers.deep.contrast import compute_contrastive_loss, encode_views
from tscbench.clusterers.deep.networks.layers import MaxOverTime
from tscbench.clusterers.deep.networks.spectral import build_dtcsc_encoder
from tscbench.clusterers.deep.numerics import flush_subnormals
from tscbench.clusterers.deep.training import draw_epoch_batches, train, train_with_weight_averaging
from tscbench.errors import InputError
from tscbench.utils.arrays import Floats, Indices, Labels

_WING_WIDTH, _WING_CURVATURE = 10.0, 2.0


def compute_wing_penalty(distances: Tensor) -> Tensor:
    """Return the Wing loss of Feng et al. (CVPR 2018), which is logarithmic up to its width, then linear."""
    clamped = distances.clamp(max=_WING_WIDTH)
    return _WING_WIDTH * torch.log1p(clamped / _WING_CURVATURE) + (distances - clamped)


def compute_centre_distances(z: Tensor, centres: Tensor) -> Tensor:
    return torch.linalg.vector_norm(z[:, None] - centres, dim=2).clamp(min=1e-8)


def compute_memberships(distances: Tensor, fuzziness: float) -> Tensor:
    """Return fuzzy c-means memberships, proportional to distance^(−2 / (fuzziness − 1))."""
    return torch.softmax(distances.log() * (-2 / (fuzziness - 1)), dim=1)


def compute_fuzzy_centres(z: Tensor, memberships: Tensor, fuzziness: float) -> Tensor:
    """Return the means of `z`, weighted by membership^fuzziness."""
    # A softmax of logarithms keeps a centre's weights from all underflowing.
    return torch.softmax(fuzziness * memberships.clamp(min=1e-30).log(), dim=0).T @ z


@dataclass(eq=False, repr=False, kw_only=True)
class DTCSC(NetworkClusterer):
    """Contrastive pretraining and k-means, with optional fine-tuning towards fuzzy clusters.

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    spectral_filter, wing_loss, instance_loss, temporal_loss : bool
        Switches for the paper's ablations. With `wing_loss=False`, distances are squared.
    pretrain_epochs, finetune_epochs : int
        Length of each phase. The paper uses 25 and 50, but in our runs fine-tuning lowers the scores.
    clustering_weight, fuzziness : float
        The paper's λ and m.
    tol : float
        Fine-tuning checkpoints when an epoch changes a smaller fraction of the labels.
    depth : int, optional
        Number of dilated blocks. The default is log₂ of the length, and at most 10.
    batch_size : int
        Number of series in a step.
    pyramid : bool
        Whether to average the loss over max-pooled resolutions, as TS2Vec does.
    masked_share : float
        Fraction of the time steps that are masked in training.
    average_weights : bool
        Whether pretraining ends on the mean of the weights over all its steps.
    random_state : int, optional
        Seed of the initial weights, the batches and k-means.
    """

    n_clusters: PositiveInt = 2
    spectral_filter: bool = True
    wing_loss: bool = True
    instance_loss: bool = True
    temporal_loss: bool = True
    pretrain_epochs: NonNegativeInt = 25
    finetune_epochs: NonNegativeInt = 0
    clustering_weight: NonNegativeFloat = 0.1
    fuzziness: Annotated[float, Field(gt=1)] = 2.0
    tol: Annotated[float, Field(ge=0, le=1)] = 0.01
    depth: Annotated[int, Field(ge=1, le=20)] | None = None
    batch_size: PositiveInt = 16
    pyramid: bool = True
    masked_share: Annotated[float, Field(ge=0, lt=1)] = 0.5
    average_weights: bool = True
    random_state: int | None = None
    snapshot_parameter = "finetune_epochs"

    def predict_proba(self, X: Any) -> Floats:
        """Return the fuzzy memberships of the series in `X`, as an array of series × clusters."""
        embeddings, centres = torch.from_numpy(self.embed(X)), torch.from_numpy(self.cluster_centers_)
        return to_array(compute_memberships(compute_centre_distances(embeddings, centres), self.fuzziness))

    def _fit_snapshots(self, X: Floats, checkpoints: Sequence[int]) -> Iterator[None]:
        if not (self.instance_loss or self.temporal_loss):
            raise InputError("dtcsc needs instance_loss, temporal_loss or both")
        series, rng = self._initialise_training(X)
        depth = self.depth or min(10, math.ceil(math.log2(len(series))))
        self._step_encoder = build_dtcsc_encoder(
            rng, X.shape[1], depth, self.spectral_filter, self.masked_share
        )
        self.encoder_ = nn.Sequential(self._step_encoder, MaxOverTime()).to(self._device)
        with flush_subnormals():
            self._pretrain(series, rng)
        states, completed_epochs = enumerate(self._finetune(series, rng)), -1
        for checkpoint in checkpoints:
            with flush_subnormals():
                for epoch, (embeddings, centres) in islice(states, checkpoint - completed_epochs):
                    self.cluster_centers_ = to_array(centres)
                    self.labels_ = assign_nearest_centre(to_array(embeddings), self.cluster_centers_)
                    self.details_ = {**self.details_, "finetune_epochs": epoch}
            completed_epochs = checkpoint
            yield

    def _compute_contrastive_loss(self, series: Tensor, rows: Indices, rng: np.random.Generator) -> Tensor:
        views = encode_views(self._step_encoder, series, rows, rng)
        return compute_contrastive_loss(*views, self.instance_loss, self.temporal_loss, self.pyramid)

    def _pretrain(self, series: Tensor, rng: np.random.Generator) -> None:
        optimiser = torch.optim.Adam(self.encoder_.parameters(), lr=1e-3, fused=True)
        epochs = (
            draw_epoch_batches(rng, series.shape[1], self.batch_size) for _ in range(self.pretrain_epochs)
        )
        train_encoder = partial(train_with_weight_averaging, self.encoder_) if self.average_weights else train
        train_encoder(
            optimiser,
            chain.from_iterable(epochs),
            lambda rows: self._compute_contrastive_loss(series, rows, rng),
        )

    def _finetune(self, series: Tensor, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield embeddings and centres, initially and after each epoch, until the labels converge.

        Memberships and centres get no gradient.
        """
        embeddings = run_inference(self.encoder_, series)
        centres = torch.from_numpy(self._fit_kmeans(to_array(embeddings)).cluster_centers_).to(embeddings)
        optimiser = torch.optim.Adam(self.encoder_.parameters(), lr=1e-4, fused=True)
        penalty = compute_wing_penalty if self.wing_loss else torch.square

        def compute_loss(rows: Indices) -> Tensor:
            distances = compute_centre_distances(self.encoder_(series[:, rows]), centres)
            clustering_loss = (memberships[rows] * penalty(distances)).sum(dim=1).mean()
            return (
                self._compute_contrastive_loss(series, rows, rng) + self.clustering_weight * clustering_loss
            )

        memberships = compute_memberships(compute_centre_distances(embeddings, centres), self.fuzziness)
        yield embeddings, centres
        while True:
            train(optimiser, draw_epoch_batches(rng, len(embeddings), self.batch_size), compute_loss)
            embeddings, previous_labels = run_inference(self.encoder_, series), memberships.argmax(dim=1)
            # Update the centres first: an epoch can shift all embeddings by more than the cluster spacing.
            centres = compute_fuzzy_centres(embeddings, memberships, self.fuzziness)
            memberships = compute_memberships(compute_centre_distances(embeddings, centres), self.fuzziness)
            yield embeddings, centres
            if (memberships.argmax(dim=1) != previous_labels).sum() < self.tol * len(previous_labels):
                return

    def _predict(self, X: Floats) -> Labels:
        return assign_nearest_centre(self._embed(X), self.cluster_centers_)
