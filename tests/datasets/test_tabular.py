"""Tables as agencies, loggers, spreadsheets and other programs export them."""

import re
from datetime import time
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from tscbench.datasets.loading import describe, load_dataset
from tscbench.datasets.readers import delimited
from tscbench.errors import InputError

FILL = {"missing": "interpolate"}


@pytest.fixture
def load(tmp_path):
    """Load a table whose lines are separated by bars."""

    def load(text, **options):
        (tmp_path / "data.csv").write_text(text.replace("|", "\n"))
        return load_dataset(tmp_path / "data.csv", **options)

    return load


@pytest.mark.parametrize(
    ("header", "order"),
    [
        ("Apr,Feb,Jan,Mar", [2, 1, 3, 0]),
        ("Nov,Dec,Jan,Feb", [0, 1, 2, 3]),
        ("Feb,Jan,Dec,Nov", [3, 2, 1, 0]),
        ("Sun,Mon,Tue,Wed", [0, 1, 2, 3]),
        ("2031M02,2031M01,2030M12,2030M11", [3, 2, 1, 0]),
        ("Q1 2031,Q2 2031,Q3 2030,Q4 2030", [2, 3, 0, 1]),
        ("2031-W02,2031-W01,2030-W52,2030-W51", [3, 2, 1, 0]),
        ("Feb-21,Jan-21,Dec-20,Nov-20", [3, 2, 1, 0]),
        ("Jan-30,Jan-31,Feb-01,Feb-02", [0, 1, 2, 3]),
        ("2023,2022,2021,2020", [3, 2, 1, 0]),
        ("203102,203101,203012,203011", [3, 2, 1, 0]),
        ("2023 [YR2023],2020 [YR2020],2021 [YR2021],2022 [YR2022]", [1, 2, 3, 0]),
        ("2/1/31,2/2/31,1/30/31,1/31/31", [2, 3, 0, 1]),
        ("1h,2h,30min,1d", [2, 0, 1, 3]),
        ("22:00,23:00,0:00,1:00", [0, 1, 2, 3]),
        ("1 PM,10 AM,11 AM,2 PM", [1, 2, 0, 3]),
        ("t-3,t-2,t-1,t-0", [0, 1, 2, 3]),
    ],
)
def test_load_header_times_sorts_columns(load, header, order):
    dataset = load(f"shop,{header}|a,0,1,2,3|b,5.5,1.5,7.5,2.5")
    assert dataset.X[0, 0].tolist() == order
    assert dataset.ids.tolist() == ["a", "b"]


