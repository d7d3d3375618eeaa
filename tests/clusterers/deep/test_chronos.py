import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers.grids import save_waves
from helpers.tiny_chronos import get_tiny_model_path, save_tiny_model
from sklearn.metrics import adjusted_rand_score

import tscbench
from tscbench.clusterers.deep.chronos import Chronos
from tscbench.errors import InputError

chronos = pytest.importorskip("chronos")

import huggingface_hub  # noqa: E402
import torch  # noqa: E402

pytestmark = pytest.mark.slow

Y = np.arange(12) % 2
X = np.sin(np.outer(1 + 4 * Y, np.arange(64) / 8))[:, None]
X = X + np.random.default_rng(0).normal(0, 0.05, X.shape)


@pytest.fixture
def model_directory(tmp_path):
    return Path(shutil.copytree(get_tiny_model_path(), tmp_path / "model"))


@pytest.fixture(autouse=True)
def mock_hub(monkeypatch):
    """Replace the Hub with one that has a single model."""

    def download(name, file, revision):
        if name == "someone/interrupted":
            raise RuntimeError("peer closed connection")
        if (name, revision) != ("someone/model", "v1"):
            raise huggingface_hub.errors.LocalEntryNotFoundError("no connection\nand advice")
        return f"{get_tiny_model_path()}/{file}"

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def get_representation(model, **params):
    return Chronos(model=str(model), **params).shared_stage()[0]


def test_transform_matches_mean_of_library_embeddings():
    patches, _ = chronos.ChronosBoltPipeline.from_pretrained(get_tiny_model_path()).embed(
        torch.tensor(X[:, 0])
    )
    np.testing.assert_allclose(
        get_representation(get_tiny_model_path(), n_points=64).transform(X), patches.mean(dim=1), atol=1e-5
    )


def test_transform_concatenates_channels_regardless_of_units():
    embeddings = get_representation(get_tiny_model_path())
    two_channels = embeddings.transform(np.concatenate([X * 1e-50, X[::-1] + 1e9], axis=1))
    assert two_channels.shape == (12, embeddings.count_columns((12, 2, 64)))
    one_channel = embeddings.transform(X)
    np.testing.assert_allclose(two_channels, np.hstack([one_channel, one_channel[::-1]]), atol=1e-4)


def test_downsampling_is_antialiased():
    slow, ripple = np.sin(np.arange(640) / 50), np.cos(np.arange(640) * np.pi / 5 - 0.9 * np.pi)
    other = slow + np.sin(np.arange(640) / 20)
    plain, rippled, different = get_representation(get_tiny_model_path(), n_points=64).transform(
        np.stack([slow, slow + ripple, other])[:, None]
    )
    assert np.linalg.norm(rippled - plain) < 0.1 * np.linalg.norm(different - plain)


def test_fit_uses_components_of_training_series_only():
    fitted = Chronos(model=get_tiny_model_path(), n_components=3, random_state=0).fit(X[:8])
    assert adjusted_rand_score(Y, fitted.predict(X)) == 1
    assert fitted.embed(X).shape == (12, 3)
    np.testing.assert_allclose(fitted.embed(X)[:8].mean(axis=0), 0, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
def test_constant_series_give_finite_embeddings():
    constant = np.full((4, 6), 0.1)
    assert np.isfinite(Chronos(model=get_tiny_model_path()).fit(constant).embed(constant)).all()


def test_model_identity_depends_on_content_not_path(model_directory):
    before, identity = get_representation(model_directory), Chronos(model=str(model_directory)).depends_on()
    assert (
        repr(before)
        == repr(get_representation(get_tiny_model_path()))
        == repr(get_representation("someone/model", revision="v1"))
    )
    save_tiny_model(model_directory, seed=1)
    assert repr(get_representation(model_directory)) != repr(before)
    assert Chronos(model=str(model_directory)).depends_on() != identity
    with pytest.raises(InputError, match="changed during the run"):
        before.transform(X)
    assert not np.allclose(
        get_representation(model_directory).transform(X),
        get_representation(get_tiny_model_path()).transform(X),
    )


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("model.safetensors", None, "lacks model.safetensors"),
        ("model.safetensors", "half a download", "model.safetensors: "),
        ("config.json", "{", "config.json: .* line 1"),
        ("config.json", '{"architectures": ["BertModel"]}', "not a Chronos-Bolt model"),
    ],
)
def test_damaged_model_directory_raises(model_directory, file, content, message):
    (model_directory / file).unlink()
    if content:
        (model_directory / file).write_text(content)
    with pytest.raises(InputError, match=message):
        Chronos(model=str(model_directory)).fit(X)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_points": 513}, "at most 512 points"),
        ({"model": "someone/interrupted"}, "download from the Hub failed: peer closed connection"),
        ({"revision": "v1"}, "is a directory"),
        ({"model": "models/mistyped"}, "not a directory in .* failed: no connection$"),
    ],
)
def test_check_parameters_rejects_invalid_values(params, message):
    with pytest.raises(InputError, match=message):
        Chronos(**{"model": get_tiny_model_path(), **params}).check_parameters()


def test_run_recomputes_when_model_changes(model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_waves("waves.npz", noise=1)
    grid = {
        "datasets": "waves.npz",
        "protocol": {"folds": 2},
        "methods": {"chronos": {"params": {"model": "model"}}},
    }
    first, again = (tscbench.run(grid, out="run", jobs=1) for _ in range(2))
    save_tiny_model(model_directory, seed=1)
    changed = tscbench.run(grid, out="run", jobs=1)
    assert set(first["status"]) == set(changed["status"]) == {"ok"}
    assert first["fit_s"].tolist() == again["fit_s"].tolist()
    assert first["silhouette"].tolist() != changed["silhouette"].tolist()
