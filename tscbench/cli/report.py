"""The commands that turn runs into a report, or into files for other programs."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def report(
    runs: Annotated[
        list[Path] | None,
        Argument(help="Directories of runs, or of tsml-eval results.  [default: the latest in results/]"),
    ] = None,
    published: Annotated[
        list[str] | None,
        Option(
            metavar="FILE", help="A CSV file of scores to rank too, or ucr for the leaderboard's. Repeatable."
        ),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Report only these methods; '!GLOB' excludes. Repeatable."),
    ] = None,
    datasets: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Report only these datasets; '!GLOB' excludes. Repeatable."),
    ] = None,
    focus: Annotated[str | None, Option(help="A method to compare with each of the others.")] = None,
    width: Annotated[str, Option(help="Fit one column of a journal, or both: single or double.")] = "double",
    select: Annotated[
        str, Option(help="How configurations are chosen: held-out, mean, per-fold, silhouette.")
    ] = "held-out",
    metric: Annotated[str, Option(help="The column of folds.csv to choose and rank by.")] = "ari",
    alpha: Annotated[float, Option(help="The significance level.")] = 0.05,
    posthoc: Annotated[str, Option(help="The test of each pair: wilcoxon or nemenyi.")] = "wilcoxon",
    figures: Annotated[bool, Option(help="Draw the figures, which takes most of the time.")] = True,
    out: Annotated[Path | None, Option(help="The report's directory.  [default: RUN/report]")] = None,
) -> None:
    """Write tables, figures and one HTML page, and print the ranking and the conclusions."""
    # Imported objects live until exit, and garbage-collecting them takes a fifth of a small report's time.
    gc.disable()
    from tscbench.reporting.builder import report as build_report

    gc.freeze()
    gc.enable()

    result = build_report(
        *runs or [],
        select=select,
        metric=metric,
        alpha=alpha,
        posthoc=posthoc,
        published=published,
        methods=methods,
        datasets=datasets,
        focus=focus,
        width=width,
        figures=figures,
        out=out,
    )
    print(result.ranking_text())
    print(f"\nReport: {result.page}")


def export(
    run: Annotated[Path, Argument(help="A run's directory.")],
    file_format: Annotated[
        str, Option("--format", help="csv, for one table, or tsml, for tsml-eval's result files.")
    ] = "csv",
    out: Annotated[Path | None, Option(help="The output directory.  [default: RUN/export]")] = None,
) -> None:
    """Write a run's labels for other programs."""
    from tscbench.results.export import export as write_labels

    print(f"Labels: {write_labels(run, file_format, out)}")
