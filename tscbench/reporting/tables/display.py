"""The tables as the page and the LaTeX files show them: the main columns, with headings and captions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tscbench.plotting.html import DisplayColumn, format_columns
from tscbench.reporting.analysis.hypotheses import NOT_TESTED
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.analysis.selection import strip_seed
from tscbench.reporting.analysis.sensitivity import format_configurations
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables
from tscbench.reporting.tables.breakdowns import ALL_LEVELS, BREAKDOWN_ARI, SHAPE_TRAITS
from tscbench.utils.text import format_count, format_quantity

_STATISTIC_HEADINGS = {"mean": "Mean", "std": "S.d.", "median": "Median", "min": "Min.", "max": "Max."}
_HEADINGS = {
    **{f"standalone_fit_s_{name}": f"{heading} (s)" for name, heading in _STATISTIC_HEADINGS.items()},
    **{"peak_mib_mean": "Mean peak (MiB)", "peak_mib_max": "Max. peak (MiB)"},
    **{"standalone_fit_s": "Fit time (s)", "peak_mib": "Peak memory (MiB)", "cost_basis": "Basis"},
    **{"a": "Method", "b": "Against", "z": "z", "p": "p", "p_adjusted": "Adjusted p"},
    **{"config": "Configuration", "n_classes": "Classes", "noise": "Noise σ", "failed": "Failed cells"},
    **{"interval": "95 % interval", "chosen": "Chosen on", "datasets_failed": "Failed on"},
}
_SHORT_HEADINGS = {"rand": "RI", "accuracy": "Acc.", "mean_rank": "Rank", "group": ""}
_SUFFIX_HEADINGS = {
    **{"_held_out": ", held out", "_chance": " by chance", "_ceiling": " ceiling"},
    **{"_low": ", low", "_high": ", high"},
}
_format_score = "{:z.3f}".format


def format_tables(results: SetupResults, tables: Tables) -> dict[str, list[DisplayColumn]]:
    """Format each of `tables`. `confusion` is only for CSV: its figures show it better."""
    formatters: dict[str, Callable[[SetupResults, pd.DataFrame], list[DisplayColumn]]] = {
        "summary": _format_summary,
        "scores": _format_scores,
        "times": _format_times,
        "best": _format_best,
        "cost": _format_costs,
        "configurations": _format_configurations,
        "ablation": _format_ablations,
        "unranked": _format_unranked,
        "pairwise": _format_pairs,
        "tests": _format_global_tests,
        "hypotheses": _format_hypotheses,
        "classifiers": _format_classifiers,
        "by_trait": _format_by_trait,
        "by_noise": _format_by_noise,
        "breakdown": _format_breakdown,
    }
    return {
        name: formatters.get(name, _format_table)(results, table)
        for name, table in tables.items()
        if name != "confusion"
    }


def select_ranking_columns(results: SetupResults, summary: pd.DataFrame) -> pd.DataFrame:
    """Return the ranked methods' rows of `summary`, with the columns that describe the ranking."""
    metric, table = results.options.metric, summary[summary["method"].isin(results.clusterers.methods)]
    bounds = zip(table[f"{metric}_low"], table[f"{metric}_high"], strict=True)
    table = table.assign(
        interval=["" if pd.isna(low) else f"{low:z.3f} to {high:z.3f}" for low, high in bounds]
    )
    rank = ["mean_rank"] if len(results.clusterers.datasets) >= MIN_DATASETS else []
    columns = ["method", metric, "interval", *_list_score_columns(results)[1:], *rank, "group", "failed"]
    return _drop_default_columns(table[columns], {"interval": "", "group": "", "failed": 0})


