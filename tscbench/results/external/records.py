"""The record for one external score, and the protocol names that external results use."""

import re
from typing import NamedTuple

from tscbench.errors import InputError

SCORED_COUNT = "series_scored"  # a pseudo-metric: the number of series that a result scored


class Exclusion(NamedTuple):
    """A row of the report's `left_out` table."""

    kind: str
    name: str
    reason: str


class ExternalScore(NamedTuple):
    """One value of one method on one dataset, measured outside the reported runs."""

    origin: str  # the table or directory that the user named
    location: str  # the file and line, for messages
    method: str
    dataset: str
    metric: str  # empty if the table does not name it
    value: float
    source: str = ""  # distinguishes methods with the same name
    protocol: str = ""  # "pooled", "train-test", "10-fold" and so on; empty if unknown
    normalised: bool | None = None
    status: str = "ok"  # "failed" or "partial" if all or some of the averaged fits failed and scored 0
    failed_count: int = 0
    note: str = ""  # printed in the report if the score is used
    exclusion: Exclusion | None = None  # if set, `value` is NaN and the score is only listed as left out


def parse_protocol(text: str, location: str) -> tuple[str, bool | None]:
    """Return the protocol in a text such as "train-test-znorm", and whether the series were normalised."""
    words = to_snake_case(text)
    if not words:
        return "", None
    match = re.search(r"pooled|combined|train_?test|(\d+)_?fold", words)
    if not match:
        raise InputError(f"{location}: unknown protocol '{text}'; expected pooled, train-test or 10-fold")
    protocol = f"{match[1]}-fold" if match[1] else "train-test" if "train" in match[0] else "pooled"
    if re.search("raw|(un|no[tn]?)_?z?_?norm", words):
        return protocol, False
    return protocol, True if "norm" in words else None


def to_snake_case(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.casefold()).strip("_")
