"""A command's output directory, in which only unmodified files written by tscbench are ever replaced."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from tscbench.errors import InputError
from tscbench.utils.files import translate_write_errors, write_atomically


class OutputDirectory:
    """The files that `command` writes under `path`. A hidden manifest records the hash of each.

    `names` are checked immediately, so that a conflict is reported before the command does its work.
    `inputs` are the files that the command read; they are never replaced or removed.
    """

    def __init__(
        self, path: Path, command: str, names: Collection[str] = (), *, inputs: Collection[Path] = ()
    ) -> None:
        self.path, self._inputs = path, inputs
        self._manifest = path / f".tscbench-{command}-hashes"
        self._hashes: dict[str, set[str]] = defaultdict(set)
        if self._manifest.exists():
            for line in self._manifest.read_text("ascii", "replace").splitlines():
                digest, _, name = line.partition(" ")
                self._hashes[unquote(name)].add(digest)
        for name in names:
            self._check_replaceable(name)

    @contextmanager
    def stage_file(self, name: str) -> Iterator[Path]:
        """Yield a temporary path, which is renamed to `name` if the block succeeds."""
        path = self.path / name
        with translate_write_errors(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(path) as temporary_path:
                yield temporary_path
                digest = _hash_file(temporary_path)
                self._check_replaceable(name)
                # Record the hash before the rename, so that a kill in between leaves no unrecorded file.
                with self._manifest.open("a", encoding="ascii") as manifest:
                    manifest.write(f"\n{digest} {quote(name, errors='replace')}")
                self._hashes[name].add(digest)

    def write_file(self, name: str, content: str | bytes) -> None:
        with self.stage_file(name) as path:
            path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)

    def remove_stale_files(self, current_names: Collection[str]) -> None:
        """Delete the command's earlier outputs, except `current_names`, inputs and modified files."""
        for name in self._hashes.keys() - set(current_names):
            path = self.path / name
            if (
                path.is_file()
                and path.resolve().is_relative_to(self.path.resolve())
                and not self._is_input(path)
                and _hash_file(path) in self._hashes[name]
            ):
                path.unlink()

    def _check_replaceable(self, name: str) -> None:
        path, recorded_hashes = self.path / name, self._hashes[name]
        if not path.exists():
            return
        if not recorded_hashes:
            cause = "exists and tscbench did not write it"
        elif self._is_input(path):
            cause = "is an input, which the output would replace"
        elif path.is_file() and _hash_file(path) in recorded_hashes:
            return
        else:
            cause = "has changed since tscbench wrote it"
        raise InputError(f"{path} {cause}; move it or choose another --out")

    def _is_input(self, path: Path) -> bool:
        return any(file.exists() and path.samefile(file) for file in self._inputs)


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
