"""Scoring each method on one dataset by its selected configuration, and by chance."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tscbench.reporting.analysis.selection import (
    FIRST_CONFIGURATION,
    OTHER_FOLDS,
    CrossDatasetSelector,
    select_configurations,
    strip_seed,
)
from tscbench.reporting.options import ReportOptions
from tscbench.reporting.records import (
    COST_COLUMNS,
    DatasetEvaluation,
    FoldPrediction,
    MethodScore,
    StoredConfiguration,
    merge_cost_bases,
    merge_implementations,
)
from tscbench.results.folds import CLASSIFIER_FAMILY
from tscbench.results.metrics import METRICS, compute_scores, count_clusters
from tscbench.results.outcome import FAILURE_STATUSES
from tscbench.utils.arrays import Floats, Indices, Labels

# The variance of a chance score falls with the number of series, so large datasets get fewer permutations.
_PERMUTED_LABEL_COUNT, _MIN_PERMUTATIONS, _MAX_PERMUTATIONS = 10_000, 10, 200
_FAILED_SILHOUETTE = -2  # below every real silhouette
_CellColumns = dict[str, NDArray[Any]]


class _MethodGrid(NamedTuple):
    """The finished cells of one method on one dataset."""

    unscored: MethodScore  # with names and cell counts only
    repeats: tuple[int, ...]  # empty if there is nothing to score yet
    cell_indices: Indices  # splits × columns, with a column for each configuration and seed
    configs: list[str]  # without seeds
    seed_counts: Indices  # the number of adjacent columns for each of `configs`


def score_methods(
    evaluation: DatasetEvaluation, options: ReportOptions, selector: CrossDatasetSelector | None
) -> tuple[list[MethodScore], list[pd.DataFrame]]:
    """Return the score of each method, and tables with the mean scores of each configuration.

    `selector` is needed if the protocol has a single fold and a method has several configurations.
    """
    grids, columns = _build_grids(evaluation)
    scorers = _create_scorers(evaluation, grids, columns, options)
    scores = {grid.unscored.method: grid.unscored for grid in grids}
    scores |= {result.method: result for scorer in scorers for result in scorer.score_selections(selector)}
    return list(scores.values()), [scorer.tabulate_configurations() for scorer in scorers]


def compute_selection_scores(evaluation: DatasetEvaluation, options: ReportOptions) -> list[pd.DataFrame]:
    """Return this dataset's input to `CrossDatasetSelector`."""
    grids, columns = _build_grids(evaluation)
    scorers = _create_scorers(evaluation, [grid for grid in grids if len(grid.configs) > 1], columns, options)
    return [scorer.tabulate_selection_scores() for scorer in scorers]


def _build_grids(evaluation: DatasetEvaluation) -> tuple[list[_MethodGrid], _CellColumns]:
    cells = evaluation.cells.assign(unseeded_config=evaluation.cells["config"].map(strip_seed))
    # Seeds are matched by position, because runs that are combined can list different ones.
    cells["seed_index"] = cells.groupby(["method", "unseeded_config", "repeat", "fold"]).cumcount()
    cells["column_id"] = cells.groupby(["method", "unseeded_config", "seed_index"], sort=False).ngroup()
    columns = {str(name): values.to_numpy() for name, values in cells.items()}
    groups = cells.groupby("method", sort=False).indices
    return [_build_grid(evaluation, columns, np.asarray(indices)) for indices in groups.values()], columns


