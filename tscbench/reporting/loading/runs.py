"""Combining the runs of one setup: which of their datasets, methods and repeats are the same."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tscbench.errors import InputError
from tscbench.reporting.analysis.selection import strip_seed
from tscbench.reporting.records import DatasetEvaluation
from tscbench.results.store import RESULTS_DIRECTORY, STORE_NAME, Store, StoredDataset
from tscbench.utils.arrays import Indices


@dataclass(eq=False)
class StoredRun:
    """A run's open store."""

    directory: Path
    store: Store
    label: str  # the shortest suffix of `directory` that no other run has

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return self.store.read_provenance()

    @cached_property
    def datasets(self) -> list[StoredDataset]:
        return self.store.read_datasets()

    @cached_property
    def configs(self) -> dict[str, set[str]]:
        """The planned configurations of each method, which are the same on every dataset."""
        cells = self.store.read_cells(self.datasets[0].name)
        return {str(name): set(configs) for name, configs in cells.groupby("method", sort=False)["config"]}


MethodNames = dict[StoredRun, dict[str, str]]  # for each run: a method's name in the report, by its grid name
_RepeatKey = tuple[int, bytes]  # the seed, and a hash of the splits


class _MethodIdentity(NamedTuple):
    """Methods that have the same grid name are combined only if all of this agrees."""

    engine: str
    code: str
    seed_counts: frozenset[tuple[str, int]]  # by configuration


class _DatasetSource(NamedTuple):
    run: StoredRun
    name: str  # of the dataset in that run
    repeat_keys: list[_RepeatKey]  # by the run's repeat number


@dataclass
class MatchedDataset:
    """One dataset, with every run that contains it."""

    dataset: StoredDataset  # with its name in the report
    is_renamed: bool
    sources: list[_DatasetSource] = field(default_factory=list)
    test_rows: dict[_RepeatKey, list[Indices]] = field(default_factory=dict)  # then by fold

    def add_source(self, run: StoredRun, name: str, test_rows: list[list[Indices]]) -> None:
        """Add a run's repeats. Its splits and its seed (the run's seed plus its number) identify a repeat."""
        repeat_keys = []
        for repeat, folds in enumerate(test_rows):
            digest = hashlib.sha256(b"".join(rows.tobytes() for rows in folds)).digest()
            repeat_keys.append((run.provenance["seed"] + repeat, digest))
            self.test_rows[repeat_keys[-1]] = folds
        self.sources.append(_DatasetSource(run, name, repeat_keys))

    def load_evaluation(self, method_names: MethodNames, methods: Collection[str]) -> DatasetEvaluation:
        """Read the cells of `methods`. Of duplicate cells, keep the first success or else failure."""
        repeat_keys = sorted(self.test_rows)
        # Sorting makes the order of the configurations, which breaks ties, independent of the argument order.
        sources = sorted(enumerate(self.sources), key=lambda item: _get_sort_key(item[1].run))
        tables = []
        for priority, (run, name, keys) in sources:
            cells = run.store.read_cells(name)
            tables.append(
                cells.assign(
                    method=cells["method"].map(method_names[run]),
                    repeat=cells["repeat"].map(
                        {repeat: repeat_keys.index(key) for repeat, key in enumerate(keys)}
                    ),
                    run_directory=run.directory,
                    run_method=cells["method"],
                    run_dataset=name,
                    priority=priority,
                )
            )
        cells = pd.concat(tables, ignore_index=True)
        cells, conflict_count = cells[cells["method"].isin(methods)], 0
        if len(tables) > 1:
            cells, conflict_count = _drop_duplicate_cells(cells)
        return DatasetEvaluation(
            self.dataset, [self.test_rows[key] for key in repeat_keys], cells, conflict_count
        )


def _get_sort_key(run: StoredRun) -> tuple[str, str]:
    return run.provenance.get("started", ""), run.label


