"""The cores, memory and device available to this process, within SLURM and container limits."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, Self

import psutil

MIB = 2**20
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")

Precision = Literal["float32", "bfloat16"]


class Hardware(NamedTuple):
    """The device on which PyTorch networks train, and the precision that `precision="auto"` selects."""

    device: str = "cpu"
    precision: Precision = "float32"

    @classmethod
    def detect(cls, has_gpu: bool) -> Self:
        from llvmlite.binding import get_host_cpu_features

        if has_gpu:
            return cls("cuda")
        # Without these instructions PyTorch emulates bfloat16, which is slower than float32.
        return cls("cpu", "bfloat16" if get_host_cpu_features().get("avx512bf16") else "float32")


def count_available_cores() -> int:
    from joblib import cpu_count  # respects CPU affinity and cgroup quotas

    return cpu_count()


def get_available_memory_mib() -> float:
    return min([psutil.virtual_memory().total, *_read_cgroup_limits()]) / MIB


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits, in bytes, of this process's control group and its ancestors."""
    for line in CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers == "":  # version 2
            root, name = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        group_path = Path(group.lstrip("/"))
        for file in (root / level / name for level in (group_path, *group_path.parents)):
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                yield int(limit)
