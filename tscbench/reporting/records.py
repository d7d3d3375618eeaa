"""The records that pass between the stages of a report."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from tscbench.reporting.options import ReportOptions, expand_metric_columns
from tscbench.results.metrics import METRICS
from tscbench.results.store import StoredDataset
from tscbench.utils.arrays import Indices, Labels

Tables = dict[str, pd.DataFrame]  # by file name, without the suffix
ScoreStatus = Literal["ok", "partial", "failed", "skipped", "pending"]
SCORED_STATUSES = ("ok", "partial", "failed")
COST_COLUMNS = ("standalone_fit_s", "peak_mib")
PUBLISHED = "published"  # the family and the implementation of external results


@dataclass(frozen=True, eq=False)
class DatasetEvaluation:
    """The cells of one dataset, from all runs. Runs with other seeds or splits add further repeats."""

    dataset: StoredDataset
    test_rows: list[list[Indices]]  # by repeat, then by fold
    # As from `Store.cells`, with the report's method names and with `repeat` as an index of `test_rows`.
    # `run_directory`, `run_method` and `run_dataset` locate each cell in its own run.
    cells: pd.DataFrame
    conflict_count: int  # cells that several runs computed under different keys


class FoldPrediction(NamedTuple):
    """The labels that a method's selected configuration predicted for one repeat, fold and seed.

    A method's score on a dataset is the weighted mean of `metric(classes[rows], labels)` over its fold
    predictions. A failed cell scores 0, and a fold with a single class is skipped. The weights sum to 1.
    """

    rows: Indices  # of the scored series in the dataset
    labels: Labels | None  # None if the cell failed
    weight: float


class StoredConfiguration(NamedTuple):
    """A configuration, identified as in the store of its run."""

    run_directory: Path
    method: str
    dataset: str
    config: str


@dataclass(frozen=True, eq=False, kw_only=True)
class MethodScore:
    """One method's result on one dataset. The fields are the columns of the table `best`, in order."""

    dataset: str
    method: str
    config: str = ""  # the one that was selected most often
    metrics: Mapping[str, float] = field(default_factory=dict)  # by `list_metric_columns`
    clusters_found: float = math.nan
    too_few_clusters: float = math.nan  # the fraction of folds with fewer clusters than classes
    standalone_fit_s: float = math.nan
    peak_mib: float = math.nan
    cost_basis: str = ""
    implementation: str = ""
    held_out_by: str = ""
    assigned_by: str = ""
    family: str
    engine: str = ""
    status: ScoreStatus
    configs: int | None = None
    seeds: int | None = None
    cells: int = 0
    failed: int = 0
    pending: int = 0
    predictions: Sequence[FoldPrediction] = field(default=(), metadata={"is_column": False})
    source: StoredConfiguration | None = field(default=None, metadata={"is_column": False})


class RenderedFigure(NamedTuple):
    name: str  # of its files, without the suffix
    png: bytes
    pdf: bytes
    caption: str
    width_inches: float


def list_metric_columns(options: ReportOptions) -> list[str]:
    """Return the keys of `MethodScore.metrics`."""
    columns = [*expand_metric_columns(options.detailed_metrics), "v_measure", "v_measure_held_out", *METRICS]
    return [*dict.fromkeys(columns), f"{options.metric}_sd"]


def tabulate_scores(scores: Iterable[MethodScore], options: ReportOptions) -> pd.DataFrame:
    """Return a row for each of `scores`, with a column for each of its metrics."""
    columns = [column.name for column in fields(MethodScore) if column.metadata.get("is_column", True)]
    index = columns.index("metrics")
    columns[index : index + 1] = list_metric_columns(options)
    table = pd.DataFrame([{**vars(score), **score.metrics} for score in scores], columns=columns)
    return table.astype(
        dict.fromkeys(list_metric_columns(options), float) | {"configs": "Int64", "seeds": "Int64"}
    )


def merge_cost_bases(bases: Iterable[Any]) -> str:
    """Return "measured" only if no known basis is "estimated"."""
    known_bases = {basis for basis in bases if isinstance(basis, str) and basis}
    return "estimated" if "estimated" in known_bases else "measured" if known_bases else ""


def merge_implementations(implementations: Iterable[Any]) -> str:
    """Join the distinct implementations, as in "aeon + tscbench"."""
    names = {name for text in implementations if isinstance(text, str) and text for name in text.split(" + ")}
    return " + ".join(sorted(names))
