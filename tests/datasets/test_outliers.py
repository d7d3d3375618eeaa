import numpy as np
import pandas as pd
import pytest

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.loading import load_dataset
from tscbench.datasets.preprocessing.outliers import TypicalRange, interpolate_outliers


def make_waves(seed=0, n=40):
    return np.sin(np.arange(24) / 3) + np.random.default_rng(seed).normal(0, 0.2, (n, 2, 24))


def clean_series(X, **fields):
    return interpolate_outliers(Dataset("d", X, **fields), TypicalRange.from_series(X).find_outliers(X))


@pytest.mark.parametrize("seed", range(10))
def test_interpolate_outliers_changes_only_the_outlier_in_any_unit(seed):
    random = np.random.default_rng(seed)
    unit = 10.0 ** random.integers(-30, 30)
    X = unit * (make_waves(seed, n=random.integers(3, 200)) + 100 * random.normal())
    row, channel, step = random.integers(len(X)), random.integers(2), random.integers(1, 23)
    expected = X.copy()
    expected[row, channel, step] = X[row, channel, [step - 1, step + 1]].mean()
    X[row, channel, step] += random.choice([-1, 1]) * unit * 10 ** random.uniform(1.2, 30)
    np.testing.assert_allclose(clean_series(X).X, expected)


def test_find_outliers_ignores_large_series_and_shared_spikes():
    X = make_waves()
    X[0] *= 50
    X[1:6, 1, 5] = 30
    assert clean_series(X).X is X


def test_interpolate_outliers_note_names_series_and_time():
    X = make_waves()
    X[3, 0, 10] = 500
    hours = pd.timedelta_range(0, periods=24, freq="h")
    (note,) = clean_series(X, ids=np.array([f"home{n}" for n in range(40)]), times=hours).notes
    assert note.endswith("500 in series home3 at 10:00.")


def test_load_dataset_changes_outliers_only_on_request(tmp_path):
    X = make_waves()
    X[3, 0, 10] = 500
    np.save(tmp_path / "x.npy", X)
    assert load_dataset(tmp_path / "x.npy").X[3, 0, 10] == 500
    assert load_dataset(tmp_path / "x.npy", outliers="interpolate").X[3, 0, 10] == pytest.approx(
        X[3, 0, [9, 11]].mean()
    )
