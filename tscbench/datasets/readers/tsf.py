"""The .tsf format of the Monash forecasting archive."""

from pathlib import Path

from aeon.datasets import load_from_tsf_file

from tscbench.datasets.options import ReadOptions
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.tabular.frames import read_frame
from tscbench.errors import InputError


def read_dataset(path: Path, options: ReadOptions) -> RawDataset:
    try:
        frame, _ = load_from_tsf_file(str(path), replace_missing_vals_with=float("nan"))
    except Exception as error:  # aeon raises plain Exception
        raise InputError(f"{path}: not a readable .tsf file: {error!s:.200}") from None
    return read_frame(frame, str(path), options)
