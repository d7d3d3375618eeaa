"""Significance tests on a complete table of scores: datasets × methods, where higher is better."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scikit_posthocs
from numpy.typing import ArrayLike
from scipy import stats

from tscbench.reporting.analysis.power import MIN_DATASETS
from tscbench.utils.arrays import Floats

TIE_DECIMALS = 10  # scores that agree to this many decimals are tied, so 0.1 + 0.2 does not beat 0.3
ALL_TIED = "all tied"
_PERMUTATION_COUNT = 9999
_RESAMPLE_COUNT = 2000
_MAX_EXACT_DIFFERENCES = 200  # the exact null distribution takes cubic time


class SignedResult(NamedTuple):
    """The result of a two-sided test. The sign of `statistic` is the direction of the effect."""

    statistic: float
    p: float


@dataclass(frozen=True)
class SignificanceTest:
    """A global test of several methods, and the test of each pair."""

    name: str
    mean_ranks: pd.Series  # best first
    pairs: pd.DataFrame  # a, b, z (positive if a is better), p, p_adjusted and differ, at least
    statistic: float = math.nan
    p: float = math.nan
    note: str = ""  # why `p` is NaN

    @cached_property
    def tested_methods(self) -> list[str]:
        """The methods that are in a pair with a p-value, in rank order."""
        names = set(self.pairs.loc[self.pairs["p"].notna(), ["a", "b"]].to_numpy().flat)
        return [method for method in self.mean_ranks.index if method in names]

    @property
    def was_run(self) -> bool:
        return bool(self.tested_methods)

    def get_pair(self, method: str, other: str) -> dict[str, Any]:
        """Return the row of `pairs` for the two methods, in either order."""
        return self._rows_by_pair[frozenset((method, other))]

    def is_better(self, method: str, other: str) -> bool:
        """Return whether `method` is significantly better than `other`."""
        pair = self.get_pair(method, other)
        return bool(pair["differ"] and (pair["z"] > 0 if pair["a"] == method else pair["z"] < 0))

    def find_cliques(self) -> list[list[str]]:
        """Return the maximal sequences of methods, in rank order, within which no pair differs."""
        methods, differs = self.tested_methods, self._difference_matrix.to_numpy()
        cliques, previous_end = [], 0
        for start in range(len(methods)):
            end = max(previous_end, start + 1)
            while end < len(methods) and not differs[end, start:end].any():
                end += 1
            if end > previous_end:
                cliques.append(methods[start:end])
                previous_end = end
        return cliques

    def assign_letters(self) -> pd.Series:
        """Return letters that two methods share exactly if they do not differ. Untested methods get none."""
        letters = pd.Series(dtype=str)
        if self.was_run:
            # Verdicts replace the p-values, because they take the global test into account.
            with suppress(ValueError):  # more groups than the alphabet has letters
                letters = scikit_posthocs.compact_letter_display(1.0 - self._difference_matrix)
        return letters.str.replace(" ", "").reindex(self.mean_ranks.index, fill_value="")

    @cached_property
    def _rows_by_pair(self) -> dict[frozenset[str], Any]:
        return {frozenset((row["a"], row["b"])): row for row in self.pairs.to_dict("records")}

    @cached_property
    def _difference_matrix(self) -> pd.DataFrame:
        methods, pairs = pd.Index(self.tested_methods), self.pairs[self.pairs["differ"]]
        differs = np.zeros((len(methods), len(methods)), dtype=bool)
        differs[methods.get_indexer(pairs["a"]), methods.get_indexer(pairs["b"])] = True
        return pd.DataFrame(differs | differs.T, methods, methods)


def run_kruskal_dunn_test(scores: pd.DataFrame, alpha: float) -> SignificanceTest:
    """Run the Kruskal–Wallis test, then Dunn's two-sided test with Holm's correction."""
    scores = scores.round(TIE_DECIMALS)
    ranks = stats.rankdata(-scores.to_numpy(), axis=None).reshape(scores.shape)
    mean_ranks = pd.DataFrame(ranks, columns=scores.columns).mean()
    skip_reason = _get_skip_reason(scores)
    pairs = _list_pairs(scores.columns[:0] if skip_reason else scores.columns)
    note = skip_reason or ("" if np.ptp(ranks) else ALL_TIED)
    statistic = p = math.nan
    p_values = np.ones(len(pairs))
    if not note:  # both tests return NaN if all scores are tied
        statistic, p = stats.kruskal(*scores.to_numpy().T)
        samples = pd.DataFrame(
            {"score": scores.to_numpy().ravel(), "method": np.indices(scores.shape)[1].ravel()}
        )
        p_values = _get_upper_triangle(scikit_posthocs.posthoc_dunn(samples, "score", "method"))
    signs = np.sign(mean_ranks[pairs["b"]].to_numpy() - mean_ranks[pairs["a"]].to_numpy())
    pairs = pairs.assign(z=signs * stats.norm.isf(p_values / 2), p=p_values, p_adjusted=adjust_holm(p_values))
    pairs["differ"] = (pairs["p_adjusted"] < alpha) & (p < alpha)
    return SignificanceTest(
        "Kruskal–Wallis", mean_ranks.sort_values(kind="stable"), pairs, statistic, p, note
    )


def run_friedman_test(scores: pd.DataFrame, alpha: float, posthoc: str = "wilcoxon") -> SignificanceTest:
    """Run Friedman's test, then Wilcoxon–Holm or Nemenyi. Two methods get Wilcoxon's test alone."""
    scores = scores.round(TIE_DECIMALS)
    method_count = scores.shape[1]
    pairs = _list_pairs(scores.columns)
    differences = (scores[pairs["a"]].to_numpy() - scores[pairs["b"]].to_numpy()).T
    pairs["wins"], pairs["ties"], pairs["losses"] = count_wins_ties_losses(differences)
    skip_reason = _get_skip_reason(scores)
    if skip_reason:
        pairs["z"] = pairs["p"] = pairs["p_adjusted"] = math.nan
    elif posthoc == "nemenyi" and method_count > 2 and differences.any():
        # A dataset on which all methods tie is no evidence; Friedman's and Wilcoxon's tests ignore it too.
        untied = scores[differences.any(axis=0)]
        ranks = untied.rank(axis=1).mean()
        standard_error = math.sqrt(method_count * (method_count + 1) / (6 * len(untied)))
        pairs["z"] = (ranks[pairs["a"]].to_numpy() - ranks[pairs["b"]].to_numpy()) / standard_error
        pairs["p"] = pairs["p_adjusted"] = _get_upper_triangle(
            scikit_posthocs.posthoc_nemenyi_friedman(untied)
        )
    else:
        pairs["z"], pairs["p"] = np.array([run_wilcoxon_test(row) for row in differences]).T
        pairs["p_adjusted"] = adjust_holm(pairs["p"])
    note = skip_reason or ("" if differences.any() else ALL_TIED)
    if note:
        statistic = p = math.nan
    elif method_count == 2:
        statistic, p = pairs.loc[0, ["z", "p"]]
    else:
        statistic, p = stats.friedmanchisquare(*scores.to_numpy().T)
    pairs["differ"] = (pairs["p_adjusted"] < alpha) & (p < alpha)
    mean_ranks = scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")
    return SignificanceTest(
        "Wilcoxon" if method_count == 2 else "Friedman", mean_ranks, pairs, statistic, p, note
    )


def count_wins_ties_losses(differences: ArrayLike) -> np.ndarray:
    """Count the positive, zero and negative `differences` along their last axis."""
    signs = np.sign(np.round(np.asarray(differences, dtype=np.float64), TIE_DECIMALS))
    return np.array([(signs == sign).sum(axis=-1) for sign in (1, 0, -1)])


def run_wilcoxon_test(differences: ArrayLike) -> SignedResult:
    """Return the z and the two-sided p of the signed-rank test. Zero differences are dropped.

    p is exact, even with tied ranks, for up to `_MAX_EXACT_DIFFERENCES` nonzero differences. SciPy switches
    to the normal approximation above 13 pairs if there is any tie, and it counts zeros among those pairs.
    """
    rounded = np.round(np.asarray(differences, dtype=np.float64), TIE_DECIMALS)
    nonzero = rounded[rounded != 0]
    if not len(nonzero):
        return SignedResult(0.0, 1.0)
    ranks = stats.rankdata(np.abs(nonzero))
    z = float(np.sign(nonzero) @ ranks / math.sqrt(ranks @ ranks))
    if len(nonzero) > _MAX_EXACT_DIFFERENCES:
        return SignedResult(z, math.erfc(abs(z) / math.sqrt(2)))
    doubled_ranks = (2 * ranks).astype(int)  # tied ranks are multiples of 0.5
    smaller_sum = min(doubled_ranks[nonzero > 0].sum(), doubled_ranks[nonzero < 0].sum())
    cdf = _compute_signed_rank_cdf(tuple(np.sort(doubled_ranks).tolist()))
    return SignedResult(z, min(1.0, 2 * float(cdf[smaller_sum])))


@lru_cache(maxsize=256)
def _compute_signed_rank_cdf(ranks: tuple[int, ...]) -> Floats:
    """Return the lower half of the distribution function of the sum of a random subset of `ranks`."""
    subset_counts = np.zeros(sum(ranks) // 2 + 1)
    subset_counts[0] = 1
    for rank in ranks:
        subset_counts[rank:] += subset_counts[:-rank]  # NumPy buffers overlapping operands
    return subset_counts.cumsum() / 2.0 ** len(ranks)


def run_stratified_spearman_test(levels: pd.Series, scores: pd.Series, strata: pd.Series) -> SignedResult:
    """Correlate `levels` and `scores` by their ranks within `strata`; p is from permuting within strata."""
    rng = np.random.default_rng(0)
    observed, permuted, sums_of_squares = 0.0, np.zeros(_PERMUTATION_COUNT), np.zeros(2)
    samples = pd.DataFrame({"x": levels, "y": scores.round(TIE_DECIMALS)}).sort_index()
    for _, stratum in samples.groupby(strata, sort=False):
        x, y = (stratum.rank().to_numpy().T - (len(stratum) + 1) / 2) / len(stratum)
        observed += x @ y
        permuted += rng.permuted(np.tile(y, (_PERMUTATION_COUNT, 1)), axis=1) @ x
        sums_of_squares += x @ x, y @ y
    if not sums_of_squares.all():
        return SignedResult(0.0, 1.0)
    extreme_count = np.count_nonzero(np.abs(permuted) >= abs(observed) - 10**-TIE_DECIMALS)
    return SignedResult(
        observed / math.sqrt(sums_of_squares.prod()), (extreme_count + 1) / (_PERMUTATION_COUNT + 1)
    )


def adjust_holm(p_values: ArrayLike) -> Floats:
    """Apply Holm's step-down correction to `p_values`."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def compute_bootstrap_interval(scores: pd.DataFrame, confidence: float = 0.95) -> tuple[Floats, Floats]:
    """Return the percentile interval of each column's mean, or NaN for fewer than `MIN_DATASETS` rows."""
    row_count = len(scores)
    if row_count < MIN_DATASETS:
        return np.full(scores.shape[1], np.nan), np.full(scores.shape[1], np.nan)
    counts = np.random.default_rng(0).multinomial(
        row_count, np.full(row_count, 1 / row_count), _RESAMPLE_COUNT
    )
    # Sorting makes the result independent of the order of the rows.
    means = counts / row_count @ scores.sort_index().to_numpy()
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return low, high


def _list_pairs(methods: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(list(combinations(methods, 2)), columns=["a", "b"])


def _get_upper_triangle(matrix: pd.DataFrame) -> Floats:
    """Return the entries of a methods × methods table, in the order of `_list_pairs`."""
    return matrix.to_numpy()[np.triu_indices(len(matrix), 1)]


def _get_skip_reason(scores: pd.DataFrame) -> str:
    if scores.shape[1] < 2:
        return "needs at least 2 methods"
    return f"needs at least {MIN_DATASETS} datasets" if len(scores) < MIN_DATASETS else ""
