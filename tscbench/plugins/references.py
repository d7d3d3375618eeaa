"""References to classes and functions that a grid names, and their loading."""

import inspect
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle

from tscbench.errors import InputError
from tscbench.plugins.objects import PickledObject
from tscbench.plugins.snapshot import locate_source
from tscbench.utils.dependencies import hash_content, hash_file

_FILE_ADDRESS_PATTERN = re.compile(r".+\.py:[\w.]+")


def is_function_address(parameter: str, value: object) -> bool:
    """Return whether `value` is "file.py:function" or, for `distance`, "package.module:function"."""
    return isinstance(value, str) and (
        bool(_FILE_ADDRESS_PATTERN.fullmatch(value)) or (parameter == "distance" and ":" in value)
    )


@dataclass(frozen=True)
class Address:
    """A parsed "module.Name", "module:Name" or "directory/file.py:Name"."""

    text: str
    file: Path | None  # absolute
    module: str
    attribute: str

    @classmethod
    def parse(cls, text: str, directory: Path) -> Self:
        """Parse `text`, whose file path, if any, is relative to `directory`."""
        module, _, attribute = text.rpartition(":" if ":" in text else ".")
        if not module or attribute == "py":
            raise InputError(
                f"cannot load {text!r}: name a class, as in sklearn.cluster.KMeans or my_file.py:MyClusterer"
            )
        if ":" not in text or not module.endswith(".py"):
            return cls(text, None, module, attribute)
        file = directory / Path(module).expanduser()
        if not locate_source(file.parent.resolve() / file.name).is_file():
            raise InputError(f"cannot load '{module}': there is no {file}")
        return cls(text, file.parent.resolve() / file.name, file.stem, attribute)

    def load(self) -> Any:
        module = _import_file(self.file) if self.file else import_module(self.module)
        return attrgetter(self.attribute)(module)

    def list_roots(self, directory: Path) -> list[Path]:
        """Return the directories that `sys.path` needs for this address and for its module's imports."""
        if self.file:
            return [self.file.parent, directory.resolve()]
        package = self.module.partition(".")[0]
        is_local = (directory / package).is_dir() or (directory / f"{package}.py").is_file()
        return [directory.resolve()] if is_local else []


def _import_file(file: Path) -> ModuleType:
    """Import `file` under its stem or, if that name belongs to another module, under a unique name."""
    source = locate_source(file)
    if "." not in file.stem and (spec := find_spec(file.stem)) and spec.origin == str(source):
        return import_module(file.stem)
    name = f"{file.stem.replace('.', '_')}_{hash_content(os.fsencode(file))[:8]}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, source)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        cloudpickle.register_pickle_by_value(sys.modules[name])  # another process cannot import this name
    return sys.modules[name]


@dataclass(frozen=True)
class Reference:
    """A loadable class, function or instance. Any process can unpickle it without running user code."""

    target: Address | PickledObject = field(repr=False)
    name: str
    digest: str  # of the address or pickle, and of the file that defines the object

    @classmethod
    def from_target(cls, target: str | PickledObject, directory: Path = Path()) -> Self:
        """Load `target` once, to check it and to find its defining file."""
        loadable = Address.parse(target, directory) if isinstance(target, str) else target
        label, identity = (target, target) if isinstance(target, str) else (target.name, target.digest)
        try:
            loaded = loadable.load()
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {label!r}: {type(error).__name__}: {error}") from None
        definition = loaded if hasattr(loaded, "__qualname__") else type(loaded)
        module = definition.__module__
        # An object from the calling script is pickled by value, so the script's other lines do not matter.
        file = None if module == "__main__" else getattr(sys.modules.get(module), "__file__", None)
        digest = hash_content((identity + (hash_file(Path(file)) if file else "")).encode())
        return cls(loadable, f"{module}.{definition.__qualname__}", digest)

    def load(self) -> Any:
        return self.target.load()


class UserFunction:
    """A function that a grid names by address. It is imported by the process that calls it."""

    def __init__(self, reference: Reference) -> None:
        self.reference, self.__name__ = reference, reference.name
        if not callable(self.__wrapped__) or inspect.isclass(self.__wrapped__):
            raise InputError(f"{reference.name} is not a function")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __repr__(self) -> str:
        return f"UserFunction({self.reference})"

    def __getstate__(self) -> dict[str, Any]:
        return {"reference": self.reference, "__name__": self.__name__}

    @cached_property
    def __wrapped__(self) -> Callable[..., Any]:
        return self.reference.load()
