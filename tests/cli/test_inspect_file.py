import pytest
from typer.testing import CliRunner

from tscbench.cli import app
from tscbench.datasets.options import Preprocess
from tscbench.datasets.sources import DatasetEntry, find_sources
from tscbench.utils.documents import parse_yaml_value

TABLE = "stock,time,price,note\nA,0,1.5,ok\nA,1,2.5,ok\nB,0,3.5,ok\nB,1,0.5,ok\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "my prices.csv").write_text(TABLE)
    return tmp_path / "my prices.csv"


def test_inspect_prints_roles_values_and_a_working_grid_entry(path):
    lines = CliRunner().invoke(app, ["inspect", str(path), "--id", "stock"]).output.splitlines()
    rows = [line.split() for line in lines]
    for row in (
        ["1", "stock", "id"],
        ["2", "time", "time"],
        ["3", "price", "value"],
        ["4", "note", "ignored"],
    ):
        assert row in rows
    assert ["B", "3.5", "0.5"] in rows
    (source,) = find_sources(DatasetEntry(**parse_yaml_value(lines[-1].removeprefix("  - "))), path.parent, 0)
    assert source.load(Preprocess()).X[:, 0].tolist() == [[1.5, 2.5], [3.5, 0.5]]


def test_inspect_ambiguous_file_offers_flags(path):
    assert "set --id stock (gives 2 series" in str(CliRunner().invoke(app, ["inspect", str(path)]).exception)
