"""The report's conclusions and warnings, as sentences."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from tscbench.reporting.analysis.hypotheses import NOT_TESTED
from tscbench.reporting.analysis.power import MIN_DATASETS, count_required_datasets
from tscbench.reporting.analysis.ranking import BOOTSTRAP_TEST, SetupResults
from tscbench.reporting.analysis.selection import FIRST_CONFIGURATION, OTHER_FOLDS
from tscbench.reporting.analysis.statistics import ALL_TIED, TIE_DECIMALS
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import Tables
from tscbench.reporting.tables.breakdowns import ALL_LEVELS
from tscbench.utils.text import format_count, format_list, format_p_value, format_quantity

_TOLERANCE = 10**-TIE_DECIMALS
_MIN_LEAD_OVER_CHANCE = 0.03
_MIN_REPORTED_CHANCE = 0.01
_LEFT_OUT_DESCRIPTIONS = {
    "method": "Not ranked, for too few results on the others' datasets",
    "dataset": "Left out of the ranking, because a ranked method has no result there",
    "duplicate dataset": "Left out of the ranking, because the same series count under another name",
    "published dataset": "Published scores on datasets that were not run are left out",
    "measure": "Published values of measures that are none of the metrics are left out",
    "results": "Published scores under another protocol are left out",
}


def write_conclusions(results: SetupResults, tables: Tables) -> list[str]:
    """Return the report's findings as paragraphs, the most important first."""
    summary = tables["summary"].set_index("method").loc[results.clusterers.methods]
    if summary.empty:
        paragraphs = ["No clustering method has a result, so there is no clustering ranking."]
    elif summary[results.options.metric].isna().all():
        paragraphs = [
            "Every clustering method failed on every dataset. The table of failures gives the reasons."
        ]
    else:
        paragraphs = [
            _describe_leader(results, summary),
            _describe_significance(results, summary),
            _describe_bootstrap_scope(results),
            _describe_focus(results, summary),
            _describe_largest_error(results, tables),
            _describe_added_noise(results, tables),
            *_describe_ablations(tables, len(results.clusterers.datasets)),
            _describe_fit_time(results),
            *_describe_hypotheses(tables["hypotheses"]),
            _describe_oracle(results),
        ]
    return list(filter(None, [*paragraphs, _describe_classifiers(results, tables)]))


def write_warnings(results: SetupResults, tables: Tables) -> list[str]:
    """Return what limits the validity of the ranking."""
    return [
        *_warn_about_selection(results),
        *_explain_low_held_out_scores(results, tables),
        *_warn_about_cells(results),
        *_warn_about_omissions(results, tables),
        *_warn_about_combined_runs(results),
    ]


def _describe_leader(results: SetupResults, summary: pd.DataFrame) -> str:
    metric, metric_name = results.options.metric, format_metric_name(results.options.metric)
    first, datasets = summary.iloc[0], results.clusterers.datasets
    score, held_out, chance = (first[metric + suffix] for suffix in ("", "_held_out", "_chance"))
    sample = datasets[0] if len(datasets) == 1 else format_count(len(datasets), "dataset")
    scope = f"On {sample} ({results.setup.name})"
    leaders = list(summary.index[(summary[metric] - score).abs() < _TOLERANCE])
    if len(summary) == 1:
        text = f"{scope}, {first.name} has a mean {metric_name} of {score:z.3f}."
    elif len(leaders) > 1:
        text = f"{scope}, {format_list(leaders)} are tied for the highest mean {metric_name}, {score:z.3f}."
    else:
        text = f"{scope}, {first.name} has the highest mean {metric_name}, {score:z.3f}."
    if pd.notna(chance):
        held_out_text = f"{held_out:z.3f} held out, and " if results.has_distinct_held_out else ""
        if held_out_text or chance >= _MIN_REPORTED_CHANCE:
            subject = "It" if len(leaders) == 1 else first.name
            text += f" {subject} scores {held_out_text}{chance:z.3f} by chance alone."
        if (summary[metric] - summary[f"{metric}_chance"]).max() < _MIN_LEAD_OVER_CHANCE:
            text += " No method is clearly above its chance level."
    held_out_scores = summary[f"{metric}_held_out"]
    if results.has_distinct_held_out and held_out_scores.max() > held_out + _TOLERANCE:
        text += f" Held out, {held_out_scores.idxmax()} leads instead, with {held_out_scores.max():z.3f}."
    return text


