"""The formats other than delimited text, and finding datasets."""

import os
import shutil
import sys
from pathlib import Path

import aeon.datasets
import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.io import savemat

from tscbench.datasets import options
from tscbench.datasets.loading import load_dataset
from tscbench.datasets.options import Preprocess
from tscbench.datasets.sources import DatasetEntry, find_sources
from tscbench.errors import InputError

BUNDLED = Path(aeon.datasets.__file__).parent / "data"
X = np.random.default_rng(0).normal(size=(4, 5)).round(6)
Y = ["A", "a", "01", "Banana"]
WIDE = pd.DataFrame(X, columns=[f"t{n}" for n in range(5)]).assign(id=list("wxyz"), label=Y)
DAYS = pd.date_range("2026-01-30", periods=5)
LONG = WIDE.rename(columns=dict(zip(WIDE, DAYS, strict=False))).melt(["id", "label"], var_name="date")
LONG = LONG.astype({"date": "datetime64[us]"}).sort_values(["id", "date"], ascending=[True, False])
TS = (
    "@problemName x\n@univariate true\n@classLabel true A a Banana\n@data\n"
    "1,2,3:A\n\n4,5,6:a\n# note\n7,8,9:Banana\n\n"
)
ARFF = (
    "@relation x\n@attribute 'the kind' {A,a,'Ba, na'}\n"
    "@attribute t0 numeric\n@ATTRIBUTE t1 REAL\n@attribute t2 numeric\n"
    "@data\nA,1,2,3\n% note\na, 4, 5, 6\n'Ba, na',7,8,9\n"
)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def list_names(base, **entry):
    return [source.name for source in find_sources(DatasetEntry(**entry), base, 0)]


@pytest.mark.parametrize(
    "file",
    [
        "GunPoint_TRAIN.ts",
        "GunPoint_TRAIN.tsv",
        "GunPoint_TRAIN.arff",
        "BasicMotions_TRAIN.ts",
        "BasicMotions_TRAIN.arff",
    ],
)
def test_load_archive_file_matches_aeon(file):
    name = file.split("_")[0]
    expected_X, expected_y = aeon.datasets.load_classification(name, "train", extract_path=BUNDLED)
    dataset = load_dataset(BUNDLED / name / file)
    np.testing.assert_allclose(dataset.X, expected_X, atol=1e-6)
    assert np.char.lower(dataset.y).tolist() == expected_y.tolist()


