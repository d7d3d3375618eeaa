"""A run's SQLite store: the current plan, and the outcome of every cell that the run has computed."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tscbench.datasets.dataset import Dataset, Split
from tscbench.errors import InputError
from tscbench.results.outcome import Outcome
from tscbench.results.schema import FORMAT_VERSION, create_store, migrate_store, read_format_version
from tscbench.utils.arrays import Indices, Labels
from tscbench.utils.dependencies import Dependencies, hash_content, parse_dependencies, serialize_dependencies
from tscbench.utils.files import escape_surrogates

RESULTS_DIRECTORY = Path("results")
STORE_NAME = "store.sqlite"
FOLDS_NAME = "folds.csv"
_OUTCOME_COLUMNS = [column.name for column in fields(Outcome)]
_FLOAT_COLUMNS = ["fit_s", "predict_s", "shared_s", "standalone_fit_s", "peak_mib", "silhouette"]
_ABOUT_FIELDS = ("parent", "traits", "ids", "class_names", "groups", "preprocessing")  # a JSON column
_LOCK_TIMEOUT_S = 120


class GridCell(NamedTuple):
    """One planned row of folds.csv. `key` is a hash of everything that its outcome depends on."""

    dataset: str
    method: str
    family: str
    engine: str
    config: str
    repeat: int
    fold: int
    key: bytes


class OutcomeState(NamedTuple):
    """The columns of a stored outcome that decide whether its cell must be computed again."""

    status: str
    details: str  # JSON
    code: str | None  # a key of `Store.read_dependency_sets()`
    outdated: str | None


class Setup(NamedTuple):
    """A run's protocol and preprocessing. Only scores with equal setups are ranked together."""

    protocol: str  # such as "pooled", "train-test" or "10-fold"
    normalised: bool | None = None  # None if external results do not state it
    preprocessing_steps: tuple[str, ...] = ()  # the rest of `preprocess`, such as "length pad"

    @property
    def name(self) -> str:
        scaling = {True: ["normalised"], False: ["raw"], None: []}[self.normalised]
        return ", ".join([self.protocol, *scaling, *self.preprocessing_steps])

    @property
    def has_folds(self) -> bool:
        return self.protocol.endswith("fold")


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """A dataset's metadata and true classes, without its series."""

    name: str
    digest: str
    shape: tuple[int, ...]  # series, channels, time
    classes: Labels  # each series' class index
    factors: dict[str, Any]
    recipe: dict[str, Any] | None
    parent: str | None = None  # the dataset that this is a noisy copy of
    traits: dict[str, Any] = field(default_factory=dict)  # its row of the grid's traits file
    # Stores of formats 1 and 2 have None for the remaining fields.
    ids: list[str] | None = None  # one for each series, if the data have ids
    class_names: list[str] | None = None  # one for each class index
    groups: list[str] | None = None  # one for each series, if the data have groups
    preprocessing: dict[str, Any] | None = None  # the grid's `preprocess`, overridden by the dataset's entry

    @classmethod
    def from_dataset(
        cls,
        dataset: Dataset,
        parent: str | None = None,
        traits: dict[str, Any] | None = None,
        preprocessing: dict[str, Any] | None = None,
    ) -> Self:
        return cls(
            dataset.name,
            dataset.digest,
            dataset.shape,
            dataset.classes,
            dataset.factors,
            dataset.recipe,
            parent,
            traits or {},
            ids=_format_values(dataset.ids),
            class_names=_format_values(np.unique(np.asarray(dataset.y))),
            groups=_format_values(dataset.groups),
            preprocessing=preprocessing,
        )

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1


