"""Safe, unique file names for user-provided text."""

import re

_MAX_LENGTH = 60  # characters, of up to four bytes each


class UniqueFileNames:
    """Allocates names that are valid on any file system and differ from all names allocated earlier."""

    def __init__(self) -> None:
        self._allocated: set[str] = set()

    def allocate(self, text: str) -> str:
        """Return a file name derived from `text`, with a numeric suffix if that name is taken."""
        stem = name = re.sub(r"[^\w-]+", "_", text)[:_MAX_LENGTH].strip("_-") or "unnamed"
        suffix = 1
        while name.casefold() in self._allocated:  # some file systems ignore case
            suffix += 1
            name = f"{stem}_{suffix}"
        self._allocated.add(name.casefold())
        return name
