"""LaTeX tables that fit a journal's column or page, and an article that includes them."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from tscbench.plotting.html import DisplayColumn
from tscbench.utils.text import collapse_whitespace

# In points. The article class is the narrowest common two-column style, with 229 and 469.
_TEXT_WIDTHS = {"single": 226, "double": 464}
_LINES_PER_PAGE = 46
_HEADER_LINES = 4  # the height of a tabular's heading and rules
# pandas' escape="latex" covers only the first ten, and applies only to table entries.
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\, these would be parsed as its options
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"}
    | {"σ": r"$\sigma$", "ρ": r"$\rho$", "α": r"$\alpha$", "×": r"$\times$", "−": "$-$", "±": r"$\pm$"}
    | {"≤": r"$\le$", "≥": r"$\ge$"}
)


class LatexTable(NamedTuple):
    source: str
    fits_on_page: bool


class _Typography(NamedTuple):
    font_size: int
    column_gap: int
    max_label_fraction: float = 0.4  # row labels wrap beyond this fraction of the text width


_TYPOGRAPHIES = (_Typography(8, 10), _Typography(8, 5), _Typography(7, 4))  # in order of preference
_TIGHT_TYPOGRAPHY = _Typography(7, 4, 0.27)  # used only if it avoids splitting the table


class _ColumnLayout(NamedTuple):
    column: DisplayColumn
    heading_lines: list[str]
    width: float
    wraps: bool


def escape_latex(text: str) -> str:
    return collapse_whitespace(text).translate(_ESCAPES)


def render_latex_table(columns: Sequence[DisplayColumn], width: str = "double") -> LatexTable:
    """Render a booktabs tabular or, if that would be too wide or too long, a sequence of them.

    Unlike a longtable, such a sequence can break across the pages of a two-column article.
    """
    layouts = {option: list(_split_columns(columns, _TEXT_WIDTHS[width], option)) for option in _TYPOGRAPHIES}
    if len(tight_layout := list(_split_columns(columns, _TEXT_WIDTHS[width], _TIGHT_TYPOGRAPHY))) == 1:
        layouts[_TIGHT_TYPOGRAPHY] = tight_layout
    size, gap, _ = typography = min(layouts, key=lambda option: len(layouts[option]))
    blocks = [(group, rows) for group in layouts[typography] for rows in _split_rows(group)]
    font = rf"\fontsize{{{size}}}{{{size + 1.5}}}\selectfont\setlength{{\tabcolsep}}{{{gap / 2}pt}}"
    tabulars = "\\par\\medskip\\noindent\n".join(_render_tabular(group, rows) for group, rows in blocks)
    line_count = sum(_HEADER_LINES + sum(_count_lines(group, row) for row in rows) for group, rows in blocks)
    source = f"% Needs \\usepackage{{booktabs}}\n{{{font}\\noindent\n{tabulars}}}\n"
    return LatexTable(source, line_count <= _LINES_PER_PAGE + _HEADER_LINES)


def _split_columns(
    columns: Sequence[DisplayColumn], text_width: float, typography: _Typography
) -> Iterator[list[_ColumnLayout]]:
    """Yield groups of columns that fit `text_width`. Each repeats the leading text columns, as row labels."""
    # Widths are estimated at 8 points. Smaller sizes of Computer Modern shrink less than proportionally.
    scale = 1 if typography.font_size == 8 else 0.95
    text_width, gap = text_width / scale, typography.column_gap / scale
    label_count = max(1, next((index for index, column in enumerate(columns) if column.is_numeric), 1))
    label_fraction = 0.6 / label_count if label_count > 1 else typography.max_label_fraction
    group = labels = [
        _measure_column(column, text_width * label_fraction) for column in columns[:label_count]
    ]
    for layout in (_measure_column(column, text_width * 0.35) for column in columns[label_count:]):
        if len(group) > label_count and sum(other.width + gap for other in group) + layout.width > text_width:
            yield group
            group = labels
        group = [*group, layout]
    yield group


def _measure_column(column: DisplayColumn, max_width: float) -> _ColumnLayout:
    widths = (
        _estimate_width(text) * (1.15 if row in column.bold_rows else 1)
        for row, text in enumerate(column.texts)
    )
    natural_width = max(widths, default=0)
    body_width, heading = min(natural_width, max_width), collapse_whitespace(column.heading)
    lines = textwrap.wrap(heading, max(round(body_width / 4.3), 3), break_long_words=False)
    if max(map(_estimate_width, lines), default=0) > max_width:
        lines = textwrap.wrap(heading, round(max_width / 6.5))
    return _ColumnLayout(
        column, lines, max(body_width, *map(_estimate_width, lines), 1), natural_width > max_width
    )


@lru_cache(maxsize=100_000)
def _estimate_width(text: str) -> float:
    """Estimate the width in points in 8-point Computer Modern, which is wider than Times."""
    narrow_count = sum(character in "fijlrt.,:;()[]' -" for character in text)
    wide_count = sum(character.isupper() or character in "mw±%=" for character in text)
    return 4.3 * len(text) - 1.4 * narrow_count + 2.2 * wide_count


def _count_lines(group: list[_ColumnLayout], row: int) -> int:
    ratios = [_estimate_width(layout.column.texts[row]) / layout.width for layout in group if layout.wraps]
    return max(1, math.ceil(1.15 * max(ratios, default=0)))


def _split_rows(group: list[_ColumnLayout]) -> list[range]:
    """Split the rows into ranges of about equal height, each of which fits on a page."""
    heights = [_count_lines(group, row) for row in range(len(group[0].column.texts))]
    target_height = math.ceil(sum(heights) / max(1, math.ceil(sum(heights) / _LINES_PER_PAGE)))
    starts, used_height = [0], 0
    for row, height in enumerate(heights):
        if used_height >= target_height:
            starts, used_height = [*starts, row], 0
        used_height += height
    return list(map(range, starts, [*starts[1:], len(heights)], strict=True))


def _render_tabular(group: list[_ColumnLayout], rows: range) -> str:
    entries = pd.DataFrame(
        {index: [_render_entry(layout, row) for row in rows] for index, layout in enumerate(group)}
    )
    labels = group[0].column
    if (footer_row := len(labels.texts) - labels.footer_row_count) in rows:
        entries.iat[rows.index(footer_row), 0] = f"\\midrule\n{entries.iat[rows.index(footer_row), 0]}"
    alignments = "".join("r" if layout.column.is_numeric else "l" for layout in group)
    headings = list(map(_render_heading, group, alignments, strict=True))
    styler = entries.style.hide().format_index(lambda index: headings[index], axis="columns")
    return styler.to_latex(column_format=f"@{{}}{alignments}@{{}}", hrules=True).rstrip() + "%\n"


def _render_heading(layout: _ColumnLayout, alignment: str) -> str:
    text = r"\\".join(map(escape_latex, layout.heading_lines))
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{text}\end{{tabular}}"
        if len(layout.heading_lines) > 1
        else text
    )


def _render_entry(layout: _ColumnLayout, row: int) -> str:
    text = layout.column.texts[row]
    if layout.wraps and _estimate_width(text) > layout.width:
        words = (_insert_break_points(word, layout.width) for word in text.split())
        return rf"\parbox[t]{{{layout.width / 8.5:.1f}em}}{{\raggedright {' '.join(words)}\strut}}"
    source = escape_latex(re.sub(r"(?<!\S)-(?=\d+\.\d)", "−", text))
    return rf"\textbf{{{source}}}" if row in layout.column.bold_rows else source


def _insert_break_points(word: str, width: float) -> str:
    """Let a word that exceeds `width` break after a separator or, if that is not enough, anywhere."""
    if _estimate_width(word) < 0.9 * width:
        return escape_latex(word)
    fragments = [
        fragment
        for part in re.split(r"(?<=[_/=.-])", word)
        for fragment in (part if _estimate_width(part) >= 0.9 * width else [part])
    ]
    return r"\allowbreak{}".join(map(escape_latex, filter(None, fragments)))


def render_article(
    title: str,
    paragraphs: list[str],
    tables: dict[str, tuple[LatexTable, str]],
    figures: dict[str, tuple[str, float]],
    width: str,
) -> str:
    """Render a two-column article, for a subdirectory of the directory with the files that it includes.

    By file name, `tables` has each table and its caption, and `figures` each caption and width in inches.
    """
    star = "*" if width == "double" else ""
    floats = [
        rf"\begin{{table{star}}}[tp]\centering\caption{{{escape_latex(caption)}}}\smallskip"
        rf"\input{{../{name}.tex}}\end{{table{star}}}"
        for name, (table, caption) in tables.items()
        if table.fits_on_page
    ]
    for name, (caption, width_inches) in figures.items():
        environment = "figure*" if width_inches > 4 else "figure"
        floats.append(
            rf"\begin{{{environment}}}[tp]\centering\includegraphics[width=\linewidth,height=0.8\textheight,"
            rf"keepaspectratio]{{../figures/{name}.pdf}}\caption{{{escape_latex(caption)}}}\end{{{environment}}}"
        )
    long_tables = [
        rf"\paragraph{{{escape_latex(caption)}}}\mbox{{}}\par\nopagebreak\medskip\input{{../{name}.tex}}"
        for name, (table, caption) in tables.items()
        if not table.fits_on_page
    ]
    lines = [
        "% Compile in this directory: pdflatex article",
        r"\documentclass[twocolumn]{article}",
        r"\usepackage{booktabs,graphicx}",
        r"\renewcommand{\floatpagefraction}{0.8}\renewcommand{\dblfloatpagefraction}{0.8}",
        r"\renewcommand{\topfraction}{0.95}\renewcommand{\dbltopfraction}{0.95}",
        rf"\extrafloats{{{len(floats)}}}",
        rf"\title{{{escape_latex(title)}}}\author{{}}\date{{}}",
        r"\begin{document}\maketitle\sloppy\raggedbottom",
        *(escape_latex(paragraph) + "\n" for paragraph in paragraphs),
        *floats,
        *([r"\onecolumn" if star else r"\clearpage", *long_tables] if long_tables else []),
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
