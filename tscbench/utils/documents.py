"""Load YAML 1.2 files and validate them against a pydantic model, with line numbers in errors."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.tag import Tag

from tscbench.errors import InputError
from tscbench.utils.decoding import read_text
from tscbench.utils.validation import Location, describe_validation_error

MAX_BYTES = 100_000
MAX_VALUES = 50_000  # once aliases are expanded
MAX_DEPTH = 50

# Section 10.3.2 of the YAML 1.2 specification, plus the merge key. Any other plain scalar is a string.
_SCALAR_TYPES = {
    "null": r"null|Null|NULL|~|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "merge": r"<<",
}
# Text copied from a web page has no-break spaces where YAML needs plain ones.
_NO_BREAK_SPACES = re.compile(r"(?:^|(?<=[:,-]))[ \u00a0]+|\u00a0(?=:)", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    """A parsed YAML file, which maps key locations to line numbers."""

    path: Path
    text: str
    root: Node | None = None
    inherited: Mapping[Location, Document] = field(default_factory=dict)  # keys that another file supplied

    def get_source_document(self, location: Location) -> Document:
        """Return the document that defines `location`: this one, or one that it inherits from."""
        for prefix, parent in self.inherited.items():
            if location[: len(prefix)] == prefix:
                return parent.get_source_document(location)
        return self

    def make_error(self, location: Location, message: str) -> InputError:
        """Return an error at `location`, a path of keys and indices, or at its nearest existing parent."""
        source = self.get_source_document(location)
        _, line = source._resolve_location(location)
        file_location = f"{source.path}, line {line}" if line else str(source.path)
        return InputError(": ".join(filter(None, [file_location, _format_location(location), message])))

    def validate[M: BaseModel](
        self, content: Mapping[str, Any], model: type[M], context: dict | None = None
    ) -> M:
        try:
            return model.model_validate(content, context=context)
        except ValidationError as error:
            location, message = describe_validation_error(error, model)
            source = self.get_source_document(location)
            raise source.make_error(
                source._resolve_location(location)[0] if source.root else location, message
            ) from None

    def _resolve_location(self, location: Location) -> tuple[Location, int | None]:
        """Return the steps of `location` that exist in the file (pydantic adds others), and their line."""
        node, line, existing_steps = self.root, None, []
        for step in location:
            for key, marker, child in _iterate_children(node):
                if key == str(step):
                    node, line = child, marker.start_mark.line + 1
                    existing_steps.append(step)
                    break
        return tuple(existing_steps), line


def load_document[M: BaseModel](
    path: Path, model: type[M], context: dict | None = None
) -> tuple[M, Document]:
    """Parse and validate one YAML file."""
    content, document = read_document(path, model)
    return document.validate(content, model, context), document


def read_document(path: Path, model: type[BaseModel]) -> tuple[dict[str, Any], Document]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1000} kB for a YAML file")
    content, document = _parse_document(
        path, _NO_BREAK_SPACES.sub(lambda run: " " * len(run[0]), read_text(path))
    )
    if not isinstance(content, dict):
        cause = "is empty" if content is None else "has no 'key: value' lines"
        raise document.make_error((), f"the file {cause}; its keys are {', '.join(model.model_fields)}")
    return content, document


def parse_yaml_value(text: str) -> Any:
    """Parse `text` as a value in a YAML file. Raise InputError if it is not valid YAML."""
    return _parse_document(Path("value"), text)[0]


class _CoreSchemaResolver(VersionedResolver):
    """Resolve plain scalars by YAML 1.2's core schema.

    ruamel.yaml keeps YAML 1.1 types, and so would not read `2026_052`, `0b11` or `2026-01-31` as text.
    """

    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 2

    def resolve(self, kind: type[Node], value: str, implicit: Any) -> Tag:
        if kind is ScalarNode and implicit[0]:
            name = next(
                (name for name, pattern in _SCALAR_TYPES.items() if re.fullmatch(pattern, value)), "str"
            )
            return Tag(suffix=f"tag:yaml.org,2002:{name}")
        return super().resolve(kind, value, implicit)


def _parse_document(path: Path, text: str) -> tuple[Any, Document]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Resolver = _CoreSchemaResolver
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
        document = Document(path, text, root)
        if root is None:
            return None, document
        _check_tree(document, root, (), {})
        return yaml.constructor.construct_document(root), document
    except MarkedYAMLError as error:
        raise _make_syntax_error(path, text, error) from None
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {MAX_DEPTH} levels") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


def _make_syntax_error(path: Path, text: str, error: MarkedYAMLError) -> InputError:
    mark = error.problem_mark or error.context_mark
    problem = str(error.problem)
    if "'\\t'" in problem:
        problem = "a tab; YAML is indented with spaces"
    elif "alias" in f"{error.context} {problem}":
        problem += "; a pattern that starts with * needs quotes"
    elif "double-quoted" in str(error.context) and "escape" in problem:
        problem += "; write a Windows path with / or in single quotes"
    elif error.context and error.context_mark and error.context_mark.line != mark.line:
        problem += f", {error.context} from line {error.context_mark.line + 1}"
    return InputError(
        f"{path}, line {min(mark.line, text.rstrip().count(chr(10))) + 1}: not valid YAML: {problem}"
    )


def _check_tree(document: Document, node: Node, location: Location, sizes: dict[int, int]) -> int:
    """Reject duplicate keys and excessive alias expansion before construction. Return the expanded size."""
    if id(node) in sizes:
        return sizes[id(node)]
    if len(location) > MAX_DEPTH:
        raise RecursionError
    size = 1
    first_lines: dict[str, int] = {}
    for key, marker, child in _iterate_children(node):
        line = marker.start_mark.line + 1
        if key in first_lines:
            raise InputError(
                f"{document.path}, line {line}: duplicate key '{key}' (first on line {first_lines[key]})"
            )
        first_lines[key] = line
        size += _check_tree(document, child, (*location, key), sizes)
    if size > MAX_VALUES:
        raise InputError(f"{document.path}: expands to more than the limit of {MAX_VALUES:,} values")
    sizes[id(node)] = size
    return size


def _iterate_children(node: Node | None) -> Iterator[tuple[str, Node, Node]]:
    """Yield each child's key or index as text, the node that gives its line number, and the child."""
    if isinstance(node, MappingNode):
        for key, child in node.value:
            if not isinstance(key.value, str):
                raise MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            yield key.value, key, child
    elif isinstance(node, SequenceNode):
        for index, child in enumerate(node.value):
            yield str(index), child, child


def _format_location(location: Location) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
