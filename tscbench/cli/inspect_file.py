"""The inspect command, which shows how a data file is read."""

from itertools import groupby, islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from tscbench.cli.reading_options import add_reading_options
from tscbench.errors import format_options
from tscbench.utils.text import collapse_whitespace, format_count, format_list

if TYPE_CHECKING:
    from tscbench.datasets.dataset import Dataset

_PREVIEW_ROW_COUNT, _PREVIEW_POINT_COUNT = 5, 5


@add_reading_options
def inspect(file: Annotated[str, Argument(help="A data file or directory.")], **reading: Any) -> None:
    """Show how a data file is read: each column's role, the shape and the first values."""
    from tscbench.datasets.loading import describe, load_dataset

    dataset = load_dataset(file, **reading)
    sections = [
        "\n".join([describe(dataset), *dataset.notes]),
        _format_roles(dataset),
        _format_preview(dataset),
    ]
    print(*filter(None, sections), _format_grid_entry(file, dataset, reading), sep="\n\n")


def _format_roles(dataset: Dataset) -> str:
    """Tabulate each column's role, with one line for a long run of columns of values."""
    from tscbench.utils.terminal import format_table

    rows = []
    for role, group in groupby(sorted(dataset.column_roles), key=lambda column: column.role):
        columns = list(group)
        if role == "value" and len(columns) > 10:
            first, last = columns[0], columns[-1]
            rows.append((f"{first.number}..{last.number}", first.name and f"{first.name}..{last.name}", role))
        else:
            rows += [(str(column.number), collapse_whitespace(column.name), role) for column in columns]
    return format_table(["column", "name", "role"], rows, text_column_count=3) if rows else ""


def _format_preview(dataset: Dataset) -> str:
    from tscbench.datasets.raw import get_time_index
    from tscbench.datasets.time_index import format_timestamp
    from tscbench.utils.terminal import format_table

    count, channel_count, length = dataset.shape
    time_index, point_count = get_time_index(dataset), min(length, _PREVIEW_POINT_COUNT)
    times = range(1, point_count + 1) if time_index is None else time_index.local[:point_count]
    attributes = {"series": dataset.series_names, "label": dataset.y, "group": dataset.groups}
    columns = {name: values for name, values in attributes.items() if values is not None}
    channel_names = dataset.channels or [str(number + 1) for number in range(channel_count)]
    rows = [
        [
            *(collapse_whitespace(str(values[row])) for values in columns.values()),
            *([channel_names[channel]] if channel_count > 1 else []),
            *(f"{value:.8g}" for value in dataset.X[row, channel, :point_count]),
        ]
        for row, channel in islice(product(range(count), range(channel_count)), _PREVIEW_ROW_COUNT)
    ]
    text_columns = [*columns, *(["channel"] if channel_count > 1 else [])]
    table = format_table([*text_columns, *map(format_timestamp, times)], rows, len(text_columns))
    channels = f" ({format_list(dataset.channels)})" if channel_count > 1 and dataset.channels else ""
    shape = f"{count} series × {format_count(channel_count, 'channel')}{channels} × {length} time points"
    return f"Shape: {shape}\n{table}"


def _format_grid_entry(file: str, dataset: Dataset, options: dict[str, Any]) -> str:
    options = dict(options)
    preprocess = {"normalise": True} if options.pop("normalise", False) else {}
    is_archive_name = not Path(file).exists() and file == dataset.name
    if is_archive_name:  # such an entry takes no options of its own
        entry, preprocess = {"name": file}, options | preprocess
    else:
        entry = {"path": file, **({"layout": dataset.layout} if dataset.layout else {}), **options}
    lines = ["In a grid file:", "datasets:", f"  - {{{format_options(entry)}}}"]
    return "\n".join(lines + ([f"preprocess: {{{format_options(preprocess)}}}"] if preprocess else []))
