"""A run's predicted labels, as a DataFrame, a CSV file or tsml-eval result files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tscbench.errors import InputError, suggest
from tscbench.results.external.tsml import ResultName, format_tsml_result
from tscbench.results.folds import CLASSIFIER_FAMILY
from tscbench.results.metrics import format_matched_label, match_clusters
from tscbench.results.outcome import FAILURE_STATUSES
from tscbench.results.store import Store, open_store
from tscbench.utils.file_names import UniqueFileNames
from tscbench.utils.files import write_csv
from tscbench.utils.outputs import OutputDirectory

FORMATS = ("csv", "tsml")
_LABELS_FILE_NAME = "labels.csv"
_CELL_COLUMNS = ["dataset", "method", "config", "repeat", "fold"]


def export(run: str | Path, format: str = "csv", out: str | Path | None = None) -> Path:
    """Write a run's predicted labels to files.

    Parameters
    ----------
    run : str or Path
        The run's directory.
    format : {"csv", "tsml"}, default="csv"
        "csv" writes the table of `load_labels` as labels.csv. "tsml" writes the clusterers' results as
        tsml-eval files, with a `.status` file for each cell that failed.
    out : str or Path, optional
        The output directory. The default is `export/` in the run's directory.

    Returns
    -------
    Path
        The output directory.
    """
    if format not in FORMATS:
        raise InputError(f"--format {format} is not known; {suggest(format, FORMATS)}")
    output_directory = Path(run) / "export" if out is None else Path(out)
    with open_store(Path(run)) as store:
        _require_labels(store)
        (_write_labels_csv if format == "csv" else _write_tsml_files)(store, output_directory)
    return output_directory


def load_labels(run: str | Path) -> pd.DataFrame:
    """Load the labels that a run's methods predicted.

    Parameters
    ----------
    run : str or Path
        The run's directory.

    Returns
    -------
    DataFrame
        A row for each scored series of each successful cell. The columns `dataset`, `method`, `config`,
        `repeat` and `fold` identify the cell. `series` is the series' index in the dataset, `class` the
        index of its true class, and `label` the prediction, which is −1 for noise. `id` and `class_name`
        are the series' id and class as text; they repeat the indices if the run did not store them.
        `predicted_class` names the class that the cell's cluster is matched to, as for accuracy, so the
        misassigned series are those where it differs from `class_name`.
    """
    with open_store(Path(run)) as store:
        _require_labels(store)
        return pd.concat(_iterate_label_tables(store), ignore_index=True)


def _require_labels(store: Store) -> None:
    if not store.count_statuses().get("ok"):
        raise InputError(f"{store.directory} has no labels, because no cell has succeeded")


def _iterate_label_tables(store: Store) -> Iterator[pd.DataFrame]:
    """Yield a table for each dataset and configuration, so that an export holds only one in memory."""
    for dataset in store.read_datasets():
        test_indices, cells = store.read_test_indices(dataset.name), store.read_cells(dataset.name)
        ids = pd.Index(dataset.ids or range(len(dataset.classes))).astype(str)
        class_names = dataset.class_names or [str(index) for index in range(dataset.n_classes)]
        for _, group in cells[cells["status"] == "ok"].groupby(["method", "config"], sort=False):
            indices = [test_indices[split] for split in zip(group["repeat"], group["fold"], strict=True)]
            series = np.concatenate(indices)
            matched_labels = [
                labels
                if family == CLASSIFIER_FAMILY
                else match_clusters(dataset.classes[rows], labels, len(class_names))
                for rows, labels, family in zip(indices, group["labels"], group["family"], strict=True)
            ]
            distinct_labels, inverse = np.unique(np.concatenate(matched_labels), return_inverse=True)
            label_names = pd.Index([format_matched_label(label, class_names) for label in distinct_labels])
            table = group.loc[group.index.repeat([len(split) for split in indices]), _CELL_COLUMNS]
            yield table.assign(
                series=series,
                **{"class": dataset.classes[series]},
                label=np.concatenate(group["labels"].tolist()),
                id=ids[series],
                class_name=pd.Index(class_names)[dataset.classes[series]],
                predicted_class=label_names[inverse],
            )


def _write_labels_csv(store: Store, directory: Path) -> None:
    outputs = OutputDirectory(directory, "export", [_LABELS_FILE_NAME])
    with outputs.stage_file(_LABELS_FILE_NAME) as path, path.open("w", encoding="utf-8", newline="") as file:
        for index, table in enumerate(_iterate_label_tables(store)):
            write_csv(table, file, header=index == 0)


def _write_tsml_files(store: Store, directory: Path) -> None:
    protocol, datasets = store.read_setup().name, store.read_datasets()
    estimator_names = _name_estimators(store)
    if not estimator_names:
        raise InputError(f"{store.directory} has only classifiers; export their labels with --format csv")
    outputs, dataset_names = OutputDirectory(directory, "export"), UniqueFileNames()
    current_paths = {_LABELS_FILE_NAME}
    for dataset in datasets:
        dataset_name, cells = dataset_names.allocate(dataset.name), store.read_cells(dataset.name)
        test_indices = store.read_test_indices(dataset.name)
        split_indices = {split: index for index, split in enumerate(sorted(test_indices))}
        for key, group in cells.groupby(["method", "config"], sort=False):
            if key not in estimator_names or not group["status"].isin(["ok", *FAILURE_STATUSES]).any():
                continue
            for cell in group.itertuples():
                split = cell.repeat, cell.fold
                name = ResultName(estimator_names[key], dataset_name, protocol, split_indices[split])
                path, content = format_tsml_result(name, cell, dataset.classes[test_indices[split]])
                outputs.write_file(path, content)
                current_paths.add(path)
    outputs.remove_stale_files(current_paths)


def _name_estimators(store: Store) -> dict[tuple[str, str], str]:
    """Name each clusterer configuration. tsml-eval has no grids, so several become NAME-1, NAME-2, ..."""
    columns = ["method", "config", "family"]
    cells = pd.concat(store.read_cells(dataset.name)[columns] for dataset in store.read_datasets())
    clusterers, file_names = cells[cells["family"] != CLASSIFIER_FAMILY], UniqueFileNames()
    return {
        (method, config): file_names.allocate(f"{method}-{number}" if len(configs) > 1 else method)
        for method, configs in clusterers.groupby("method", sort=False)["config"].unique().items()
        for number, config in enumerate(configs, start=1)
    }
