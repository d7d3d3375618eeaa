import pickle

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from tscbench.datasets import loading
from tscbench.datasets.loading import load_dataset
from tscbench.datasets.options import ReadOptions
from tscbench.errors import Advice, InputError, format_options

PRICES = pd.DataFrame(
    {
        "date": pd.to_datetime(["2031-03-03", "2031-03-04", "2031-03-05", "2031-03-06"] * 2),
        "ticker": list("AAAABBBB"),
        "close": [1.5, 2.5, 4.5, 3.5, 7.5, -9999, 8.5, 9.5],
    }
)


def test_advice_lists_every_needed_option_and_the_result():
    with pytest.raises(InputError) as caught:
        load_dataset(PRICES)
    assert [advice.options for advice in caught.value.advice] == [
        {"id": ["ticker"], "gap_values": ["-9999"], "missing": "interpolate"},
        {"id": ["ticker"], "gap_values": ["none"]},
    ]
    assert "gives 2 series of length 4, where 'A' starts 1.5, 2.5, 4.5" in str(caught.value)


def test_advice_that_fails_is_replaced_by_the_next_error():
    with pytest.raises(InputError, match=r"with id: ticker, the next error is .*is inf") as caught:
        load_dataset(PRICES.replace(-9999, float("inf")))
    assert caught.value.advice == ()


def test_advice_on_large_data_is_tried_on_the_first_rows(monkeypatch):
    monkeypatch.setattr(loading, "_MAX_TRIAL_BYTES", 10)
    with pytest.raises(InputError, match=r"id: ticker .*the first rows give 2 series"):
        load_dataset(PRICES.replace(-9999, 8))


@given(
    st.lists(
        st.text("ab 01.,:#-[]{}'\"%é", min_size=1) | st.sampled_from(["true", "1.50", "1e3", "007"]),
        min_size=1,
    )
)
def test_format_options_reads_back_as_yaml(names):
    entry = YAML(typ="safe", pure=True).load(f"{{{format_options({'ignore': names})}}}")
    assert ReadOptions(**entry).ignore == names


def test_input_error_keeps_advice_through_pickle():
    error = pickle.loads(
        pickle.dumps(InputError("x.csv: problem", Advice({"id": ["a b", "c"], "header": False})))
    )
    assert error.format_message(as_flags=True) == "x.csv: problem; set --id 'a b' --id c --no-header"
