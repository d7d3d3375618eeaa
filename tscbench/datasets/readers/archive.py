"""Datasets by name: those that come with aeon, and those that it downloads."""

import filecmp
import os
import re
import tempfile
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from tscbench.datasets.readers.discovery import FileSet, group_files
from tscbench.errors import InputError


def find_archive_dataset(name: str, download_dir: Path | None = None) -> FileSet:
    """Look in `download_dir` (aeon's by default), then among aeon's own datasets, and otherwise download."""
    download_root = download_dir or Path(os.environ.get("AEON_DATA") or "~/aeon_data").expanduser()
    spec = find_spec("aeon")  # importing aeon takes seconds
    bundled = Path(spec.origin if spec and spec.origin else "").parent / "datasets" / "data"
    # The equal-length and gap-free editions are in the directory of the original.
    original = re.sub(r"(_eq)?(_nmv)?$", "", name)
    directories = [path.parent for root in (download_root, bundled) for path in root.glob("*/*_TRAIN*")]
    for directory in directories:
        if directory.name in (name, original) and (files := _find_complete_pairs(directory).get(name)):
            return files
    if original not in _find_complete_pairs(download_root / original):
        _download_dataset(original, download_root, [directory.name for directory in directories])
    if files := _find_complete_pairs(download_root / original).get(name):
        return files
    raise InputError(f"{download_root / original} does not have both {name}_TRAIN and {name}_TEST")


def _find_complete_pairs(directory: Path) -> dict[str, FileSet]:
    """Return the datasets that have both parts; a download may have stopped after the first."""
    return {files.name: files for files in group_files(sorted(directory.glob("*"))) if len(files.files) == 2}


def _download_dataset(name: str, download_root: Path, local_names: list[str]) -> None:
    from aeon.datasets import load_classification
    from aeon.datasets.tsc_datasets import tsc_zenodo

    directory = download_root / name
    if name not in tsc_zenodo:
        if name in local_names:
            return
        known = {other.lower(): other for other in [*local_names, *tsc_zenodo]}
        close_matches = get_close_matches(name.lower(), known, n=1)
        hint = f"; did you mean '{known[close_matches[0]]}'?" if close_matches else ""
        raise InputError(f"'{name}' is neither a path nor a dataset that aeon has or downloads{hint}")
    try:
        download_root.mkdir(parents=True, exist_ok=True)
        # An interrupted download must not be mistaken for the dataset next time.
        with tempfile.TemporaryDirectory(dir=download_root, prefix=".partial-") as staging:
            load_classification(name, extract_path=staging)
            _merge_directory(Path(staging) / name, directory)
    except Exception as error:  # aeon raises network, zip and value errors alike
        raise InputError(
            f"could not download {name} ({error!s:.200}); put its TRAIN and TEST files in {directory}"
        ) from None


def _merge_directory(source: Path, directory: Path) -> None:
    """Move the files of `source` into `directory`, without replacing any that it holds."""
    if not directory.exists():
        source.rename(directory)
        return
    for path in sorted(source.iterdir(), key=lambda path: not (directory / path.name).exists()):
        if not (directory / path.name).exists():
            path.rename(directory / path.name)
        elif not filecmp.cmp(path, directory / path.name, shallow=False):
            raise ValueError(f"the {path.name} that is there differs from the archive's; move it away")
