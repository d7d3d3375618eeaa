"""Tables of published scores, from a CSV file or a DataFrame.

A wide table has a row for each dataset, and a column for each method or for each resample of one method.
A long table has a row for each method and dataset.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

import pandas as pd

from tscbench.datasets.readers.small_table import Row, parse_number, read_small_table
from tscbench.errors import InputError, suggest
from tscbench.results.external.records import Exclusion, ExternalScore, parse_protocol, to_snake_case
from tscbench.results.folds import CLASSIFIER_FAMILY
from tscbench.results.metrics import METRIC_ALIASES, METRICS
from tscbench.results.outcome import FAILURE_STATUSES
from tscbench.utils.text import format_list

_METRIC_BY_NAME = {metric: metric for metric in METRICS} | METRIC_ALIASES
# A metric's name as a word of a title, as in "ari_mean", "TESTNMI_MEANS" or "ARI std".
_METRIC_IN_TITLE = re.compile(
    r"(?<![a-z])(?:test|train|mean|avg)?"
    f"(?P<metric>{'|'.join(sorted(_METRIC_BY_NAME, key=len, reverse=True)).replace('_', '[ _-]?')})"
    r"(?:[ _-]?(?:means?|scores?|results?|(?P<statistic>sd|std|std_?devs?|stdevs?|ranks?))?)(?![a-z])",
    re.IGNORECASE,
)
_ROLE_BY_COLUMN_NAME = {
    **dict.fromkeys(["estimator", "clusterer", "classifier", "algorithm", "model"], "method"),
    **dict.fromkeys(["datasets", "problem", "data_set"], "dataset"),
    "measure": "metric",
    "score": "value",
}
_RESAMPLE_WORD = "(?:resample|fold|run|seed|repeat)s?"
# The name of a row or column that summarises the others, such as "Avg. rank" or "Wins/ties/losses".
_SUMMARY_NAME = re.compile(
    r"(?:(?:mean|average|avg|median|sd|std|min|max|total|sum|rank|wins?|ties?|loss|losses|best)(?:_|$))+"
)
_FAILED_STATUSES = {"failed", *FAILURE_STATUSES}
_MAX_MUTUAL_INFORMATION = 20  # nats


@dataclass
class _ScoreTable:
    origin: str
    title: str  # may name the metric, and the method if no column does
    header: Row
    rows: list[Row]
    row_noun: str = "line"

    @cached_property
    def roles(self) -> list[str]:
        """Each column's name in snake case, with synonyms replaced."""
        names = [
            to_snake_case(field).removesuffix("_name").removeprefix("test_") for field in self.header.fields
        ]
        return [_ROLE_BY_COLUMN_NAME.get(name, name) for name in names]

    def get_column(self, index: int) -> list[str]:
        return [row.fields[index] for row in self.rows]

    def has_text(self, index: int) -> bool:
        return None in map(_parse_value, self.get_column(index))

    def format_location(self, row: Row, column: int | None = None) -> str:
        return f"{self.origin}, {self.row_noun} {row.line}" + (
            "" if column is None else f", column {column + 1}"
        )


def read_score_file(path: Path) -> list[ExternalScore]:
    """Read the scores in the CSV file `path`."""
    return _read_scores(_ScoreTable(str(path), path.stem, *read_small_table(path)))


def read_score_frame(frame: pd.DataFrame, origin: str) -> list[ExternalScore]:
    """Read the scores in `frame`. The name of its column index takes the role of a file's name."""
    title = str(frame.columns.name or origin)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    header, *rows = (
        Row(number, ["" if value is None or value is pd.NA else str(value).strip() for value in values])
        for number, values in enumerate([frame.columns, *frame.itertuples(index=False)])
    )
    return _read_scores(_ScoreTable(origin, title, header, rows, row_noun="row"))


