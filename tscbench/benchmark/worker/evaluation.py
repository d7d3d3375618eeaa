"""Execution and measurement of one task, inside a worker."""

import json
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np

from tscbench.benchmark.worker.memory import GpuPeakMeter, MemoryMeter
from tscbench.benchmark.worker.protocol import (
    CallTask,
    FitTask,
    PrecomputedArray,
    PrecomputeTask,
    Result,
    ReturnValue,
    Task,
    TaskStarted,
)
from tscbench.contract.building import build_estimator, get_parameters, load_builder
from tscbench.contract.dissimilarity import compute_dissimilarities, compute_silhouette, defines_dissimilarity
from tscbench.contract.hooks import HasDetails, HasImplementation
from tscbench.contract.method import Params
from tscbench.contract.staged import StagedEstimator
from tscbench.distances.base import remap_error_indices
from tscbench.errors import InputError
from tscbench.plugins.objects import unpickle_objects
from tscbench.plugins.parameters import SEED_PARAMETERS
from tscbench.representations.distance_matrix import DistanceMatrix, ReferenceDistances
from tscbench.results.outcome import Outcome
from tscbench.utils.arrays import Floats, validate_labels
from tscbench.utils.dependencies import get_version

_WARM_UP_SERIES_COUNTS = (12, 200)  # the second is for a user's method that rejects the first
_WARM_UP_LENGTH = 64
_MAX_CACHED_MATRIX_SERIES = 600


