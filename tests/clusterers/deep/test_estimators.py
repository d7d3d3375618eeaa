import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

torch = pytest.importorskip("torch")

from tscbench.clusterers.deep import autoencoder_training  # noqa: E402
from tscbench.clusterers.deep.autoencoders import AEFCN, AEResNet  # noqa: E402
from tscbench.clusterers.deep.dec import DEC, IDEC  # noqa: E402
from tscbench.clusterers.deep.dicot import DiCOT, UntrainedDiCOT  # noqa: E402
from tscbench.clusterers.deep.dtcsc import DTCSC  # noqa: E402
from tscbench.clusterers.deep.training import train_with_weight_averaging  # noqa: E402
from tscbench.clusterers.deep.ts2vec import TS2Vec  # noqa: E402
from tscbench.errors import InputError  # noqa: E402

pytestmark = pytest.mark.slow

Y = np.arange(12) % 2
X = np.sin(np.outer(1 + 4 * Y, np.arange(24) / 4))[:, None] + np.random.default_rng(0).normal(
    0, 0.1, (12, 2, 24)
)

make_small_fcn = partial(AEFCN, n_filters=6, latent_space_dim=4, n_epochs=4, batch_size=5, random_state=0)
make_small_resnet = partial(AEResNet, n_filters=6, n_epochs=4, batch_size=5, random_state=0)
make_small_dtcsc = partial(DTCSC, pretrain_epochs=2, finetune_epochs=2, depth=2, random_state=0)
SMALL_DEC = {"pretrain_steps": 10, "max_steps": 5, "random_state": 0}
ESTIMATORS = [
    make_small_fcn(),
    make_small_resnet(),
    make_small_dtcsc(),
    DiCOT(n_steps=2, random_state=0),
    UntrainedDiCOT(random_state=0),
    TS2Vec(n_steps=2, random_state=0),
    DEC(**SMALL_DEC),
    IDEC(**SMALL_DEC),
]
parametrize_estimators = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def get_global_random_state():
    return (
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        random.getstate(),
    )


@parametrize_estimators
def test_fit_is_seeded_and_finds_separated_clusters(estimator):
    initial_state = get_global_random_state()
    fitted = clone(estimator).fit(X)
    assert get_global_random_state() == initial_state
    assert torch.tensor(1e-40) * 2 > 0, "subnormal numbers are still being flushed"
    assert adjusted_rand_score(Y, fitted.labels_) == 1
    np.testing.assert_array_equal(fitted.predict(X), fitted.labels_)
    embeddings = fitted.transform(X)
    np.testing.assert_allclose(fitted.embed(X[3:4]), embeddings[3:4], atol=1e-4 * np.abs(embeddings).max())
    assert fitted.details_["device"] == ("cuda" if torch.cuda.is_available() else "cpu")
    np.testing.assert_array_equal(clone(estimator).fit_transform(X), embeddings)
    assert not np.allclose(clone(estimator).set_params(random_state=1).fit_transform(X), embeddings)


@pytest.fixture(scope="module")
def fitted_dtcsc():
    return make_small_dtcsc().fit(X)


@pytest.mark.parametrize("build", [make_small_fcn, make_small_resnet])
def test_autoencoder_snapshot_equals_shorter_fit(build):
    for epoch_count, snapshot in zip([2, 5], build().fit_snapshots(X, None, [2, 5]), strict=True):
        separate_fit = build(n_epochs=epoch_count).fit(X)
        np.testing.assert_array_equal(snapshot.embed(X), separate_fit.embed(X))
        np.testing.assert_array_equal(snapshot.labels_, separate_fit.labels_)
        assert snapshot.details_ == separate_fit.details_


def test_autoencoder_keeps_epoch_with_lowest_loss(monkeypatch):
    expected = make_small_fcn(n_epochs=2).fit_transform(X)
    train, losses = autoencoder_training.train, iter([3.0, 1.0, 2.0, 1.0])
    monkeypatch.setattr(autoencoder_training, "train", lambda *args: 0 * train(*args) + next(losses))
    np.testing.assert_array_equal(make_small_fcn(n_epochs=4).fit_transform(X), expected)


@pytest.mark.parametrize("build", [make_small_fcn, make_small_resnet])
def test_bfloat16_losses_approximate_float32(build):
    rounded, exact = (build(precision=name, batch_size=12).fit(X) for name in ("bfloat16", "float32"))
    assert rounded.details_["precision"] == "bfloat16"
    assert rounded.loss_curve_ != exact.loss_curve_
    np.testing.assert_allclose(rounded.loss_curve_, exact.loss_curve_, rtol=0.1)


@pytest.mark.parametrize(("features", "expected"), [({"avx512bf16": True}, "bfloat16"), ({}, "float32")])
def test_default_precision_follows_cpu_features(features, expected, monkeypatch):
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: features)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    fitted = make_small_fcn().fit(X)
    assert fitted.details_["precision"] == expected
    assert fitted.loss_curve_ == make_small_fcn(precision=expected).fit(X).loss_curve_


