"""Count the fits whose labels differ from aeon's: python -m experiments.bench agreement PART...

small: many fits of k-means and k-medoids, on continuous data and on data with many ties.
study: some at the study's size.
ties: DBA, MBA and KASBA on data with many ties.
archive: those three on a sample of each development dataset, from the UCR archive given by --ucr.
"""

import argparse
import itertools
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score

from experiments.archive.development import DEVELOPMENT_DATASETS
from experiments.bench.timing import build_study_dataset
from tscbench import TimeSeriesKMeans, TimeSeriesKMedoids, load_dataset
from tscbench.clusterers.distance.kasba import Kasba
from tscbench.utils.arrays import Floats, Labels, z_normalise

STUDY_DISTANCES = ("dtw", "msm", "erp", "edr", "lcss", "shift_scale", "euclidean")


def make_model(search: str, **params: Any) -> Any:
    if search == "kmeans":
        return TimeSeriesKMeans(averaging_method="mean", **params)
    return TimeSeriesKMedoids(method=search, **params)


def compare_with_aeon(model: Any, X: Floats) -> str:
    train, test = np.split(X, [len(X) * 9 // 10])
    try:
        reference = model.as_aeon().fit(train)
    except IndexError, ValueError:
        return "aeon fails"
    model.fit(train)
    is_same = np.array_equal(model.labels_, reference.labels_) and np.array_equal(
        model.predict(test), reference.predict(test)
    )
    return "same" if is_same else "different"


def compare_small_fits() -> None:
    for kind, distance in itertools.product(("continuous", "three-valued"), STUDY_DISTANCES):
        outcome_counts: Counter[str] = Counter()
        for seed, search in itertools.product(range(40), ("kmeans", "pam", "alternate")):
            rng, shape = np.random.default_rng(seed), (30, 1, 24)
            X = rng.normal(size=shape) if kind == "continuous" else rng.integers(0, 3, shape).astype(float)
            params = {"n_clusters": 2 + seed % 4, "n_init": 3, "max_iter": 20, "random_state": seed}
            outcome_counts[compare_with_aeon(make_model(search, distance=distance, **params), X)] += 1
        print(f"30 × 24, {kind}, {distance}: {dict(outcome_counts)}", flush=True)


def compare_study_size_fits() -> None:
    X = np.random.default_rng(0).permutation(build_study_dataset("k4-noise10").X)
    band = {"distance_params": {"window": 0.02}}
    # aeon takes minutes a fit without a window, and for msm even with one.
    fits: list[tuple[str, str, dict[str, Any]]] = [
        *(("kmeans", name, band | {"n_init": 2, "max_iter": 10}) for name in ("dtw", "erp", "edr", "lcss")),
        ("kmeans", "msm", band | {"n_init": 1, "max_iter": 4}),
        ("pam", "edr", band),
        ("alternate", "lcss", band),
        ("alternate", "erp", band),
        ("pam", "euclidean", {}),
        ("alternate", "dtw", {}),
        ("alternate", "shift_scale", {}),
    ]
    for search, distance, params in fits:
        outcome = compare_with_aeon(
            make_model(search, n_clusters=4, distance=distance, random_state=123, **params), X
        )
        print(f"200 × 1,000, {search}, {distance}, {params}: {outcome}", flush=True)


def compare_barycentre_fits(title: str, datasets: Iterable[tuple[Floats, Labels]]) -> None:
    scores: dict[str, list[tuple[bool, float, float]]] = {"DBA": [], "MBA": [], "KASBA": [], "KASBA, twe": []}
    for seed, (X, y) in enumerate(datasets):
        k, shared = len(set(y)), {"max_iter": 10, "random_state": seed}
        models = [TimeSeriesKMeans(k, "kmeans++", name, n_init=1, **shared) for name in ("dtw", "msm")]
        models += [Kasba(k, "msm", **shared), Kasba(k, "twe", **shared)]
        for rows, model in zip(scores.values(), models, strict=True):
            labels, expected = model.fit(X).labels_, model.as_aeon().fit(X).labels_
            rows.append(
                (any(labels != expected), adjusted_rand_score(y, labels), adjusted_rand_score(y, expected))
            )
    for name, rows in scores.items():
        differs, ari, aeon_ari = np.array(rows).T
        error = np.std(ari - aeon_ari, ddof=1) / np.sqrt(len(rows))
        print(
            f"{title}, {name}: {differs.sum():.0f} of {len(rows)} fits differ; mean ARI {ari.mean():.4f} "
            f"here and {aeon_ari.mean():.4f} in aeon, with a standard error of {error:.4f} on the difference"
        )


def generate_tied_datasets() -> Iterator[tuple[Floats, Labels]]:
    """Yield noisy waves in three phases, rounded to a few values that are inexact in binary."""
    for seed in range(200):
        rng, y = np.random.default_rng(seed), np.arange(30) % 3
        waves = np.sin(np.arange(24) / 3 + y[:, None, None]) + rng.normal(0, 0.5, (30, 1, 24))
        yield waves.round() * 0.7, y


def load_archive_samples(directory: Path) -> Iterator[tuple[Floats, Labels]]:
    """Yield 30 series of the first five classes of each development dataset of at most 512 points."""
    for name in DEVELOPMENT_DATASETS:
        dataset = load_dataset(directory / name)
        if dataset.X.shape[-1] <= 512:
            eligible = np.flatnonzero(np.isin(dataset.y, np.unique(dataset.y)[:5]))
            rows = np.random.default_rng(0).permutation(eligible)[:30]
            yield z_normalise(dataset.X[rows]), dataset.y[rows]


def main() -> None:
    parts = {
        "small": compare_small_fits,
        "study": compare_study_size_fits,
        "ties": lambda: compare_barycentre_fits("30 × 24, rounded", generate_tied_datasets()),
        "archive": lambda: compare_barycentre_fits("archive", load_archive_samples(arguments.ucr)),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--ucr", type=Path, default=Path("ucr"), help="a directory of the archive's datasets")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        parts[part]()
