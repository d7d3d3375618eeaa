"""The schema of a table, in which each column has one role, and the roles that options and names give."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from tscbench.datasets.dataset import ColumnRole
from tscbench.datasets.options import NO_COLUMN, ReadOptions
from tscbench.datasets.readers.tabular.numbers import BLANK
from tscbench.datasets.readers.tabular.table import Table, normalise_text
from tscbench.errors import Advice, suggest
from tscbench.utils.text import format_list

LAYOUTS = {"rows": "a series per row", "columns": "a series per column", "long": "one observation per row"}
# For each role, the names that mean it. A later tuple counts only if the table has no name of an earlier one.
DEFAULT_NAMES: dict[str, list[tuple[str, ...]]] = {
    "label": [("label", "class", "target"), ("labels", "classlabel")],
    "id": [("id",), ("seriesid", "uniqueid", "series")],
    "time": [("time", "timestamp", "datetime", "date"), ("t", "ds", "step", "timestep")],
    "channel": [("channel",)],
    "value": [("value",), ("values",)],
}
# The name of a spreadsheet's summary row or column.
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass
class TableSchema:
    """How to read a table. `roles` maps a column to value, time, id, label, group, channel or ignored."""

    table: Table
    roles: dict[int, str] = field(default_factory=dict)  # in the order in which the columns are used
    layout: str = "rows"
    group_columns: list[int] = field(default_factory=list)  # which may be among the ids
    role_rows: dict[str, int] = field(default_factory=dict)  # with a series per column: label, group
    id_level: str | None = None  # the row of a header of several that names the series

    def __getitem__(self, role: str) -> list[int]:
        return [column for column, assigned in self.roles.items() if assigned == role]

    def __setitem__(self, role: str, columns: Iterable[int]) -> None:
        """Give `role` to exactly these `columns`, none of which may have another."""
        self.roles = {column: assigned for column, assigned in self.roles.items() if assigned != role}
        for column in columns:
            if self.roles.setdefault(column, role) != role:
                problem = f"the options give {self.table.describe_column(column)} two roles"
                raise self.table.make_error(f"{problem}, {self.roles[column]} and {role}")

    @property
    def unassigned(self) -> list[int]:
        return [column for column in range(len(self.table.names)) if column not in self.roles]

    def list_column_roles(self) -> tuple[ColumnRole, ...]:
        assert not self.unassigned
        return tuple(
            ColumnRole(column + 1, self.table.names[column], role) for column, role in self.roles.items()
        )

    def describe(self, layout_description: str) -> str:
        """Put the schema into words, naming every line and column that is ignored."""
        table = self.table
        columns = {role: self[role] for role in ("value", "label", "id", "time", "channel")} | {
            "group": self.group_columns
        }
        phrases = [
            f"{role}s from {format_list(map(table.describe_column, members))}"
            for role, members in columns.items()
            if members and (role != "value" or self.layout == "long")
        ]
        ignored = [
            table.describe_column(c)
            for c in sorted(self["ignored"])
            if table.names[c] or table.kinds[c] != BLANK
        ]
        notes = (
            [*table.notes, "ignored " + format_list(ignored, 11).replace("column '", "'")]
            if ignored
            else table.notes
        )
        return "; ".join([", ".join([layout_description, *phrases]), *dict.fromkeys(notes)])


@lru_cache(maxsize=2**16)
def normalise_name(name: str) -> str:
    """Strip a column name of letter case, spacing and a unit in brackets."""
    return re.sub(r"[(\[].*[)\]]|[\s_.-]", "", normalise_text(name).casefold())


def get_role_names(options: ReadOptions) -> set[str]:
    """Return every normalised name that marks a row as the header."""
    provided = [
        options.label,
        options.channel,
        options.group,
        *options.id,
        *options.time,
        *options.value,
        *options.ignore,
    ]
    defaults = {name for tiers in DEFAULT_NAMES.values() for names in tiers for name in names}
    return defaults | {
        normalise_name(name) for name in provided if name and name != NO_COLUMN and not name.isdecimal()
    }


def get_row_role(text: str, options: ReadOptions) -> str | None:
    """Return "label" or "group" if a row that starts with `text` holds those of the columns."""
    name = normalise_name(text) if text[:1].isalpha() else None
    if name in ([normalise_name(options.label)] if options.label else DEFAULT_NAMES["label"][0]):
        return "label"
    return "group" if options.group and name == normalise_name(options.group) else None


def assign_provided_roles(table: Table, role_rows: dict[str, int]) -> TableSchema:
    """Start a schema from the options, except those that name one of `role_rows` or a header row."""
    options = table.options
    schema = TableSchema(
        table, role_rows=role_rows, id_level=next((n for n in options.id if n in table.levels), None)
    )
    schema["ignored"] = ignored = _resolve_columns(table, "ignore", options.ignore)
    for role in DEFAULT_NAMES:
        if (
            (provided := getattr(options, role))
            and role not in role_rows
            and not (role == "id" and schema.id_level)
        ):
            schema[role] = [
                column for column in _resolve_columns(table, role, provided) if column not in ignored
            ]
    if options.group and "group" not in role_rows:
        schema.group_columns = _resolve_columns(table, "group", options.group)
    return schema


def assign_default_roles(schema: TableSchema) -> None:
    """Give each role that is still open to the column with its default name."""
    table = schema.table
    for role, tiers in DEFAULT_NAMES.items():
        if getattr(table.options, role) or schema[role] or role in schema.role_rows:
            continue
        matches = (
            [c for c in schema.unassigned if normalise_name(table.names[c]) in names] for names in tiers
        )
        if len(columns := next(filter(None, matches), [])) > 1:
            advice = [Advice({role: name}) for name in [*map(table.get_option_value, columns), NO_COLUMN]]
            raise table.make_error(f"several columns could be the {role}", *advice)
        schema[role] = columns
    schema["group"] = [column for column in schema.group_columns if column not in schema.roles]


def suggest_column(name: str, names: list[str]) -> str:
    """Suggest one of `names`, without listing a thousand time points."""
    return suggest(name, filter(None, names[:10] + names[10:][-5:]))


def _resolve_columns(table: Table, option: str, provided: str | list[str]) -> list[int]:
    """Return the columns that an option selects by name, number, range, or part of a compound name."""
    if isinstance(provided, list):
        return [column for name in provided for column in _resolve_columns(table, option, name)]
    columns = [n for n, name in enumerate(table.names) if name == provided]
    columns = columns or [
        n
        for n, name in enumerate(table.names)
        if name and normalise_name(name) == normalise_name(provided) and not provided.isdecimal()
    ]
    if len(columns) > 1:
        raise table.make_error(f"several columns are called '{provided}'; give {option} as a number")
    if option in ("value", "ignore") and not columns:
        if len(ends := provided.split("..")) == 2 and all(ends):
            end_columns = _resolve_columns(table, option, ends)
            return list(range(min(end_columns), max(end_columns) + 1))
        columns = [n for row in table.levels.values() for n, name in enumerate(row) if name == provided]
    if columns or provided.lower() == NO_COLUMN:
        return columns
    if provided.isdecimal() and 1 <= int(provided) <= len(table.names):
        return [int(provided) - 1]
    hint = (
        suggest_column(provided, table.names)
        if table.has_header
        else f"give a number from 1 to {len(table.names)}"
    )
    raise table.make_error(f"no column '{provided}' for the {option} option; {hint}")
