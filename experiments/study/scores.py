"""Helpers that load a study run's scores and save small tables."""

from pathlib import Path

import pandas as pd

from tscbench.reporting.loading.aggregation import load_results
from tscbench.reporting.options import ReportOptions
from tscbench.utils.files import write_csv

CLASSICAL_METHODS = ["kmeans", "kmedoids", "catch22", "tsfresh"]


def load_classical_scores(run: Path, rule: str) -> pd.DataFrame:
    """Return the classical methods' scores under the selection `rule`, with `n_classes` and `noise`."""
    (results,) = load_results([run], ReportOptions(select=rule))
    best = results.scored[results.scored["method"].isin(CLASSICAL_METHODS)]
    return best.join(results.settings[["n_classes", "noise"]], on="dataset", how="inner")


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write `table` as CSV, rounded to four significant digits."""
    rounded = table.select_dtypes(float).map(lambda value: float(f"{value:.4g}"))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table.assign(**rounded), path)
