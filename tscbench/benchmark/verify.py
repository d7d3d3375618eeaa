"""`tscbench verify`: refit stored cells with aeon's estimators, and compare the labels and times."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tscbench.benchmark.backends.local import Backend, LocalBackend
from tscbench.benchmark.grid.expansion import expand_methods
from tscbench.benchmark.grid.schema import load_grid
from tscbench.benchmark.plan import DatasetPlan, find_datasets, plan_datasets
from tscbench.benchmark.worker.protocol import Limits, TaskInput
from tscbench.errors import InputError
from tscbench.results.outcome import Outcome
from tscbench.results.store import Store, open_store
from tscbench.utils.hardware import count_available_cores


@dataclass(frozen=True)
class VerificationResult:
    """The comparison of one stored cell with aeon's refit."""

    dataset: str
    method: str
    config: str
    fold: int
    verdict: str  # "same", "different", "out of time", or aeon's error
    ours_s: float  # the cell's standalone_fit_s
    aeon_s: float | None


def verify_run(
    directory: Path, sample_size: int = 10, budget_s: float = 300, seed: int = 0
) -> Iterator[VerificationResult]:
    """Refit up to `sample_size` cells, spread over the methods and cheapest first, within `budget_s`."""
    deadline = time.monotonic() + budget_s
    with open_store(directory) as store:
        replay = store.read_provenance().get("_replay", {})
        cells = [
            cell for _, cell in _sample_cells(store, replay.get("methods", {}), sample_size, seed).iterrows()
        ]
        digests = {dataset.name: dataset.digest for dataset in store.read_datasets()}
    plans = [_plan_refit(directory, replay, cell, digests[cell["dataset"]]) for cell in cells]
    threads = ThreadPoolExecutor(count_available_cores())
    with closing(LocalBackend(count_available_cores())) as backend:
        try:
            yield from threads.map(partial(_verify_cell, backend, deadline), plans, cells)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _sample_cells(store: Store, methods: dict[str, str], sample_size: int, seed: int) -> pd.DataFrame:
    """Exclude user code, and the networks, which agree with aeon's only in distribution."""

    def interleave_methods(cells: pd.DataFrame) -> pd.DataFrame:
        shuffled = cells.sample(frac=1, random_state=seed)
        return shuffled.iloc[np.argsort(shuffled.groupby("method").cumcount().to_numpy(), kind="stable")]

    candidates = []
    for dataset in store.read_datasets():
        cells = store.read_cells(dataset.name)
        comparable = cells["method"].isin(methods) & (cells["engine"] == "fast") & (cells["family"] != "deep")
        comparable &= (
            (cells["status"] == "ok") & (cells["implementation"] != "user") & cells["outdated"].isna()
        )
        comparable &= ~cells["config"].str.contains('"use_pycatch22": true')  # aeon cannot call that library
        candidates.append(interleave_methods(cells[comparable]).groupby("method").head(sample_size))
    if not sum(map(len, candidates)):
        raise InputError(
            f"{store.directory} has no finished cell of the fast engine that aeon should match exactly"
        )
    return interleave_methods(pd.concat(candidates)).head(sample_size).sort_values("standalone_fit_s")


def _plan_refit(directory: Path, replay: dict[str, Any], cell: pd.Series[Any], digest: str) -> DatasetPlan:
    """Plan the cell's configuration alone on the aeon engine, and check that its data are unchanged."""
    methods = {replay["methods"][cell["method"]]: {"params": json.loads(cell["config"])}}
    file = load_grid(replay["grid"] | {"methods": methods})
    file = replace(file, directory=(directory / replay["folder"]).resolve())
    sources = [source for source in find_datasets(file)[0] if source.name == cell["dataset"]]
    plans = plan_datasets(file, sources, expand_methods(file, "aeon", isolated=True), "aeon")
    if not plans or plans[0].dataset.digest != digest:
        raise InputError(f"{cell['dataset']} is no longer the data that this run used")
    return plans[0]


def _verify_cell(
    backend: Backend, deadline: float, plan: DatasetPlan, cell: pd.Series[Any]
) -> VerificationResult:
    outcome = _refit_cell(backend, deadline, plan, cell)
    verdict, aeon_s = "out of time", None
    if outcome and outcome.status == "ok":
        verdict = "same" if np.array_equal(np.asarray(outcome.labels), cell["labels"]) else "different"
        aeon_s = outcome.fit_s
    elif outcome and outcome.status != "timeout":
        verdict = f"aeon failed: {outcome.error}"
    return VerificationResult(
        cell["dataset"],
        cell["method"],
        cell["config"],
        cell["fold"],
        verdict,
        cell["standalone_fit_s"],
        aeon_s,
    )


def _refit_cell(backend: Backend, deadline: float, plan: DatasetPlan, cell: pd.Series[Any]) -> Outcome | None:
    """Return aeon's outcome, or None if `deadline` passes first."""
    if time.monotonic() >= deadline:
        return None
    fits = plan.iterate_fits(plan.checkpoint_groups[0])
    fit = next(fit for fit in fits if (fit.split.repeat, fit.split.fold) == (cell["repeat"], cell["fold"]))
    future = backend.submit(plan.make_task(fit), TaskInput(plan.dataset.digest, plan.load_series()), Limits())
    try:
        (outcome,) = future.result(timeout=deadline - time.monotonic())
    except TimeoutError:
        return None
    assert isinstance(outcome, Outcome)
    return outcome
