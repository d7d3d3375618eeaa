"""Quality metrics, computed from contingency tables for many predictions at once.

The values equal scikit-learn's, with these conventions:

- Series labelled as noise (−1) form one more column of the table, which is never matched to a class.
- Precision, recall, F1 and Jaccard are unweighted means over the classes present in the split.
- A split with a single class scores NaN.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.special import entr, gammaln

from tscbench.utils.arrays import Floats, Labels

PARTITION_METRICS = (
    *("ari", "rand", "mutual_info", "nmi", "ami"),
    *("fowlkes_mallows", "homogeneity", "completeness", "v_measure"),
)
MATCHED_METRICS = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "jaccard", "kappa", "mcc")
METRICS = PARTITION_METRICS + MATCHED_METRICS
METRIC_ALIASES = {
    alias: metric
    for metric, aliases in {
        "ari": "adjusted_rand adjusted_rand_index adjusted_rand_score",
        "rand": "ri rand_index",
        "mutual_info": "mi mutual_information",
        "nmi": "normalized_mutual_info normalized_mutual_information normalised_mutual_information",
        "ami": "adjusted_mutual_info adjusted_mutual_information",
        "accuracy": "acc clacc cl_acc clustering_accuracy",
        "balanced_accuracy": "balacc bal_acc",
    }.items()
    for alias in aliases.split()
}
FAILED_LABEL = -2  # stands for the labels of a failed fit; −1 is noise
_MAX_BATCH_ENTRIES = 2**20


def compute_scores(
    classes: Labels, predictions: Labels, metrics: Sequence[str] = METRICS, supervised: bool = False
) -> dict[str, Floats]:
    """Score `predictions` against `classes`, which count from 0.

    The last axis of both runs over the series. The other axes broadcast, and give the shape of each result.
    Unless `supervised` is true, clusters are matched to classes by the Hungarian method.
    """
    class_rows, columns = (labels.reshape(-1, labels.shape[-1]) for labels in (classes, predictions))
    class_index, prediction_index = np.broadcast_arrays(
        np.arange(len(class_rows)).reshape(classes.shape[:-1]),
        np.arange(len(columns)).reshape(predictions.shape[:-1]),
    )
    columns = np.maximum(columns, -1) + 1 if supervised else _number_by_appearance(columns)
    column_count = int(columns.max()) + 1
    class_count = max(int(class_rows.max()) + 1, column_count - 1 if supervised else 0)
    table_size = class_count * column_count
    batch_size = max(1, _MAX_BATCH_ENTRIES // max(table_size, columns.shape[1]))
    scores = {metric: np.empty(class_index.shape) for metric in metrics}
    for start in range(0, class_index.size, batch_size):
        batch = slice(start, start + batch_size)
        entries = class_rows[class_index.flat[batch]] * column_count + columns[prediction_index.flat[batch]]
        entries += np.arange(len(entries))[:, None] * table_size
        counts = np.bincount(entries.ravel(), minlength=len(entries) * table_size)
        tables = _ContingencyTables(counts.reshape(-1, class_count, column_count), supervised)
        for metric, values in scores.items():
            values.flat[batch] = tables.compute_metric(metric)
    return scores


def compute_resampled_scores(
    classes: Labels, labels: Labels, multiplicities: NDArray[np.integer], metric: str
) -> Floats:
    """Score one clustering on each resample, in which series `i` occurs `multiplicities[i, resample]` times.

    AMI keeps the chance level of the original sample, because recomputing it would dominate the cost.
    """
    if metric == "ami":
        original = compute_scores(classes, labels, ["ami", "nmi"])
        slope = (1 - original["ami"]) / (1 - original["nmi"]) if original["nmi"] < 1 - 1e-12 else 1
        return 1 - slope * (1 - compute_resampled_scores(classes, labels, multiplicities, "nmi"))
    columns = _number_by_appearance(labels[None])[0]
    series_count, resample_count = multiplicities.shape
    class_count, column_count = int(classes.max()) + 1, int(columns.max()) + 1
    membership = csr_array(
        (np.ones(series_count), (classes * column_count + columns, np.arange(series_count))),
        shape=(class_count * column_count, series_count),
    )
    batch_size = max(1, _MAX_BATCH_ENTRIES // max(membership.shape))
    scores = np.empty(resample_count)
    for start in range(0, resample_count, batch_size):
        batch = slice(start, start + batch_size)
        counts = (membership @ multiplicities[:, batch]).T.reshape(-1, class_count, column_count)
        scores[batch] = _ContingencyTables(counts).compute_metric(metric)
    return scores


def match_clusters(classes: Labels, labels: Labels, class_count: int) -> Labels:
    """Replace each cluster label by the class that accuracy matches the cluster to.

    Noise stays −1. Unmatched clusters are numbered from `class_count`, largest first.
    """
    columns = _number_by_appearance(labels[None])[0]
    counts = np.zeros((class_count, columns.max() + 1))
    np.add.at(counts, (classes, columns), 1)
    cluster_sizes = counts.sum(axis=0)
    matched_classes, matched_columns = _match_columns(counts, counts.sum(axis=1), cluster_sizes)
    unmatched = np.setdiff1d(np.arange(1, counts.shape[1]), matched_columns)
    unmatched = unmatched[np.argsort(-cluster_sizes[unmatched], kind="stable")]
    new_labels = np.full(counts.shape[1], -1)
    new_labels[matched_columns] = matched_classes
    new_labels[unmatched] = class_count + np.arange(len(unmatched))
    return new_labels[columns]


def format_matched_label(label: int, class_names: Sequence[str]) -> str:
    """Return the name of a label from `match_clusters`: a class name, "extra N", "noise" or "failed"."""
    if 0 <= label < len(class_names):
        return class_names[label]
    name = {-1: "noise", FAILED_LABEL: "failed"}.get(label, f"extra {label - len(class_names) + 1}")
    # A class can have one of these names too, such as "failed" among machine conditions.
    return f"({name})" if name in class_names else name


def count_clusters(predictions: Labels) -> Labels:
    """Return the number of clusters in each row of `predictions`, not counting noise."""
    return _number_by_appearance(predictions).max(axis=1)


def _number_by_appearance(predictions: Labels) -> Labels:
    """Relabel noise as 0 and clusters as 1, 2, ..., so that ties in matching ignore the original labels."""
    positions = np.arange(predictions.shape[1])
    rows = np.arange(len(predictions))[:, None]
    order = np.argsort(predictions, axis=1, kind="stable")
    ordered = predictions[rows, order]
    starts_run = np.ones(predictions.shape, dtype=bool)
    starts_run[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    first_member = np.empty_like(order)
    first_member[rows, order] = order[rows, np.maximum.accumulate(starts_run * positions, axis=1)]
    clustered = predictions >= 0
    return np.cumsum((first_member == positions) & clustered, axis=1)[rows, first_member] * clustered


def _match_columns(counts: Floats, class_sizes: Floats, cluster_sizes: Floats) -> tuple[Labels, Labels]:
    """Return the rows and columns of a maximum matching between the non-empty classes and clusters."""
    present, clusters = class_sizes.nonzero()[0], cluster_sizes[1:].nonzero()[0] + 1
    rows, columns = linear_sum_assignment(counts.take(present, 0).take(clusters, 1), maximize=True)
    return present[rows], clusters[columns]


class _ContingencyTables:
    """A stack of class × cluster counts, whose column 0 is noise. Each metric is the method of that name."""

    def __init__(self, counts: NDArray[np.number], supervised: bool = False) -> None:
        self.counts = np.ascontiguousarray(counts, dtype=np.float64)
        self.supervised = supervised
        self.class_sizes = np.einsum("tck->tc", self.counts)
        self.cluster_sizes = np.einsum("tck->tk", self.counts)
        self.n = np.maximum(np.einsum("tc->t", self.class_sizes), 1)  # a resample can be empty
        self.class_counts = np.count_nonzero(self.class_sizes, axis=1)

    def compute_metric(self, metric: str) -> Floats:
        return np.where(self.class_counts > 1, getattr(self, metric)(), np.nan)

    @cached_property
    def _pair_counts(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Ordered pairs of series in the same class and cluster, same class, same cluster, and in total."""
        same_both, same_class, same_cluster = (
            _sum_squares(sizes) - self.n for sizes in (self.counts, self.class_sizes, self.cluster_sizes)
        )
        return same_both, same_class, same_cluster, self.n * (self.n - 1)

    def ari(self) -> Floats:
        same_both, same_class, same_cluster, total = self._pair_counts
        denominator = same_class * (total - same_cluster) + same_cluster * (total - same_class)
        return _divide(2 * (same_both * total - same_class * same_cluster), denominator, default=1)

    def rand(self) -> Floats:
        same_both, same_class, same_cluster, total = self._pair_counts
        return _divide(total - same_class - same_cluster + 2 * same_both, total, default=1)

    def fowlkes_mallows(self) -> Floats:
        same_both, same_class, same_cluster, _ = self._pair_counts
        return _divide(same_both, np.sqrt(same_class * same_cluster))

    @cached_property
    def _information(self) -> tuple[Floats, Floats, Floats]:
        """The mutual information, the class entropy and the cluster entropy, in nats."""
        joint_entropy, class_entropy, cluster_entropy = (
            entr(sizes.reshape(len(sizes), -1) / self.n[:, None]).sum(axis=1)
            for sizes in (self.counts, self.class_sizes, self.cluster_sizes)
        )
        mutual = np.minimum(
            class_entropy + cluster_entropy - joint_entropy, np.minimum(class_entropy, cluster_entropy)
        )
        return np.where(mutual < 1e-14, 0, mutual), class_entropy, cluster_entropy

    def mutual_info(self) -> Floats:
        return self._information[0]

    def homogeneity(self) -> Floats:
        mutual, class_entropy, _ = self._information
        return _divide(mutual, class_entropy, default=1)

    def completeness(self) -> Floats:
        mutual, _, cluster_entropy = self._information
        return _divide(mutual, cluster_entropy, default=1)

    def v_measure(self) -> Floats:
        mutual, class_entropy, cluster_entropy = self._information
        return _divide(2 * mutual, class_entropy + cluster_entropy, default=1)

    nmi = v_measure

    def ami(self) -> Floats:
        """Unlike the other metrics, this requires the same number of series in every table."""
        mutual, class_entropy, cluster_entropy = self._information
        series_count = float(self.n[0])
        class_sizes, class_index = np.unique(self.class_sizes, return_inverse=True)
        cluster_sizes, cluster_index = np.unique(self.cluster_sizes, return_inverse=True)
        terms = np.array(
            [
                [_compute_expected_information(series_count, a, b) for b in cluster_sizes.tolist()]
                for a in class_sizes.tolist()
            ]
        )
        expected = terms[class_index[:, :, None], cluster_index[:, None, :]].sum(axis=(1, 2))
        denominator = (class_entropy + cluster_entropy) / 2 - expected
        return _divide(mutual - expected, np.where(denominator < 1e-12, 0, denominator), default=1)

    @cached_property
    def _matched_counts(self) -> tuple[Floats, Floats]:
        """For each class, the number of true positives and the number of series predicted as that class."""
        columns = np.zeros(self.class_sizes.shape, dtype=np.int64)
        if self.supervised:
            label_count = self.counts.shape[2] - 1
            columns[:, :label_count] = np.arange(1, label_count + 1)
        else:
            matches = map(_match_columns, self.counts, self.class_sizes, self.cluster_sizes, strict=True)
            for table_columns, (matched_classes, matched_columns) in zip(columns, matches, strict=True):
                table_columns[matched_classes] = matched_columns
        is_matched = columns > 0
        true_positives = np.take_along_axis(self.counts, columns[:, :, None], axis=2)[:, :, 0]
        predicted = np.take_along_axis(self.cluster_sizes, columns, axis=1)
        return true_positives * is_matched, predicted * is_matched

    def _average_over_classes(self, numerator: Floats, denominator: Floats) -> Floats:
        # A class absent from the split has no true positives, so it adds nothing to the sum.
        return _divide(_divide(numerator, denominator).sum(axis=1), self.class_counts)

    def accuracy(self) -> Floats:
        return self._matched_counts[0].sum(axis=1) / self.n

    def recall(self) -> Floats:
        return self._average_over_classes(self._matched_counts[0], self.class_sizes)

    balanced_accuracy = recall

    def precision(self) -> Floats:
        return self._average_over_classes(*self._matched_counts)

    def f1(self) -> Floats:
        true_positives, predicted = self._matched_counts
        return self._average_over_classes(2 * true_positives, predicted + self.class_sizes)

    def jaccard(self) -> Floats:
        true_positives, predicted = self._matched_counts
        return self._average_over_classes(true_positives, predicted + self.class_sizes - true_positives)

    def kappa(self) -> Floats:
        true_positives, predicted = self._matched_counts
        chance_agreement = (predicted * self.class_sizes).sum(axis=1)
        return _divide(self.n * true_positives.sum(axis=1) - chance_agreement, self.n**2 - chance_agreement)

    def mcc(self) -> Floats:
        true_positives, predicted = self._matched_counts
        unmatched = self.n - predicted.sum(axis=1)
        covariance = self.n * true_positives.sum(axis=1) - (predicted * self.class_sizes).sum(axis=1)
        predicted_variance = self.n**2 - _sum_squares(predicted) - unmatched**2
        class_variance = self.n**2 - _sum_squares(self.class_sizes)
        return _divide(covariance, np.sqrt(predicted_variance * class_variance))


@lru_cache(maxsize=2**16)
def _compute_expected_information(n: float, class_size: float, cluster_size: float) -> float:
    """Return one table entry's term of the expected mutual information (Vinh, Epps and Bailey, 2010)."""
    overlap = np.arange(max(1, class_size + cluster_size - n), min(class_size, cluster_size) + 1)
    log_probability = (
        _compute_log_binomial(class_size, overlap)
        + _compute_log_binomial(n - class_size, cluster_size - overlap)
        - _compute_log_binomial(n, cluster_size)
    )
    return float(overlap / n * np.log(n * overlap / (class_size * cluster_size)) @ np.exp(log_probability))


def _compute_log_binomial(n: float, k: Floats | float) -> Floats:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _sum_squares(stack: Floats) -> Floats:
    rows = stack.reshape(len(stack), -1)
    return np.einsum("ij,ij->i", rows, rows)


def _divide(numerator: Floats, denominator: ArrayLike, default: float = 0) -> Floats:
    """Divide elementwise, with `default` where `denominator` is 0."""
    is_defined = np.not_equal(denominator, 0)
    return np.divide(numerator, denominator, out=np.full(numerator.shape, float(default)), where=is_defined)
