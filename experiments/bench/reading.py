"""Reading each file format, beside pandas or aeon, and cutting long recordings into days."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from experiments.bench.tables import format_markdown_table, format_seconds
from experiments.bench.timing import measure_cpu_seconds
from tscbench import load_dataset

TITLE = "Reading data"

type Reader = Callable[[str], object]
_DATE_FORMATS = {"ISO": "%Y-%m-%d %H:%M", "US, 12-hour": "%m/%d/%Y %I:%M %p"}


def measure(smoke: bool) -> Iterator[str]:
    n_series, length, meter_count, day_count = (20, 30, 3, 20) if smoke else (2000, 1000, 100, 1826)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        files = _write_formats(directory, n_series, length) | _write_dates(directory, n_series * length // 10)
        yield format_markdown_table(
            f"Reading {n_series:,} series of {length:,} points, unless the row says otherwise. The peer is "
            "aeon's loader for its formats, and otherwise pandas, which is told the delimiter, the layout "
            "and the date format.",
            (_compare_readers(description, *file) for description, file in files.items()),
        )
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            yield format_markdown_table(
                f"Reading {day_count:,} days of half-hourly values from {meter_count} meters, and cutting "
                "them into days, in a new process.",
                pool.map(
                    _measure_day_segments,
                    *zip(*_write_meters(directory, meter_count, day_count), strict=True),
                ),
            )


def _compare_readers(description: str, path: Path, peer: Reader) -> dict[str, str]:
    row = {"file": description}
    for name, read in (("tscbench", load_dataset), ("peer", peer)):
        read(str(path))  # triggers imports
        row[name] = format_seconds(measure_cpu_seconds(read, str(path)))
    return row


def _write_formats(directory: Path, n_series: int, length: int) -> dict[str, tuple[Path, Reader]]:
    """Write one dataset in each format. Return each file with the peer's reader, by description."""
    from aeon.datasets import load_from_arff_file, load_from_ts_file, load_from_tsv_file

    X = np.random.default_rng(0).normal(size=(n_series, length)).round(6)
    wide = pd.DataFrame(X).add_prefix("t").assign(label=np.arange(n_series) % 3)
    wide_csv = wide.to_csv(index=False, lineterminator="\n")
    csv_body = wide_csv.split("\n", 1)[1]
    rows = [line.rsplit(",", 1) for line in csv_body.split()]
    attributes = "".join(f"@attribute t{index} numeric\n" for index in range(length))
    texts = {
        "wide.csv": wide_csv,
        "commas.csv": wide_csv.replace(",", ";").replace(".", ","),
        "ucr.tsv": "".join(f"{label},{values}\n" for values, label in rows).replace(",", "\t"),
        "wide.ts": "@problemName x\n@univariate true\n@classLabel true 0 1 2\n@data\n"
        + "".join(f"{values}:{label}\n" for values, label in rows),
        "wide.arff": f"@relation x\n{attributes}@attribute target {{0,1,2}}\n@data\n{csv_body}",
    }
    for name, text in texts.items():
        (directory / name).write_text(text)
    long = pd.DataFrame(X).rename_axis("id").reset_index().melt("id", var_name="time").astype({"time": int})
    long.to_csv(directory / "long.csv", index=False)
    long.to_parquet(directory / "long.parquet")
    wide.to_parquet(directory / "wide.parquet")
    wide[: max(n_series // 10, 6)].to_excel(directory / "wide.xlsx", index=False)
    pivot = partial(pd.DataFrame.pivot, index="id", columns="time", values="value")
    files: dict[str, tuple[str, Reader]] = {
        "CSV, a series per row": ("wide.csv", pd.read_csv),
        "the same with decimal commas": ("commas.csv", partial(pd.read_csv, sep=";", decimal=",")),
        "CSV, long": ("long.csv", lambda path: pivot(pd.read_csv(path))),
        "UCR `.tsv`": ("ucr.tsv", load_from_tsv_file),
        "`.ts`": ("wide.ts", load_from_ts_file),
        "`.arff`": ("wide.arff", load_from_arff_file),
        "Parquet, a series per row": ("wide.parquet", pd.read_parquet),
        "Parquet, long": ("long.parquet", lambda path: pivot(pd.read_parquet(path))),
        "Excel, a tenth of the series": ("wide.xlsx", pd.read_excel),
    }
    return {description: (directory / name, peer) for description, (name, peer) in files.items()}


def _write_dates(directory: Path, row_count: int) -> dict[str, tuple[Path, Reader]]:
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(row_count, 2)).round(6),
        index=pd.date_range("2031-01-13", periods=row_count, freq="30min", name="time"),
        columns=["a", "b"],
    )
    files: dict[str, tuple[Path, Reader]] = {}
    for index, (name, date_format) in enumerate(_DATE_FORMATS.items()):
        frame.to_csv(path := directory / f"dates{index}.csv", date_format=date_format)
        peer = partial(pd.read_csv, parse_dates=["time"], date_format=date_format)
        files[f"CSV, 2 series at {row_count:,} dates ({name})"] = path, peer
    return files


def _write_meters(directory: Path, meter_count: int, day_count: int) -> Iterator[tuple[str, Path]]:
    times = pa.array(pd.date_range("2021-01-01", periods=48 * day_count, freq="30min").astype(str))
    X = np.random.default_rng(0).gamma(2, 0.3, (meter_count, len(times))).round(3)
    ids = [f"M{index:08d}" for index in range(meter_count)]
    time_indices, meter_indices = np.divmod(np.arange(X.size), meter_count)
    tables = {
        "a series per column": {"timestamp": times, **dict(zip(ids, X, strict=True))},
        "long": {
            "id": pa.array(ids).take(meter_indices),
            "timestamp": times.take(time_indices),
            "kwh": X.T.ravel(),
        },
    }
    for layout, columns in tables.items():
        path = directory / f"meters, {layout}.csv"
        pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))
        yield f"CSV, {layout} ({path.stat().st_size / 1e6:.0f} MB)", path


def _measure_day_segments(description: str, path: Path) -> dict[str, str]:
    start_time = time.process_time()
    load_dataset(path, period="day")
    seconds = time.process_time() - start_time
    # Linux only. Unlike ru_maxrss, this high-water mark is not inherited from the parent process.
    peak_kib = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return {
        "file": description,
        "time": format_seconds(seconds),
        "peak memory": f"{peak_kib / 1024:,.0f} MiB",
    }
