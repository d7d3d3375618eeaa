"""Write the leaderboard's tables, figures and shipped scores from the finished runs of `make archive`."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import tscbench
from experiments.archive.development import DEVELOPMENT_DATASETS
from tscbench.reporting.loading.external import LEADERBOARD_DIRECTORY
from tscbench.utils.files import write_csv

RUNS_DIRECTORY, RESULTS_DIRECTORY = Path("runs/archive"), Path("results/archive")
PROTOCOLS = ("train-test", "pooled")
SHIPPED_METRICS = ["ari", "ami", "nmi", "rand", "accuracy"]
SHIPPED_DECIMALS = 12  # a report treats scores that are equal to 10 decimals as ties
# The names that Holder and Bagnall give to the methods that we also run.
PUBLISHED_NAMES = {
    "DBA": "dba",
    "MBA": "mba",
    "PAM-MSM": "pam_msm",
    "KASBA": "kasba",
    "k-Shape": "kshape",
    "k-AVG": "euclidean_kmeans",
}


def get_run_directories(protocol: str) -> list[Path]:
    return [RUNS_DIRECTORY / protocol, RUNS_DIRECTORY / f"{protocol}-costly"]


def read_cells(protocol: str) -> pd.DataFrame:
    cells = pd.concat(pd.read_csv(directory / "folds.csv") for directory in get_run_directories(protocol))
    return cells.assign(protocol=f"{protocol}-znorm")


def select_shipped_scores(cells: pd.DataFrame) -> pd.DataFrame:
    """Return the successful cells only, since an imported failure would score 0."""
    keys = ["protocol", "method", "dataset"]
    return (
        cells.loc[cells["status"] == "ok", keys + SHIPPED_METRICS].sort_values(keys).round(SHIPPED_DECIMALS)
    )


def compare_with_published(scores: pd.DataFrame, published_path: Path) -> pd.DataFrame:
    """Return our mean ARI beside the published one, for each method that both have, on common datasets."""
    published = pd.read_csv(published_path).query("metric == 'ari' and source.str.startswith('kasba/')")
    pairs = scores.merge(published.assign(method=published["method"].map(PUBLISHED_NAMES)))
    pairs["is_equal"] = np.isclose(pairs["ari"], pairs["value"], rtol=0, atol=5e-4)
    table = pairs.groupby(["protocol", "method"]).agg(
        datasets=("ari", "size"), equal=("is_equal", "sum"), ours=("ari", "mean"), published=("value", "mean")
    )
    return table.round(3).reset_index()


def write_ranking(name: str, runs: list[Path], figure_name: str = "", **options: Any) -> None:
    report = tscbench.report(*runs, figures=bool(figure_name), out=runs[0] / "reports" / name, **options)
    if report.summary["pending"].any():
        raise SystemExit(f"{runs[0]}: some cells are pending; run `make archive` again")
    output_directory = RESULTS_DIRECTORY / runs[0].name / name
    output_directory.mkdir(parents=True, exist_ok=True)
    write_csv(report.summary.round(6), output_directory / "summary.csv")
    write_csv(report.tables["pairwise"].query("metric == 'ari'"), output_directory / "pairwise.csv")
    write_csv(report.tables["cost"].round(6), output_directory / "cost.csv")
    if figure_name:
        shutil.copy(report.folder / "figures" / f"{figure_name}.png", output_directory)


def write_rankings(protocol: str, cells: pd.DataFrame, published_path: Path | None) -> None:
    runs = get_run_directories(protocol)
    # Leaving out the datasets with a failure keeps a timeout from counting as a score of 0.
    without_failures = [f"!{name}" for name in cells.loc[cells["status"] != "ok", "dataset"].unique()]
    without_development = [f"!{name}" for name in DEVELOPMENT_DATASETS]
    write_ranking("all", runs[:1], "quality_against_cost")
    write_ranking("held_out", runs[:1], "cd_ari", datasets=without_development)
    write_ranking("costly", runs, datasets=without_failures)
    write_ranking("costly_held_out", runs, datasets=without_failures + without_development)
    if published_path:
        write_ranking("published", runs[:1], published=published_path)
        write_ranking("published_held_out", runs[:1], published=published_path, datasets=without_development)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--published", type=Path, help="a long table of other people's scores")
    published_path = parser.parse_args().published
    cells = {protocol: read_cells(protocol) for protocol in PROTOCOLS}
    for protocol in PROTOCOLS:
        write_rankings(protocol, cells[protocol], published_path)
    all_cells = pd.concat(cells.values())
    failures = all_cells.loc[all_cells["status"] != "ok", ["protocol", "method", "dataset", "status"]]
    write_csv(failures, RESULTS_DIRECTORY / "failures.csv")
    scores = select_shipped_scores(all_cells)
    write_csv(scores, LEADERBOARD_DIRECTORY / "ucr.csv")
    if published_path:
        write_csv(compare_with_published(scores, published_path), RESULTS_DIRECTORY / "agreement.csv")