def build_captions(results: SetupResults) -> dict[str, str]:
    """Return the caption of each main table, in the order of the article."""
    metric_name, test = format_metric_name(results.options.metric), results.main_test
    datasets = f"{format_count(len(results.clusterers.datasets), 'dataset')} ({results.setup.name})"
    summary = [f"Mean scores on {datasets}, with the best in bold.", _describe_selection(results)]
    if test.was_run:
        summary.append(
            f"Methods that share a letter do not differ significantly in {metric_name} "
            f"({results.describe_test(test)})."
        )
    scores = f"{metric_name} on each dataset, with the best in bold."
    if results.clusterers.get_scores(f"{results.options.metric}_sd").notna().any(axis=None):
        scores += " After ± is the standard deviation over seeds."
    cost_datasets = format_count(len(results.costs.datasets), "dataset")
    if len(results.costs.datasets) < len(results.clusterers.datasets):
        cost_datasets = f"the {cost_datasets} on which the ranked methods have a fit time"
    implementations = " and implementations in brackets" if results.has_mixed_implementations else ""
    return {
        "summary": " ".join(filter(None, summary)),
        "unranked": "Methods with too few results to be ranked. Each row is a mean over that method's own "
        "datasets, so it cannot be compared with other rows or with the ranking.",
        "ablation": "Each ablation against its full method, on the datasets that both have. Wins and "
        "losses are the ablation's, and p is adjusted by Holm's method over one method's ablations.",
        "scores": scores,
        "cost": f"Time and peak memory of one fit, on {cost_datasets}, and whose implementation ran.",
        "times": f"Seconds per fit on each dataset, with the fastest in bold{implementations}.",
        "configurations": "Each configuration's mean scores, and on how many datasets it was chosen.",
        "by_noise": f"Mean {metric_name} as noise is added, in units of each series' standard deviation, "
        "with the mean rank in brackets. Within a column, methods that share a letter do not differ "
        "significantly. A dataset and its copies count once.",
        "by_trait": f"Mean {metric_name} on the datasets that share a trait, with the best in bold.",
        "breakdown": f"The noise σ at which ARI first falls below {BREAKDOWN_ARI}."
        + (" The held-out value is in brackets." if results.has_distinct_held_out else ""),
        "classifiers": "Mean scores of the classifiers, which learn from the labels.",
        "hypotheses": "Those of the study's hypotheses that this run can test.",
    }


def _describe_selection(results: SetupResults) -> str:
    if not results.has_parameter_search:
        return ""
    held_out = f"the configuration that did best on the {results.held_out_basis}"
    descriptions = {
        "held-out": held_out if results.held_out_basis else "its first configuration",
        "mean": "the configuration with the best mean on the same series that are scored",
        "per-fold": "the configuration that did best on the same fold",
        "silhouette": "the configuration with the best training silhouette, which uses no labels",
    }
    text = f"A method with several configurations is scored by {descriptions[results.options.select]}."
    return f"{text} Its held-out score is that of {held_out}." if results.has_distinct_held_out else text


def _format_heading(column: str) -> str:
    if column in _HEADINGS:
        return _HEADINGS[column]
    suffix = next((suffix for suffix in _SUFFIX_HEADINGS if column.endswith(suffix)), "")
    text = format_metric_name(column.removesuffix(suffix)) + _SUFFIX_HEADINGS.get(suffix, "")
    return text[0].upper() + text[1:]


def _list_score_columns(results: SetupResults) -> list[str]:
    """Return the ranking's metric, its held-out column if that can differ, and its chance column."""
    metric = results.options.metric
    return [metric, *([f"{metric}_held_out"] if results.has_distinct_held_out else []), f"{metric}_chance"]