def _drop_duplicate_cells(cells: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Also return how many dropped successes have another key, that is, other code or library versions."""
    status_rank = (cells["status"] != "ok").astype(int) + (cells["status"] == "pending")
    preferred = cells.assign(status_rank=status_rank).sort_values(["status_rank", "priority"], kind="stable")
    cell_columns = ["method", "config", "repeat", "fold"]
    is_duplicate = preferred.duplicated(cell_columns)
    is_conflict = is_duplicate & ~preferred.duplicated([*cell_columns, "key"]) & (preferred["status"] == "ok")
    unique_cells = cells[cell_columns].drop_duplicates().merge(preferred[~is_duplicate])
    return unique_cells, int(is_conflict.sum())


def find_latest_run() -> Path:
    stores = list(RESULTS_DIRECTORY.glob(f"*/{STORE_NAME}"))
    if not stores:
        raise InputError(f"there is no run under {RESULTS_DIRECTORY}/; name one: tscbench report RUN")
    return max(stores, key=lambda path: path.stat().st_mtime).parent


def assign_method_names(runs: Sequence[StoredRun]) -> tuple[MethodNames, list[str]]:
    """Name each run's methods for the report. Also return the names that mean more than one method.

    A name is the method's display name, with a suffix in parentheses if that is ambiguous.
    """
    groups = _group_runs_by_identity(runs)
    display_names = _resolve_display_names(runs, groups)
    method_names: MethodNames = {run: {} for run in runs}
    ambiguous_names = []
    for name, runs_by_identity in groups.items():
        display_name = display_names[name]
        engines_differ = len({identity.engine for identity in runs_by_identity}) == len(runs_by_identity)
        for identity, members in runs_by_identity.items():
            suffix = identity.engine if engines_differ else min(run.label for run in members)
            for run in members:
                method_names[run][name] = (
                    f"{display_name} ({suffix})" if len(runs_by_identity) > 1 else display_name
                )
        if not engines_differ:
            ambiguous_names.append(display_name)
    return method_names, ambiguous_names


def _resolve_display_names(runs: Sequence[StoredRun], grid_names: Collection[str]) -> dict[str, str]:
    """Return each grid name's display name. If methods would share one, append their grid names."""
    names = {name: name for name in grid_names}
    for run in sorted(runs, key=_get_sort_key):
        names |= run.store.read_display_names()
    counts = Counter(names.values())
    return {
        name: display_name
        if counts[display_name] == 1 or display_name == name
        else f"{display_name} ({name})"
        for name, display_name in names.items()
    }


def _group_runs_by_identity(runs: Sequence[StoredRun]) -> dict[str, dict[_MethodIdentity, list[StoredRun]]]:
    """Group the runs of each grid name by what that name means in them.

    Runs with the same seed, repeats and datasets pool a method's configurations. Any other two runs must have
    searched the same configurations, or their scores would not be repeats of one measurement.
    """
    pooled_configs: dict[Hashable, set[str]] = defaultdict(set)
    memberships = []
    for run in runs:
        contents = frozenset(map(_hash_content, run.datasets))
        design = run.provenance["seed"], run.provenance["protocol"].get("repeats"), contents
        codes = run.store.read_method_identities()
        for name, configs in run.configs.items():
            pool = name, run.provenance["engine"], codes.get(name, ""), design
            pooled_configs[pool].update(configs)
            memberships.append((run, pool))
    groups: dict[str, dict[_MethodIdentity, list[StoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run, pool in memberships:
        name, engine, code, _ = pool
        seed_counts = Counter(map(strip_seed, pooled_configs[pool]))
        groups[name][_MethodIdentity(engine, code, frozenset(seed_counts.items()))].append(run)
    return groups


def match_datasets(runs: Sequence[StoredRun]) -> list[MatchedDataset]:
    """Match the runs' datasets by content. Of different datasets with one name, later ones are renamed."""
    matches: dict[str, MatchedDataset] = {}
    matches_by_content: dict[Hashable, list[MatchedDataset]] = defaultdict(list)
    for run in runs:
        report_names: dict[str, str] = {}  # by the name in this run
        for dataset in run.datasets:
            test_rows = _load_test_rows(run.store, dataset.name)
            groups = tuple(dataset.groups or ())
            key = _hash_content(dataset), groups, len(test_rows[0]), sum(map(len, test_rows[0]))
            unused = [
                other for other in matches_by_content[key] if other.dataset.name not in report_names.values()
            ]
            if unused:
                match = next((other for other in unused if other.dataset.name == dataset.name), unused[0])
                match.dataset = replace(match.dataset, traits=dataset.traits | match.dataset.traits)
            else:
                is_renamed = dataset.name in matches
                name = f"{dataset.name} ({run.label})" if is_renamed else dataset.name
                parent = dataset.parent and report_names.get(dataset.parent, dataset.parent)
                match = matches[name] = MatchedDataset(replace(dataset, name=name, parent=parent), is_renamed)
                matches_by_content[key].append(match)
            report_names[dataset.name] = match.dataset.name
            match.add_source(run, dataset.name, test_rows)
    return list(matches.values())


def _load_test_rows(store: Store, dataset: str) -> list[list[Indices]]:
    folds_by_repeat = defaultdict(list)
    for (repeat, _), rows in sorted(store.read_test_indices(dataset).items()):
        folds_by_repeat[repeat].append(rows)
    return list(folds_by_repeat.values())


def _hash_content(dataset: StoredDataset) -> str:
    return hashlib.sha256(dataset.digest.encode() + dataset.classes.tobytes()).hexdigest()


def trace_origins(datasets: Sequence[StoredDataset]) -> pd.DataFrame:
    """Return each dataset's `origin` (itself, unless it is a copy) and the `noise` that was added to it.

    `is_primary` marks the dataset that represents its origin in the ranking: the first with the least noise.
    """
    first_names: dict[str, str] = {}
    originals = {
        dataset.name: first_names.setdefault(_hash_content(dataset), dataset.name) for dataset in datasets
    }
    table = pd.DataFrame(
        {
            "origin": [originals.get(dataset.parent or dataset.name, dataset.parent) for dataset in datasets],
            "noise": [
                float(dataset.factors.get("noise", 0)) if dataset.parent else 0.0 for dataset in datasets
            ],
        },
        index=[dataset.name for dataset in datasets],
    )
    return table.assign(is_primary=table.index.isin(table.groupby("origin")["noise"].idxmin()))
