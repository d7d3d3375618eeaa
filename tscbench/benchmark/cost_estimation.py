"""Estimates of the time, memory and disk space of a run's pending cells.

A `Workload` predicts the time from whatever has been measured: first by `probe_workload`, which times samples
of a few datasets, and then by the run's own tasks.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tscbench.benchmark.backends.factory import list_gpu_devices
from tscbench.benchmark.backends.local import Backend
from tscbench.benchmark.cache import ArrayCache
from tscbench.benchmark.plan import CheckpointGroup, DatasetPlan
from tscbench.benchmark.worker.protocol import FitTask, Limits, PrecomputeTask, Task, TaskInput
from tscbench.representations.base import Representation
from tscbench.representations.distance_matrix import DistanceMatrix
from tscbench.results.outcome import Outcome
from tscbench.utils.extrapolation import fit_power_law
from tscbench.utils.hardware import MIB

_CELL_OVERHEAD_S = 0.003
_BYTES_PER_CELL = 1100  # in the store and folds.csv, excluding the labels
_TYPICAL_ITERATION_COUNT = 10  # passes of a distance-based fit over the training series
_RIDGE_PENALTY = 1.0
_MAX_PROBED_GROUPS = 24  # for each method and dataset
_MIN_PROBE_S = 0.25  # a probe grows until it takes this long
_PROBE_TIMEOUT_S = 20
_POLL_INTERVAL_S = 0.25
_MAX_DEFAULT_STEPS = 600  # assumed for a cost parameter whose default depends on the data


@dataclass
class MethodEstimate:
    """One row of `run --dry-run`."""

    cell_count: int = 0
    stored_count: int = 0
    array_count: int = 0  # precomputed arrays that the pending cells need
    cached_array_count: int = 0
    peak_mib: float = 0.0
    disk_mib: float = 0.0
    note: str = ""


class CostModel:
    """The remaining time of one kind of task, on datasets of very different sizes.

    Each task has a nominal size in work units. The seconds for each unit are measured on some datasets, and
    predicted for the others by a ridge regression on the logarithms of the series count and the length. The
    regression corrects a nominal size that scales wrongly, as it must for users' methods.
    """

    def __init__(self, shapes: Sequence[tuple[int, ...]]) -> None:
        self._log_sizes = np.log([(shape[0], shape[-1]) for shape in shapes])
        self.pending_units, self._measured_units, self._measured_s = np.zeros((3, len(shapes)))

    def add_measurement(self, dataset_index: int, units: float, seconds: float) -> None:
        self._measured_units[dataset_index] += units
        self._measured_s[dataset_index] += seconds

    def predict_seconds(self) -> float:
        is_measured = self._measured_s > 0
        if not is_measured.any():
            return 0.0
        seconds, units = self._measured_s[is_measured], self._measured_units[is_measured]
        # Long tasks dominate a run's time, and fixed overheads distort short ones.
        weights = np.sqrt(seconds / seconds.max())
        features = self._log_sizes - np.average(self._log_sizes[is_measured], axis=0, weights=weights)
        weighted = features[is_measured].T * weights
        slopes = np.linalg.solve(
            weighted @ features[is_measured] + _RIDGE_PENALTY * np.eye(2), weighted @ np.log(seconds / units)
        )
        rates = np.exp(features @ slopes)
        rates *= seconds.sum() / (rates[is_measured] @ units)
        rates[is_measured] = seconds / units
        return float(rates @ self.pending_units.clip(min=0))


class Workload:
    """The pending fits and arrays of `plans`, with an estimate for each method."""

    def __init__(
        self, plans: Sequence[DatasetPlan], must_compute: Callable[[bytes], bool], cache: ArrayCache
    ) -> None:
        self.methods = {configuration.name: MethodEstimate() for configuration in plans[0].configurations}
        self.fit_counts: dict[tuple[DatasetPlan, CheckpointGroup], int] = {}
        self._dataset_indices = {plan: index for index, plan in enumerate(plans)}
        self._is_cached: dict[tuple[DatasetPlan, str | None], bool] = {}
        shapes = [plan.dataset.shape for plan in plans]
        self._fit_models: dict[str, CostModel] = defaultdict(lambda: CostModel(shapes))
        self._array_models: dict[str, CostModel] = defaultdict(lambda: CostModel(shapes))
        for plan in plans:
            for group in plan.checkpoint_groups:
                self._add_group(plan, group, must_compute, cache)

    @property
    def pending_cell_count(self) -> int:
        return sum(method.cell_count - method.stored_count for method in self.methods.values())

    def predict_seconds(self, method_name: str | None = None) -> float:
        """Return the remaining time on one core of one method, or by default of all."""
        return sum(
            model.predict_seconds()
            for models in (self._fit_models, self._array_models)
            for name, model in models.items()
            if method_name in (None, name)
        )

    def record_fit(
        self, plan: DatasetPlan, group: CheckpointGroup, seconds: float, is_probe: bool = False
    ) -> None:
        """Record the time of one fit. Unless `is_probe` is set, that fit is no longer pending."""
        model, index = self._fit_models[group.first.name], self._dataset_indices[plan]
        units = _count_fit_units(plan, group)
        model.add_measurement(index, units, seconds + _CELL_OVERHEAD_S * len(group.configurations))
        if not is_probe:
            model.pending_units[index] -= units

    def record_array(
        self,
        plan: DatasetPlan,
        group: CheckpointGroup,
        fraction: float,
        seconds: float,
        is_probe: bool = False,
    ) -> None:
        """Record the time of `fraction` of the group's array. `seconds` is 0 if it was not computed."""
        model, index = self._array_models[group.first.name], self._dataset_indices[plan]
        units = fraction * _count_array_units(plan, group.representation)
        if seconds:
            model.add_measurement(index, units, seconds)
        if not is_probe and not self._is_cached.get((plan, group.array_key)):
            model.pending_units[index] -= units

    def _add_group(
        self,
        plan: DatasetPlan,
        group: CheckpointGroup,
        must_compute: Callable[[bytes], bool],
        cache: ArrayCache,
    ) -> None:
        name, index = group.first.name, self._dataset_indices[plan]
        pending_counts = [len(fit.keys) for fit in plan.iterate_fits(group, must_compute)]
        method, cell_count = self.methods[name], len(group.configurations) * len(group.splits)
        method.cell_count += cell_count
        method.stored_count += cell_count - sum(pending_counts)
        if not pending_counts:
            return
        self.fit_counts[plan, group] = len(pending_counts)
        self._fit_models[name].pending_units[index] += len(pending_counts) * _count_fit_units(plan, group)
        method.disk_mib += sum(pending_counts) * (_BYTES_PER_CELL + 4 * len(plan.splits[0].test)) / MIB
        if group.representation and (plan, group.array_key) not in self._is_cached:
            is_cached = self._is_cached[plan, group.array_key] = str(group.array_key) in cache
            method.array_count += 1
            method.cached_array_count += is_cached
            if not is_cached:
                self._array_models[name].pending_units[index] += _count_array_units(
                    plan, group.representation
                )
                method.disk_mib += _get_array_mib(plan, group.representation)


