"""The result files of tsml-eval: METHOD/Predictions/DATASET/testResample0.csv.

A file has three header lines (names; parameters; accuracy and costs), then a line for each series with its
class, its cluster, an empty field and its probability for each cluster.

In tsml-eval, resample 0 is the archive's train-test split, and every other resample is a different split.
The format has no repeats of one split and no failures, so tscbench adds two kinds of file that tsml-eval
ignores: testRepeatN.csv, and a `.status` file in place of the result of a cell that has no labels.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tscbench.errors import InputError
from tscbench.results.external.records import SCORED_COUNT, Exclusion, ExternalScore, parse_protocol
from tscbench.results.metrics import METRICS, compute_scores, count_clusters
from tscbench.results.outcome import FAILURE_STATUSES
from tscbench.utils.arrays import Labels
from tscbench.utils.decoding import read_text
from tscbench.utils.text import collapse_whitespace, format_list

_FILE_NAME = re.compile(
    r"(?P<part>train|test)(?:Resample(?P<resample>\d+)|Repeat\d+|Results)\.(?:csv|status)"
)
_SECONDS_PER_UNIT = {"nanoseconds": 1e-9, "microseconds": 1e-6, "milliseconds": 1e-3, "seconds": 1.0}
_PROTOCOL_PREFIX = "Written by tscbench under the protocol "
_HEADER_LINE_COUNT = 3


class _ResultFile(NamedTuple):
    path: Path
    part: str  # "train" or "test"
    resample: int
    protocol: str  # stated only in files that tscbench wrote


class ResultName(NamedTuple):
    """What identifies an exported result."""

    method: str
    dataset: str
    protocol: str  # the full name of the run's setup
    split_index: int

    @property
    def part(self) -> str:
        return "train" if self.protocol.startswith("pooled") else "test"

    @property
    def is_repeat(self) -> bool:
        """Whether this is a further run on the archive's split, which must not pass for a resample."""
        return self.protocol.startswith("train-test") and self.split_index > 0


def read_tsml_directory(directory: Path) -> list[ExternalScore]:
    """Return each method's scores, recomputed from its labels. The list is empty if there are no results.

    `directory` holds several methods, or is one method's own directory. A method's test files are used if it
    has any. Training files alone are what tsml-eval writes for pooled data.
    """
    files: dict[tuple[Path, str], list[_ResultFile]] = defaultdict(list)
    for file in _find_result_files(directory):
        files[file.path.parent, file.part].append(file)
    tested_methods = {dataset.parent for dataset, part in files if part == "test"}
    scores = [
        score
        for (dataset, part), dataset_files in files.items()
        if part == "test" or dataset.parent not in tested_methods
        for score in _read_dataset_scores(directory, dataset_files)
    ]
    if scores and all(score.exclusion for score in scores):
        raise InputError(
            f"{directory}: it has no complete result on the archive's train-test split; expected "
            f"testResample0.csv in {scores[0].location}"
        )
    return scores


def format_tsml_result(name: ResultName, cell: Any, classes: Labels) -> tuple[str, str]:
    """Return the relative path and the content of the file for `cell`, a row of `Store.cells`.

    The format cannot mark noise, so series labelled as noise form one more cluster.
    """
    stem = f"{name.part}{'Repeat' if name.is_repeat else 'Resample'}{name.split_index}"
    resample = 0 if name.is_repeat else name.split_index
    lines = [
        f"{name.dataset},{name.method},{name.part.upper()},{resample},MILLISECONDS,"
        f"{_PROTOCOL_PREFIX}{name.protocol}",
        cell.config,
    ]
    if cell.status == "ok":
        suffix, body = "csv", _format_predictions(cell, classes)
    else:
        suffix, body = "status", [cell.status, collapse_whitespace("" if pd.isna(cell.error) else cell.error)]
    return f"{name.method}/Predictions/{name.dataset}/{stem}.{suffix}", "\n".join([*lines, *body, ""])


def _format_predictions(cell: Any, classes: Labels) -> list[str]:
    clusters = np.unique(cell.labels, return_inverse=True)[1]
    cluster_count = int(clusters.max()) + 1
    accuracy = float(compute_scores(classes, clusters, ["accuracy"])["accuracy"])
    costs = [cell.standalone_fit_s * 1e3, cell.predict_s * 1e3, math.nan, cell.peak_mib * 2**20]
    summary = [accuracy, *np.nan_to_num(costs, nan=-1).round(3), len(np.unique(classes)), cluster_count]
    one_hot = [",".join(map(str, row)) for row in np.eye(cluster_count)]
    return [
        ",".join(map(str, summary)),
        *(f"{label},{cluster},,{one_hot[cluster]}" for label, cluster in zip(classes, clusters, strict=True)),
    ]


