"""A run's selected configuration as a scikit-learn pipeline, for `Report.make_estimator`."""

from pathlib import Path

from sklearn.pipeline import Pipeline

from tscbench.benchmark.source_directory import load_estimator
from tscbench.datasets.transformer import SeriesPreprocessor
from tscbench.results.store import open_store


def build_estimator(run_directory: Path, method: str, dataset: str, config: str) -> Pipeline:
    """Return an unfitted pipeline with the steps `preprocess` and `estimator`.

    `config` is the JSON text of one of the run's configurations of `method`. As in the run's first repeat,
    `n_clusters` is the number of classes in `dataset` and `random_state` is the grid's seed, unless `config`
    sets them.
    """
    with open_store(run_directory) as store:
        stored_dataset = next(stored for stored in store.read_datasets() if stored.name == dataset)
        preprocessing = stored_dataset.preprocessing or store.read_preprocessing()
        seed = store.read_provenance()["seed"]
    estimator = load_estimator(run_directory, method, config, stored_dataset.n_classes, seed)
    return Pipeline([("preprocess", SeriesPreprocessor(preprocessing)), ("estimator", estimator)])
