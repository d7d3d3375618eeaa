import math

import pytest

from tscbench.datasets.readers.small_table import Row, parse_number, read_small_table
from tscbench.errors import InputError


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_read_small_table_skips_titles_and_keeps_line_numbers(tmp_path, delimiter):
    text = "My traits\n\ndataset|domain|note\nMeat|food science|\n||\nBeef|food science|raw\n"
    (tmp_path / "x.csv").write_text(text.replace("|", delimiter))
    header, rows = read_small_table(tmp_path / "x.csv")
    assert header == Row(3, ["dataset", "domain", "note"])
    assert rows == [Row(4, ["Meat", "food science", ""]), Row(6, ["Beef", "food science", "raw"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [("Meat,0.5\nBeef,0.2", "line 1: this row holds values"), ("a,b,c\nx,1", "line 2: 2 fields, but")],
)
def test_read_small_table_invalid_shape_raises(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_small_table(tmp_path / "x.csv")


def test_parse_number_tells_numbers_from_text_and_missing_values():
    assert [parse_number(text) for text in ("0,955", "−2.5", "1.234,5", "1,234", "x")] == [
        0.955,
        -2.5,
        1234.5,
        None,
        None,
    ]
    assert math.isnan(parse_number("n/a"))
