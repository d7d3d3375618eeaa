"""Arrays in memory, in NumPy's .npy and .npz files, and in MATLAB's .mat files."""

import math
import zipfile
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy
from numpy.typing import NDArray

from tscbench.datasets.options import NO_COLUMN, ReadOptions, check_value_count
from tscbench.datasets.raw import RawDataset, stack_channels
from tscbench.errors import Advice, InputError, suggest
from tscbench.utils.text import format_list

# For each option, the default names of its array.
_DEFAULT_NAMES = {
    "value": ("x",),
    "label": ("y", "label", "labels", "class", "target"),
    "id": ("id", "ids"),
    "group": ("groups",),
}


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    try:
        if path.suffix.lower() == ".mat":
            return _read_matlab(path, options)
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                X = _read_npy(file, str(path))
            return read_arrays(
                str(path), X.T if options.layout == "columns" and X.ndim == 2 else X, copy=None
            )
        with zipfile.ZipFile(path) as archive:
            members = {name.removesuffix(".npy"): name for name in archive.namelist()}
            return _select_arrays(
                path,
                members,
                lambda name: _read_npy(archive.open(members[name]), f"{path}, array {name}"),
                options,
            )
    except InputError:
        raise
    except Exception as error:  # these libraries raise zip, zlib, type and value errors on a damaged file
        kind = "MATLAB file of version 7 or below" if path.suffix.lower() == ".mat" else "NumPy file"
        raise InputError(f"{path}: not a readable {kind}: {error!s:.200}") from None


def read_arrays(
    source: str, X: Any, y: Any = None, ids: Any = None, groups: Any = None, copy: bool | None = True
) -> RawDataset:
    """Validate `X`, which is an array or a list of series of any lengths, and the arrays that describe it."""

    def locate(row: int) -> str:
        return f"{source}, X[{row}]"

    if isinstance(X, pd.DataFrame) and isinstance(
        X.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex
    ):
        raise InputError(f"{source}: X has a time index, but its rows must be series; use load_dataset(X)")
    if isinstance(X, list | tuple) and len(X):
        raw = stack_channels([list(_validate_series([x], source, True)[0]) for x in X], locate)
    else:
        raw = RawDataset(_validate_series(X, source, copy), locate)
    arrays = {"labels": y, "ids": ids, "groups": groups}
    y, ids, groups = (
        _validate_per_series(a, len(raw.series), f"{source}: the {noun}") for noun, a in arrays.items()
    )
    return replace(raw, y=y, ids=ids, groups=groups)


def _validate_series(values: Any, source: str, copy: bool | None) -> NDArray[np.float64]:
    try:
        X = np.asarray(values)
    except ValueError:
        raise InputError(f"{source}: the channels of a series differ in length") from None
    if X.dtype.kind not in "biuf":
        raise InputError(f"{source}: the series must be real numbers, not {X.dtype}")
    if X.ndim not in (2, 3) or X.size == 0:
        raise InputError(f"{source}: expected series × time or series × channels × time, got shape {X.shape}")
    check_value_count(X.size, source)
    is_univariate = X.ndim == 2 or X.shape[2] == 1  # Keras and tslearn put the channel last
    return np.array(X.reshape(len(X), 1, -1) if is_univariate else X, np.float64, order="C", copy=copy)


def _validate_per_series(values: Any, count: int, subject: str) -> NDArray[Any] | None:
    if values is None:
        return None
    array = np.asarray(values)
    if array.shape not in ((count,), (count, 1), (1, count)):
        raise InputError(f"{subject} have shape {array.shape}, but there are {count} series")
    array = array.reshape(count)
    if (is_missing := pd.isna(array)).any():
        raise InputError(f"{subject} lack a value for X[{is_missing.argmax()}]")
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "backslashreplace")
    return np.array(array.tolist()) if array.dtype.kind == "O" else array


def _select_arrays(
    path: Path, names: Collection[str], load: Callable[[str], Any], options: ReadOptions
) -> RawDataset:
    """Load the arrays that the options or their default names select."""
    selected: dict[str, str | None] = {}
    for option, defaults in _DEFAULT_NAMES.items():
        provided = getattr(options, option)
        name = provided[0] if provided and isinstance(provided, list) else provided
        if name and name != NO_COLUMN and name not in names:
            raise InputError(f"{path}: no array '{name}' for the {option} option; {suggest(name, names)}")
        selected[option] = next((n for n in names if (n == name if name else n.lower() in defaults)), None)
    unused = [name for name in names if name not in selected.values()]
    if selected["value"] is None:
        if len(unused) != 1:
            advice = (Advice({"value": name}) for name in unused)
            raise InputError(f"{path}: no array X among {format_list(names)}", *advice)
        selected["value"] = unused.pop()
    X, y, ids, groups = (None if name is None else load(name) for name in selected.values())
    X = X.T if options.layout == "columns" and isinstance(X, np.ndarray) and X.ndim == 2 else X
    summary = f"ignored {format_list(map(repr, unused))}" if unused else ""
    return replace(read_arrays(str(path), X, y, ids, groups, copy=None), parse_summary=summary)


def _read_npy(file: IO[bytes], source: str) -> NDArray[Any]:
    """Read an array after checking in its header that it is no pickle and is within the size limit."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{source}: holds pickled Python objects, which could run code; "
            "save labels with .astype(str), and pad unequal series with NaN"
        )
    check_value_count(math.prod(shape) * math.ceil(dtype.itemsize / 8), source)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_matlab(path: Path, options: ReadOptions) -> RawDataset:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, _ in whosmat(path)}
    check_value_count(sum(map(math.prod, shapes.values())), path)

    def load_variable(name: str) -> Any:
        array = loadmat(path, variable_names=[name])[name]
        if array.dtype.kind == "O":  # a cell array, of strings or of series
            return [cell.item() if cell.dtype.kind == "U" else cell for cell in array.ravel()]
        return np.char.rstrip(array) if array.dtype.kind == "U" else array

    return _select_arrays(path, shapes, load_variable, options)
