"""The table of true classes against predicted clusters."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tscbench.reporting.records import FoldPrediction
from tscbench.results.metrics import FAILED_LABEL, format_matched_label, match_clusters
from tscbench.results.store import StoredDataset


def count_confusion(
    dataset: StoredDataset, predictions: Sequence[FoldPrediction], supervised: bool
) -> pd.DataFrame:
    """Return the non-zero counts of one method's series by true class and cluster, in class order.

    In each fold, clusters are matched to classes as for accuracy, and named after their class. A series that
    is scored in several repeats is shared between them, so the counts sum to the number of scored series.
    """
    series_weights = np.zeros(len(dataset.classes))
    for prediction in predictions:
        series_weights[prediction.rows] += prediction.weight
    counts: dict[tuple[int, int], float] = defaultdict(float)
    for rows, labels, weight in predictions:
        classes = dataset.classes[rows]
        if labels is None:
            labels = np.full(len(rows), FAILED_LABEL)
        elif not supervised:
            labels = match_clusters(classes, labels, dataset.n_classes)
        entries, inverse = np.unique(labels * dataset.n_classes + classes, return_inverse=True)
        shares = np.bincount(inverse, weight / series_weights[rows])
        for entry, share in zip(entries.tolist(), shares.tolist(), strict=True):
            counts[entry % dataset.n_classes, entry // dataset.n_classes] += share
    class_names = dataset.class_names or [str(index) for index in range(dataset.n_classes)]
    keys = sorted(counts, key=lambda key: (key[0], key[1] < 0, abs(key[1])))
    return pd.DataFrame(
        {
            "class": [class_names[index] for index, _ in keys],
            "cluster": [format_matched_label(label, class_names) for _, label in keys],
            "count": [round(counts[key], 9) for key in keys],
        }
    )
