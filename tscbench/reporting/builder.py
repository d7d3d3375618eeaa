"""Building a report directory from runs."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tscbench.errors import InputError, suggest
from tscbench.plotting.html import DisplayColumn, format_columns, render_page
from tscbench.reporting.analysis.power import DEFAULT_ALPHA
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.loading.aggregation import PublishedSource, load_results
from tscbench.reporting.loading.runs import find_latest_run
from tscbench.reporting.options import ReportOptions
from tscbench.reporting.records import RenderedFigure, StoredConfiguration, Tables
from tscbench.reporting.summary import write_conclusions, write_warnings
from tscbench.reporting.tables.builder import build_tables, stack_tables
from tscbench.reporting.tables.display import build_captions, format_tables, select_ranking_columns
from tscbench.reporting.tables.latex import render_article, render_latex_table
from tscbench.results.store import STORE_NAME
from tscbench.utils.file_names import UniqueFileNames
from tscbench.utils.files import write_csv
from tscbench.utils.outputs import OutputDirectory
from tscbench.utils.terminal import format_table
from tscbench.utils.text import collapse_whitespace, format_list

PAGE_NAME = "index.html"
_PAGE_TEMPLATE = Path(__file__).with_name("templates") / "report.html"


@dataclass(frozen=True, eq=False)
class Ranking:
    """The part of a report that covers one protocol and preprocessing.

    Attributes
    ----------
    name : str
        The protocol and preprocessing, such as "pooled, normalised".
    folder : Path
        The directory of its tables and figures.
    tables : dict of str to DataFrame
        Its tables, by file name without the suffix.
    conclusions, warnings : list of str
        The findings, and what limits them, as paragraphs.
    text : str
        The ranking, conclusions and warnings, formatted for a terminal.
    """

    name: str
    folder: Path
    tables: Tables
    conclusions: list[str]
    warnings: list[str]
    text: str


@dataclass(frozen=True, eq=False)
class Report:
    """The result of `report`.

    Attributes
    ----------
    folder : Path
        The output directory.
    rankings : dict of str to Ranking
        One ranking for each protocol and preprocessing, by name.
    tables : dict of str to DataFrame
        The tables, by file name without the suffix. If there are several rankings, their tables are
        concatenated, with a column `ranking`.
    """

    folder: Path
    rankings: dict[str, Ranking]
    tables: Tables = field(repr=False)
    _configurations: list[tuple[str, str, StoredConfiguration]] = field(repr=False)  # with method and dataset

    @property
    def page(self) -> Path:
        """The path of the HTML page."""
        return self.folder / PAGE_NAME

    @property
    def summary(self) -> pd.DataFrame:
        """The table `summary`, with a row for each clusterer."""
        return self.tables["summary"]

    @property
    def conclusions(self) -> list[str]:
        """The conclusions of all rankings."""
        return [paragraph for ranking in self.rankings.values() for paragraph in ranking.conclusions]

    @property
    def warnings(self) -> list[str]:
        """The warnings of all rankings."""
        return [paragraph for ranking in self.rankings.values() for paragraph in ranking.warnings]

    def ranking_text(self) -> str:
        """Return each ranking with its conclusions, as the command prints them."""
        if len(self.rankings) == 1:
            return next(iter(self.rankings.values())).text
        return "\n\n".join(f"Ranking: {name}\n{ranking.text}" for name, ranking in self.rankings.items())

    def make_estimator(self, method: str, dataset: str | None = None) -> Any:
        """Build a method's chosen configuration, with the run's preprocessing.

        Parameters
        ----------
        method : str
            The method's name in the grid or in the report.
        dataset : str, optional
            The dataset on which the configuration was chosen. It can be omitted if there is only one.

        Returns
        -------
        estimator
            An unfitted scikit-learn estimator. If folds chose different configurations, it has the one that
            was chosen most often.
        """
        matches = [entry for entry in self._configurations if method == entry[0]]
        matches = matches or [entry for entry in self._configurations if method == entry[2].method]
        if not matches:
            methods = {name for name, _, _ in self._configurations}
            raise InputError(
                f"method={method!r} has no successful fit in this report; {suggest(method, methods)}"
            )
        datasets = list(dict.fromkeys(name for _, name, _ in matches))
        if dataset is None and len(datasets) > 1:
            raise InputError(f"method={method!r} ran on {format_list(datasets)}; pass one of them as dataset")
        if dataset is not None and dataset not in datasets:
            raise InputError(f"dataset={dataset!r} has no result of {method}; {suggest(dataset, datasets)}")
        source, *other_sources = (source for _, name, source in matches if dataset in (None, name))
        if other_sources:
            directories = format_list(str(other.run_directory) for other in (source, *other_sources))
            raise InputError(f"method={method!r} has results in {directories}; report only one of these runs")
        from tscbench.benchmark.chosen_model import build_estimator  # imports the methods, unlike a report

        return build_estimator(*source)


class _PageSection(NamedTuple):
    """Everything that the page shows of one ranking."""

    ranking: Ranking
    results: SetupResults
    prefix: str  # of its files' paths and of its HTML ids
    display_tables: dict[str, list[DisplayColumn]]
    captions: dict[str, str]
    figures: dict[str, list[RenderedFigure]]  # by section of the page
    surface_plot: dict[str, Any] | None


def report(
    *runs: str | Path,
    select: str = "held-out",
    metric: str = "ari",
    alpha: float = DEFAULT_ALPHA,
    posthoc: str = "wilcoxon",
    published: PublishedSource | Iterable[PublishedSource] | None = None,
    methods: str | Iterable[str] | None = None,
    datasets: str | Iterable[str] | None = None,
    focus: str | None = None,
    width: str = "double",
    figures: bool = True,
    out: str | Path | None = None,
) -> Report:
    """Write tables, figures and an HTML page on one or more runs, which need not be finished.

    Parameters
    ----------
    *runs : str or Path
        Directories of runs or of tsml-eval results. The default is the latest run under `results/`.
    select : {"held-out", "mean", "per-fold", "silhouette"}
        The rule that chooses a method's configuration.
    metric : str
        The score that chooses configurations and ranks the methods.
    alpha : float
        The significance level.
    posthoc : {"wilcoxon", "nemenyi"}
        The test of each pair of methods.
    published : str, Path or DataFrame, or a list of them, optional
        Tables of other people's scores, whose methods join the ranking. "ucr" is the shipped leaderboard.
    methods, datasets : str or list of str, optional
        Glob patterns that select before any ranking or test. A pattern that starts with "!" excludes.
    focus : str, optional
        A method to compare with each of the others.
    width : {"single", "double"}
        Whether tables and figures fit one column of a journal, or both.
    figures : bool
        Whether to draw the figures, which takes most of the time.
    out : str or Path, optional
        The output directory. The default is `report/` in the first run.

    Returns
    -------
    Report
    """
    options = ReportOptions(
        select, metric, alpha, posthoc, focus, width, _as_tuple(methods), _as_tuple(datasets)
    )
    directories = list({Path(run).resolve(): Path(run) for run in runs}.values()) or [find_latest_run()]
    published_sources = _as_tuple(published)
    all_results = load_results(directories, options, published_sources)
    first_run = next(
        (directory for directory in directories if (directory / STORE_NAME).is_file()), directories[0]
    )
    output_directory = first_run / "report" if out is None else Path(out)
    sections = _build_sections(all_results, output_directory)
    script = ""
    if figures:
        sections, script = _add_figures(sections)
    rankings = {section.ranking.name: section.ranking for section in sections}
    tables = _stack_rankings(rankings) if len(rankings) > 1 else sections[0].ranking.tables
    run_names = dict.fromkeys(
        str(run.get("name", run["folder"])) for results in all_results for run in results.provenances
    )
    title = f"Clustering benchmark: {' + '.join(run_names) or first_run.resolve().name}"
    files = _render_csv_files(tables) if len(rankings) > 1 else {}
    for section in sections:
        files |= {section.prefix + name: content for name, content in _render_files(section, title).items()}
    published_names = [
        Path(source).name for source in published_sources if not isinstance(source, pd.DataFrame)
    ]
    files[PAGE_NAME] = render_page(
        _PAGE_TEMPLATE,
        title,
        sections=sections,
        options=options,
        published_names=published_names,
        script=script,
    )
    output = OutputDirectory(output_directory, "report", files)
    for name, content in files.items():
        output.write_file(name, content)
    output.remove_stale_files(files)
    configurations = [
        (record.method, record.dataset, record.source)
        for results in all_results
        for record in results.records.values()
        if record.source and record.status != "failed"
    ]
    return Report(output_directory, rankings, tables, configurations)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | Path | pd.DataFrame) else () if value is None else tuple(value)


def _build_sections(all_results: list[SetupResults], output_directory: Path) -> list[_PageSection]:
    sections, directory_names = [], UniqueFileNames()
    for results in all_results:
        prefix = f"{directory_names.allocate(results.setup.name)}/" if len(all_results) > 1 else ""
        tables = build_tables(results)
        conclusions, warnings = write_conclusions(results, tables), write_warnings(results, tables)
        lines = map(collapse_whitespace, [*conclusions, *(f"Note: {warning}" for warning in warnings)])
        text = _format_terminal_table(results, tables["summary"]) + "\n".join(lines)
        ranking = Ranking(results.setup.name, output_directory / prefix, tables, conclusions, warnings, text)
        sections.append(
            _PageSection(
                ranking, results, prefix, format_tables(results, tables), build_captions(results), {}, None
            )
        )
    return sections


def _add_figures(sections: list[_PageSection]) -> tuple[list[_PageSection], str]:
    """Return the sections with their figures, and the script that their interactive plots need."""
    from tscbench.plotting.style import assign_plot_styles
    from tscbench.reporting.figures.interactive import build_surface_plot, load_plotly_script
    from tscbench.reporting.figures.rendering import render_figures

    styles = assign_plot_styles(
        dict.fromkeys(name for section in sections for name in section.results.methods.index)
    )
    sections = [
        section._replace(
            figures=render_figures(section.results, section.ranking.tables, styles),
            surface_plot=build_surface_plot(section.results, styles),
        )
        for section in sections
    ]
    return sections, load_plotly_script() if any(section.surface_plot for section in sections) else ""


def _format_terminal_table(results: SetupResults, summary: pd.DataFrame) -> str:
    table = select_ranking_columns(results, summary)
    if table.empty:
        return ""
    texts = [map(collapse_whitespace, column.texts) for column in format_columns(table)]
    return format_table(list(table.columns), zip(*texts, strict=True), 1) + "\n\n"


def _stack_rankings(rankings: dict[str, Ranking]) -> Tables:
    tables_by_name: dict[str, Tables] = {}
    for ranking in rankings.values():
        for name, table in ranking.tables.items():
            tables_by_name.setdefault(name, {})[ranking.name] = table
    return {name: stack_tables(tables, "ranking") for name, tables in tables_by_name.items()}


def _render_files(section: _PageSection, title: str) -> dict[str, str | bytes]:
    ranking, width = section.ranking, section.results.options.width
    latex_tables = {
        name: render_latex_table(columns, width) for name, columns in section.display_tables.items()
    }
    figures = [figure for group in section.figures.values() for figure in group]
    files = _render_csv_files(ranking.tables) | {
        f"{name}.tex": table.source for name, table in latex_tables.items()
    }
    for figure in figures:
        files |= {f"figures/{figure.name}.png": figure.png, f"figures/{figure.name}.pdf": figure.pdf}
    files["article/article.tex"] = render_article(
        title,
        [*ranking.conclusions, *ranking.warnings],
        {
            name: (latex_tables[name], caption)
            for name, caption in section.captions.items()
            if name in latex_tables and section.display_tables[name][0].texts
        },
        {figure.name: (figure.caption, figure.width_inches) for figure in figures},
        width,
    )
    return files


def _render_csv_files(tables: Tables) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    for name, table in tables.items():
        # As categories, repeated names are checked for spreadsheet formulas only once.
        text_columns = table.select_dtypes("str").columns
        write_csv(table.astype(dict.fromkeys(text_columns, "category")), buffer := io.StringIO())
        files[f"{name}.csv"] = buffer.getvalue()
    return files
