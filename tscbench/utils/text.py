"""Formatting of counts, lists and numbers for messages and pages."""

import unicodedata
from collections.abc import Iterable


def format_count(count: int, noun: str) -> str:
    """Format `count` with a regular `noun`, as in "1 dataset" or "1,200 datasets"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_list(names: Iterable[str], max_items: int = 6) -> str:
    """Join `names` as "a, b and c". If there are over `max_items`, the last item is "N more"."""
    items = list(names)
    if len(items) > max_items:
        items[max_items - 1 :] = [f"{len(items) - max_items + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_quantity(value: float) -> str:
    """Format `value` with at least three significant digits, for quantities such as seconds."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def format_p_value(p_value: float) -> str:
    return f"{p_value:.3f}" if p_value >= 0.001 else f"{p_value:.0e}"


def collapse_whitespace(text: str) -> str:
    """Replace each run of whitespace and control characters in `text` with one space."""
    printable = "".join(" " if unicodedata.category(character) == "Cc" else character for character in text)
    return " ".join(printable.split())
