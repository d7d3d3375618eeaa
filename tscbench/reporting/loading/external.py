"""Matching of published tables and tsml-eval results to the datasets of a ranking."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from tscbench import presets
from tscbench.errors import InputError
from tscbench.reporting.loading.paths import label_directories
from tscbench.reporting.options import format_metric_name
from tscbench.results.external.records import SCORED_COUNT, Exclusion, ExternalScore
from tscbench.results.external.tables import read_score_file, read_score_frame
from tscbench.results.external.tsml import read_tsml_directory
from tscbench.results.store import Setup
from tscbench.utils.text import format_list

LEADERBOARD_DIRECTORY = Path(presets.__file__).parent / "leaderboard"
_NEAR_MATCH_CUTOFF = 0.85


@dataclass
class ExternalResults:
    """What external scores add to one ranking."""

    # A row for each dataset and method, with `status`, `failed` and a column for each metric or cost.
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    left_out: list[Exclusion] = field(default_factory=list)


def read_published_scores(sources: Sequence[str | Path | pd.DataFrame]) -> list[ExternalScore]:
    """Read CSV files, tsml-eval directories, DataFrames, and the packaged leaderboard named "ucr"."""
    scores: list[ExternalScore] = []
    for number, source in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame):
            scores += read_score_frame(source, "DataFrame" if len(sources) == 1 else f"DataFrame {number}")
        elif str(source) == "ucr" and not Path(source).is_file():
            scores += read_score_file(LEADERBOARD_DIRECTORY / "ucr.csv")
        else:
            scores += read_tsml_directory(Path(source)) or read_score_file(Path(source))
    return scores


def matches_setup(score: ExternalScore, setup: Setup) -> bool:
    """Return whether the known protocol and normalisation of `score` agree with `setup`."""
    normalisations = {score.normalised, setup.normalised} - {None}
    return score.protocol in ("", setup.protocol) and len(normalisations) < 2


def validate_setups(scores: Sequence[ExternalScore], setups: Sequence[Setup]) -> None:
    """Refuse scores that match several of `setups`, and files in which no score matches any."""
    setup_names = format_list(repr(setup.name) for setup in setups)
    examples: dict[str, dict[Setup, ExternalScore]] = defaultdict(dict)
    for score in scores:
        if not score.exclusion:
            examples[score.origin][_get_setup(score)] = score
    for origin, by_setup in examples.items():
        match_count = max(sum(matches_setup(score, setup) for setup in setups) for score in by_setup.values())
        if match_count > 1:
            raise InputError(
                f"{origin}: it does not say which of the rankings {setup_names} it belongs to; report one "
                "run at a time, or use a long table with a protocol column (such as pooled-znorm)"
            )
        if match_count == 0:
            protocols = " or ".join(sorted(repr(setup.name) for setup in by_setup))
            raise InputError(f"{origin}: its protocol is {protocols}, not {setup_names}")


def match_external_scores(
    scores: Sequence[ExternalScore], setup: Setup, scored_counts: Mapping[str, int | None], metric: str
) -> ExternalResults:
    """Return the `scores` that belong to the ranking under `setup`, with notes and what was left out.

    `scored_counts` maps each dataset of the ranking to its number of scored series, or None if unknown.
    """
    left_out = list(dict.fromkeys(filter(None, (_get_exclusion(score, setup) for score in scores))))
    table = pd.DataFrame([score for score in scores if not score.exclusion and matches_setup(score, setup)])
    if table.empty:
        return ExternalResults(left_out=left_out)
    notes = list(_describe_assumptions(table, setup, metric))
    spellings = {_normalise_name(name): name for name in scored_counts} | {
        name: name for name in scored_counts
    }
    table = table.assign(
        metric=table["metric"].replace("", metric),
        method=_make_display_names(table),
        match=[spellings.get(name, spellings.get(_normalise_name(name))) for name in table["dataset"]],
    )
    _validate_unique(table)
    _validate_overlap(table, scored_counts, metric)
    _validate_scored_counts(table, scored_counts)
    for origin, rows in table.groupby("origin", sort=False):
        file_name, candidates = Path(origin).name, scored_counts.keys() - set(rows["match"])
        for name in rows.loc[rows["match"].isna(), "dataset"].unique():
            reason = f"only in {file_name}"
            if near_match := _find_near_match(name, candidates):
                reason += f"; the run has {near_match}"
                notes.append(
                    f"{name} in {file_name} is left out, but the run has {near_match}. If they are the same "
                    "dataset, give them the same name."
                )
            left_out.append(Exclusion("published dataset", name, reason))
    matched = _pivot_metrics(table.dropna(subset="match")).dropna(subset=metric)
    reason = f"no {format_metric_name(metric)} on these datasets"
    ranked_methods = set(matched["method"])
    left_out += [
        Exclusion("method", name, reason) for name in table["method"].unique() if name not in ranked_methods
    ]
    return ExternalResults(matched.reset_index(drop=True), notes, left_out)


def _get_setup(score: ExternalScore) -> Setup:
    return Setup(score.protocol, score.normalised)


def _get_exclusion(score: ExternalScore, setup: Setup) -> Exclusion | None:
    if matches_setup(score, setup):
        return score.exclusion
    return Exclusion(
        "results", f"'{_get_setup(score).name}' in {Path(score.origin).name}", "another protocol"
    )


def _describe_assumptions(table: pd.DataFrame, setup: Setup, metric: str) -> Iterator[str]:
    yield from filter(None, table["note"].unique())
    for origin in table.loc[table["metric"] == "", "origin"].unique():
        yield (
            f"{Path(origin).name} names no metric, so its scores were taken as {format_metric_name(metric)}. "
            "To say otherwise, put the metric in the file's name, as in nmi.csv, or in the first heading."
        )
    if unstated := [Path(origin).name for origin in table.loc[table["protocol"] == "", "origin"].unique()]:
        yield f"No protocol is stated in {format_list(unstated)}. Check that it is this one: {setup.name}."


def _make_display_names(table: pd.DataFrame) -> list[str]:
    """Return "NAME (published)", or "NAME (published, SOURCE)" if several sources have that name."""
    directories = [
        Path(origin) for origin in table.loc[table["source"] == table["origin"], "origin"].unique()
    ]
    labels = {str(directory): label for directory, label in label_directories(directories).items()}
    is_shared = table.groupby("method")["source"].transform("nunique") > 1
    return [
        f"{method} (published, {labels.get(source, source)})"
        if shared and source
        else f"{method} (published)"
        for method, source, shared in zip(table["method"], table["source"], is_shared, strict=True)
    ]


def _pivot_metrics(table: pd.DataFrame) -> pd.DataFrame:
    values = table.pivot(index=["match", "method"], columns="metric", values="value")
    failures = table.groupby(["match", "method"]).agg(
        status=("status", "min"), failed=("failed_count", "max")
    )
    return values.join(failures).rename_axis(["dataset", "method"]).reset_index()


def _normalise_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _find_near_match(name: str, candidates: Collection[str]) -> str | None:
    """Return the candidate that `name` probably means: one with a similar spelling or another suffix."""
    key, *keys = (re.sub(r"[\W_]", "", _normalise_name(text)) for text in (name, *sorted(candidates)))
    candidate_by_key = dict(zip(keys, sorted(candidates), strict=True))
    near_keys = get_close_matches(key, keys, n=1, cutoff=_NEAR_MATCH_CUTOFF) or [
        other for other in keys if key and other and (key.startswith(other) or other.startswith(key))
    ]
    return candidate_by_key[near_keys[0]] if near_keys else None


def _validate_unique(table: pd.DataFrame) -> None:
    keys = table[["method", "metric"]].assign(dataset=table["match"].fillna(table["dataset"]))
    if (is_duplicate := keys.duplicated()).any():
        second = table[is_duplicate].iloc[0]
        first = table[(keys == keys.loc[second.name]).all(axis=1)].iloc[0]
        raise InputError(
            f"{second['location']}: a second {format_metric_name(second['metric'])} of {second['method']} on "
            f"{second['dataset']}; the first is at {first['location']}. Keep one, average them if they are "
            "folds or repeats, or rename the method."
        )


def _validate_overlap(table: pd.DataFrame, datasets: Collection[str], metric: str) -> None:
    """Require each file to share a dataset with the run, and some file to hold `metric`."""
    for origin, rows in table.groupby("origin", sort=False):
        if rows["match"].isna().all():
            is_transposed = any(name.removesuffix(" (published)") in datasets for name in rows["method"])
            hint = "; a wide table needs a row for each dataset, not a column" if is_transposed else ""
            raise InputError(
                f"{origin}: no dataset in common with the run. It has "
                f"{format_list(rows['dataset'].unique())}, and the run has {format_list(datasets)}{hint}"
            )
    if metric not in set(table.loc[table["match"].notna(), "metric"]):
        available = format_list(map(format_metric_name, table["metric"].unique()))
        raise InputError(
            f"{table['origin'].iloc[0]}: it holds {available}, but the ranking is by "
            f"{format_metric_name(metric)}; change --metric, or add a table of that metric"
        )


def _validate_scored_counts(table: pd.DataFrame, scored_counts: Mapping[str, int | None]) -> None:
    for row in table[(table["metric"] == SCORED_COUNT) & table["match"].notna()].itertuples():
        if (expected := scored_counts[row.match]) and row.value != expected:
            raise InputError(
                f"{row.location}: {row.value:g} series are scored here, but {expected} in the run, so this "
                "is another split or another dataset"
            )
