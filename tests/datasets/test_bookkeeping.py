import numpy as np
import pandas as pd
import pytest

from tscbench.datasets.loading import load_dataset
from tscbench.errors import InputError

TIMES = pd.date_range("2031-05-05 20:00", periods=30, freq="h")
MEASURED = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (30, 2)).round(2), TIMES, ["soil", "air"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("RECORD", np.r_[310:320, 325:345]),
        ("Year", 2031),
        ("heure", TIMES.hour),
        ("stamp", TIMES.as_unit("s").asi8),
    ],
)
def test_load_counter_or_date_part_is_ignored_by_name(name, values):
    dataset = load_dataset(MEASURED.assign(**{name: values}))
    assert dataset.ids.tolist() == ["soil", "air"]
    assert f"ignored '{name}'" in dataset.parse_summary


@pytest.mark.parametrize("values", [np.arange(500, 530), 12.5])
@pytest.mark.parametrize("options", [{}, {"layout": "long", "id": "none"}])
def test_load_unnamed_counter_or_constant_offers_both_readings(values, options):
    table = MEASURED.assign(other=values)
    with pytest.raises(InputError, match="column 'other'") as caught:
        load_dataset(table, **options)
    sizes = [load_dataset(table, **options, **advice.options).X.size for advice in caught.value.advice]
    assert sizes == [60, 90]


def test_load_idle_meter_among_many_is_kept():
    table = pd.concat([MEASURED.add_suffix(letter) for letter in "abcdefghijkl"], axis=1).assign(idle=0.0)
    assert len(load_dataset(table).X) == 25


def test_load_outlying_first_column_offers_id_and_interleaved_channels(tmp_path):
    X = np.random.default_rng(0).normal([[200], [80], [60]], 1, (6, 3, 5)).round(2)
    rows = np.c_[np.arange(6) // 2, 901 + 37 * np.arange(6), X.swapaxes(1, 2).reshape(6, -1)]
    np.savetxt(tmp_path / "x.csv", rows, "%g", ",")
    with pytest.raises(InputError, match="column 2 is far outside") as caught:
        load_dataset(tmp_path / "x.csv", label=1)
    assert (
        load_dataset(tmp_path / "x.csv", label=1, **caught.value.advice[0].options).X.tolist() == X.tolist()
    )


def test_load_outlying_first_row_offers_to_skip_it(tmp_path):
    (tmp_path / "x.csv").write_text(MEASURED.to_csv(index=False).replace("air\n", "air\n5,2\n"))
    with pytest.raises(InputError, match="line 2: this row is far outside") as caught:
        load_dataset(tmp_path / "x.csv", layout="columns")
    dataset = load_dataset(tmp_path / "x.csv", **caught.value.advice[0].options)
    assert dataset.X[:, 0].tolist() == MEASURED.to_numpy().T.tolist()
