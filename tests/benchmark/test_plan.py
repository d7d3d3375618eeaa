"""Planning: validation before any fit, noisy copies, grouped folds and the choice of shared matrices."""

import sys

import numpy as np
import pandas as pd
import pytest
from helpers.grids import save_waves, write_grid

import tscbench
from tscbench import InputError
from tscbench.benchmark.grid.schema import load_grid
from tscbench.benchmark.plan import find_datasets
from tscbench.benchmark.runner import RunOptions, describe_plan, plan_run
from tscbench.datasets.options import Preprocess
from tscbench.presets.starter import write_starter_grid
from tscbench.representations.distance_matrix import MatrixToTraining, TrainingMatrix

TEN_VALUES = list(range(1, 11))
SIX_METHODS = ["kmeans", "kmedoids", "agglomerative", "spectral", "kshape", "kasba"]


def make_entry(name="waves", seed=0, **keys):
    return {
        "name": name,
        "X": np.random.default_rng(seed).normal(size=(20, 12)),
        "y": np.arange(20) % 2,
    } | keys


def make_plan(tmp_path, **grid):
    return plan_run(grid, RunOptions(tmp_path / "run"))


def make_slow_case(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("methods", "extra", "message"),
    [
        ("{kmean: {}}", "", r"line 4: methods.kmean: unknown method 'kmean'; did you mean 'kmeans'"),
        ("{kmeans: {param: {}}}", "", r"did you mean 'params'"),
        ("{kmeans: {params: {ninit: 3}}}", "", r"methods.kmeans.params.ninit: .* did you mean 'n_init'"),
        ("{kmeans: {grid: {n_init: [1, 0]}}}", "", r"grid.n_init: should be greater than 0"),
        ("{kmeans: {grid: {n_init: 3}}}", "", r"expected a list"),
        ("{kmeans: {grid: {distance: [msn]}}}", "", r"did you mean 'msm'"),
        ("{kmeans: {params: {distance_params: {windw: 1}}}}", "", r"did you mean 'window'"),
        ("{kmeans: {params: {distance: erp, averaging_method: ba}}}", "", r"erp has no barycentre"),
        ("{kmedoids: {params: {method: pan}}}", "", r"did you mean 'pam'"),
        ("{kmeans: {params: {tol: 1}, grid: {tol: [2]}}}", "", r"both params and grid"),
        make_slow_case(
            "{mine: {estimator: sklearn.cluster.KMean}}", "", r"cannot load 'sklearn.cluster.KMean'"
        ),
        ("{mine: {estimator: 'absent.py:Mine'}}", "", r"there is no .*absent.py"),
        make_slow_case(
            "{mine: {estimator: sklearn.cluster.KMeans, params: {tol: -1}}}", "", r"'tol' parameter"
        ),
        make_slow_case("{mine: {estimator: sklearn.svm.SVC}}", "", r"is a classifier"),
        make_slow_case("{mine: {estimator: pathlib.Path}}", "", r"not a clusterer"),
        ("{kmeans: {}}", "sead: 1", r"line 5: .*did you mean 'seed'"),
        ("{kmeans: {}}", "name: ../up", r"no slash"),
        ("{kmeans: {}}", 'slurm: {queue: "a\\nrm x"}', r"slurm.queue"),
        ("{kmedoids: {}}", "limits: {memory_mib: 0.001}", r"24 series needs .* use fewer series, or kmeans"),
        (
            f"{{kmeans: {{grid: {dict.fromkeys('abcdefghi', TEN_VALUES)}}}}}",
            "",
            "1,000,000,000 configurations",
        ),
    ],
)
def test_run_with_invalid_grid_raises_before_writing(tmp_path, methods, extra, message):
    with pytest.raises(InputError, match=message):
        tscbench.run(write_grid(tmp_path, methods, extra), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job": 2}, "no option 'job'; did you mean 'jobs'"),
        ({"jobs": "2"}, "jobs must be an integer"),
        ({"retry": "errors"}, "did you mean 'error'"),
        ({"cache_directory": __file__}, "choose another --cache-directory"),
    ],
)
def test_run_with_invalid_option_raises_before_writing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        tscbench.run({"datasets": [make_entry()], "methods": ["naive"]}, out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_run_with_missing_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"line 4: methods.aefcn: .*pip install '.\[deep\]'"):
        tscbench.run(write_grid(tmp_path, "{aefcn: {}}"), out=tmp_path / "run")


