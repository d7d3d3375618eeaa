import warnings

import numpy as np
import pandas as pd
import pytest
from aeon.transformations.collection.feature_based import TSFresh
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tsfresh.utilities.dataframe_functions import impute as tsfresh_impute

from tscbench.representations.tsfresh.calculators import FastCalculators
from tscbench.representations.tsfresh.table import (
    TSFreshTable,
    call_tsfresh_calculator,
    impute_table,
    load_calculators,
)

pytestmark = pytest.mark.filterwarnings("ignore")

SHAPES = {
    "noise": lambda rng, n: 4 + 5 * rng.normal(size=n),
    "walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "integers": lambda rng, n: rng.integers(-3, 4, n).astype(float),
    "decimals": lambda rng, n: rng.normal(size=n).round(2),
    "constant": lambda rng, n: np.full(n, rng.choice([0.0, 0.1, 3.0])),
    "line": lambda rng, n: 0.1 * np.arange(n),
    "sine": lambda rng, n: np.sin(np.arange(n) * 2 * np.pi / 12),
    "square": lambda rng, n: np.where(np.arange(n) % 10 < 7, 6.0, 2.0),
    "spike": lambda rng, n: np.eye(1, n, rng.integers(n))[0],
    "offset": lambda rng, n: 1e6 + rng.normal(size=n),
    "huge": lambda rng, n: 1e9 * rng.normal(size=n),
    "tiny": lambda rng, n: 1e-9 * rng.normal(size=n),
}


def assert_fast_calculators_match(x):
    fast_calculators = FastCalculators(x)
    checked_count = 0
    for calculator, options in load_calculators("efficient"):
        fast_calculator = getattr(fast_calculators, calculator.__name__, None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            values = fast_calculator(options) if fast_calculator else None
            if values is not None:
                expected = np.array(call_tsfresh_calculator(calculator, x, options), float)
                np.testing.assert_allclose(
                    np.array(values, float), expected, 1e-7, err_msg=calculator.__name__
                )
                checked_count += 1
    assert checked_count >= 12


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=5)
@given(length=st.integers(3, 30) | st.integers(31, 300), seed=st.integers(0, 999))
def test_fast_calculators_match_tsfresh(shape, length, seed):
    assert_fast_calculators_match(SHAPES[shape](np.random.default_rng(seed), length))


def test_fast_calculators_noisy_series_needs_no_fallback():
    x = SHAPES["noise"](np.random.default_rng(0), 1000)
    options = {calculator.__name__: options for calculator, options in load_calculators("efficient")}
    for name in (name for name in vars(FastCalculators) if not name.startswith("_")):
        assert getattr(FastCalculators(x), name)(options[name]) is not None
    assert_fast_calculators_match(x)


@pytest.mark.parametrize(
    ("feature_set", "channels"), [("minimal", 12), ("efficient", 1), ("comprehensive", 1)]
)
def test_tsfresh_table_matches_aeon(feature_set, channels):
    rng = np.random.default_rng(1)
    X = np.array([[SHAPES[s](rng, 57) for _ in range(channels)] for s in ("noise", "integers", "constant")])
    table = TSFreshTable(feature_set)
    expected = TSFresh(feature_set).fit_transform(X)
    np.testing.assert_allclose(table.transform_batch(X), expected, rtol=1e-9)
    assert table.count_columns(X.shape) == expected.shape[1]


@given(arrays(float, (5, 4), elements=st.sampled_from([np.nan, np.inf, -np.inf, -1.5, 0.1, 2.0, 7.0])))
def test_impute_table_matches_tsfresh(table):
    np.testing.assert_array_equal(impute_table(table), tsfresh_impute(pd.DataFrame(table.copy())).to_numpy())
