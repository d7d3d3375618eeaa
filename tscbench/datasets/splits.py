"""The series that a method is fitted on and those that it is scored on."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tscbench.datasets.dataset import Dataset, Split
from tscbench.errors import InputError
from tscbench.utils.text import format_count


class Protocol(BaseModel):
    """The `protocol` of a grid file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Literal["kfold", "train-test", "pooled"] = "kfold"
    folds: int = Field(default=10, ge=2, description="Number of stratified folds; kfold only.")
    repeats: int = Field(
        default=1, ge=1, le=1000, description="Times to run the protocol, each with its own seed."
    )


def make_splits(dataset: Dataset, protocol: Protocol, seed: int) -> list[Split]:
    """Return every split of `dataset`, ordered by repeat and then by fold, both counted from 0."""
    _check_labels(dataset)
    if protocol.kind == "kfold":
        return _make_stratified_folds(dataset, protocol, seed)
    rows = np.arange(len(dataset.X), dtype=np.int64)
    train = test = rows
    if protocol.kind == "train-test":
        if dataset.n_train is None:
            raise InputError(
                f"{dataset.name}: the train-test protocol needs a directory with NAME_TRAIN and NAME_TEST; "
                "for other data use protocol: {kind: kfold} or {kind: pooled}"
            )
        train, test = rows[: dataset.n_train], rows[dataset.n_train :]
    return [Split(repeat, 0, train, test) for repeat in range(protocol.repeats)]


def _check_labels(dataset: Dataset) -> None:
    if dataset.y is None:
        raise InputError(
            f"{dataset.name}: no labels to score against; name their column with the label option, "
            "or use `tscbench cluster`, which needs none"
        )
    if dataset.n_classes < 2:
        raise InputError(
            f"{dataset.name}: every series has the label '{dataset.y[0]}'; scoring needs 2 classes"
        )
    if dataset.n_classes == len(dataset.X):
        raise InputError(
            f"{dataset.name}: no two series share a label; is the label option the right column?"
        )


def _make_stratified_folds(dataset: Dataset, protocol: Protocol, seed: int) -> list[Split]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    groups = None if dataset.groups is None else np.unique(dataset.groups, return_inverse=True)[1]
    _check_class_sizes(dataset, groups, protocol.folds)
    splitter_class = StratifiedKFold if groups is None else StratifiedGroupKFold
    splits = []
    for repeat in range(protocol.repeats):
        splitter = splitter_class(protocol.folds, shuffle=True, random_state=(seed + repeat) % 2**32)
        for fold, (train, test) in enumerate(splitter.split(dataset.classes, dataset.classes, groups)):
            splits.append(Split(repeat, fold, train.astype(np.int64), test.astype(np.int64)))
    return splits


def _check_class_sizes(dataset: Dataset, groups: np.ndarray | None, fold_count: int) -> None:
    """Require a series, or a group, of each class for each fold: ARI is undefined on a fold of one class."""
    classes = dataset.classes if groups is None else np.unique([dataset.classes, groups], axis=1)[0]
    counts = np.bincount(classes)
    if (smallest := int(counts.min())) >= fold_count:
        return
    label = np.unique(np.asarray(dataset.y))[counts.argmin()]
    size, remedy = f"has {smallest} series", "{kind: pooled}"
    if groups is not None:
        size = f"occurs in {format_count(smallest, 'group')}"
        remedy += ", or set group: none to let a group's series lie in different folds"
    fewer_folds = f"{{folds: {smallest}}} or " if smallest >= 2 else ""
    raise InputError(
        f"{dataset.name}: class '{label}' {size}, too few for {fold_count} folds; "
        f"use protocol: {fewer_folds}{remedy}"
    )