def test_noise_is_seeded_and_proportional_to_each_series_deviation(tmp_path):
    X, y = save_waves(tmp_path / "waves.npz", length=4000)
    entry = make_entry(X=X * np.arange(1, 25)[:, None, None], y=y, noise=[0, 0.5])

    def load_copies(seed, **preprocess):
        sources, _ = find_datasets(load_grid({"datasets": [entry], "methods": ["naive"], "seed": seed}))
        return [source.load(Preprocess(**preprocess)).X for source in sources]

    clean, noisy = load_copies(1)
    np.testing.assert_allclose((noisy - clean).std(axis=-1) / clean.std(axis=-1), 0.5, rtol=0.05)
    assert np.array_equal(load_copies(1)[1], noisy)
    assert not np.array_equal(load_copies(2)[1], noisy)
    np.testing.assert_allclose(load_copies(1, normalise=True)[1].std(axis=-1), 1)


def test_plan_run_with_group_column_keeps_each_group_in_one_fold(tmp_path):
    machines = np.repeat(list("abcdef"), 4)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 12))).add_prefix("t")
    table.assign(machine=machines, label=["new", "worn"] * 12).to_csv(tmp_path / "windows.csv", index=False)
    entry = {"path": str(tmp_path / "windows.csv"), "group": "machine", "missing": "interpolate"}
    grid = {"protocol": {"folds": 3}, "preprocess": {"normalise": True}, "methods": ["kmeans"]}
    (plan,) = make_plan(tmp_path, datasets=[entry], **grid).datasets
    assert plan.dataset.groups == machines.tolist()
    assert plan.dataset.preprocessing == {"normalise": True, "missing": "interpolate"}
    for split in plan.splits:
        assert set(machines[split.train]).isdisjoint(machines[split.test])


@pytest.mark.parametrize(
    ("methods", "repeats", "expected"),
    [
        (["kmedoids"], 1, type(None)),
        (["kmedoids"], 2, TrainingMatrix),
        (["kmedoids", "agglomerative"], 1, MatrixToTraining),
    ],
)
def test_plan_run_under_train_test_shares_only_the_distances_that_fits_read(
    tmp_path, methods, repeats, expected
):
    (plan,) = make_plan(
        tmp_path,
        datasets=[make_entry(n_train=8)],
        protocol={"kind": "train-test", "repeats": repeats},
        methods={name: {"params": {"distance": "msm"}} for name in methods},
    ).datasets
    assert {type(group.representation) for group in plan.checkpoint_groups} == {expected}


def test_describe_plan_lists_a_dataset_with_notes_beyond_the_first_twelve(tmp_path):
    entries = [make_entry(f"set{index:02}", index) for index in range(14)]
    entries[-1]["X"][0, 5] = np.nan
    plan = make_plan(tmp_path, datasets=entries, preprocess={"missing": "interpolate"}, methods=["naive"])
    *_, description, note, remainder = describe_plan(plan).splitlines()
    assert description.startswith("set13")
    assert "missing" in note
    assert remainder == "... and 1 more dataset"


@pytest.mark.parametrize(("dataset_count", "warns"), [(2, False), (3, True), (9, True), (10, False)])
def test_describe_plan_warns_if_no_difference_could_be_significant(tmp_path, dataset_count, warns):
    # Ten wins have p = 2 / 2**10, which is 0.029 after Holm's correction for 15 pairs; nine have 0.059.
    entries = [make_entry(f"set{index}", index, noise=[0, 1]) for index in range(dataset_count)]
    description = describe_plan(make_plan(tmp_path, datasets=entries, methods=[*SIX_METHODS, "naive"]))
    assert ("With 6 methods, the report's test needs at least 10 datasets" in description) == warns


def test_starter_grid_has_enough_datasets_for_six_methods(tmp_path):
    names = [f"k{classes}-noise{noise:02}" for classes in range(3, 7) for noise in (2, 5, 10, 20, 40)]
    write_starter_grid(tmp_path / "grid.yaml", [tmp_path / f"{name}.npz" for name in names], seed=0)
    assert len(load_grid(tmp_path / "grid.yaml").grid.datasets[0].only) >= 10
