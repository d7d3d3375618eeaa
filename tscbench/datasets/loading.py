"""Loading users' files, DataFrames and arrays as datasets."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tscbench.datasets.advice import verify_advice
from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import NO_COLUMN, LoadOptions, Preprocess, ReadOptions
from tscbench.datasets.preprocessing import combination
from tscbench.datasets.preprocessing.outliers import TypicalRange
from tscbench.datasets.preprocessing.pipeline import TIME_OPTIONS, align_and_segment, finalise_dataset
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.archive import find_archive_dataset
from tscbench.datasets.readers.arrays import read_arrays
from tscbench.datasets.readers.discovery import FileSet, find_files
from tscbench.datasets.readers.dispatch import get_size, read_file, split_interleaved_channels
from tscbench.datasets.readers.tabular.frames import read_frame, restore_integer_ids
from tscbench.datasets.synthetic.manifest import get_factors_and_recipe
from tscbench.errors import Advice, InputError
from tscbench.utils.validation import validate_options

type Data = str | Path | pd.DataFrame | pd.Series

_FRAME_NAME = "table"
_MAX_TRIAL_BYTES = 8_000_000  # advice is tried on the first rows of larger data
_WORKBOOK_EXPANSION = 20  # a workbook takes as long to read as a text file of this many times its size


class _SampleOptions(LoadOptions):
    field_limit = 200_000


def load_dataset(path_or_name: Data, **options: Any) -> Dataset:
    """Read a dataset, and preprocess it as `options` say.

    Parameters
    ----------
    path_or_name : str, Path, DataFrame or Series
        A file, a directory with NAME_TRAIN and NAME_TEST, the name of one of aeon's datasets, or a table.
    **options
        The reading and preprocessing options of the manual, such as `label`, `period` and `missing`.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If the data are invalid or ambiguous. Its `advice` holds the sets of options that load them.
    """
    validated = validate_options(LoadOptions, options)
    return _load_or_advise(_resolve_source(path_or_name, validated), validated)


def load_like(reference: Dataset, data: Data, **options: Any) -> Dataset:
    """Read further series as `load_dataset` does, with the channels, times and length of `reference`."""
    validated = validate_options(LoadOptions, options)
    return _load_or_advise(_resolve_source(data, validated), validated, reference)


def load_files(files: FileSet, options: ReadOptions, preprocess: Preprocess) -> Dataset:
    """Read a grid's dataset. Its own `options` take precedence over the grid's `preprocess`."""
    overrides = options.model_dump(
        include=set(ReadOptions.model_fields), exclude_unset=True, exclude_none=True
    )
    return _load_or_advise(files, LoadOptions(**preprocess.model_dump() | overrides))


def load_arrays(name: str, arrays: Mapping[str, Any], preprocess: Preprocess) -> Dataset:
    """Make a dataset from `X`, `y`, `ids`, `groups` and `n_train` in memory, which are left unchanged."""
    options = Preprocess(**preprocess.model_dump(exclude=set(TIME_OPTIONS)))
    raw, n_train = (
        read_arrays(name, arrays["X"], arrays["y"], arrays["ids"], arrays["groups"]),
        arrays["n_train"],
    )
    if n_train is not None and (n_train >= len(raw.series) or options.sparse):
        raise InputError(f"{name}: n_train={n_train} must be below the number of series, and sparse unset")
    return replace(finalise_dataset(align_and_segment(raw, options), name, options), n_train=n_train)


def match_channels(dataset: Dataset, reference: Dataset) -> Dataset:
    """Order the channels of `dataset` by name as in `reference`, or raise if their names differ."""
    matched = combination.match_channels(RawDataset.from_dataset(dataset), RawDataset.from_dataset(reference))
    return replace(dataset, X=np.asarray(matched.series), channels=matched.channels)


def describe(dataset: Dataset) -> str:
    """Summarise a dataset, and how its file was read, in one line.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    str
        The shape, the classes and the columns' roles. `dataset.notes` has what preprocessing changed.
    """
    count, channel_count, length = dataset.shape
    split = f" ({dataset.n_train} train + {count - dataset.n_train} test)" if dataset.n_train else ""
    classes = "no labels"
    if dataset.y is not None:
        labels = [f"{label!s:.20}" for label in np.unique(dataset.y)]
        examples = " ".join(", ".join(labels if len(labels) <= 6 else [*labels[:5], "…"]).split())
        classes = f"{len(labels)} class{'es' if len(labels) > 1 else ''} ({examples})"
    summary = f"; {dataset.parse_summary}" if dataset.parse_summary else ""
    return (
        f"{dataset.name}: {count} series{split}, length {length}, "
        f"{channel_count} channel{'s' if channel_count > 1 else ''}, {classes}{summary}"
    )


def _resolve_source(data: Data, options: ReadOptions) -> FileSet | pd.DataFrame:
    if isinstance(data, pd.Series):
        return data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return data
    if not isinstance(data, str | Path):
        raise InputError(f"expected a path, a dataset's name or a DataFrame, got {type(data).__name__}")
    if isinstance(data, str) and re.fullmatch(r"[\w-]+", data) and not Path(data).exists():
        return find_archive_dataset(data)
    file_sets = find_files(data, Path(), options.series_per_file)
    if len(file_sets) > 1:
        raise InputError(
            f"{data} holds {len(file_sets)} datasets; name one, such as {file_sets[0].files[0]}",
            Advice({"series_per_file": True}, "only if each file is one series"),
        )
    return file_sets[0]


def _load_or_advise(
    source: FileSet | pd.DataFrame, options: LoadOptions, reference: Dataset | None = None
) -> Dataset:
    try:
        return _load(source, options, reference)
    except InputError as error:
        failure = InputError(error.problem, *error.advice)  # without the traceback, which holds the data
    is_sample = _estimate_text_size(source) > _MAX_TRIAL_BYTES

    def load_with(extra_options: Mapping[str, Any]) -> Dataset:
        merged = options.model_dump(exclude_defaults=True) | dict(extra_options)
        if is_sample:  # the first rows cut series short, and may hold no whole period
            merged = {"missing": "interpolate", "length": "pad", "sparse": "drop"} | merged | {"period": None}
            return _load(source, validate_options(_SampleOptions, merged))
        return _load(source, validate_options(LoadOptions, merged), reference)

    raise verify_advice(failure, load_with, is_sample)


def _estimate_text_size(source: FileSet | pd.DataFrame) -> int:
    if isinstance(source, pd.DataFrame):
        return 8 * source.size
    return max(
        get_size(path) * (_WORKBOOK_EXPANSION if ".xls" in path.suffix else 1) for path in source.files
    )


def _load(source: FileSet | pd.DataFrame, options: LoadOptions, reference: Dataset | None = None) -> Dataset:
    if isinstance(source, pd.DataFrame):
        raw = restore_integer_ids(read_frame(source, _FRAME_NAME, options), source)
        files, parts = (
            FileSet(_FRAME_NAME, ()),
            [align_and_segment(split_interleaved_channels(raw, options), options)],
        )
    else:
        files, parts = source, _read_parts(source, options)
    n_train = len(parts[0].series) if len(parts) == 2 else None
    raw = combination.join_train_and_test(*parts) if n_train else parts[0]
    del parts
    factors, recipe = dict[str, Any](), None
    if files.manifest_row and isinstance(raw.series, np.ndarray):
        factors, recipe = get_factors_and_recipe(files.manifest_row, Dataset(files.name, raw.series).digest)
    raw_reference, typical_range = None, None
    if reference is not None:
        raw_reference = RawDataset.from_dataset(reference)
        typical_range = (
            TypicalRange.from_series(reference.X) if options.outliers and not options.normalise else None
        )
    dataset = finalise_dataset(raw, files.name, options, raw_reference, typical_range)
    groups = dataset.recordings if dataset.groups is None else dataset.groups
    return replace(
        dataset,
        groups=None if options.group == NO_COLUMN else groups,
        n_train=n_train,
        files=files.files,
        factors=factors,
        recipe=None if options.difference else recipe,
    )


def _read_parts(files: FileSet, options: ReadOptions) -> list[RawDataset]:
    """Return one aligned dataset, or those of the TRAIN and the TEST file."""
    if files.series_names:
        raw = combination.join_series_files(
            [read_file(path, options) for path in files.files], files.series_names
        )
        return [align_and_segment(raw, options)]
    if files.needs_both_parts and len(files.files) == 1:
        raise InputError(
            f"{files.files[0].parent}: {files.name} needs a TRAIN and a TEST file, but there is only "
            f"{files.files[0].name}; add the other, or give this file's own path to read it alone"
        )
    return [align_and_segment(read_file(path, options), options) for path in files.files]
