"""The records for a dataset and for one split of it."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tscbench.utils.arrays import Floats, Indices, Labels

if TYPE_CHECKING:
    import pandas as pd


class ColumnRole(NamedTuple):
    number: int  # from 1
    name: str
    role: str  # value, time, id, label, group, channel or ignored


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite series of equal length, with their labels as typed.

    Attributes
    ----------
    name : str
    X : ndarray of shape (n_series, n_channels, n_timepoints)
    y, ids, groups : ndarray of shape (n_series,) or None
        Each series' label, name and group. K-fold keeps the series of a group in one fold.
    n_train : int or None
        The number of leading series that came from the TRAIN file.
    factors, recipe : dict
        What a suite varied, such as `noise`, and the JSON that regenerates a synthetic dataset.
    times : pandas.Index or None
        Each time point's datetime or number or, for segments, the time since the segment's start.
    utc_offsets : ndarray or None
        The offset of each datetime in `times`, if known.
    starts, recordings : pandas.DatetimeIndex and ndarray, or None
        Each segment's start in local time, and the id of the recording that it was cut from.
    channels : tuple of str
        The channels' names, if the file has them.
    files : tuple of Path
        The files that were read.
    layout, column_roles, parse_summary
        How a table was read: its layout, each column's role, and both in words.
    notes : tuple of str
        Sentences on what was filled in or left out.
    """

    name: str
    X: Floats
    y: NDArray[Any] | None = None
    ids: NDArray[Any] | None = None
    n_train: int | None = None
    factors: dict[str, Any] = field(default_factory=dict)
    recipe: dict[str, Any] | None = None
    times: pd.Index | None = None
    utc_offsets: NDArray[Any] | None = None
    starts: pd.DatetimeIndex | None = None
    recordings: NDArray[Any] | None = None
    groups: NDArray[Any] | None = None
    channels: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    layout: str | None = None
    column_roles: tuple[ColumnRole, ...] = ()
    parse_summary: str = ""
    notes: tuple[str, ...] = ()

    @cached_property
    def classes(self) -> Labels:
        """Each series' class as an integer from 0."""
        if self.y is None:
            raise ValueError(f"{self.name} has no labels")
        return np.unique(self.y, return_inverse=True)[1].astype(np.int64)

    @property
    def series_names(self) -> NDArray[Any]:
        """The ids or, without any, the indices from 0."""
        return np.arange(len(self.X)) if self.ids is None else self.ids

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the shape and values of `X`, independent of the file and the name."""
        content = hashlib.sha256(repr(self.X.shape).encode())
        content.update(np.ascontiguousarray(self.X).data)
        return content.hexdigest()


@dataclass(frozen=True, eq=False)
class Split:
    """The row indices to fit on and to score. Under the pooled protocol they are the same."""

    repeat: int
    fold: int
    train: Indices
    test: Indices
