"""The results under one setup: which methods are compared on which datasets, and the tests on them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tscbench.reporting.analysis.bootstrap import BootstrapComparison, compare_by_bootstrap
from tscbench.reporting.analysis.factors import select_balanced_levels, tabulate_settings
from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.reporting.analysis.selection import OTHER_DATASETS, OTHER_FOLDS
from tscbench.reporting.analysis.statistics import (
    TIE_DECIMALS,
    SignificanceTest,
    compute_bootstrap_interval,
    run_friedman_test,
    run_kruskal_dunn_test,
)
from tscbench.reporting.options import POSTHOC_TESTS, ReportOptions
from tscbench.reporting.records import (
    COST_COLUMNS,
    PUBLISHED,
    SCORED_STATUSES,
    MethodScore,
    merge_implementations,
    tabulate_scores,
)
from tscbench.results.folds import CLASSIFIER_FAMILY
from tscbench.results.store import Setup, StoredDataset
from tscbench.utils.arrays import Indices

BOOTSTRAP_TEST = "paired bootstrap"
_COST_RESOLUTIONS = {"standalone_fit_s": 1e-6, "peak_mib": 1.0}
_FAILURE_MARGIN = 1e-6


@dataclass(frozen=True)
class Comparison:
    """Methods, and datasets on which each of them has a result."""

    rows: pd.DataFrame  # as from `tabulate_scores`
    methods: list[str]
    datasets: list[str]

    def get_scores(self, column: str) -> pd.DataFrame:
        """Return `column` as datasets × methods. A failure has the score 0 and no cost."""
        values = self.rows[column].to_numpy()[self._row_indices]
        return pd.DataFrame(values, *self._axes)

    @cached_property
    def _axes(self) -> tuple[pd.Index, pd.Index]:
        return pd.Index(self.datasets, dtype=str, name="dataset"), pd.Index(
            self.methods, dtype=str, name="method"
        )

    @cached_property
    def _row_indices(self) -> Indices:
        """Datasets × methods: positions in `rows`."""
        positions = {
            key: index
            for index, key in enumerate(zip(self.rows["dataset"], self.rows["method"], strict=True))
        }
        indices = [positions[dataset, method] for dataset in self.datasets for method in self.methods]
        return np.array(indices, dtype=np.intp).reshape(len(self.datasets), len(self.methods))

    @property
    def selected_rows(self) -> pd.DataFrame:
        return self.rows[self.rows["method"].isin(self.methods) & self.rows["dataset"].isin(self.datasets)]

    @cached_property
    def is_failed(self) -> pd.DataFrame:
        """Datasets × methods: whether every fold failed."""
        return self.get_scores("status") == "failed"

    def get_successful_scores(self, column: str) -> pd.DataFrame:
        """Return `column` as datasets × methods, with NaN where every fold failed."""
        return self.get_scores(column).mask(self.is_failed)

    def get_rank_scores(self, column: str) -> pd.DataFrame:
        """Return `column` for ranking: higher is better, costs are logarithmic, and failures are last."""
        scores = self.get_successful_scores(column).astype(float)
        if column in COST_COLUMNS:
            scores = -compute_log_cost(scores, column)
        failure_scores = np.nanmin(scores.to_numpy(), axis=1, initial=0, keepdims=True) - _FAILURE_MARGIN
        return scores.where(scores.notna(), np.broadcast_to(failure_scores, scores.shape))

    def drop_methods_without(self, column: str) -> Comparison:
        """Drop the methods that lack `column` on a dataset on which they did not fail."""
        is_complete = (self.get_scores(column).notna() | self.is_failed).all()
        return self if is_complete.all() else self.select(methods=is_complete.index[is_complete])

    def select(
        self, methods: Iterable[str] | None = None, datasets: Iterable[str] | None = None
    ) -> Comparison:
        return replace(
            self,
            methods=list(self.methods if methods is None else methods),
            datasets=list(self.datasets if datasets is None else datasets),
        )


def compute_log_cost(costs: Any, column: str) -> Any:
    """Return the logarithm of `costs` plus the resolution of the measurement, since a cost can be 0."""
    return np.log(costs.clip(lower=0) + _COST_RESOLUTIONS[column])


def build_comparison(rows: pd.DataFrame, focus: str | None = None) -> Comparison:
    """Compare the methods in `rows` on their common datasets, without methods that would leave too few.

    The runs' methods are added in order of dataset coverage, and then the published ones. Within each of the
    two groups, a method must keep half of the datasets that remained after the group's first method. The
    `focus` method, and the second method overall, need only one dataset in common.
    """
    datasets_by_method = {
        str(method): set(names) for method, names in rows.groupby("method", sort=False)["dataset"]
    }
    published = set(rows.loc[rows["family"] == PUBLISHED, "method"])
    methods: set[str] = set()
    common_datasets = set(rows["dataset"])
    for group in (datasets_by_method.keys() - published, published):
        min_count = 0.0
        coverage = {method: len(datasets_by_method[method] & common_datasets) for method in group}
        for method in sorted(group, key=lambda method: (-coverage[method], method != focus, method)):
            remaining = common_datasets & datasets_by_method[method]
            if remaining and (len(remaining) >= min_count or len(methods) < 2 or method == focus):
                methods.add(method)
                common_datasets, min_count = remaining, min_count or len(remaining) / 2
    return Comparison(
        rows,
        [method for method in datasets_by_method if method in methods],
        [dataset for dataset in rows["dataset"].unique() if dataset in common_datasets],
    )


class MethodInfo(NamedTuple):
    """What the grid says about a method."""

    registered_name: str = ""
    ablation_of: str = ""  # the full method, by its name in the report


@dataclass(frozen=True)
class LoadingIssues:
    """What was renamed or ignored while the runs and the external results were combined."""

    renamed_datasets: list[str]  # because a dataset with other content has the same name
    ambiguous_methods: list[str]  # names that mean different code or parameters in different runs
    conflict_count: int  # cells that several runs computed under different keys
    outdated_counts: dict[str, int]  # cells, by the library version that has since been replaced
    external_notes: list[str]
    external_left_out: list[tuple[str, str, str]]  # kind, name and reason


@dataclass(frozen=True)
class SetupResults:
    """The scores under one protocol and preprocessing."""

    options: ReportOptions
    setup: Setup
    provenances: list[dict[str, Any]]  # one for each run
    datasets: dict[str, StoredDataset]  # empty if all results are external
    origins: pd.DataFrame  # as from `trace_origins`
    method_infos: dict[str, MethodInfo]
    records: dict[tuple[str, str], MethodScore]  # by dataset and method
    configurations: pd.DataFrame  # a row for each dataset, method and configuration
    oracle_scores: pd.DataFrame  # datasets × metrics, NaN where undefined
    failures: pd.DataFrame
    issues: LoadingIssues
    focus_name: str | None  # `options.focus`, as named in the report
    _bootstrap_cache: dict[Any, BootstrapComparison] = field(default_factory=dict, repr=False)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`records` as a table."""
        return tabulate_scores(self.records.values(), self.options)

    @cached_property
    def scored(self) -> pd.DataFrame:
        return self.rows[self.rows["status"].isin(SCORED_STATUSES)]

    @cached_property
    def primary_rows(self) -> pd.DataFrame:
        """The scored rows, without noisy copies and duplicates of a dataset."""
        return self.scored[self.scored["dataset"].map(self.origins["is_primary"]).astype(bool)]

    @cached_property
    def methods(self) -> pd.DataFrame:
        """Each method's family, engine, implementation, `MethodInfo` and role, in the order of the grid.

        The role is "clusterer", "classifier" or, if the full method has results too, "ablation".
        """
        methods = self.rows.drop_duplicates("method").set_index("method")[["family", "engine"]]
        infos = [self.method_infos.get(method, MethodInfo()) for method in methods.index]
        methods = methods.join(pd.DataFrame(infos, methods.index, list(MethodInfo._fields)))
        methods["implementation"] = self.rows.groupby("method")["implementation"].agg(merge_implementations)
        conditions = [
            methods["ablation_of"].isin(self.scored["method"]),
            methods["family"] == CLASSIFIER_FAMILY,
        ]
        return methods.assign(role=np.select(conditions, ["ablation", "classifier"], "clusterer"))

    def list_methods(self, role: str) -> list[str]:
        return list(self.methods.index[self.methods["role"] == role])

    @cached_property
    def clusterers(self) -> Comparison:
        """The ranking: by decreasing mean score, and last the methods that failed on every dataset."""
        rows = self.primary_rows[self.primary_rows["method"].isin(self.list_methods("clusterer"))]
        comparison = build_comparison(rows, self.focus_name)
        means = comparison.get_scores(self.options.metric).mean().mask(comparison.is_failed.all())
        order = means.round(TIE_DECIMALS).sort_index().sort_values(ascending=False, kind="stable")
        return comparison.select(order.index)

    @cached_property
    def classifiers(self) -> Comparison:
        rows = self.primary_rows[self.primary_rows["method"].isin(self.list_methods("classifier"))]
        on_ranked_datasets = rows[rows["dataset"].isin(self.clusterers.datasets)]
        return build_comparison(on_ranked_datasets if len(on_ranked_datasets) else rows)

    @cached_property
    def costs(self) -> Comparison:
        """The ranked methods, on the datasets on which each of them has a fit time."""
        ranked = self.clusterers if self.clusterers.methods else self.classifiers
        rows = ranked.selected_rows
        comparison = build_comparison(rows[rows["standalone_fit_s"].notna()], self.focus_name)
        return comparison.select([method for method in ranked.methods if method in comparison.methods])

    @cached_property
    def measured_clusterer_rows(self) -> pd.DataFrame:
        """The scored rows of the runs' clusterers, on all datasets and copies."""
        rows = self.scored[self.scored["method"].isin(self.list_methods("clusterer"))]
        return rows[rows["family"] != PUBLISHED]

    @cached_property
    def noisy_copies(self) -> tuple[Comparison, pd.Series]:
        """The runs' clusterers on datasets and their noisy copies, and the noise level of each of those.

        Every level has the same origins.
        """
        copies = self.origins[self.origins.groupby("origin")["noise"].transform("nunique") > 1]
        copies = copies.drop_duplicates(["origin", "noise"])
        rows = self.measured_clusterer_rows
        comparison = build_comparison(rows[rows["dataset"].isin(copies.index)], self.focus_name)
        levels = select_balanced_levels(copies.loc[comparison.datasets, ["origin", "noise"]], "noise")
        order = dict.fromkeys([*self.clusterers.methods, *comparison.methods])
        return comparison.select(
            [method for method in order if method in comparison.methods], levels.index
        ), levels

    @cached_property
    def settings(self) -> pd.DataFrame:
        """The settings of the generated datasets among those that are ranked."""
        names = self.clusterers.datasets or self.classifiers.datasets
        return tabulate_settings([self.datasets[name] for name in names if name in self.datasets])

    @property
    def focus(self) -> str | None:
        """The focus method, if it is ranked under this setup."""
        return self.focus_name if self.focus_name in self.clusterers.methods else None

    @cached_property
    def has_parameter_search(self) -> bool:
        return bool((self.rows["configs"] > 1).any())

    @cached_property
    def held_out_basis(self) -> str:
        """What the `held-out` rule selected configurations on; empty if it had nothing to select on."""
        bases = set(self.rows["held_out_by"])
        return next((basis for basis in (OTHER_FOLDS, OTHER_DATASETS) if basis in bases), "")

    @property
    def has_distinct_held_out(self) -> bool:
        """Whether the held-out scores can differ from those of the ranking."""
        return bool(self.held_out_basis) and self.options.select != "held-out"

    @cached_property
    def has_mixed_implementations(self) -> bool:
        return len(set(self.methods["implementation"]) - {"", PUBLISHED}) > 1

    def format_cost_label(self, method: str) -> str:
        """Return a label such as "kasba [aeon]", or the bare name if all methods share an implementation."""
        implementation = self.methods.at[method, "implementation"]
        is_informative = self.has_mixed_implementations and implementation not in ("", PUBLISHED)
        return f"{method} [{implementation}]" if is_informative else method

    @cached_property
    def dunn_tests(self) -> dict[str, SignificanceTest]:
        metrics = dict.fromkeys([self.options.metric, "ari", "v_measure", "homogeneity", "accuracy"])
        return {
            metric: run_kruskal_dunn_test(
                self.clusterers.drop_methods_without(metric).get_rank_scores(metric), self.options.alpha
            )
            for metric in metrics
        }

    @cached_property
    def paired_tests(self) -> dict[str, SignificanceTest]:
        """The paired test of each summary metric, of the held-out score and of each cost."""
        columns = [*self.options.summary_metrics, f"{self.options.metric}_held_out", *COST_COLUMNS]
        return {column: self.run_paired_test(self.clusterers, column) for column in columns}

    @property
    def main_test(self) -> SignificanceTest:
        """The test behind the conclusion, the summary's letters and the first figure."""
        return self.paired_tests[self.options.metric]

    def run_paired_test(self, comparison: Comparison, column: str) -> SignificanceTest:
        """Test across datasets or, on one or two and for the ranking's metric, across their series."""
        comparison = comparison.drop_methods_without(column)
        test = run_friedman_test(comparison.get_rank_scores(column), self.options.alpha, self.options.posthoc)
        bootstrap = self.run_bootstrap(comparison) if column == self.options.metric else None
        if bootstrap is None or bootstrap.pairs.empty:
            return test
        pairs = test.pairs[["a", "b", "wins", "ties", "losses"]].merge(bootstrap.pairs, how="left")
        pairs = pairs[test.pairs.columns].assign(differ=pairs["differ"].eq(True))
        return SignificanceTest(BOOTSTRAP_TEST, test.mean_ranks, pairs, note="each pair is tested directly")

    def estimate_intervals(self, comparison: Comparison) -> pd.DataFrame:
        """Return the `low` and `high` ends of the 95 % interval of each method's mean score."""
        if bootstrap := self.run_bootstrap(comparison):
            return bootstrap.intervals.reindex(comparison.methods)
        low, high = compute_bootstrap_interval(comparison.get_scores(self.options.metric))
        return pd.DataFrame({"low": low, "high": high}, comparison.methods)

    def run_bootstrap(self, comparison: Comparison) -> BootstrapComparison | None:
        """Resample the series, if there are too few datasets to resample. External results have no labels."""
        datasets = comparison.datasets
        if not 0 < len(datasets) < MIN_DATASETS:
            return None
        predictions = {
            method: [self.records[dataset, method].predictions for dataset in datasets]
            for method in comparison.methods
            if self.methods.at[method, "family"] not in (PUBLISHED, CLASSIFIER_FAMILY)
        }
        key = tuple(predictions), tuple(datasets)
        if predictions and key not in self._bootstrap_cache:
            self._bootstrap_cache[key] = compare_by_bootstrap(
                [self.datasets[name] for name in datasets],
                predictions,
                self.options.metric,
                self.options.alpha,
            )
        return self._bootstrap_cache.get(key)

    def describe_test(self, test: SignificanceTest) -> str:
        """Return a text such as "Friedman, then Wilcoxon–Holm, α = 0.05"."""
        descriptions = {
            "Friedman": f"Friedman, then {POSTHOC_TESTS[self.options.posthoc]}",
            BOOTSTRAP_TEST: "bootstrap with Holm's correction",
        }
        return f"{descriptions.get(test.name, test.name)}, α = {self.options.alpha:g}"