def _read_scores(table: _ScoreTable) -> list[ExternalScore]:
    if not table.rows or len(table.roles) < 2:
        raise InputError(f"{table.format_location(table.header)}: there are no scores below this header")
    scores = list(_read_long_table(table) if _is_long(table) else _read_wide_table(table))
    if not scores:
        raise InputError(f"{table.format_location(table.header)}: there are no scores below this header")
    if all(score.exclusion for score in scores):
        location, metric = scores[0].location, scores[0].metric
        raise InputError(f"{location}: '{metric}' is not a metric; {suggest(metric, METRICS)}")
    return scores


def _is_long(table: _ScoreTable) -> bool:
    """Return whether columns are named after metrics and not methods, although a method may be "Rand"."""
    is_value = [role == "value" or role in _METRIC_BY_NAME for role in table.roles]
    if "method" in table.roles:
        return "dataset" in table.roles or any(is_value)
    other_columns = [n for n, role in enumerate(table.roles) if role and not is_value[n]]
    return any(is_value[1:]) and all(table.has_text(column) for column in other_columns)


def _read_wide_table(table: _ScoreTable) -> Iterator[ExternalScore]:
    dataset_column = _find_dataset_column(table)
    corner = table.header.fields[dataset_column]
    metric = _find_metric(table, corner)
    columns = [
        column
        for column, name in enumerate(table.header.fields)
        # Skip an unnamed index, and columns of remarks.
        if column != dataset_column
        and (name or column > dataset_column)
        and re.search(r"\d", "".join(table.get_column(column)))
    ]
    columns_by_method = [(table.header.fields[column], [column]) for column in columns]
    note = ""
    if resample_columns := _find_resample_columns(table, columns, corner):
        columns_by_method = [(_get_title_method(table), resample_columns)]
        note = (
            f"{Path(table.origin).name} has a column for each resample of one method, so its scores are "
            "means over resamples. A resample may be another split of the data than the run's."
        )
    rows = [
        row for row in table.rows if not _SUMMARY_NAME.fullmatch(to_snake_case(row.fields[dataset_column]))
    ]
    for method, method_columns in columns_by_method:
        for row in rows:
            values = [
                _parse_score(row.fields[column], metric, table.format_location(row, column))
                for column in method_columns
            ]
            if values := [value for value in values if not math.isnan(value)]:
                location, dataset = table.format_location(row, method_columns[0]), row.fields[dataset_column]
                if not method or not dataset:
                    raise InputError(f"{location}: this score's {'row' if method else 'column'} has no name")
                yield ExternalScore(table.origin, location, method, dataset, metric, fmean(values), note=note)


def _read_long_table(table: _ScoreTable) -> Iterator[ExternalScore]:
    value_roles = ["value"] if "value" in table.roles else [r for r in table.roles if r in _METRIC_BY_NAME]
    _validate_long_header(table, value_roles)
    title_metric = _find_metric(table) if value_roles == ["value"] and "metric" not in table.roles else ""
    dataset_column = _find_dataset_column(table)
    for row in table.rows:
        fields, location = dict(zip(table.roles, row.fields, strict=True)), table.format_location(row)
        if fields.get("family") == CLASSIFIER_FAMILY:  # in a report's own best.csv
            continue
        names = fields.get("method", _get_title_method(table)), row.fields[dataset_column]
        status = fields.get("status", "").casefold()
        status = "failed" if status in _FAILED_STATUSES else "partial" if status == "partial" else "ok"
        for role in value_roles:
            metric_name = fields.get("metric", title_metric) if role == "value" else role
            metric = _METRIC_BY_NAME.get(to_snake_case(metric_name).removeprefix("test_"), "")
            if metric_name and not metric:
                name = f"'{metric_name}' in {Path(table.origin).name}"
                exclusion = Exclusion("measure", name, "not one of the metrics")
                yield ExternalScore(
                    table.origin, location, *names, metric_name, math.nan, exclusion=exclusion
                )
                continue
            value = 0 if status == "failed" else _parse_score(fields[role], metric, location)
            if math.isnan(value):
                continue
            if blank := [name for name in ("method", "dataset", "metric") if fields.get(name) == ""]:
                raise InputError(f"{location}: this score has no {blank[0]}")
            yield ExternalScore(
                table.origin,
                location,
                *names,
                metric,
                value,
                fields.get("source", ""),
                *parse_protocol(fields.get("protocol", ""), location),
                status=status,
                failed_count=0 if status == "ok" else _parse_failed_count(fields.get("failed", "")),
            )