class Store:
    """An open store, from `open_store`. Writes take effect at `commit`."""

    def __init__(self, connection: sqlite3.Connection, directory: Path) -> None:
        self._connection = connection
        self.directory = directory

    def read_provenance(self) -> dict[str, Any]:
        """Return how the run was made: name, grid (YAML), seed, engine, protocol, versions and machine."""
        row = self._connection.execute("SELECT json FROM provenance").fetchone()
        return json.loads(row[0]) if row else {}

    def read_preprocessing(self) -> dict[str, Any]:
        """Return the options that the grid set under `preprocess`."""
        return self.read_provenance().get("_replay", {}).get("grid", {}).get("preprocess", {})

    def read_setup(self) -> Setup:
        protocol, steps = self.read_provenance()["protocol"], self.read_preprocessing()
        return Setup(
            f"{protocol['folds']}-fold" if protocol["kind"] == "kfold" else protocol["kind"],
            bool(steps.pop("normalise", False)),
            tuple(f"{option} {value}" for option, value in sorted(steps.items()) if value),
        )

    def read_registered_names(self) -> dict[str, str]:
        """Map each of the grid's method names to its name in the registry, such as dba to kmeans."""
        return self.read_provenance().get("_registered", {})

    def read_display_names(self) -> dict[str, str]:
        """Map each method that has a `display_name` to it."""
        return self.read_provenance().get("display_names", {})

    def read_ablations(self) -> dict[str, str]:
        """Map each method that has `ablation_of` to its full method."""
        return self.read_provenance().get("ablations", {})

    def read_method_identities(self) -> dict[str, str]:
        """Map each method name to a string that is equal in two runs only if they ran the same code."""
        identities = self.read_provenance().get("_identities", {})
        for name, dependencies in self.read_method_dependencies().items():
            if file_hashes := sorted({dependency.version for dependency in dependencies if dependency.path}):
                identities[name] = f"{identities.get(name)} {hash_content(repr(file_hashes).encode())}"
        return identities

    def read_method_dependencies(self) -> dict[str, Dependencies]:
        """Map each method that ran user code to the dependencies of its successful cells."""
        dependencies: dict[str, Dependencies] = {}
        for method, serialized in self._connection.execute(
            "SELECT DISTINCT method, loaded FROM cells JOIN outcomes USING (key) JOIN code ON code = id "
            "WHERE status = 'ok'"
        ):
            dependencies[method] = dependencies.get(method, frozenset()) | parse_dependencies(serialized)
        return dependencies

    def read_dependency_sets(self) -> dict[str, Dependencies]:
        """Return every stored set of dependencies, keyed by the value of the outcomes' `code` column."""
        rows = self._connection.execute("SELECT id, loaded FROM code")
        return {code_id: parse_dependencies(serialized) for code_id, serialized in rows}

    def read_datasets(self) -> list[StoredDataset]:
        rows = self._connection.execute("SELECT * FROM datasets ORDER BY rowid")
        return [
            StoredDataset(
                name,
                digest,
                tuple(json.loads(shape)),
                self._unpack_integers(classes),
                json.loads(factors),
                json.loads(recipe),
                **json.loads(about or "{}"),
            )
            for name, digest, shape, classes, factors, recipe, about in rows
        ]

    def read_test_indices(self, dataset: str) -> dict[tuple[int, int], Indices]:
        """Map each (repeat, fold) of `dataset` to the indices of the series that it scores."""
        rows = self._connection.execute("SELECT repeat, fold, test FROM splits WHERE dataset = ?", (dataset,))
        return {(repeat, fold): self._unpack_integers(test) for repeat, fold, test in rows}

    def read_cells(self, dataset: str) -> pd.DataFrame:
        """Return a row for each planned cell of `dataset`.

        The columns are the fields of `GridCell` and `Outcome`, and `seed`: the grid's seed plus the repeat,
        which seeds the split and is the default `random_state`. `details` is JSON text. A cell that has not
        been computed has the status "pending".
        """
        cells = pd.read_sql_query(
            "SELECT * FROM cells LEFT JOIN outcomes USING (key) WHERE dataset = ? ORDER BY cells.rowid",
            self._connection,
            params=(dataset,),
            dtype=dict.fromkeys(_FLOAT_COLUMNS, "float64") | {"implementation": object, "outdated": object},
        )[[*GridCell._fields, *_OUTCOME_COLUMNS]]
        cells["status"] = cells["status"].fillna("pending")
        labels = [
            self._unpack_integers(blob) if isinstance(blob, bytes) else None for blob in cells["labels"]
        ]
        cells["labels"] = pd.Series(labels, dtype=object)
        cells["seed"] = self.read_provenance().get("seed", 0) + cells["repeat"]
        test_indices = self.read_test_indices(dataset)
        for cell_labels, status, repeat, fold in zip(
            labels, cells["status"], cells["repeat"], cells["fold"], strict=True
        ):
            if status == "ok" and (
                cell_labels is None or len(cell_labels) != len(test_indices[repeat, fold])
            ):
                raise self._make_corruption_error()
        return cells

    def read_finished_cells(self, dataset: str) -> list[tuple[GridCell, OutcomeState]]:
        """Return the planned cells of `dataset` that were computed, successfully or not."""
        rows = self._connection.execute(
            f"SELECT {', '.join(GridCell._fields + OutcomeState._fields)} "
            "FROM cells JOIN outcomes USING (key) WHERE dataset = ? AND status != 'skipped'",
            (dataset,),
        )
        field_count = len(GridCell._fields)
        return [(GridCell(*row[:field_count]), OutcomeState(*row[field_count:])) for row in rows]

    def read_outcome_state(self, key: bytes) -> OutcomeState | None:
        query = f"SELECT {', '.join(OutcomeState._fields)} FROM outcomes WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        return row and OutcomeState(*row)

    def count_statuses(self) -> dict[str, int]:
        """Return the number of planned cells with each status."""
        query = (
            "SELECT coalesce(status, 'pending'), count(*) "
            "FROM cells LEFT JOIN outcomes USING (key) GROUP BY 1"
        )
        return dict(self._connection.execute(query))

    def read_common_errors(self, limit: int) -> list[tuple[str, str, str, int]]:
        """Return (method, status, error, cell count) of the planned cells that failed or were skipped."""
        query = (
            "SELECT method, status, error, count(*) FROM cells JOIN outcomes USING (key) "
            "WHERE status != 'ok' GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT ?"
        )
        return self._connection.execute(query, (limit,)).fetchall()

    def start_plan(self, provenance: dict[str, Any]) -> None:
        """Delete the previous plan. Its outcomes stay, for any later plan with the same keys."""
        for table in ("provenance", "datasets", "splits", "cells"):
            self._connection.execute(f"DELETE FROM {table}")
        self._connection.execute("INSERT INTO provenance VALUES (?)", (json.dumps(provenance),))

    def add_to_plan(self, dataset: StoredDataset, splits: Iterable[Split], cells: Iterable[GridCell]) -> None:
        shape, factors, recipe = map(json.dumps, (dataset.shape, dataset.factors, dataset.recipe))
        about = json.dumps({name: getattr(dataset, name) for name in _ABOUT_FIELDS})
        self._connection.execute(
            "INSERT INTO datasets VALUES (?, ?, ?, ?, ?, ?, ?)",
            (dataset.name, dataset.digest, shape, _pack_integers(dataset.classes), factors, recipe, about),
        )
        self._connection.executemany(
            "INSERT INTO splits VALUES (?, ?, ?, ?)",
            ((dataset.name, split.repeat, split.fold, _pack_integers(split.test)) for split in splits),
        )
        self._connection.executemany("INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?, ?, ?)", cells)

    def save_outcome(self, key: bytes, outcome: Outcome) -> None:
        values = vars(outcome) | {
            "labels": None if outcome.labels is None else _pack_integers(outcome.labels),
            "error": escape_surrogates(outcome.error),
            "details": json.dumps(outcome.details),
            "code": None,
        }
        if outcome.code:
            serialized = serialize_dependencies(outcome.code)
            values["code"] = hash_content(serialized.encode())
            self._connection.execute("INSERT OR IGNORE INTO code VALUES (?, ?)", (values["code"], serialized))
        self._connection.execute(
            f"INSERT OR REPLACE INTO outcomes (key, {', '.join(_OUTCOME_COLUMNS)}) "
            f"VALUES (?{', ?' * len(_OUTCOME_COLUMNS)})",
            (key, *(values[column] for column in _OUTCOME_COLUMNS)),
        )

    def copy_as_outdated(self, source_key: bytes, target_key: bytes, versions: str) -> None:
        """Show the outcome of `source_key`, which `versions` computed, until `target_key` is saved."""
        columns = ", ".join(column for column in _OUTCOME_COLUMNS if column != "outdated")
        self._connection.execute(
            f"INSERT OR REPLACE INTO outcomes (key, outdated, {columns}) "
            f"SELECT ?, ?, {columns} FROM outcomes WHERE key = ?",
            (target_key, versions, source_key),
        )

    def delete_invalid_outcomes(self, invalid_code_ids: Iterable[str]) -> None:
        """Delete planned cells' outcomes that have corrupt labels, or a `code` in `invalid_code_ids`."""
        self._connection.executemany(
            "DELETE FROM outcomes WHERE code = ? AND key IN (SELECT key FROM cells)",
            ((code_id,) for code_id in invalid_code_ids),
        )
        self._connection.execute(
            "DELETE FROM outcomes WHERE key IN (SELECT key FROM cells JOIN outcomes USING (key) "
            "JOIN splits USING (dataset, repeat, fold) "
            "WHERE status = 'ok' AND length(labels) IS NOT length(test))"
        )

    def commit(self) -> None:
        self._connection.commit()

    def _unpack_integers(self, blob: bytes) -> Labels:
        if len(blob) % 4:
            raise self._make_corruption_error()
        return np.frombuffer(blob, dtype="<i4").astype(np.int64)

    def _make_corruption_error(self) -> InputError:
        return InputError(
            f"{self.directory / STORE_NAME}: some labels are damaged; run its grid again to recompute them"
        )


