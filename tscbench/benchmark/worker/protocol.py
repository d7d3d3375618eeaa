"""The tasks that a worker receives, and the messages that it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tscbench.contract.method import Engine, Method, Params
from tscbench.plugins.snapshot import SourceSnapshot
from tscbench.representations.base import Representation
from tscbench.results.outcome import Outcome
from tscbench.utils.arrays import Floats, Indices, Labels
from tscbench.utils.dependencies import Dependencies


@dataclass(frozen=True)
class Limits:
    timeout: float | None = None  # seconds
    memory_mib: float | None = None  # above the worker's resident memory at the start of the task


@dataclass(frozen=True, eq=False)
class TaskInput:
    """A dataset's series, or a precomputed array. A worker that already holds `key` is not sent it again."""

    key: str
    array: Floats


@dataclass(frozen=True)
class FitTask:
    """Fit on `train` and label `test`. It returns one `Outcome` per checkpoint."""

    method: Method
    engine: Engine
    params: Params
    n_clusters: int
    seed: int
    train: Indices
    test: Indices
    train_classes: Labels | None = None  # only for classifiers
    representation: Representation | None = None  # of the input; None if the input is the series
    checkpoints: tuple[int | None, ...] = (None,)  # ascending; None is a fit without snapshots
    versions: dict[str, str | None] = field(default_factory=dict)  # as in the cell's key
    device: str | None = None  # "cpu" or "cuda" for a PyTorch network, as in the cell's key
    code: SourceSnapshot | None = None
    warm_up: bool = True
    series: Floats | None = field(default=None, repr=False)  # the dataset, if the input is a TrainingMatrix

    @property
    def result_count(self) -> int:
        return len(self.checkpoints)


@dataclass(frozen=True)
class PrecomputeTask:
    """Compute chunk `index` of `count`. It returns a `PrecomputedArray`, or a failed `Outcome`."""

    representation: Representation
    index: int
    count: int
    code: SourceSnapshot | None = None
    warm_up: bool = True
    device = None
    result_count = 1


@dataclass(frozen=True)
class CallTask:
    """Call one of tscbench's functions where `code` can be imported. It returns a `ReturnValue`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    code: SourceSnapshot
    warm_up: bool = False
    device = None
    result_count = 1


@dataclass(frozen=True)
class PrecomputedArray:
    """A representation's values, or one chunk of them, with the cost of computing them."""

    values: Floats
    seconds: float
    peak_mib: float
    code: Dependencies = frozenset()


@dataclass(frozen=True)
class ReturnValue:
    value: Any
    code: Dependencies = frozenset()


@dataclass(frozen=True)
class TaskStarted:
    """Sent when the untimed preparation ends and the limits begin to apply."""

    resident_bytes: int
    is_warm_up: bool = False  # the warm-up of user code has limits too
    code: Dependencies = frozenset()


COMPILING_MARKER_NAME = "tscbench-compiling"  # a file in the worker's TMPDIR, while numba compiles

Task = FitTask | PrecomputeTask | CallTask
Result = Outcome | PrecomputedArray | ReturnValue


def describe_timeout(limits: Limits) -> str:
    return f"ran longer than the limit of {limits.timeout or 0:g} s"


def describe_memory_limit(limits: Limits) -> str:
    return f"needed more than the limit of {limits.memory_mib or 0:g} MiB"
