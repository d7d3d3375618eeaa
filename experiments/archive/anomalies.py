"""Compare `tscbench anomalies` with nearest-neighbour distance and isolation forest.

python -m experiments.archive anomalies UCR_DIRECTORY > results/anomalies/detection.csv

Every detector gets the same normal series. The two baselines fit on half of them and take their threshold
from the ranks of the other half. Figures are means over the repeats, at a nominal false-alarm rate of 0.05.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from tscbench.anomalies.detector import Detector, DetectorOptions
from tscbench.datasets.loading import load_dataset
from tscbench.utils.arrays import Floats, Labels, flatten_channels

ALPHA, LENGTH, NORMAL_COUNT, TEST_COUNT, ANOMALY_COUNT = 0.05, 128, 160, 100, 40
Flags = NDArray[np.bool_]


class Problem(NamedTuple):
    normal: Floats  # the series that the detectors are fitted on
    types: Labels | None  # the classes of `normal`
    test: Floats  # further normal series, which measure false alarms
    anomalies: dict[str, Floats]  # anomalous series, by kind of anomaly


def simulate_sines(rng: np.random.Generator, series_count: int, period: float = 32) -> Floats:
    phases = 2 * np.pi * (np.arange(LENGTH) / period + rng.random((series_count, 1, 1)))
    return np.sin(phases) + rng.normal(0, 0.1, (series_count, 1, LENGTH))


def inject_faults(rng: np.random.Generator, X: Floats) -> dict[str, Floats]:
    """Return a copy of `X` for each kind of fault, with the fault at a random position in each series."""
    length, deviation = X.shape[2], X.std()
    offset = np.arange(length) - rng.integers(0, length - length // 4, (len(X), 1, 1))
    in_window = (offset >= 0) & (offset < length // 4)
    return {
        "flat stretch": np.where(in_window, X.mean(), X),
        "spike": X + 4 * deviation * (offset == 0),
        "noisy stretch": X + in_window * rng.normal(0, deviation / 2, X.shape),
    }


def make_sine_problem(rng: np.random.Generator) -> Problem:
    anomalies = {
        **inject_faults(rng, simulate_sines(rng, ANOMALY_COUNT)),
        "changed period": simulate_sines(rng, ANOMALY_COUNT, period=24),
    }
    return Problem(simulate_sines(rng, NORMAL_COUNT), None, simulate_sines(rng, TEST_COUNT), anomalies)


def make_held_out_problem(X: Floats, y: Labels, repeat: int, rng: np.random.Generator) -> Problem:
    """Treat class `repeat` as anomalous, and inject faults into test series of the other classes."""
    is_held_out = y == repeat % (y.max() + 1)
    rows = rng.permutation(np.flatnonzero(~is_held_out))
    normal_count = min(NORMAL_COUNT * y.max(), 2 * len(rows) // 3)
    normal, test = rows[:normal_count], rows[normal_count:][:TEST_COUNT]
    anomalies = {
        "held-out class": rng.permutation(X[is_held_out])[:ANOMALY_COUNT],
        **inject_faults(rng, X[test[:ANOMALY_COUNT]]),
    }
    return Problem(X[normal], y[normal], X[test], anomalies)


def run_detectors(
    normal: Floats, types: Labels | None, X: Floats, seed: int
) -> Iterator[tuple[str, Floats, Flags]]:
    """Yield each detector's name, and its scores and flags for `X`."""
    detections = Detector(normal, types, DetectorOptions(seed=seed)).score(X)
    yield "default", detections.score, detections.anomalous
    detections = Detector(normal, types, DetectorOptions(seed=seed, test="direction")).score(X)
    yield "test=direction", detections.score, detections.anomalous
    yield "test=vmf", detections.score, detections.score >= -np.log(ALPHA)  # the same scores, read as −ln p
    if types is not None and len(set(types)) > 1:
        detections = Detector(normal, None, DetectorOptions(seed=seed)).score(X)
        yield "types=1", detections.score, detections.anomalous
    training, calibration = np.array_split(flatten_channels(normal), 2)
    forest = IsolationForest(random_state=seed).fit(training)
    baselines: dict[str, Callable[[Floats], Floats]] = {
        "nearest neighbour": lambda rows: cdist(rows, training).min(axis=1),
        "isolation forest": lambda rows: -forest.score_samples(rows),
    }
    for name, score_series in baselines.items():
        scores = score_series(flatten_channels(X))
        exceedance_counts = (score_series(calibration) >= scores[:, None]).sum(axis=1)
        yield name, scores, (1 + exceedance_counts) / (1 + len(calibration)) <= ALPHA


def evaluate_detectors(problem: Problem, seed: int) -> Iterator[dict[str, object]]:
    normal, types, test, anomalies = problem
    conditions = np.repeat(["normal", *anomalies], [len(test), *map(len, anomalies.values())])
    for detector, scores, flags in run_detectors(
        normal, types, np.concatenate([test, *anomalies.values()]), seed
    ):
        for fault in anomalies:
            rows = np.isin(conditions, ["normal", fault])
            yield {
                "anomaly": fault,
                "detector": detector,
                "auroc": roc_auc_score(conditions[rows] == fault, scores[rows]),
                "average_precision": average_precision_score(conditions[rows] == fault, scores[rows]),
                "detected": flags[conditions == fault].mean(),
                "false_alarms": flags[conditions == "normal"].mean(),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ucr_directory", type=Path, help="has a subdirectory for each UCR dataset")
    parser.add_argument("--repeats", type=int, default=6)
    arguments = parser.parse_args()
    rows = []
    for name in ("sines", "ECGFiveDays", "MoteStrain", "ProximalPhalanxOutlineAgeGroup", "Plane"):
        dataset = None if name == "sines" else load_dataset(arguments.ucr_directory / name)
        for repeat in range(arguments.repeats):
            rng = np.random.default_rng(repeat)
            problem = (
                make_sine_problem(rng)
                if dataset is None
                else make_held_out_problem(dataset.X, dataset.classes, repeat, rng)
            )
            rows += [{"data": name, **row} for row in evaluate_detectors(problem, repeat)]
    means = pd.DataFrame(rows).groupby(["data", "anomaly", "detector"], sort=False).mean()
    means.to_csv(sys.stdout, float_format="%.3f")