def _format_table(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    """The default format. It omits held-out values if they equal those of the ranking."""
    if not results.has_distinct_held_out:
        table = table.loc[:, ~table.columns.str.endswith("_held_out")]
        table = table[~table["metric"].astype(str).str.endswith("_held_out")] if "metric" in table else table
    if "metric" in table:
        table = table.assign(metric=table["metric"].map(_format_heading))
    if "differ" in table:
        table = table.assign(differ=table["differ"].map({True: "yes", False: "no"}).where(table["p"].notna()))
    return [
        column._replace(heading=_format_heading(name))
        for name, column in zip(table.columns, format_columns(table), strict=True)
    ]


def _drop_default_columns(table: pd.DataFrame, defaults: dict[str, Any]) -> pd.DataFrame:
    """Drop the columns that are all NaN, or that have their value in `defaults` in every row."""
    constant_columns = [name for name, value in defaults.items() if (table[name] == value).all()]
    return table.drop(columns=constant_columns).dropna(axis=1, how="all") if len(table) else table


def _find_row_maxima(values: pd.DataFrame) -> pd.DataFrame:
    """Mark the values that equal their row's maximum when printed."""
    rounded = values.round(3)
    return rounded.eq(rounded.max(axis=1), axis=0)


def _format_values(values: pd.DataFrame, formatter: Callable[[Any], str], missing: str = "") -> pd.DataFrame:
    return values.map(lambda value: missing if pd.isna(value) else formatter(value)).astype(object)


def _format_matrix(
    index_heading: str,
    values: pd.DataFrame,
    texts: pd.DataFrame,
    is_bold: pd.DataFrame,
    footer_row_count: int = 0,
) -> list[DisplayColumn]:
    """Format a numeric table whose index and column labels are shown verbatim."""
    labels = list(map(str, values.index))
    columns = [DisplayColumn(index_heading, False, labels, labels, footer_row_count=footer_row_count)]
    for index, name in enumerate(values.columns):
        sort_keys = ["" if pd.isna(value) else str(value) for value in values.iloc[:, index]]
        bold_rows = np.flatnonzero(is_bold.iloc[:, index]).tolist()
        columns.append(DisplayColumn(str(name), True, list(texts.iloc[:, index]), sort_keys, bold_rows))
    return columns


def _format_summary(results: SetupResults, summary: pd.DataFrame) -> list[DisplayColumn]:
    metric, *other_metrics = metrics = results.options.summary_metrics
    table = select_ranking_columns(results, summary).drop(columns="failed", errors="ignore")
    table = _drop_default_columns(table.join(summary[[*other_metrics, "failed"]]), {"failed": 0})
    headings = {}
    if results.options.width == "single":  # only the five scores and the test fit
        table, headings = (
            table.drop(columns=["interval", f"{metric}_chance"], errors="ignore"),
            _SHORT_HEADINGS,
        )
    is_best = _find_row_maxima(table.filter(metrics).T).T
    return [
        column._replace(
            heading=headings.get(name, column.heading),
            bold_rows=np.flatnonzero(is_best[name]).tolist() if name in is_best else (),
        )
        for name, column in zip(table.columns, _format_table(results, table), strict=True)
    ]


def _format_scores(results: SetupResults, _: pd.DataFrame) -> list[DisplayColumn]:
    metric, comparison = results.options.metric, results.clusterers
    scores = comparison.get_successful_scores(metric)
    deviations = comparison.get_scores(f"{metric}_sd").where(scores.notna())
    texts = _format_values(scores, _format_score, "failed") + _format_values(deviations, "±{:.3f}".format)
    if len(scores) == 1:
        return _format_matrix("Dataset", scores, texts, _find_row_maxima(scores))
    means = comparison.get_scores(metric).mean().to_frame("Mean").T
    ranks = results.main_test.mean_ranks[comparison.methods].to_frame("Mean rank").T
    texts = pd.concat([texts, _format_values(means, _format_score), _format_values(ranks, "{:.2f}".format)])
    is_best = _find_row_maxima(pd.concat([scores, means, -ranks]))
    return _format_matrix("Dataset", pd.concat([scores, means, ranks]), texts, is_best, footer_row_count=2)


def _format_times(results: SetupResults, _: pd.DataFrame) -> list[DisplayColumn]:
    seconds = results.clusterers.get_scores("standalone_fit_s").dropna(axis=1, how="all")
    seconds = seconds.rename(columns=results.format_cost_label)
    seconds = pd.concat([seconds, seconds.sum(skipna=False).to_frame("Total").T])
    is_fastest = seconds.eq(seconds.min(axis=1), axis=0)
    return _format_matrix(
        "Dataset", seconds, _format_values(seconds, format_quantity), is_fastest, footer_row_count=1
    )


def _format_by_trait(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    labels = [
        f"{SHAPE_TRAITS.get(trait, trait)}: {level} ({count})"
        for trait, level, count in table[["trait", "level", "datasets"]].to_numpy()
    ]
    means = table.assign(label=labels).pivot(index="label", columns="method", values=results.options.metric)
    means = means.loc[list(dict.fromkeys(labels)), results.clusterers.methods]
    return _format_matrix(
        "Datasets (count)", means, _format_values(means, _format_score), _find_row_maxima(means)
    )


def _format_by_noise(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    means, ranks, letters = (
        table.pivot(index="method", columns="noise", values=column)
        .loc[table["method"].unique(), table["noise"].unique()]
        .rename(columns=lambda level: "All levels" if level == ALL_LEVELS else f"σ = {level}")
        for column in (results.options.metric, "mean_rank", "group")
    )
    texts = (
        _format_values(means, _format_score)
        + _format_values(ranks, " ({:.2f}) ".format)
        + letters.astype(object)
    )
    columns = _format_matrix("Method", means, texts, _find_row_maxima(means.T).T)
    return [column._replace(is_numeric=False) for column in columns]


def _format_config_column(results: SetupResults, table: pd.DataFrame) -> pd.DataFrame:
    """Replace the JSON in the column `config` with the parameters that were searched."""
    texts = {}
    for method, rows in results.configurations.groupby("method") if len(results.configurations) else ():
        texts[method] = format_configurations(list(rows["config"].unique()))
    pairs = zip(table["method"], table["config"], strict=True)
    return table.assign(config=[config and texts[method][strip_seed(config)] for method, config in pairs])


def _format_best(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    table = _format_config_column(
        results, table[["dataset", "method", "status", *_list_score_columns(results), "config"]]
    )
    return _format_table(results, _drop_default_columns(table, {"status": "ok", "config": ""}))


def _format_configurations(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    is_searched = table["method"].duplicated(keep=False)
    table = table[is_searched] if is_searched.any() else table.drop(columns="chosen")
    defaults = {"datasets_failed": 0, "config": "", "datasets": len(results.clusterers.datasets)}
    return _format_table(results, _drop_default_columns(_format_config_column(results, table), defaults))


def _format_costs(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    columns = [name for name in _HEADINGS if name.startswith(("standalone_fit_s_", "peak_mib_"))]
    if len(results.costs.datasets) == 1:
        columns = ["standalone_fit_s_mean", "peak_mib_mean"]
    elif results.options.width == "single":
        columns = ["standalone_fit_s_mean", "standalone_fit_s_median", "peak_mib_max"]
    table = table.loc[
        table["standalone_fit_s_mean"].notna(), ["method", "implementation", *columns, "cost_basis"]
    ]
    return _format_table(results, _drop_default_columns(table, {"cost_basis": ""}))


def _format_ablations(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    defaults = {"metric": results.options.metric, "datasets": len(results.clusterers.datasets)}
    table = _drop_default_columns(table.drop(columns=["z", "full_score"]), defaults)
    if "metric" not in table:
        table = table.rename(columns={"score": results.options.metric})
    return _format_table(results, table if "p" in table else table.drop(columns="differ"))


def _format_unranked(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    return _format_table(results, _drop_default_columns(table.drop(columns="family"), {}))


def _format_pairs(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    return _format_table(results, table[table["p"].notna()] if table["p"].notna().any() else table)


def _format_global_tests(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    return _format_table(results, _drop_default_columns(table, {"note": ""}))


def _format_hypotheses(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    tested = table[table["verdict"] != NOT_TESTED]
    return _format_table(results, tested[["hypothesis", "claim", "verdict", "effect", "p", "datasets"]])


def _format_classifiers(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    return _format_table(
        results, _drop_default_columns(table.drop(columns="engine"), {"failed": 0, "pending": 0})
    )


def _format_breakdown(results: SetupResults, table: pd.DataFrame) -> list[DisplayColumn]:
    """Return a row for each method and a column for each class count, with held-out values in brackets."""
    texts, held_out_texts = (
        table[f"breakdown_noise{suffix}"]
        .map(format_quantity, na_action="ignore")
        .astype(object)
        .fillna(table[f"bound{suffix}"])
        for suffix in ("", "_held_out")
    )
    if results.has_distinct_held_out:
        texts = texts + " (" + held_out_texts + ")"
    matrix = table.assign(text=texts).pivot(index="method", columns="n_classes", values="text")
    return _format_table(
        results, matrix.loc[table["method"].unique()].rename(columns="{} classes".format).reset_index()
    )
