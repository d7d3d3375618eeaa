"""Writing a suite's datasets to a directory."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.selection import select_by_name
from tscbench.datasets.synthetic.manifest import MANIFEST, make_manifest_row, read_manifest, write_manifest
from tscbench.datasets.synthetic.suites import read_suite
from tscbench.errors import InputError, suggest
from tscbench.utils.outputs import OutputDirectory

_BATCH_VALUE_COUNT = 200_000


def write_suite(suite: str, out: Path, only: list[str], seed: int, format: str) -> list[Path]:
    """Write the datasets of `suite` that match `only` (all, if it is empty) and list them in the manifest."""
    if format not in _WRITERS:
        raise InputError(f"unknown format '{format}'; {suggest(format, _WRITERS)}")
    members = select_by_name(read_suite(suite, Path(), seed), only)
    paths = [out / f"{member.name}.{format}" for member in members]
    rows = read_manifest(out)
    outputs = OutputDirectory(out, "generate", [MANIFEST, *(path.name for path in paths)])
    try:
        for member, path in zip(members, paths, strict=True):
            dataset = member.build()
            with outputs.stage_file(path.name) as temporary:
                _WRITERS[format](dataset, temporary)
            rows.pop(path.name, None)
            rows[path.name] = make_manifest_row(dataset, path)
    finally:
        if existing_rows := [row for file, row in rows.items() if (out / file).exists()]:
            with outputs.stage_file(MANIFEST) as temporary:
                write_manifest(temporary, existing_rows)
    return paths


def _format_rows(dataset: Dataset) -> Iterator[tuple[int, str]]:
    """Yield each label with its comma-separated values, formatted so that they read back exactly."""
    import pyarrow as pa
    import pyarrow.compute as pc

    length = dataset.X.shape[2]
    step = max(1, _BATCH_VALUE_COUNT // length)
    for start in range(0, len(dataset.X), step):
        rows = pa.FixedSizeListArray.from_arrays(dataset.X[start : start + step].ravel(), length)
        lines = pc.binary_join(rows.cast(pa.list_(pa.large_string())), pa.scalar(",", pa.large_string()))
        yield from zip(dataset.classes[start : start + step], lines.to_pylist(), strict=True)


def _write_npz(dataset: Dataset, path: Path) -> None:
    np.savez(path, X=dataset.X, y=dataset.classes)


def _write_ts(dataset: Dataset, path: Path) -> None:
    labels = " ".join(map(str, range(dataset.n_classes)))
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(
            f"@problemName {dataset.name}\n@timeStamps false\n@missing false\n@univariate true\n"
            f"@equalLength true\n@seriesLength {dataset.X.shape[2]}\n@classLabel true {labels}\n@data\n"
        )
        file.writelines(f"{values}:{label}\n" for label, values in _format_rows(dataset))


def _write_csv(dataset: Dataset, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(",".join(["label", *(f"t{step}" for step in range(dataset.X.shape[2]))]) + "\n")
        file.writelines(f"{label},{values}\n" for label, values in _format_rows(dataset))


_WRITERS: dict[str, Callable[[Dataset, Path], None]] = {"npz": _write_npz, "ts": _write_ts, "csv": _write_csv}
