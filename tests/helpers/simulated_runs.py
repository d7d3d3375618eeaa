"""Runs written through the store, with simulated predictions instead of fits."""

import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.model_selection import StratifiedKFold

from tscbench.datasets.dataset import Dataset, Split
from tscbench.reporting.loading.aggregation import load_results
from tscbench.reporting.options import ReportOptions
from tscbench.results.outcome import Outcome
from tscbench.results.store import GridCell, StoredDataset, open_store

POOLED, TRAIN_TEST = 1, 0  # values of `folds`


@dataclass
class SimulatedMethod:
    """A method that labels the fraction `skill` of the series correctly, and the others at random."""

    name: str
    skill: float | Callable = 0.5  # or a function of (dataset, config index)
    family: str = "distance"
    configs: int | list = 1  # a count, or parameter dictionaries, whose "skill" overrides the method's
    seconds: float | Callable = 1.0  # or a function of the dataset
    status: str | Callable = "ok"  # or a function of (dataset, config index, split)
    error: str = "it broke"
    version: int = 1
    estimator: str | None = None  # the registered name, if it differs from `name`
    implementation: str = "tscbench"
    details: dict = field(default_factory=dict)
    display_name: str | None = None
    ablation_of: str | None = None
    outdated: str | None = None

    @property
    def grid(self):
        return (
            [{"variant": index} for index in range(self.configs)]
            if isinstance(self.configs, int)
            else self.configs
        )

    def predict(self, dataset, config, split, rng):
        skill = self.skill(dataset, config) if callable(self.skill) else self.skill
        classes = dataset.classes[split.test]
        is_correct = rng.random(len(classes)) < self.grid[config].get("skill", skill)
        labels = np.where(is_correct, classes, rng.integers(dataset.n_classes, size=len(classes)))
        return labels if self.family == "classifier" else rng.permutation(dataset.n_classes)[labels]

    def simulate_outcome(self, dataset, config, split, rng):
        status = self.status(dataset, config, split) if callable(self.status) else self.status
        if status != "ok":
            return None if status == "pending" else Outcome(status, error=self.error)
        seconds = (self.seconds(dataset) if callable(self.seconds) else self.seconds) * rng.uniform(0.9, 1.1)
        return Outcome(
            "ok",
            labels=self.predict(dataset, config, split, rng),
            fit_s=seconds / 2,
            predict_s=0.01,
            shared_s=seconds,
            standalone_fit_s=seconds,
            peak_mib=20 + 3 * seconds**0.5,
            silhouette=None if self.family == "classifier" else rng.random(),
            cost_basis="estimated",
            details=self.details,
            implementation=self.implementation,
            outdated=self.outdated,
        )


def make_status(ok_datasets, otherwise):
    """Return a `status` function that is "ok" only on the datasets named in `ok_datasets`."""
    return lambda dataset, config, split: "ok" if dataset.name in ok_datasets else otherwise


def make_decaying_skill(half_noise):
    """Return a `skill` function that halves at the noise `half_noise`, and earlier with more classes."""
    return lambda dataset, _: 1 / (1 + (dataset.factors["noise"] * dataset.n_classes / 3 / half_noise) ** 2)


def make_dataset(name, n_classes=3, n=60, seed=0, **factors):
    X = np.random.default_rng([seed, *name.encode()]).normal(size=(n, 1, 4))
    return Dataset(name, X, np.arange(n) % n_classes, factors=factors)


def make_datasets(count, **options):
    return [make_dataset(f"d{index}", **options) for index in range(count)]


def add_noisy_copies(datasets, levels):
    copies = [
        StoredDataset.from_dataset(
            make_dataset(f"{parent.name}+{level}", n=len(parent.X), noise=level), parent.name
        )
        for parent in datasets
        for level in levels
    ]
    return [*(replace(dataset, factors={"noise": 0.0}) for dataset in datasets), *copies]


def make_noise_grid(class_counts=(2, 3, 4), noises=(1, 5, 10, 20, 40), n=60):
    return [
        make_dataset(f"k{k}-noise{noise:02}", k, n, noise=noise) for k in class_counts for noise in noises
    ]


def make_splits(dataset, folds, repeats, seed):
    indices = np.arange(len(dataset.classes))
    if folds == TRAIN_TEST:
        return [Split(repeat, 0, *np.array_split(indices, 2)) for repeat in range(repeats)]
    if folds == POOLED:
        return [Split(repeat, 0, indices, indices) for repeat in range(repeats)]
    return [
        Split(repeat, fold, train, test)
        for repeat in range(repeats)
        for fold, (train, test) in enumerate(
            StratifiedKFold(folds, shuffle=True, random_state=seed + repeat).split(indices, dataset.classes)
        )
    ]


def write_run(directory, datasets, methods, folds=3, repeats=1, engine="fast", seed=0, **preprocess):
    """Write a store in which, as in a real run, each cell's outcome depends only on its key."""
    directory.mkdir(parents=True, exist_ok=True)
    protocol = {"kind": {TRAIN_TEST: "train-test", POOLED: "pooled"}.get(folds, "kfold"), "folds": folds}
    with open_store(directory, create=True) as store:
        store.start_plan(
            {
                "name": directory.name,
                "grid": "datasets: [{suite: paper}]\nmethods: {kmeans: {}}\n",
                "seed": seed,
                "engine": engine,
                "protocol": protocol | {"repeats": repeats},
                "isolated": False,
                "_replay": {"folder": "private to verify", "grid": {"preprocess": preprocess}},
                "_registered": {method.name: method.estimator or method.name for method in methods},
                "_identities": {method.name: method.estimator or method.name for method in methods},
                "display_names": {
                    method.name: method.display_name for method in methods if method.display_name
                },
                "ablations": {method.name: method.ablation_of for method in methods if method.ablation_of},
                "started": "2027-01-02T10:00:00",
                "versions": {"numpy": np.__version__},
                "machine": {"cpu": "simulated", "cores": 2},
            }
        )
        for dataset in datasets:
            splits, cells = make_splits(dataset, folds, repeats, seed), []
            for method in methods:
                for config, params in enumerate(method.grid):
                    identity = (
                        dataset.name,
                        method.name,
                        method.family,
                        engine,
                        json.dumps(params, sort_keys=True),
                    )
                    for split in splits:
                        key = repr(
                            (identity, method.version, dataset.digest, folds, seed + split.repeat, split.fold)
                        )
                        cells.append(GridCell(*identity, split.repeat, split.fold, key.encode()))
                        rng = np.random.default_rng(zlib.crc32(key.encode()))
                        if outcome := method.simulate_outcome(dataset, config, split, rng):
                            store.save_outcome(key.encode(), outcome)
            stored = dataset if isinstance(dataset, StoredDataset) else StoredDataset.from_dataset(dataset)
            store.add_to_plan(stored, splits, cells)
        store.commit()
    return directory


def load_setup_results(*directories, published=(), **options):
    (results,) = load_results(directories, ReportOptions(**options), published)
    return results
