"""Parsing numbers in any locale's spelling, on whole Arrow arrays of text."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tscbench.datasets.raw import Locator
from tscbench.errors import Advice, InputError
from tscbench.utils.arrays import Floats, Indices

BLANK, TEXT, NUMBER = range(3)
_MISSING_WORDS = ["", *"?-–—.…:", "..", "...", "NA", "N/A", "#N/A", "NaN", "NULL", "None", "<NA>"]
_MISSING_MARKERS = {case(word) for word in _MISSING_WORDS for case in (str, str.lower, str.upper)}
_MISSING_ARRAY = pa.array(_MISSING_MARKERS, pa.string())
# What statistical agencies put after a value that is provisional, estimated and so on.
_FLAG = r"(?: [bcdefinprsuz]{1,3}| ?(?:\([a-z]\)|\[[a-z]\]|\*+))"
_UNIT_LIKE_FLAG = r".*\d (?:[nufp]s|sec|in|psi)"
_CENSORING_SIGN = "[<>≤≥]=? ?"

_SIGN = r"[-+−]?"
_SPACES = " '’\u00a0\u202f"  # thousands separators that go with either decimal mark
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE_SIZE = 2000


def _make_number_pattern(decimal: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACES}]\d{{3}})+)"
    fraction = r"\.\d*" if decimal == "." else r",\d+"  # "2." is a number, but "2," ends a field
    return rf"{_SIGN}(?:(?:{whole}(?:{fraction})?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


_PATTERNS = {mark: _make_number_pattern(mark) for mark in _OTHER_MARK}
_ANY_NUMBER = "|".join(_PATTERNS.values())
ANNOTATED_NUMBER = f"(?:{_CENSORING_SIGN})?(?:{_ANY_NUMBER}){_FLAG}?"


def match_fields(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$").fill_null(False).to_numpy(zero_copy_only=False)


def classify_fields(texts: pa.Array | Sequence[str], allow_annotations: bool = False) -> Indices:
    """Return BLANK, NUMBER or TEXT for each field. Annotations are flags and signs such as <."""
    texts = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
    is_blank = pc.is_in(texts, _MISSING_ARRAY).to_numpy(zero_copy_only=False)
    if allow_annotations:
        is_blank = is_blank | match_fields(texts, f":{_FLAG}")
    is_number = match_fields(texts, ANNOTATED_NUMBER if allow_annotations else _ANY_NUMBER)
    return np.where(is_blank, BLANK, np.where(is_number, NUMBER, TEXT))


def parse_number(text: str, decimal: str | None = None) -> float | None:
    """Parse one field: NaN for a missing value, None for text and for an ambiguous number such as 1,234."""
    if text.upper() in _MISSING_MARKERS:
        return math.nan
    marks = [mark for mark in decimal or ".," if re.fullmatch(_PATTERNS[mark], text, re.ASCII)]
    if not marks or (len(marks) > 1 and "," in text):
        return None
    ungrouped = re.sub(f"[{_OTHER_MARK[marks[0]]}{_SPACES}]", "", text)
    return float(ungrouped.replace("−", "-").replace(",", "."))


def parse_numbers(
    texts: pa.Array, decimal: str | None, locate: Locator, gap_values: Sequence[str] | None = None
) -> Floats:
    """Parse trimmed fields, with NaN for missing values. Without `decimal`, the fields must show the mark.

    If `gap_values` are passed, an error suggests adding an unknown word to them.
    """
    texts = pc.if_else(pc.is_in(texts, _MISSING_ARRAY), None, texts)
    likely_mark = decimal or ("," if _requires_mark(texts[:_SAMPLE_SIZE], ",").any() else ".")
    try:
        if likely_mark == ".":
            return _cast_to_float(texts)
        if not pc.any(pc.match_substring(texts, ".")).as_py():
            return _cast_to_float(pc.replace_substring(texts, ",", "."))
    except pa.ArrowInvalid:
        pass
    is_null = texts.is_null().to_numpy(zero_copy_only=False)
    is_valid = {mark: match_fields(texts, pattern) | is_null for mark, pattern in _PATTERNS.items()}
    if (
        decimal is None
        and is_valid["."].all()
        and is_valid[","].all()
        and (has_mark := match_fields(texts, ".*[.,].*")).any()
    ):
        raise _make_ambiguity_error(texts, int(has_mark.argmax()), locate)
    mark = decimal or max(is_valid, key=lambda mark: is_valid[mark].sum())
    if is_valid[mark].all():
        return _cast_localised(texts, mark)
    index = int(is_valid[mark].argmin())
    text = texts[index].as_py()
    cause = (
        f" where the decimal mark is '{mark}' (the decimal option)"
        if is_valid[_OTHER_MARK[mark]][index]
        else ""
    )
    advice = []
    if gap_values is not None and (text.startswith("#") or not re.search(r"\d", text)):  # such as #DIV/0!
        advice = [Advice({"gap_values": [*gap_values, text]}, "only if it means that there is no value")]
    raise InputError(f"{locate(index)}: {text[:40]!r} is not a number{cause}", *advice)


def parse_annotated_numbers(
    texts: pa.Array, decimal: str | None, locate: Locator, gap_values: Sequence[str]
) -> tuple[Floats, list[str]]:
    """Parse numbers that may have a flag, as in "4.4 p", or be censored, as in "<1". Also return notes."""
    has_flag, notes = match_fields(texts, rf".*[\d:]{_FLAG}"), []
    is_unit = match_fields(texts, _UNIT_LIKE_FLAG)
    if (has_flag | (classify_fields(texts) == BLANK)).all():  # flags mark only some values
        is_unit = is_unit | (
            has_flag & (len(pc.utf8_slice_codeunits(texts.filter(has_flag), -2).unique()) > 1)
        )
    if is_unit.any():
        index = int(is_unit.argmax())
        raise InputError(
            f"{locate(index)}: '{texts[index]}' has a unit; convert the column to one unit, and remove it"
        )
    if has_flag.any():
        notes.append("dropped the flags after values")
    is_below, is_above = (match_fields(texts, rf"[{signs}]=? ?[\d.,].*") for signs in ("<≤", ">≥"))
    bare = pc.replace_substring_regex(texts, rf"([\d:]){_FLAG}$", r"\1")
    values = parse_numbers(
        pc.replace_substring_regex(bare, rf"^{_CENSORING_SIGN}([\d.,])", r"\1"), decimal, locate, gap_values
    )
    values[is_below] /= 2
    for is_censored, reading in ((is_below, "half the limit"), (is_above, "the limit")):
        if count := is_censored.sum():
            example = texts[int(is_censored.argmax())]
            notes.append(f"read censored values such as '{example}' as {reading} ({count:,} in all)")
    return values, notes


def check_thousands_points(texts: pa.Array, locate: Locator) -> None:
    """Refuse a file with semicolons in which 987 stands beside 1.234, which may well mean 1234."""
    sample = texts[:_SAMPLE_SIZE]
    if _requires_mark(sample, ".").any() or not match_fields(sample, rf"{_SIGN}\d{{3}}").any():
        return
    is_grouped = match_fields(texts, rf"{_SIGN}\d+\.\d{{3}}")
    if is_grouped.any() and not any(_requires_mark(texts, mark).any() for mark in _OTHER_MARK):
        raise _make_ambiguity_error(texts, int(is_grouped.argmax()), locate)


def _cast_to_float(texts: pa.Array) -> Floats:
    return pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _cast_localised(texts: pa.Array, decimal: str) -> Floats:
    ungrouped = pc.replace_substring_regex(texts, f"[{_OTHER_MARK[decimal]}{_SPACES}+]", "")
    return _cast_to_float(pc.replace_substring(pc.replace_substring(ungrouped, "−", "-"), ",", "."))


def _requires_mark(texts: pa.Array, decimal: str) -> NDArray[np.bool_]:
    """Return a mask of the fields that are numbers with this `decimal` mark, and not with the other."""
    return match_fields(texts, _PATTERNS[decimal]) & ~match_fields(texts, _PATTERNS[_OTHER_MARK[decimal]])


def _make_ambiguity_error(texts: pa.Array, index: int, locate: Locator) -> InputError:
    problem = f"{locate(index)}: the mark in '{texts[index]}' may separate decimals or thousands"
    return InputError(problem, Advice({"decimal": "."}), Advice({"decimal": ","}))
