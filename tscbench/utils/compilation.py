"""numba compilation with an on-disk cache that is safe across processes.

numba's own cache numbers its files through an unlocked index, so two processes can swap their entries. It
also detects edits only in a function's own file. `compiled` avoids both problems.
"""

import atexit
import hashlib
import os
import pickle
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from tscbench.errors import InputError
from tscbench.utils.files import write_atomically

_LOCK_TIMEOUT_SECONDS = 120
_KERNEL_SOURCE_PATTERN = re.compile(rb"^(from numba|import numba|@compiled|@inline)", re.MULTILINE)


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Replace `njit(cache=True)`. Use as `@compiled`, or with numba's options: `@compiled(nogil=True)`.

    The function may use only functions and constants from the files that `find_kernel_sources` returns
    for its directory, since an edit to any other file does not invalidate the cache.
    """
    if function is None:
        return partial(compiled, **options)
    from numba import config, njit

    if config.DISABLE_JIT:
        return wraps(function)(partial(_raise_jit_disabled))
    dispatcher = njit(cache=True, **options)(function)
    dispatcher._cache._cache_file = _KernelCache(function, Path(dispatcher.stats.cache_path))
    lock_compilation(dispatcher)
    return dispatcher


def lock_compilation(dispatcher: Any) -> None:
    """Make processes wait for one that is compiling the same signature, and then load its cached result."""
    from filelock import FileLock
    from numba.core.compiler_lock import global_compiler_lock

    compile_signature = dispatcher.compile

    def compile_with_lock(signature: Any) -> Any:
        digest = _hash_values(dispatcher.__module__, dispatcher.__name__, signature)[:16]
        lock = FileLock(Path(dispatcher.stats.cache_path, f"{digest}.lock"), timeout=_LOCK_TIMEOUT_SECONDS)
        # numba's lock comes first, as it does when one kernel compiles another, so threads cannot deadlock.
        with global_compiler_lock, ExitStack() as stack:
            with suppress(OSError):  # after a timeout, or without locking support, compile anyway
                stack.enter_context(lock)
            return compile_signature(signature)

    dispatcher.compile = compile_with_lock


def _raise_jit_disabled(*args: Any, **kwargs: Any) -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but this method's kernels run only when compiled; unset NUMBA_DISABLE_JIT"
    )


def find_kernel_sources(directory: Path) -> list[Path]:
    """Return the Python files under `directory` that import numba or define compiled functions."""
    paths = sorted(directory.rglob("[!.]*.py"))
    return [path for path in paths if _KERNEL_SOURCE_PATTERN.search(path.read_bytes())]


def ensure_cache_directory() -> None:
    """Give numba a temporary cache directory if the installation and the user's cache are read-only.

    numba would otherwise fail to import any module with a cached function, including aeon's.
    """
    if os.environ.get("NUMBA_CACHE_DIR"):
        return
    specs = (find_spec(package) for package in ("tscbench", "aeon"))
    if all(
        _is_writable(Path(spec.origin).with_name("__pycache__")) for spec in specs if spec and spec.origin
    ):
        return
    user_cache = "~/Library/Caches" if sys.platform == "darwin" else os.getenv("XDG_CACHE_HOME", "~/.cache")
    # Path.expanduser raises if there is no home directory.
    if not _is_writable(Path(os.path.expanduser(user_cache), "numba")):  # noqa: PTH111
        with suppress(
            FileNotFoundError
        ):  # without a temporary directory, code that needs no numba still works
            os.environ["NUMBA_CACHE_DIR"] = directory = tempfile.mkdtemp(prefix="tscbench-numba-")
            atexit.register(shutil.rmtree, directory, ignore_errors=True)
            if "numba" in sys.modules:
                sys.modules["numba"].config.reload_config()


def _is_writable(directory: Path) -> bool:
    """Return whether `directory`, or else its nearest existing ancestor, is a writable directory."""
    existing = next(path for path in (directory, *directory.parents) if os.access(path, os.F_OK))
    return existing.is_dir() and os.access(existing, os.W_OK)


class _KernelCache:
    """A replacement for numba's `IndexDataCacheFile`: one file per signature, headed by a digest."""

    def __init__(self, function: Callable[..., Any], directory: Path) -> None:
        self._function, self._directory = function, directory
        # Hashed at import, because the files may be edited while this process runs.
        self._source_digest = _hash_kernel_sources(Path(function.__code__.co_filename).parent)

    def load(self, key: Any) -> Any:
        with suppress(OSError), self._get_path(key).open("rb") as file:
            header = self._make_header(key)
            if file.read(len(header)) == header:
                return pickle.load(file)
        return None

    def save(self, key: Any, code: Any) -> None:
        from numba.core.serialize import dumps

        with (
            suppress(OSError),
            write_atomically(self._get_path(key)) as path,
        ):  # a full disk only costs a recompile
            path.write_bytes(self._make_header(key) + dumps(code))

    def _get_path(self, key: Any) -> Path:
        argument_types, processor, _ = key
        signature_digest = _hash_values(argument_types, processor, sys.implementation.cache_tag)[:16]
        return (
            self._directory / f"{self._function.__module__}.{self._function.__name__}.{signature_digest}.nbc"
        )

    def _make_header(self, key: Any) -> bytes:
        from numba import __version__

        return _hash_values(key, __version__, self._source_digest).encode()


def _hash_values(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


@cache
def _hash_kernel_sources(directory: Path) -> str:
    return _hash_values(*(path.read_bytes() for path in find_kernel_sources(directory)))
