"""Measure denoised_kmeans and auto on hard data, and on data without clusters."""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from experiments.archive.choose_k import K_VALUES, make_fitter
from tscbench import make_estimator
from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.explore.model_selection import select_k
from tscbench.utils.arrays import Floats, Labels, flatten_channels, z_normalise
from tscbench.utils.files import write_csv

SEEDS = range(2027, 2032)
RANDOM_PHASE_RECIPE = {"shapes": ["pwm", "sin", "sawtooth", "inverted_sawtooth"], "phase": 1}
SHIFTED_RECIPE = {"shapes": ["sin", "sawtooth"], "phase": 0.25, "noise": 1}
RECIPES: dict[str, dict[str, Any]] = {
    "in step, spikes, noise 15": {"classes": 4, "noise": 15, "noise_kind": "spikes"},
    "in step, autocorrelated, noise 6": {"classes": 4, "noise": 6, "noise_kind": "autocorrelated"},
    "out of step, noise 5": RANDOM_PHASE_RECIPE | {"noise": 5},
    "out of step, noise 10": RANDOM_PHASE_RECIPE | {"noise": 10},
    "shifted, classes of 190 and 10": SHIFTED_RECIPE | {"imbalance": 19},
    "shifted, classes of 195 and 5": SHIFTED_RECIPE | {"imbalance": 39},
}
UNSTRUCTURED_GENERATORS: dict[str, Callable[[np.random.Generator], Floats]] = {
    "white noise": lambda random: random.normal(size=(100, 64)),
    "random walks": lambda random: random.normal(size=(100, 64)).cumsum(axis=1),
    "normalised random walks": lambda random: z_normalise(random.normal(size=(100, 64)).cumsum(axis=1)),
    "one sine at any phase": lambda random: (
        np.sin(np.arange(64) / 3 + random.uniform(0, 2 * np.pi, (100, 1))) + random.normal(0, 0.3, (100, 64))
    ),
}


def generate_hard_datasets(seed: int) -> Iterator[tuple[str, Floats, Labels]]:
    classes = np.arange(200) % 3
    bumps = np.exp(-(((np.arange(1000) - 300 - 150 * classes[:, None]) / 6) ** 2))
    yield "in step, one brief bump", bumps + np.random.default_rng(seed).normal(0, 0.6, bumps.shape), classes
    for name, recipe in RECIPES.items():
        dataset = rebuild_dataset(recipe | {"seed": seed})
        yield name, flatten_channels(dataset.X), dataset.classes


def score_hard_datasets() -> pd.DataFrame:
    rows = []
    for seed in SEEDS:
        for name, X, classes in generate_hard_datasets(seed):
            params = {"n_clusters": int(classes.max()) + 1, "random_state": seed}
            models = {method: make_estimator(method, **params) for method in ("auto", "denoised_kmeans")}
            models["euclidean_kmeans"] = KMeans(n_init=10, **params)
            scores = {
                key: adjusted_rand_score(classes, model.fit_predict(X)) for key, model in models.items()
            }
            rows.append({"data": name, **scores})
    return pd.DataFrame(rows).groupby("data", sort=False).mean().round(2).reset_index()


def count_structure_verdicts() -> pd.DataFrame:
    """Count the values of auto's `structure_` at the k that `tscbench cluster` selects."""
    rows = []
    for name, generate_series in UNSTRUCTURED_GENERATORS.items():
        counts: Counter[str] = Counter()
        for seed in range(SEEDS[0], SEEDS[0] + 15):
            fitter = make_fitter("auto", generate_series(np.random.default_rng(seed))[:, None])
            counts[select_k(fitter, K_VALUES, seed)[0].model.estimator.structure_] += 1
        rows.append({"data": name, **{verdict: counts[verdict] for verdict in ("none", "weak", "clear")}})
    return pd.DataFrame(rows)


def main() -> None:
    parts = {"hard": score_hard_datasets, "verdicts": count_structure_verdicts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--out", type=Path, default=Path("results/own_methods"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts:
        with threadpool_limits(1):
            table = parts[name]()
        write_csv(table, arguments.out / f"{name}.csv")
        print(table.to_string(index=False), flush=True)
