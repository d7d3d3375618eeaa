"""Combining runs, and the invariances of a report under reordering and splitting."""

from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    load_setup_results,
    make_datasets,
    make_noise_grid,
    make_status,
    write_run,
)

from tscbench.reporting.summary import write_warnings
from tscbench.reporting.tables.builder import build_tables

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
STRONG, WEAK = SimulatedMethod("strong", 0.9), SimulatedMethod("weak", 0.4, "feature")
TABLE_KEYS = {
    "summary": ["method"],
    "best": ["dataset", "method"],
    "scores": ["dataset"],
    "pairwise": ["metric", "a", "b"],
    "tests": ["metric", "test"],
    "cost": ["method"],
    "hypotheses": ["hypothesis"],
    "configurations": ["method", "config"],
    "confusion": ["dataset", "method", "class", "cluster"],
}
SEARCHED = SimulatedMethod("searched", configs=[{"skill": 0.5}, {"skill": 0.55}, {"skill": 0.6}])
FAILING = SimulatedMethod("failing", 1, status=make_status(["k3-noise00"], "error"))


@pytest.fixture(scope="module")
def whole_run(request, tmp_path_factory):
    """Return the arguments of `write_run`, and the tables of that run."""
    datasets, methods = make_noise_grid([3], range(3)), [SEARCHED, FAILING, WEAK]
    arguments = {"datasets": datasets, "methods": methods, "folds": request.param, "repeats": 3}
    return arguments, build_tables(load_setup_results(write_run(tmp_path_factory.mktemp("run"), **arguments)))


@pytest.mark.parametrize(
    ("whole_run", "axis"),
    [(POOLED, "datasets"), (POOLED, "configs"), (2, "methods"), (2, "repeats")],
    indirect=["whole_run"],
)
def test_tables_are_invariant_to_splitting_and_reordering_a_run(whole_run, tmp_path, axis):
    arguments, expected = whole_run
    random = Random(axis)
    arguments = arguments | {name: random.sample(arguments[name], 3) for name in ("datasets", "methods")}
    if axis == "repeats":  # the two runs overlap in the repeat with seed 1
        parts = [{"repeats": 2}, {"repeats": 2, "seed": 1}]
    elif axis == "configs":
        grids = SEARCHED.grid[:1], SEARCHED.grid[1:]
        parts = [{"methods": [replace(SEARCHED, configs=grid), FAILING, WEAK]} for grid in grids]
    else:
        parts = [{axis: arguments[axis][:1]}, {axis: arguments[axis][1:]}]
    runs = [write_run(tmp_path / f"part{index}", **arguments | part) for index, part in enumerate(parts)]
    actual = build_tables(load_setup_results(*reversed(runs)))
    assert actual.keys() == expected.keys()
    for name, keys in TABLE_KEYS.items():
        pd.testing.assert_frame_equal(
            actual[name].set_index(keys).sort_index(), expected[name].set_index(keys).sort_index(), obj=name
        )


@pytest.mark.parametrize("folds", [POOLED, 3])
def test_repeat_shared_by_runs_of_different_length_counts_once(tmp_path, folds):
    short_run, long_run = (
        write_run(tmp_path / str(count), make_datasets(1), [WEAK], folds, count) for count in (1, 5)
    )
    rows = load_setup_results(short_run, long_run).rows
    assert rows["seeds"].item() == 5
    assert rows["ari"].item() == pytest.approx(load_setup_results(long_run).rows["ari"].item())


def test_runs_with_other_seeds_are_weighted_by_their_repeats(tmp_path):
    runs = [
        write_run(tmp_path / str(count), make_datasets(1), [WEAK], 3, count, seed=10 * count)
        for count in (1, 3)
    ]
    scores = [load_setup_results(run).rows["ari"].item() for run in runs]
    assert load_setup_results(*runs).rows["ari"].item() == pytest.approx(np.average(scores, weights=[1, 3]))


