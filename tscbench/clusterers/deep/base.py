"""Base classes of the neural clusterers: seeding, device selection, input scaling and embedding."""

from typing import Any

import numpy as np
import torch
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from torch import Tensor, nn

from tscbench.clusterers.deep.numerics import flush_subnormals, use_deterministic_float32
from tscbench.contract.estimator import SeriesClusterer
from tscbench.contract.method import Method
from tscbench.errors import InputError
from tscbench.utils.arrays import ChannelScale, Floats, Labels

# Squares of larger inputs, summed over a batch, overflow float32.
MAX_INPUT = 1e15
_POINTS_PER_PASS = 8192


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def run_inference(network: nn.Module, series: Tensor) -> Tensor:
    """Run `network` on `series` in evaluation mode, in batches, and return a float32 row per series."""
    was_training = network.training
    network.eval()
    with torch.no_grad(), use_deterministic_float32():
        batches = series.split(max(1, _POINTS_PER_PASS // len(series)), dim=1)
        outputs = torch.cat([network(part.contiguous()).float() for part in batches])
    network.train(was_training)
    return outputs


def to_tensor(X: Floats, device: torch.device) -> Tensor:
    """Convert series × channels × time to a float32 tensor of time × series × channels."""
    if np.abs(X).max() > MAX_INPUT:
        raise InputError(f"X has values beyond ±{MAX_INPUT:g}, which overflow float32; normalise the series")
    return torch.from_numpy(X.transpose(2, 0, 1).astype(np.float32, order="C")).to(device)


def to_array(values: Tensor) -> Floats:
    return values.detach().cpu().double().numpy()


def assign_nearest_centre(embeddings: Floats, centres: Floats) -> Labels:
    return cdist(embeddings, centres).argmin(axis=1)


class NetworkClusterer(SeriesClusterer):
    """A clusterer whose `encoder_` maps time × series × channels to one vector per series."""

    random_state: int | None
    encoder_: nn.Module
    _min_length = Method.min_length

    def embed(self, X: Any) -> Floats:
        """Return the learned vector of each series.

        Parameters
        ----------
        X : array-like of shape (n_series, n_channels, n_timepoints) or (n_series, n_timepoints)
            Series with the training series' channels and length.

        Returns
        -------
        ndarray of shape (n_series, n_features)
        """
        return self._embed(self._validate_input(X))

    def transform(self, X: Any) -> Floats:
        """Return `embed(X)`, under scikit-learn's name for it."""
        return self.embed(X)

    def fit_transform(self, X: Any, y: None = None) -> Floats:
        return self.fit(X).embed(X)

    def _initialise_training(self, X: Floats) -> tuple[Tensor, np.random.Generator]:
        """Set the seed, device and scale, and return the input tensor and the fit's random generator."""
        if X.shape[2] < self._min_length:
            raise InputError(
                f"{type(self).__name__} needs series of at least {self._min_length} points, got {X.shape[2]}"
            )
        self._seed = (
            int(np.random.default_rng().integers(2**31)) if self.random_state is None else self.random_state
        )
        self._device = choose_device()
        self._scale = self._fit_scale(X)
        self.details_: dict[str, Any] = {"device": self._device.type, "precision": "float32"}
        return self._make_input(X), np.random.default_rng(self._seed)

    def _fit_scale(self, X: Floats) -> ChannelScale:
        """Standardise each channel to mean 0 and standard deviation 1 over all of `X`."""
        return ChannelScale.from_collection(X)

    def _make_input(self, X: Floats) -> Tensor:
        return to_tensor(self._scale.apply(X), self._device)

    def _embed(self, X: Floats) -> Floats:
        return to_array(run_inference(self.encoder_, self._make_input(X)))

    def _fit_kmeans(self, embeddings: Floats, n_init: int = 10) -> KMeans:
        return KMeans(self.n_clusters, n_init=n_init, random_state=self._seed).fit(embeddings)


class EmbeddingClusterer(NetworkClusterer):
    """A clusterer that trains an encoder without a clustering loss, then runs k-means on its output."""

    def _train_encoder(self, series: Tensor, rng: np.random.Generator) -> nn.Module:
        """Return the trained encoder."""
        raise NotImplementedError

    def _fit(self, X: Floats) -> None:
        with flush_subnormals():
            self.encoder_ = self._train_encoder(*self._initialise_training(X))
            embeddings = self._embed(X)
        self.estimator_ = self._fit_kmeans(embeddings)
        self.labels_ = self.estimator_.labels_.astype(np.int64)

    def _predict(self, X: Floats) -> Labels:
        return self.estimator_.predict(self._embed(X))
