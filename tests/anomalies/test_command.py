import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers.unlabelled import make_sines, save_array

from tscbench.anomalies import command
from tscbench.anomalies.command import detect_files
from tscbench.errors import InputError


@pytest.fixture(autouse=True)
def skip_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(command, "render_figures", lambda *_: [])


def save_csv(name, X, **columns):
    values = {f"t{index}": X[:, 0, index] for index in range(X.shape[2])}
    pd.DataFrame(columns | values).to_csv(name, index=False)
    return name


def make_recording(start, day_count, seed):
    hours = pd.date_range(start, periods=24 * day_count, freq="h")
    noise = np.random.default_rng(seed).normal(0, 0.2, len(hours))
    return pd.DataFrame({"kwh": 5 + 3 * np.sin(hours.hour * np.pi / 12) + noise}, index=hours)


@pytest.mark.slow
def test_detect_files_writes_escaped_outputs_without_importing_torch():
    save_csv("normal.csv", make_sines(50))
    ids = ["=1+1", "<b>$x^$</b>", "pump 3"]
    save_csv("new.csv", np.concatenate([make_sines(2, period=3), make_sines(1)]), id=ids)
    code = (
        "import sys; from tscbench.anomalies.command import detect_files;"
        "print(detect_files('normal.csv', 'new.csv').summary); sys.exit('torch' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "2 of 3 series flagged" in process.stdout
    scores = pd.read_csv("anomalies/scores.csv")
    assert list(scores) == ["id", "score", "p_value", "anomalous", "type"]
    assert scores["id"].tolist() == ["'=1+1", *ids[1:]]
    assert scores["anomalous"].tolist() == [True, True, False]
    page = Path("anomalies/index.html").read_text()
    assert page.count("<img") == 2
    assert "&lt;b&gt;$x^$" in page
    assert "<b>$" not in page


def test_segment_without_times_covers_the_end_of_the_recording():
    recording = make_sines(1, seed=1, length=110)
    recording[..., 100:] = 3
    normal = save_csv("a.csv", make_sines(1, length=2000), id=["a"])
    scores = detect_files(normal, save_csv("b.csv", recording, id=["b"]), segment=25, layout="rows").scores
    assert scores["id"].tolist() == ["b:1-25", "b:26-50", "b:51-75", "b:76-100", "b:86-110"]
    assert scores["score"].idxmax() == 4
    assert scores["anomalous"][4]


@pytest.mark.parametrize("segmentation", [{"segment": 24}, {"period": "day"}], ids=str)
@pytest.mark.parametrize(
    ("outlier", "options", "note"),
    [
        (None, {}, "Tested: Left out 2 incomplete"),
        (7e8, {}, "Normal: Kept 1 outlier: 7e+08"),
        (7e8, {"outliers": "interpolate", "normalise": True}, "Normal: Interpolated 1 outlier"),
    ],
)
def test_segments_follow_the_time_index_and_a_normal_outlier_masks_no_fault(
    segmentation, outlier, options, note
):
    normal, new = make_recording("2031-01-01", 60, 0), make_recording("2031-03-10 09:00", 11, 1)
    new.loc["2031-03-15 04:00":"2031-03-15 08:00"] = 2.0
    if outlier:
        normal.loc["2031-01-05 10:00"] = outlier
    result = detect_files(normal, new, gap_values="none", **segmentation | options)
    scores = result.scores.set_index("id")
    assert scores.index.tolist() == [f"2031-03-{day}" for day in range(11, 21)]
    assert scores["score"].idxmax() == "2031-03-15"
    assert scores["anomalous"]["2031-03-15"]
    assert scores["anomalous"].sum() <= 3
    assert note in result.summary


def test_tested_outlier_is_flagged():
    new = make_recording("2031-03-10", 5, 1)
    new.loc["2031-03-12 10:00"] = 7e8
    scores = detect_files(make_recording("2031-01-01", 60, 0), new, period="day", gap_values="none").scores
    assert scores["score"].idxmax() == 2
    assert scores["anomalous"][2]


@pytest.mark.parametrize("outliers", [None, "interpolate"])
def test_false_alarm_rate_on_a_spiky_source_is_alpha(outliers):
    rng, rates = np.random.default_rng(0), []
    for seed in range(12):
        X = make_sines(200, seed=seed)
        X[:, 0, 10] += (rng.random(200) < 0.15) * rng.lognormal(4, 3, 200)
        files = save_array(X[:60], "normal.npy"), save_array(X[60:], "new.npy")
        rates.append(detect_files(*files, gap_values="none", outliers=outliers).scores["anomalous"].mean())
    assert np.mean(rates) < 0.065  # the expected rate, with 30 calibration series, is 1 / 31


@pytest.mark.parametrize("segmentation", [{"segment": 24}, {"period": "day"}], ids=str)
def test_channels_are_matched_by_name(segmentation):
    normal, new = (
        make_recording(start, day_count, seed).assign(id="pump", volts=lambda frame: 100 - frame["kwh"] ** 2)
        for seed, (start, day_count) in enumerate([("2031-01-01", 60), ("2031-03-10", 5)])
    )
    options = segmentation | {"layout": "long", "outliers": "interpolate"}
    expected = detect_files(normal, new, **options).scores
    pd.testing.assert_frame_equal(detect_files(normal, new.iloc[:, ::-1], **options).scores, expected)
    with pytest.raises(InputError, match="amps"):
        detect_files(normal, new.rename(columns={"volts": "amps"}), **options)


def test_references_are_sampled_from_the_whole_earlier_half():
    normal = make_recording("2031-01-01", 400, 0)
    normal[normal.index.day_of_year > 120] += 2
    scores = detect_files(normal, make_recording("2032-06-01", 5, 1) + 2, period="day").scores
    assert scores["score"].median() < 5


@pytest.mark.parametrize(
    ("normal_count", "length", "options", "message"),
    [
        (23, 24, {}, r"normal\.csv: .* needs 24 normal series, not 23"),
        (50, 24, {"alpha": 0.01}, "needs 104 normal series"),
        (50, 25, {}, "25 time points"),
        (50, 24, {"alpha": 2}, "option alpha"),
        (50, 24, {"outliers": "drop"}, "option outliers"),
        (50, 24, {"types": 2}, "too few for 2 types"),
        (50, 24, {"segment": 30}, "do not fill a segment"),
    ],
)
def test_detect_files_rejects_invalid_input(normal_count, length, options, message):
    normal = save_csv("normal.csv", make_sines(normal_count))
    with pytest.raises(InputError, match=message):
        detect_files(normal, save_csv("new.csv", make_sines(4, length=length)), **options)


def test_detect_files_keeps_a_user_file_in_the_output_directory():
    normal = Path(save_csv("scores.csv", make_sines(30)))
    original = normal.read_bytes()
    with pytest.raises(InputError, match="did not write it"):
        detect_files(normal, normal, ".")
    assert normal.read_bytes() == original
