"""The study's five hypotheses, tested on held-out scores. A dataset and its noisy copies count once."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from tscbench.reporting.analysis.factors import assign_strata, format_factor_name
from tscbench.reporting.analysis.power import MIN_DATASETS, count_required_datasets
from tscbench.reporting.analysis.ranking import SetupResults, build_comparison, compute_log_cost
from tscbench.reporting.analysis.statistics import (
    TIE_DECIMALS,
    adjust_holm,
    run_stratified_spearman_test,
    run_wilcoxon_test,
)
from tscbench.reporting.options import format_metric_name
from tscbench.reporting.records import COST_COLUMNS

NOT_TESTED = "not tested"
# Independent of --metric, because the chance levels of most other metrics depend on the class count.
_QUALITY_COLUMN = "ari_held_out"


@dataclass(frozen=True)
class _HypothesisResult:
    verdict: str = NOT_TESTED
    effect: float = math.nan
    p: float = math.nan
    datasets: int = 0
    measure: str = ""  # the definition of `effect`
    test: str = ""
    note: str = ""


class _InsufficientDataError(Exception):
    """The run lacks the methods or the datasets that a hypothesis refers to."""


def evaluate_hypotheses(results: SetupResults) -> pd.DataFrame:
    """Return the table `hypotheses`."""
    tester = _HypothesisTester(results)
    tests_by_claim: dict[str, Callable[[], _HypothesisResult]] = {
        "Noise lowers quality": tester.test_noise_effect,
        "More classes lower quality": lambda: tester.test_factor_effect("n_classes"),
        "Distance methods resist noise better than feature and deep methods": tester.test_noise_resistance,
        "Accuracy after Hungarian matching overstates quality, beside ARI and V-measure": (
            tester.test_accuracy_bias
        ),
        "Deep methods cost more": tester.test_deep_cost,
    }
    rows = []
    for number, (claim, run_test) in enumerate(tests_by_claim.items(), start=1):
        try:
            result = run_test()
        except _InsufficientDataError as error:
            result = _HypothesisResult(note=str(error))
        rows.append({"hypothesis": f"H{number}", "claim": claim, **asdict(result), "engine": tester.engine})
    return pd.DataFrame(rows)


class _HypothesisTester:
    """Uses one engine's clusterers, and only results without failures, so that a crash is no evidence."""

    def __init__(self, results: SetupResults) -> None:
        self.results = results
        self.alpha = results.options.alpha
        self.score_prefix = "held-out " if results.held_out_basis else ""
        rows = results.measured_clusterer_rows[results.measured_clusterer_rows["status"] == "ok"]
        self.engine = rows["engine"].value_counts().sort_index().idxmax() if len(rows) else ""
        rows = rows[rows["engine"] == self.engine]
        self.rows = rows[rows["dataset"].isin(results.clusterers.datasets)]
        _, self.added_noise = results.noisy_copies
        self.noisy_rows = rows[rows["dataset"].isin(self.added_noise.index)]

    def test_noise_effect(self) -> _HypothesisResult:
        if self.added_noise.empty:
            return self.test_factor_effect("noise")
        quality = _average_methods(_require_column(self.noisy_rows, _QUALITY_COLUMN), _QUALITY_COLUMN)
        copies = self.results.origins.loc[quality.index].assign(quality=quality.round(TIE_DECIMALS))
        # One correlation for each origin. It is NaN if quality is constant, which is no decline.
        correlations = copies.groupby("origin")[["noise", "quality"]].corr("spearman").xs("noise", level=1)
        _require_dataset_count(len(correlations))
        measure = f"mean Spearman's ρ of the methods' mean {self.score_prefix}ARI with the noise added"
        result = self._test_all_positive({"a dataset's copies": -correlations["quality"].fillna(0)}, measure)
        return replace(result, effect=-result.effect)

    def test_factor_effect(self, factor: str) -> _HypothesisResult:
        self._require_strata(factor, self.results.settings.index)
        quality = _average_methods(_require_column(self.rows, _QUALITY_COLUMN), _QUALITY_COLUMN)
        strata = self._require_strata(factor, quality.index)
        _require_dataset_count(len(strata))
        levels = self.results.settings.loc[strata.index, factor]
        correlation, p = run_stratified_spearman_test(levels, quality[strata.index], strata)
        verdict = "supported" if correlation < 0 else "contradicted"
        return _HypothesisResult(
            verdict if p < self.alpha else "inconclusive",
            correlation,
            p,
            len(strata),
            f"Spearman's ρ of the methods' mean {self.score_prefix}ARI with the {format_factor_name(factor)}",
            "permutation among datasets that are otherwise alike",
        )

    def test_noise_resistance(self) -> _HypothesisResult:
        noise, rows = self.added_noise, self.noisy_rows
        if noise.empty:
            noise, rows = self.results.settings["noise"], self.rows
            noise = noise[self._require_strata("noise", noise.index).index]
        threshold = min(noise.median(), noise[noise < noise.max()].max())
        rows = _require_column(rows[rows["dataset"].isin(noise.index[noise > threshold])], _QUALITY_COLUMN)
        differences, note = self._compare_families(rows, _QUALITY_COLUMN, "distance", ("feature", "deep"))
        measure = f"distance methods' lead in {self.score_prefix}ARI at σ > {threshold:g}"
        return self._test_all_positive(differences, measure, note)

    def test_accuracy_bias(self) -> _HypothesisResult:
        rows = _require_column(self.rows, "accuracy_held_out")
        accuracy = _average_methods(rows, "accuracy_held_out")
        _require_dataset_count(len(accuracy))
        differences = {
            format_metric_name(metric): accuracy - _average_methods(rows, f"{metric}_held_out")
            for metric in ("ari", "v_measure")
        }
        return self._test_all_positive(differences, f"{self.score_prefix}accuracy's lead")

    def test_deep_cost(self) -> _HypothesisResult:
        rows = _require_column(self.rows, "standalone_fit_s")
        rows = rows.assign(log_time=compute_log_cost(rows["standalone_fit_s"], "standalone_fit_s"))
        differences, note = self._compare_families(rows, "log_time", "deep", ("distance", "feature"))
        result = self._test_all_positive(differences, "deep methods' ratio of fit time", note)
        return replace(result, effect=math.exp(result.effect))

    def _require_strata(self, factor: str, datasets: pd.Index) -> pd.Series:
        settings = self.results.settings
        strata = assign_strata(settings[settings.index.isin(datasets)], factor)
        if strata.empty:
            raise _InsufficientDataError(f"no datasets differ in the {format_factor_name(factor)} alone")
        return strata

    def _compare_families(
        self, rows: pd.DataFrame, column: str, family: str, other_families: tuple[str, ...]
    ) -> tuple[dict[str, pd.Series], str]:
        """Return the mean of `family` minus that of each other family, and a note on missing families."""
        means = {
            name: _average_methods(rows[rows["family"] == name], column) for name in (family, *other_families)
        }
        origins = self.results.origins["origin"]
        differences = {
            f"{other} methods": (means[family] - means[other]).dropna().groupby(origins).mean()
            for other in other_families
        }
        testable = {name: values for name, values in differences.items() if len(values) >= MIN_DATASETS}
        if not testable:
            raise _InsufficientDataError(
                f"needs {MIN_DATASETS} suitable datasets with results of both {family} methods and "
                f"{' or '.join(other_families)} methods"
            )
        return testable, "".join(
            f"too few results of {name} to compare" for name in differences.keys() - testable
        )

    def _test_all_positive(
        self, differences: dict[str, pd.Series], measure: str, note: str = ""
    ) -> _HypothesisResult:
        """The claim is supported if all `differences` are significantly positive.

        It is contradicted if one is significantly negative. The result reports the least favourable one.
        """
        z, p = np.array([run_wilcoxon_test(values) for values in differences.values()]).T
        p_negative = np.where(z > 0, np.inf, adjust_holm(p))
        if p_negative.min() < self.alpha:
            verdict, index, p = "contradicted", p_negative.argmin(), p_negative
        else:
            verdict = "supported" if z.min() > 0 and p.max() < self.alpha else "inconclusive"
            index = np.lexsort(([values.mean() for values in differences.values()], -p, z > 0))[0]
        baseline, values = list(differences.items())[index]
        if len(values) < (required_count := count_required_datasets(2, self.alpha)):
            note = "; ".join(filter(None, [note, f"a verdict needs at least {required_count} datasets"]))
        return _HypothesisResult(
            verdict, values.mean(), p[index], len(values), f"{measure} over {baseline}", "Wilcoxon", note
        )


def _average_methods(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return the mean of `column` over the methods, on each dataset that they share."""
    return build_comparison(rows).get_scores(column).mean(axis=1)


def _require_column(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the rows that have a value in `column`; there must be one."""
    if rows.empty:
        raise _InsufficientDataError("no clustering method has a result without failures")
    if rows[column].isna().all():
        raise _InsufficientDataError("no costs" if column in COST_COLUMNS else "no scores")
    return rows[rows[column].notna()]


def _require_dataset_count(dataset_count: int) -> None:
    if dataset_count < MIN_DATASETS:
        raise _InsufficientDataError(f"needs {MIN_DATASETS} suitable datasets, and has {dataset_count}")
