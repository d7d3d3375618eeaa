"""Draw the shapes under noise, and each other factor: python data_gen/gallery.py data_gen/gallery.png"""

import io
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.datasets.synthetic.waveforms import STUDY_SHAPES
from tscbench.plotting.style import COLORS, create_figure, render_figure, use_figure_style

NOISE_LEVELS = (0, 1, 5)
VARIATIONS: list[dict[str, Any]] = [
    {"phase": 0.5},
    {"amplitude_jitter": 0.8},
    {"frequency_jitter": 0.2},
    {"warping": 0.8},
    {"trend": 6},
    {"shapes": ["bump", "staircase", "chirp"]},
    *(
        {"noise": 1, "noise_kind": kind}
        for kind in ("gaussian", "uniform", "student_t", "autocorrelated", "spikes")
    ),
]
PLOTTED_POINT_COUNT = 250  # two of the study's eight cycles


def draw_gallery() -> Figure:
    figure = create_figure(6.2, 10)
    study, factors = figure.subfigures(2, 1, height_ratios=[3, 2.3])
    study.suptitle(
        f"The study's shapes: the first {PLOTTED_POINT_COUNT} of 1,000 points",
        x=0.01,
        ha="left",
        weight="bold",
    )
    for noise, row in zip(NOISE_LEVELS, study.subplots(3, 6, sharex=True, sharey="row"), strict=True):
        dataset = rebuild_dataset({"noise": noise, "seed": 123})
        row[0].set_ylabel(f"σ = {noise}")
        for label, axis in enumerate(row):
            axis.plot(
                dataset.X[dataset.classes == label][0, 0, :PLOTTED_POINT_COUNT],
                color=COLORS[label],
                linewidth=0.7,
            )
            axis.set_title("" if noise else STUDY_SHAPES[label])
    factors.suptitle("The other factors", x=0.01, ha="left", weight="bold")
    axes = factors.subplots(2, 6, sharex=True, sharey="row").ravel()
    for variation, axis in zip(VARIATIONS, axes, strict=False):
        size = 3 if "shapes" in variation else 8
        dataset = rebuild_dataset(
            {"shapes": ["sin", "cos"], "length": 250, "cycles": 2, "size": size, "seed": 1} | variation
        )
        axis.plot(dataset.X[: 1 if "noise" in variation else 4, 0].T, linewidth=0.7)
        name, value = list(variation.items())[-1]
        axis.set_title(
            ", ".join(value) if name == "shapes" else value if name == "noise_kind" else f"{name} {value}"
        )
    axes[-1].set_axis_off()
    return figure


if __name__ == "__main__":
    with use_figure_style():
        png = render_figure(draw_gallery())
    Image.open(io.BytesIO(png)).convert("RGB").quantize(48).save(Path(sys.argv[1]), optimize=True)
