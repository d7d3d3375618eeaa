"""Print checksums of the paper suite at seed 123: python data_gen/checksums.py > data_gen/checksums.csv

They are weighted sums, to be compared within a tolerance. A hash would differ between machines, whose
sines and cosines differ in the last bit.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tscbench.datasets.synthetic.suites import read_suite


def compute_checksums() -> Iterator[tuple[str, int, int, float, float]]:
    """Yield each dataset's name, shape, sum, and a sum weighted by position."""
    for member in read_suite("paper", Path(), seed=123):
        dataset = member.build()
        values = dataset.X.ravel()
        weights = np.arange(values.size) % 251 / 125 - 1
        yield member.name, len(dataset.X), dataset.X.shape[2], math.fsum(values), math.fsum(values * weights)


if __name__ == "__main__":
    print("dataset,n_series,length,sum,weighted_sum")
    for name, count, length, total, weighted in compute_checksums():
        print(f"{name},{count},{length},{total:.7f},{weighted:.7f}")
