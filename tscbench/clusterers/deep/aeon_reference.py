"""aeon's TensorFlow autoencoders, with `n_clusters` and the seed passed on to their latent k-means."""

import io
import logging
import os
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from typing import Any

from aeon.clustering.deep_learning import AEFCNClusterer, AEResNetClusterer

from tscbench.clusterers.deep.settings import FCNSettings, ResNetSettings
from tscbench.clusterers.distance.aeon_reference import make_latent_kmeans
from tscbench.contract.estimator import SeriesClusterer
from tscbench.errors import InputError
from tscbench.utils.aeon_networks import enable_aeon_networks
from tscbench.utils.arrays import Floats, Labels

# TensorFlow reads these when it starts, and ignores the thread limit that other libraries obey.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
if "OMP_NUM_THREADS" in os.environ:
    for pool in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ.setdefault(pool, os.environ["OMP_NUM_THREADS"])
# TensorFlow warns of retracing once a process has fitted five models.
logging.getLogger("tensorflow").setLevel(logging.ERROR)
enable_aeon_networks()


class _ReferenceAutoencoder(SeriesClusterer):
    """An adapter for aeon's estimator, which is `aeon_` after a fit."""

    _aeon_class: Any
    resolve_layer_sizes: Any

    def _fit(self, X: Floats) -> None:
        params = self.get_params()
        if params.pop("precision") == "bfloat16":
            raise InputError("aeon's networks run in float32 only; remove precision or use the fast engine")
        params["n_filters"], params["kernel_size"] = self.resolve_layer_sizes()
        latent_clusterer = make_latent_kmeans(params.pop("n_clusters"), params["random_state"])
        # aeon writes a checkpoint at each better epoch, and lets Keras print progress bars.
        with TemporaryDirectory(prefix="tscbench-") as checkpoint_directory, redirect_stdout(io.StringIO()):
            self.aeon_ = self._aeon_class(
                estimator=latent_clusterer, file_path=checkpoint_directory + os.sep, **params
            ).fit(X)
        self.labels_ = self.aeon_.labels_
        self.loss_curve_ = self.aeon_.summary()["loss"]
        self.details_ = {"precision": "float32", "loss": min(self.loss_curve_)}

    def embed(self, X: Any) -> Floats:
        series = self._validate_input(X).transpose(0, 2, 1)
        return self.aeon_.model_.layers[1].predict(series, verbose=0).astype(float)

    def _predict(self, X: Floats) -> Labels:
        with redirect_stdout(io.StringIO()):
            return self.aeon_.predict(X)


class ReferenceAEFCN(FCNSettings, _ReferenceAutoencoder):
    _aeon_class = AEFCNClusterer


class ReferenceAEResNet(ResNetSettings, _ReferenceAutoencoder):
    _aeon_class = AEResNetClusterer
