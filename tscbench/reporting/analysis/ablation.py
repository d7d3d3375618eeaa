"""The comparison of each ablation with its full method."""

from typing import Any

import pandas as pd

from tscbench.reporting.analysis.ranking import SetupResults, build_comparison
from tscbench.reporting.analysis.statistics import adjust_holm
from tscbench.results.folds import CLASSIFIER_FAMILY


def tabulate_ablations(results: SetupResults) -> pd.DataFrame:
    """Return a row for each ablation that has a dataset in common with its full method.

    Holm's correction is over the ablations of one full method.
    """
    rows = [_compare_with_full_method(results, method) for method in results.list_methods("ablation")]
    table = pd.DataFrame([row for row in rows if row])
    if table.empty:
        return table
    table["p_adjusted"] = table.dropna(subset="p").groupby("ablation_of")["p"].transform(adjust_holm)
    table["differ"] = table["p_adjusted"] < results.options.alpha
    return table.sort_values(["ablation_of", "change", "method"], ignore_index=True)


def _compare_with_full_method(results: SetupResults, method: str) -> dict[str, Any]:
    full_method = str(results.methods.at[method, "ablation_of"])
    rows = results.primary_rows
    comparison = build_comparison(rows[rows["method"].isin([method, full_method])])
    if len(comparison.methods) < 2:
        return {}
    comparison = comparison.select([method, full_method])
    metric = (
        "accuracy" if results.methods.at[method, "family"] == CLASSIFIER_FAMILY else results.options.metric
    )
    score, full_score = comparison.get_scores(metric).mean()
    pair = results.run_paired_test(comparison, metric).pairs.iloc[0]
    return {
        "method": method,
        "ablation_of": full_method,
        "metric": metric,
        "datasets": len(comparison.datasets),
        "score": score,
        "full_score": full_score,
        "change": score - full_score,
        **pair[["wins", "ties", "losses", "z", "p"]],
    }