class Evaluator:
    """Runs tasks, and remembers which of them this process has already warmed up for."""

    def __init__(self, meter: MemoryMeter) -> None:
        self._meter = meter
        self._warm_up_keys: set[object] = set()
        self._euclidean_cache: tuple[Any, Any] = (None, None)  # an input array, and its distance matrix
        self._reference_cache: tuple[Any, ...] = (None, None, None)  # an input array, test indices, distances

    def run_task(self, task: Task, array: Floats) -> Iterator[TaskStarted | Result]:
        if isinstance(task, CallTask):
            yield TaskStarted(self._meter.reset())
            yield ReturnValue(task.function(*task.arguments))
            return
        warm_up_key = _make_warm_up_key(task, array)
        if isinstance(task, FitTask):
            _check_versions(task)
            _check_device(task)
        task = _unpickle_task(task)
        if task.warm_up and warm_up_key not in self._warm_up_keys:
            self._warm_up_keys.add(warm_up_key)
            yield from self._warm_up(task, array)
        yield from self._execute_task(task, array)

    def _execute_task(self, task: FitTask | PrecomputeTask, array: Floats) -> Iterator[TaskStarted | Result]:
        return self._run_fit(task, array) if isinstance(task, FitTask) else self._compute_chunk(task, array)

    def _warm_up(self, task: FitTask | PrecomputeTask, array: Floats) -> Iterator[TaskStarted]:
        """Run the task on a tiny input, so that its imports and compilation are not timed."""
        if isinstance(task, FitTask):
            accepted = get_parameters(load_builder(task.method, task.engine))
            overrides = {
                name: value for name, value in task.method.warm_up_params.items() if name in accepted
            }
            task = replace(task, params=task.params | overrides, checkpoints=(None,))
        if task.code:
            yield TaskStarted(self._meter.reset(), is_warm_up=True)
        elif array.ndim == 3:
            array = array[:, :, :_WARM_UP_LENGTH]  # not for user code, which may require the real length
        for series_count in _WARM_UP_SERIES_COUNTS if task.code else _WARM_UP_SERIES_COUNTS[:1]:
            with suppress(Exception, SystemExit):  # the real task reports any real error
                list(self._execute_task(*_shrink_task(task, array, series_count)))
                return

    def _compute_chunk(self, task: PrecomputeTask, X: Floats) -> Iterator[TaskStarted | PrecomputedArray]:
        yield TaskStarted(self._meter.reset())
        start = perf_counter()
        values = np.asarray(task.representation.compute_chunk(X, task.index, task.count))
        yield PrecomputedArray(values, perf_counter() - start, self._meter.get_peak_mib())

    def _run_fit(self, task: FitTask, array: Floats) -> Iterator[TaskStarted | Outcome]:
        # Before construction, which may draw initial weights.
        if task.code:
            seed_user_code(task.seed, task.params)
        else:
            _seed_python_generators(task.seed)
        estimator = build_estimator(task.method, task.engine, task.params, task.n_clusters, task.seed)
        implementation = task.method.get_implementation(task.engine)
        if isinstance(estimator, HasImplementation):
            implementation = estimator.implementation
        stages = StagedEstimator.from_estimator(estimator) if task.representation or task.code else None
        staged = StagedEstimator(
            task.representation, stages.final_estimator if stages and task.representation else estimator
        )
        is_pooled = np.array_equal(task.train, task.test)
        train = staged.select_inputs(array, task.train, task.train)
        needs_test_input = not is_pooled and task.series is None
        test = staged.select_inputs(array, task.test if needs_test_input else task.test[:0], task.train)
        # A distance function's invalid value has dataset indices only if it was called on pairs of series.
        is_pairwise = stages and not task.representation and isinstance(stages.representation, DistanceMatrix)

        gpu_meter = GpuPeakMeter() if task.device == "cuda" else None
        yield TaskStarted(self._meter.reset())
        fit_s, peak_mib, start = 0.0, 0.0, perf_counter()
        snapshots = _fit_checkpoints(staged.final_estimator, train, task)
        for _ in task.checkpoints:
            with remap_error_indices(task.train, task.train) if is_pairwise else nullcontext():
                fitted = next(snapshots)
            fit_s += perf_counter() - start
            peak_mib = max(peak_mib, self._meter.get_peak_mib())
            start = perf_counter()
            with remap_error_indices(task.test, task.train) if is_pairwise else nullcontext():
                labels = fitted.labels_ if is_pooled else self._predict_labels(fitted, array, test, task)
                labels = validate_labels(labels, len(task.test))
            predict_s = perf_counter() - start
            details = fitted.details_ if isinstance(fitted, HasDetails) else {}
            if gpu_meter:
                details = details | {"peak_gpu_mib": round(gpu_meter.get_peak_mib(), 1)}
            yield Outcome(
                "ok",
                labels=labels,
                implementation=implementation,
                fit_s=fit_s,
                predict_s=predict_s,
                peak_mib=peak_mib,
                silhouette=self._compute_silhouette(fitted, array, train, task),
                details=json.loads(json.dumps(details, default=_encode_json)) | {"memory": self._meter.name},
            )
            start = perf_counter()

    def _predict_labels(self, fitted: Any, array: Floats, test: Floats, task: FitTask) -> Any:
        """Label the test series. With a `TrainingMatrix`, compute only their distances to the references."""
        if task.series is None or not isinstance(task.representation, DistanceMatrix):
            return fitted.predict(test)
        cached_array, cached_test, distances = self._reference_cache
        if cached_array is not array or not np.array_equal(cached_test, task.test):
            distances = ReferenceDistances(task.representation.distance, task.series, task.test)
            self._reference_cache = (array, task.test, distances)
        return fitted.predict_from_references(
            distances.compute_columns(task.train[fitted.get_reference_indices()])
        )

    def _compute_silhouette(self, fitted: Any, array: Floats, train: Floats, task: FitTask) -> float | None:
        """Score the training labels in the method's own space, on the same sample for every configuration."""
        if task.method.supervised:
            return None
        labels = validate_labels(fitted.labels_, len(train))
        rows, sample_size = np.arange(len(train)), task.method.silhouette_sample_size
        if len(rows) > sample_size:
            rows = np.random.default_rng(task.seed).choice(rows, sample_size, replace=False)
        if defines_dissimilarity(fitted) or task.representation or len(array) > _MAX_CACHED_MATRIX_SERIES:
            matrix = StagedEstimator(task.representation, fitted).compute_dissimilarities(train, rows)
        else:
            if self._euclidean_cache[0] is not array:
                self._euclidean_cache = (array, compute_dissimilarities(None, array))
            matrix = self._euclidean_cache[1][task.train[rows]][:, task.train[rows]]
        return compute_silhouette(matrix, labels[rows])


