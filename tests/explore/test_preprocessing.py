import numpy as np
import pandas as pd
import pytest
from helpers.unlabelled import EUCLIDEAN, make_peaks, matches_peak_groups, save_array
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from tscbench.datasets.dataset import Dataset
from tscbench.explore import cluster_file
from tscbench.explore.preprocessing import Preprocessor

pytestmark = pytest.mark.usefixtures("skip_page")
MAGNITUDES = np.repeat([1, 10, 1000], 15)


def make_recordings(**days):
    """Return hourly recordings, one for each keyword, from arrays of shape (n_days, 24)."""
    frame = pd.DataFrame({name: values.ravel() for name, values in days.items()})
    return frame.set_axis(pd.date_range("2031-01-01", periods=len(frame), freq="h"))


def test_hundredfold_magnitudes_are_normalised_unless_disabled():
    file = save_array(make_peaks() * MAGNITUDES[:, None])
    normalised = cluster_file(file, 3, "kmedoids", params=EUCLIDEAN)
    assert matches_peak_groups(normalised.labels)
    assert "compared by shape" in normalised.summary
    assert normalised.predict(save_array(make_peaks(3, 1) * 1e6, "new.npy"))["cluster"].tolist() == [0, 1, 2]
    unchanged = cluster_file(file, 2, "kmedoids", params=EUCLIDEAN, normalise=False)
    assert unchanged.labels.tolist() == (MAGNITUDES == 1000).tolist()
    assert "by shape" not in unchanged.summary


@given(st.integers(3, 60), st.floats(-12, 12), st.integers(0, 23))
def test_one_series_or_value_never_triggers_a_change(n_series, log_factor, time_index):
    X = make_peaks(n_series)[:, None] * np.array([1, 3, 9])[np.arange(n_series) % 3, None, None]
    X[0, 0, time_index:] *= 10**log_factor
    dataset = Dataset("x", X)
    preprocessor = Preprocessor(dataset, normalise=None, interpolate_outliers=False)
    np.testing.assert_array_equal(preprocessor.transform(dataset).X, X)


def test_segments_of_one_recording_keep_their_scale():
    loads = np.array([0.001, 0.5, 1])[np.arange(30) % 3, None]
    frame = make_recordings(machine=loads * make_peaks(90)[::3])
    result = cluster_file(frame, 3, "kmedoids", params=EUCLIDEAN, period="day")
    assert matches_peak_groups(result.labels)
    assert "by shape" not in result.summary


def test_recordings_of_different_magnitudes_are_normalised_whole():
    days = np.array([0.001, 0.5, 1])[np.arange(30) % 3, None] * make_peaks(90)[::3]
    frame = make_recordings(a=days, b=2 * days, c=1000 * days, d=2000 * days)
    result = cluster_file(frame, 3, "kmedoids", params=EUCLIDEAN, period="day")
    assert matches_peak_groups(result.labels)
    assert "The recordings' sizes differ 500-fold" in result.summary
    full_load_day = result.predict(frame.loc["2031-01-03"]).set_index("id")
    pd.testing.assert_frame_equal(full_load_day, result.table.set_index("id").loc[full_load_day.index])


def test_rare_spikes_are_kept_and_form_a_cluster():
    X = np.sin(np.arange(60) / 5) + np.random.default_rng(0).normal(0, 0.1, (400, 60))
    X[:5, 30:35] += 20
    result = cluster_file(save_array(X), 2)
    assert adjusted_rand_score(np.arange(400) < 5, result.labels) == 1
    assert "Kept 25 outliers" in result.summary
    assert "--outliers interpolate" in result.summary


@pytest.mark.parametrize("method", ["auto", "agglomerative"])
def test_kept_outlier_does_not_merge_the_groups_when_k_is_selected(method):
    X = make_peaks()
    X[-1, 10] = 900.5
    result = cluster_file(save_array(X), "2..5", method, params={} if method == "auto" else EUCLIDEAN)
    assert matches_peak_groups(result.labels[:-1])
    assert "Kept 1 outlier: 900.5 in series 44 at time point 11" in result.summary


@pytest.mark.parametrize("normalise", [None, True])
@pytest.mark.parametrize(("method", "value"), [("kmeans", -40.5), ("agglomerative", 3e25)])
def test_interpolated_outlier_changes_no_group(method, value, normalise):
    X = make_peaks()
    X[4, 10] = value
    options = {"params": EUCLIDEAN, "normalise": normalise, "gap_values": "none", "outliers": "interpolate"}
    result = cluster_file(save_array(X), "2..4", method, **options)
    assert matches_peak_groups(result.labels)
    assert f"Interpolated 1 outlier: {value:g} in series 4 at time point 11" in result.summary


def test_outlier_in_a_small_series_is_found_among_large_series():
    X = make_peaks() * MAGNITUDES[:, None]
    X[4, 10] = 123.4
    options = {"params": EUCLIDEAN, "gap_values": "none", "outliers": "interpolate"}
    result = cluster_file(save_array(X), 3, "agglomerative", **options)
    assert matches_peak_groups(result.labels)
    assert "123.4 in series 4" in result.summary


@pytest.mark.parametrize("last_series", [[500, 500, 500], [1, 90, 1]])
def test_constant_series_stay_distinguishable(last_series):
    file = save_array(np.array([[1.0, 1, 1], [1, 1, 1], [1, 1, 1], last_series]))
    assert cluster_file(file, 2, "kmedoids", gap_values="none").labels.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("method", ["auto", "r_clustering"])
def test_large_offset_does_not_hide_the_groups(method):
    assert matches_peak_groups(cluster_file(save_array(1e9 + make_peaks()), 3, method).labels)


def test_running_total_is_reported_and_difference_recovers_the_groups():
    frame = make_recordings(meter=6000 + make_peaks(15).cumsum())
    assert "only rise" in cluster_file(frame, 3, "kmedoids", period="day").summary
    result = cluster_file(frame, 3, "kmedoids", params=EUCLIDEAN, period="day", difference=True)
    assert matches_peak_groups(result.labels)
    assert "only rise" not in result.summary
