import pandas as pd
import pytest

from tscbench.reporting.figures.critical_difference import compute_bar_limits


def test_compute_bar_limits_stops_halfway_to_method_outside_clique():
    ranks = pd.Series({"a": 5.0, "b": 6.5, "c": 6.56})
    assert compute_bar_limits(ranks, ["a", "b"], 0.1) == pytest.approx((4.9, 6.53))
    assert compute_bar_limits(ranks, ["c", "c"], 0.1) == pytest.approx((6.53, 6.66))
