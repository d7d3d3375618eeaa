"""The .ts format of aeon and sktime."""

import re
from dataclasses import replace
from pathlib import Path

from tscbench.datasets.options import NO_COLUMN, ReadOptions
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.records import read_records
from tscbench.datasets.readers.tabular.table import normalise_text
from tscbench.errors import InputError

_TIMESTAMPED_VALUE = re.compile(r"\([^()]*,([^(),]*)\)")


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    records = read_records(path, options.encoding)
    header = {keyword: normalise_text(rest).split() or [""] for keyword, rest in records.declarations}
    flags = {keyword for keyword, words in header.items() if words[0].lower() == "true"}
    rows = [
        (_TIMESTAMPED_VALUE.sub(r"\1", x) if "timestamps" in flags else x).split(":") for x in records.lines
    ]
    if "classlabel" not in header and "targetlabel" not in flags and re.fullmatch("[^,]+", rows[0][-1]):
        flags.add("classlabel")  # aeon's default
    dimensions = ["1"] if "univariate" in flags else header.get("dimensions", header.get("dimension", [""]))
    labels = []
    for row, fields in enumerate(rows):
        if flags & {"classlabel", "targetlabel"}:
            labels.append(normalise_text(fields.pop().strip()))
            if not fields:
                raise InputError(f"{records.locate(row)}: no label; expected one after the last ':'")
        elif len(fields) > 1 and not fields[-1]:  # aeon writes the colon even where no label follows
            fields.pop()
        if dimensions[0].isdecimal() and len(fields) != int(dimensions[0]):
            raise InputError(
                f"{records.locate(row)}: {len(fields)} channels, but the header declares {dimensions[0]}"
            )
    is_labelled = "classlabel" in flags and options.label != NO_COLUMN
    y = records.validate_labels(labels, header.get("classlabel", [])[1:]) if is_labelled else None
    summary = "ignored the regression targets" if "targetlabel" in flags else ""
    return replace(records.parse_series(rows), y=y, parse_summary=summary)
