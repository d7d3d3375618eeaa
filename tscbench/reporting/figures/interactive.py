"""The classes × noise surfaces, as an interactive 3-D plot."""

import html
from typing import Any

import pandas as pd

from tscbench.plotting.style import LIGHT_GRAY
from tscbench.reporting.analysis.factors import format_factor_name
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import PlotStyles, truncate_label
from tscbench.reporting.figures.robustness import compute_surfaces
from tscbench.reporting.options import format_metric_name

_INITIALLY_VISIBLE_COUNT = 2


def build_surface_plot(results: SetupResults, styles: PlotStyles) -> dict[str, Any] | None:
    """Return the argument of Plotly's `newPlot`, or None if there is no surface."""
    label = format_metric_name(results.options.metric)
    traces = [
        {
            "type": "surface",
            "name": html.escape(truncate_label(name), quote=False),  # Plotly parses tags in labels
            "x": table.columns.tolist(),
            "y": table.index.tolist(),
            "z": _interpolate_heights(table),
            "colorscale": [[end, styles[name].color if name in styles else LIGHT_GRAY] for end in (0, 1)],
            "contours": {axis: {"show": True, "color": "white", "highlight": False} for axis in "xy"},
            "hovertemplate": f"σ %{{x}}, %{{y}} classes: {label} %{{z:.3f}}",
            "connectgaps": False,
            "showscale": False,
            "showlegend": True,
            "visible": index < _INITIALLY_VISIBLE_COUNT or "legendonly",
        }
        for index, (name, table) in enumerate(compute_surfaces(results, results.options.metric).items())
    ]
    if not traces:
        return None
    scene = {
        "xaxis": {"title": {"text": format_factor_name("noise")}},
        "yaxis": {"title": {"text": "classes"}, "dtick": 1},
        "zaxis": {"title": {"text": label}},
        "camera": {"eye": {"x": 1.3, "y": 1.6, "z": 0.7}, "center": {"z": -0.15}},
        "aspectratio": {"x": 1.3, "y": 1, "z": 0.8},
    }
    layout = {"scene": scene, "height": 520, "margin": dict.fromkeys("lrtb", 10), "legend": {"y": 0.9}}
    config = {"displayModeBar": False, "responsive": True, "scrollZoom": False}
    return {"data": traces, "layout": layout, "config": config}


def load_plotly_script() -> str:
    from plotly.offline import get_plotlyjs  # slow to import, and most reports have no surfaces

    return get_plotlyjs()


def _interpolate_heights(table: pd.DataFrame) -> list[list[float | None]]:
    """Interpolate the noise levels that a class count lacks, and replace remaining NaNs with None."""
    heights = table.interpolate(method="index", axis=1, limit_area="inside").round(4)
    return heights.astype(object).where(heights.notna(), None).to_numpy().tolist()
