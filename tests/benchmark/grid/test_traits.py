import pytest

from tscbench import InputError
from tscbench.benchmark.grid.traits import read_traits


@pytest.mark.parametrize(
    "text",
    [
        "dataset,field,rate\nBeef,Food,0.5\n",
        "dataset,field,rate\n,,Hz\nBeef,Food,0.5\nFish,Image,n/a\n",
        "My traits\n\nDataset;field;rate\r\nbeef;Food;0,5\r\n;;\r\n",
    ],
)
def test_read_traits_with_spreadsheet_variants_gives_the_same_values(tmp_path, text):
    (tmp_path / "traits.csv").write_text(text)
    assert read_traits(tmp_path / "traits.csv", ["Beef", "Car"]) == {"Beef": {"field": "Food", "rate": 0.5}}


@pytest.mark.parametrize("text", ['dataset,a,b\nBeef,0.5,"1,200"', "dataset;a;b\nBeef;0,5;1.200"])
def test_read_traits_with_thousands_separator_follows_the_decimal_mark(tmp_path, text):
    (tmp_path / "traits.csv").write_text(text)
    assert read_traits(tmp_path / "traits.csv", ["Beef"]) == {"Beef": {"a": 0.5, "b": 1200}}


def test_read_traits_with_text_in_a_column_keeps_its_numbers_as_text(tmp_path):
    (tmp_path / "traits.csv").write_text("dataset,site\nBeef,12\nCar,north\nFish,NA\n")
    traits = read_traits(tmp_path / "traits.csv", ["Beef", "Car", "Fish"])
    assert traits == {"Beef": {"site": "12"}, "Car": {"site": "north"}, "Fish": {}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,a\nBeef,x", "no column is called dataset"),
        ("dataset,a\nBeef,x\nBeef,y", "line 3: a second row"),
        ("dataset,a\nCar,x", "matches no dataset in the grid; expected a name such as 'Beef'"),
    ],
)
def test_read_traits_with_invalid_table_raises(tmp_path, text, message):
    (tmp_path / "traits.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_traits(tmp_path / "traits.csv", ["Beef"])
