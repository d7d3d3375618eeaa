"""Datasets in memory, and a run's preprocessing applied to new series."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.options import Preprocess
from tscbench.datasets.sources import DatasetEntry, find_sources
from tscbench.datasets.transformer import SeriesPreprocessor
from tscbench.errors import InputError

X = np.random.default_rng(0).normal(size=(4, 1, 6))
Y = np.array(list("abab"))


def load_entry(entry, **preprocess):
    (source,) = find_sources(DatasetEntry.model_validate(entry), Path(), 0)
    return source.load(Preprocess(**preprocess))


@pytest.mark.parametrize(
    "entry",
    [
        {"name": "pumps", "X": X[:, 0], "y": pd.Series(Y), "groups": [1, 1, 2, 2]},
        {"name": "pumps", "X": list(X), "y": list(Y), "groups": [1, 1, 2, 2]},
        Dataset("pumps", X, Y, groups=np.array([1, 1, 2, 2])),
    ],
)
def test_entry_in_memory_is_preprocessed_like_a_file(entry):
    dataset = load_entry(entry, normalise=True, period="day")
    np.testing.assert_allclose(dataset.X, zscore(X, axis=2))
    assert dataset.name == "pumps"
    assert dataset.y.tolist() == Y.tolist()
    assert dataset.groups.tolist() == [1, 1, 2, 2]


def test_entry_in_memory_leaves_input_unchanged():
    values = np.array([[1.0, -9999, 3]])
    dataset = load_entry({"name": "x", "X": values}, gap_values=-9999, missing="interpolate")
    assert dataset.X.tolist() == [[[1, 2, 3]]]
    assert values[0, 1] == -9999


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X, "y": Y[:3]}, r"x: the labels have shape \(3,\), but there are 4 series"),
        ({"X": X, "y": ["a", None, "b", "a"]}, r"lack a value for X\[1\]"),
        ({"X": [[1, 2, 3], [1, 2]]}, r"X\[1\]: 2 time points.*length: pad"),
        ({"X": pd.DataFrame(X[:, 0], pd.date_range("2031", periods=4))}, "X has a time index"),
    ],
)
def test_entry_invalid_arrays_raise(arrays, message):
    with pytest.raises(InputError, match=message):
        load_entry({"name": "x", **arrays})


def test_series_preprocessor_transforms_each_series_as_the_run_did():
    options = {"missing": "interpolate", "length": "resample", "difference": True, "normalise": True}
    series = [np.array([1, np.nan, 4, 9, 7.0]), np.array([3, 1, 2.0])]
    expected = load_entry({"name": "x", "X": series}, **options).X
    preprocessor = pickle.loads(pickle.dumps(SeriesPreprocessor(options).fit(series)))
    np.testing.assert_allclose(preprocessor.transform(series[1:]), expected[1:])


def test_series_preprocessor_other_length_raises():
    with pytest.raises(InputError, match="5 time points, but the training data has 6"):
        SeriesPreprocessor().fit(X).transform(X[:, :, :5])
