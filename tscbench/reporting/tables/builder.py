"""The report's tables, as they are written to CSV files."""

import numpy as np
import pandas as pd

from tscbench.reporting.analysis.ablation import tabulate_ablations
from tscbench.reporting.analysis.confusion import count_confusion
from tscbench.reporting.analysis.hypotheses import evaluate_hypotheses
from tscbench.reporting.analysis.ranking import Comparison, SetupResults
from tscbench.reporting.analysis.sensitivity import tabulate_configurations
from tscbench.reporting.options import expand_metric_columns
from tscbench.reporting.records import COST_COLUMNS, PUBLISHED, Tables, list_metric_columns, merge_cost_bases
from tscbench.reporting.tables.breakdowns import (
    tabulate_accuracy_by_kind,
    tabulate_breakdown_noise,
    tabulate_by_factor,
    tabulate_by_factor_at_low_noise,
    tabulate_by_noise,
    tabulate_by_trait,
)
from tscbench.results.folds import CLASSIFIER_FAMILY


def build_tables(results: SetupResults) -> Tables:
    """Return all tables. An optional table is omitted if it would be empty."""
    required_tables = {
        "summary": _tabulate_summary(results),
        "best": _tabulate_best(results),
        "dunn": stack_tables({metric: test.pairs for metric, test in results.dunn_tests.items()}, "metric"),
        "groups": _tabulate_dunn_letters(results),
        "pairwise": stack_tables(
            {metric: test.pairs for metric, test in results.paired_tests.items()}, "metric"
        ),
        "tests": _tabulate_global_tests(results),
        "cost": _tabulate_costs(results),
        "hypotheses": evaluate_hypotheses(results),
        "failures": results.failures,
    }
    optional_tables = {
        "scores": _tabulate_by_dataset(results.clusterers.get_scores(results.options.metric)),
        "times": _tabulate_by_dataset(
            results.clusterers.get_scores("standalone_fit_s").dropna(axis=1, how="all")
        ),
        "configurations": tabulate_configurations(results),
        "confusion": _tabulate_confusion(results),
        "ablation": tabulate_ablations(results),
        "unranked": _tabulate_unranked(results),
        "left_out": _tabulate_left_out(results),
        "by_trait": tabulate_by_trait(results),
        "by_noise": tabulate_by_noise(results),
        "by_factor": tabulate_by_factor(results),
        "by_factor_low_noise": tabulate_by_factor_at_low_noise(results),
        "breakdown": tabulate_breakdown_noise(results),
        "classifiers": _tabulate_classifiers(results),
        **tabulate_accuracy_by_kind(results),
    }
    return required_tables | {name: table for name, table in optional_tables.items() if not table.empty}


def stack_tables(tables: Tables, key_column: str) -> pd.DataFrame:
    """Concatenate `tables`, with their keys in a first column named `key_column`."""
    return pd.concat(tables, names=[key_column]).reset_index(key_column).reset_index(drop=True)


