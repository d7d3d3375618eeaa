import numpy as np
import pytest
from helpers.unlabelled import make_sines

from tscbench.anomalies import scoring
from tscbench.anomalies.detector import Detector, DetectorOptions, merge_small_types
from tscbench.errors import InputError
from tscbench.utils import extras


def fit_detector(X, labels=None, **options):
    return Detector(X, labels, DetectorOptions(**options))


def test_false_alarm_rate_averages_alpha_with_few_normal_series():
    rates = [
        fit_detector(make_sines(38, seed=seed), alpha=0.1)
        .score(make_sines(25, seed=99 + seed))
        .anomalous.mean()
        for seed in range(60)
    ]
    assert np.mean(rates) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"test": "direction"}, {"test": "vmf"}, {"center": True}], ids=str)
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_detector_flags_faults_in_any_unit(options, unit):
    faults = [make_sines(3, period=3), make_sines(3) + 2, np.zeros((1, 1, 24)), 1e60 * make_sines(1)]
    detections = fit_detector(unit * make_sines(60), **options).score(unit * np.concatenate(faults))
    assert detections.anomalous.all()
    assert np.isfinite(detections.score).all()


def test_detector_flags_a_single_spike():
    spiked = make_sines(10, seed=1, length=100)
    spiked[..., 40] += 4
    assert fit_detector(make_sines(80, length=100)).score(spiked).anomalous.all()


def test_detector_accepts_identical_normal_series():
    constant = np.full((30, 1, 24), 0.1)
    detections = fit_detector(constant).score(np.concatenate([constant[:1], make_sines(1)]))
    assert detections.anomalous.tolist() == [False, True]


def test_scores_are_independent_of_batches_and_threads(monkeypatch):
    detector, X = fit_detector(make_sines(40)), make_sines(50, seed=1)
    expected = detector.score(X).score
    monkeypatch.setattr(scoring, "_BATCH_SIZE", 7)
    monkeypatch.setattr(scoring, "resolve_thread_count", lambda n_jobs: 3)
    np.testing.assert_array_equal(detector.score(X).score, expected)


@pytest.mark.slow
def test_detector_tests_each_series_against_its_type():
    pytest.importorskip("torch")
    normal = np.concatenate([make_sines(60), make_sines(60, period=3)])
    detector = fit_detector(normal, np.repeat(["slow", "fast"], 60))
    X = [make_sines(20, seed=1), make_sines(20, 3, seed=2), make_sines(5, 4.5), 1e60 * make_sines(1)]
    detections = detector.score(np.concatenate(X))
    type_names = [detector.scorers[index].name for index in detections.scorer_index[:40]]
    assert type_names == ["slow"] * 20 + ["fast"] * 20
    assert detections.anomalous[:40].mean() < 0.2
    assert detections.anomalous[40:].all()


@pytest.mark.slow
def test_types_without_labels_come_from_kmeans():
    pytest.importorskip("torch")
    detector = fit_detector(np.concatenate([make_sines(60), make_sines(60) + 3]), types=2)
    assert sorted(round(scorer.references.mean()) for scorer in detector.scorers) == [0, 3]


def test_only_frequent_labels_require_the_deep_extra(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    detector = fit_detector(make_sines(80), np.arange(80) % 4)
    assert len(detector.scorers) == 1
    assert "4 labels have under 40" in detector.notes[0]
    with pytest.raises(InputError, match=r"--types 1.*pip install '.\[deep\]'"):
        fit_detector(make_sines(80), np.arange(80) % 2)


def test_merge_small_types_merges_the_smallest_first():
    counts = np.array([[50, 6, 30, 2], [50, 4, 25, 3]])
    assert [group.tolist() for group in merge_small_types(counts, np.array([5, 19]))] == [[0], [1, 2, 3]]
