"""One epoch of the study's autoencoders on the CPU, beside aeon on TensorFlow."""

import contextlib
import io
import os
import tempfile
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
from aeon.clustering.deep_learning import AEFCNClusterer, AEResNetClusterer
from sklearn.cluster import KMeans

from experiments.bench.tables import Comparison, format_comparisons
from tscbench.clusterers.deep.autoencoder_training import KerasAdam
from tscbench.clusterers.deep.autoencoders import AEFCN, AEResNet
from tscbench.utils.aeon_networks import enable_aeon_networks
from tscbench.utils.arrays import Floats
from tscbench.utils.hardware import Hardware

TITLE = "Autoencoders"
_SHARED_PARAMS = {"n_filters": 64, "kernel_size": 3, "n_epochs": 3}
_CASES: list[tuple[str, Any, Any, dict[str, int]]] = [
    ("AEFCN, latent 32", AEFCN, AEFCNClusterer, {"n_layers": 2, "latent_space_dim": 32}),
    ("AEResNet, 2 blocks", AEResNet, AEResNetClusterer, {"n_residual_blocks": 2}),
]


def measure(smoke: bool) -> Iterator[str]:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    X = np.random.default_rng(0).normal(4, 5, size=(8, 1, 16) if smoke else (96, 1, 1000))
    caption = (
        f"The faster of two epochs on {len(X)} series of {X.shape[2]:,} points. After an epoch that lowers "
        "the loss, tscbench copies the weights in memory and aeon writes a checkpoint."
    )
    yield format_comparisons(caption, _compare_epochs(X), heading="network")


def _compare_epochs(X: Floats) -> Iterator[Comparison]:
    enable_aeon_networks()
    for name, fast_class, aeon_class, params in _CASES:
        with_checkpoint, without_checkpoint = _time_aeon_epoch(aeon_class(**_SHARED_PARAMS, **params), X)
        for precision in dict.fromkeys(["float32", Hardware.detect(has_gpu=False).precision]):
            seconds = _time_epoch(fast_class(**_SHARED_PARAMS, **params, precision=precision), X)
            yield Comparison(f"{name}, {precision}", "aeon", seconds, with_checkpoint)
            yield Comparison(f"{name}, {precision}", "aeon without checkpoints", seconds, without_checkpoint)


def _time_epoch(estimator: Any, X: Floats) -> float:
    end_times, finish_epoch = [], KerasAdam.finish_epoch

    def record_end_time(adam: KerasAdam, loss: float) -> None:
        end_times.append(time.process_time())
        finish_epoch(adam, loss)

    with mock.patch.object(KerasAdam, "finish_epoch", record_end_time):
        estimator.fit(X)
    return float(np.diff(end_times).min())


def _time_aeon_epoch(estimator: Any, X: Floats) -> tuple[float, float]:
    """Return the CPU seconds of an epoch with and without the checkpoint that follows it."""
    from keras.callbacks import LambdaCallback

    start_times, end_times = [], []
    timer = LambdaCallback(
        on_epoch_begin=lambda *_: start_times.append(time.process_time()),
        on_epoch_end=lambda *_: end_times.append(time.process_time()),
    )
    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(io.StringIO()):
        estimator.set_params(callbacks=[timer], file_path=directory + os.sep, estimator=KMeans(2)).fit(X)
    # The loss falls in each of these early epochs, so each ends in a checkpoint, after our callback.
    return float(np.diff(start_times).min()), float(np.subtract(end_times, start_times).min())
