"""A grid's `preprocess` options as a scikit-learn transformer."""

from dataclasses import replace
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tscbench.datasets.options import Preprocess
from tscbench.datasets.preprocessing.fill_codes import mask_fill_codes
from tscbench.datasets.preprocessing.outliers import TypicalRange
from tscbench.datasets.preprocessing.pipeline import TIME_OPTIONS, finalise_dataset
from tscbench.datasets.raw import RawDataset
from tscbench.datasets.readers.arrays import read_arrays
from tscbench.utils.arrays import Floats
from tscbench.utils.validation import validate_options


class SeriesPreprocessor(TransformerMixin, BaseEstimator):
    """Preprocess series as a run does. `fit` learns only their shape and the range that defines outliers.

    Parameters
    ----------
    options : dict, optional
        The `preprocess` of a grid. Options that need times or drop series have no effect here.
    """

    def __init__(self, options: dict[str, Any] | None = None) -> None:
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        raw, options = self._read_input(X)
        unscaled = options.model_copy(update={"outliers": None, "normalise": False})
        series = finalise_dataset(raw, "X", unscaled).X
        self.example_ = series[:1].copy()
        self.typical_range_ = TypicalRange.from_series(series)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        raw, options = self._read_input(X)
        reference = replace(raw, series=self.example_, locate=lambda _: "the training data")
        return finalise_dataset(raw, "X", options, reference, self.typical_range_).X

    def _read_input(self, X: Any) -> tuple[RawDataset, Preprocess]:
        options = validate_options(Preprocess, (self.options or {}) | dict.fromkeys(TIME_OPTIONS))
        raw = read_arrays("the input", X)
        mask_fill_codes(raw, options.gap_values)
        return raw, options
