"""Finding the datasets in a file, directory or glob, without reading them."""

import glob
import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from tscbench.datasets.synthetic.manifest import MANIFEST, ManifestRow, read_manifest
from tscbench.errors import InputError

# Archives ship one dataset in several formats; the first of these that is present is read.
SUFFIXES = (
    ".npz",
    ".ts",
    ".tsv",
    ".arff",
    ".parquet",
    ".npy",
    ".csv",
    ".xlsx",
    ".xlsm",
    ".mat",
    ".tsf",
    ".txt",
)
ARCHIVE_PART = re.compile(r"(.+)_(TRAIN|TEST)", re.IGNORECASE)
_PARTITION = re.compile(r"[^=]+=[^=]*|part[-.]\d.*\.parquet")  # as Arrow, Spark and Dask name them
_NOT_DATA = re.compile(r"\.|~\$|(readme|licen[cs]e|notes|requirements)\.txt$", re.IGNORECASE)


@dataclass(frozen=True)
class FileSet:
    """One dataset on disk: a file, a TRAIN file and a TEST file, or a file for each series."""

    name: str
    files: tuple[Path, ...]
    manifest_row: ManifestRow | None = field(default=None, compare=False)  # if it was generated
    needs_both_parts: bool = field(default=False, compare=False)  # it is an archive's NAME/NAME_TRAIN
    series_names: tuple[str, ...] = ()  # where each file is a series

    def __post_init__(self) -> None:
        # Bytes of a file's name that are not UTF-8 could be neither printed nor stored.
        object.__setattr__(self, "name", os.fsencode(self.name).decode("utf-8", "backslashreplace"))


def get_format(path: Path) -> str:
    """Return the suffix that selects the reader. A directory has none, unless it is one Parquet table."""
    if path.is_dir():
        parts = [child for child in _list_children(path) if not child.name.startswith("_")]
        is_table = path.suffix == ".parquet" or all(_PARTITION.fullmatch(part.name) for part in parts)
        return ".parquet" if is_table and any(path.rglob("*.parquet")) else ""
    if not path.suffix and ARCHIVE_PART.fullmatch(path.name):  # the UCR archive of 2015
        return ".txt"
    return path.suffix.lower()


def find_files(pattern: str | Path, base_directory: Path, series_per_file: bool = False) -> list[FileSet]:
    """Return the datasets at `pattern`, relative to `base_directory`, in order of name."""
    relative = Path(pattern).expanduser()
    path = base_directory / relative
    if not path.exists() and "\\" in str(pattern):  # a grid file written on Windows
        return find_files(str(pattern).replace("\\", "/"), base_directory, series_per_file)
    if path.is_file() or (path.is_dir() and get_format(path)):
        return [FileSet(path.stem, (path,), read_manifest(path.parent).get(path.name))]
    if path.is_dir():
        matches = [path]
    else:
        names = glob.glob(str(relative), root_dir=base_directory, recursive=True)  # noqa: PTH207
        matches = [base_directory / name for name in names]
    if not matches:
        siblings = [child.name for child in _list_children(path.parent)] if path.parent.is_dir() else []
        close_matches = get_close_matches(path.name, siblings, n=1)
        raise InputError(
            f"{path}: no such file or directory"
            + (f"; did you mean '{close_matches[0]}'?" if close_matches else "")
        )
    file_sets = group_files(matches)
    for match in matches:
        if match.is_dir() and not get_format(match):
            file_sets += _find_in_directory(match)
    if not file_sets:
        raise InputError(f"{path}: no data files here; they end in {', '.join(SUFFIXES)}")
    file_sets = sorted(_resolve_name_collisions(list(dict.fromkeys(file_sets))), key=lambda files: files.name)
    return [_merge_series_files(file_sets)] if series_per_file else file_sets


def _merge_series_files(file_sets: list[FileSet]) -> FileSet:
    paths = tuple(path for files in file_sets for path in files.files)
    names = tuple(
        files.name if len(files.files) == 1 else path.stem for files in file_sets for path in files.files
    )
    directory = Path(os.path.commonpath([path.resolve().parent for path in paths]))
    return FileSet(directory.name, paths, series_names=names)


def _list_children(directory: Path) -> list[Path]:
    try:
        return sorted(child for child in directory.iterdir() if not child.name.startswith("."))
    except OSError as error:
        raise InputError(f"{directory}: {error.strerror}") from None


def _find_in_directory(directory: Path) -> list[FileSet]:
    children = _list_children(directory)
    file_sets = _select_archive_pair(directory, group_files(children))
    for child in filter(Path.is_dir, children):
        parts = [path for path in _list_children(child) if ARCHIVE_PART.fullmatch(path.stem)]
        file_sets += _select_archive_pair(child, group_files(parts))
    return file_sets


def _select_archive_pair(directory: Path, file_sets: list[FileSet]) -> list[FileSet]:
    """Keep only NAME/NAME_TRAIN and its pair if present: an archive keeps notes and single channels there."""
    name = directory.resolve().name
    pairs = [
        files for files in file_sets if files.name == name and ARCHIVE_PART.fullmatch(files.files[0].stem)
    ]
    return [replace(files, needs_both_parts=True) for files in pairs] or file_sets


def group_files(paths: list[Path]) -> list[FileSet]:
    """Pair TRAIN with TEST files, and skip files that are not datasets."""
    paths = [p for p in paths if get_format(p) in SUFFIXES and not _NOT_DATA.match(p.name) and p.exists()]
    manifests = {directory: read_manifest(directory) for directory in {path.parent for path in paths}}
    parts: dict[tuple[Path, str], dict[str, Path]] = {}
    file_sets = []
    for path in sorted(paths, key=lambda path: SUFFIXES.index(get_format(path))):
        manifest = manifests[path.parent]
        if part := ARCHIVE_PART.fullmatch(path.stem):
            parts.setdefault((path.parent, part[1]), {}).setdefault(part[2].upper(), path)
        elif not (manifest and path.name == MANIFEST):
            file_sets.append(FileSet(path.stem, (path,), manifest.get(path.name)))
    for (_, name), pair in parts.items():
        file_sets.append(FileSet(name, tuple(pair[part] for part in ("TRAIN", "TEST") if part in pair)))
    return _deduplicate_generated(file_sets, manifests)


def _deduplicate_generated(
    file_sets: list[FileSet], manifests: dict[Path, dict[str, ManifestRow]]
) -> list[FileSet]:
    """Keep only the latest file of a dataset that was generated in several formats."""
    manifest_order = {
        directory / file: n for directory, rows in manifests.items() for n, file in enumerate(rows)
    }
    generated = sorted(
        (files for files in file_sets if files.manifest_row), key=lambda files: manifest_order[files.files[0]]
    )
    latest = {(files.files[0].parent, files.name): files for files in generated}
    return [files for files in file_sets if not files.manifest_row] + list(latest.values())


def _resolve_name_collisions(file_sets: list[FileSet]) -> list[FileSet]:
    """Rename datasets whose names collide to their paths below their common directory."""
    name_counts = Counter(files.name for files in file_sets)
    colliding = [files.files[0].absolute() for files in file_sets if name_counts[files.name] > 1]
    if not colliding:
        return file_sets
    root = os.path.commonpath([path.parent for path in colliding])
    return [
        replace(files, name=files.files[0].absolute().relative_to(root).as_posix())
        if name_counts[files.name] > 1
        else files
        for files in file_sets
    ]
