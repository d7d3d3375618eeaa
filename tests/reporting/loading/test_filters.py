import pandas as pd
import pytest
from helpers.simulated_runs import (
    POOLED,
    SimulatedMethod,
    add_noisy_copies,
    load_setup_results,
    make_datasets,
    make_status,
    write_run,
)

from tscbench.errors import InputError
from tscbench.reporting.tables.builder import build_tables

METHODS = [
    SimulatedMethod("mine", 0.9, display_name="Ours [v2]"),
    SimulatedMethod("kmeans", configs=3),
    SimulatedMethod("kshape", status=make_status(["d0", "d1", "d2"], "error")),
]
PUBLISHED_SCORES = [pd.DataFrame({"dataset": ["d0", "d1", "d2", "d9"], "DBA": 0.3, "KASBA": 0.4})]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("run"), add_noisy_copies(make_datasets(4), [1]), METHODS, POOLED)


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (("k*",), {"kmeans", "kshape"}),
        (("mine", "DBA"), {"Ours [v2]", "DBA (published)"}),
        (("Ours [v2]", "K*"), {"Ours [v2]", "KASBA (published)"}),
        (("!*(published)", "!kshape"), {"Ours [v2]", "kmeans"}),
    ],
)
def test_methods_option_matches_grid_display_and_published_names(run, patterns, expected):
    assert (
        set(load_setup_results(run, published=PUBLISHED_SCORES, methods=patterns).methods.index) == expected
    )


def test_methods_option_equals_run_without_the_other_methods(run, tmp_path):
    smaller_run = write_run(tmp_path, add_noisy_copies(make_datasets(4), [1]), METHODS[:2], POOLED)
    expected = build_tables(load_setup_results(smaller_run))
    actual = build_tables(
        load_setup_results(run, published=PUBLISHED_SCORES, methods=("mine", "kmeans"), datasets=("d[0-3]",))
    )
    assert actual.keys() == expected.keys()
    for name, table in expected.items():
        pd.testing.assert_frame_equal(actual[name], table, obj=name)


def test_datasets_option_keeps_noisy_copies_and_changes_no_score(run):
    results = load_setup_results(run, published=PUBLISHED_SCORES, datasets=("d1",))
    assert set(results.rows["dataset"]) == {"d1", "d1+1"}
    assert results.issues.external_left_out == []
    scores = results.clusterers.get_scores("ari")
    assert scores.loc["d1", "DBA (published)"] == 0.3
    assert scores.loc["d1", "kmeans"] == load_setup_results(run).records["d1", "kmeans"].metrics["ari"]
    assert results.records["d1", "kmeans"].held_out_by == "other datasets"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"methods": ("kmeans", "kshap")},
            "--methods 'kshap' matches none of the methods; did you mean 'kshape'",
        ),
        ({"methods": ("kmeans,kshape",)}, "repeat --methods for each pattern"),
        ({"methods": ("!*",)}, "--methods excludes all methods"),
        (
            {"datasets": ("D*",)},
            "--datasets 'D\\*' matches none of the datasets; patterns are case-sensitive",
        ),
        ({"methods": ("k*",), "focus": "mine"}, "--focus mine is not one of the clusterers in the report"),
        ({"focus": "kmaens"}, "--focus kmaens .* did you mean 'kmeans'"),
    ],
)
def test_invalid_selection_raises_input_error(run, options, message):
    with pytest.raises(InputError, match=message):
        load_setup_results(run, **options)


def test_published_name_keeps_its_source_only_if_selection_is_ambiguous(run):
    published = [pd.DataFrame({"method": "A", "dataset": "d0", "ari": [0.1, 0.2], "source": ["x", "y"]})]
    for pattern, expected in {
        "A": ["A (published, y)", "A (published, x)"],
        "A*x)": ["A (published)"],
    }.items():
        assert load_setup_results(run, published=published, methods=(pattern,)).clusterers.methods == expected
