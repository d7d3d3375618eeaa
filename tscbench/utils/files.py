"""Atomic file writes, and CSV output that is safe to open in a spreadsheet."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tscbench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def make_temporary_path(path: Path) -> Path:
    return path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that is renamed to `path` if the block succeeds."""
    temporary_path = make_temporary_path(path)
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def remove_temporary_files(directory: Path) -> None:
    """Delete the temporary files of killed processes. The caller must be the only writer in `directory`."""
    for path in directory.glob(f".partial-{'[0-9a-f]' * 32}.*"):
        path.unlink()


@contextmanager
def translate_write_errors(directory: Path) -> Iterator[None]:
    """Re-raise an OSError, such as a read-only or full disk, as an InputError that names `directory`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror or error}") from None


def write_csv(table: pd.DataFrame, target: Path | TextIO, header: bool = True) -> None:
    """Write `table` as CSV, escaping text that a spreadsheet would evaluate as a formula."""
    escaped = table.rename(columns=_escape_formula)
    for column in escaped.select_dtypes(exclude=["number", "bool"]):
        escaped[column] = escaped[column].map(_escape_formula)
    escaped.to_csv(target, index=False, header=header, lineterminator="\n")


def _escape_formula(value: object) -> object:
    is_formula = (
        isinstance(value, str) and value.startswith(_FORMULA_PREFIXES) and not _SIGNED_NUMBER.fullmatch(value)
    )
    return f"'{value}" if is_formula else value


def escape_surrogates(text: str) -> str:
    """Backslash-escape the surrogates of a non-UTF-8 file name, so that `text` can be stored or printed."""
    return text.encode(errors="backslashreplace").decode()
