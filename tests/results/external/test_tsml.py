import pytest

from tscbench.errors import InputError
from tscbench.results.external.tsml import read_tsml_directory

HEADER = "Beef,KMeans,TEST,0,MILLISECONDS,by hand, once\n{'k': 2}\n0.75,1500,6,-1,-1,2,2\n"
SERIES = "0,1,,0.0,1.0\n0,1,,0.0,1.0\n1,0,,1.0,0.0\n1,1,,0.0,1.0\n"
PERFECT_RESULT = HEADER.replace("0.75", "1.0") + "0,1\n0,1\n1,0\n1,0\n"


def write_result(directory, text, name="testResample0"):
    path = directory / "KMeans" / "Predictions" / "Beef" / f"{name}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def read_values(directory):
    return {score.metric: score.value for score in read_tsml_directory(directory)}


def test_read_tsml_directory_prefers_test_files(tmp_path):
    write_result(tmp_path, HEADER + SERIES)
    write_result(tmp_path, "not parsed", "trainResample0")
    values = read_values(tmp_path)
    assert values["accuracy"] == 0.75
    assert values["rand"] == 0.5
    assert values["standalone_fit_s"] == 1.5


def test_read_tsml_directory_uses_only_resample_zero_for_train_test(tmp_path):
    for resample in (1, 2):
        write_result(tmp_path, PERFECT_RESULT, f"testResample{resample}")
    with pytest.raises(InputError, match=r"expected testResample0\.csv"):
        read_tsml_directory(tmp_path)
    write_result(tmp_path, HEADER + SERIES)
    assert read_values(tmp_path)["accuracy"] == 0.75
    excluded = [score.exclusion.name for score in read_tsml_directory(tmp_path) if score.exclusion]
    assert excluded == ["resamples 1 and 2 of KMeans on Beef"]


def test_read_tsml_directory_averages_pooled_resamples(tmp_path):
    write_result(tmp_path, HEADER + SERIES, "trainResample0")
    write_result(tmp_path, PERFECT_RESULT, "trainResample1")
    assert read_values(tmp_path)["accuracy"] == 0.875


@pytest.mark.parametrize("accuracy", ["0", "0.0", "-1"])
def test_read_tsml_directory_accepts_an_unknown_accuracy(tmp_path, accuracy):
    write_result(tmp_path, HEADER.replace("0.75", accuracy) + SERIES)
    assert read_values(tmp_path)["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + SERIES[:39], "line 3: the stated accuracy is 0.7500, but the 3 series score 1.0000"),
        (HEADER + SERIES + "?,1", r"testResample0\.csv, line 8: expected a class and a cluster"),
        (SERIES * 2, "lines 1 to 3: not the header"),
        (HEADER, "expected three header lines"),
    ],
)
def test_read_tsml_directory_refuses_damaged_files(tmp_path, text, message):
    write_result(tmp_path, text)
    with pytest.raises(InputError, match=message):
        read_tsml_directory(tmp_path)
