"""A grid of text fields, before anything is known about their meaning."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tscbench.datasets.options import check_value_count
from tscbench.datasets.raw import Locator
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices


@dataclass(frozen=True)
class FieldGrid:
    """Rows of any lengths over one flat array, which costs the same whether a table is tall or wide."""

    source: str  # the file, and the sheet
    unit: str  # what `line_numbers` counts: "line" or "row"
    fields: pa.Array
    starts: Indices  # the index in `fields` of each row's first field
    widths: Indices
    extents: Indices  # widths without trailing empty fields
    line_numbers: Indices

    @classmethod
    def from_batches(cls, batches: Iterable[tuple[pa.Array, Indices]], source: str, unit: str) -> Self:
        """Join batches of rows and their line numbers, dropping empty rows and empty leading columns."""
        arrays, bounds, count = [], [], 0
        for rows, line_numbers in batches:
            arrays.append(pc.utf8_trim_whitespace(rows.values).cast(pa.string()))
            offsets = rows.offsets.to_numpy()
            filled = np.flatnonzero(pc.binary_length(arrays[-1]).to_numpy())
            filled_before = np.searchsorted(filled, offsets)
            used = np.flatnonzero(np.diff(filled_before))
            indices = [
                offsets[used],
                filled[filled_before[used]],
                filled[filled_before[used + 1] - 1] + 1,
                offsets[used + 1],
            ]
            bounds.append(np.array([*np.add(indices, count), line_numbers[used]], dtype=np.int32))
            check_value_count(count := count + len(arrays[-1]), source)
        if not any(batch.size for batch in bounds):
            raise InputError(f"{source}: no data")
        fields = pa.concat_arrays(arrays)
        arrays.clear()
        pa.default_memory_pool().release_unused()  # NumPy cannot use memory that Arrow's pool retains
        starts, first_filled, filled_ends, ends, line_numbers = map(np.concatenate, zip(*bounds, strict=True))
        starts += (first_filled - starts).min()
        check_value_count(len(starts) * int((filled_ends - starts).max()), source)
        return cls(source, unit, fields, starts, ends - starts, filled_ends - starts, line_numbers)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Indices | list[int] | slice) -> Self:
        names = ("starts", "widths", "extents", "line_numbers")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def get_text(self, rows: Indices, columns: Sequence[int]) -> pa.Array:
        """Return the fields of `rows` and `columns` in row-major order, empty where a row is too short."""
        offsets = np.asarray(columns, dtype=np.int32)
        is_absent = (offsets >= self.widths[rows, None]).ravel()
        indices = (self.starts[rows, None] + offsets).ravel()
        if not is_absent.any():
            return self.fields.take(indices)
        return self.fields.take(pa.array(indices, mask=is_absent)).fill_null("")

    def get_column(self, column: int) -> pa.Array:
        return self.get_text(np.arange(len(self), dtype=np.int32), [column])

    def get_row(self, row: int) -> list[str]:
        return self.fields.slice(self.starts[row], self.extents[row]).to_pylist()

    @property
    def locate(self) -> Locator:
        """The location of each row. It holds no reference to the fields, so that they can be freed."""
        source, unit, line_numbers = self.source, self.unit, self.line_numbers
        return lambda row: f"{source}, {unit} {line_numbers[row]}"
