"""The cells of a grid on each dataset, their keys, and the tasks that compute them."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tscbench.benchmark.cache import compute_array_key
from tscbench.benchmark.grid.expansion import MethodConfiguration
from tscbench.benchmark.grid.schema import Grid, GridFile
from tscbench.benchmark.grid.traits import read_traits
from tscbench.benchmark.worker.protocol import FitTask, Limits
from tscbench.contract.method import Engine
from tscbench.datasets.dataset import Split
from tscbench.datasets.loading import describe
from tscbench.datasets.sources import FileSource, NoisySource, Source, find_sources
from tscbench.datasets.splits import make_splits
from tscbench.errors import InputError
from tscbench.representations.base import Representation
from tscbench.representations.distance_matrix import (
    DistanceMatrix,
    MatrixToTraining,
    TrainingMatrix,
    check_matrix_fits,
)
from tscbench.results.store import GridCell, StoredDataset
from tscbench.utils.arrays import Floats

MAX_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class CheckpointGroup:
    """Configurations that are snapshots of one fit, on the splits that share one precomputed array."""

    configurations: Sequence[MethodConfiguration]  # by ascending checkpoint
    splits: Sequence[Split]
    representation: Representation | None
    array_key: str | None  # None if each fit starts from the series

    @property
    def first(self) -> MethodConfiguration:
        return self.configurations[0]


@dataclass(frozen=True)
class PendingFit:
    """One fit, and the cells that it will compute."""

    group: CheckpointGroup
    split: Split
    configurations: tuple[MethodConfiguration, ...]
    keys: tuple[bytes, ...]


@dataclass(frozen=True, eq=False)
class DatasetPlan:
    """A validated dataset and its cells. It holds no series, so that a plan of many datasets stays small."""

    grid: Grid
    engine: Engine
    configurations: Sequence[MethodConfiguration]
    source: Source
    dataset: StoredDataset
    splits: Sequence[Split]
    description: str
    notes: Sequence[str]
    _split_digests: dict[tuple[Split, bool], bytes] = field(default_factory=dict)

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.grid.limits.timeout, self.grid.limits.memory_mib)

    @cached_property
    def checkpoint_groups(self) -> list[CheckpointGroup]:
        """The groups of the configurations that apply to this dataset."""
        members: dict[str, list[MethodConfiguration]] = {}
        for configuration in self.configurations:
            if not self.get_skip_reason(configuration):
                members.setdefault(configuration.checkpoint_group, []).append(configuration)
        groups = [group for configurations in members.values() for group in self._make_groups(configurations)]
        return self._restrict_matrices(groups) if self.grid.protocol.kind == "train-test" else groups

    def load_series(self) -> Floats:
        dataset = self.source.load(self.grid.preprocess)
        if dataset.digest != self.dataset.digest:
            raise InputError(f"{self.dataset.name} changed during the run; run the command again")
        return dataset.X

    def compute_key(self, configuration: MethodConfiguration, split: Split) -> bytes:
        supervised = configuration.method.supervised
        if (split, supervised) not in self._split_digests:
            self._split_digests[split, supervised] = self._hash_split(split, supervised)
        return hashlib.sha256(configuration.digest + self._split_digests[split, supervised]).digest()[:16]

    def make_cell(self, configuration: MethodConfiguration, split: Split) -> GridCell:
        return GridCell(
            self.dataset.name,
            configuration.name,
            configuration.method.family,
            self.engine,
            configuration.config,
            split.repeat,
            split.fold,
            self.compute_key(configuration, split),
        )

    def iterate_cells(self) -> Iterator[GridCell]:
        return itertools.starmap(self.make_cell, itertools.product(self.configurations, self.splits))

    def get_skip_reason(self, configuration: MethodConfiguration) -> str | None:
        if reason := configuration.method.get_skip_reason(self.dataset.shape):
            return reason
        if configuration.method.supervised and self.grid.protocol.kind == "pooled":
            return "the pooled protocol would score a classifier on the labels that it learnt"
        return None

    def iterate_fits(
        self, group: CheckpointGroup, must_compute: Callable[[bytes], bool] = lambda key: True
    ) -> Iterator[PendingFit]:
        """Yield a fit for each of the group's splits that has a cell whose key satisfies `must_compute`."""
        for split in group.splits:
            keys = {member: self.compute_key(member, split) for member in group.configurations}
            if pending := {member: key for member, key in keys.items() if must_compute(key)}:
                yield PendingFit(group, split, tuple(pending), tuple(pending.values()))

    def make_task(self, fit: PendingFit, series: Floats | None = None) -> FitTask:
        """Return the task for `fit`. It needs the dataset's `series` only on a `TrainingMatrix`."""
        last, split = fit.configurations[-1], fit.split
        return FitTask(
            last.method,
            self.engine,
            last.params,
            self.dataset.n_classes,
            self._get_seed(split),
            split.train,
            split.test,
            train_classes=self.dataset.classes[split.train] if last.method.supervised else None,
            representation=fit.group.representation,
            checkpoints=tuple(configuration.checkpoint for configuration in fit.configurations),
            versions=last.versions,
            device=last.device,
            code=last.code,
            series=series if isinstance(fit.group.representation, TrainingMatrix) else None,
        )

    def _get_seed(self, split: Split) -> int:
        return self.grid.seed + split.repeat

    def _hash_split(self, split: Split, supervised: bool) -> bytes:
        dataset = self.dataset
        header = (dataset.digest, dataset.n_classes, self._get_seed(split), len(split.train), len(split.test))
        arrays = [split.train, split.test, *([dataset.classes[split.train]] if supervised else [])]
        return hashlib.sha256(repr(header).encode() + np.concatenate(arrays).astype("<i8").tobytes()).digest()

    def _make_groups(self, configurations: list[MethodConfiguration]) -> list[CheckpointGroup]:
        """Return one group for each distinct array, since a representation may depend on the seed."""
        configurations = sorted(configurations, key=lambda configuration: configuration.checkpoint or 0)
        arrays: dict[str | None, tuple[Representation | None, list[Split]]] = {}
        for seed, splits in itertools.groupby(self.splits, self._get_seed):
            representation = configurations[0].get_representation(self.dataset.n_classes, seed)
            key = compute_array_key(self.dataset.digest, representation) if representation else None
            arrays.setdefault(key, (representation, []))[1].extend(splits)
        return [
            CheckpointGroup(configurations, splits, representation, key)
            for key, (representation, splits) in arrays.items()
        ]

    def _restrict_matrices(self, groups: list[CheckpointGroup]) -> list[CheckpointGroup]:
        """Replace each distance matrix with the part that its fits read under the train-test protocol."""
        consumers: dict[str | None, list[CheckpointGroup]] = {}
        for group in groups:
            consumers.setdefault(group.array_key, []).append(group)
        restricted: dict[CheckpointGroup, CheckpointGroup] = {}
        for members in consumers.values():
            if not isinstance(matrix := members[0].representation, DistanceMatrix):
                continue
            # A single fit computes exactly the distances that it needs.
            part, key = None, None
            if sum(len(group.splits) for group in members) > 1:
                reads_few_columns = all(group.first.uses_few_references for group in members)
                part_class = TrainingMatrix if reads_few_columns else MatrixToTraining
                part = part_class(matrix.distance, len(self.splits[0].train))
                key = compute_array_key(self.dataset.digest, part)
            restricted |= {group: replace(group, representation=part, array_key=key) for group in members}
        return [restricted.get(group, group) for group in groups]


