"""From the `datasets` of a grid file to datasets that load on demand."""

import typing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.loading import load_arrays, load_files
from tscbench.datasets.options import Names, Preprocess, ReadOptions
from tscbench.datasets.readers.archive import find_archive_dataset
from tscbench.datasets.readers.discovery import FileSet, find_files
from tscbench.datasets.selection import Named, select_by_name
from tscbench.datasets.synthetic.suites import SuiteMember, read_suite
from tscbench.errors import InputError
from tscbench.utils.arrays import z_normalise
from tscbench.utils.validation import WrapInList

NoiseLevel = Annotated[float, Field(ge=0, le=1e6)]
ARRAY_FIELDS = ("X", "y", "ids", "groups", "n_train")


class DatasetEntry(ReadOptions):
    """One item of a grid's `datasets`. A string is short for `path`, and a `Dataset` for its arrays."""

    suite: str | None = Field(default=None, min_length=1, description="A built-in suite, or a suite file.")
    path: str | None = Field(default=None, min_length=1, description="A file, directory or glob.")
    name: Names = Field(
        default=[], description="Datasets that aeon bundles or downloads; with path or X, a new name."
    )
    only: Names = Field(default=[], description="Keep the datasets whose names match one of these globs.")
    download_dir: str | None = Field(
        default=None, description="Where named datasets are downloaded and looked for."
    )
    noise: Annotated[list[NoiseLevel], WrapInList] = Field(
        default=[], description="Copies with white noise added, in units of each series' own deviation."
    )
    X: Any = Field(default=None, exclude=True, repr=False, description="Series in memory.")
    y: Any = Field(default=None, exclude=True, repr=False, description="The labels of X.")
    ids: Any = Field(default=None, exclude=True, repr=False, description="The ids of X.")
    groups: Any = Field(default=None, exclude=True, repr=False, description="The groups of X.")
    n_train: int | None = Field(default=None, ge=1, description="The number of training series in X.")

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, entry: Any) -> Any:
        if isinstance(entry, Dataset):
            return {name: getattr(entry, name) for name in ("name", *ARRAY_FIELDS)}
        return {"path": str(entry)} if isinstance(entry, str | Path) else entry

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.X is not None and (self.suite or self.path or len(self.name) != 1):
            raise ValueError("X needs one name, and neither suite nor path")
        if self.X is None and (unused := [key for key in ARRAY_FIELDS if getattr(self, key) is not None]):
            hint = "; for a column of a file, the option is group" if unused[0] == "groups" else ""
            raise ValueError(f"'{unused[0]}' describes series in memory, so it goes with X{hint}")
        if bool(self.suite) == bool(self.path or self.name):
            raise ValueError("give one of suite, path and name; each further one starts with its own '- '")
        if not self.path and (unused := sorted(self.model_fields_set & set(ReadOptions.model_fields))):
            raise ValueError(f"'{unused[0]}' says how to read a file, so it goes with path")
        if self.suite and self.noise:
            raise ValueError("a suite sets its own noise; add noise to a path or a name")
        return self


class Source(Named, typing.Protocol):
    """A dataset that has been found but not read."""

    @property
    def parent(self) -> str | None: ...

    def load(self, preprocess: Preprocess) -> Dataset: ...


@dataclass(frozen=True)
class SuiteSource:
    name: str
    member: SuiteMember
    parent = None

    def load(self, preprocess: Preprocess) -> Dataset:
        dataset = self.member.build()
        return replace(dataset, X=z_normalise(dataset.X)) if preprocess.normalise else dataset


@dataclass(frozen=True)
class FileSource:
    name: str
    files: FileSet
    options: ReadOptions
    parent = None

    def load(self, preprocess: Preprocess) -> Dataset:
        return replace(load_files(self.files, self.options, preprocess), name=self.name)


@dataclass(frozen=True, eq=False)
class ArraySource:
    name: str
    arrays: dict[str, Any]
    parent = None

    def load(self, preprocess: Preprocess) -> Dataset:
        return load_arrays(self.name, self.arrays, preprocess)


@dataclass(frozen=True)
class NoisySource:
    """A source with white noise added. At level 0 it is the clean dataset, under its own name."""

    clean: Source
    level: float
    seed: int

    @property
    def name(self) -> str:
        return f"{self.clean.name}-noise{self.level:g}" if self.level else self.clean.name

    @property
    def parent(self) -> str | None:
        return self.clean.name if self.level else None

    def load(self, preprocess: Preprocess) -> Dataset:
        dataset = self.clean.load(preprocess.model_copy(update={"normalise": False}))
        X = dataset.X
        if self.level:
            # Seeded by content, so that no name or order changes it. Every level scales the same draw.
            draw = np.random.default_rng([self.seed, int(dataset.digest, 16)]).standard_normal(X.shape)
            X = X + self.level * X.std(axis=-1, keepdims=True) * draw
        X = z_normalise(X) if preprocess.normalise else X
        return replace(dataset, name=self.name, X=X, factors={"noise": self.level}, recipe=None)


def find_sources(entry: DatasetEntry, base_directory: Path, seed: int) -> list[Source]:
    """Return the datasets that `entry` stands for. Its paths are relative to `base_directory`."""
    sources: list[Source]
    if entry.X is not None:
        sources = [ArraySource(entry.name[0], {key: getattr(entry, key) for key in ARRAY_FIELDS})]
    elif entry.suite:
        members = read_suite(entry.suite, base_directory, seed)
        sources = [SuiteSource(member.name, member) for member in members]
    elif entry.path:
        file_sets = find_files(entry.path, base_directory, entry.series_per_file)
        if entry.name and (len(file_sets) > 1 or len(entry.name) > 1):
            raise InputError("beside path, name renames one dataset; to choose among several, use only")
        sources = [FileSource((entry.name or [files.name])[0], files, entry) for files in file_sets]
    else:
        directory = base_directory / Path(entry.download_dir).expanduser() if entry.download_dir else None
        sources = [
            FileSource(name, find_archive_dataset(name, directory), ReadOptions()) for name in entry.name
        ]
    sources = select_by_name(sources, entry.only)
    levels = dict.fromkeys(entry.noise)
    return [NoisySource(source, level, seed) for source in sources for level in levels] if levels else sources
