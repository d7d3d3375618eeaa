"""Every command, on a small and a large input."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from experiments.bench.tables import format_markdown_table, format_seconds
from experiments.bench.timing import measure_command

TITLE = "Every command"

_SHAPES = [(120, 100), (3000, 250)]  # series, points
_SUITE = "params: {{classes: 3, size: {}, length: {}, cycles: 5, phase: 0.1}}\ngrid: {{noise: [1, 2, 4]}}"
_GRID = """
datasets: data
protocol: {folds: 3}
methods:
  kmeans: {params: {distance: euclidean, n_init: 2}}
  catch22: {grid: {catch24: [true, false]}}
  denoised_kmeans:
"""
_COMMAND_LINES = (
    "--help",
    "methods",
    "generate --suite suite.yaml --format csv",
    "inspect data/k3-noise01.csv",
    "run --dry-run --jobs 1",
    "run --jobs 1",
    "report",
    "verify results/grid --sample 2",
    "clear-cache",
    "cluster data/k3-noise01.csv",
    "anomalies data/k3-noise01.csv data/k3-noise02.csv --types 1",
)


def measure(smoke: bool) -> Iterator[str]:
    rows = {line: {"command": f"`{_abbreviate_command(line)}`"} for line in _COMMAND_LINES}
    for n_series, length in [(30, 50)] if smoke else _SHAPES:
        with tempfile.TemporaryDirectory() as name:
            directory, shape = Path(name), f"{n_series:,} × {length:,}"
            (directory / "suite.yaml").write_text(_SUITE.format(n_series, length))
            (directory / "grid.yaml").write_text(_GRID)
            for line, row in rows.items():
                timing = measure_command(directory, line)
                row[f"{shape}, CPU"] = format_seconds(timing.cpu_seconds)
                row[f"{shape}, wall"] = format_seconds(timing.wall_seconds)
    yield format_markdown_table(
        "Whole processes, with start-up and workers. The grid has three CSV datasets of the size shown "
        "(series × points), three folds and four quick configurations. `inspect` and `cluster` read one "
        "dataset, and `anomalies` tests one against another.",
        rows.values(),
    )


def _abbreviate_command(line: str) -> str:
    return line if line.startswith("run") else line.split()[0]
