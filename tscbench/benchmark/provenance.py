"""The record of how a run was made: its grid, versions and machine."""

import os
import platform
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from tscbench.benchmark.grid.expansion import MethodConfiguration
from tscbench.benchmark.grid.schema import GridFile
from tscbench.contract.method import Engine
from tscbench.utils.dependencies import get_version
from tscbench.utils.hardware import count_available_cores, get_available_memory_mib
from tscbench.utils.text import format_count


def describe_machine() -> str:
    return (
        f"{platform.system()} {platform.machine()} ({get_host_cpu_name()}), "
        f"{format_count(count_available_cores(), 'core')}, {get_available_memory_mib() / 1024:.0f} GiB"
    )


def build_provenance(
    file: GridFile,
    configurations: Sequence[MethodConfiguration],
    engine: Engine,
    isolated: bool,
    scheduler: str,
    run_directory: Path,
) -> dict[str, Any]:
    """Return the store's `provenance` record. Its keys are persisted, so they must not be renamed."""
    versions = {
        "tscbench": get_version("tscbench"),
        "python": platform.python_version(),
        "numba": get_version("numba"),
    }
    for configuration in configurations:
        versions |= {library: version for library, version in configuration.versions.items() if version}
    methods = {configuration.name: configuration.method for configuration in configurations}
    entries = file.grid.methods
    machine_note = "" if scheduler in ("local", "dask") else " (the coordinator; fits ran on a cluster)"
    dataset_directory = file.get_base_directory(("datasets",)).resolve()
    return {
        "name": file.name,
        "grid": file.document.text,
        "seed": file.grid.seed,
        "engine": engine,
        "protocol": file.grid.protocol.model_dump(),
        "isolated": isolated,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions,
        "machine": describe_machine() + machine_note,
        "display_names": {name: entry.display_name for name, entry in entries.items() if entry.display_name},
        "ablations": {name: entry.ablation_of for name, entry in entries.items() if entry.ablation_of},
        "_definitions": {configuration.name: configuration.definition for configuration in configurations},
        "_registered": {name: method.name for name, method in methods.items()},
        "_identities": {name: " ".join(method.identity) for name, method in methods.items()},
        # For `verify`, which loads the datasets again.
        "_replay": {
            "folder": os.path.relpath(dataset_directory, run_directory.resolve()),
            "grid": file.grid.model_dump(
                mode="json", exclude_unset=True, exclude={"methods", "slurm", "traits"}
            ),
            "methods": {name: method.name for name, method in methods.items() if method.reference_builder},
        },
    }
