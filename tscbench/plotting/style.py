"""The style that all figures share, and their creation and rendering."""

import io
import logging
import math
import re
import warnings
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib.rcsetup
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

# The first six are Okabe and Ito's. Each later color is the farthest from all earlier ones, both in normal
# vision and in simulated protanopia, deuteranopia and tritanopia.
COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#662200", "#553355"),
    *("#aacc77", "#332288", "#aa5533", "#9988ff", "#774444", "#88cc99", "#ffaacc", "#992288"),
    *("#6655cc", "#bb9944", "#77aa66", "#aa3300", "#770022", "#660066", "#aa5588", "#ddbb55"),
)
MARKERS = "osD^vPX<>p*"
BLACK, GRAY, LIGHT_GRAY = "#1d2430", "#6b7280", "#d5d9df"
_MISSING_GLYPH_PATTERN = r"Glyph (\d+) .*missing from"
# Used, where installed, for the characters that matplotlib's bundled fonts lack.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Droid Sans Fallback", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei"),
)
_SCREEN_PARAMS: Any = {
    "text.parse_math": False,  # a dollar sign in a user's name is not mathtext
    "text.hinting": "no_hinting",  # text then has the same width in the layout as at `savefig.dpi`
    "figure.figsize": (8, 3),
    "savefig.dpi": 150,
    "font.family": ["DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": GRAY,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLORS),
    "grid.color": "#e8eaee",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # many journals reject the default, Type 3
}
_PRINT_PARAMS: Any = _SCREEN_PARAMS | {
    "savefig.dpi": 300,
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # similar to Times, and fast to embed
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.1,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.2,
}
# Some fallback fonts have no bold face, and matplotlib logs that even if it does not use them.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


class PlotStyle(NamedTuple):
    color: str
    marker: str


def assign_plot_styles[Name: Hashable](names: Iterable[Name]) -> dict[Name, PlotStyle]:
    """Assign a color and a marker to each of `names`, in order."""
    return dict(zip(names, map(PlotStyle, cycle(COLORS), cycle(MARKERS)), strict=False))


@contextmanager
def use_figure_style(print_width: float | None = None) -> Iterator[None]:
    """Apply the screen style or, if `print_width` (inches) is provided, the print style.

    Create and render figures inside the block. One warning at its end lists the glyphs that no font has.
    """
    params = _SCREEN_PARAMS if print_width is None else _PRINT_PARAMS | {"figure.figsize": (print_width, 3)}
    installed_fonts = {font.name for font in fontManager.ttflist}
    fonts = [*params["font.family"], *(name for name in _FALLBACK_FONTS if name in installed_fonts)]
    with (
        matplotlib.style.context(["default", params, {"font.family": fonts}]),
        warnings.catch_warnings(record=True) as caught_warnings,
    ):
        warnings.filterwarnings("always", _MISSING_GLYPH_PATTERN)
        yield
    missing_glyphs = set()
    for warning in caught_warnings:
        if match := re.match(_MISSING_GLYPH_PATTERN, str(warning.message)):
            missing_glyphs.add(chr(int(match[1])))
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    if missing_glyphs:
        logging.getLogger("tscbench").warning(
            "warning: figures show %s as empty boxes, because no font that matplotlib knows has them. "
            "Install one, such as Noto Sans CJK, and delete the font list in %s.",
            repr("".join(sorted(missing_glyphs))[:20]),
            matplotlib.get_cachedir(),
        )


def get_figure_width() -> float:
    """Return the default figure width in inches, as set by `use_figure_style`."""
    return float(matplotlib.rcParams["figure.figsize"][0])


def create_figure(height: float, width: float | None = None) -> Figure:
    """Create a figure with constrained layout and no GUI backend. Sizes are in inches."""
    return Figure(figsize=(width or get_figure_width(), height), layout="constrained")


def create_subplot_grid(
    panel_count: int, column_count: int, row_height: float, margin: float = 0.3, **subplot_options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure with `panel_count` axes, filled row by row.

    The figure is `margin + row_height * row_count` inches high. `subplot_options`, such as `sharex` and
    `sharey`, are passed to `Figure.subplots`.
    """
    row_count = math.ceil(panel_count / column_count)
    figure = create_figure(margin + row_height * row_count)
    panels = list(figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for index in range(panel_count, len(panels)):
        panels[index].remove()
        if index >= column_count:
            panels[index - column_count].tick_params(labelbottom=True)
    return figure, panels[:panel_count]


def freeze_layout(figure: Figure) -> None:
    """Run the layout engine once and remove it; `savefig` would otherwise draw twice for each format."""
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
        figure.set_layout_engine(None)


def render_figure(figure: Figure, file_format: str = "png") -> bytes:
    """Render `figure` in `file_format`, which is "png" or "pdf"."""
    freeze_layout(figure)
    buffer = io.BytesIO()
    if file_format == "pdf":
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    else:
        figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 4})
    return buffer.getvalue()