@pytest.mark.parametrize(("name", "text", "last"), [("x.ts", TS, "Banana"), ("x.arff", ARFF, "Ba, na")])
def test_load_records_keep_labels_and_skip_comments(tmp_path, name, text, last):
    dataset = load_dataset(write_file(tmp_path / name, text))
    assert dataset.X[:, 0].tolist() == [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    assert dataset.y.tolist() == ["A", "a", last]


def test_load_ts_with_timestamps_and_missing_values(tmp_path):
    text = "@timeStamps true\n@classLabel false\n@data\n(2026-01-01 10:00,1),(11:00,?),(12:00,3)"
    dataset = load_dataset(write_file(tmp_path / "x.ts", text), missing="interpolate")
    assert dataset.X.tolist() == [[[1, 2, 3]]]
    assert dataset.y is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.ts", TS.replace(":a", ":c"), "line 7: the label 'c' is not among those declared"),
        ("x.ts", TS.replace(":a", ""), "line 7: no label"),
        ("x.ts", TS.replace("4,5,6", "4,5,6:1,2,3"), "line 7: 2 channels"),
        ("x.ts", TS.replace("5", "five"), "line 7: 'five' is not a number"),
        ("x.ts", TS.split("1,2")[0], "no series"),
        ("x.arff", ARFF.replace(", 6", ""), "line 9: 3 values, but 4 attributes"),
        ("x.arff", ARFF.replace("5", "?"), "line 9: a missing value"),
        ("x.npz", "text", "not a readable NumPy"),
        ("x.npy", "text", "not a readable NumPy"),
        ("x.xlsx", "text", "not a readable Excel"),
        ("x.parquet", "text", "not a readable Parquet"),
        ("x.mat", "text", "not a readable MATLAB"),
        ("x.tsf", "text", "not a readable .tsf"),
        ("x.xls", "text", "save it as one of"),
    ],
    ids=lambda value: value[:12],
)
def test_load_broken_file_raises(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_dataset(write_file(tmp_path / name, text))


@pytest.mark.parametrize("table", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_load_excel_and_parquet_round_trip(tmp_path, table, suffix):
    path = tmp_path / f"x.{suffix}"
    table.to_excel(path, startrow=2, startcol=1) if suffix == "xlsx" else table.to_parquet(path)
    dataset = load_dataset(path)
    assert dataset.X[:, 0].tolist() == X.tolist()
    assert dataset.y.tolist() == Y
    assert dataset.ids.tolist() == list("wxyz")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv"])
def test_load_date_index_gives_series_per_column(tmp_path, suffix):
    table = pd.DataFrame(X.T, index=DAYS, columns=list("wxyz"))[::-1]
    getattr(table, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(tmp_path / f"x.{suffix}")
    dataset = load_dataset(tmp_path / f"x.{suffix}")
    assert dataset.X[:, 0].tolist() == X.tolist()
    assert dataset.ids.tolist() == list("wxyz")


def test_load_parquet_lists_become_channels(tmp_path):
    pd.DataFrame({"x": list(X), "y": list(-X), "label": pd.Categorical(Y)}).to_parquet(tmp_path / "x.parquet")
    dataset = load_dataset(tmp_path / "x.parquet")
    assert dataset.X.tolist() == np.stack([X, -X], axis=1).tolist()
    assert dataset.y.tolist() == Y


def test_load_workbook_several_tables_needs_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        pd.DataFrame({"About": ["words"]}).to_excel(book, sheet_name="Notes", index=False)
        WIDE.to_excel(book, sheet_name="All", index=False)
        WIDE[:2].to_excel(book, sheet_name="Some", index=False)
    with pytest.raises(InputError, match=r"sheet: All .*\n.*sheet: Some"):
        load_dataset(tmp_path / "x.xlsx")
    assert [len(load_dataset(tmp_path / "x.xlsx", sheet=sheet).X) for sheet in ("All", 3)] == [4, 2]


def test_load_numpy_file_validates_arrays(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(6).reshape(2, 3, 1))
    assert load_dataset(tmp_path / "x.npy").X.tolist() == [[[0.0, 1.0, 2.0]], [[3.0, 4.0, 5.0]]]
    np.savez_compressed(tmp_path / "x.npz", X=X, y=Y)
    assert load_dataset(tmp_path / "x.npz").y.tolist() == Y
    for arrays, message in (
        ({"X": X, "y": np.array(Y, dtype=object)}, "pickled"),
        ({"X": X, "y": Y[:3]}, "there are 4 series"),
        ({"X": X * 1j}, "real numbers"),
        ({"a": X, "b": X}, "no array X"),
    ):
        np.savez(tmp_path / "x.npz", **arrays)
        with pytest.raises(InputError, match=message):
            load_dataset(tmp_path / "x.npz")


def test_load_oversized_file_raises_in_every_format(tmp_path, monkeypatch):
    np.savez(tmp_path / "x.npz", X=X)
    WIDE.to_parquet(tmp_path / "x.parquet")
    WIDE.to_csv(tmp_path / "x.csv")
    write_file(tmp_path / "x.ts", TS)
    monkeypatch.setattr(options, "MAX_VALUES", 8)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="exceed the limit of 8"):
            load_dataset(path)


def test_find_sources_pairs_train_and_test(tmp_path):
    for name in (
        "One/One_TRAIN.ts",
        "One/One_TEST.ts",
        "One/OneDimension1_TRAIN.ts",
        "One/One.txt",
        "Two/Two_TRAIN.ts",
        "README.txt",
    ):
        write_file(tmp_path / "archive" / name, TS.replace("7,8", "0,8") if "TEST" in name else TS)
    assert list_names(tmp_path, path="archive") == list_names(tmp_path, path="archive/*") == ["One", "Two"]
    assert list_names(tmp_path, path="archive", only="T*") == ["Two"]
    assert list_names(tmp_path, path="archive\\One", name="renamed") == ["renamed"]
    dataset = load_dataset(tmp_path / "archive" / "One")
    assert dataset.n_train == 3
    assert dataset.X[:, 0, 0].tolist() == [1, 4, 7, 1, 4, 0]
    with pytest.raises(InputError, match="holds 2 datasets"):
        load_dataset(tmp_path / "archive")
    with pytest.raises(InputError, match="did you mean 'archive'"):
        list_names(tmp_path, path="archiv")


def test_find_sources_colliding_names_use_paths(tmp_path):
    for name in ("a/x.ts", "b/x.ts", "b/y.ts"):
        write_file(tmp_path / "[v1]" / name, TS)
    assert list_names(tmp_path / "[v1]", path="*/*.ts") == ["a/x.ts", "b/x.ts", "y"]


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    """Use a temporary download directory, and record the calls of a mock of aeon's downloader."""
    calls = []

    def download(name, extract_path):
        calls.append(name)
        write_file(Path(extract_path) / name / f"{name}_TRAIN.ts", TS)
        if name == "Wine":
            raise OSError("connection lost")
        write_file(Path(extract_path) / name / f"{name}_TEST.ts", TS)

    monkeypatch.setenv("AEON_DATA", str(tmp_path))
    monkeypatch.setattr(aeon.datasets, "load_classification", download)
    return calls


def test_load_local_archive_name_needs_no_download(tmp_path, downloads):
    write_file(tmp_path / "Beef" / "Beef_TRAIN.ts", TS.replace("7,8,9:Banana", ""))
    write_file(tmp_path / "Beef" / "Beef_TEST.ts", TS.replace("1,2,3:A", "").replace("4,5,6:a", ""))
    assert load_dataset("Beef").X.shape == (3, 1, 3)
    assert load_dataset("PickupGestureWiimoteZ_eq").n_train == 50
    shutil.move(tmp_path / "Beef", tmp_path / "elsewhere" / "Beef")
    sources = find_sources(DatasetEntry(name=["Beef", "GunPoint"], download_dir="elsewhere"), tmp_path, 0)
    assert [len(source.load(Preprocess()).X) for source in sources] == [3, 200]
    with pytest.raises(InputError, match="did you mean 'GunPoint'"):
        load_dataset("gunpoint")
    assert downloads == []


def test_load_archive_name_downloads_once_and_atomically(tmp_path, downloads):
    assert [load_dataset("Beef").n_train for _ in range(2)] == [3, 3]
    with pytest.raises(InputError, match="could not download Wine"):
        load_dataset("Wine")
    assert downloads == ["Beef", "Wine"]
    assert [path.name for path in tmp_path.iterdir()] == ["Beef"]


def test_load_incomplete_download_is_not_a_dataset(tmp_path, downloads):
    for name in ("GunPoint", "Beef"):
        write_file(tmp_path / name / f"{name}_TRAIN.ts", TS)
    with pytest.raises(InputError, match=r"only Beef_TRAIN\.ts"):
        load_dataset(tmp_path / "Beef")
    assert len(load_dataset(tmp_path / "Beef" / "Beef_TRAIN.ts").X) == 3
    assert [len(load_dataset(name).X) for name in ("GunPoint", "Beef")] == [200, 6]
    cut_short = write_file(tmp_path / "Meat" / "Meat_TRAIN.ts", TS[:-20])
    with pytest.raises(InputError, match="differs from the archive's"):
        load_dataset("Meat")
    assert list(cut_short.parent.iterdir()) == [cut_short]
    assert cut_short.read_text() == TS[:-20]


def test_load_archive_files_without_suffix(tmp_path):
    for part in ("TRAIN", "TEST"):
        write_file(tmp_path / "Old" / f"Old_{part}", "1,0.5,0.2\n2,0.1,0.7\n")
    assert list_names(tmp_path, path=".") == ["Old"]
    dataset = load_dataset(tmp_path / "Old")
    assert dataset.n_train == 2
    assert dataset.y.tolist() == list("1212")
    assert dataset.X[0, 0].tolist() == [0.5, 0.2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_find_sources_non_utf8_file_name_is_escaped(tmp_path):
    write_file(tmp_path / os.fsdecode(b"caf\xe9.ts"), TS)
    assert list_names(tmp_path, path=".") == ["caf\\xe9"]


def test_load_ts_labels_take_declared_case(tmp_path):
    text = "@classLabel true a b\n@data\n1,2:a\n3,4:A\n5,6:b\n7,8:B"
    assert load_dataset(write_file(tmp_path / "x.ts", text)).y.tolist() == list("aabb")


def test_load_ts_trailing_colon_without_label(tmp_path):
    text = "@univariate true\n@classLabel false\n@data\n1.5,2.5,3.5:\n"
    assert load_dataset(write_file(tmp_path / "x.ts", text)).X.tolist() == [[[1.5, 2.5, 3.5]]]


@pytest.mark.parametrize("row", ["1\t2\t3\t7", "1 2 3 7", "'1','2',\"3\",7", "1,2,3,7 % checked, twice"])
def test_load_arff_accepts_weka_separators(tmp_path, row):
    header = "".join(f"@attribute {name} numeric % note\n" for name in ("a1", "a2", "a3", "classVal"))
    dataset = load_dataset(write_file(tmp_path / "x.arff", f"{header}@data\n{row}"))
    assert dataset.X.tolist() == [[[1, 2, 3]]]
    assert dataset.y.tolist() == ["7"]
    path = write_file(tmp_path / "x.arff", f"{header}@data\n{row}".replace("classVal", "kind"))
    with pytest.raises(InputError, match=r"label: kind .*\n.*label: none"):
        load_dataset(path)
    assert load_dataset(path, label="none").X.tolist() == [[[1, 2, 3, 7]]]


@pytest.mark.parametrize("entry", [{}, {"suite": "paper", "path": "x"}, {"suite": "paper", "label": "x"}])
def test_dataset_entry_needs_exactly_one_origin(entry):
    with pytest.raises(ValidationError):
        DatasetEntry(**entry)


def test_load_ts_without_class_declaration_matches_aeon(tmp_path):
    path = write_file(tmp_path / "x.ts", "@problemName x\n@univariate true\n@data\n1,2,3:a\n4,5,7:b\n")
    expected_X, expected_y = aeon.datasets.load_from_ts_file(str(path))
    dataset = load_dataset(path)
    assert dataset.X.tolist() == expected_X.tolist()
    assert dataset.y.tolist() == expected_y.tolist()


def test_load_ts_channels_of_unequal_length_need_length(tmp_path):
    path = write_file(tmp_path / "x.ts", "@classLabel false\n@data\n1,2,3,4,5:1,3,5\n")
    with pytest.raises(InputError, match=r"line 3: the channels differ in length.*length: resample"):
        load_dataset(path)
    assert load_dataset(path, length="resample").X.tolist() == [[[1, 2, 3, 4, 5]] * 2]


def test_load_tsf_gives_ids_and_values(tmp_path):
    header = "@attribute series_name string\n@attribute start_timestamp date\n@missing true\n@data\n"
    rows = "S1:2020-01-01 00-00-00:1,?,3\nS2:2021-01-01 00-00-00:4,6,5\n"
    dataset = load_dataset(write_file(tmp_path / "x.tsf", header + rows), missing="interpolate")
    assert dataset.X[:, 0].tolist() == [[1, 2, 3], [4, 6, 5]]
    assert dataset.ids.tolist() == ["S1", "S2"]
    assert "ignored 'start_timestamp'" in dataset.parse_summary


@pytest.mark.parametrize("labels", [np.array([[1], [1], [2], [2]]), np.array(Y, dtype=object), np.array(Y)])
def test_load_matlab_file_gives_series_and_labels(tmp_path, labels):
    savemat(tmp_path / "x.mat", {"signals": X, "Y": labels})
    dataset = load_dataset(tmp_path / "x.mat")
    assert dataset.X[:, 0].tolist() == X.tolist()
    assert dataset.y.tolist() == labels.ravel().tolist()
