import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.splits import Protocol, make_splits
from tscbench.errors import InputError


def make_dataset(labels, **fields):
    return Dataset("toy", np.zeros((len(labels), 1, 4)), np.array(list(labels)), **fields)


@given(st.permutations("a" * 7 + "b" * 5 + "c" * 9), st.integers(2, 5), st.integers(0, 1000))
def test_make_splits_kfold_matches_scikit_learn(labels, folds, seed):
    splits = make_splits(make_dataset(labels), Protocol(folds=folds, repeats=2), seed)
    expected = [
        (repeat, fold, train.tolist(), test.tolist())
        for repeat in range(2)
        for fold, (train, test) in enumerate(
            StratifiedKFold(folds, shuffle=True, random_state=seed + repeat).split(labels, labels)
        )
    ]
    assert [(s.repeat, s.fold, s.train.tolist(), s.test.tolist()) for s in splits] == expected


@pytest.mark.parametrize(
    ("kind", "train", "test"), [("train-test", [0, 1, 2], [3]), ("pooled", [0, 1, 2, 3], [0, 1, 2, 3])]
)
def test_make_splits_single_split_protocols(kind, train, test):
    splits = make_splits(make_dataset("abab", n_train=3), Protocol(kind=kind, repeats=2), 0)
    assert [(s.repeat, s.train.tolist(), s.test.tolist()) for s in splits] == [
        (0, train, test),
        (1, train, test),
    ]


@pytest.mark.parametrize(
    ("dataset", "kind", "message"),
    [
        (make_dataset("a" * 12 + "bbb"), "kfold", "class 'b' has 3 series, too few for 10 folds.*folds: 3"),
        (
            make_dataset("ab" * 12, groups=np.arange(24) % 6),
            "kfold",
            "toy: class 'a' occurs in 3 groups.*folds: 3.*group: none",
        ),
        (make_dataset("aaaa"), "pooled", "needs 2 classes"),
        (make_dataset("abcd"), "pooled", "no two series share a label"),
        (make_dataset("abab"), "train-test", "NAME_TRAIN and NAME_TEST"),
        (Dataset("toy", np.zeros((4, 1, 4))), "kfold", "no labels"),
    ],
)
def test_make_splits_unsuitable_dataset_raises(dataset, kind, message):
    with pytest.raises(InputError, match=message):
        make_splits(dataset, Protocol(kind=kind), 0)


@given(st.lists(st.integers(1, 6), min_size=9, max_size=20), st.integers(0, 1000))
def test_make_splits_keeps_each_group_in_one_fold(group_sizes, seed):
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    splits = make_splits(make_dataset(groups % 3, groups=groups.astype(str)), Protocol(folds=3), seed)
    assert sorted(np.concatenate([split.test for split in splits])) == [*range(len(groups))]
    for split in splits:
        assert len(split.test) > 0
        assert set(groups[split.train]).isdisjoint(groups[split.test])