def _validate_long_header(table: _ScoreTable, value_roles: list[str]) -> None:
    location = table.format_location(table.header)
    datasets = table.get_column(_find_dataset_column(table))
    names_one_method = "metric" in table.roles or len(set(datasets)) == len(datasets)
    has_keys = "dataset" in table.roles if "method" in table.roles else names_one_method
    if not value_roles or not has_keys:
        raise InputError(
            f"{location}: expected the columns method, dataset, and either value or a metric such as ari, "
            f"with one row for each method and dataset; found {format_list(table.header.fields)}"
        )
    for role in ("method", "dataset", "metric", *value_roles):
        if table.roles.count(role) > 1:
            raise InputError(f"{location}: two columns hold the {role}; keep one")


def _find_dataset_column(table: _ScoreTable) -> int:
    """Return the column named `dataset`, or else the first column that contains text."""
    if "dataset" in table.roles:
        return table.roles.index("dataset")
    return next(filter(table.has_text, range(len(table.roles))), 0)


def _find_resample_columns(table: _ScoreTable, columns: list[int], corner: str) -> list[int]:
    """Return the numbered `columns` if they are resamples of one method, or else an empty list."""
    columns = [column for column in columns if not _SUMMARY_NAME.fullmatch(table.roles[column])]
    matches = [re.fullmatch(rf"({_RESAMPLE_WORD})?_?(\d+)", table.roles[column]) for column in columns]
    numbers = [int(match[2]) for match in matches if match]
    if not numbers or len(numbers) < len(columns):
        return []
    is_labelled = re.fullmatch(_RESAMPLE_WORD, to_snake_case(corner)) or all(m and m[1] for m in matches)
    is_consecutive = numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return columns if is_labelled or is_consecutive else []


def _find_metric(table: _ScoreTable, corner: str = "") -> str:
    """Return the metric that the table's title or first heading names, or an empty string."""
    matches = list(_METRIC_IN_TITLE.finditer(f"{table.title}, {corner}"))
    for match in matches:
        if match["statistic"]:
            raise InputError(f"{table.origin}: '{match[0]}' names a statistic; expected a table of scores")
    by_letters = {name.replace("_", ""): metric for name, metric in _METRIC_BY_NAME.items()}
    metrics = sorted({by_letters[to_snake_case(match["metric"]).replace("_", "")] for match in matches})
    if len(metrics) > 1:
        raise InputError(
            f"{table.origin}: its name and first heading mention {format_list(metrics)}; keep one"
        )
    return metrics[0] if metrics else ""


def _get_title_method(table: _ScoreTable) -> str:
    """Return the method in a title such as "KASBA_ari", which is how tsml-eval names a method's table."""
    parts = [table.title]
    if match := _METRIC_IN_TITLE.search(table.title):
        parts = [table.title[: match.start()], table.title[match.end() :], *parts]
    return next(filter(None, (part.strip(" _-") for part in parts)), table.title)


def _parse_value(text: str) -> float | None:
    """Parse a number or a percentage. No score reaches 1,000, so a comma is always a decimal mark."""
    number = parse_number(text.removesuffix("%").strip().replace(",", "."), decimal=".")
    return number / 100 if number is not None and text.endswith("%") else number


def _parse_score(text: str, metric: str, location: str) -> float:
    """Return the score in `text`, or NaN if it is missing."""
    value = _parse_value(text)
    if value is None:
        raise InputError(f"{location}: '{text:.40}' is not a number")
    if value < -1 or value > (_MAX_MUTUAL_INFORMATION if metric == "mutual_info" else 1 + 1e-9):
        raise InputError(f"{location}: {text} is not a score between −1 and 1; a percentage needs its % sign")
    return value


def _parse_failed_count(text: str) -> int:
    return int(text) if text.isdecimal() else 1
