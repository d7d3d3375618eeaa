"""The views of `auto`. A view is a transform of the series and a metric on its output."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.metrics import euclidean_distances

from tscbench.clusterers.auto.convolutions import KERNEL_LENGTH, ConvolutionFeatures
from tscbench.clusterers.auto.features import (
    ROUNDING_TOLERANCE,
    RankPCA,
    centre_series,
    compute_interval_quantiles,
    compute_magnitude_spectrum,
    compute_root_spectrum,
    downsample_series,
)
from tscbench.clusterers.auto.shapelets import ShapeletFeatures
from tscbench.clusterers.denoised.denoiser import Denoiser
from tscbench.distances.elastic import Msm
from tscbench.utils.arrays import Floats, flatten_channels, z_normalise

_MAX_ALIGNED_LENGTH = 128  # longer series are downsampled before pairwise alignment
_MIN_ALIGNED_LENGTH = 5
_WINDOW = 0.2
_PATTERN_COMPONENTS = 30
_QUANTILE_COMPONENTS = 50
_SHAPELET_GROUPS = 72
_SLOPE_SHAPELET_GROUPS = 24

# In ascending order of cost per new series.
VIEW_DESCRIPTIONS = {
    "denoised": "values at the same times",
    "spectrum": "the strength of each frequency",
    "quantiles": "the spread of values in each stretch of time",
    "patterns": "how often local patterns occur",
    "texture": "local patterns before denoising",
    "shifted": "shape at the best shift, whatever the size",
    "slope_shapelets": "how closely sampled short patterns of change occur",
    "shapelets": "how closely sampled short shapes occur",
    "elastic": "changes from point to point, under local stretching",
}

Step = Callable[[Floats], Floats]
Metric = Callable[[Floats, Floats | None], Floats]  # with None, the distances within the first argument


@dataclass(frozen=True)
class View:
    """A pipeline of transform steps, the transformed anchor series, and a metric."""

    name: str
    steps: tuple[Step, ...]
    anchors: Floats
    metric: Metric = euclidean_distances

    @property
    def cost_rank(self) -> int:
        return list(VIEW_DESCRIPTIONS).index(self.name)

    def transform(self, X: Floats) -> Floats:
        for step in self.steps:
            X = step(X)
        return X

    def compute_anchor_distances(self) -> Floats:
        return self.metric(self.anchors, None)

    def add_step(self, name: str, step: Step, metric: Metric = euclidean_distances) -> View:
        """Return a new view with `step` appended."""
        return View(name, (*self.steps, step), step(self.anchors), metric)

    def add_features(self, name: str, compute_features: Step, n_components: int, half_whiten: bool) -> View:
        """Return a new view of the principal components of the ranked features."""
        view = self.add_step(name, compute_features)
        return view.add_step(name, RankPCA(view.anchors, n_components, half_whiten))


def build_denoised_view(X: Floats, denoiser: Denoiser) -> View:
    return _create_view(X, denoiser.embed)


def build_texture_view(X: Floats, denoiser: Denoiser, generator: np.random.Generator) -> View:
    raw = _create_view(X, denoiser.standardise)
    value_features = ConvolutionFeatures(raw.anchors, generator)
    difference_features = ConvolutionFeatures(np.diff(raw.anchors), generator)
    compute_features = partial(_compute_texture_features, value_features, difference_features)
    return raw.add_features("texture", compute_features, _PATTERN_COMPONENTS, half_whiten=True)


def build_views(X: Floats, denoiser: Denoiser, generator: np.random.Generator) -> list[View]:
    """Return the views that the series length allows, with `X` as anchors, omitting constant ones."""
    length = X.shape[-1]
    raw, denoised = _create_view(X, denoiser.standardise), _create_view(X, denoiser.denoise)
    # A false positive keeps one or two coefficients, and points on a line always seem to have groups.
    views = [
        build_denoised_view(X, denoiser)
        if denoiser.is_certain
        else raw.add_step("denoised", flatten_channels)
    ]
    if length >= _MIN_ALIGNED_LENGTH:
        outline = denoised.add_step("outline", _compute_outline)
        views += [
            outline.add_step("shifted", z_normalise, compute_best_shift_distances),
            outline.add_step("elastic", _compute_normalised_differences, Msm(window=_WINDOW).compute_matrix),
            raw.add_step("spectrum", compute_root_spectrum),
            raw.add_features(
                "quantiles", _compute_quantile_features, _QUANTILE_COMPONENTS, half_whiten=False
            ),
        ]
    if length > KERNEL_LENGTH:
        patterns = ConvolutionFeatures(denoised.anchors, generator)
        views += [
            denoised.add_features("patterns", patterns, _PATTERN_COMPONENTS, half_whiten=True),
            build_texture_view(X, denoiser, generator),
            _build_shapelet_view("shapelets", raw, _SHAPELET_GROUPS, generator),
            _build_shapelet_view(
                "slope_shapelets", raw.add_step("slopes", np.diff), _SLOPE_SHAPELET_GROUPS, generator
            ),
        ]
    return [
        views[0],
        *(view for view in views[1:] if np.ptp(view.anchors, axis=0).max() > ROUNDING_TOLERANCE),
    ]


def compute_best_shift_distances(X: Floats, Y: Floats | None = None) -> Floats:
    """Return the minimum Euclidean distance over circular shifts, which move all channels together."""
    if Y is not None:
        return np.sqrt(_minimise_over_shifts(X, Y, X.shape[-1]))
    half = _minimise_over_shifts(X, X, X.shape[-1] // 2 + 1)  # the transpose has the other shifts
    return np.sqrt(np.minimum(half, half.T))


def _minimise_over_shifts(X: Floats, Y: Floats, n_shifts: int) -> Floats:
    """Return the minimum squared distance over the first `n_shifts` circular shifts of `Y`."""
    rows, columns = flatten_channels(X).astype(np.float32), Y.astype(np.float32)
    max_products = np.full((len(X), len(Y)), -np.inf, dtype=np.float32)
    for shift in range(n_shifts):
        np.maximum(
            max_products, rows @ flatten_channels(np.roll(columns, shift, axis=-1)).T, out=max_products
        )
    return np.maximum(np.sum(X**2, axis=(1, 2))[:, None] + np.sum(Y**2, axis=(1, 2)) - 2 * max_products, 0)


def _build_shapelet_view(name: str, series: View, group_count: int, generator: np.random.Generator) -> View:
    features = ShapeletFeatures(series.anchors, group_count, generator)
    return series.add_features(name, features, _PATTERN_COMPONENTS, half_whiten=True)


def _create_view(X: Floats, step: Step) -> View:
    return View("denoised", (step,), step(X))


def _compute_outline(X: Floats) -> Floats:
    return centre_series(downsample_series(X, _MAX_ALIGNED_LENGTH))


def _compute_normalised_differences(outline: Floats) -> Floats:
    return z_normalise(centre_series(np.diff(outline)))


def _compute_quantile_features(X: Floats) -> Floats:
    signals = (X, np.diff(X), np.diff(X, 2), compute_magnitude_spectrum(X))
    return np.hstack([compute_interval_quantiles(signal) for signal in signals])


def _compute_texture_features(value_features: Step, difference_features: Step, X: Floats) -> Floats:
    return np.hstack([value_features(X), difference_features(np.diff(X))])