def _build_grid(evaluation: DatasetEvaluation, columns: _CellColumns, indices: Indices) -> _MethodGrid:
    """Arrange one method's cells, which are the rows `indices` of `columns`."""
    statuses, first = columns["status"][indices], indices[0]
    pending_count = int((statuses == "pending").sum())
    unscored = MethodScore(
        dataset=evaluation.dataset.name,
        method=columns["method"][first],
        family=columns["family"][first],
        engine=columns["engine"][first],
        status="pending" if pending_count else "skipped",
        seeds=0,
        cells=len(indices),
        failed=int(np.isin(statuses, FAILURE_STATUSES).sum()),
        pending=pending_count,
    )
    column_codes, column_ids = pd.factorize(columns["column_id"][indices])
    is_finished = ~np.isin(statuses, ["pending", "skipped"])
    finished = indices[is_finished]
    grid = np.full((len(evaluation.test_rows), len(evaluation.test_rows[0]), len(column_ids)), -1)
    grid[columns["repeat"][finished], columns["fold"][finished], column_codes[is_finished]] = finished
    # Use the configurations of the most complete repeat, on all repeats that have every fold of them.
    is_complete = (grid >= 0).all(axis=1)
    used_columns = np.flatnonzero(is_complete[is_complete.sum(axis=1).argmax()])
    repeats = np.flatnonzero(is_complete[:, used_columns].all(axis=1))
    cell_indices = np.concatenate(grid[repeats])[:, used_columns]
    codes, configs = pd.factorize(columns["unseeded_config"][cell_indices[0]])
    cell_indices = cell_indices[:, np.argsort(codes, kind="stable")]
    is_ready = (columns["status"][cell_indices] == "ok").any() or (cell_indices.size and not pending_count)
    return _MethodGrid(
        unscored, tuple(repeats) if is_ready else (), cell_indices, list(configs), np.bincount(codes)
    )


def _create_scorers(
    evaluation: DatasetEvaluation, grids: list[_MethodGrid], columns: _CellColumns, options: ReportOptions
) -> list[_BatchScorer]:
    batches = defaultdict(list)
    for grid in grids:
        if grid.repeats:
            batches[grid.unscored.family == CLASSIFIER_FAMILY, grid.repeats].append(grid)
    return [_BatchScorer(evaluation, batch, columns, options) for batch in batches.values()]


