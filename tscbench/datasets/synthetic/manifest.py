"""The manifest, which lists the generated files in a directory with the recipe of each."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from tscbench.datasets.dataset import Dataset
from tscbench.utils.decoding import read_text
from tscbench.utils.files import write_csv

MANIFEST = "manifest.csv"
_KEY_COLUMNS = {"dataset", "file", "digest", "factors", "recipe"}
ManifestRow = dict[str, Any]


def make_manifest_row(dataset: Dataset, file: Path) -> ManifestRow:
    return {
        "dataset": dataset.name,
        "file": file.name,
        "n_series": len(dataset.X),
        "length": dataset.X.shape[2],
        "n_classes": dataset.n_classes,
        **dataset.factors,
        "seed": (dataset.recipe or {})["seed"],
        "digest": dataset.digest,
        "factors": json.dumps(dataset.factors),
        "recipe": json.dumps(dataset.recipe),
    }


def read_manifest(directory: Path) -> dict[str, ManifestRow]:
    """Return the rows by file name, oldest first; none if `directory` has no tscbench manifest."""
    path = directory / MANIFEST
    if not path.is_file():
        return {}
    text = read_text(path)
    if not set(text.partition("\n")[0].split(",")) >= _KEY_COLUMNS:
        return {}
    return {row["file"]: row for row in csv.DictReader(io.StringIO(text))}


def write_manifest(path: Path, rows: list[ManifestRow]) -> None:
    import pandas as pd

    write_csv(pd.DataFrame(rows, dtype=object), path)


def get_factors_and_recipe(
    row: ManifestRow | None, digest: str
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Return the factors and the recipe in `row`, if `digest` shows that the values are unchanged."""
    if row is None or row["digest"] != digest:
        return {}, None
    return json.loads(row["factors"]), json.loads(row["recipe"])
