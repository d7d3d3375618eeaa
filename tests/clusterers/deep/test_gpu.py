"""Tests that need a GPU. The other tests in this directory also use one if it is available."""

import json

import numpy as np
import pytest
from sklearn.base import clone

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

import tscbench  # noqa: E402

# Large enough that sums are split among many of the device's blocks.
X = np.random.default_rng(0).normal(size=(70, 2, 500)).cumsum(axis=2)
AUTOENCODERS = {"aefcn": {"n_epochs": 3}, "aeresnet": {"n_epochs": 3}}
NETWORKS = {
    **AUTOENCODERS,
    "dtcsc": {"pretrain_epochs": 2, "finetune_epochs": 2},
    "dicot": {"n_steps": 10},
    "ts2vec": {"n_steps": 10},
    "idec": {"pretrain_steps": 10, "max_steps": 10},
}


@pytest.mark.parametrize("name", NETWORKS)
def test_seeded_fit_repeats_exactly(name):
    estimator = tscbench.make_estimator(name, 3, 0, **NETWORKS[name])
    np.testing.assert_array_equal(estimator.fit_transform(X), clone(estimator).fit_transform(X))


@pytest.mark.parametrize("name", AUTOENCODERS)
def test_losses_match_cpu(name, monkeypatch):
    estimator = tscbench.make_estimator(name, 3, 0, precision="float32", n_filters=16, n_epochs=6)
    gpu_losses = estimator.fit(X[:40, :, :50]).loss_curve_
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    np.testing.assert_allclose(gpu_losses, clone(estimator).fit(X[:40, :, :50]).loss_curve_, rtol=1e-3)


def test_run_records_peak_device_memory_per_fit(tmp_path):
    np.savez(tmp_path / "walks.npz", X=X, y=np.arange(len(X)) % 2)
    grid = {
        "datasets": str(tmp_path / "walks.npz"),
        "protocol": {"kind": "kfold", "folds": 2},
        "methods": {"aefcn": {"params": {"n_epochs": 2}, "grid": {"latent_space_dim": [512, 8]}}},
    }
    folds = tscbench.run(grid, out=tmp_path / "run")
    peaks = folds["details"].map(lambda details: json.loads(details)["peak_gpu_mib"])
    is_wide = folds["config"].str.contains("512")
    # Two dense layers, each with its weights, their gradient, Adam's two moments and the best copy.
    assert peaks[is_wide].min() > 2 * 5 * 500 * 128 * 512 * 4 / 2**20 > peaks[~is_wide].max()
