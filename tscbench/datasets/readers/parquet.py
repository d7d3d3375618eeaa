"""Parquet: one file, or a directory of the parts of one table."""

from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from tscbench.datasets.options import ReadOptions, check_value_count
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.tabular.frames import read_frame
from tscbench.errors import InputError


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    files, count = sorted(path.rglob("*.parquet")) if path.is_dir() else [path], 0
    try:
        for file in files:
            with file.open("rb") as handle:
                metadata = pq.read_metadata(handle)
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            count += sum(group.column(n).num_values for group in groups for n in range(group.num_columns))
            check_value_count(count, path)
        if path.is_dir():  # directories such as meter=007 hold a column, which stays as typed
            keys = [part.partition("=")[0] for part in files[0].relative_to(path).parts if "=" in part]
            schema = pa.schema([(key, pa.dictionary(pa.int32(), pa.string())) for key in keys])
            partitioning = ds.partitioning(schema, flavor="hive", dictionaries="infer")
            content = pq.read_table(path, partitioning=partitioning)
        else:
            with path.open("rb") as handle:
                content = pq.ParquetFile(handle).read(use_threads=False)
        frame = content.to_pandas(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable Parquet table: {error!s:.200}") from None
    return read_frame(frame, str(path), options)
