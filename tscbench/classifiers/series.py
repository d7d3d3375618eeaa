"""Classifiers that are fitted on the series directly, with no precomputed representation."""

import io
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_random_state

from tscbench.contract.estimator import SeriesClassifier
from tscbench.errors import InputError
from tscbench.representations.feature_table import require_length, require_magnitude
from tscbench.utils.aeon_networks import enable_aeon_networks
from tscbench.utils.arrays import Floats, Labels

AlphabetSize = Annotated[int, Field(ge=2, le=16)]
# Trees and networks convert their inputs to float32.
_MAX_MAGNITUDE = 1e30


class TimeSeriesForest(SeriesClassifier):
    """aeon's `TimeSeriesForestClassifier`, grown incrementally so that one fit yields every forest size."""

    snapshot_parameter = "n_estimators"

    def __init__(self, n_estimators: PositiveInt = 200, random_state: int | None = None) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _fit_snapshots(self, X: Floats, y: Labels, checkpoints: Sequence[int]) -> Iterator[None]:
        from aeon.classification.interval_based import TimeSeriesForestClassifier

        require_length(X, "time_series_forest")
        require_magnitude(X, "time_series_forest", _MAX_MAGNITUDE)
        generator = check_random_state(
            self.random_state
        )  # shared, so the trees get the seeds of a single fit
        self._forests: list[TimeSeriesForestClassifier] = []
        for start, stop in pairwise([0, *checkpoints]):
            if stop > start:
                forest = TimeSeriesForestClassifier(n_estimators=stop - start, random_state=generator)
                self._forests.append(forest.fit(X, y))
            yield

    def _predict(self, X: Floats) -> Labels:
        votes = np.sum([forest.predict_proba(X) * forest.n_estimators for forest in self._forests], axis=0)
        return votes.round(9).argmax(axis=1)  # rounding errors must not break ties


class Weasel(SeriesClassifier):
    """aeon's `WEASEL`: ridge regression on counts of Fourier words."""

    def __init__(
        self, window_inc: PositiveInt = 2, alphabet_size: AlphabetSize = 4, random_state: int | None = None
    ) -> None:
        self.window_inc = window_inc
        self.alphabet_size = alphabet_size
        self.random_state = random_state

    def _fit(self, X: Floats, y: Labels) -> None:
        from aeon.classification.dictionary_based import WEASEL

        require_length(X, "weasel")
        require_magnitude(X, "weasel", _MAX_MAGNITUDE)
        if X.shape[1] > 1:
            raise InputError(f"weasel takes one channel; these series have {X.shape[1]}")
        try:
            self._weasel = WEASEL(**self.get_params()).fit(X, y)
        except ValueError as error:
            if "0 feature(s)" not in str(error):
                raise
            # No word passed the chi-squared test. That is expected in heavy noise, so it is not a failure.
            self._weasel = DummyClassifier(strategy="most_frequent").fit(X, y)

    def _predict(self, X: Floats) -> Labels:
        return self._weasel.predict(X)


class TimeCNN(SeriesClassifier):
    """aeon's `TimeCNNClassifier`, with its checkpoints in a temporary directory."""

    def __init__(self, n_epochs: PositiveInt = 2000, random_state: int | None = None) -> None:
        self.n_epochs = n_epochs
        self.random_state = random_state

    def _fit(self, X: Floats, y: Labels) -> None:
        from aeon.classification.deep_learning import TimeCNNClassifier

        enable_aeon_networks()
        require_length(X, "cnn")
        require_magnitude(X, "cnn", _MAX_MAGNITUDE)
        with TemporaryDirectory(prefix="tscbench-") as directory:
            self._network = TimeCNNClassifier(file_path=directory + os.sep, **self.get_params()).fit(X, y)

    def _predict(self, X: Floats) -> Labels:
        with redirect_stdout(io.StringIO()):  # Keras draws a progress bar
            return self._network.predict(X)


class NaiveClassifier(SeriesClassifier):
    """Predicts random classes, with equal ("uniform") or training-set ("stratified") probabilities."""

    def __init__(
        self, strategy: Literal["uniform", "stratified"] = "uniform", random_state: int | None = None
    ) -> None:
        self.strategy = strategy
        self.random_state = random_state

    def _fit(self, X: Floats, y: Labels) -> None:
        self._dummy = DummyClassifier(strategy=self.strategy).fit(X, y)

    def _predict(self, X: Floats) -> Labels:
        # Stratified folds order their classes identically, so a fixed seed would give every fold the same
        # score. Seeding with a checksum of `X` makes the folds independent.
        seed = None if self.random_state is None else zlib.crc32(X.data, self.random_state)
        return self._dummy.set_params(random_state=seed).predict(X)