PRICES = "Date,,,,|2031-03-03,1,2,3,4|2031-03-04,5,6,7,8"
BY_FIELD = "Price,Close,Close,Open,Open|Ticker,A,T,A,T|" + PRICES
AGENCY = '"Source","Invented",||"Name","Code","2025","2026","2027","2028",|"Ar","X","1","2","4","",|'
AGENCY += '"Bo","Y","","","","",|"Co","Z","7","8","9","",'
SALES = "date,store,item,sales|" + "|".join(
    f"2031-01-0{day},{store},{item},{day * store + item}"
    for day in (1, 2)
    for store in (1, 2)
    for item in (1, 2)
)
EXPORTS = {
    "a stock called T": (",A,T|2031-03-03,1.5,9.5|2031-03-04,2.5,8.5", {}, "A T", [[1.5, 2.5]]),
    "one called Target": (
        "Date,Target,ID|2031-03-03,1.5,9.5|2031-03-04,2.5,8.5",
        {},
        "Target ID",
        [[1.5, 2.5]],
    ),
    "fields over tickers": (BY_FIELD, {}, "A T", [[1, 5], [3, 7]]),
    "one of the fields": (BY_FIELD, {"value": "Open"}, "A T", [[3, 7]]),
    "tickers over fields": (",A,A,T,T|,Close,Open,Close,Open|" + PRICES, {}, "A T", [[1, 5], [2, 6]]),
    "years over quarters": (
        ",2020,,2021|id,Q3,Q4,Q1,Q2,Q3|a,1,2,3,4,5|b,2,1,2,1,2",
        {},
        "a b",
        [[1, 2, 3, 4, 5]],
    ),
    "R's short header": ("0h\t2h\t4h|gA\t0.1\t0.2\t2.1|gB\t5.1\t5.2\t3.3", {}, "gA gB", [[0.1, 0.2, 2.1]]),
    "the same with years": ("2020\t2021\t2022|gA\t1\t2\t3|gB\t5\t6\t2", {}, "gA gB", [[1, 2, 3]]),
    "an agency's titles and empty rows": (AGENCY, {"sparse": "drop"}, "Ar Co", [[1, 2, 4]]),
    "rising counts under years": (
        "Country,2020,2021,2022|A,100,110,120|B,50,52,59",
        {},
        "A B",
        [[100, 110, 120]],
    ),
    "gap marks and flags": (
        "a,geo\t2025 \t2026 \t2027 |A,X\t1 p\t: c\t4 be|A,Y\t..\t1\t2",
        FILL,
        "A,X A,Y",
        [[1, 2.5, 4]],
    ),
    "a gap mark of one's own": (
        "id,t0,t1,t2|a,1,x,3|b,1,2,4",
        {"gap_values": "x", **FILL},
        "a b",
        [[1, 2, 3]],
    ),
    "rows without an id": ("id,time,value|,0,9|,1,9|a,0,1|a,1,2", {}, "a", [[1, 2]]),
    "two id columns": (SALES, {"id": ["store", "item"]}, "1/1 1/2 2/1 2/2", [[2, 3]]),
    "noon and midnight": ("id,time,value|a,6 AM,1|a,Noon,2|a,6 PM,3|a,Midnight,4", {}, "a", [[1, 2, 3, 4]]),
    "ids after constant columns": (
        "Topic,Code,Country,2027,2028|Rain,R,Ar,1,2|Rain,R,Bo,3,5",
        {},
        "Ar Bo",
        [[1, 2]],
    ),
    "series named by numbers": (
        "when,1,0|2031-02-03 01:00,5.5,7|2031-02-03 02:00,6.5,8",
        {},
        "1 0",
        [[5.5, 6.5]],
    ),
    "a row of codes and a row of maxima": (
        "when,a,b|Transform:,5,2|2031-01,9.5,3|2031-02,8.5,4|2031-03,7.5,4|Max,9.5,4",
        {},
        "a b",
        [[9.5, 8.5, 7.5]],
    ),
    "a row of codes over numbered times": (
        "time,a,b|code,5,2|0,9.5,3|1,8.5,4|2,7.5,4",
        {},
        "a b",
        [[9.5, 8.5, 7.5]],
    ),
    "a series called ID": (
        "Month,NO,ID|2031-01,4,7|2031-02,6,7|2031-03,5,9",
        {"layout": "columns"},
        "NO ID",
        [[4, 6, 5]],
    ),
    "measurements before the values": (
        "time,made,used|0,0,3|1,5,4|2,0,6|3,5,2",
        {"value": "used"},
        "used",
        [[3, 4, 6, 2]],
    ),
    "interleaved channels": (
        "id,x0,y0,x1,y1|a,1,5,2,6|b,3,7,4,8",
        {"interleaved_channels": 2},
        "a b",
        [[1, 2], [5, 6]],
    ),
    "no times": (
        "route,x,y|1,1,5|1,2,6|2,3,7|2,4,8",
        {"id": "route", "time": "none"},
        "1 2",
        [[1, 2], [5, 6]],
    ),
}


@pytest.mark.parametrize(("text", "options", "ids", "first"), EXPORTS.values(), ids=EXPORTS)
def test_load_export_gives_expected_ids_and_values(load, text, options, ids, first):
    dataset = load(text, **options)
    assert dataset.ids.tolist() == ids.split()
    assert dataset.X[0].tolist() == first


SENSORS = "timestamp,T1,T2|2031-07-01 01:00,1,5|2031-07-01 02:00,2,6|2031-07-01 03:00,4,7"
SCALED = "Item,W0,W1,W2,MIN,Scaled 0,Scaled 1|K1,4,8,6,4,0,1|K2,9,1,5,1,1,0"


