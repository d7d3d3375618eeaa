"""The coordinator, which submits the pending cells' tasks to a back end and stores their outcomes."""

import itertools
import math
import queue
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial

from tscbench.benchmark.backends.local import Backend
from tscbench.benchmark.cache import ArrayCache, memory_map_array
from tscbench.benchmark.cost_estimation import Workload
from tscbench.benchmark.plan import CheckpointGroup, DatasetPlan, PendingFit
from tscbench.benchmark.progress import RunProgress
from tscbench.benchmark.worker.protocol import (
    Limits,
    PrecomputedArray,
    PrecomputeTask,
    Result,
    Task,
    TaskInput,
    describe_timeout,
)
from tscbench.representations.base import Representation
from tscbench.representations.distance_matrix import DistanceMatrix, TrainingMatrix
from tscbench.results.outcome import Outcome
from tscbench.results.store import Store
from tscbench.utils.arrays import Floats
from tscbench.utils.hardware import MIB

_COMMIT_INTERVAL_S = 0.25
_JOBS_PER_WORKER = 3  # in flight, so that no worker waits for the coordinator
_MAX_CHUNKS = 16
_MIN_SERIES_PER_CHUNK = 16
_MAX_DEFERRED_JOBS = 32  # each holds a dataset in memory


@dataclass(frozen=True)
class _Job:
    task: Task
    data: TaskInput
    limits: Limits
    on_result: Callable[[list[Result]], None]


