"""The grid file: its schema, its location and the merging of `extends`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveFloat, field_validator

from tscbench.benchmark.backends.slurm import SlurmProfile
from tscbench.datasets.options import Preprocess
from tscbench.datasets.sources import DatasetEntry
from tscbench.datasets.splits import Protocol
from tscbench.errors import InputError, suggest
from tscbench.utils.documents import Document, read_document
from tscbench.utils.validation import Location, WrapInList

GridSource = str | Path | Mapping[str, Any]
PRESET_DIRECTORY = Path(__file__).parents[2] / "presets" / "grids"
# Replacing an inherited section would silently reset these (section, key) settings, so the replacement must
# contain one of the listed keys.
_KEYS_TO_RESTATE = {("protocol", "kind"): {"kind", "folds"}, ("preprocess", "normalise"): {"normalise"}}

_EmptyIfNone = BeforeValidator(lambda value: {} if value is None else value)


def _expand_method_list(methods: Any) -> Any:
    """Convert a list of method names to a mapping with default entries."""
    is_name_list = isinstance(methods, list) and all(isinstance(name, str) for name in methods)
    return {name: {} for name in methods} if is_name_list else methods


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class GridLimits(_Section):
    """The `limits` section."""

    timeout: PositiveFloat | None = None
    memory_mib: PositiveFloat | None = None
    cache_mib: float = Field(default=2048, ge=0)


class MethodEntry(_Section):
    """One value of the `methods` section."""

    estimator: Any = None  # another method's name, an import path or, from Python, a class or instance
    transform: Any = None  # fitted before the estimator in each fold: an import path or a Python object
    input: Literal["table", "series", "channels_last"] | None = None
    distance: Any = None  # gives the estimator a precomputed matrix under this distance
    distance_params: dict[str, Any] | None = None
    directory: str | None = None  # the base of this method's relative paths
    display_name: str | None = None
    ablation_of: str | None = None
    params: Annotated[dict[str, Any], _EmptyIfNone] = {}
    grid: Annotated[
        list[Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], _EmptyIfNone]], WrapInList
    ] = Field([{}], min_length=1)


class Grid(_Section):
    """The content of a grid file."""

    extends: str | None = None  # always None after `load_grid`, which merges the base grid
    name: str | None = None
    seed: int = Field(123, ge=0, lt=2**31)
    datasets: Annotated[list[DatasetEntry], WrapInList] = Field(min_length=1)
    leave_out: Annotated[list[str], WrapInList] = []
    traits: str | None = None
    protocol: Protocol = Protocol()
    preprocess: Preprocess = Preprocess()
    limits: GridLimits = GridLimits()
    slurm: SlurmProfile | None = None
    methods: Annotated[
        dict[str, Annotated[MethodEntry, _EmptyIfNone]], BeforeValidator(_expand_method_list)
    ] = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _validate_name(cls, name: str | None) -> str | None:
        if name is not None and (
            name.strip() in ("", ".", "..")
            or len(name) > 100
            or set(name) & set("/\\")
            or not name.isprintable()
        ):
            raise ValueError("it names the run's directory, so it needs 1 to 100 characters and no slash")
        return name


@dataclass(frozen=True)
class GridFile:
    """A validated grid, with the document that locates its keys in error messages."""

    grid: Grid
    document: Document
    directory: Path  # the base of its relative paths

    @property
    def name(self) -> str:
        return self.grid.name or self.document.path.stem

    def get_base_directory(self, location: Location) -> Path:
        """Return the base of the relative paths under `location`, which may come from an extended file."""
        source = self.document.get_source_document(location)
        is_inherited_from_file = source is not self.document and source.path.parent != PRESET_DIRECTORY
        return source.path.parent if is_inherited_from_file else self.directory


def load_grid(source: GridSource) -> GridFile:
    """Read and validate `source`: a YAML file, a preset's name, or a mapping with the file's keys."""
    if isinstance(source, Mapping):
        text = json.dumps(source, indent=2, default=_describe_object)
        content, document = dict(source), Document(Path("grid"), text)
    else:
        content, document = read_document(_resolve_grid_path(source, Path()), Grid)
    directory = Path() if document.path.parent == PRESET_DIRECTORY else document.path.parent
    content, document = _merge_base_grid(content, document, ())
    return GridFile(document.validate(content, Grid), document, directory)


def _describe_object(value: Any) -> str:
    """Format a Python object for the grid's text. Arrays and datasets appear as their type and shape."""
    shape = getattr(value, "shape", None)
    return f"{type(value).__name__} of shape {shape}" if isinstance(shape, tuple) and shape else str(value)


def _resolve_grid_path(source: str | Path, base_directory: Path) -> Path:
    path = base_directory / Path(source).expanduser()
    if path.is_file():
        return path
    presets = {preset.stem: preset for preset in PRESET_DIRECTORY.glob("*.yaml")}
    if str(source) in presets:
        return presets[str(source)]
    advice = "`tscbench generate` writes a starter grid.yaml" if path.suffix else suggest(source, presets)
    raise InputError(f"{source}: no such grid file or preset; {advice}")


def _merge_base_grid(
    content: dict[str, Any], document: Document, visited_paths: tuple[Path, ...]
) -> tuple[dict[str, Any], Document]:
    """Resolve `extends`. A key of `content` replaces the base grid's, but `methods` are merged by name."""
    base_name = content.pop("extends", None)
    if base_name is None:
        return content, document
    try:
        base_path = _resolve_grid_path(str(base_name), document.path.parent)
    except InputError as error:
        raise document.make_error(("extends",), str(error)) from None
    visited_paths = (*visited_paths, document.path.resolve())
    if base_path.resolve() in visited_paths:
        raise document.make_error(("extends",), f"{base_name} leads back to this file")
    base, base_document = _merge_base_grid(*read_document(base_path, Grid), visited_paths)
    base.pop("name", None)  # two grids must not share a run directory
    _check_restated_keys(content, base, base_name, document)

    merged = base | content
    inherited: list[Location] = [(key,) for key in base.keys() - content.keys() - {"methods"}]
    methods, base_methods = (_expand_method_list(grid.get("methods") or {}) for grid in (content, base))
    if isinstance(methods, dict) and isinstance(base_methods, dict):
        dropped = {name for name, entry in methods.items() if entry is None and name in base_methods}
        merged["methods"] = {
            name: entry for name, entry in (base_methods | methods).items() if name not in dropped
        }
        inherited += [("methods", name) for name in base_methods.keys() - methods.keys()]
    return merged, replace(document, inherited=dict.fromkeys(inherited, base_document))


def _check_restated_keys(
    content: dict[str, Any], base: dict[str, Any], base_name: str, document: Document
) -> None:
    for (section_name, key), accepted_keys in _KEYS_TO_RESTATE.items():
        section, base_section = content.get(section_name), base.get(section_name)
        base_value = base_section.get(key) if isinstance(base_section, dict) else None
        is_default = base_value in (None, False, "kfold")
        if not is_default and isinstance(section, dict) and section and accepted_keys.isdisjoint(section):
            raise document.make_error(
                (section_name,),
                f"it replaces the whole {section_name} of {base_name}, which has "
                f"{key}: {str(base_value).lower()}; set {key} here too",
            )