@pytest.mark.parametrize(
    ("text", "provided", "advice", "resolution", "first"),
    [
        (SENSORS, {}, "--layout rows .*--layout columns", {"layout": "columns"}, [1, 2, 4]),
        (SCALED, {"layout": "rows"}, "'MIN'.*--value W0..W2", {"value": "W0..W2"}, [4, 8, 6]),
        (
            "Gene,a,b,c|901,1.5,2,3|907,2.5,1,1|903,1,1,2",
            {"layout": "rows"},
            "--id Gene",
            {"id": "Gene"},
            [1.5, 2, 3],
        ),
        ("stock,time,price|A,0,1.5|A,1,2.5|B,0,3.5|B,1,1.5", {}, "--id stock", {"id": "stock"}, [1.5, 2.5]),
        (SALES, {}, "--id store --id item", {"id": ["store", "item"]}, [2, 3]),
        (SALES, {"id": "store"}, "--id store --id item", {"id": ["store", "item"]}, [2, 3]),
        (",P,,Q,|time,kW,V,kW,V|0,1,2,3,4|1,5,6,7,8", {}, "--id level1 .*P and Q", {"id": "level1"}, [1, 5]),
        (
            "gene,0,2,24|a,1.5,2.5,3.5|b,2.5,1.5,0.5|c,1.5,1,2",
            {},
            "--header .*--no-header",
            {"header": True},
            [1.5, 2.5, 3.5],
        ),
        (
            "id,P1,P2,Q1,Q2,R1,R2|a,1,2,3,4,5,6|b,2,1,2,1,2,1",
            {},
            "--value P1..R2",
            {"value": "P1..R2"},
            [1, 2, 3, 4, 5, 6],
        ),
        (
            "run,when,a,b|x,2031-01-01,1.5,2|x,2031-01-02,2.5,1|y,2031-02-01,3.5,2|y,2031-02-02,1.5,5",
            {},
            "--id run",
            {"id": "run"},
            [1.5, 2.5],
        ),
        ("Sensor,t0,t1|107,1,2|207,3,1", {}, "--id Sensor", {"id": "Sensor"}, [1, 2]),
        ("id,time,value|a,0,1|a,0,5|a,1,2", {}, "--duplicates mean", {"duplicates": "mean"}, [3, 2]),
    ],
)
def test_load_ambiguous_table_spells_advice_as_flags(load, text, provided, advice, resolution, first):
    with pytest.raises(InputError) as caught:
        load(text, **provided)
    assert re.search(advice, caught.value.format_message(as_flags=True), re.DOTALL)
    assert load(text, **provided | resolution).X[0, 0].tolist() == first


def test_describe_names_ignored_columns_and_rows(load):
    assert "ignored 'MIN', 'Scaled 0' and 'Scaled 1'" in describe(load(SCALED, value="W0..W2"))
    assert "ignored 2 rows with no id" in describe(load(EXPORTS["rows without an id"][0]))
    dataset = load(AGENCY, sparse="drop")
    assert "header on line 3; ignored line 1; ignored 'Code'" in describe(dataset)
    assert "half of their values: Bo" in dataset.notes[0] and "from 2028 on" in dataset.notes[1]


def test_load_numbered_hours_beside_dates_gives_days(load):
    hours = np.arange(96.0).reshape(4, 24)
    table = pd.DataFrame(hours, columns=[f"HE{hour}" for hour in range(1, 25)])
    table.insert(0, "Date", ["2031-07-01", "2031-07-02"] * 2)
    assert load(table[:2].to_csv(index=False)).ids.tolist() == ["2031-07-01", "2031-07-02"]
    table.insert(0, "meter", list("aabb"))
    for options in ({}, {"period": "day"}):
        dataset = load(table.to_csv(index=False), **options)
        assert dataset.X[:, 0].tolist() == hours.tolist()
        assert dataset.ids[2] == "b 2031-07-01"
        assert dataset.starts.day.tolist() == [1, 2, 1, 2]
        assert dataset.recordings.tolist() == list("aabb")


@pytest.mark.parametrize("code", ["-9999", "999.9", "-32768", "9.96921e+36"])
def test_load_fill_code_raises_with_both_readings(load, code):
    text = f"id,09:00,10:00,11:00|a,1,2,4|b,3,{code},5"
    with pytest.raises(InputError, match=r"(?s)line 3: the \S+ of 'b' at 10:00 .*gap_values: none"):
        load(text)
    assert load(text, gap_values=float(code), **FILL).X[1, 0].tolist() == [3, 4, 5]
    assert load(text, gap_values="none").X[1, 0, 1] == float(code)