@pytest.mark.parametrize(
    "change",
    [
        {"spectral_filter": False},
        {"wing_loss": False},
        {"instance_loss": False},
        {"temporal_loss": False},
        {"pyramid": False},
        {"masked_share": 0},
        {"average_weights": False},
        {"clustering_weight": 0},
    ],
    ids=str,
)
def test_dtcsc_switch_changes_embeddings(change, fitted_dtcsc):
    assert not np.allclose(make_small_dtcsc(**change).fit_transform(X), fitted_dtcsc.embed(X))


@pytest.mark.parametrize(("tol", "epochs_run"), [(0, [0, 1, 3]), (1, [0, 1, 1])])
def test_dtcsc_snapshot_equals_shorter_fit(tol, epochs_run):
    stops = [0, 1, 3]
    snapshots = make_small_dtcsc(tol=tol).fit_snapshots(X, None, stops)
    for epoch_count, epochs, snapshot in zip(stops, epochs_run, snapshots, strict=True):
        separate_fit = make_small_dtcsc(tol=tol, finetune_epochs=epoch_count).fit(X)
        np.testing.assert_array_equal(snapshot.predict_proba(X), separate_fit.predict_proba(X))
        assert snapshot.details_["finetune_epochs"] == separate_fit.details_["finetune_epochs"] == epochs


def test_weight_averaging_returns_mean_over_steps():
    layer = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(layer.weight)
    optimiser = torch.optim.SGD(layer.parameters(), lr=1)
    train_with_weight_averaging(layer, optimiser, [np.arange(1)] * 4, lambda _: -layer.weight.sum())
    assert layer.weight.item() == pytest.approx(np.mean([0, 1, 2, 3, 4]))


def test_dtcsc_memberships_agree_with_its_labels(fitted_dtcsc):
    memberships = fitted_dtcsc.predict_proba(X)
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_array_equal(memberships.argmax(axis=1), fitted_dtcsc.labels_)


def test_untrained_dicot_has_initial_weights():
    control, barely_trained = (
        UntrainedDiCOT(random_state=3),
        DiCOT(n_steps=1, learning_rate=1e-12, random_state=3),
    )
    pairs = zip(
        control.fit(X).encoder_.parameters(), barely_trained.fit(X).encoder_.parameters(), strict=True
    )
    for untrained, trained in pairs:
        torch.testing.assert_close(untrained, trained)


def test_dec_stops_when_labels_converge():
    assert DEC(pretrain_steps=10, random_state=0).fit(X).details_["steps"] == 30
    assert DEC(pretrain_steps=10, max_steps=35, tol=0, random_state=0).fit(X).details_["steps"] == 35


@pytest.mark.parametrize("build", [DEC, IDEC])
def test_dec_separates_series_with_large_common_component(build):
    similar_series = 1000 * np.sin(np.arange(24)) + X
    fitted = build(pretrain_steps=10, max_steps=30, random_state=0).fit(similar_series)
    assert adjusted_rand_score(Y, fitted.labels_) == 1


def test_dtcsc_is_invariant_to_units():
    plain, rescaled = (make_small_dtcsc().fit(series) for series in (X, X * 1e30 + 1e31))
    np.testing.assert_allclose(rescaled.embed(X * 1e30 + 1e31), plain.embed(X), atol=1e-2)


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("estimator", ESTIMATORS[2:], ids=lambda e: type(e).__name__)
def test_constant_series_give_finite_embeddings(estimator):
    assert np.isfinite(clone(estimator).fit_transform(np.full((4, 6), 0.1))).all()


@pytest.mark.parametrize(
    ("estimator", "series", "message"),
    [
        (AEFCN(n_layers=2), X, "n_layers is 2, so n_filters needs one value or 2"),
        (make_small_fcn(), X * 1e40, "normalise the series"),
        (make_small_fcn(), X + 1e9, "distinct vectors in float32; normalise"),
        (DiCOT(), X[..., :5], "at least 6 points"),
        (DiCOT(min_blocks=5, max_blocks=4), X, "min_blocks"),
        (DTCSC(instance_loss=False, temporal_loss=False), X, "or both"),
        (TS2Vec(), X[:, 0, :1], "at least 2 points"),
        (IDEC(learning_rate=1e12, **SMALL_DEC), X, "overflowed"),
    ],
)
def test_fit_with_invalid_input_raises(estimator, series, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(series)


def test_fit_preserves_callers_float32_precision(request):
    for backend, precision in ((torch.backends.cudnn.conv, "ieee"), (torch.backends.cuda.matmul, "tf32")):
        request.addfinalizer(partial(setattr, backend, "fp32_precision", backend.fp32_precision))
        backend.fp32_precision = precision
    assert adjusted_rand_score(Y, make_small_fcn().fit(X).labels_) == 1
    assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"


def test_methods_and_settings_do_not_import_torch():
    code = (
        "import sys; from tscbench.clusterers.deep import methods, settings; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
