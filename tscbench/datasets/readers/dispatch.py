"""Choosing the reader for a file. Each is a module with `read_dataset(path, options) -> RawDataset`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pyarrow as pa

from tscbench.datasets.options import MAX_FILE_BYTES, MAX_TEXT_BYTES, ReadOptions
from tscbench.datasets.raw import RawDataset, stack_series
from tscbench.datasets.readers.discovery import SUFFIXES, get_format
from tscbench.errors import InputError

# Imported on use, because some are slow to import. Any other file is delimited text.
_BINARY_READERS = {".npz": "arrays", ".npy": "arrays", ".mat": "arrays", ".parquet": "parquet"}
_READERS = _BINARY_READERS | {".ts": "ts", ".tsf": "tsf", ".arff": "arff", ".xlsx": "excel", ".xlsm": "excel"}
_UNSUPPORTED = (".xls", ".ods", ".zip", ".gz", ".json", ".h5", ".pkl", ".pickle", ".yaml", ".yml")


def read_file(path: Path, options: ReadOptions) -> RawDataset:
    suffix, size = get_format(path), get_size(path)
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: cannot read {suffix} files; save it as one of {', '.join(SUFFIXES)}")
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if size > (limit := MAX_FILE_BYTES if suffix in _BINARY_READERS else MAX_TEXT_BYTES):
        raise InputError(f"{path}: larger than the limit of {limit / 1e9:g} GB; use a sample of it")
    raw = import_module(f"{__package__}.{_READERS.get(suffix, 'delimited')}").read_dataset(path, options)
    pa.default_memory_pool().release_unused()  # NumPy cannot use memory that Arrow's pool retains
    return split_interleaved_channels(raw, options)


def get_size(path: Path) -> int:
    """Return the bytes in a file, or in the parts of a Parquet directory."""
    return sum(file.stat().st_size for file in (path.rglob("*.parquet") if path.is_dir() else [path]))


def split_interleaved_channels(raw: RawDataset, options: ReadOptions) -> RawDataset:
    if (count := options.interleaved_channels or 1) == 1:
        return raw
    if raw.observations is not None or len(raw.series[0]) > 1:
        raise InputError(f"{raw.locate(0)}: interleaved_channels needs a whole series in each row")
    for row, values in enumerate(raw.series):
        if values.size % count:
            problem = f"{values.size} values are not a multiple of interleaved_channels={count}"
            raise InputError(f"{raw.locate(row)}: {problem}; name any other column with id, label or ignore")
    return replace(
        raw, series=stack_series([values.reshape(-1, count).T for values in raw.series]), time_index=None
    )