@contextmanager
def open_store(directory: Path, create: bool = False) -> Iterator[Store]:
    """Open the store in a run's directory.

    A writer sets `create`, which creates a missing store and migrates an older one in place. A reader gets
    a migrated temporary copy of an older store, so reading changes no file.
    """
    path = directory / STORE_NAME
    if not create and not path.is_file():
        raise InputError(f"{directory} is not a run: it has no {STORE_NAME}")
    try:
        if not path.exists():
            create_store(path)
        with ExitStack() as stack:
            # The default rollback journal is kept, because WAL is unsafe on network disks.
            connection = stack.enter_context(closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_S)))
            version = read_format_version(connection, path)
            if version < FORMAT_VERSION:
                if not create:
                    temporary_copy = stack.enter_context(closing(sqlite3.connect("")))
                    connection.backup(temporary_copy)
                    connection = temporary_copy
                elif version == 1 and (directory / FOLDS_NAME).exists():
                    # Format 1 recorded no hash of folds.csv, so the file may hold the user's edits.
                    (directory / FOLDS_NAME).rename(directory / "folds-format-1.csv")
                migrate_store(connection)
            yield Store(connection, directory)
    except (sqlite3.DatabaseError, pd.errors.DatabaseError) as error:
        cause = error.__cause__ or error
        remedy = (
            "check that its disk is writable and not full; finished cells are kept"
            if isinstance(cause, sqlite3.OperationalError)
            else "restore it from a copy, or move it away and run the grid again"
        )
        raise InputError(f"{path}: {cause}; {remedy}") from error


def _pack_integers(values: Labels) -> bytes:
    return values.astype("<i4").tobytes()


def _format_values(values: Iterable[Any] | None) -> list[str] | None:
    return None if values is None else [str(value) for value in values]
