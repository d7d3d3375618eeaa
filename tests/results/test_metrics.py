import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk

from tscbench.results.metrics import (
    MATCHED_METRICS,
    METRICS,
    compute_resampled_scores,
    compute_scores,
    count_clusters,
    match_clusters,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

PARTITION_REFERENCES = {
    "ari": sk.adjusted_rand_score,
    "rand": sk.rand_score,
    "mutual_info": sk.mutual_info_score,
    "nmi": sk.normalized_mutual_info_score,
    "ami": sk.adjusted_mutual_info_score,
    "fowlkes_mallows": sk.fowlkes_mallows_score,
    "homogeneity": sk.homogeneity_score,
    "completeness": sk.completeness_score,
    "v_measure": sk.v_measure_score,
}


@st.composite
def draw_labelings(draw, min_label=-1):
    pairs = draw(st.lists(st.tuples(st.integers(0, 3), st.integers(min_label, 4)), min_size=5, max_size=30))
    classes, labels = np.array(pairs).T
    assume(len(set(classes)) > 1)
    return classes, labels


def score_one(classes, labels, **options):
    return {
        name: value[0]
        for name, value in compute_scores(np.array(classes), np.array([labels]), **options).items()
    }


def compute_reference_scores(classes, labels):
    macro = {"labels": np.unique(classes), "average": "macro", "zero_division": 0}
    return {
        "accuracy": sk.accuracy_score(classes, labels),
        "balanced_accuracy": sk.balanced_accuracy_score(classes, labels),
        "f1": sk.f1_score(classes, labels, **macro),
        "precision": sk.precision_score(classes, labels, **macro),
        "recall": sk.recall_score(classes, labels, **macro),
        "jaccard": sk.jaccard_score(classes, labels, **macro),
        "kappa": sk.cohen_kappa_score(classes, labels),
        "mcc": sk.matthews_corrcoef(classes, labels),
    }


@given(draw_labelings())
def test_partition_metrics_match_scikit_learn(case):
    expected = {name: reference(*case) for name, reference in PARTITION_REFERENCES.items()}
    assert score_one(*case, metrics=list(expected)) == pytest.approx(expected, abs=1e-10)


@given(draw_labelings(min_label=0))
def test_compute_scores_supervised_skips_matching(case):
    scores = score_one(*case, metrics=MATCHED_METRICS, supervised=True)
    assert scores == pytest.approx(compute_reference_scores(*case), abs=1e-10)


@given(draw_labelings())
def test_matched_metrics_equal_an_optimal_brute_force_matching(case):
    classes, labels = case
    class_numbers, clusters = sorted(set(classes)), sorted(set(labels) - {-1})
    targets = class_numbers + [-1] * (len(clusters) - len(class_numbers))
    relabelings = [
        np.array([dict(zip(clusters, assignment, strict=True)).get(label, -1) for label in labels])
        for assignment in set(itertools.permutations(targets, len(clusters)))
    ]
    max_correct = max((relabeled == classes).sum() for relabeled in relabelings)
    scores = score_one(classes, labels, metrics=MATCHED_METRICS)
    assert any(
        scores == pytest.approx(compute_reference_scores(classes, relabeled), abs=1e-10)
        for relabeled in relabelings
        if (relabeled == classes).sum() == max_correct
    )


@given(draw_labelings(), st.permutations([0, 1, 2, 70, 2**31 - 1]))
def test_compute_scores_ignores_cluster_numbers_and_other_rows(case, numbers):
    classes, labels = case
    renumbered = np.array([*numbers, -1])[labels]
    batched = compute_scores(classes, np.stack([np.arange(len(classes)), renumbered]))
    assert {name: values[1] for name, values in batched.items()} == pytest.approx(score_one(classes, labels))


def test_compute_scores_never_matches_noise_to_a_class():
    scores = score_one([0, 0, 1, 1], [5, 5, -1, -1])
    assert scores["ari"] == 1
    assert scores["accuracy"] == 0.5
    all_noise = score_one([0, 0, 1, 1], [-1] * 4)
    assert [all_noise[name] for name in ("ari", "ami", "v_measure", "accuracy")] == [0, 0, 0, 0]


def test_count_clusters_excludes_noise():
    assert count_clusters(np.array([[5, 5, -1, -1], [-1] * 4, [3, 2, 1, 3]])).tolist() == [1, 0, 3]


def test_compute_scores_single_class_is_nan():
    assert np.isnan(list(score_one([1, 1, 1], [0, 0, 0]).values())).all()


def test_compute_scores_broadcasts_over_classes():
    rng = np.random.default_rng(0)
    class_rows, predictions = rng.integers(3, size=(4, 25)), rng.integers(4, size=(5, 25))
    batched = compute_scores(class_rows[:, None], predictions)
    for row, classes in enumerate(class_rows):
        single = compute_scores(classes, predictions)
        for name in METRICS:
            np.testing.assert_allclose(batched[name][row], single[name], atol=1e-12)


def test_compute_scores_many_clusters_uses_bounded_memory():
    rng = np.random.default_rng(0)
    classes, predictions = rng.integers(40, size=8000), rng.integers(8000, size=(60, 8000))
    tracemalloc.start()
    scores = compute_scores(classes, predictions, ["ari", "accuracy"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60 * 2**20  # all the tables at once, as counts and as floats, would take 180 MiB
    assert scores["ari"][-1] == pytest.approx(sk.adjusted_rand_score(classes, predictions[-1]))


@given(draw_labelings(), st.integers(0, 1000))
def test_compute_resampled_scores_equals_scoring_repeated_series(case, seed):
    classes, labels = case
    multiplicities = np.random.default_rng(seed).poisson(1, size=(len(classes), 3))
    multiplicities[0] += 1
    for metric in {*PARTITION_REFERENCES, "accuracy"} - {"ami"}:
        expected = [
            score_one(classes.repeat(counts), labels.repeat(counts), metrics=[metric])[metric]
            for counts in multiplicities.T
        ]
        actual = compute_resampled_scores(classes, labels, multiplicities, metric)
        np.testing.assert_allclose(actual, expected, atol=1e-12)


@given(draw_labelings(), st.sampled_from(METRICS))
def test_compute_resampled_scores_keeps_the_original_score_and_gives_nan_if_empty(case, metric):
    classes, labels = case
    original, empty = compute_resampled_scores(classes, labels, np.tile([1, 0], (len(classes), 1)), metric)
    assert original == pytest.approx(score_one(classes, labels)[metric], abs=1e-9)
    assert np.isnan(empty)


def test_match_clusters_numbers_unmatched_clusters_by_size():
    classes = np.array([0, 0, 0, 0, 2, 2, 2, 2, 2, 2])
    labels = np.array([7, 7, 7, 1, 4, 4, 4, 9, 9, -1])
    assert match_clusters(classes, labels, 3).tolist() == [0, 0, 0, 4, 2, 2, 2, 3, 3, -1]
