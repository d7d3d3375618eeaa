from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.simulated_runs import SimulatedMethod, load_setup_results, make_dataset, write_run

from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.datasets.synthetic.suites import read_suite
from tscbench.reporting.analysis.factors import (
    find_breakdown_noise,
    select_balanced_levels,
    tabulate_settings,
)
from tscbench.results.store import StoredDataset


def load_settings(*suites):
    members = [member for suite in suites for member in read_suite(suite, Path(), 1)]
    return tabulate_settings(
        [
            StoredDataset(
                member.name, "", (), np.arange(len(member.recipe["shapes"])), member.factors, member.recipe
            )
            for member in members
        ]
    )


@pytest.mark.parametrize(
    ("scores", "expected"),
    [([1, 0.75, 0.25, 0.9], 7.5), ([0.4, 1, 1, 1], -np.inf), ([1, 1, 0.5, 0.6], np.inf)],
)
def test_find_breakdown_noise_returns_first_crossing(scores, expected):
    assert find_breakdown_noise(pd.Series(scores, [1, 5, 10, 20]), 0.5) == expected


def test_select_balanced_levels_has_equal_counts_at_every_level():
    table = load_settings("paper")
    noise, class_counts = (select_balanced_levels(table, factor) for factor in ("noise", "n_classes"))
    assert set(noise.value_counts()) == {4}
    assert noise.nunique() == 18
    assert class_counts.value_counts().to_dict() == dict.fromkeys(range(2, 7), 10)


def test_select_balanced_levels_is_empty_unless_factor_varies_alone():
    table = load_settings("paper", "realistic")
    factors = {factor for factor in table if len(select_balanced_levels(table, factor))}
    assert {"noise", "n_classes", "phase", "noise_kind", "warping"} <= factors
    assert not factors & {"length", "shapes", "size"}


def test_oracle_scores_match_bayes_accuracy_where_defined(tmp_path):
    base = {"shapes": ["cos", "sin"], "length": 64, "size": 2000, "seed": 1}
    recipes = {"clean": {"noise": 0.1}, "noisy": {"noise": 8.0}, "shifted": {"phase": 0.5}}
    datasets = [replace(rebuild_dataset(base | recipe), name=name) for name, recipe in recipes.items()]
    run = write_run(tmp_path, [*datasets, make_dataset("measured")], [SimulatedMethod("m")])
    scores = load_setup_results(run).oracle_scores
    assert scores.loc["clean", "ari"] == 1
    # The waveforms are 16 apart, so the boundary is one standard deviation from each.
    assert scores.loc["noisy", "accuracy"] == pytest.approx(0.8413, abs=0.025)
    assert scores.loc[["shifted", "measured"]].isna().all(axis=None)
