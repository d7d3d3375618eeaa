"""The store's SQL schema in each format, and the migrations between formats."""

import json
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tscbench.errors import InputError
from tscbench.utils.files import write_atomically

FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"TSCB")
_FORMAT_1_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE provenance (json TEXT NOT NULL);
CREATE TABLE datasets (
    name TEXT PRIMARY KEY, digest TEXT, shape TEXT, classes BLOB, factors TEXT, recipe TEXT);
CREATE TABLE splits (
    dataset TEXT, repeat INTEGER, fold INTEGER, test BLOB, PRIMARY KEY (dataset, repeat, fold));
CREATE TABLE cells (
    dataset TEXT, method TEXT, family TEXT, engine TEXT, config TEXT, repeat INTEGER, fold INTEGER, key BLOB);
CREATE INDEX cells_of_dataset ON cells (dataset);
CREATE TABLE outcomes (
    key BLOB PRIMARY KEY, status TEXT NOT NULL, error TEXT, labels BLOB, fit_s REAL, predict_s REAL,
    shared_s REAL, standalone_fit_s REAL, peak_mib REAL, silhouette REAL, cost_basis TEXT, details TEXT);
COMMIT;
"""
# The statements that lead to each format from the one before it.
_MIGRATIONS = {
    2: (
        "ALTER TABLE datasets ADD COLUMN about TEXT",
        "ALTER TABLE outcomes ADD COLUMN implementation TEXT",
        "ALTER TABLE outcomes ADD COLUMN code TEXT",
        "CREATE TABLE code (id TEXT PRIMARY KEY, loaded TEXT NOT NULL)",
    ),
    3: ("ALTER TABLE outcomes ADD COLUMN outdated TEXT",),
}

# Format 1 recorded neither implementations nor method versions. These were the methods that wrote it.
_FORMAT_1_AEON_METHODS = ("kshape", "kasba", "weasel", "cnn", "time_series_forest")
_FORMAT_1_DUAL_ENGINE_METHODS = (
    *("kmeans", "kmedoids", "catch22", "tsfresh", "aefcn", "aeresnet"),
    *("rocket", "catch22_classifier", "tsfresh_classifier"),
)
_FORMAT_1_METHOD_VERSIONS = {"dtcsc": 2, "denoised_kmeans": 2, "auto": 2}
_FORMAT_1_COMPILED_DISTANCES = ("dtw", "msm", "erp", "edr", "lcss", "shift_scale", "euclidean")


def create_store(path: Path) -> None:
    """Create an empty store by migrating format 1, so that new and migrated stores have one schema."""
    with write_atomically(path) as temporary, closing(sqlite3.connect(temporary)) as connection:
        connection.executescript(_FORMAT_1_SCHEMA)
        migrate_store(connection)


def read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    """Return the format of the store at `path`. Raise InputError if this version cannot read it."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a tscbench store; move it or choose another --out")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, from a newer tscbench; this one reads format {FORMAT_VERSION}. "
            "Upgrade tscbench."
        )
    return version


def migrate_store(connection: sqlite3.Connection) -> None:
    """Bring the store to FORMAT_VERSION in one transaction."""
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    with connection:
        connection.execute("BEGIN")
        for target_version in range(version + 1, FORMAT_VERSION + 1):
            for statement in _MIGRATIONS[target_version]:
                connection.execute(statement)
        _backfill_format_1_fields(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _backfill_format_1_fields(connection: sqlite3.Connection) -> None:
    """Add the method identities and implementations to results that were written in format 1."""
    row = connection.execute("SELECT json FROM provenance").fetchone()
    if row is None:
        return
    provenance = json.loads(row[0])
    if "_identities" not in provenance:
        provenance["_identities"] = _infer_format_1_identities(provenance)
    connection.execute("UPDATE provenance SET json = ?", (json.dumps(provenance),))
    registered_names = provenance.get("_registered", {})
    cells = connection.execute(
        "SELECT key, method, family, engine, config FROM cells JOIN outcomes USING (key) "
        "WHERE status = 'ok' AND implementation IS NULL"
    ).fetchall()
    connection.executemany(
        "UPDATE outcomes SET implementation = ? WHERE key = ?",
        (
            (_infer_format_1_implementation(registered_names.get(method, method), *fields), key)
            for key, method, *fields in cells
        ),
    )


@cache
def _infer_format_1_implementation(method: str, family: str, engine: str, config: str) -> str:
    params = json.loads(config)
    distance = params.get("distance", "msm")
    if family == "custom" or "#" in str(distance):
        return "user"
    if method in _FORMAT_1_AEON_METHODS or (engine == "aeon" and method in _FORMAT_1_DUAL_ENGINE_METHODS):
        return "aeon"
    if method not in ("kmeans", "kmedoids"):
        return "tscbench"
    averaging = params.get("averaging_method") or ("ba" if distance in ("dtw", "msm", "edr") else "mean")
    is_compiled = distance in _FORMAT_1_COMPILED_DISTANCES and (method == "kmedoids" or averaging == "mean")
    return "tscbench" if is_compiled else "aeon"


def _infer_format_1_identities(provenance: dict[str, Any]) -> dict[str, str]:
    """Map each method name to its built-in method and version, or to the grid's `estimator`."""
    grid = YAML(typ="base").load(provenance.get("grid", ""))
    entries = grid.get("methods") if isinstance(grid, dict) else None
    identities = {}
    for name, method in provenance.get("_registered", {}).items():
        entry = entries.get(name) if isinstance(entries, dict) else None
        estimator = entry.get("estimator") if isinstance(entry, dict) else None
        is_built_in = estimator in (None, method)
        version = _FORMAT_1_METHOD_VERSIONS.get(method, 1)
        identities[name] = f"{method} {version}" if is_built_in else str(estimator)
    return identities