def _average_by_method(rows: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return each method's means. A mean is NaN if a value is missing, or if the method always failed."""
    means = rows.groupby("method", sort=False)[columns].mean(skipna=False)
    return means[means.index.isin(rows.loc[rows["status"] != "failed", "method"])]


def _summarise_role(
    results: SetupResults, role: str, comparison: Comparison, columns: list[str]
) -> pd.DataFrame:
    """Return a row for each method of `role`. Only those in `comparison` have means, on its datasets."""
    methods = pd.Index([*comparison.methods, *results.list_methods(role)], name="method").unique()
    rows = comparison.selected_rows
    table = _average_by_method(rows, columns).reindex(methods)
    table["clusters_found"] = rows.groupby("method")["clusters_found"].mean()
    dataset_counts = results.primary_rows["method"].value_counts().reindex(methods, fill_value=0)
    table["datasets"] = dataset_counts.mask(methods.isin(comparison.methods), len(comparison.datasets))
    cell_counts = results.rows.groupby("method")[["failed", "pending"]].sum()
    return table.join(cell_counts).join(results.methods[["family", "engine"]])


def _tabulate_summary(results: SetupResults) -> pd.DataFrame:
    metric, options = results.options.metric, results.options
    columns = list(
        dict.fromkeys([*expand_metric_columns([metric, "ari"]), *options.summary_metrics, "v_measure"])
    )
    summary = _summarise_role(results, "clusterer", results.clusterers, columns)
    intervals = results.estimate_intervals(results.clusterers).reindex(summary.index)
    test_columns = {
        f"{metric}_low": intervals["low"].where(summary[metric].notna()),
        f"{metric}_high": intervals["high"].where(summary[metric].notna()),
        "mean_rank": results.main_test.mean_ranks,
        "group": results.main_test.assign_letters().reindex(summary.index, fill_value=""),
    }
    for name, values in test_columns.items():
        summary.insert(summary.columns.get_loc("clusters_found"), name, values)
    return summary.reset_index()


def _tabulate_classifiers(results: SetupResults) -> pd.DataFrame:
    columns = [*expand_metric_columns(["accuracy"]), "f1", "kappa", "mcc", "standalone_fit_s"]
    table = _summarise_role(results, "classifier", results.classifiers, columns)
    table = table.drop(columns=["clusters_found", "family"]).sort_index()
    return table.sort_values("accuracy", ascending=False, kind="stable").reset_index()


def _tabulate_unranked(results: SetupResults) -> pd.DataFrame:
    """Return the means of each unranked method on its own datasets."""
    ranked = [*results.clusterers.methods, *results.classifiers.methods, *results.list_methods("ablation")]
    rows = results.primary_rows[~results.primary_rows["method"].isin(ranked)]
    table = _average_by_method(rows, [*results.options.summary_metrics, "standalone_fit_s"])
    table.insert(0, "datasets", rows["method"].value_counts().reindex(table.index))
    return table.join(results.methods["family"]).reset_index()


def _tabulate_best(results: SetupResults) -> pd.DataFrame:
    table = results.rows.copy()
    table.loc[table["status"] == "failed", list_metric_columns(results.options)] = np.nan
    oracle_ari = table["dataset"].map(results.oracle_scores["ari"])
    table.insert(table.columns.get_loc("ari_chance") + 1, "ari_ceiling", oracle_ari)
    compared_rows = results.clusterers.selected_rows.index.union(results.classifiers.selected_rows.index)
    return table.assign(compared=table.index.isin(compared_rows))


def _tabulate_by_dataset(values: pd.DataFrame) -> pd.DataFrame:
    if values.empty:
        return pd.DataFrame()
    reserved_names = {name: f"{name} (method)" for name in ("dataset", "ranking")}
    return values.rename(columns=reserved_names).rename_axis("dataset").reset_index()


def _tabulate_confusion(results: SetupResults) -> pd.DataFrame:
    tables = {
        key: count_confusion(
            results.datasets[record.dataset], record.predictions, record.family == CLASSIFIER_FAMILY
        )
        for key, record in results.records.items()
        if record.predictions and record.status != "failed"
    }
    if not tables:
        return pd.DataFrame()
    return (
        pd.concat(tables, names=["dataset", "method"])
        .reset_index(["dataset", "method"])
        .reset_index(drop=True)
    )


def _tabulate_dunn_letters(results: SetupResults) -> pd.DataFrame:
    letters = pd.DataFrame({metric: test.assign_letters() for metric, test in results.dunn_tests.items()})
    return letters.reindex(results.clusterers.methods).rename_axis("method").reset_index()


def _tabulate_global_tests(results: SetupResults) -> pd.DataFrame:
    dataset_count = len(results.clusterers.datasets)
    return pd.DataFrame(
        [
            (metric, test.name, len(test.mean_ranks), dataset_count, test.statistic, test.p, test.note)
            for metric, test in [*results.dunn_tests.items(), *results.paired_tests.items()]
        ],
        columns=["metric", "test", "methods", "datasets", "statistic", "p", "note"],
    )


def _tabulate_costs(results: SetupResults) -> pd.DataFrame:
    """Return cost statistics on `results.costs.datasets`, or NaN for a method that lacks one of those."""
    rows = results.rows[(results.rows["family"] != PUBLISHED) | results.rows["standalone_fit_s"].notna()]
    methods = pd.Index(rows["method"].unique(), name="method")
    groups = rows[rows["dataset"].isin(results.costs.datasets)].groupby("method")
    dataset_counts = groups["standalone_fit_s"].count().reindex(methods, fill_value=0)
    table = groups[list(COST_COLUMNS)].agg(["mean", "std", "median", "min", "max"]).reindex(methods)
    table.columns = ["_".join(names) for names in table.columns]
    table = table[dataset_counts == len(results.costs.datasets)].reindex(methods)
    table["cost_basis"] = groups["cost_basis"].agg(merge_cost_bases).reindex(methods, fill_value="")
    table["datasets"] = dataset_counts
    table = table.join(results.methods[["implementation", "family", "engine"]])
    return table.sort_values("standalone_fit_s_mean", kind="stable").reset_index()


def _tabulate_left_out(results: SetupResults) -> pd.DataFrame:
    """Return each method and dataset, except noisy copies, that is not in the ranking, with the reason."""
    ranking = results.clusterers
    rows = [
        ("method", method, "too few results on the others' datasets")
        for method in results.list_methods("clusterer")
        if method not in ranking.methods
    ]
    if ranking.methods:
        methods_by_dataset = ranking.rows.groupby("dataset")["method"].agg(set)
        for name, origin, noise, is_primary in results.origins.itertuples():
            if is_primary and name not in ranking.datasets:
                missing = [
                    method for method in ranking.methods if method not in methods_by_dataset.get(name, ())
                ]
                rows.append(("dataset", name, f"no result of {', '.join(missing)}"))
            elif not is_primary and not noise:
                rows.append(("duplicate dataset", name, f"the same series as {origin}"))
    return pd.DataFrame([*rows, *results.issues.external_left_out], columns=["kind", "name", "reason"])
