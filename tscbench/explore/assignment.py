"""Cluster numbering, cluster centres, and the assignment of series to fitted clusters."""

import numpy as np

from tscbench.explore.model_selection import FittedModel
from tscbench.explore.progress import Progress
from tscbench.utils.arrays import Floats, Indices, Labels

_BATCH_SIZE = 2000
_MAX_MEDOID_CANDIDATES = 200


class Clusters:
    """The clusters of all series in `X`, given a `model` that was fitted on `X[fitted_indices]`.

    Attributes
    ----------
    labels : ndarray
        Each series' cluster. Clusters are numbered from 0 by decreasing size.
    distances : ndarray
        Each series' distance to its cluster's centre.
    centre_indices : ndarray
        The index in `X` of each cluster's centre, which is its medoid.
    """

    def __init__(self, model: FittedModel, X: Floats, fitted_indices: Indices, progress: Progress) -> None:
        self.model, self.fitted_indices = model, fitted_indices
        self._model_labels, fitted_labels = np.unique(model.labels, return_inverse=True)
        self._medoids = np.array([_find_medoid(model, label) for label in self._model_labels])

        labels, self.distances = np.empty(len(X), dtype=np.int64), np.empty(len(X))
        labels[fitted_indices] = fitted_labels
        centre_distances = model.compute_distances(model.inputs, self._medoids)
        self.distances[fitted_indices] = centre_distances[np.arange(len(fitted_labels)), fitted_labels]
        self.distances[fitted_indices[self._medoids]] = 0.0  # exactly, despite rounding
        remaining = np.setdiff1d(np.arange(len(X)), fitted_indices)
        labels[remaining], self.distances[remaining] = self.assign_series(X[remaining], progress)

        _, first_indices, sizes = np.unique(labels, return_index=True, return_counts=True)
        order = np.lexsort((first_indices, -sizes))
        self._model_labels, self._medoids = self._model_labels[order], self._medoids[order]
        self.centre_indices: Indices = fitted_indices[self._medoids]
        self.labels: Labels = np.argsort(order)[labels]

    @property
    def member_indices(self) -> list[Indices]:
        return [np.flatnonzero(self.labels == cluster) for cluster in range(len(self.centre_indices))]

    def assign_series(self, X: Floats, progress: Progress) -> tuple[Labels, Floats]:
        """Return the cluster of each series in `X`, and its distance to that cluster's centre."""
        labels, distances = np.empty(len(X), dtype=np.int64), np.empty(len(X))
        starts = range(0, len(X), _BATCH_SIZE)
        for start in progress.track_items(starts, "Assigning series to clusters", len(starts)):
            batch = slice(start, start + _BATCH_SIZE)
            inputs = self.model.compute_inputs(X[batch])
            centre_distances = self.model.compute_distances(inputs, self._medoids)
            is_predicted = np.asarray(self.model.estimator.predict(inputs))[:, None] == self._model_labels
            # A method may predict a label that no fitted series has; the nearest centre is used then.
            labels[batch] = np.where(
                is_predicted.any(axis=1), is_predicted.argmax(axis=1), centre_distances.argmin(axis=1)
            )
            distances[batch] = centre_distances[np.arange(len(inputs)), labels[batch]]
        return labels, distances


def _find_medoid(model: FittedModel, label: int) -> int:
    """Return the index of the member with the least total distance to a sample of the other members."""
    if hasattr(model.estimator, "medoid_indices_"):
        return model.estimator.medoid_indices_[label]
    members = np.flatnonzero(model.labels == label)
    members = np.sort(np.random.default_rng(0).permutation(members)[:_MAX_MEDOID_CANDIDATES])
    return members[model.compute_distances(model.inputs[members], members).sum(axis=0).argmin()]
