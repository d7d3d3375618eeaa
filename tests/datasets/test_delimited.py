"""CSV and other delimited text, as people really save it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tscbench.datasets.loading import describe, load_dataset
from tscbench.errors import InputError

X = [[1.5, -2.25, 1234.5], [4.5, 0.5, 0.25], [7.5, 8.5, -9.5], [3.5, 2.5, 6.5]]
Y = ["é", "b", "é", "b"]
WIDE = "id,label,t0,t1,t2\nw,é,1.5,-2.25,1234.5\nx,b,4.5,0.5,0.25\ny,é,7.5,8.5,-9.5\nz,b,3.5,2.5,6.5\n"
GERMAN = WIDE.replace(",", ";").replace(".", ",")
COLUMNS = "time,w,x,y,z\nlabel,é,b,é,b\n0,1.5,4.5,7.5,3.5\n1,-2.25,0.5,8.5,2.5\n2,1234.5,0.25,-9.5,6.5\n"


def make_long_csv(times=(0, 1, 2), order=(0, 1, 2), header="id,time,value,label"):
    rows = [f"{'wxyz'[n]},{times[t]},{X[n][t]},{Y[n]}\n" for t in order for n in range(4)]
    return f"{header}\n{''.join(rows)}"


@pytest.fixture
def load(tmp_path):
    def load(text, name="data.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return load_dataset(tmp_path / name, **options)

    return load


VARIANTS = {
    "clean": WIDE,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands commas": WIDE.replace("1234.5", '"1,234.5"'),
    "tabs": WIDE.replace(",", "\t"),
    "aligned": WIDE.replace(",", "   "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "space after comma": WIDE.replace(",", ", "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in WIDE.split()),
    "sep line": "sep=;\n" + GERMAN,
    "windows": WIDE.replace("\n", "\r\n"),
    "old mac": WIDE.replace("\n", "\r"),
    "title": "Readings, 2026\nSite,12\n\n" + WIDE,
    "padded title": "Readings;;;;\n;;;;\n" + GERMAN,
    "empty rows": WIDE.replace("\n", "\n\n,,,,\n"),
    "empty outer columns": "".join(f",{line},,\n" for line in WIDE.split()),
    "comments": "# made by a logger\n" + WIDE.replace("\ny", "\n# v,b,1,2,3\ny"),
    "savetxt header": "# " + WIDE,
    "units": WIDE.replace("t2\n", "t2\n,,kW,kW,kW\n"),
    "no units": WIDE.replace("t2\n", "t2\n,,-,-,-\n"),
    "headings": "Info,,Values,Values,Values\n" + WIDE,
    "total": WIDE + "Total,,17,9.25,1231.75\nSource: own data\n",
    "joined files": WIDE.replace("\ny", "\nid,label,t0,t1,t2\ny"),
    "header case": WIDE.replace("id,label", "ID, Class "),
    "numeric header": WIDE.replace("t0,t1,t2", "0,1,2"),
    "date header": WIDE.replace("t0,t1,t2", "30.01.2026,31.01.2026,01.02.2026"),
    "word header": WIDE.replace("t0,t1,t2", "Jan,Feb,Mar"),
    "unnamed id": WIDE.replace("id,", "sensor,"),
    "index column": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(WIDE.split())),
    "notes column": WIDE.replace("\n", ",fine\n"),
    "shuffled columns": "".join(
        ",".join(np.array(line.split(","))[[4, 0, 2, 3, 1]]) + "\n" for line in WIDE.split()
    ),
    "minus sign": WIDE.replace("-", "−").replace("4.5,0", "+4.5,0"),
    "decomposed accent": WIDE.replace("é", "e\u0301", 1),
    "columns": COLUMNS,
    "transposed frame": COLUMNS.replace("time", "id")
    .replace("\n0", "\nt0")
    .replace("\n1", "\nt1")
    .replace("\n2", "\nt2"),
    "trailing delimiter below the header": GERMAN.replace("5\n", "5;\n"),
    "no-break space after an id": make_long_csv().replace("w,1,", "w\u00a0,1,"),
    "long": make_long_csv(),
    "long, unsorted": make_long_csv((2, 10, 100), (2, 0, 1)),
    "long, other names": make_long_csv(header="Series ID,Timestamp (UTC),kWh,Target"),
    "long, t0": make_long_csv(("t2", "t10", "t11"), (1, 0, 2)),
    "long, ISO": make_long_csv(("2026-01-31", "2026-02-01T01:00+01:00", "2026-02-01 00:30:00Z"), (1, 2, 0)),
    "long, day first": make_long_csv(("31/01/2026", "01/02/2026", "2/2/2026"), (1, 2, 0)),
    "long, month first": make_long_csv(("1/31/26 9:00 AM", "2/1/26 9:00 AM", "2/1/26 1:00 PM"), (1, 2, 0)),
    "long, month names": make_long_csv(("31 Jan 2026", "1 Feb 2026", "1 Apr 2026"), (2, 1, 0)),
    "long, clock": make_long_csv(("9:30", "10:00", "13:15"), (2, 1, 0)),
    "long, either reading": make_long_csv(("01/02/2026", "01/03/2026", "01/04/2026"), (2, 1, 0)),
    "long, unnamed dates": make_long_csv(
        ("2026-01-01", "2026-01-02", "2026-01-03"), (2, 1, 0), "id,Datum,value,label"
    ),
    "long, date and clock": make_long_csv(
        ("2026-01-01,23:00", "2026-01-02,9:00", "2026-01-02,10:00"), (2, 0, 1), "id,date,time,value,label"
    ),
    "total column": WIDE.replace("\n", ",9\n").replace("t2,9", "t2,Total"),
    "long, no times": "id,value,label\n"
    + "".join(f"{'wxyz'[n]},{v},{Y[n]}\n" for n in range(4) for v in X[n]),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_load_csv_variant_equals_clean_file(load, text):
    dataset = load(text)
    assert dataset.X[:, 0].tolist() == X
    assert dataset.y.tolist() == Y
    assert dataset.ids.tolist() == list("wxyz")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_load_csv_windows_encoding_keeps_labels(load, encoding):
    assert load(GERMAN, saved_as=encoding).y.tolist() == Y


def test_load_csv_explicit_encoding_keeps_labels(load):
    assert load(WIDE.replace("é", "Łódź"), saved_as="cp1250", encoding="windows-1250").y[0] == "Łódź"


def test_load_tsv_keeps_labels_verbatim(load):
    labels = ["01", "1", "NA", "A", "a", "Banana", "1.0", "target", "target"]
    dataset = load("".join(f"{label}\t{n}\t0\t2\n" for n, label in enumerate(labels)), "data.tsv")
    assert dataset.y.tolist() == labels
    assert dataset.X.dtype == np.float64


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("1,0.5,0.2,0.9\n2,0.1,0.7,0.3\n", ["1", "2"]),
        (
            "  1.0000000e+00  5.0e-01  2.0e-01  9.0e-01\n -1.0000000e+00  1.0e-01  7.0e-01  3.0e-01\n",
            ["1.0000000e+00", "-1.0000000e+00"],
        ),
        ("target\t0.5\t0.2\t0.9\ntarget\t0.1\t0.7\t0.3\n", ["target", "target"]),
        ("class\t1\t2\t3\n1\t0.5\t0.2\t0.9\n2\t0.1\t0.7\t0.3\n", ["1", "2"]),
        ("Study 12\n1\t0.5\t0.2\t0.9\n2\t0.1\t0.7\t0.3\n", ["1", "2"]),
    ],
)
def test_load_ucr_layout_takes_first_column_as_label(load, text, labels):
    dataset = load(text, "data.tsv")
    assert dataset.X[:, 0].tolist() == [[0.5, 0.2, 0.9], [0.1, 0.7, 0.3]]
    assert dataset.y.tolist() == labels


BARE = "".join(",".join(map(str, row)) + "\n" for row in X)
LABEL_LAST = "".join(f"{','.join(map(str, row))},{n % 2}\n" for n, row in enumerate(X))
AMBIGUOUS_DATES = make_long_csv(("03/01/2026", "01/02/2026", "02/02/2026"))
COUNTER = "n,a,b\n" + "".join(f"{n},{n % 2}.5,{n % 3}.5\n" for n in range(5))


@pytest.mark.parametrize(
    ("text", "provided", "option", "value", "first_series"),
    [
        (BARE, {}, "layout", "rows", X[0]),
        (BARE, {}, "layout", "columns", [1.5, 4.5, 7.5, 3.5]),
        ("north,south,east\n" + BARE, {}, "layout", "columns", [1.5, 4.5, 7.5, 3.5]),
        (",north,south\n0,1.5,2\n1,3.5,4\n2,0.5,1", {}, "layout", "columns", [1.5, 3.5, 0.5]),
        ("month,s1,s2\nJan,1.5,2\nFeb,3.5,4\nMar,0.5,1", {}, "layout", "columns", [1.5, 3.5, 0.5]),
        ("date,0,1,2\n2026-01-01,1.5,3,2\n2026-01-02,3.5,4,1", {}, "layout", "rows", [1.5, 3, 2]),
        (LABEL_LAST, {"layout": "rows"}, "label", 4, X[0]),
        (LABEL_LAST, {"layout": "rows"}, "label", "none", [*X[0], 0]),
        ("9,2,3,4\n1,5,3,4\n2,7,1,8\n", {"label": 1}, "header", True, [5, 3, 4]),
        ("9,2,3,4\n1,5,3,4\n2,7,1,8\n", {"label": 1}, "header", False, [2, 3, 4]),
        ("id;t0;t1\na;1,234;5\nb;6;7", {}, "decimal", ",", [1.234, 5]),
        ("id;t0;t1\na;1,234;5\nb;6;7", {}, "decimal", ".", [1234, 5]),
        ("id;t0;t1\na;1.234;987\nb;6;7", {}, "decimal", ",", [1234, 987]),
        (AMBIGUOUS_DATES, {}, "day_first", True, X[0]),
        (AMBIGUOUS_DATES, {}, "day_first", False, [-2.25, 1234.5, 1.5]),
        ("id,age,t0,t1,t2\na,40,1,3,2\nb,50,4,6,5", {}, "ignore", "age", [1, 3, 2]),
        (make_long_csv(header="sensor,time,value,label"), {}, "id", "sensor", X[0]),
        (make_long_csv(header="id,tick,reading,label"), {}, "time", "tick", X[0]),
        (make_long_csv((2, 0, 1), header="id,tick,value,label"), {}, "time", "tick", [-2.25, 1234.5, 1.5]),
        (COUNTER, {"layout": "columns"}, "time", "n", [0.5, 1.5, 0.5, 1.5, 0.5]),
        ("label,class,t0,t1,t2\na,b,1,3,2\nc,d,4,6,5", {}, "label", "class", [1, 3, 2]),
    ],
)
def test_load_ambiguous_table_offers_the_reading(load, text, provided, option, value, first_series):
    with pytest.raises(InputError) as caught:
        load(text, **provided)
    offered = [load(text, **provided | advice.options).X[0, 0].tolist() for advice in caught.value.advice]
    assert first_series in offered
    assert load(text, **provided, **{option: value}).X[0, 0].tolist() == first_series


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("0.5,", "half,"), "line 3, column 't1': 'half' is not a number"),
        (WIDE.replace("0.5,", ","), "line 3: a missing value at time point 2.*missing: interpolate"),
        (WIDE.replace("0.5,", "inf,"), "line 3: time point 2 is inf"),
        (WIDE.replace("0.5,", "1e200,"), "line 3: time point 2 is 1e\\+200"),
        (WIDE.replace(",0.25", ""), "line 3: 2 time points, while others have 3.*length: pad"),
        (WIDE.replace("0.25", "0,25"), "line 3: 6 fields under a header of 5"),
        (WIDE.replace("x,b", "x,"), "line 3: no label"),
        (WIDE.replace("x,b", 'x,"b'), "line 3: a quote is never closed"),
        (
            GERMAN.replace("0,5", "0.5"),
            "line 3, column 't1': '0.5' is not a number where the decimal mark is ','",
        ),
        (WIDE.replace("1.5,-2.25,1234.5", "one,two,three"), "line 2, column 't0': 'one' is not a number"),
        (make_long_csv().replace("w,0,1.5", "w,0,broken"), "line 2, column 'value': 'broken'"),
        (make_long_csv() + "x,1,3,b\n", "line 14: the same id and time as .*line 7"),
        (
            make_long_csv().replace("x,1,0.5,b", "x,1,0.5,c"),
            "line 7: label 'c', but this series began as 'b'",
        ),
        (make_long_csv().replace("x,1,0.5,b\n", ""), "series 'x': a missing value at time point 2"),
        (make_long_csv(("2026-01-01", "soon", "2026-01-03")), "line 6, column 'time': 'soon' is not a time"),
        (
            make_long_csv(("13/01/2026", "01/14/2026", "15/01/2026")),
            "has the day first, but '01/14/2026' the month",
        ),
        ("id,label,t0,t1\n", "no rows of data"),
        ("just some words\nand some more\n", "not a number"),
        ("\n \n", "no data"),
        ("", "empty"),
        ("time,a\n0,1.5 s\n1,2.5 ns\n2,5 us", "line 2, column 'a': '1.5 s' has a unit"),
        ("time,a\n0,1.5 s\n1,2.5 d\n2,5 s", "line 2, column 'a': '1.5 s' has a unit"),
        ("@relation x\n@data\na:1,2,3\nb:4,5,6", "a .ts, .tsf or .arff file"),
        ('{"a": [1, 2, 3],\n"b": [4, 5, 6]}', "JSON"),
    ],
    ids=lambda value: value[:30],
)
def test_load_invalid_table_names_location_and_cause(load, text, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        load(text)


def test_load_day_per_row_uses_dates_as_ids(load):
    dataset = load("date,00:00,08:00,16:00\n2026-01-01,1,3,2\n2026-01-02,6,4,5")
    assert dataset.X[:, 0].tolist() == [[1, 3, 2], [6, 4, 5]]
    assert dataset.ids.tolist() == ["2026-01-01", "2026-01-02"]


def test_load_class_named_average_is_not_dropped(load):
    assert len(load("label,t0,t1\naverage,1,2\ngood,3,1\ngood,2,2\naverage,4,1").X) == 4


def test_load_unknown_option_or_column_suggests_name(load):
    with pytest.raises(InputError, match="did you mean 'layout'"):
        load(WIDE, layot="rows")
    with pytest.raises(InputError, match=r"no column 'lable'.*did you mean 'label'"):
        load(WIDE, label="lable")


@pytest.mark.parametrize(
    "text",
    [
        "id,time,channel,value\nb,1,y,4\nb,0,y,3\nb,0,x,1\nb,1,x,2\na,0,x,5\na,1,x,6\na,0,y,7\na,1,y,8",
        "id,time,x,y\nb,0,1,3\nb,1,2,4\na,0,5,7\na,1,6,8",
        "id,channel,t0,t1\nb,y,3,4\nb,x,1,2\na,x,5,6\na,y,7,8",
    ],
)
def test_load_multichannel_layouts_agree(load, text):
    dataset = load(text)
    assert dataset.X.tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]
    assert dataset.ids.tolist() == ["b", "a"]


@pytest.mark.parametrize("times", [(10, 11, 12), (1, 2, 3), (0.5, 1.5, 2.5)])
def test_load_unshared_times_aligns_starts(load, times):
    rows = [f"a,{t},{t + 1}\n" for t in range(3)] + [f"b,{t},{n + 4}\n" for n, t in enumerate(times)]
    assert load("id,time,value\n" + "".join(rows)).X[:, 0].tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"length": "pad"}, [[1, 2, 3, 9, 5], [2, 6, 4, 4, 4]]),
        ({"length": "truncate"}, [[1, 2, 3], [2, 6, 4]]),
        ({"length": "resample"}, [[1, 2, 3, 9, 5], [2, 4, 6, 5, 4]]),
    ],
)
@pytest.mark.parametrize("padding", ["", "\tNaN\tNaN"])
def test_load_with_missing_and_length_options_completes_series(load, options, expected, padding):
    text = f"a\t1\t?\t3\t9\t5\nb\t2\t6\t4{padding}\n"
    assert load(text, "data.tsv", missing="interpolate", **options).X[:, 0].tolist() == expected


def test_load_missing_option_does_not_pad_short_row(load):
    assert load(WIDE.replace("0.25", ""), missing="interpolate").X[1, 0].tolist() == [4.5, 0.5, 0.5]
    with pytest.raises(InputError, match="length: pad"):
        load(WIDE.replace(",0.25", ""), missing="interpolate")


def test_load_short_first_series_is_not_skipped(load):
    dataset = load(
        "1\t0.5\t0.2\n2\t0.1\t0.7\t0.3\t0.2\n1\t0.4\t0.1\t0.3\t0.2\n", "data.tsv", length="truncate"
    )
    assert dataset.X[:, 0].tolist() == [[0.5, 0.2], [0.1, 0.7], [0.4, 0.1]]


def test_describe_names_roles_and_ignored_parts(load):
    assert describe(load("Title\n" + WIDE.replace("\n", ",fine\n"), normalise=True)) == (
        "data: 4 series, length 3, 1 channel, 2 classes (b, é); a series per row, "
        "labels from column 'label', ids from column 'id'; header on line 2; ignored line 1; ignored 'fine'"
    )


@given(
    values=arrays(
        np.float64, st.tuples(st.integers(2, 6), st.integers(2, 6)), elements=st.floats(-1e99, 1e99)
    ),
    marks=st.sampled_from([",.", ";,", "\t.", "\t,"]),
    is_long=st.booleans(),
)
def test_load_pandas_output_round_trips_exactly(tmp_path_factory, values, marks, is_long):
    table = pd.DataFrame(values).rename_axis("id").reset_index()
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    (table.melt("id", var_name="time") if is_long else table).to_csv(
        path, sep=marks[0], decimal=marks[1], index=False
    )
    assert load_dataset(path, decimal=marks[1]).X[:, 0].tolist() == values.tolist()


def test_load_csv_wrong_explicit_encoding_raises(load):
    with pytest.raises(InputError, match="line 2: the bytes are not valid utf-8"):
        load(WIDE, saved_as="cp1252", encoding="utf-8")


def test_load_no_break_space_inside_id_keeps_one_series(load):
    dataset = load("id,time,value\npump 1,0,1\npump\u00a01,1,2\npump 1,2,4")
    assert dataset.X.tolist() == [[[1, 2, 4]]]


def test_load_censored_values_stay_within_their_limits(load):
    dataset = load("time,a\n0,<1\n1,12\n2,>100")
    assert dataset.X.tolist() == [[[0.5, 12, 100]]]
    assert "'<1' as half the limit" in describe(dataset)


def test_load_ucr_pair_with_one_series_per_class_is_not_ambiguous(tmp_path):
    rising = "".join(
        f"{label}\t" + "\t".join(f"{t * (-1) ** (label > 1)}.5" for t in range(14)) + "\n"
        for label in range(1, 19)
    )
    for part in ("TRAIN", "TEST"):
        (tmp_path / f"Spores_{part}.tsv").write_text(rising)
    dataset = load_dataset(tmp_path)
    assert dataset.shape == (36, 1, 14)
    assert dataset.n_classes == 18
