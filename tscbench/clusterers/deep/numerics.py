"""PyTorch's floating-point settings during a fit. Each is restored afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_DETERMINISTIC_FLOAT32 = (
    (torch.backends.cudnn, "deterministic", True),
    (torch.backends.cudnn, "benchmark", False),
    (torch.backends.cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
    (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
)


@contextmanager
def use_deterministic_float32() -> Iterator[None]:
    """Disable TF32, which rounds inputs to 11 bits, and cuDNN's algorithms whose summation order varies.

    `torch.backends.cudnn.flags` is of no use here: it raises once the caller has set `fp32_precision`.
    """
    previous_values = [getattr(backend, name) for backend, name, _ in _DETERMINISTIC_FLOAT32]
    for backend, name, value in _DETERMINISTIC_FLOAT32:
        setattr(backend, name, value)
    try:
        yield
    finally:
        for (backend, name, _), value in zip(_DETERMINISTIC_FLOAT32, previous_values, strict=True):
            setattr(backend, name, value)


@contextmanager
def flush_subnormals() -> Iterator[None]:
    """Round subnormal numbers to zero on the CPU.

    Saturated softmaxes and Adam's decaying averages produce them, and some processors handle them slowly.
    """
    for dtype in (np.float32, np.float64):
        np.finfo(dtype)  # NumPy caches its first result, which would be wrong if computed while flushing
    was_flushing = bool(torch.tensor(torch.finfo().tiny) / 2 == 0)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)