def test_runs_with_other_random_state_parameters_are_averaged(tmp_path):
    runs = [
        write_run(
            tmp_path / str(seed),
            make_datasets(1),
            [replace(WEAK, configs=[{"random_state": seed}])],
            seed=seed,
        )
        for seed in (0, 1)
    ]
    assert load_setup_results(*runs).rows["seeds"].item() == 2


def test_methods_with_different_repeat_counts_keep_their_own(tmp_path):
    runs = [
        write_run(tmp_path / "a", make_datasets(1), [STRONG]),
        write_run(tmp_path / "b", make_datasets(1), [WEAK], 3, 4),
    ]
    assert load_setup_results(*runs).rows.set_index("method")["seeds"].to_dict() == {"strong": 1, "weak": 4}


@pytest.mark.parametrize("seed", [0, 1])
def test_unfinished_run_does_not_hide_finished_one(tmp_path, seed):
    finished = write_run(tmp_path / "finished", make_datasets(1), [WEAK])
    unfinished = write_run(
        tmp_path / "unfinished", make_datasets(1), [replace(WEAK, status="pending")], seed=seed
    )
    rows = load_setup_results(unfinished, finished).rows
    assert rows["ari"].item() == load_setup_results(finished).rows["ari"].item()
    assert rows["pending"].item() == 3 * seed


def test_cell_recomputed_under_other_key_is_taken_from_first_run(tmp_path):
    first = write_run(tmp_path / "first", make_datasets(1), [STRONG])
    assert (
        load_setup_results(
            first, write_run(tmp_path / "copy", make_datasets(1), [STRONG])
        ).issues.conflict_count
        == 0
    )
    edited = write_run(tmp_path / "edited", make_datasets(1), [replace(STRONG, skill=0, version=2)])
    results = load_setup_results(first, edited)
    assert results.rows["ari"].item() == load_setup_results(first).rows["ari"].item()
    assert write_warnings(results, build_tables(results))[0].startswith("3 cells of a later run")


def test_method_under_two_engines_is_ranked_twice(tmp_path):
    first = write_run(tmp_path / "first", make_datasets(2), [STRONG])
    results = load_setup_results(
        first, write_run(tmp_path / "second", make_datasets(2), [STRONG, WEAK], engine="aeon")
    )
    assert set(results.clusterers.methods) == {"strong (fast)", "strong (aeon)", "weak"}
    assert results.clusterers.datasets == ["d0", "d1"]


@pytest.mark.parametrize("difference", [{"estimator": "random"}, {"configs": [{"distance": "msm"}]}])
def test_different_methods_with_one_name_are_ranked_separately(tmp_path, difference):
    first = write_run(tmp_path / "x" / "run", make_datasets(2), [SimulatedMethod("mine", 1)])
    second = write_run(
        tmp_path / "y" / "run", make_datasets(2), [SimulatedMethod("mine", 0, **difference)], seed=1
    )
    for runs in [(first, second), (second, first)]:
        results = load_setup_results(*runs)
        assert results.clusterers.methods == ["mine (x/run)", "mine (y/run)"]
        assert set(results.clusterers.get_scores("ari")["mine (x/run)"]) == {1}
        assert results.issues.ambiguous_methods == ["mine"]


def test_different_datasets_with_one_name_are_renamed(tmp_path):
    results = load_setup_results(
        *(write_run(tmp_path / f"run{seed}", make_datasets(1, seed=seed), [STRONG]) for seed in (0, 1))
    )
    assert results.clusterers.datasets == ["d0", "d0 (run1)"]
    assert results.issues.renamed_datasets == ["d0 (run1)"]


def test_display_name_shared_by_two_methods_is_disambiguated(tmp_path):
    runs = [
        write_run(tmp_path / method.name, make_datasets(1), [replace(method, display_name="Ours")])
        for method in (STRONG, WEAK)
    ]
    assert load_setup_results(*runs).clusterers.methods == ["Ours (strong)", "Ours (weak)"]
