import numpy as np
import pandas as pd

from tscbench.plotting.html import format_columns, render_page


def test_format_columns_chooses_precision_by_column_name():
    table = pd.DataFrame(
        {
            "ari": [-0.0001, np.nan],
            "p_adjusted": [1.3e-5, 0.04],
            "mean_rank": [10.1, 10.4],
            "fit_s": [0.00123, 12345.6],
            "failed": [0, 3],
        }
    )
    assert [column.texts for column in format_columns(table)] == [
        ["0.000", ""],
        ["1e-05", "0.040"],
        ["10.10", "10.40"],
        ["0.00123", "12,346"],
        ["0", "3"],
    ]


def test_render_page_escapes_user_text(tmp_path):
    template = tmp_path / "page.html"
    template.write_text(
        '{% extends "base.html" %}{% import "parts.html" as parts %}'
        "{% block content %}{{ parts.figure(png, title) }}{{ parts.table(rows) }}{% endblock %}"
    )
    page = render_page(template, '"><b>', png=b"png", rows=pd.DataFrame({"<b>": ["<b>"]}))
    assert "<b>" not in page
    assert page.count("&lt;b&gt;") == 6
    assert "data:image/png;base64,cG5n" in page