@dataclass
class _ArrayBuild:
    """A precomputed array whose chunks are in progress, and the groups that wait for it."""

    plan: DatasetPlan
    groups: list[CheckpointGroup]
    representation: Representation
    key: str
    series: Floats
    chunks: dict[int, PrecomputedArray] = field(default_factory=dict)
    has_failed: bool = False

    @property
    def chunk_count(self) -> int:
        count_by_size = self.series.size // self.representation.values_per_chunk
        return max(1, min(count_by_size, len(self.series) // _MIN_SERIES_PER_CHUNK, _MAX_CHUNKS))

    @property
    def seconds(self) -> float:
        return sum(chunk.seconds for chunk in self.chunks.values())

    def assemble_array(self) -> PrecomputedArray:
        """Join the chunks. They are removed from `chunks`, so that each can be freed once it is copied."""
        seconds, peak_mib = self.seconds, max(chunk.peak_mib for chunk in self.chunks.values())
        dependencies = frozenset().union(*(chunk.code for chunk in self.chunks.values()))
        values = [self.chunks.pop(index).values for index in sorted(self.chunks)]
        return PrecomputedArray(self.representation.assemble_chunks(values), seconds, peak_mib, dependencies)


class _JobQueue:
    """Jobs from a queue of lazy iterators.

    The first chunk of each representation class may have to compile code, and a second worker would only wait
    for it. So the class's other chunks are deferred until one has finished, while other jobs are available.
    """

    def __init__(self) -> None:
        self.sources: deque[Iterator[_Job]] = deque()
        self._deferred: dict[type | None, deque[_Job]] = {}
        self._warm_classes: set[type | None] = {None}

    def pop_job(self) -> _Job | None:
        while self.sources and sum(map(len, self._deferred.values())) < _MAX_DEFERRED_JOBS:
            source = self.sources[0]
            if (job := next(source, None)) is None:
                self.sources.remove(source)
            elif (representation_class := _get_representation_class(job)) in self._deferred:
                self._deferred[representation_class].append(job)
            else:
                if representation_class not in self._warm_classes:
                    self._deferred[representation_class] = deque()
                return job
        return next((jobs.popleft() for jobs in self._deferred.values() if jobs), None)

    def mark_finished(self, job: _Job) -> None:
        representation_class = _get_representation_class(job)
        self._warm_classes.add(representation_class)
        if jobs := self._deferred.pop(representation_class, None):
            self.sources.appendleft(jobs.popleft() for _ in range(len(jobs)))


def _get_representation_class(job: _Job) -> type | None:
    return type(job.task.representation) if isinstance(job.task, PrecomputeTask) else None


def _uses_matrix(group: CheckpointGroup) -> bool:
    return isinstance(group.representation, DistanceMatrix)


class Coordinator:
    """Computes pending cells. Datasets are loaded on demand, so memory does not grow with their number."""

    def __init__(
        self,
        store: Store,
        array_cache: ArrayCache,
        must_compute: Callable[[bytes], bool],
        workload: Workload,
        progress: RunProgress,
    ) -> None:
        self._store, self._array_cache, self._must_compute = store, array_cache, must_compute
        self._workload, self._progress = workload, progress
        self._jobs = _JobQueue()

    def compute_cells(
        self, plans: Iterable[DatasetPlan], backend: Backend, on_compilation: Callable[[], None]
    ) -> None:
        self._jobs.sources.extend(map(self._iterate_dataset_jobs, plans))
        in_flight: dict[Future[list[Result]], _Job] = {}
        finished: queue.SimpleQueue[Future[list[Result]]] = queue.SimpleQueue()
        last_commit_time = time.monotonic()
        try:
            while True:
                while len(in_flight) < backend.n_workers * _JOBS_PER_WORKER and (job := self._jobs.pop_job()):
                    future = backend.submit(job.task, job.data, job.limits)
                    in_flight[future] = job
                    future.add_done_callback(finished.put)
                if not in_flight:
                    return
                try:
                    future = finished.get(timeout=_COMMIT_INTERVAL_S)
                except queue.Empty:
                    pass
                else:
                    job = in_flight.pop(future)
                    self._jobs.mark_finished(job)
                    job.on_result(future.result())
                if time.monotonic() - last_commit_time >= _COMMIT_INTERVAL_S:
                    self._store.commit()
                    last_commit_time = time.monotonic()
                    if backend.is_compiling():
                        on_compilation()
        finally:
            self._store.commit()

    def _iterate_dataset_jobs(self, plan: DatasetPlan) -> Iterator[_Job]:
        """Yield the jobs for precomputed arrays first, since other fits wait for them."""
        load_series = cache(plan.load_series)
        groups_by_key: dict[str | None, list[CheckpointGroup]] = {}
        # Feature tables precede distance matrices, because their first use compiles for longer.
        for group in sorted(plan.checkpoint_groups, key=_uses_matrix):
            if any(plan.iterate_fits(group, self._must_compute)):
                groups_by_key.setdefault(group.array_key, []).append(group)
        for key, groups in groups_by_key.items():
            if not key or not (representation := groups[0].representation):
                continue
            if array := self._array_cache.load_array(key):
                self._workload.record_array(plan, groups[0], fraction=1, seconds=0)
                series = load_series() if isinstance(representation, TrainingMatrix) else None
                yield from self._iterate_array_fit_jobs(plan, groups, array, series)
            else:
                yield from self._iterate_chunk_jobs(
                    _ArrayBuild(plan, groups, representation, key, load_series())
                )
        for fit in self._iterate_fits(plan, groups_by_key.get(None, [])):
            data = TaskInput(plan.dataset.digest, load_series())
            yield _Job(plan.make_task(fit), data, plan.limits, partial(self._save_outcomes, plan, fit, None))

    def _iterate_chunk_jobs(self, build: _ArrayBuild) -> Iterator[_Job]:
        data = TaskInput(build.plan.dataset.digest, build.series)
        for index in itertools.takewhile(lambda _: not build.has_failed, range(build.chunk_count)):
            task = PrecomputeTask(build.representation, index, build.chunk_count, build.groups[0].first.code)
            yield _Job(task, data, build.plan.limits, partial(self._collect_chunk, build, index))

    def _collect_chunk(self, build: _ArrayBuild, index: int, results: list[Result]) -> None:
        if build.has_failed:
            return
        (result,), plan = results, build.plan
        if isinstance(result, PrecomputedArray):
            build.chunks[index] = result
            self._workload.record_array(plan, build.groups[0], 1 / build.chunk_count, result.seconds)
            self._progress.count_task(0, result.seconds)
            if build.seconds > (plan.limits.timeout or math.inf):
                result = Outcome("timeout", describe_timeout(plan.limits), code=result.code)
        if isinstance(result, Outcome):
            self._fail_array(build, result)
        elif len(build.chunks) == build.chunk_count:
            array = build.assemble_array()
            self._array_cache.save_array(build.key, array)
            # These fits go first, so that the array can be freed soon.
            self._jobs.sources.appendleft(
                self._iterate_array_fit_jobs(plan, build.groups, array, build.series)
            )

    def _fail_array(self, build: _ArrayBuild, outcome: Outcome) -> None:
        """Give `outcome` to every pending cell that needs the array."""
        build.has_failed = True
        remaining_fraction = 1 - len(build.chunks) / build.chunk_count
        self._workload.record_array(build.plan, build.groups[0], remaining_fraction, seconds=0)
        failure = replace(outcome, error=f"shared stage: {outcome.error}")
        for fit in self._iterate_fits(build.plan, build.groups):
            self._save_outcomes(build.plan, fit, None, [failure] * len(fit.keys))

    def _iterate_array_fit_jobs(
        self, plan: DatasetPlan, groups: list[CheckpointGroup], array: PrecomputedArray, series: Floats | None
    ) -> Iterator[_Job]:
        array = memory_map_array(array, self._store.directory)
        data = TaskInput(str(groups[0].array_key), array.values)
        return (
            _Job(
                plan.make_task(fit, series), data, plan.limits, partial(self._save_outcomes, plan, fit, array)
            )
            for fit in self._iterate_fits(plan, groups)
        )

    def _iterate_fits(self, plan: DatasetPlan, groups: list[CheckpointGroup]) -> Iterator[PendingFit]:
        return (fit for group in groups for fit in plan.iterate_fits(group, self._must_compute))

    def _save_outcomes(
        self, plan: DatasetPlan, fit: PendingFit, array: PrecomputedArray | None, results: list[Result]
    ) -> None:
        seconds = 0.0
        for key, outcome in zip(fit.keys, results, strict=True):
            assert isinstance(outcome, Outcome)
            if array:
                outcome.code |= array.code
            if outcome.status == "ok":
                _add_standalone_costs(outcome, plan, fit, array)
                seconds = (outcome.fit_s or 0.0) + (outcome.predict_s or 0.0)
            elif outcome.status in ("timeout", "memory"):
                outcome.details["limits"] = asdict(plan.limits)
            if outcome.status == "timeout" and bool(array) == bool(fit.group.representation):
                seconds = plan.limits.timeout or 0.0  # the fit itself timed out, not its array
            self._store.save_outcome(key, outcome)
        self._workload.record_fit(plan, fit.group, seconds)
        self._progress.count_task(len(fit.keys), seconds)


def _add_standalone_costs(
    outcome: Outcome, plan: DatasetPlan, fit: PendingFit, array: PrecomputedArray | None
) -> None:
    """Add the training series' share of `array` to the fit's own costs."""
    outcome.shared_s, outcome.standalone_fit_s = 0.0, outcome.fit_s or 0.0
    outcome.cost_basis = "estimated" if array or len(fit.keys) > 1 else "measured"
    if array and fit.group.representation:
        fraction = fit.group.representation.get_cost_fraction(len(fit.split.train), plan.dataset.shape[0])
        outcome.shared_s = array.seconds
        outcome.standalone_fit_s += array.seconds * fraction
        outcome.peak_mib = max(outcome.peak_mib or 0.0, array.peak_mib) + array.values.nbytes * fraction / MIB
