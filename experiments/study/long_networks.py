"""The study's autoencoders for 500 epochs, under independent and shared noise, beside classical methods.

python -m experiments.study.long_networks METHOD... [--only 4,5] [--folds 1] [--jobs 1]

Each fit is appended to long_fits.csv as it ends and is never repeated, so the script can be stopped at any
time. It takes the first fold of every dataset before any second fold, so that a partial result is usable.
The datasets, folds and seed are those of `tscbench run` on the suites `paper` and `replication`. A fit has
no warm-up before it, so the seconds of a process's first include imports and compilation.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

import tscbench
from tscbench.datasets.splits import Protocol, make_splits
from tscbench.datasets.synthetic.recipe import rebuild_dataset

FITS_PATH = Path("results/autoencoders/long_fits.csv")
SEED, CHECKPOINTS = 123, (10, 40, 100, 250, 500)
DATASETS = ("4,5", "2,10", "4,2", "6,5", "6,1", "2,30")  # classes, σ
# One configuration of the study's grid for each method, so that nothing is chosen on the labels.
NETWORKS: dict[str, dict[str, Any]] = {
    "aefcn": {"n_layers": 2, "n_filters": 64, "kernel_size": 3, "latent_space_dim": 32},
    "aeresnet": {"n_residual_blocks": 2, "n_filters": 64, "kernel_size": 3},
}
CLASSICAL: dict[str, dict[str, Any]] = {
    "kmeans": {"distance": "dtw", "distance_params": {"window": 0.02}, "averaging_method": "mean"},
    "kmedoids": {"distance": "euclidean", "method": "pam"},
    "tsfresh": {"default_fc_parameters": "efficient"},
    "catch22": {},
}


class FitSpecification(NamedTuple):
    n_classes: int
    noise: int
    shared_noise: bool
    fold: int
    method: str
    precision: str


def measure_fit(fit: FitSpecification) -> Iterator[dict[str, Any]]:
    """Yield a row for each checkpoint, with the ARI of the held-out and of the training series."""
    dataset = rebuild_dataset(
        {"classes": fit.n_classes, "noise": fit.noise, "shared_noise": fit.shared_noise, "seed": SEED}
    )
    split = make_splits(dataset, Protocol(), SEED)[fit.fold]
    X, start_time = dataset.X[split.train], time.perf_counter()
    if fit.method in NETWORKS:
        params = {**NETWORKS[fit.method], "precision": fit.precision}
        network = tscbench.make_estimator(fit.method, fit.n_classes, SEED, **params)
        checkpoints = zip(CHECKPOINTS, network.fit_snapshots(X, None, CHECKPOINTS), strict=True)
    else:
        checkpoints = [
            (0, tscbench.make_estimator(fit.method, fit.n_classes, SEED, **CLASSICAL[fit.method]).fit(X))
        ]
    for epochs, fitted in checkpoints:
        yield {
            **fit._asdict(),
            "device": fitted.details_["device"] if epochs else "cpu",
            "epochs": epochs,
            "seconds": time.perf_counter() - start_time,
            "ari": adjusted_rand_score(dataset.classes[split.test], fitted.predict(dataset.X[split.test])),
            "train_ari": adjusted_rand_score(dataset.classes[split.train], fitted.labels_),
            "loss": fitted.details_["loss"] if epochs else None,
        }


def measure_fit_on_one_thread(fit: FitSpecification) -> pd.DataFrame:
    with threadpool_limits(1):
        return pd.DataFrame(measure_fit(fit))


def is_done(fit: FitSpecification, fits_path: Path) -> bool:
    return fits_path.exists() and fit in pd.read_csv(fits_path)[list(FitSpecification._fields)].itertuples(
        index=False, name=None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", choices=[*NETWORKS, *CLASSICAL])
    parser.add_argument("--only", nargs="+", default=DATASETS, metavar="CLASSES,σ")
    parser.add_argument("--folds", type=int, default=10, choices=range(1, 11), help="how many folds to run")
    parser.add_argument("--precision", nargs="+", default=["float32"], choices=["float32", "bfloat16"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--fits", type=Path, default=FITS_PATH)
    arguments = parser.parse_args()
    datasets = [tuple(map(int, dataset.split(","))) for dataset in arguments.only]
    fits = [
        FitSpecification(n_classes, noise, shared_noise, fold, method, precision)
        for fold, method, (n_classes, noise) in product(range(arguments.folds), arguments.methods, datasets)
        for precision in (arguments.precision if method in NETWORKS else ["float64"])
        for shared_noise in (False, True)
    ]
    calls = [delayed(measure_fit_on_one_thread)(fit) for fit in fits if not is_done(fit, arguments.fits)]
    for rows in Parallel(arguments.jobs, return_as="generator_unordered", batch_size=1)(calls):
        rows.to_csv(
            arguments.fits, mode="a", header=not arguments.fits.exists(), index=False, float_format="%.4g"
        )
        print(rows.to_string(header=False, index=False), flush=True)


if __name__ == "__main__":
    main()
