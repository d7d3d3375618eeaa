"""Score the recent clusterers on the ten UCR datasets of DTCSC's paper, with TRAIN and TEST pooled.

python -m experiments.archive networks UCR_DIRECTORY [PART]... [--seeds 1] [--out results/ucr]

Each fit is appended to fits.csv as it ends and is never repeated, so the script can be stopped at any time.
A part is a method's name, or noise, ablations or choices. Without one, it only rewrites tables.md.
"""

import argparse
import json
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import tscbench
from experiments.archive.network_tables import (
    ABLATIONS,
    ALTERNATIVE_DATASETS,
    DATASETS,
    DESIGN_ALTERNATIVES,
    METHODS,
    write_tables,
)
from tscbench.datasets.dataset import Dataset
from tscbench.registry import get_method
from tscbench.utils.arrays import Floats

PROBED_METHODS = ("dicot", "dicot_untrained", "ts2vec")
compute_nmi = partial(metrics.normalized_mutual_info_score, average_method="geometric")


class FitKey(NamedTuple):
    dataset: str
    method: str
    variant: str = "default"
    snr_db: str = "clean"
    seed: int = 0


def list_fits(part: str) -> Iterator[FitKey]:
    """Yield the fits of `part`, cheapest first."""
    if part == "noise":
        for snr_db, variant in product(("20", "10", "0", "-10"), ("default", "no filter")):
            yield FitKey("Meat", "dtcsc", variant, snr_db)
    elif part == "ablations":
        yield from (FitKey("ECGFiveDays", "dtcsc", variant) for variant in ABLATIONS)
    elif part == "choices":
        yield from (
            FitKey(name, "dtcsc", variant)
            for variant, name in product(DESIGN_ALTERNATIVES, ALTERNATIVE_DATASETS)
        )
        # The alternative with the largest effect runs on all ten datasets.
        yield from (
            FitKey(name, "dtcsc", "last weights") for name in DATASETS if name not in ALTERNATIVE_DATASETS
        )
    else:
        yield from (FitKey(name, part) for name in DATASETS)


def add_noise(X: Floats, snr_db: float, seed: int) -> Floats:
    """Add white Gaussian noise, `snr_db` decibels below each series' mean square."""
    power = (X**2).mean(axis=2, keepdims=True) / 10 ** (snr_db / 10)
    return X + np.sqrt(power) * np.random.default_rng(seed).normal(size=X.shape)


def score_linear_probe(embeddings: Floats, dataset: Dataset) -> float:
    """Return the TEST accuracy of a logistic regression fitted on the TRAIN part of `embeddings`."""
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000))
    classifier.fit(embeddings[: dataset.n_train], dataset.classes[: dataset.n_train])
    return classifier.score(embeddings[dataset.n_train :], dataset.classes[dataset.n_train :])


def run_fit(fit: FitKey, dataset: Dataset) -> dict[str, Any]:
    X = dataset.X if fit.snr_db == "clean" else add_noise(dataset.X, float(fit.snr_db), fit.seed)
    params = {**METHODS[fit.method], **{"default": {}, **ABLATIONS, **DESIGN_ALTERNATIVES}[fit.variant]}
    params |= {"n_clusters": dataset.n_classes, "random_state": fit.seed}
    warm_up_params = {**params, **(get_method(fit.method).warm_up_params or {}), "n_clusters": 2}
    tscbench.make_estimator(fit.method, **warm_up_params).fit(X[:16, :, :64])
    estimator, start = tscbench.make_estimator(fit.method, **params), time.process_time()
    pretrained_nmi = None
    if fit.method == "dtcsc":
        snapshots = estimator.fit_snapshots(X, None, [0, estimator.finetune_epochs])
        pretrained_nmi, _ = (compute_nmi(dataset.classes, snapshot.labels_) for snapshot in snapshots)
    else:
        estimator.fit(X)
    labels = estimator.labels_
    return {
        "cpu_s": round(time.process_time() - start, 1),
        "nmi": compute_nmi(dataset.classes, labels),
        "rand": metrics.rand_score(dataset.classes, labels),
        "ari": metrics.adjusted_rand_score(dataset.classes, labels),
        "probe": score_linear_probe(estimator.embed(X), dataset) if fit.method in PROBED_METHODS else None,
        "pretrained_nmi": pretrained_nmi,
        "details": json.dumps(getattr(estimator, "details_", {})),
    }


def is_fit_recorded(fit: FitKey, fits_path: Path) -> bool:
    if not fits_path.exists():
        return False
    recorded_keys = pd.read_csv(fits_path, dtype={"snr_db": str})[list(FitKey._fields)]
    return fit in recorded_keys.itertuples(index=False, name=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ucr_directory", type=Path, help="has a subdirectory for each UCR dataset")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(METHODS))
    parser.add_argument("--only", nargs="+", default=DATASETS, choices=DATASETS, metavar="DATASET")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("results/ucr"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    fits_path = arguments.out / "fits.csv"
    for seed, part in product(range(arguments.seeds), arguments.parts):
        for fit in (fit._replace(seed=seed) for fit in list_fits(part)):
            if fit.dataset not in arguments.only or is_fit_recorded(fit, fits_path):
                continue
            with threadpool_limits(1):
                row = fit._asdict() | run_fit(
                    fit, tscbench.load_dataset(arguments.ucr_directory / fit.dataset)
                )
            pd.DataFrame([row]).round(4).to_csv(
                fits_path, mode="a", header=not fits_path.exists(), index=False
            )
            print(*row.values(), flush=True)
    write_tables(fits_path, arguments.out / "tables.md")
