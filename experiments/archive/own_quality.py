"""Score denoised_kmeans and auto on the two suites and on multichannel datasets. Interrupted runs resume."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

import tscbench
from tscbench.utils.files import write_csv

SEED = 2027  # development used seeds below 5
METHODS: dict[str, Any] = {
    "auto": {},
    "denoised_kmeans": {},
    "euclidean_kmeans": {"estimator": "sklearn.cluster.KMeans", "params": {"n_init": 10}},
}


def make_grids(uea_directory: Path) -> dict[str, dict[str, Any]]:
    return {
        "paper": {"datasets": [{"suite": "paper"}]},
        "realistic": {"datasets": [{"suite": "realistic"}]},
        "uea": {
            "datasets": [str(uea_directory.resolve())],
            "preprocess": {"normalise": True},
            "protocol": {"kind": "pooled"},
        },
    }


def summarise_scores(folds: pd.DataFrame) -> pd.DataFrame:
    """Return the mean ARI by dataset and method, followed by a row with each method's mean."""
    failed_cells = folds[folds["status"] != "ok"]
    if len(failed_cells):
        raise SystemExit(
            f"some cells failed:\n{failed_cells[['dataset', 'method', 'error']].drop_duplicates()}"
        )
    scores = folds.pivot_table(values="ari", index="dataset", columns="method")
    scores.loc["mean"] = scores.mean()
    return scores.round(3).reset_index()


def main() -> None:
    parts = list(make_grids(Path()))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("uea_directory", type=Path, help="has a subdirectory for each UEA dataset")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=Path, default=Path("runs/own_methods"))
    parser.add_argument("--out", type=Path, default=Path("results/own_methods"))
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for part in arguments.parts:
        grid = {"name": part, "seed": SEED, "methods": METHODS} | make_grids(arguments.uea_directory)[part]
        folds = tscbench.run(grid, out=arguments.runs / part, jobs=1)
        table = summarise_scores(folds)
        write_csv(table, arguments.out / f"{part}.csv")
        print(part, table.tail(1).to_string(index=False), sep="\n", flush=True)
