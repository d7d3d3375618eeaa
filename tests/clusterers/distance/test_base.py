"""Behaviour that all distance-based clusterers share."""

import numpy as np
import pytest
from helpers.aeon_fits import make_noisy_waves
from sklearn.metrics import adjusted_rand_score

from tscbench import make_estimator
from tscbench.clusterers.distance import kmedoids, kshape
from tscbench.distances import base, threads

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("kmeans", {"distance": "msm", "n_init": 2}),
        ("kmeans", {"distance": "dtw", "averaging_method": "subgradient", "n_init": 1, "max_iter": 3}),
        ("kmeans", {"distance": "soft_dtw", "n_init": 1, "max_iter": 3}),
        (
            "kmeans",
            {"distance": "shift_scale", "averaging_method": "shift_scale", "n_init": 1, "max_iter": 3},
        ),
        ("kmedoids", {}),
        ("kmedoids", {"distance": "shift_scale", "method": "alternate"}),
        ("kasba", {}),
        ("clara", {}),
        ("kernel_kmeans", {}),
        ("kshape", {"n_init": 4}),
        ("agglomerative", {}),
        ("spectral", {}),
    ],
)
def test_fit_is_independent_of_n_jobs(name, params, monkeypatch):
    for module in (base, threads, kmedoids, kshape):
        monkeypatch.setattr(module, "MIN_TASK_COST", 1)
    X = make_noisy_waves(0, 60)
    serial, parallel = (make_estimator(name, 2, 0, n_jobs=n_jobs, **params).fit(X) for n_jobs in (1, 3))
    for attribute in ("labels_", "cluster_centers_", "inertia_", "linkage_matrix_"):
        np.testing.assert_array_equal(getattr(parallel, attribute, 0), getattr(serial, attribute, 0))


@pytest.mark.parametrize("name", ["kmeans", "kmedoids", "agglomerative", "spectral"])
def test_soft_dtw_recovers_groups_whose_soft_costs_are_negative(name):
    classes, t = np.arange(30) % 3, np.linspace(0, 2 * np.pi, 40)
    X = np.sin(t * (1 + classes[:, None])) + np.random.default_rng(0).normal(0, 0.05, (30, 40))
    model = make_estimator(name, 3, 0, distance="soft_dtw")
    assert adjusted_rand_score(classes, model.fit_predict(X)) == 1


def test_depends_on_changes_cell_keys_only_under_soft_dtw():
    assert make_estimator("kmedoids", distance="soft_dtw").depends_on()
    assert make_estimator("kmedoids", distance="dtw").depends_on() == ""


@pytest.mark.parametrize("name", ["kmeans", "kmedoids", "kasba", "kshape", "clara", "kernel_kmeans"])
def test_verbose_prints_the_final_inertia(name, capsys):
    make_estimator(name, 2, 0).fit(make_noisy_waves(0))
    assert capsys.readouterr().out == ""
    model = make_estimator(name, 2, 0, verbose=True).fit(make_noisy_waves(0))
    assert f"inertia {model.inertia_:.6g} after" in capsys.readouterr().out