def _describe_significance(results: SetupResults, summary: pd.DataFrame) -> str:
    test, dataset_count = results.main_test, len(results.clusterers.datasets)
    if len(summary) == 1:
        return ""
    if test.note == ALL_TIED:
        return "All methods are tied on every dataset, so there is no difference to test."
    if not test.was_run:
        return f"No difference was tested: with published scores, that {test.note}."
    leader = next(method for method in summary.index if method in test.tested_methods)
    text = (
        f"In paired tests ({results.describe_test(test)}), {leader} is {_describe_standing(results, leader)}."
    )
    required_count = count_required_datasets(len(summary), results.options.alpha)
    uses_wilcoxon = results.options.posthoc == "wilcoxon" or len(summary) == 2
    if uses_wilcoxon and MIN_DATASETS <= dataset_count < required_count:
        text += (
            f" With {len(summary)} methods, this test needs {required_count} datasets to find any difference."
        )
        if results.datasets:
            text += " For a verdict on one dataset, select it with --datasets."
    return text


def _describe_standing(results: SetupResults, method: str) -> str:
    """Describe the result of the main test for `method` against each other method."""
    test = results.main_test
    others = [
        other for other in results.clusterers.methods if other != method and other in test.tested_methods
    ]
    worse = [other for other in others if test.is_better(method, other)]
    better = [other for other in others if test.is_better(other, method)]
    all_others = (
        "other method" if len(others) + 1 == len(results.clusterers.methods) else "other tested method"
    )
    if not worse and not better:
        return f"not significantly ahead of any {all_others}, or behind any"
    if len(worse) == len(others) > 1:
        return f"significantly ahead of every {all_others}"
    relations = {
        "significantly ahead of": worse,
        "significantly behind": better,
        "not separable from": [other for other in others if other not in {*worse, *better}],
    }
    return "; it is ".join(
        f"{relation} {format_list(names)}" for relation, names in relations.items() if names
    )


def _describe_bootstrap_scope(results: SetupResults) -> str:
    test = results.main_test
    if test.name != BOOTSTRAP_TEST or not (bootstrap := results.run_bootstrap(results.clusterers)):
        return ""
    unit = "groups of series" if bootstrap.unit == "groups" else "scored series"
    text = (
        f"The tests and intervals resample the {unit}, so they cover these data and these fits, not other "
        "datasets."
    )
    if untested := [method for method in results.clusterers.methods if method not in test.tested_methods]:
        text += (
            f" Published scores have no labels to resample, so these are not tested: {format_list(untested)}."
        )
    return text


def _describe_focus(results: SetupResults, summary: pd.DataFrame) -> str:
    focus, metric = results.focus, results.options.metric
    if focus is None or focus == summary.index[0]:
        return ""
    if pd.isna(score := summary.at[focus, metric]):
        return f"{focus} failed on every dataset."
    position = 1 + (summary[metric] > score + _TOLERANCE).sum()
    metric_name = format_metric_name(metric)
    text = f"{focus} is in place {position} of {len(summary)}, with a mean {metric_name} of {score:z.3f}."
    return (
        f"{text} It is {_describe_standing(results, focus)}."
        if focus in results.main_test.tested_methods
        else text
    )


def _describe_largest_error(results: SetupResults, tables: Tables) -> str:
    """On a single dataset, name the two classes that the leader or the focus method confuses most."""
    if len(results.clusterers.datasets) > 1 or "confusion" not in tables:
        return ""
    method, table = results.focus or results.clusterers.methods[0], tables["confusion"]
    counts = table[(table["dataset"] == results.clusterers.datasets[0]) & (table["method"] == method)]
    # Both directions are added, because folds can name one merged cluster after either class.
    error_counts: dict[tuple[str, ...], float] = defaultdict(float)
    class_sizes = counts.groupby("class")["count"].sum()
    for true_class, cluster, count in counts[["class", "cluster", "count"]].to_numpy():
        if cluster != true_class and cluster in class_sizes:
            error_counts[tuple(sorted((true_class, cluster)))] += count
    if max(error_counts.values(), default=0) < 1:
        return ""
    first, second = pair = max(error_counts, key=error_counts.__getitem__)
    return (
        f"{method} most often confuses the classes '{first}' and '{second}': {error_counts[pair]:,.0f} of "
        f"their {class_sizes[first] + class_sizes[second]:,.0f} series are in the other's cluster."
    )


