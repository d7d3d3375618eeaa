"""The glob patterns of `--methods` and `--datasets`."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from tscbench.errors import InputError, suggest
from tscbench.utils.text import format_list


def is_selected(aliases: Collection[str], patterns: Sequence[str]) -> bool:
    """Return whether `patterns` select the item that has the names `aliases`.

    A pattern that starts with "!" excludes. With only such patterns, all other items are selected.
    """
    included = [pattern for pattern in patterns if not pattern.startswith("!")]
    excluded = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    is_included = not included or any(_has_match(aliases, pattern) for pattern in included)
    return is_included and not any(_has_match(aliases, pattern) for pattern in excluded)


def validate_patterns(
    option: str, patterns: Sequence[str], aliases_by_item: Sequence[Collection[str]]
) -> None:
    """Raise `InputError` if a pattern of `--option` matches nothing, or if together they select nothing."""
    names = {name for aliases in aliases_by_item for name in aliases}
    for pattern in patterns:
        if not _has_match(names, glob := pattern.removeprefix("!")):
            advice = f"repeat --{option} for each pattern" if "," in glob else _suggest_name(glob, names)
            raise InputError(f"--{option} '{pattern}' matches none of the {option}; {advice}")
    if patterns and not any(is_selected(aliases, patterns) for aliases in aliases_by_item):
        raise InputError(
            f"--{option} excludes all {option}; remove one of {format_list(map(repr, patterns))}"
        )


def _has_match(names: Collection[str], pattern: str) -> bool:
    # A name can contain brackets, which are special in a pattern.
    return pattern in names or any(fnmatchcase(name, pattern) for name in names)


def _suggest_name(pattern: str, names: Collection[str]) -> str:
    if other_case := sorted(name for name in names if fnmatchcase(name.casefold(), pattern.casefold())):
        return f"patterns are case-sensitive, so it does not match '{other_case[0]}'"
    return suggest(pattern, names)
