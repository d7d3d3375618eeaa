import numpy as np
import pandas as pd
import pytest
from helpers.simulated_runs import SimulatedMethod, make_dataset, write_run
from sklearn.metrics import adjusted_rand_score

from tscbench.datasets.dataset import Dataset
from tscbench.results.export import export, load_labels
from tscbench.results.external.tsml import read_tsml_directory
from tscbench.results.folds import build_fold_table
from tscbench.results.store import open_store

POOLED, TRAIN_TEST = 1, 0  # values of write_run's `folds`


def simulate_folds(directory, methods, **options):
    with open_store(write_run(directory, [make_dataset("a,/b")], methods, **options)) as store:
        return build_fold_table(store)


def test_export_csv_reproduces_the_fold_scores(tmp_path):
    folds = simulate_folds(
        tmp_path, [SimulatedMethod("m", configs=2), SimulatedMethod("broken", status="error")]
    )
    labels = pd.read_csv(export(tmp_path) / "labels.csv")
    cells = labels.groupby(["method", "config", "fold"], sort=False)
    scores = [adjusted_rand_score(rows["class"], rows["label"]) for _, rows in cells]
    assert scores == pytest.approx(folds["ari"].dropna().tolist())
    accuracies = [(rows["class_name"] == rows["predicted_class"]).mean() for _, rows in cells]
    assert accuracies == pytest.approx(folds["accuracy"].dropna().tolist())
    assert (labels["series"] % 3 == labels["class"]).all()
    assert (labels["series"] == labels["id"]).all()


def test_load_labels_has_ids_and_class_names(tmp_path):
    class_by_id = {f"pump {index}": ["worn", "good"][index % 2] for index in range(12)}
    dataset = Dataset("d", np.zeros((12, 1, 4)), np.array([*class_by_id.values()]), np.array([*class_by_id]))
    labels = load_labels(write_run(tmp_path, [dataset], [SimulatedMethod("m")]))
    assert labels.set_index("id")["class_name"].to_dict() == class_by_id
    pd.testing.assert_frame_equal(labels, pd.read_csv(export(tmp_path) / "labels.csv"))


@pytest.mark.parametrize(
    ("folds", "protocol", "file_stems"),
    [
        (TRAIN_TEST, "train-test", ["testResample0", "testRepeat1"]),
        (POOLED, "pooled", ["trainResample0", "trainResample1"]),
    ],
)
def test_export_tsml_round_trips_repeats(tmp_path, folds, protocol, file_stems):
    fold_table = simulate_folds(tmp_path, [SimulatedMethod("../m", configs=2)], folds=folds, repeats=2)
    directory = export(tmp_path, "tsml")
    assert {str(path.relative_to(directory)) for path in directory.rglob("*.csv")} == {
        f"m-{config}/Predictions/a_b/{stem}.csv" for config in (1, 2) for stem in file_stems
    }
    scores = pd.DataFrame(read_tsml_directory(directory))
    assert set(scores["protocol"]) == {protocol}
    for metric, expected in fold_table.groupby("config")["ari"].agg(ari="mean", ari_sd="std").items():
        np.testing.assert_allclose(scores.loc[scores["metric"] == metric, "value"], expected)


@pytest.mark.parametrize("folds", [TRAIN_TEST, POOLED, 3])
def test_export_tsml_round_trips_failures(tmp_path, folds):
    methods = [
        SimulatedMethod("flaky", 1, status=lambda dataset, config, split: ["timeout", "ok"][split.repeat]),
        SimulatedMethod("broken", status="error"),
        SimulatedMethod("unfinished", status=lambda dataset, config, split: ["ok", "pending"][split.repeat]),
        SimulatedMethod("skipped", status="skipped"),
    ]
    simulate_folds(tmp_path, methods, folds=folds, repeats=2)
    scores = read_tsml_directory(export(tmp_path, "tsml"))
    assert {score.method: (score.value, score.status) for score in scores if score.metric == "ari"} == {
        "flaky": (0.5, "partial"),
        "broken": (0, "failed"),
    }
    assert [score.exclusion.name for score in scores if score.exclusion] == ["unfinished on a_b"]