def _describe_added_noise(results: SetupResults, tables: Tables) -> str:
    if "by_noise" not in tables:
        return ""
    table, metric = tables["by_noise"], results.options.metric
    lowest, *_, highest = table.loc[table["noise"] != ALL_LEVELS, "noise"].unique()
    baseline = "without added noise" if lowest == "0" else f"with the least added noise, σ = {lowest}"
    leader = table.loc[table.loc[table["noise"] == highest, metric].idxmax()]
    return (
        f"Those scores are {baseline}. With noise of σ = {highest} added, "
        f"{leader['method']} has the highest mean {format_metric_name(metric)}, {leader[metric]:z.3f}."
    )


def _describe_ablations(tables: Tables, dataset_count: int) -> Iterator[str]:
    for full_method, rows in tables["ablation"].groupby("ablation_of") if "ablation" in tables else ():
        changes = []
        for row in rows.itertuples():
            scope = "" if row.datasets == dataset_count else f" on {format_count(row.datasets, 'dataset')}"
            verdict = (
                f"{'significant' if row.differ else 'not significant'}, p = {format_p_value(row.p_adjusted)}"
            )
            changes.append(
                f"{row.method} {row.change:+z.3f}{scope} ({'not tested' if pd.isna(row.p) else verdict})"
            )
        metric_name = format_metric_name(rows["metric"].iloc[0])
        yield f"Ablations of {full_method}, by their change in mean {metric_name}: {'; '.join(changes)}."


def _describe_fit_time(results: SetupResults) -> str:
    costs = results.costs
    if not costs.methods:
        return ""
    seconds = costs.get_scores("standalone_fit_s").mean()
    method = str(results.focus if results.focus in seconds else seconds.index[0])
    text = f"A fit of {results.format_cost_label(method)} takes {format_quantity(seconds[method])} s"
    if (costs.get_scores("cost_basis")[method] == "estimated").any():
        text += " (estimated)"
    if len(costs.datasets) < len(results.clusterers.datasets):
        text += f" on the {format_count(len(costs.datasets), 'dataset')} that all timed methods finished"
    if len(seconds) == 1:
        return f"{text}."
    if seconds[method] == seconds.min():
        return f"{text}, and no method is faster."
    fastest = results.format_cost_label(str(seconds.idxmin()))
    return f"{text}; the fastest method, {fastest}, takes {format_quantity(seconds.min())} s."


def _describe_hypotheses(hypotheses: pd.DataFrame) -> Iterator[str]:
    tested = hypotheses[hypotheses["verdict"] != NOT_TESTED]
    if set(tested["hypothesis"]) == {"H4"}:  # every run can test H4, so it is omitted unless there are others
        return
    for row in tested.itertuples():
        note = f"; {row.note}" if row.note else ""
        claim = row.claim[0].lower() + row.claim[1:]
        yield f"{row.hypothesis}, that {claim}, is {row.verdict} (p = {format_p_value(row.p)}{note})."


def _describe_oracle(results: SetupResults) -> str:
    metric = results.options.metric
    score = results.oracle_scores.loc[results.clusterers.datasets, metric].mean(skipna=False)
    if pd.isna(score):
        return ""
    return f"Knowing the clean waveforms would give a mean {format_metric_name(metric)} of {score:z.3f}."


def _describe_classifiers(results: SetupResults, tables: Tables) -> str:
    if not results.classifiers.methods:
        return ""
    accuracy = tables["classifiers"].set_index("method")["accuracy"].dropna()
    if accuracy.empty:
        return "Every classifier failed on every dataset."
    entries = format_list(f"{method} {value:.3f}" for method, value in accuracy.items())
    text = f"The classifiers, which learn from the labels, reach these accuracies: {entries}."
    if "clustering" in (kinds := tables.get("accuracy_by_kind", pd.DataFrame())):
        matched = results.clusterers.get_scores("accuracy").loc[kinds["dataset"]].mean(skipna=False)
        text += f" On the same data, {matched.idxmax()} reaches a matched accuracy of {matched.max():.3f}."
    return text


