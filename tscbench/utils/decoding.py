"""Decoding of users' text files."""

from pathlib import Path

from tscbench.errors import InputError


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of `path` with Unix line endings.

    An explicit `encoding` is strict. Without one, the file has a byte-order mark or is UTF-8 or Windows-1252.
    """
    from bs4 import UnicodeDammit  # slow to import

    try:
        content = path.read_bytes()
        if encoding:
            text = content.decode(encoding).removeprefix("\ufeff")
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: the bytes are not valid {encoding} ({error.reason}); "
            "correct the encoding option, or remove it"
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
