"""Selecting datasets by globs on their names."""

import typing
from collections.abc import Sequence
from fnmatch import fnmatchcase

from tscbench.errors import InputError


class Named(typing.Protocol):
    @property
    def name(self) -> str: ...


def select_by_name[N: Named](items: Sequence[N], patterns: Sequence[str]) -> list[N]:
    """Return the items whose names match a glob, or all without `patterns`. Each glob must match one."""
    selected: set[str] = set()
    for pattern in patterns:
        matches = {item.name for item in items if item.name == pattern or fnmatchcase(item.name, pattern)}
        if not matches:
            examples = ", ".join(item.name for item in items[:3])
            raise InputError(f"only: '{pattern}' matches none of {len(items)} datasets, such as {examples}")
        selected |= matches
    return [item for item in items if not patterns or item.name in selected]