def _find_result_files(directory: Path) -> Iterator[_ResultFile]:
    for path in sorted([*directory.glob("Predictions/*/*"), *directory.glob("*/Predictions/*/*")]):
        if match := _FILE_NAME.fullmatch(path.name):
            protocol = read_text(path).partition("\n")[0].partition(_PROTOCOL_PREFIX)[2]
            yield _ResultFile(path, match["part"], int(match["resample"] or 0), protocol)


def _read_dataset_scores(directory: Path, files: list[_ResultFile]) -> Iterator[ExternalScore]:
    """Average one method's results on one dataset. A failure scores 0."""
    dataset_directory = files[0].path.parent
    method, dataset = dataset_directory.parent.parent.resolve().name, dataset_directory.name
    protocol_name = files[0].protocol or ("train-test" if files[0].part == "test" else "pooled")
    protocol, normalised = parse_protocol(protocol_name, f"{files[0].path}, line 1")
    template = ExternalScore(
        str(directory),
        str(dataset_directory),
        method,
        dataset,
        "",
        math.nan,
        str(directory),
        protocol,
        normalised,
    )
    other_splits = [file for file in files if file.part == "test" and file.resample and not file.protocol]
    if other_splits:
        resamples = format_list(map(str, sorted(file.resample for file in other_splits)))
        name = f"resample{'s' if len(other_splits) > 1 else ''} {resamples} of {method} on {dataset}"
        yield template._replace(exclusion=Exclusion("results", name, "not the archive's train-test split"))
        template = template._replace(
            note=f"Only resample 0 in {directory} is used; the others are different train-test splits."
        )
    results = [_read_result_file(file.path) for file in files if file not in other_splits]
    statuses = [status for status, _ in results]
    if unfinished := sorted(set(statuses) - {"ok", *FAILURE_STATUSES}):
        reason = f"some cells were {format_list(unfinished)} at the export"
        yield template._replace(exclusion=Exclusion("results", f"{method} on {dataset}", reason))
    elif results:
        table = pd.DataFrame([values for _, values in results])
        means = table.mean()
        if len(table) > 1 and not protocol.endswith("fold"):
            means = pd.concat([means, table[list(METRICS)].std().add_suffix("_sd")])
        failed_count = len(statuses) - statuses.count("ok")
        status = "failed" if failed_count == len(statuses) else "partial" if failed_count else "ok"
        for metric, value in means.items():
            yield template._replace(metric=metric, value=value, status=status, failed_count=failed_count)


def _read_result_file(path: Path) -> tuple[str, dict[str, float]]:
    """Return the status of the result in `path`, and its scores and costs."""
    lines = read_text(path).splitlines()
    if path.suffix == ".status" and len(lines) >= _HEADER_LINE_COUNT:
        return lines[2].strip(), dict.fromkeys(METRICS, 0.0)
    pairs = [
        _parse_labels(line, f"{path}, line {number}")
        for number, line in enumerate(lines, start=1)
        if number > _HEADER_LINE_COUNT and line.strip(", \t")
    ]
    if len(pairs) < 2:
        raise InputError(f"{path}: expected three header lines, then a line for each series")
    try:
        _, _, _, _, time_unit, _ = lines[0].split(",", 5)
        stated_accuracy, fit_time = map(float, lines[2].split(",")[:2])
    except ValueError:
        raise InputError(f"{path}, lines 1 to 3: not the header of a tsml-eval result") from None
    class_labels, clusters = np.array(pairs).T
    classes = np.unique(class_labels, return_inverse=True)[1]
    values = {metric: float(value) for metric, value in compute_scores(classes, clusters).items()}
    # No clustering has an accuracy of 0 or −1, so both mean "unknown". tsml-eval matches noise to a class.
    if stated_accuracy > 0 and clusters.min() >= 0 and abs(values["accuracy"] - stated_accuracy) > 1e-4:
        raise InputError(
            f"{path}, line 3: the stated accuracy is {stated_accuracy:.4f}, but the {len(pairs)} series "
            f"score {values['accuracy']:.4f}; the file is truncated, or is not a clusterer's result"
        )
    seconds = fit_time * _SECONDS_PER_UNIT.get(time_unit.strip().lower(), math.nan)
    return "ok", values | {
        SCORED_COUNT: len(pairs),
        "standalone_fit_s": seconds if seconds >= 0 else math.nan,
        "clusters_found": float(count_clusters(clusters[None])[0]),
    }


def _parse_labels(line: str, location: str) -> tuple[int, int]:
    try:
        class_label, cluster = line.split(",", 2)[:2]
        return int(float(class_label)), int(float(cluster))
    except ValueError, OverflowError:
        raise InputError(f"{location}: expected a class and a cluster as numbers, got '{line:.40}'") from None
