import itertools

import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from tscbench.reporting.analysis.power import count_required_datasets
from tscbench.reporting.analysis.statistics import (
    adjust_holm,
    compute_bootstrap_interval,
    run_friedman_test,
    run_kruskal_dunn_test,
    run_stratified_spearman_test,
    run_wilcoxon_test,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@st.composite
def draw_score_table(draw):
    """Draw integer scores, so that there are many ties, with a lead for some methods."""
    shape = draw(st.integers(3, 20)), draw(st.integers(3, 6))
    noise = np.random.default_rng(draw(st.integers(0, 999))).integers(5, size=shape)
    leads = draw(arrays(np.int64, shape[1], elements=st.integers(0, 6), fill=st.nothing()))
    return pd.DataFrame(noise + leads, columns=list("fedcba"[: shape[1]]), dtype=float)


@given(draw_score_table())
def test_kruskal_dunn_matches_scikit_posthocs_and_its_letters(scores):
    test = run_kruskal_dunn_test(scores, 0.05)
    samples = scores.melt(var_name="method", value_name="score")
    expected = scikit_posthocs.posthoc_dunn(samples, "score", "method", p_adjust="holm")
    assert test.p == pytest.approx(stats.kruskal(*scores.to_numpy().T).pvalue)
    letters = test.assign_letters()
    for pair in test.pairs.itertuples():
        assert pair.p_adjusted == pytest.approx(expected.loc[pair.a, pair.b])
        shares_letter = bool(set(letters[pair.a]) & set(letters[pair.b]))
        assert shares_letter == (pair.p_adjusted >= 0.05 or test.p >= 0.05)


def test_kruskal_dunn_matches_worked_example():
    test = run_kruskal_dunn_test(pd.DataFrame({"c": [7, 8, 9], "b": [4, 5, 6], "a": [1, 2, 3]}), 0.05)
    assert test.pairs["z"].tolist() == pytest.approx(np.array([3, 6, 3]) / np.sqrt(5))
    assert test.pairs["p"].tolist() == pytest.approx([0.1797, 0.00729, 0.1797], rel=1e-3)
    assert test.assign_letters().to_dict() == {"c": "a", "b": "ab", "a": "b"}


@given(draw_score_table())
def test_friedman_nemenyi_matches_scipy_and_scikit_posthocs(scores):
    test = run_friedman_test(scores, 0.05, "nemenyi")
    assume(not test.note)
    expected = scikit_posthocs.posthoc_nemenyi_friedman(scores[scores.nunique(axis=1) > 1])
    assert test.p == pytest.approx(stats.friedmanchisquare(*scores.to_numpy().T).pvalue)
    for pair in test.pairs.itertuples():
        assert pair.p_adjusted == pytest.approx(expected.loc[pair.a, pair.b])
        assert np.sign(pair.z) == np.sign(test.mean_ranks[pair.b] - test.mean_ranks[pair.a])
        assert pair.wins == (scores[pair.a] > scores[pair.b]).sum()
        assert pair.losses == (scores[pair.a] < scores[pair.b]).sum()


@given(st.lists(st.integers(-4, 6), min_size=1, max_size=15))
def test_wilcoxon_with_ties_matches_enumeration_of_signs(differences):
    nonzero = np.array([difference for difference in differences if difference])
    assume(len(nonzero))
    ranks = stats.rankdata(abs(nonzero))
    signed_sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
    assert run_wilcoxon_test(differences).p == pytest.approx(
        np.mean(abs(signed_sums) >= abs(np.sign(nonzero) @ ranks))
    )


@pytest.mark.parametrize(("count", "method"), [(20, "exact"), (128, "exact"), (201, "asymptotic")])
def test_wilcoxon_without_ties_matches_scipy(count, method):
    differences = np.random.default_rng(count).normal(0.2, size=count)
    assert run_wilcoxon_test(differences).p == pytest.approx(
        stats.wilcoxon(differences, method=method).pvalue
    )


@pytest.mark.parametrize(("wins", "expected"), [([1, 2, 3, 4, 5], 0.0625), ([1, 1, 1, 1], 0.125)])
def test_wilcoxon_with_few_wins_and_many_ties_is_exact(wins, expected):
    assert run_wilcoxon_test(wins + [0] * (14 - len(wins))).p == expected


@given(draw_score_table(), st.integers(1, 30), st.sampled_from(["wilcoxon", "nemenyi"]), st.integers(2, 3))
def test_friedman_p_values_are_unchanged_by_tied_datasets(scores, tie_count, posthoc, method_count):
    scores = scores.iloc[:, :method_count]
    padded = scores.reindex(range(len(scores) + tie_count), fill_value=1.0)
    expected, actual = (run_friedman_test(table, 0.05, posthoc) for table in (scores, padded))
    assert actual.p == pytest.approx(expected.p, nan_ok=True)
    pd.testing.assert_frame_equal(actual.pairs.drop(columns="ties"), expected.pairs.drop(columns="ties"))


def test_adjust_holm_matches_worked_example():
    assert adjust_holm([0.04, 0.01, 0.03, 0.005, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.6])


@pytest.mark.parametrize("dataset_count", [5, 14, 60])
def test_rank_tests_treat_rounding_error_as_tie(dataset_count):
    scores = pd.DataFrame({"a": [0.1 + 0.2] * dataset_count, "b": 0.3, "c": 0.3})
    for test in (
        run_kruskal_dunn_test(scores, 0.05),
        run_friedman_test(scores, 0.05),
        run_friedman_test(scores, 0.05, "nemenyi"),
        run_friedman_test(scores[["a", "b"]], 0.05),
    ):
        assert test.note == "all tied"
        assert set(test.assign_letters()) == {"a"}
        assert set(test.pairs["p_adjusted"]) == {1}


def test_friedman_with_two_methods_uses_wilcoxon():
    test = run_friedman_test(
        pd.DataFrame({"a": np.arange(6.0), "b": np.arange(6) * 1.1 + 1}), 0.05, "nemenyi"
    )
    assert test.name == "Wilcoxon"
    assert test.p == 2 / 2**6
    assert test.is_better("b", "a")
    assert not test.is_better("a", "b")


@pytest.mark.parametrize(
    ("shape", "missing"), [((1, 3), "datasets"), ((2, 3), "datasets"), ((9, 1), "methods")]
)
def test_rank_tests_with_too_little_data_only_rank(shape, missing):
    scores = pd.DataFrame(np.arange(np.prod(shape)).reshape(shape), columns=list("abc"[: shape[1]]))
    for test in (run_kruskal_dunn_test(scores, 0.05), run_friedman_test(scores, 0.05)):
        assert missing in test.note
        assert np.isnan(test.p)
        assert set(test.assign_letters()) == {""}
        assert test.mean_ranks.index[0] == scores.columns[-1]


@given(draw_score_table())
def test_find_cliques_contains_no_differing_pair(scores):
    test = run_friedman_test(scores, 0.05)
    order = list(test.mean_ranks.index)
    for clique in test.find_cliques():
        assert clique == order[order.index(clique[0]) :][: len(clique)]
        assert not any(test.is_better(a, b) for a, b in itertools.permutations(clique, 2))


@pytest.mark.parametrize("method_count", [2, 3, 6])
def test_count_required_datasets_is_minimal(method_count):
    dataset_count = count_required_datasets(method_count, 0.05)
    scores = pd.DataFrame(np.outer(np.arange(1, dataset_count + 1), np.arange(method_count)))
    assert run_friedman_test(scores, 0.05).pairs["differ"].all()
    assert not run_friedman_test(scores[1:], 0.05).pairs["differ"].any()


def test_stratified_spearman_with_one_stratum_matches_scipy():
    x, y = pd.Series(np.arange(6.0)), pd.Series([5.0, 3, 4, 0, 2, 1])
    expected = stats.permutation_test((y,), lambda y: np.corrcoef(x, y)[0, 1], permutation_type="pairings")
    result = run_stratified_spearman_test(x, y, pd.Series(0, x.index))
    assert result.statistic == pytest.approx(stats.spearmanr(x, y).statistic)
    assert result.p == pytest.approx(expected.pvalue, abs=0.01)


def test_bootstrap_interval_matches_scipy():
    scores = pd.DataFrame(np.random.default_rng(1).exponential(size=(40, 2)))
    expected = stats.bootstrap((scores,), np.mean, method="percentile", random_state=0).confidence_interval
    np.testing.assert_allclose(compute_bootstrap_interval(scores), expected, atol=0.04)
