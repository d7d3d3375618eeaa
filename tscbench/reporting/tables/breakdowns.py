"""Scores broken down by dataset trait, by added noise, and by the factors of generated datasets."""

import numpy as np
import pandas as pd

from tscbench.reporting.analysis.factors import find_breakdown_noise, format_level, select_balanced_levels
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.analysis.statistics import (
    TIE_DECIMALS,
    SignificanceTest,
    compute_bootstrap_interval,
    run_friedman_test,
)
from tscbench.reporting.options import expand_metric_columns
from tscbench.reporting.records import PUBLISHED

ALL_LEVELS = "all"
LOW_NOISE = 10
BREAKDOWN_ARI = 0.5
SHAPE_TRAITS = {"length": "series length", "size": "number of series", "classes": "number of classes"}
METHOD_KINDS = ("naive", "clustering", "classification")
KIND_CONFIDENCE = 0.9  # as in the study
_MAX_UNBINNED_VALUES = 4
_BIN_COUNT = 3


def tabulate_by_trait(results: SetupResults) -> pd.DataFrame:
    """Return each method's mean score and mean rank on the datasets at each level of each trait."""
    metric, comparison, tables = results.options.metric, results.clusterers, []
    scores = comparison.get_scores(metric)
    ranks = _compute_ranks(comparison.get_rank_scores(metric))
    for trait, values in _collect_traits(results).items():
        levels = _bin_trait(values.dropna())
        if not 1 < len(levels) < values.count():  # with one dataset a level, this would repeat `scores`
            continue
        for level, datasets in levels.items():
            columns = {metric: scores.loc[datasets].mean(), "mean_rank": ranks.loc[datasets].mean()}
            tables.append(_tabulate_level({"trait": trait, "level": level}, columns, len(datasets)))
    return _concatenate_tables(tables)


def _collect_traits(results: SetupResults) -> pd.DataFrame:
    """Return the user's traits and, for datasets that are not generated, the `SHAPE_TRAITS`."""
    rows = {}
    for name in results.clusterers.datasets:
        if dataset := results.datasets.get(name):
            shape = dict(
                zip(SHAPE_TRAITS, (dataset.shape[-1], dataset.shape[0], dataset.n_classes), strict=True)
            )
            rows[name] = ({} if name in results.settings.index else shape) | dataset.traits
    return pd.DataFrame(list(rows.values()), index=list(rows))


def _bin_trait(values: pd.Series) -> dict[str, pd.Index]:
    """Return the datasets at each value or, for a numeric trait with many values, in each of three bins."""
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.isna().any() or values.dtype == bool:
        return {str(level): names for level, names in sorted(values.index.groupby(values.map(str)).items())}
    bins = numbers
    if numbers.nunique() > _MAX_UNBINNED_VALUES:
        # Binning by average rank keeps a very frequent value from absorbing all the others.
        bins = np.floor((numbers.rank() - 0.5) / len(numbers) * _BIN_COUNT)
    return {_format_range(members.to_numpy()): members.index for _, members in numbers.groupby(bins)}


def tabulate_by_noise(results: SetupResults) -> pd.DataFrame:
    """Return the ranking at each level of added noise, and on each origin's mean over all levels."""
    (comparison, levels), options, metric = results.noisy_copies, results.options, results.options.metric
    if levels.empty:
        return pd.DataFrame()
    tables = []
    for level, datasets in sorted(levels.index.groupby(levels).items()):
        subset = comparison.select(datasets=datasets)
        intervals = results.estimate_intervals(subset)
        columns = {
            metric: subset.get_scores(metric).mean(),
            f"{metric}_low": intervals["low"],
            f"{metric}_high": intervals["high"],
            f"{metric}_chance": subset.get_scores(f"{metric}_chance").mean(),
            **_describe_ranks(results.run_paired_test(subset, metric), subset.get_rank_scores(metric)),
        }
        tables.append(_tabulate_level({"noise": format_level(level)}, columns, len(datasets)))
    means = comparison.get_scores(metric).groupby(results.origins["origin"]).mean()
    columns = {metric: means.mean(), **_estimate_interval_columns(means, metric)}
    columns |= _describe_ranks(run_friedman_test(means, options.alpha, options.posthoc), means)
    return _concatenate_tables([*tables, _tabulate_level({"noise": ALL_LEVELS}, columns, len(means))])


def _describe_ranks(test: SignificanceTest, scores: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "mean_rank": test.mean_ranks,
        **_estimate_interval_columns(_compute_ranks(scores), "mean_rank"),
        "group": test.assign_letters(),
        "p": pd.Series(test.p, scores.columns),
    }


def tabulate_by_factor(results: SetupResults) -> pd.DataFrame:
    """Return each method's mean scores at each level of each factor of the generated datasets."""
    return _tabulate_factors(results, results.settings, list(results.settings))


def tabulate_by_factor_at_low_noise(results: SetupResults) -> pd.DataFrame:
    """Repeat `by_factor` for σ ≤ `LOW_NOISE`, if higher levels would compress that range in a plot."""
    is_low = results.settings["noise"] <= LOW_NOISE
    if (
        results.settings.loc[is_low, "noise"].nunique() <= 3
        or not (results.settings["noise"] > LOW_NOISE).any()
    ):
        return pd.DataFrame()
    return _tabulate_factors(results, results.settings[is_low], ["noise", "n_classes"])