def _check_versions(task: FitTask) -> None:
    for library, version in task.versions.items():
        if get_version(library) != version:
            raise InputError(f"this worker has {library} {get_version(library)}, but the run has {version}")


def _check_device(task: FitTask) -> None:
    """Raise `InputError` unless PyTorch would use the device that the cell's key names."""
    if task.device is None:
        return
    import torch

    if task.device == "cuda":
        try:
            torch.cuda.init()
        except (RuntimeError, AssertionError) as error:  # such as a driver that is too old for this build
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"this fit needs a GPU, and PyTorch cannot use one here: {cause}") from None
    elif torch.cuda.is_available():
        raise InputError(
            "this worker has a GPU that it did not declare; start it with --resources GPU=1, "
            "or hide the GPU with CUDA_VISIBLE_DEVICES="
        )


def _unpickle_task(task: FitTask | PrecomputeTask) -> FitTask | PrecomputeTask:
    task = replace(task, representation=unpickle_objects(task.representation))
    return replace(task, params=unpickle_objects(task.params)) if isinstance(task, FitTask) else task


def _make_warm_up_key(task: FitTask | PrecomputeTask, array: Floats) -> object:
    """Return a value that is equal for tasks which need the same imports and compiled code."""
    channel_count = array.shape[1] if array.ndim == 3 else None
    if isinstance(task, PrecomputeTask):
        return repr(task.representation), channel_count
    params = {name: value for name, value in task.params.items() if name not in task.method.warm_up_params}
    return task.method.name, repr(params), task.representation is None, channel_count


def _shrink_task(
    task: FitTask | PrecomputeTask, array: Floats, series_count: int
) -> tuple[FitTask | PrecomputeTask, Floats]:
    if isinstance(task, PrecomputeTask):
        return replace(task, index=0, count=1), array[: series_count // 3].copy()
    rows = task.train[np.linspace(0, len(task.train) - 1, min(series_count, len(task.train))).astype(int)]
    if not task.representation:
        array, rows = array[rows], np.arange(len(rows))
    classes = None if task.train_classes is None else np.arange(len(rows)) % 2
    return replace(task, n_clusters=2, train=rows, test=rows[:2], train_classes=classes), array


def _fit_checkpoints(estimator: Any, train: Floats, task: FitTask) -> Iterator[Any]:
    """Yield the fitted estimator once for each of the task's checkpoints."""
    if task.checkpoints != (None,):
        yield from estimator.fit_snapshots(train, task.train_classes, task.checkpoints)
    else:
        estimator.fit(train, *([] if task.train_classes is None else [task.train_classes]))
        yield estimator


def seed_user_code(seed: int, params: Params) -> None:
    """Seed every global generator that user code may draw from, following any seed in `params`."""
    seed = _derive_global_seed(seed, params)
    _seed_python_generators(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
    if "numba" in sys.modules:
        _compile_numba_seeder()(seed)


def _seed_python_generators(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


def _derive_global_seed(default_seed: int, params: Params) -> int:
    """Return the estimator's own seed, mixed with any seeds that the parameters give to its components."""
    seeds = {
        name: int(value) % 2**32
        for name, value in sorted(params.items())
        if name.rpartition("__")[2] in SEED_PARAMETERS and isinstance(value, Integral)
    }
    values = list(seeds.values()) if seeds.keys() & set(SEED_PARAMETERS) else [default_seed, *seeds.values()]
    return values[0] if len(values) == 1 else int(np.random.SeedSequence(values).generate_state(1)[0])


@cache
def _compile_numba_seeder() -> Callable[[int], None]:
    """numba has its own generators, which only compiled code can seed."""
    from numba import njit

    return njit(lambda seed: (np.random.seed(seed), random.seed(seed)))


def _encode_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
