"""The scores of all configurations, and their dependence on each searched parameter."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from tscbench.reporting.analysis.factors import format_level, select_balanced_levels
from tscbench.reporting.analysis.ranking import SetupResults
from tscbench.reporting.analysis.selection import strip_seed
from tscbench.results.folds import CLASSIFIER_FAMILY


class ParameterSweep(NamedTuple):
    method: str
    parameter: str
    scores: pd.DataFrame  # datasets × configurations
    values: pd.Series  # of the parameter, by configuration


def tabulate_configurations(results: SetupResults) -> pd.DataFrame:
    """Return each configuration's mean scores, and the number of datasets on which it was selected."""
    rows = _select_compared_rows(results)
    if rows.empty:
        return pd.DataFrame()
    groups = rows.groupby(["method", "config"], sort=False)
    table = groups[results.options.summary_metrics].mean()
    # A mean without the datasets on which a configuration timed out would make it look fast.
    table["standalone_fit_s"] = groups["standalone_fit_s"].mean(skipna=False)
    selected = results.rows.merge(rows[["dataset", "method"]].drop_duplicates())
    selection_counts = selected.groupby(["method", selected["config"].map(strip_seed)]).size()
    table["datasets"], table["chosen"] = groups.size(), selection_counts.reindex(table.index, fill_value=0)
    table["datasets_failed"] = groups["failed"].agg(lambda rates: (rates > 0).sum()).astype(int)
    order = pd.Index([*results.clusterers.methods, *results.methods.index]).unique()
    return table.reset_index().sort_values(
        "method", key=lambda names: names.map(order.get_loc), kind="stable"
    )


def iterate_sweeps(results: SetupResults) -> Iterator[ParameterSweep]:
    """Yield each searched parameter of each clusterer.

    If the grid allows it, every value is averaged over the same settings of the other parameters.
    """
    rows = _select_compared_rows(results)
    for method, method_rows in rows.groupby("method", sort=False) if len(rows) else ():
        configs = list(method_rows["config"].unique())
        if len(configs) < 2 or results.methods.at[method, "family"] == CLASSIFIER_FAMILY:
            continue
        scores = method_rows.pivot(index="dataset", columns="config", values=results.options.metric).dropna()
        parameters = _tabulate_searched_parameters(configs)
        # One parameter can have both numbers and strings as values, which cannot be sorted together.
        codes = parameters.apply(lambda values: pd.factorize(values)[0]).where(parameters.notna())
        for name in parameters if len(scores) else ():
            balanced = select_balanced_levels(codes, name)
            values = parameters[name].dropna()
            if balanced.nunique() == values.nunique():
                values = values[balanced.index]
            if values.nunique() < 2:  # the search is between one value and the default
                if len(parameters.columns) > 1:
                    continue
                values = parameters[name].astype(object).fillna("default")
            yield ParameterSweep(str(method), name, scores[values.index], values)


def format_configurations(configs: Sequence[str]) -> dict[str, str]:
    """Format each of a method's `configs` as "distance=dtw, window=0.1", without constant parameters."""
    table = _tabulate_searched_parameters(configs)
    return {
        config: ", ".join(
            f"{name}={format_level(value)}" for name, value in table.loc[config].dropna().items()
        )
        for config in configs
    }


def _select_compared_rows(results: SetupResults) -> pd.DataFrame:
    """Return the configurations on the ranking's datasets or, for an unranked method, on all of its own."""
    rows = results.configurations
    if rows.empty:
        return rows
    is_selected = rows["dataset"].map(results.origins["is_primary"]) & rows["ari"].notna()
    for comparison in (results.clusterers, results.classifiers):
        is_selected &= rows["dataset"].isin(comparison.datasets) | ~rows["method"].isin(comparison.methods)
    return rows[is_selected]


def _tabulate_searched_parameters(configs: Sequence[str]) -> pd.DataFrame:
    """Return a row for each of `configs`, and a column for each parameter that differs among them.

    A nested parameter such as `distance_params.window` is named by its last component, if that is unique.
    """
    table = pd.DataFrame([_flatten_parameters(json.loads(config)) for config in configs], index=list(configs))
    table = table.loc[:, table.nunique(dropna=False) > 1]
    short_names = [name.rpartition(".")[2] for name in table]
    names = [
        short if short_names.count(short) == 1 else full
        for full, short in zip(table, short_names, strict=True)
    ]
    return table.set_axis(names, axis=1)


def _flatten_parameters(params: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested `params` to dotted names. Values other than numbers and strings become JSON text."""
    flattened: dict[str, Any] = {}
    for name, value in params.items():
        if isinstance(value, dict):
            flattened |= _flatten_parameters(value, f"{prefix}{name}.")
        else:
            flattened[prefix + name] = value if type(value) in (int, float, str) else json.dumps(value)
    return flattened