def _tabulate_factors(results: SetupResults, settings: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    if settings.empty or not results.clusterers.methods:
        return pd.DataFrame()
    metric, tables = results.options.metric, []
    for factor in factors:
        levels = select_balanced_levels(settings, factor)
        for level, datasets in levels.index.groupby(levels).items():
            subset = results.clusterers.select(datasets=datasets)
            columns = {
                name: subset.get_scores(name).mean(skipna=False) for name in expand_metric_columns([metric])
            }
            columns |= dict(results.estimate_intervals(subset).add_prefix(f"{metric}_").items())
            columns[f"{metric}_ceiling"] = results.oracle_scores.loc[datasets, metric].mean(skipna=False)
            tables.append(
                _tabulate_level({"factor": factor, "level": format_level(level)}, columns, len(datasets))
            )
    return _concatenate_tables(tables)


def tabulate_breakdown_noise(results: SetupResults) -> pd.DataFrame:
    """Return the noise at which each method's ARI falls below `BREAKDOWN_ARI`, for each class count."""
    comparison, rows = results.clusterers, []
    is_ok = comparison.get_scores("status") == "ok"  # a crash is not a breakdown under noise
    scores_by_suffix = {suffix: comparison.get_scores(f"ari{suffix}") for suffix in ("", "_held_out")}
    for class_count, settings in results.settings.groupby("n_classes"):
        noise = select_balanced_levels(settings, "noise")
        for method in comparison.methods:
            levels = noise[is_ok.loc[noise.index, method]]
            if levels.nunique() < 2:
                continue
            row = {"method": method, "n_classes": class_count}
            bounds = {-np.inf: f"below {levels.min():g}", np.inf: f"above {levels.max():g}"}
            for suffix, scores in scores_by_suffix.items():
                curve = scores.loc[levels.index, method].groupby(levels).mean()
                breakdown_noise = find_breakdown_noise(curve, BREAKDOWN_ARI)
                row[f"breakdown_noise{suffix}"] = breakdown_noise if np.isfinite(breakdown_noise) else np.nan
                row[f"bound{suffix}"] = bounds.get(breakdown_noise, "")
            rows.append(row)
    return pd.DataFrame(rows)


def compute_accuracy_by_kind(results: SetupResults) -> pd.DataFrame:
    """Return datasets × `METHOD_KINDS`: the mean accuracy of the runs' methods of each kind."""
    comparisons = [results.clusterers, results.classifiers]
    accuracy = pd.concat(
        [comparison.get_scores("accuracy") for comparison in comparisons], axis=1, join="inner"
    )
    working_methods = results.scored.loc[results.scored["status"] != "failed", "method"]
    methods = results.methods.loc[accuracy.columns]
    methods = methods[(methods["family"] != PUBLISHED) & methods.index.isin(working_methods)]
    kinds = np.select([methods["role"] == "clusterer", methods["registered_name"] == "naive"], [1, 0], 2)
    return accuracy[methods.index].T.groupby(kinds).mean().T.rename(columns=dict(enumerate(METHOD_KINDS)))


def tabulate_accuracy_by_kind(results: SetupResults) -> dict[str, pd.DataFrame]:
    """Return the tables that compare naive guessing, clustering and classification."""
    accuracy = compute_accuracy_by_kind(results)
    if accuracy.empty:
        return {}
    settings = results.settings[results.settings.index.isin(accuracy.index)]
    tables, curves = {"accuracy_by_kind": accuracy.rename_axis("dataset").reset_index()}, []
    for factor, name in {"noise": "accuracy_by_noise", "n_classes": "accuracy_by_classes"}.items():
        levels = select_balanced_levels(settings, factor)
        if levels.empty:
            continue
        for level, datasets in levels.index.groupby(levels).items():
            scores = accuracy.loc[datasets]
            columns = {
                "accuracy": scores.mean(),
                **_estimate_interval_columns(scores, "accuracy", KIND_CONFIDENCE),
            }
            curves.append(
                _tabulate_level({"factor": factor, "level": format_level(level)}, columns, len(scores))
            )
        values, rows = np.unique(levels), []
        for members in np.array_split(
            values, min(_BIN_COUNT, len(values)) if factor == "noise" else len(values)
        ):
            scores = accuracy.loc[levels.index[levels.isin(members)]]
            rows.append({factor: _format_range(members), **scores.mean(), "datasets": len(scores)})
        tables[name] = pd.DataFrame(rows)
    return tables | {"accuracy_by_factor": _concatenate_tables(curves).rename(columns={"method": "kind"})}


def _tabulate_level(
    keys: dict[str, object], columns: dict[str, pd.Series], dataset_count: int
) -> pd.DataFrame:
    """Return a row for each method, in the order of the first of `columns`."""
    methods = next(iter(columns.values())).index
    return pd.DataFrame(keys | {"method": methods} | columns | {"datasets": dataset_count}, index=methods)


def _estimate_interval_columns(
    scores: pd.DataFrame, name: str, confidence: float = 0.95
) -> dict[str, pd.Series]:
    low, high = compute_bootstrap_interval(scores, confidence)
    return {f"{name}_low": pd.Series(low, scores.columns), f"{name}_high": pd.Series(high, scores.columns)}


def _compute_ranks(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.round(TIE_DECIMALS).rank(axis=1, ascending=False)


def _format_range(values: np.ndarray) -> str:
    return " to ".join(dict.fromkeys(format_level(float(end)) for end in (values.min(), values.max())))


def _concatenate_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
