"""Weka's ARFF, with an attribute for each time point or, for several channels, one relational attribute."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tscbench.datasets.options import NO_COLUMN, ReadOptions
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.records import Records, read_records
from tscbench.datasets.readers.tabular.schema import DEFAULT_NAMES, normalise_name, suggest_column
from tscbench.datasets.readers.tabular.table import normalise_text
from tscbench.errors import Advice, InputError
from tscbench.utils.text import format_list

_QUOTED = r"""'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_FIELD = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*(?=,|$)")
_SPACED_FIELD = re.compile(rf"{_QUOTED}|[^\s,]+")
_COMMENT = re.compile(rf"({_QUOTED})|\s+%.*")
_CLASS_NAME = re.compile("class|label|target")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_SERIES_TYPES = ("numeric", "real", "integer", "relational")


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str  # "nominal", or the declared type in lower case
    levels: list[str]


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    records = read_records(path, options.encoding)
    attributes = _parse_attributes(records)
    names = [attribute.name for attribute in attributes]
    label = _find_attribute(path, names, options.label, "label")
    identifier = _find_attribute(path, names, next(iter(options.id), None), "id")
    group = _find_attribute(path, names, options.group, "group")
    excluded = {_find_attribute(path, names, name, "ignore") for name in options.ignore} | {identifier, group}
    if label is None and options.label is None:
        label = _infer_class_attribute(path, {n: a for n, a in enumerate(attributes) if n not in excluded})
    columns = [n for n, a in enumerate(attributes) if a.kind in _SERIES_TYPES and n not in {*excluded, label}]
    relational = [n for n in columns if attributes[n].kind == "relational"]
    if not columns:
        raise InputError(f"{path}: no numeric attributes")
    channels, metadata = [], {n: list[str]() for n in (label, identifier, group) if n is not None}
    for row in range(len(records.lines)):
        fields = _split_row(records, row, len(attributes))
        nested = [channel for n in relational for channel in fields[n][1:-1].split("\\n")]
        channels.append(nested or [",".join([fields[n] for n in columns]).replace("'", "").replace('"', "")])
        for column, texts in metadata.items():
            texts.append(_unquote(fields[column]))
    phrases = [] if label is None else [f"labels from attribute '{names[label]}'"]
    if ignored := sorted({*range(len(names))} - {*(relational or columns), *metadata}):
        phrases.append(f"ignored {format_list([repr(names[n]) for n in ignored], 11)}")
    ids, groups = (None if n is None else np.array(metadata[n], dtype=object) for n in (identifier, group))
    y = None if label is None else records.validate_labels(metadata[label], attributes[label].levels)
    return replace(
        records.parse_series(channels), y=y, ids=ids, groups=groups, parse_summary="; ".join(phrases)
    )


def _infer_class_attribute(path: Path, attributes: dict[int, _Attribute]) -> int | None:
    """Return the index of the nominal attribute or, without one, of a numeric one named like a class."""
    candidates = [n for n, attribute in attributes.items() if attribute.kind == "nominal"]
    candidates = candidates or [n for n, a in attributes.items() if _CLASS_NAME.match(normalise_name(a.name))]
    if len(candidates) > 1:
        advice = (Advice({"label": attributes[n].name}) for n in candidates)
        raise InputError(f"{path}: several attributes could be the label", *advice)
    names = [attribute.name for attribute in attributes.values() if attribute.kind in _SERIES_TYPES]
    patterns = [re.sub(r"\d+", "#", name) for name in names]
    if not candidates and len(names) > 2 and len(set(patterns[:-1])) == 1 and patterns[-1] != patterns[0]:
        problem = f"{path}: '{names[-1]}' could be the class or the last time point"
        raise InputError(problem, Advice({"label": names[-1]}), Advice({"label": NO_COLUMN}))
    return candidates[0] if candidates else None


def _parse_attributes(records: Records) -> list[_Attribute]:
    """Return the top-level attributes. Those inside a relational one only count its time points."""
    attributes, is_nested = [], False
    for keyword, rest in records.declarations:
        if keyword == "end":
            is_nested = False
        elif keyword == "attribute" and not is_nested:
            match = _ATTRIBUTE.fullmatch(_strip_comment(rest))
            if not match or not match[2]:
                raise InputError(f"{records.path}: '@attribute {rest:.40}' needs a name and a type")
            nominal = re.match(r"\{(.*)\}", match[2])
            kind = "nominal" if nominal else match[2].split()[0].lower()
            levels = [_unquote(field) for field in _FIELD.findall(nominal[1])] if nominal else []
            attributes.append(_Attribute(_unquote(match[1]), kind, levels))
            is_nested = kind == "relational"
    return attributes


def _find_attribute(path: Path, names: list[str], provided: str | None, role: str) -> int | None:
    expected = [normalise_name(provided)] if provided else DEFAULT_NAMES.get(role, [()])[0]
    index = next((n for n, name in enumerate(names) if normalise_name(name) in expected), None)
    if provided and provided != NO_COLUMN and index is None:
        raise InputError(f"{path}: no attribute '{provided}'; {suggest_column(provided, names)}")
    return index


def _split_row(records: Records, row: int, width: int) -> list[str]:
    line = _strip_comment(records.lines[row])
    if line[0] == "{":
        raise InputError(f"{records.locate(row)}: sparse ARFF is not supported; save it dense")
    fields = _FIELD.findall(line) if "'" in line or '"' in line else line.split(",")
    if len(fields) < width:  # Weka also accepts tabs and spaces between values
        fields = _SPACED_FIELD.findall(line)
    if len(fields) != width:
        raise InputError(f"{records.locate(row)}: {len(fields)} values, but {width} attributes are declared")
    return fields


def _strip_comment(line: str) -> str:
    """Remove a trailing comment. A % inside a word, as in a class called 5%, does not start one."""
    return _COMMENT.sub(r"\1", line) if "%" in line else line


def _unquote(field: str) -> str:
    field = normalise_text(field.strip())
    return re.sub(r"\\(.)", r"\1", field[1:-1]) if re.fullmatch(_QUOTED, field) else field