def _warn_about_selection(results: SetupResults) -> Iterator[str]:
    rule, rows = results.options.select, results.primary_rows
    if rule in ("mean", "per-fold") and results.has_parameter_search:
        labels = "that fold's own labels" if rule == "per-fold" else "the labels that score it"
        yield (
            f"These scores are inflated: each configuration was chosen on {labels}, which rewards a large "
            "grid. Read the chance column, or leave out --select."
        )
    if rule == "held-out" and (methods := _format_methods(rows[rows["held_out_by"] == FIRST_CONFIGURATION])):
        yield (
            "With no other folds and no other datasets to choose on, the first configuration was taken for "
            f"{methods}. The table of configurations shows them all."
        )


def _explain_low_held_out_scores(results: SetupResults, tables: Tables) -> Iterator[str]:
    metric = results.options.metric
    if not results.held_out_basis:
        return
    lowest = tables["configurations"].groupby("method")[metric].min().round(3)
    held_out = tables["summary"].set_index("method")[f"{metric}_held_out"].round(3)
    if methods := format_list(held_out.index[held_out < lowest.reindex(held_out.index)]):
        unit = "fold" if results.held_out_basis == OTHER_FOLDS else "dataset"
        yield (
            f"The held-out {format_metric_name(metric)} of {methods} is below that of every single "
            f"configuration. Each {unit} uses the configuration that did best on the "
            f"{results.held_out_basis}; where configurations are equally good overall, that one tends to be "
            f"the worse on the remaining {unit}."
        )


def _warn_about_cells(results: SetupResults) -> Iterator[str]:
    rows = results.rows
    if pending_count := rows["pending"].sum():
        yield (
            f"The run is unfinished: {pending_count:,} of {rows['cells'].sum():,} cells are still to come. "
            "Only configurations with all their folds are used."
        )
    if failed_count := rows["failed"].sum():
        yield (
            f"{format_count(failed_count, 'cell')} of {_format_methods(rows[rows['failed'] > 0])} failed. "
            "A failed fold scores 0, and a method with no result on a dataset ranks last there."
        )
    for version, count in results.issues.outdated_counts.items():
        yield (
            f"{format_count(count, 'cell')} came from {version}, which has since been replaced. Run the grid "
            "again to recompute them."
        )
    clusterers = results.primary_rows[results.primary_rows["method"].isin(results.list_methods("clusterer"))]
    # A single small fold can miss a cluster by chance, so most folds must.
    dataset_counts = clusterers.loc[clusterers["too_few_clusters"] > 0.5, "method"].value_counts(sort=False)
    entries = [f"{method} on {format_count(count, 'dataset')}" for method, count in dataset_counts.items()]
    if entries:
        methods = format_list(entries if clusterers["dataset"].nunique() > 1 else dataset_counts.index)
        yield f"Fewer clusters were found than there are classes, among the scored series: {methods}."
    if methods := _format_methods(rows[rows["assigned_by"].str.contains("euclid", case=False)]):
        yield (
            f"For lack of a predict method in {methods}, each scored series got the cluster of its nearest "
            "neighbour among the training series, by Euclidean distance. The pooled protocol avoids that."
        )


def _warn_about_omissions(results: SetupResults, tables: Tables) -> Iterator[str]:
    for kind, names in tables["left_out"].groupby("kind", sort=False)["name"] if "left_out" in tables else ():
        yield f"{_LEFT_OUT_DESCRIPTIONS[str(kind)]}: {format_list(names)}."
    if "unranked" in tables:
        yield "The table of unranked methods has their means, each over that method's own datasets."
    yield from results.issues.external_notes


def _warn_about_combined_runs(results: SetupResults) -> Iterator[str]:
    issues = results.issues
    if issues.ambiguous_methods:
        yield (
            "A name that stands for other code or other parameters in different runs is ranked once for "
            f"each, with its run in brackets: {format_list(issues.ambiguous_methods)}."
        )
    if issues.renamed_datasets:
        datasets = format_list(issues.renamed_datasets)
        yield f"Renamed, because a dataset with other content has the same name: {datasets}."
    if issues.conflict_count:
        yield (
            f"{format_count(issues.conflict_count, 'cell')} of a later run came from other library versions "
            "or run options than the same cells of an earlier one. Only the earlier run's are used."
        )
    if (
        len({(provenance["engine"], str(provenance.get("machine"))) for provenance in results.provenances})
        > 1
    ):
        yield "The runs differ in engine or machine, so their costs differ for that reason too."


def _format_methods(rows: pd.DataFrame) -> str:
    return format_list(rows["method"].unique())
