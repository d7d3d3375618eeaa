"""folds.csv: one row for each finished cell of a store, with its scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tscbench.results.metrics import METRICS, compute_scores, count_clusters
from tscbench.results.store import FOLDS_NAME, Store, StoredDataset
from tscbench.utils.files import write_csv
from tscbench.utils.outputs import OutputDirectory

CLASSIFIER_FAMILY = "classifier"
FOLD_COLUMNS = (
    *("dataset", "n_classes", "noise", "method", "family", "engine", "config", "repeat", "fold"),
    *("status", "error", "clusters_found", *METRICS),
    *("fit_s", "predict_s", "shared_s", "standalone_fit_s", "peak_mib", "cost_basis"),
    *("silhouette", "details", "n_series", "length", "n_channels", "parent", "implementation", "outdated"),
)


def write_folds_csv(store: Store, output_directory: OutputDirectory) -> None:
    """Write the run's folds.csv, with one dataset in memory at a time."""
    with (
        output_directory.stage_file(FOLDS_NAME) as path,
        path.open("w", encoding="utf-8", newline="") as file,
    ):
        write_csv(pd.DataFrame(columns=_list_columns(store.read_datasets())), file)
        for table in _iterate_dataset_tables(store):
            write_csv(table, file, header=False)


def build_fold_table(store: Store) -> pd.DataFrame:
    """Return the rows of folds.csv."""
    tables = list(_iterate_dataset_tables(store))
    if not tables:
        return pd.DataFrame(columns=_list_columns(store.read_datasets()))
    return pd.concat(tables, ignore_index=True).infer_objects()


def _list_columns(datasets: list[StoredDataset]) -> list[str]:
    factor_names = (factor for dataset in datasets for factor in dataset.factors)
    return list(dict.fromkeys([*FOLD_COLUMNS, *factor_names]))


def _iterate_dataset_tables(store: Store) -> Iterator[pd.DataFrame]:
    datasets = store.read_datasets()
    columns = _list_columns(datasets)
    for dataset in datasets:
        cells = store.read_cells(dataset.name).drop(columns="seed")
        cells = cells[cells["status"] != "pending"]
        if len(cells):
            factors = {name: [value] * len(cells) for name, value in dataset.factors.items()}
            metadata = dict(zip(("n_series", "n_channels", "length"), dataset.shape, strict=True))
            values = factors | dict(cells.items()) | _score_cells(store, dataset, cells)
            table = pd.DataFrame(values | metadata).assign(n_classes=dataset.n_classes, parent=dataset.parent)
            yield table.reindex(columns=columns).astype({"clusters_found": "Int64"})


def _score_cells(store: Store, dataset: StoredDataset, cells: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each metric's value for each row of `cells`, with NaN where the cell has no labels."""
    scores = {name: np.full(len(cells), np.nan) for name in ("clusters_found", *METRICS)}
    test_indices = store.read_test_indices(dataset.name)
    labels = cells["labels"].to_numpy()
    batches = cells.groupby(["repeat", "fold", cells["family"] == CLASSIFIER_FAMILY, "status"])
    for (repeat, fold, supervised, status), rows in batches.indices.items():
        if status == "ok":
            predictions = np.stack(labels[rows])
            true_classes = dataset.classes[test_indices[repeat, fold]]
            scores["clusters_found"][rows] = count_clusters(predictions)
            for metric, values in compute_scores(true_classes, predictions, supervised=supervised).items():
                scores[metric][rows] = values
    return scores
