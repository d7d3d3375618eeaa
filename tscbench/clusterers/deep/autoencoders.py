"""AEFCN and AEResNet: train an autoencoder, then run k-means on its latent space."""

from collections.abc import Iterator, Sequence

import numpy as np

from tscbench.clusterers.deep.autoencoder_training import AutoencoderTrainer
from tscbench.clusterers.deep.base import NetworkClusterer
from tscbench.clusterers.deep.networks.autoencoder import Autoencoder, build_fcn, build_resnet
from tscbench.clusterers.deep.numerics import flush_subnormals
from tscbench.clusterers.deep.settings import AutoencoderSettings, FCNSettings, ResNetSettings
from tscbench.clusterers.deep.training import draw_epoch_batches
from tscbench.clusterers.distance.kmeans import TimeSeriesKMeans
from tscbench.errors import InputError
from tscbench.utils.arrays import ChannelScale, Floats, Labels
from tscbench.utils.hardware import Hardware


class AutoencoderClusterer(AutoencoderSettings, NetworkClusterer):
    """Euclidean k-means on the latent vectors of an autoencoder.

    Attributes
    ----------
    loss_curve_ : list of float
        Mean training loss of each epoch.
    network_ : Autoencoder
        The network as it was after the epoch with the lowest loss.
    """

    snapshot_parameter = "n_epochs"

    def _fit_scale(self, X: Floats) -> ChannelScale:
        """Return the identity, since aeon does not scale the series."""
        return ChannelScale(np.zeros(1), np.ones(1))

    def _build_network(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Autoencoder:
        raise NotImplementedError

    def _fit_snapshots(self, X: Floats, checkpoints: Sequence[int]) -> Iterator[None]:
        series, rng = self._initialise_training(X)
        precision = Hardware.detect(series.is_cuda).precision if self.precision == "auto" else self.precision
        network = self._build_network(rng, X.shape[1:]).to(self._device)
        batches = draw_epoch_batches(rng, len(X), self.batch_size)
        trainer = AutoencoderTrainer(network, series, batches, precision)
        self.network_, self.loss_curve_ = trainer.best_network, trainer.losses
        self.encoder_ = self.network_.encoder
        for epoch_count in checkpoints:
            with flush_subnormals():
                trainer.train_until(epoch_count)
                embeddings = self._embed(X)
            if len(np.unique(embeddings, axis=0)) < self.n_clusters <= len(np.unique(X, axis=0)):
                raise InputError(
                    f"the network maps the series to fewer than n_clusters={self.n_clusters} distinct "
                    "vectors in float32; normalise the series"
                )
            self.estimator_ = TimeSeriesKMeans(
                self.n_clusters, distance="euclidean", averaging_method="mean", random_state=self._seed
            ).fit(embeddings)
            self.labels_ = self.estimator_.labels_
            self.details_ = {**self.details_, "precision": precision, "loss": trainer.lowest_loss}
            yield

    def _predict(self, X: Floats) -> Labels:
        return self.estimator_.predict(self._embed(X))


class AEFCN(FCNSettings, AutoencoderClusterer):
    """aeon's `AEFCNClusterer`, after the fully convolutional network of Wang, Yan and Oates (2017).

    Parameters
    ----------
    n_clusters : int
        Number of clusters.
    n_layers : int
        Number of convolutions in the encoder.
    n_filters, kernel_size : int or list of int, optional
        Width and kernel size of the convolutions: one value for all, or one for each.
    latent_space_dim : int
        Length of the vectors that k-means clusters.
    n_epochs, batch_size : int
        Number of training epochs, and of series in a step.
    precision : {"auto", "float32", "bfloat16"}
        Arithmetic of training. "auto" is bfloat16 where the hardware supports it, and otherwise float32.
    random_state : int, optional
        Seed of the initial weights, the batches and k-means.
    """

    def _build_network(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Autoencoder:
        return build_fcn(rng, shape, *self.resolve_layer_sizes(), self.latent_space_dim)


class AEResNet(ResNetSettings, AutoencoderClusterer):
    """aeon's `AEResNetClusterer`, whose latent space always has 128 dimensions.

    Parameters
    ----------
    n_residual_blocks, n_conv_per_residual_block : int
        Number of blocks in the encoder, and of convolutions in a block.
    n_filters : int or list of int, optional
        Width of the blocks: one value for all, or one for each block.
    kernel_size : int or list of int, optional
        Kernel sizes within a block: one value for all, or one for each convolution.
    n_clusters, n_epochs, batch_size, precision, random_state
        As for `AEFCN`.
    """

    def _build_network(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Autoencoder:
        return build_resnet(rng, shape, *self.resolve_layer_sizes(), latent_size=128)