def test_load_fill_code_is_found_before_resampling_and_in_arrays(load, tmp_path):
    with pytest.raises(InputError, match="gap_values: -9999"):
        load("time,a|0,1|1,-9999|2,3|3,2", resample=2)
    np.save(tmp_path / "x.npy", np.array([[1, 2, -999.9, 3]], dtype=np.float32))
    with pytest.raises(InputError, match="looks like a code"):
        load_dataset(tmp_path / "x.npy")
    assert load_dataset(tmp_path / "x.npy", gap_values=-999.9, **FILL).X.tolist() == [[[1, 2, 2.5, 3]]]


def test_load_code_like_value_among_similar_values_is_kept(load):
    assert load("id,t0,t1,t2|a,1,999,4|b,3,1020,5").X[0, 0, 1] == 999
    assert load("id,t0,t1,t2|a,79.99,99.99,79.99|b,3,2,5").X[0, 0, 1] == 99.99


DAYS = pd.date_range("2031-01-30", periods=3, name="when")
FRAME = pd.DataFrame({"a": [1.0, 2, 4], "b": [3.0, 1, 2]}, index=DAYS)
LONG = FRAME.rename_axis(index="date", columns="id").unstack().rename("kwh")


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME[::-1], FRAME.to_period(), FRAME.astype("Int64"), FRAME.T, LONG, LONG.reset_index()],
    ids=["columns", "reversed", "periods", "nullable", "rows", "two index levels", "long"],
)
def test_load_frame_equals_its_parquet_file(tmp_path, frame):
    pd.DataFrame(frame).rename(columns=str).to_parquet(tmp_path / "x.parquet")
    for dataset in (load_dataset(frame), load_dataset(tmp_path / "x.parquet")):
        assert dataset.X[:, 0].tolist() == [[1, 2, 4], [3, 1, 2]]
        assert dataset.ids.tolist() == ["a", "b"]
        assert dataset.times.tolist() == DAYS.tolist()


def test_load_frame_datetime_index_is_time():
    assert load_dataset(FRAME.set_axis([0, 1], axis=1)).shape == (2, 1, 3)
    prices = pd.concat({"Close": FRAME, "Open": -FRAME}, axis=1, names=["Price", "Ticker"])
    dataset = load_dataset(prices)
    assert dataset.X[0].tolist() == [[1, 2, 4], [-1, -2, -4]]
    assert dataset.channels == ("Close", "Open")


def test_load_frame_integer_ids_stay_integers():
    numbered = FRAME.set_axis([100, 107], axis=1)
    long = numbered.rename_axis(index="date", columns="id").unstack().reset_index(name="kwh")
    for frame in (numbered, numbered.T, long):
        assert load_dataset(frame).ids.tolist() == [100, 107]
    assert load_dataset(long.astype({"id": str})).ids.tolist() == ["100", "107"]


def test_load_frame_leaves_input_unchanged():
    frame = FRAME.copy()
    load_dataset(frame, gap_values=2, **FILL).X[:] = 0
    pd.testing.assert_frame_equal(frame, FRAME)


def test_load_partitioned_parquet_is_one_table(tmp_path):
    table = LONG.reset_index().replace({"a": "007", "b": "08"}).assign(year=2031)
    table.to_parquet(tmp_path / "meters", partition_cols=["id", "year"])
    dataset = load_dataset(tmp_path / "meters")
    assert dataset.X.tolist() == [[[1, 2, 4]], [[3, 1, 2]]]
    assert dataset.ids.tolist() == ["007", "08"]