def _count_array_units(plan: DatasetPlan, representation: Representation | None) -> float:
    shape = plan.dataset.shape
    if isinstance(representation, DistanceMatrix):
        row_count, column_count = representation.count_rows(shape), representation.count_columns(shape)
        return column_count * (row_count - column_count / 2) * shape[1] * shape[2] ** 2
    return math.prod(shape)


def _count_fit_units(plan: DatasetPlan, group: CheckpointGroup) -> float:
    (_, channel_count, length), cluster_count = plan.dataset.shape, plan.dataset.n_classes
    train_count = len(plan.splits[0].train)
    test_count = 0 if plan.grid.protocol.kind == "pooled" else len(plan.splits[0].test)
    if group.representation:
        return train_count**2 if isinstance(group.representation, DistanceMatrix) else train_count
    if group.first.method.family != "distance":
        return (train_count + test_count) * channel_count * length
    if isinstance(group.first.get_representation(cluster_count, plan.grid.seed), DistanceMatrix):
        reference_count = cluster_count if group.first.uses_few_references else train_count
        pair_count = train_count**2 / 2 + test_count * reference_count
    else:
        pair_count = (_TYPICAL_ITERATION_COUNT * train_count + test_count) * cluster_count
    return pair_count * channel_count * length**2


def _get_array_mib(plan: DatasetPlan, representation: Representation) -> float:
    shape = plan.dataset.shape
    return 8 * representation.count_rows(shape) * representation.count_columns(shape) / MIB


