import io

import pandas as pd

from tscbench.results.outcome import Outcome
from tscbench.results.store import open_store
from tscbench.utils.files import write_csv


def test_write_csv_escapes_formulas_but_not_signed_numbers():
    write_csv(pd.DataFrame({"id": ["-1e5", "+.5", "-1+1", "-inf", "=A1"]}), text := io.StringIO())
    assert text.getvalue().split() == ["id", "-1e5", "+.5", "'-1+1", "'-inf", "'=A1"]


def test_non_utf8_file_name_is_escaped_in_the_store(tmp_path):
    with open_store(tmp_path, create=True) as store:
        store.save_outcome(b"key", Outcome("error", "no caf\udce9.csv"))
        assert store._connection.execute("SELECT error FROM outcomes").fetchone() == ("no caf\\udce9.csv",)
