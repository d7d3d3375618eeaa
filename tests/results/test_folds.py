import pandas as pd
import pytest
from helpers.simulated_runs import SimulatedMethod, make_dataset, write_run
from sklearn.metrics import adjusted_rand_score

from tscbench.results.folds import FOLD_COLUMNS, build_fold_table, write_folds_csv
from tscbench.results.store import open_store
from tscbench.utils.outputs import OutputDirectory


def test_write_folds_csv_lists_finished_cells_with_scores_and_factors(tmp_path):
    datasets = [make_dataset("plain"), make_dataset("noisy", noise=5, noise_kind="spikes")]
    methods = [
        SimulatedMethod("good", configs=2),
        SimulatedMethod("teacher", 1.0, family="classifier"),
        SimulatedMethod("broken", status="error", error="=1+1"),
        SimulatedMethod("later", status="pending"),
    ]
    with open_store(write_run(tmp_path, datasets, methods)) as store:
        write_folds_csv(store, OutputDirectory(store.directory, "run"))
        table, written = build_fold_table(store), pd.read_csv(store.directory / "folds.csv")
        labels, rows = store.read_cells("noisy")["labels"][4], store.read_test_indices("noisy")[0, 1]
    assert list(written) == list(table) == [*FOLD_COLUMNS, "noise_kind"]
    assert written["method"].value_counts().to_dict() == {"good": 12, "teacher": 6, "broken": 6}
    pd.testing.assert_series_equal(written["ari"], table["ari"])
    noisy = table[table["dataset"] == "noisy"]
    assert noisy["ari"].iloc[4] == pytest.approx(adjusted_rand_score(datasets[1].classes[rows], labels))
    assert set(noisy["noise"]) == {5}
    assert table.loc[table["dataset"] == "plain", "noise"].isna().all()
    assert set(table.loc[table["method"] == "teacher", "accuracy"]) == {1}
    broken = written[written["method"] == "broken"]
    assert broken["ari"].isna().all()
    assert set(broken["error"]) == {"'=1+1"}


def test_write_folds_csv_without_finished_cells_writes_the_header(tmp_path):
    with open_store(
        write_run(tmp_path, [make_dataset("a")], [SimulatedMethod("m", status="pending")])
    ) as store:
        write_folds_csv(store, OutputDirectory(store.directory, "run"))
        assert (store.directory / "folds.csv").read_text() == ",".join(FOLD_COLUMNS) + "\n"
        assert build_fold_table(store).empty
