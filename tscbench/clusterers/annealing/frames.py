"""Visualisation of the phases that annealing finds in a sequence of images."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import eigh

from tscbench.clusterers.annealing.estimator import AnnealingClusterer
from tscbench.clusterers.annealing.problem import OUTLIER
from tscbench.utils.arrays import Floats, validate_collection

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def phase_map(model: AnnealingClusterer, frames: Any) -> Floats:
    """Embed frames in two dimensions by classical multidimensional scaling.

    Parameters
    ----------
    model : AnnealingClusterer
        A fitted model, whose distance is used.
    frames : array-like of shape (n_frames, height, width)

    Returns
    -------
    ndarray of shape (n_frames, 2)
        With `distance="cosine"`, a periodic signal lies on a circle of radius 1/2.
    """
    squared_distances = model.dissimilarities(frames) ** 2
    gram = (
        squared_distances.mean(axis=0)
        + squared_distances.mean(axis=1)[:, None]
        - squared_distances.mean()
        - squared_distances
    ) / 2
    values, vectors = eigh(gram, subset_by_index=(len(gram) - 2, len(gram) - 1))
    return (vectors * np.sqrt(values.clip(min=0)))[:, ::-1]


def plot_phases(model: AnnealingClusterer, frames: Any) -> Figure:
    """Plot the phase map beside each cluster's mean frame, with the clusters ordered by angle.

    Parameters
    ----------
    model : AnnealingClusterer
        A fitted model.
    frames : array-like of shape (n_frames, height, width)
        The frames that `model` was fitted on.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    points, labels = phase_map(model, validate_collection(frames)), model.labels_
    centroids = {
        label: points[labels == label].mean(axis=0) for label in np.unique(labels[labels != OUTLIER])
    }
    order = sorted(centroids, key=lambda label: np.arctan2(*centroids[label]))
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    map_figure, means_figure = np.ravel(np.asarray(figure.subfigures(1, 2)))

    axes = map_figure.subplots()
    for index, label in enumerate(order):
        axes.scatter(*points[labels == label].T, s=12, color=colormaps["tab10"](index % 10))
        axes.annotate(str(label), 0.8 * centroids[label], ha="center", va="center")
    if OUTLIER in labels:
        axes.scatter(*points[labels == OUTLIER].T, s=20, marker="x", color="black", label="outlier")
        map_figure.legend(loc="outside upper right")
    axes.set(aspect="equal", xlabel="MDS 1", ylabel="MDS 2", title="Frames")

    grid_size = max(1, int(np.ceil(np.sqrt(len(order)))))
    mean_frames = model.cluster_centers_[order]
    for index, label in enumerate(order):
        panel = means_figure.add_subplot(grid_size, grid_size, index + 1, xticks=[], yticks=[])
        panel.imshow(mean_frames[index], vmin=mean_frames.min(), vmax=mean_frames.max(), aspect="auto")
        panel.set_title(f"{label}: mean of {np.count_nonzero(labels == label)}", fontsize="small")
    return figure
