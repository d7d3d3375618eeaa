"""Aggregating runs and external results into the results under each setup."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from tscbench.errors import InputError, suggest
from tscbench.reporting.analysis.factors import compute_oracle_scores
from tscbench.reporting.analysis.ranking import LoadingIssues, MethodInfo, SetupResults
from tscbench.reporting.analysis.scoring import compute_selection_scores, score_methods
from tscbench.reporting.analysis.selection import CrossDatasetSelector, strip_seed
from tscbench.reporting.loading.external import (
    match_external_scores,
    matches_setup,
    read_published_scores,
    validate_setups,
)
from tscbench.reporting.loading.filters import is_selected, validate_patterns
from tscbench.reporting.loading.paths import label_directories
from tscbench.reporting.loading.runs import StoredRun, assign_method_names, match_datasets, trace_origins
from tscbench.reporting.options import ReportOptions
from tscbench.reporting.records import COST_COLUMNS, PUBLISHED, MethodScore
from tscbench.results.external.records import ExternalScore
from tscbench.results.external.tsml import read_tsml_directory
from tscbench.results.metrics import METRICS
from tscbench.results.outcome import FAILURE_STATUSES
from tscbench.results.store import STORE_NAME, Setup, open_store

type PublishedSource = str | Path | pd.DataFrame
_FAILURE_COLUMNS = ["method", "status", "error", "dataset"]


def load_results(
    directories: Sequence[Path], options: ReportOptions, published: Sequence[PublishedSource] = ()
) -> list[SetupResults]:
    """Return the results under each protocol and preprocessing, in the order of their names."""
    runs_by_setup: dict[Setup, list[StoredRun]] = defaultdict(list)
    tsml_scores: list[ExternalScore] = []
    published_scores = read_published_scores(published)
    with ExitStack() as stack:
        for directory, label in label_directories(directories).items():
            if not (directory / STORE_NAME).is_file() and (scores := read_tsml_directory(directory)):
                tsml_scores += scores
            elif (run := StoredRun(directory, stack.enter_context(open_store(directory)), label)).datasets:
                runs_by_setup[run.store.read_setup()].append(run)
        for score in tsml_scores:
            if not any(matches_setup(score, setup) for setup in runs_by_setup):
                runs_by_setup[Setup(score.protocol, score.normalised)] = []
        setups = sorted(runs_by_setup, key=lambda setup: setup.name)
        validate_setups([*tsml_scores, *published_scores], setups)
        loaders = [
            _SetupLoader(setup, runs_by_setup[setup], tsml_scores, published_scores, options)
            for setup in setups
        ]
        method_aliases = [aliases for loader in loaders for aliases in loader.method_aliases.values()]
        dataset_aliases = [aliases for loader in loaders for aliases in loader.dataset_aliases.values()]
        validate_patterns("methods", options.methods, method_aliases)
        validate_patterns("datasets", options.datasets, dataset_aliases)
        all_results = [loader.load() for loader in loaders if loader.methods and loader.datasets]
    if not (all_results := [results for results in all_results if len(results.scored)]):
        scope = "selected " if options.methods or options.datasets else ""
        raise InputError(
            f"nothing to report in {', '.join(map(str, directories))}: no {scope}method has finished a "
            f"configuration on a {scope}dataset with two or more classes to score"
        )
    _validate_focus(all_results, options.focus)
    return all_results


def _validate_focus(all_results: list[SetupResults], focus: str | None) -> None:
    if focus is None or any(
        results.focus_name in results.list_methods("clusterer") for results in all_results
    ):
        return
    if any(results.focus_name in results.list_methods("ablation") for results in all_results):
        raise InputError(f"--focus {focus} is an ablation, which is not ranked; name its full method")
    clusterers = {method for results in all_results for method in results.list_methods("clusterer")}
    raise InputError(
        f"--focus {focus} is not one of the clusterers in the report; {suggest(focus, clusterers)}"
    )


class _SetupLoader:
    """Names the methods and datasets of one setup, and then scores the selected ones."""

    def __init__(
        self,
        setup: Setup,
        runs: list[StoredRun],
        tsml_scores: list[ExternalScore],
        published_scores: list[ExternalScore],
        options: ReportOptions,
    ) -> None:
        self.setup, self.runs, self.options = setup, runs, options
        self.method_names, self.ambiguous_methods = assign_method_names(runs)
        self.matches = {match.dataset.name: match for match in match_datasets(runs)}
        tsml_scores = [score for score in tsml_scores if matches_setup(score, setup)]
        scored_counts: dict[str, int | None] = {
            name: None if setup.has_folds else len(next(iter(match.test_rows.values()))[0])
            for name, match in self.matches.items()
        }
        if runs:  # costs from another machine are not comparable with the runs' costs
            tsml_scores = [score for score in tsml_scores if score.metric not in COST_COLUMNS]
        else:
            scored_counts = dict.fromkeys(score.dataset for score in tsml_scores)
        self.external = match_external_scores(
            [*tsml_scores, *published_scores], setup, scored_counts, options.metric
        )
        self.dataset_aliases = {name: {name} for name in scored_counts}
        self.dataset_aliases |= {
            name: {name, match.dataset.parent or name} for name, match in self.matches.items()
        }
        self.method_aliases = {name: _list_aliases(name) for name in self.external.scores.get("method", ())}
        for names in self.method_names.values():
            self.method_aliases |= {
                name: {grid_name, *_list_aliases(name)} for grid_name, name in names.items()
            }
        self.methods = [
            name for name, aliases in self.method_aliases.items() if is_selected(aliases, options.methods)
        ]
        self.datasets = [
            name for name, aliases in self.dataset_aliases.items() if is_selected(aliases, options.datasets)
        ]

    def load(self) -> SetupResults:
        """Score the selected methods. The cells of only one dataset are in memory at a time."""
        matches = [self.matches[name] for name in self.datasets if name in self.matches]
        selector = None if self.setup.has_folds else self._build_selector()
        records, configurations, failures, oracle_scores, conflict_count = [], [], [], {}, 0
        outdated_counts: Counter[str] = Counter()
        for match in matches:
            evaluation = match.load_evaluation(self.method_names, self.methods)
            scores, tables = score_methods(evaluation, self.options, selector)
            records += scores
            configurations += tables
            cells = evaluation.cells.assign(dataset=match.dataset.name)
            failures.append(cells.loc[cells["status"].isin([*FAILURE_STATUSES, "skipped"]), _FAILURE_COLUMNS])
            outdated_counts.update(cells["outdated"].dropna())
            oracle_scores[match.dataset.name] = compute_oracle_scores(
                evaluation, self.options.detailed_metrics
            )
            conflict_count += evaluation.conflict_count
        records += self._convert_external_scores()
        if self.runs:
            origins = trace_origins([match.dataset for match in matches])
        else:
            origins = pd.DataFrame({"origin": self.datasets, "noise": 0.0, "is_primary": True}, self.datasets)
        return SetupResults(
            options=self.options,
            setup=self.setup,
            provenances=[{"folder": run.label} | run.provenance for run in self.runs],
            datasets={match.dataset.name: match.dataset for match in matches},
            origins=origins,
            method_infos=self._collect_method_infos(),
            records={(record.dataset, record.method): record for record in records},
            configurations=pd.concat(configurations, ignore_index=True) if configurations else pd.DataFrame(),
            oracle_scores=pd.DataFrame(
                [oracle_scores.get(name, {}) for name in self.datasets],
                self.datasets,
                self.options.detailed_metrics,
                float,
            ),
            failures=_count_failures(
                pd.concat(failures) if failures else pd.DataFrame(columns=_FAILURE_COLUMNS)
            ),
            issues=LoadingIssues(
                renamed_datasets=[match.dataset.name for match in matches if match.is_renamed],
                ambiguous_methods=self.ambiguous_methods,
                conflict_count=conflict_count,
                outdated_counts=outdated_counts,
                external_notes=self.external.notes,
                external_left_out=list(self._filter_left_out()),
            ),
            focus_name=self._resolve_focus(),
        )

    def _build_selector(self) -> CrossDatasetSelector | None:
        """Use all datasets, so that `--datasets` changes no method's score on a dataset."""
        planned = {
            (name, strip_seed(config))
            for run in self.runs
            for name, configs in run.configs.items()
            for config in configs
        }
        if len(planned) == len({name for name, _ in planned}):  # every method has a single configuration
            return None
        tables = []
        for match in self.matches.values():
            tables += compute_selection_scores(
                match.load_evaluation(self.method_names, self.methods), self.options
            )
        if not tables:
            return None
        origins = trace_origins([match.dataset for match in self.matches.values()])
        return CrossDatasetSelector(pd.concat(tables), origins)

    def _convert_external_scores(self) -> Iterator[MethodScore]:
        """Yield the selected scores. A name keeps its source only if the selection leaves it ambiguous."""
        short_names = {name: re.sub(r" \(published, .*\)$", " (published)", name) for name in self.methods}
        name_counts, datasets = Counter(short_names.values()), set(self.datasets)
        names = {name: short if name_counts[short] == 1 else name for name, short in short_names.items()}
        for row in self.external.scores.to_dict("records"):
            if row["method"] in names and row["dataset"] in datasets:
                yield MethodScore(
                    dataset=row["dataset"],
                    method=names[row["method"]],
                    metrics={metric: row[metric] for metric in METRICS if metric in row},
                    family=PUBLISHED,
                    implementation=PUBLISHED,
                    status=row["status"],
                    failed=row["failed"],
                    standalone_fit_s=row.get("standalone_fit_s", math.nan),
                    peak_mib=row.get("peak_mib", math.nan),
                )

    def _collect_method_infos(self) -> dict[str, MethodInfo]:
        infos = {}
        for run, names in self.method_names.items():
            registered_names, full_methods = run.store.read_registered_names(), run.store.read_ablations()
            for grid_name, name in names.items():
                full_method = full_methods.get(grid_name, "")
                info = MethodInfo(
                    registered_names.get(grid_name, grid_name), names.get(full_method, full_method)
                )
                if full_method or name not in infos:
                    infos[name] = info
        return infos

    def _filter_left_out(self) -> Iterator[tuple[str, str, str]]:
        """Yield the external results that are left out although `--methods` and `--datasets` select them."""
        patterns = {"method": self.options.methods, "published dataset": self.options.datasets}
        for kind, name, reason in self.external.left_out:
            if is_selected(_list_aliases(name), patterns.get(kind, ())):
                yield kind, name, reason

    def _resolve_focus(self) -> str | None:
        """Return the report's name of the method that `--focus` names, which can be its grid name."""
        focus = self.options.focus
        candidates = {names[focus] for names in self.method_names.values() if focus in names}
        return candidates.pop() if len(candidates) == 1 and focus not in self.methods else focus


def _list_aliases(name: str) -> set[str]:
    """Return `name` with and without a suffix such as " (published)"."""
    return {name, re.sub(r" \([^()]*\)$", "", name)}


def _count_failures(cells: pd.DataFrame) -> pd.DataFrame:
    groups = cells.fillna({"error": ""}).groupby(["method", "status", "error"], sort=False)["dataset"]
    counts = groups.agg(cells="size", datasets="nunique", first_dataset="first").reset_index()
    counts = counts.sort_values("cells", ascending=False, kind="stable")
    return counts[["method", "status", "cells", "datasets", "first_dataset", "error"]]
