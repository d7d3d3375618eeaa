"""Comparison of a new plan with the store: which outcomes are reused, and why the others are recomputed."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from tscbench.benchmark.grid.expansion import MethodConfiguration
from tscbench.benchmark.plan import DatasetPlan
from tscbench.benchmark.worker.protocol import Limits
from tscbench.results.store import GridCell, OutcomeState, Store, StoredDataset
from tscbench.utils.dependencies import Dependency
from tscbench.utils.text import format_list


class StaleCell(NamedTuple):
    """A cell that has a result in the store's previous plan, and that the new plan must compute again."""

    dataset: str
    previous_key: bytes
    key: bytes
    reason: str
    outdated: str | None  # after an upgrade, the versions that computed the previous result
    is_kept: bool  # whether the previous result stays in the tables until it is replaced


class ReusePolicy:
    """Decides which of the outcomes in `store` are valid. With no store, every cell must be computed."""

    def __init__(
        self,
        store: Store | None,
        retry: Collection[str],
        limits: Limits,
        is_unchanged: Callable[[Dependency], bool],
    ) -> None:
        self._store, self._retry, self._limits = store, retry, asdict(limits)
        self._changed_dependencies: dict[str | None, list[Dependency]] = {
            code_id: sorted(dependency for dependency in dependencies if not is_unchanged(dependency))
            for code_id, dependencies in (store.read_dependency_sets() if store else {}).items()
        }

    def must_compute(self, key: bytes) -> bool:
        state = self._store.read_outcome_state(key) if self._store else None
        if state is None or state.status == "skipped" or state.outdated:
            return True
        return bool(self._changed_dependencies.get(state.code) or self.get_retry_reason(state))

    def get_retry_reason(self, state: OutcomeState) -> str | None:
        if state.status in self._retry:
            return f"--retry {state.status}"
        if state.status in ("timeout", "memory") and json.loads(state.details).get("limits") != self._limits:
            return "the limits changed"
        return None

    def list_edited_files(self, code_id: str | None) -> list[str]:
        paths = (dependency.path for dependency in self._changed_dependencies.get(code_id, ()))
        return sorted(set(filter(None, paths)))

    def list_upgraded_packages(self, code_id: str | None) -> dict[str, str]:
        """Map each changed distribution that user code imported to its previous version."""
        changed = self._changed_dependencies.get(code_id, ())
        return {dependency.name: dependency.version for dependency in changed if not dependency.path}

    def list_edited_code_ids(self) -> list[str]:
        return [
            code_id for code_id in self._changed_dependencies if code_id and self.list_edited_files(code_id)
        ]


def find_stale_cells(
    store: Store, plans: Sequence[DatasetPlan], provenance: dict[str, Any], policy: ReusePolicy
) -> Iterator[StaleCell]:
    """Compare `plans` and their `provenance` with the plan that `store` still holds."""
    comparison = _RunComparison(store.read_provenance(), provenance, policy)
    previous_datasets = {dataset.name: dataset for dataset in store.read_datasets()}
    for plan in plans:
        name = plan.dataset.name
        if name not in previous_datasets:
            continue
        input_change = comparison.describe_input_change(store, previous_datasets[name], plan)
        previous_cells = {
            _get_coordinates(cell): (cell.key, state) for cell, state in store.read_finished_cells(name)
        }
        for configuration in plan.configurations:
            if plan.get_skip_reason(configuration):
                continue
            for split in plan.splits:
                cell = plan.make_cell(configuration, split)
                if (previous := previous_cells.get(_get_coordinates(cell))) and policy.must_compute(cell.key):
                    previous_key, state = previous
                    reason, outdated = comparison.explain_cell(
                        configuration, state, input_change, key_changed=previous_key != cell.key
                    )
                    is_retry = previous_key == cell.key and not policy.list_edited_files(state.code)
                    yield StaleCell(
                        name, previous_key, cell.key, reason, outdated, bool(outdated) or is_retry
                    )


def _get_coordinates(cell: GridCell) -> tuple[str, str, int, int]:
    return cell.method, cell.config, cell.repeat, cell.fold


@dataclass(frozen=True)
class _RunComparison:
    """The differences between the provenance of the previous command and of the current one."""

    previous: dict[str, Any]
    current: dict[str, Any]
    policy: ReusePolicy

    def describe_input_change(self, store: Store, previous: StoredDataset, plan: DatasetPlan) -> str | None:
        """Return what changed for all the cells of one dataset, if anything did."""
        if previous.digest != plan.dataset.digest:
            return "the series changed"
        if not np.array_equal(previous.classes, plan.dataset.classes):
            return "the labels changed"
        for key, label in (("seed", "the seed"), ("engine", "the engine"), ("isolated", "--isolated")):
            if self.previous[key] != self.current[key]:
                return f"{label} changed"
        test_indices = store.read_test_indices(previous.name)
        for split in plan.splits:
            if not np.array_equal(test_indices.get((split.repeat, split.fold), split.test), split.test):
                return "the splits changed"
        return None

    def explain_cell(
        self,
        configuration: MethodConfiguration,
        state: OutcomeState,
        input_change: str | None,
        key_changed: bool,
    ) -> tuple[str, str | None]:
        """Return the `reason` and `outdated` fields of a `StaleCell`."""
        if key_changed and input_change:
            return input_change, None
        if edited_files := self.policy.list_edited_files(state.code):
            return f"{format_list(edited_files)} changed", None
        if key_changed and not self._has_same_definition(configuration.name):
            return f"the estimator of {configuration.name} changed", None
        if outdated := state.outdated or self._describe_previous_versions(configuration, state, key_changed):
            return f"computed with {outdated}, before an upgrade", outdated
        retry_reason = self.policy.get_retry_reason(state)
        return retry_reason or f"the device or an external input of {configuration.name} changed", None

    def _has_same_definition(self, name: str) -> bool:
        if "_definitions" in self.previous:
            return self.previous["_definitions"].get(name) == self.current["_definitions"][name]
        # Formats 1 and 2 did not record definitions.
        has_same_identity = self.previous["_identities"].get(name) == self.current["_identities"][name]
        return has_same_identity or self.previous["grid"] == self.current["grid"]

    def _describe_previous_versions(
        self, configuration: MethodConfiguration, state: OutcomeState, key_changed: bool
    ) -> str:
        """List the previous versions of the upgraded packages that the cell depends on."""
        versions = self.policy.list_upgraded_packages(state.code)
        if key_changed:
            if "_definitions" not in self.previous:  # the store was written in format 1 or 2
                versions["tscbench"] = self.previous["versions"]["tscbench"]
            for package in ("tscbench", *configuration.versions):
                previous_version = self.previous["versions"].get(package)
                if previous_version and previous_version != self.current["versions"].get(package):
                    versions[package] = previous_version
            method_name, _, method_version = (
                self.previous["_identities"].get(configuration.name, "").partition(" ")
            )
            if not configuration.code and method_version not in ("", configuration.method.version):
                versions[method_name] = f"version {method_version}"
        return format_list(f"{name} {version}" for name, version in sorted(versions.items()))
