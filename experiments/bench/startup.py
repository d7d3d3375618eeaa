"""The first commands after installation, which compile, beside later ones, which load compiled code."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from experiments.bench.tables import format_markdown_table, format_seconds
from experiments.bench.timing import measure_command

TITLE = "The first run, and later ones"

_CLUSTER = "cluster channels.npy --method r_clustering --k 3"
_SMOKE_GRID = "datasets: data/k2-noise05.npz\nprotocol: {folds: 2}\nmethods: [denoised_kmeans]"
# Description, command line, and the compilation cache, which is empty when it is first named.
_STEPS = [
    ("the first `run --dry-run`", "run --dry-run", "first"),
    ("the first `run`", "run --out first", "second"),
    ("the same `run` into a new directory", "run --out second", "second"),
    ("`report`", "report second --out full", "second"),
    ("`report --no-figures`", "report second --out tables --no-figures", "second"),
    ("the first `cluster --method r_clustering`", _CLUSTER, "second"),
    ("the same in a second process", _CLUSTER, "second"),
]


def measure(smoke: bool) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        np.save(directory / "channels.npy", np.random.default_rng(0).normal(size=(120, 3, 100)))
        measure_command(directory, "generate")
        if smoke:
            (directory / "grid.yaml").write_text(_SMOKE_GRID)
        rows = []
        for description, command_line, cache_name in _STEPS:
            environment = {} if smoke else {"NUMBA_CACHE_DIR": str(directory / "numba" / cache_name)}
            cpu_seconds, wall_seconds = measure_command(directory, command_line, **environment)
            rows.append(
                {
                    "command": description,
                    "CPU": format_seconds(cpu_seconds),
                    "wall": format_seconds(wall_seconds),
                }
            )
    yield format_markdown_table(
        "`run` and `report` are on the starter grid of `tscbench generate`, with a worker for each core. "
        '`cluster` has 120 series of 3 channels and 100 points. A "first" command finds none of its code in '
        "numba's cache, as after installation.",
        rows,
    )