class _BatchScorer:
    """Scores the clusterers, or the classifiers, that share a dataset's splits. Batching is for speed.

    The last two axes of an array are (splits, columns), with a column for each configuration and seed or,
    once seeds are averaged, (splits, configurations). A selection has the axes (splits, methods).
    """

    def __init__(
        self,
        evaluation: DatasetEvaluation,
        grids: list[_MethodGrid],
        columns: _CellColumns,
        options: ReportOptions,
    ) -> None:
        self.dataset, self.grids, self.options = evaluation.dataset, grids, options
        self.supervised = grids[0].unscored.family == CLASSIFIER_FAMILY
        self.metric = "accuracy" if self.supervised else options.metric
        self.rule = "held-out" if self.supervised and options.select == "silhouette" else options.select
        self.test_rows = [rows for repeat in grids[0].repeats for rows in evaluation.test_rows[repeat]]
        self.fold_count = len(evaluation.test_rows[0])
        cell_indices = np.hstack([grid.cell_indices for grid in grids])
        self.cells = {name: values[cell_indices] for name, values in columns.items()}
        self.is_failed = self.cells["status"] != "ok"
        self.seed_counts = np.concatenate([grid.seed_counts for grid in grids])
        self.first_columns = np.cumsum(self.seed_counts) - self.seed_counts
        self.failure_rates = self._average_seeds(self.is_failed.astype(np.float64))
        offsets = np.cumsum([0, *(len(grid.configs) for grid in grids)]).tolist()
        self.method_slices = list(map(slice, offsets[:-1], offsets[1:], strict=True))
        self.labels = [
            np.stack([np.full(len(rows), -1) if labels is None else labels for labels in split_labels])
            for rows, split_labels in zip(self.test_rows, self.cells["labels"], strict=True)
        ]

    def tabulate_selection_scores(self) -> pd.DataFrame:
        return self._tabulate({"score": self._compute_selection_scores(self.dataset.classes)})

    def tabulate_configurations(self) -> pd.DataFrame:
        """Return the mean scores, fit time and failure rate of every configuration."""
        values = {name: self._values[name] for name in [*self.options.summary_metrics, "standalone_fit_s"]}
        return self._tabulate(values | {"failed": self.failure_rates})

    def score_selections(self, selector: CrossDatasetSelector | None) -> list[MethodScore]:
        """Return each method's score, or nothing if every fold has a single class."""
        values = self._values
        if np.isnan(values["ari"]).all():
            return []
        held_out, held_out_by = self._select_held_out(selector)
        selection = held_out if self.rule == "held-out" else self._select(self.rule, values[self.metric])
        means = {name: _average_selected(array, selection) for name, array in values.items()}
        for name in [*self.options.detailed_metrics, "v_measure"]:
            means[f"{name}_held_out"] = _average_selected(values[name], held_out)
        means |= self._compute_chance_scores(selection)
        return [
            self._build_score(
                index,
                selection[:, index],
                {name: mean[index] for name, mean in means.items()},
                held_out_by[index],
            )
            for index in range(len(self.grids))
        ]

    def _build_score(
        self, index: int, selection: Indices, means: dict[str, float], held_out_by: str
    ) -> MethodScore:
        """Build the record of the method `index`, whose configuration on each split is `selection`."""
        splits, seeds = np.arange(len(selection)), np.arange(self.seed_counts[selection].min())
        selected_cells = splits, self.first_columns[selection] + seeds[:, None]  # seeds × splits
        seed_scores = _compute_nanmean(
            self._scores[self.metric][selected_cells].reshape(-1, self.fold_count).T
        )
        failure_rates = self.failure_rates[splits, selection]
        details = [text for text in self.cells["details"][selected_cells].flat if "assigned_by" in str(text)]
        config_count = int(self._usable_masks[index].sum())
        modal_config = np.bincount(selection).argmax()
        source = StoredConfiguration(
            *(
                self.cells[name][0, self.first_columns[modal_config]]
                for name in ("run_directory", "run_method", "run_dataset", "config")
            )
        )
        deviation = np.std(seed_scores, ddof=1) if len(seed_scores) > 1 else np.nan
        return replace(
            self.grids[index].unscored,
            config=strip_seed(source.config) if self.seed_counts[modal_config] > 1 else source.config,
            clusters_found=means.pop("clusters_found"),
            too_few_clusters=means.pop("too_few_clusters"),
            standalone_fit_s=means.pop("standalone_fit_s"),
            peak_mib=means.pop("peak_mib"),
            metrics=means | {f"{self.options.metric}_sd": deviation},
            cost_basis=merge_cost_bases(self.cells["cost_basis"][selected_cells].flat),
            implementation=merge_implementations(self.cells["implementation"][selected_cells].flat),
            held_out_by=held_out_by if config_count > 1 else "",
            assigned_by=json.loads(details[0]).get("assigned_by", "") if details else "",
            status="failed" if (failure_rates == 1).all() else "partial" if failure_rates.any() else "ok",
            configs=config_count,
            seeds=len(seed_scores),
            predictions=self._collect_predictions(selection),
            source=source,
        )

    def _collect_predictions(self, selection: Indices) -> list[FoldPrediction]:
        predictions = []
        for split, config in enumerate(selection):
            start, seed_count = self.first_columns[config], int(self.seed_counts[config])
            for column in range(start, start + seed_count):
                labels = None if self.is_failed[split, column] else self.cells["labels"][split, column]
                predictions.append(
                    FoldPrediction(self.test_rows[split], labels, 1 / (seed_count * len(selection)))
                )
        return predictions

    @cached_property
    def _scores(self) -> dict[str, Floats]:
        return self._compute_scores(self.dataset.classes, METRICS)

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """Every score and cost, averaged over seeds. A failed cell has no cluster count and no cost."""
        cluster_counts = np.stack([count_clusters(labels) for labels in self.labels])
        class_counts = np.array([[len(np.unique(self.dataset.classes[rows]))] for rows in self.test_rows])
        extras = {name: self.cells[name] for name in COST_COLUMNS}
        extras |= {"clusters_found": cluster_counts, "too_few_clusters": cluster_counts < class_counts}
        values = self._scores | {
            name: np.where(self.is_failed, np.nan, array) for name, array in extras.items()
        }
        return {name: self._average_seeds(array) for name, array in values.items()}

    @cached_property
    def _usable_masks(self) -> list[NDArray[np.bool_]]:
        """For each method, the configurations that ran on some split or, if none did, all of them."""
        masks = [(self.failure_rates[:, method_slice] < 1).any(axis=0) for method_slice in self.method_slices]
        return [mask | ~mask.any() for mask in masks]

    def _select(self, rule: str, scores: Floats) -> Indices:
        if rule == "silhouette":
            silhouettes = self._average_seeds(np.nan_to_num(self.cells["silhouette"], nan=_FAILED_SILHOUETTE))
            scores = np.broadcast_to(silhouettes, scores.shape)
        selections = [
            method_slice.start
            + select_configurations(rule, scores[..., method_slice], is_usable, self.fold_count)
            for method_slice, is_usable in zip(self.method_slices, self._usable_masks, strict=True)
        ]
        return np.stack(selections, axis=-1)

    def _select_held_out(self, selector: CrossDatasetSelector | None) -> tuple[Indices, list[str]]:
        """Return the selection of the `held-out` rule, and each method's `held_out_by`."""
        if self.fold_count > 1:
            return self._select("held-out", self._values[self.metric]), [OTHER_FOLDS] * len(self.grids)
        selection, held_out_by = [], []
        for grid, method_slice, is_usable in zip(
            self.grids, self.method_slices, self._usable_masks, strict=True
        ):
            index, basis = 0, FIRST_CONFIGURATION
            if selector and len(grid.configs) > 1:
                index, basis = selector.select(
                    self.dataset.name, grid.unscored.method, grid.configs, is_usable
                )
            selection.append(method_slice.start + index)
            held_out_by.append(basis)
        return np.tile(selection, (len(self.test_rows), 1)), held_out_by

    def _compute_chance_scores(self, selection: Indices) -> dict[str, Floats]:
        """Return each method's mean scores when its rule and predictions are used on permuted classes."""
        classes = self._permute_classes()[:, None, :]
        if self.fold_count > 1 or self.rule != "held-out":  # otherwise the selection ignores these classes
            selection = self._select(self.rule, self._compute_selection_scores(classes))
        # All seeds have the same chance level, so only the first is scored.
        scores = self._compute_scores(classes, self.options.detailed_metrics, self.first_columns[selection])
        return {
            f"{name}_chance": _compute_nanmean(array.reshape(-1, len(self.grids)))
            for name, array in scores.items()
        }

    def _permute_classes(self) -> Labels:
        """Return permutations × series, shuffled within the first repeat's folds to keep them stratified.

        A series has the same permuted class in every repeat, as it has the same true class.
        """
        folds = self.test_rows[: self.fold_count]
        count = np.clip(_PERMUTED_LABEL_COUNT // sum(map(len, folds)), _MIN_PERMUTATIONS, _MAX_PERMUTATIONS)
        rng = np.random.default_rng(int(self.dataset.digest[:16], 16))
        classes = np.tile(self.dataset.classes, (count, 1))
        for rows in [*folds, np.setdiff1d(np.arange(classes.shape[1]), np.concatenate(folds))]:
            classes[:, rows] = rng.permuted(classes[:, rows], axis=1)
        return classes

    def _compute_selection_scores(self, classes: Labels) -> Floats:
        return self._average_seeds(self._compute_scores(classes, [self.metric])[self.metric])

    def _compute_scores(
        self, classes: Labels, metrics: Sequence[str], columns: Indices | None = None
    ) -> dict[str, Floats]:
        """Score `columns`, by default all, against `classes`. A failed cell scores 0."""
        by_split = []
        for split, rows in enumerate(self.test_rows):
            selected = slice(None) if columns is None else columns[..., split, :]
            scores = compute_scores(
                classes[..., rows], self.labels[split][selected], metrics, self.supervised
            )
            by_split.append([array * ~self.is_failed[split][selected] for array in scores.values()])
        return dict(zip(metrics, np.moveaxis(np.array(by_split), 0, -2), strict=True))

    def _average_seeds(self, values: Floats) -> Floats:
        if len(self.seed_counts) == values.shape[-1]:
            return values
        is_known = ~np.isnan(values)
        sums, counts = (
            np.add.reduceat(array, self.first_columns, axis=-1, dtype=np.float64)
            for array in (np.where(is_known, values, 0), is_known)
        )
        return sums / np.where(counts, counts, np.nan)

    def _tabulate(self, values: dict[str, Floats]) -> pd.DataFrame:
        """Return a row for each configuration, with the means of `values` over the splits."""
        keys = {
            "dataset": self.dataset.name,
            "method": [grid.unscored.method for grid in self.grids for _ in grid.configs],
            "config": [config for grid in self.grids for config in grid.configs],
        }
        return pd.DataFrame(keys | {name: _compute_nanmean(array) for name, array in values.items()})


def _average_selected(values: Floats, selection: Indices) -> Floats:
    return _compute_nanmean(np.take_along_axis(values, selection, axis=-1))


def _compute_nanmean(values: Floats) -> Floats:
    """Return `np.nanmean(values, axis=0)`, without its warning for a column that is all NaN."""
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)
