"""The worker program. It reads pickled tasks from standard input and writes results to standard output."""

import faulthandler
import os
import pickle
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cache
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import Any

import numpy as np
from joblib import parallel_config

from tscbench.benchmark.worker.evaluation import Evaluator
from tscbench.benchmark.worker.memory import make_memory_meter
from tscbench.benchmark.worker.protocol import COMPILING_MARKER_NAME
from tscbench.errors import InputError
from tscbench.plugins.tracking import DependencyTracker
from tscbench.results.outcome import Outcome

_MAX_ERROR_LENGTH = 500


def main() -> None:
    requests, replies = _detach_pipes()
    faulthandler.enable()
    warnings.simplefilter("ignore")
    evaluator, array, tracker = Evaluator(make_memory_meter()), None, None
    while requests.peek(1):
        code, pickled_task, new_input = pickle.load(requests)
        if not code:
            _mark_compilation()
        elif not tracker:
            code.activate()
            tracker = DependencyTracker(code)
        if new_input is not None:
            with tracker.pause() if tracker else nullcontext():
                array = _load_input(new_input)
        for message in _run_task(evaluator, pickled_task, array):
            reply = replace(message, code=tracker.list_dependencies(code.words)) if tracker else message
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


def _detach_pipes() -> tuple[BufferedReader, BufferedWriter]:
    """Move the pipes off descriptors 0 and 1, so that a method's printing cannot corrupt the protocol."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, sys.stdin.fileno())
    os.dup2(null, sys.stdout.fileno())
    return requests, replies


@cache
def _mark_compilation() -> None:
    """Keep a marker file while numba compiles, so that the progress display can explain the delay."""
    from numba.core import event

    class MarkerListener(event.Listener):
        marker, depth = Path(tempfile.gettempdir(), COMPILING_MARKER_NAME), 0

        def on_start(self, _: event.Event) -> None:
            self.depth += 1
            with suppress(OSError):
                self.marker.touch()

        def on_end(self, _: event.Event) -> None:
            self.depth -= 1
            if not self.depth:
                self.marker.unlink(missing_ok=True)

    event.register("numba:compile", MarkerListener())


def _load_input(source: Any) -> Any:
    """Return the array `source`, or map the file that it names, which workers on this machine share."""
    if not isinstance(source, str | Path):
        return source
    array = np.asarray(np.load(source, mmap_mode="c"))
    array.sum()  # loads every page now, so that none counts towards the fit's peak memory
    return array


def _run_task(evaluator: Evaluator, pickled_task: bytes, array: Any) -> Iterator[Any]:
    """Yield the task's messages, ending with its last result or its first failure."""
    try:
        with parallel_config(backend="sequential"):  # costs are comparable only on one thread
            yield from evaluator.run_task(pickle.loads(pickled_task), array)
    except MemoryError as error:
        yield Outcome("memory", f"out of memory: {error}")
    except SystemExit as error:
        yield Outcome("crashed", f"the method called sys.exit({error.code!r})")
    except InputError as error:
        yield Outcome("error", str(error))
    except Exception as error:
        is_gpu_memory = type(error).__name__ == "OutOfMemoryError"  # PyTorch's
        yield Outcome("memory" if is_gpu_memory else "error", _describe_exception(error))


def _describe_exception(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(str(error).split())[:_MAX_ERROR_LENGTH]
    notes = [" ".join(note.split())[:_MAX_ERROR_LENGTH] for note in getattr(error, "__notes__", [])]
    summary = f"{type(error).__name__}: {message} ({Path(frame.filename).name}:{frame.lineno})"
    return "; ".join([summary, *notes])


if __name__ == "__main__":
    main()