def test_load_series_per_file_matches_channels_by_name(tmp_path):
    (tmp_path / "north.csv").write_text("date,x,y\n2031-01-01,1,5\n2031-01-02,2,6\n2031-01-03,4,7")
    (tmp_path / "south.csv").write_text("Datum;y;x\n2031-01-03;9;3\n2031-01-01;7;1")
    with pytest.raises(InputError, match="series_per_file: true"):
        load_dataset(tmp_path)
    dataset = load_dataset(tmp_path / "*.csv", series_per_file=True, **FILL)
    assert dataset.X.tolist() == [[[1, 2, 4], [5, 6, 7]], [[1, 2, 3], [7, 8, 9]]]
    assert dataset.ids.tolist() == ["north", "south"]
    assert dataset.channels == ("x", "y")
    (tmp_path / "west.csv").write_text("date,x,z\n2031-01-01,1,5\n2031-01-02,2,6")
    with pytest.raises(InputError, match=r"west\.csv.*the channels are x, z"):
        load_dataset(tmp_path, series_per_file=True)


def test_load_workbook_unsaved_formula_raises(tmp_path):
    book = Workbook()
    for row in (["id", "t0", "t1", "t2"], ["a", 1, 2, "=B2+C2"], ["b", 3, 1, "=B3+C3"]):
        book.active.append(row)
    book.save(tmp_path / "x.xlsx")
    with pytest.raises(InputError, match="cell D2: a formula with no saved value"):
        load_dataset(tmp_path / "x.xlsx")
    with ZipFile(tmp_path / "x.xlsx") as unsaved, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in unsaved.namelist():
            saved.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>7</v>", unsaved.read(name)))
    assert load_dataset(tmp_path / "saved.xlsx").X[:, 0].tolist() == [[1, 2, 7], [3, 1, 7]]


def test_load_csv_is_independent_of_batch_size(load, monkeypatch):
    text = "id,t0,t1|" + "|".join(f'"a,\n{n}",{n},0.5' for n in range(40))
    whole = load(text)
    monkeypatch.setattr(delimited, "_BATCH_SIZE", 45)
    assert load(text).digest == whole.digest
    assert whole.ids[39] == "a,\n39"
    with pytest.raises(InputError, match="line 82, column 't0'"):
        load(text + "|b,x,1")


def test_load_fill_code_is_judged_within_its_column(load):
    text = "time,temp,pressure|0,20.5,1013|1,999.9,1001|2,21.5,999.9"
    for options in ({}, {"layout": "long", "id": "none"}):
        with pytest.raises(InputError, match=r"999\.9.* at 1 looks like a code"):
            load(text, **options)
    assert load(text.replace("1,999.9", "1,22.5")).X[1, 0].tolist() == [1013, 1001, 999.9]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,machine,t0,t1|a,m1,1,2|b,m2,3,5|c,m1,4,1", {}),
        ("machine,run,t0,t1|m1,1,1,2|m2,1,3,5|m1,2,4,1", {"id": ["machine", "run"]}),
        ("id,time,machine,value|a,0,m1,1|a,1,m1,2|b,0,m2,3|b,1,m2,5|c,0,m1,4|c,1,m1,1", {}),
        ("time,a,b,c|label,x,y,x|machine,m1,m2,m1|0,1,3,4|1,2,5,1", {}),
    ],
)
def test_load_group_option_gives_groups_in_any_layout(load, text, options):
    dataset = load(text, group="machine", **options)
    assert dataset.groups.tolist() == ["m1", "m2", "m1"]
    assert dataset.X[:, 0].tolist() == [[1, 2], [3, 5], [4, 1]]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("id,time,a,b|p,0,1,5|p,1,2,6", "id,time,b,a|q,0,5,1|q,1,6,2"),
        ("id,label,early,late|p,x,1,2", "id,label,late,early|q,x,2,1"),
    ],
)
def test_load_train_and_test_matches_columns_by_name(tmp_path, train, test):
    for part, text in (("TRAIN", train), ("TEST", test)):
        (tmp_path / f"x_{part}.csv").write_text(text.replace("|", "\n"))
    X = load_dataset(tmp_path).X
    assert X[0].tolist() == X[1].tolist()


def test_load_workbook_hour_24_comes_last(tmp_path):
    book = Workbook()
    book.active.append(["id", *(time(hour) for hour in range(1, 24)), 1])
    book.active["Y1"].number_format = "h:mm"
    for name in "ab":
        book.active.append([name, *np.arange(24) + 0.5])
    book.save(tmp_path / "x.xlsx")
    assert load_dataset(tmp_path / "x.xlsx").X[0, 0].tolist() == (np.arange(24) + 0.5).tolist()