def probe_workload(
    workload: Workload,
    method_names: Collection[str],
    backend: Backend,
    dataset_count: int,
    on_compilation: Callable[[], None],
) -> None:
    """Time each of `method_names` on `dataset_count` datasets, and record the results in `workload`."""
    groups: dict[str, dict[DatasetPlan, list[CheckpointGroup]]] = defaultdict(lambda: defaultdict(list))
    for plan, group in workload.fit_counts:
        if group.first.name in method_names:
            groups[group.first.name][plan].append(group)
    probes: dict[DatasetPlan, _Probe] = {}
    samples = []
    for plan_groups in groups.values():
        for plan in _sample_evenly(list(plan_groups), dataset_count):
            if plan not in probes:
                probes[plan] = _Probe(plan, backend)
            samples += [(plan, group) for group in _sample_evenly(plan_groups[plan], _MAX_PROBED_GROUPS)]
    threads = ThreadPoolExecutor(backend.n_workers)
    try:
        futures = [threads.submit(probes[plan].measure_group, group) for plan, group in samples]
        while wait(futures, timeout=_POLL_INTERVAL_S).not_done:
            if backend.is_compiling():
                on_compilation()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    for (plan, group), future in zip(samples, futures, strict=True):
        array_cost, fit_cost, note = future.result()
        workload.record_fit(plan, group, fit_cost.seconds, is_probe=True)
        workload.record_array(plan, group, 1, array_cost.seconds, is_probe=True)
        method = workload.methods[group.first.name]
        method.note = method.note or note
        max_size = max(_count_memory_units(other, group) for other in groups[group.first.name])
        peak_mib = max(array_cost.peak_mib, fit_cost.peak_mib) * max_size / _count_memory_units(plan, group)
        method.peak_mib = max(method.peak_mib, peak_mib)


