"""The structure that .ts and .arff share: @ declarations, then one series in each line."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tscbench.datasets.options import NO_COLUMN, check_value_count
from tscbench.datasets.raw import RawDataset, make_label_array, stack_channels
from tscbench.datasets.readers.tabular.numbers import parse_numbers
from tscbench.errors import Advice, InputError
from tscbench.utils.decoding import read_text


@dataclass(frozen=True)
class Records:
    path: Path
    declarations: list[tuple[str, str]]  # each keyword in lower case, and the rest of its line
    lines: list[str]
    line_numbers: list[int]

    def locate(self, row: int) -> str:
        return f"{self.path}, line {self.line_numbers[row]}"

    def parse_series(self, channels: list[list[str]]) -> RawDataset:
        """Parse each row's `channels`, which are comma-separated numbers."""
        rows = np.repeat(np.arange(len(channels)), [len(row) for row in channels])
        texts = [text for row in channels for text in row]
        check_value_count(sum(text.count(",") + 1 for text in texts), self.path)
        fields = pc.split_pattern(pa.array(texts, pa.large_string()), ",")
        ends = fields.offsets.to_numpy()[1:]
        values = parse_numbers(
            pc.utf8_trim_whitespace(fields.values),
            ".",
            lambda index: self.locate(rows[np.searchsorted(ends, index, "right")]),
        )
        parsed = iter(np.split(values, ends[:-1]))
        return stack_channels([list(islice(parsed, len(row))) for row in channels], self.locate)

    def validate_labels(self, labels: list[str], declared: list[str]) -> NDArray[np.str_]:
        """Give each label the letter case in `declared`. An undeclared label is an error."""
        known = {label.casefold(): label for label in declared} | {label: label for label in declared}
        for row, label in enumerate(labels):
            if label in ("", "?"):
                raise InputError(
                    f"{self.locate(row)}: no label", Advice({"label": NO_COLUMN}, "or fill the label in")
                )
            if known and label.casefold() not in known:
                problem = f"the label {label[:30]!r} is not among those declared: {' '.join(declared):.80}"
                raise InputError(f"{self.locate(row)}: {problem}")
        return make_label_array([known.get(x) or known.get(x.casefold(), x) for x in labels], self.path)


def read_records(path: Path, encoding: str | None) -> Records:
    declarations, lines, line_numbers = [], [], []
    in_data = False
    for number, line in enumerate(map(str.strip, read_text(path, encoding).split("\n")), start=1):
        if not line or line[0] in "#%":
            continue
        if in_data:
            lines.append(line)
            line_numbers.append(number)
        elif line[0] == "@":
            keyword, *rest = line.split(maxsplit=1)
            declarations.append((keyword[1:].lower(), "".join(rest)))
            in_data = keyword.lower() == "@data"
        elif declarations:
            raise InputError(f"{path}, line {number}: expected a declaration or @data, found {line[:30]!r}")
    if not lines:
        raise InputError(f"{path}: no series after @data" if in_data else f"{path}: no @data line")
    return Records(path, declarations, lines, line_numbers)