def find_datasets(file: GridFile) -> tuple[list[Source], list[str]]:
    """Return the grid's datasets, and the names of those that its `leave_out` excludes."""
    sources: dict[str, Source] = {}
    excluded_names = set()
    for index, entry in enumerate(file.grid.datasets):
        try:
            for source in find_sources(entry, file.get_base_directory(("datasets",)), file.grid.seed):
                if (source.parent or source.name) in file.grid.leave_out:
                    excluded_names.add(source.parent or source.name)
                elif sources.setdefault(source.name, source) is not source:
                    raise InputError(
                        f"a second dataset is called '{source.name}'; rename it with name or prefix"
                    )
        except InputError as error:
            raise file.document.make_error(("datasets", index), str(error)) from None
    if not sources:
        raise file.document.make_error(("leave_out",), "it leaves out every dataset; set leave_out: []")
    return list(sources.values()), sorted(excluded_names)


def plan_datasets(
    file: GridFile, sources: Sequence[Source], configurations: Sequence[MethodConfiguration], engine: Engine
) -> list[DatasetPlan]:
    """Load and validate every dataset, so that an invalid one is refused before any fit."""
    grid = file.grid
    split_count = grid.protocol.repeats * (grid.protocol.folds if grid.protocol.kind == "kfold" else 1)
    if (cell_count := len(sources) * len(configurations) * split_count) > MAX_CELLS:
        raise file.document.make_error((), f"it expands to {cell_count:,} cells; the limit is {MAX_CELLS:,}")
    traits = {}
    if grid.traits:
        names = [source.parent or source.name for source in sources]
        traits = read_traits(file.get_base_directory(("traits",)) / grid.traits, names)
    plans = []
    for source in sources:
        dataset = source.load(grid.preprocess)
        splits = make_splits(dataset, grid.protocol, grid.seed)
        metadata = StoredDataset.from_dataset(
            dataset, source.parent, traits.get(source.parent or source.name), _get_preprocessing(source, grid)
        )
        notes = list(dataset.notes)
        if traits and not metadata.traits:
            notes.append(f"{grid.traits} has no row for it.")
        plan = DatasetPlan(grid, engine, configurations, source, metadata, splits, describe(dataset), notes)
        _check_matrix_sizes(file, plan)
        plans.append(plan)
    return plans


def _get_preprocessing(source: Source, grid: Grid) -> dict[str, Any]:
    """Return the grid's `preprocess` options, overridden by those of the dataset's entry."""
    if isinstance(source, NoisySource):
        return _get_preprocessing(source.clean, grid)
    options = grid.preprocess.model_dump(exclude_unset=True)
    if isinstance(source, FileSource):
        names = set(type(grid.preprocess).model_fields)
        options |= source.options.model_dump(include=names, exclude_unset=True, exclude_none=True)
    return options


def _check_matrix_sizes(file: GridFile, plan: DatasetPlan) -> None:
    shape, train_count = plan.dataset.shape, len(plan.splits[0].train)
    for group in plan.checkpoint_groups:
        if isinstance(matrix := group.representation, DistanceMatrix):
            row_count = matrix.count_rows(shape)
            # A fit copies its columns of the matrix, unless it is fitted on every row.
            copies = 1 if train_count == row_count else 1 + train_count / row_count
            try:
                check_matrix_fits(
                    row_count, plan.limits.memory_mib, copies * matrix.count_columns(shape) / row_count
                )
            except InputError as error:
                raise file.document.make_error(
                    ("methods", group.first.name), f"{plan.dataset.name}: {error}"
                ) from None