def _sample_evenly[Item](items: list[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _count_memory_units(plan: DatasetPlan, group: CheckpointGroup) -> float:
    """Return the quantity that the group's peak memory on this dataset is proportional to."""
    shape = plan.dataset.shape
    if group.representation:
        return shape[0] ** 2 if isinstance(group.representation, DistanceMatrix) else shape[0]
    return math.prod(shape)


class _Cost(NamedTuple):
    seconds: float
    peak_mib: float


class _ProbeFailedError(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class _Probe:
    """Runs tasks on growing samples of one dataset, and extrapolates their costs to the whole dataset."""

    def __init__(self, plan: DatasetPlan, backend: Backend) -> None:
        self._plan, self._backend = plan, backend
        self._X = plan.load_series()
        self._arrays: dict[str | None, tuple[_Cost, TaskInput]] = {}

    def measure_group(self, group: CheckpointGroup) -> tuple[_Cost, _Cost, str]:
        """Return the cost of the group's array, the cost of one fit, and a note if the probe failed."""
        array_cost, data = _Cost(0, 0), TaskInput(self._plan.dataset.digest, self._X)
        try:
            if group.representation:
                if group.array_key not in self._arrays:
                    self._arrays[group.array_key] = self._measure_array(group.representation, group)
                array_cost, data = self._arrays[group.array_key]
            task = self._plan.make_task(next(self._plan.iterate_fits(group)), self._X)
            return array_cost, self._measure_fit(task, data, group.configurations[-1].cost_parameters), ""
        except _ProbeFailedError as error:
            if error.outcome.status == "timeout":
                return array_cost, _Cost(_PROBE_TIMEOUT_S, 0), "a lower bound: its probe timed out"
            return array_cost, _Cost(0, 0), f"its probe failed: {error.outcome.error}"

    def _run_task(self, task: Task, data: TaskInput) -> Any:
        result = self._backend.submit(task, data, Limits(_PROBE_TIMEOUT_S)).result()[-1]
        if isinstance(result, Outcome) and result.status != "ok":
            raise _ProbeFailedError(result)
        return result

    def _measure_array(
        self, representation: Representation, group: CheckpointGroup
    ) -> tuple[_Cost, TaskInput]:
        """Return the cost of the whole array, and a smaller array for the fit's probe."""
        shape, rng = self._X.shape, np.random.default_rng(0)
        array_mib = 2 * _get_array_mib(self._plan, representation)
        if (seconds := representation.estimate_seconds(shape)) is not None:
            random_values = rng.normal(size=(shape[0], representation.count_columns(shape)))
            return _Cost(seconds, array_mib), TaskInput(f"random {group.array_key}", random_values)
        order, chunks = rng.permutation(len(self._X)), []

        def measure_seconds(size: int) -> float:
            sample = TaskInput(f"{self._plan.dataset.digest} {size}", self._X[order[:size]])
            chunks.append(self._run_task(PrecomputeTask(representation, 0, 1, group.first.code), sample))
            return chunks[-1].seconds

        size, seconds, _ = fit_power_law(measure_seconds, 4, representation.count_rows(shape), _MIN_PROBE_S)
        cost = _Cost(
            seconds / representation.get_cost_fraction(size, shape[0]), chunks[-1].peak_mib + array_mib
        )
        return cost, TaskInput(
            f"{size} {group.array_key}", representation.assemble_chunks([chunks[-1].values])
        )

    def _measure_fit(self, task: FitTask, data: TaskInput, cost_parameters: dict[str, Any]) -> _Cost:
        """Extrapolate in the number of series with one step, and then in the number of steps."""
        full_steps = {
            name: _MAX_DEFAULT_STEPS if value is None else value
            for name, value in cost_parameters.items()
            if value != 0
        }
        peaks_mib = []

        def measure_seconds(size: int, step_count: int = 1) -> float:
            steps = {name: min(step_count, value) for name, value in full_steps.items()}
            outcome = self._run_task(_shrink_task(task, data, size, steps), data)
            peaks_mib.append(outcome.peak_mib or 0)
            return (outcome.fit_s or 0) + (outcome.predict_s or 0)

        law = fit_power_law(measure_seconds, 4 * task.n_clusters, len(task.train), 2 * _MIN_PROBE_S)
        if (full_count := float(np.mean(list(full_steps.values()) or 1))) > 1:
            step_count = int(np.clip(2 * _MIN_PROBE_S / law.seconds, 3, max(full_count, 3)))
            seconds = measure_seconds(law.size, step_count)
            measured_count = np.mean([min(step_count, value) for value in full_steps.values()])
            if "n_init" in full_steps:  # restarts vary too much for a slope, and have no fixed cost
                step_s = seconds / measured_count
            else:
                step_s = max(seconds - law.seconds, seconds / 20) / (measured_count - 1)
            seconds += step_s * (full_count - measured_count)
            law = law._replace(seconds=seconds, exponent=max(law.exponent, 1))
        return _Cost(law.predict_seconds(len(task.train)), max(peaks_mib))


def _shrink_task(task: FitTask, data: TaskInput, train_count: int, params: dict[str, Any]) -> FitTask:
    """Return `task` on `train_count` training series, with `params` overridden, for this machine."""
    rows = np.sort(np.random.default_rng(0).permutation(len(task.train))[:train_count])
    test_count = max(1, train_count * len(task.test) // len(task.train) - 1)
    return replace(
        task,
        params=task.params | params,
        # The rows of a probe's small array are repeated to stand in for the whole array.
        train=task.train[rows] % len(data.array),
        test=task.test[:test_count] % len(data.array),
        train_classes=None if task.train_classes is None else task.train_classes[rows],
        checkpoints=(None,),
        device=task.device and ("cuda" if list_gpu_devices() else "cpu"),
    )
