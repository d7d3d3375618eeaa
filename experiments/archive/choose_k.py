"""Compare how `tscbench cluster` selects k on UCR datasets with maximising silhouette × stability."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from experiments.archive.development import DEVELOPMENT_DATASETS
from experiments.archive.own_quality import SEED
from tscbench import make_estimator
from tscbench.datasets.dataset import Dataset
from tscbench.datasets.loading import load_dataset
from tscbench.explore.model_selection import SELECTION_SAMPLE_SIZE, Candidate, ModelFitter, select_k
from tscbench.utils.arrays import Floats
from tscbench.utils.files import write_csv

K_VALUES = list(range(2, 9))


def make_fitter(method: str, X: Floats) -> ModelFitter:
    return ModelFitter(lambda k, seed: make_estimator(method, n_clusters=k, random_state=seed), X)


def select_k_by_product(fitter: ModelFitter, candidates: list[Candidate]) -> int:
    """Return the k with the highest silhouette × stability, computing stability only where it matters."""
    best_k, best_score = K_VALUES[0], 0.0
    for candidate in sorted(candidates, key=lambda candidate: -np.nan_to_num(candidate.silhouette)):
        if candidate.silhouette > best_score:
            if np.isnan(candidate.stability):
                candidate = select_k(fitter, [candidate.k], SEED)[0]
            if (score := candidate.silhouette * candidate.stability) > best_score:
                best_k, best_score = candidate.k, score
    return best_k


def compare_selection_rules(dataset: Dataset, method: str) -> dict[str, Any]:
    rows = np.random.default_rng(SEED).permutation(len(dataset.X))[:SELECTION_SAMPLE_SIZE]
    fitter = make_fitter(method, dataset.X[rows])
    best, candidates = select_k(fitter, K_VALUES, SEED)
    plain_k = select_k_by_product(fitter, candidates)
    ari = {
        candidate.k: round(adjusted_rand_score(dataset.classes[rows], candidate.model.labels), 3)
        for candidate in candidates
    }
    return {
        "dataset": dataset.name,
        "method": method,
        "classes": dataset.n_classes,
        "k": best.k,
        "plain_k": plain_k,
        "ari": ari[best.k],
        "plain_ari": ari[plain_k],
        "true_k_ari": ari[min(dataset.n_classes, K_VALUES[-1])],
        "best_ari": max(ari.values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ucr_directory", type=Path, help="has a subdirectory for each UCR dataset")
    parser.add_argument("--methods", nargs="+", default=["auto", "denoised_kmeans"])
    parser.add_argument("--out", type=Path, default=Path("results/own_methods"))
    arguments = parser.parse_args()
    datasets = (load_dataset(arguments.ucr_directory / name, normalise=True) for name in DEVELOPMENT_DATASETS)
    table = pd.DataFrame(
        [compare_selection_rules(dataset, method) for dataset in datasets for method in arguments.methods]
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_csv(table, arguments.out / "choose_k.csv")
    means = table.groupby("method")[["ari", "plain_ari", "true_k_ari", "best_ari"]].mean()
    print(means.round(3).to_string())
