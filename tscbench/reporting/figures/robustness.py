"""Figures of scores against the factors, added noise and traits of the datasets."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from tscbench.reporting.analysis.factors import format_factor_name, select_largest_stratum
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.figures.components import (
    Plot,
    PlotStyles,
    draw_shaded_table,
    is_single_column,
    truncate_label,
)
from tscbench.reporting.figures.curves import FACTOR_FILE_NAMES, draw_curves, draw_heat_maps
from tscbench.reporting.figures.quality import draw_means, plot_score_distributions
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables
from tscbench.reporting.tables.breakdowns import ALL_LEVELS, LOW_NOISE, SHAPE_TRAITS
from tscbench.utils.text import format_count

_ORACLE_LABEL = "the ceiling"
_MIN_DATASETS_FOR_SHAPE_TRAITS = 4


def plot_factors(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot the score against each factor of the generated datasets."""
    for factor, rows in tables["by_factor"].groupby("factor", sort=False) if "by_factor" in tables else ():
        yield from _plot_score_curves(results, styles, str(factor), rows)
    yield from _plot_heat_maps(results, results.options.metric)
    if "by_factor_low_noise" in tables:
        name_suffix, scope = "_low_noise", f" with σ ≤ {LOW_NOISE}"
        datasets = list(results.settings.index[results.settings["noise"] <= LOW_NOISE])
        yield plot_score_distributions(results, styles, datasets, name_suffix, scope)
        for factor, rows in tables["by_factor_low_noise"].groupby("factor", sort=False):
            yield from _plot_score_curves(results, styles, str(factor), rows, name_suffix, scope)


def plot_added_noise(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    if "by_noise" not in tables:
        return
    rows = tables["by_noise"].rename(columns={"noise": "level"})
    rows = rows[rows["level"] != ALL_LEVELS]
    yield from _plot_score_curves(results, styles, "noise", rows, scope=" with added noise")
    if rows["method"].nunique() > 1 and rows["datasets"].max() >= MIN_DATASETS:
        figure = draw_curves(rows, "mean_rank", styles, format_factor_name("noise"), "mean rank")
        figure.axes[0].invert_yaxis()
        caption = (
            f"Mean rank by {format_metric_name(results.options.metric)} as noise is added; 1 is best. "
            "Bars are 95 % bootstrap intervals."
        )
        yield Plot("rank_by_noise", figure, caption)


def plot_traits(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Plot each trait as a shaded table, since a line would suggest a trend across unrelated datasets."""
    metric, metric_name = results.options.metric, format_metric_name(results.options.metric)
    for trait, rows in tables["by_trait"].groupby("trait", sort=False) if "by_trait" in tables else ():
        if trait in SHAPE_TRAITS and len(results.clusterers.datasets) < _MIN_DATASETS_FOR_SHAPE_TRAITS:
            continue
        all_counts = rows.groupby("level", sort=False)["datasets"].first()
        counts = all_counts[all_counts.index.isin(all_counts.nlargest(4 if is_single_column() else 8).index)]
        means = rows.pivot(index="method", columns="level", values=metric)
        means = means.loc[results.clusterers.methods, counts.index].rename(index=truncate_label)
        line_length = 8 if is_single_column() and len(counts) > 2 else 11
        means.columns = pd.Index(
            [
                f"{textwrap.fill(truncate_label(str(level), 24), line_length)}\n({count})"
                for level, count in counts.items()
            ]
        )
        shades = (means - means.min()) / (means.max() - means.min()).clip(lower=1e-9)
        is_best = means.round(3) == means.round(3).max()
        figure = draw_shaded_table(shades, means.map("{:z.3f}".format), is_best, "Greys")
        trait_name = SHAPE_TRAITS.get(str(trait), str(trait))
        figure.supxlabel(f"mean {metric_name} by {trait_name} (datasets)", size=9)
        figure.set_figheight(figure.get_figheight() + 0.2)
        caption = (
            f"Mean {metric_name} by {trait_name}. Darker is better within a column, and the best is in bold."
        )
        if len(counts) < len(all_counts):
            caption += f" These are the {len(counts)} commonest of {len(all_counts)} values."
        yield Plot(f"{metric}_by_{trait}", figure, caption)


def plot_matched_accuracy(results: SetupResults, tables: Tables, styles: PlotStyles) -> Iterator[Plot]:
    """Compare matched accuracy with ARI on generated datasets, as the study does."""
    if results.settings.empty:
        return
    labels = {"accuracy_chance": "accuracy by chance", "ari": "ARI", "accuracy": "matched accuracy"}
    yield Plot(
        "accuracy_beside_ari",
        draw_means(results.clusterers, styles, "score", labels),
        "Matched accuracy beside ARI. Matching clusters to classes after the fact earns accuracy even on "
        "permuted labels.",
    )
    for metric in ("accuracy", "ari"):
        if metric != results.options.metric:
            yield from _plot_heat_maps(results, metric)


def compute_surfaces(results: SetupResults, metric: str) -> dict[str, pd.DataFrame]:
    """Return a classes × noise table for each method and for the oracle, if both factors vary."""
    settings = select_largest_stratum(results.settings, ["noise", "n_classes"])
    if settings[["noise", "n_classes"]].nunique().min() < 2 or not results.clusterers.methods:
        return {}
    scores = results.clusterers.get_successful_scores(metric).assign(
        **{_ORACLE_LABEL: results.oracle_scores[metric]}
    )
    scores = scores.loc[settings.index].dropna(axis=1, how="all")
    means = scores.groupby([settings["n_classes"], settings["noise"]]).mean()
    return {str(name): column.unstack().sort_index(axis=1) for name, column in means.items()}


def _plot_score_curves(
    results: SetupResults,
    styles: PlotStyles,
    factor: str,
    rows: pd.DataFrame,
    name_suffix: str = "",
    scope: str = "",
) -> Iterator[Plot]:
    metric, metric_name = results.options.metric, format_metric_name(results.options.metric)
    rows = rows[rows["method"].isin(results.scored.loc[results.scored["status"] != "failed", "method"])]
    if rows["level"].nunique() < 2:
        return
    factor_name, dataset_count = format_factor_name(factor), rows["datasets"].max()
    datasets = format_count(dataset_count, "dataset")
    caption = f"Mean {metric_name} against {factor_name}, on {datasets}{scope} at each level."
    if rows[f"{metric}_low"].notna().any():
        sample = "datasets" if dataset_count >= MIN_DATASETS else "scored series"
        caption += f" Bars are 95 % bootstrap intervals over the {sample}."
    yield Plot(
        f"{metric}_by_{FACTOR_FILE_NAMES.get(factor, factor)}{name_suffix}",
        draw_curves(rows, metric, styles, factor_name, metric_name),
        f"{caption} The dotted line is the highest chance level.",
    )


def _plot_heat_maps(results: SetupResults, metric: str) -> Iterator[Plot]:
    if surfaces := compute_surfaces(results, metric):
        metric_name = "matched accuracy" if metric == "accuracy" else format_metric_name(metric)
        caption = (
            f"Mean {metric_name} over classes × noise. Noise levels are spaced evenly; white has no result."
        )
        yield Plot(f"{metric}_heat_map", draw_heat_maps(surfaces, metric_name), caption)
