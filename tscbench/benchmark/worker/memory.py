"""Meters for the peak memory of a task, above the resident memory at its start."""

import ctypes
import os
import threading
from pathlib import Path

import psutil

from tscbench.utils.hardware import MIB

_CLEAR_REFS_PATH = Path("/proc/self/clear_refs")
_STATUS_PATH = Path("/proc/self/status")


class KernelPeakMeter:
    """Reads Linux's resident-set high-water mark, which includes every spike."""

    name = "high-water mark"

    def __init__(self) -> None:
        self._malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)
        self._baseline_bytes = 0

    def reset(self) -> int:
        """Start a new measurement, and return the resident bytes."""
        # Otherwise a warm worker reuses freed pages, and reads zero.
        self._malloc_trim(0)
        _CLEAR_REFS_PATH.write_bytes(b"5")
        self._baseline_bytes = self._read_high_water_mark()
        return self._baseline_bytes

    def get_peak_mib(self) -> float:
        return max(self._read_high_water_mark() - self._baseline_bytes, 0) / MIB

    @staticmethod
    def _read_high_water_mark() -> int:
        return int(_STATUS_PATH.read_bytes().partition(b"VmHWM:")[2].split(maxsplit=1)[0]) * 1024


class SampledPeakMeter:
    """Samples the resident memory every 2 ms, and so can miss a shorter spike."""

    name = "sampled"

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._lock = threading.Lock()
        self.reset()
        threading.Thread(target=self._run_sampler, daemon=True).start()

    def reset(self) -> int:
        with self._lock:
            self._baseline_bytes = self._peak_bytes = self._process.memory_info().rss
        return self._baseline_bytes

    def get_peak_mib(self) -> float:
        with self._lock:
            self._peak_bytes = max(self._peak_bytes, self._process.memory_info().rss)
            return (self._peak_bytes - self._baseline_bytes) / MIB

    def _run_sampler(self) -> None:
        while not threading.Event().wait(0.002):
            self.get_peak_mib()


class GpuPeakMeter:
    """Measures the peak size of PyTorch's tensors on the device, from construction onwards."""

    def __init__(self) -> None:
        import torch

        self._cuda = torch.cuda
        self._cuda.reset_peak_memory_stats()
        self._baseline_bytes = self._cuda.memory_allocated()

    def get_peak_mib(self) -> float:
        return (self._cuda.max_memory_allocated() - self._baseline_bytes) / MIB


MemoryMeter = KernelPeakMeter | SampledPeakMeter


def make_memory_meter() -> MemoryMeter:
    return KernelPeakMeter() if os.access(_CLEAR_REFS_PATH, os.W_OK) else SampledPeakMeter()
