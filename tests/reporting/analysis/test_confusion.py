import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from tscbench.reporting.analysis.confusion import count_confusion
from tscbench.reporting.records import FoldPrediction
from tscbench.results.metrics import compute_scores
from tscbench.results.store import StoredDataset


def make_dataset(classes, class_names=None):
    return StoredDataset("d", "d", (len(classes), 1, 4), np.array(classes), {}, None, class_names=class_names)


def test_count_confusion_matches_clusters_per_fold_and_averages_repeats():
    dataset = make_dataset([0, 0, 1, 1, 0, 0, 1, 1], ["failed", "worn"])
    first_half, second_half = np.arange(4), np.arange(4, 8)
    predictions = [
        FoldPrediction(first_half, np.array([5, 5, 3, 3]), 0.25),
        FoldPrediction(second_half, np.array([3, -1, 5, 7]), 0.25),
        FoldPrediction(first_half, np.array([0, 1, 1, 1]), 0.25),
        FoldPrediction(second_half, None, 0.25),
    ]
    assert count_confusion(dataset, predictions, supervised=False).to_numpy().tolist() == [
        ["failed", "failed", 2],
        ["failed", "worn", 0.5],
        ["failed", "noise", 0.5],
        ["failed", "(failed)", 1],
        ["worn", "worn", 2.5],
        ["worn", "extra 1", 0.5],
        ["worn", "(failed)", 1],
    ]


def test_count_confusion_supervised_equals_scikit_learn():
    classes, labels = np.random.default_rng(0).integers(3, size=(2, 90))
    table = count_confusion(
        make_dataset(classes), [FoldPrediction(np.arange(90), labels, 1)], supervised=True
    )
    counts = table.pivot(index="class", columns="cluster", values="count")
    np.testing.assert_array_equal(counts, confusion_matrix(classes, labels))


def test_count_confusion_diagonal_equals_clustering_accuracy():
    classes, labels = np.random.default_rng(0).integers(4, size=(2, 90))
    table = count_confusion(
        make_dataset(classes), [FoldPrediction(np.arange(90), labels, 1)], supervised=False
    )
    correct_count = table.loc[table["class"] == table["cluster"], "count"].sum()
    assert correct_count / 90 == pytest.approx(compute_scores(classes, labels)["accuracy"])
