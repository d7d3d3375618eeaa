"""The text summary and the HTML page of a clustering."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from tscbench.datasets.dataset import Dataset
from tscbench.datasets.loading import describe
from tscbench.explore import figures
from tscbench.explore.assignment import Clusters
from tscbench.explore.model_selection import REFIT_COUNT, REFIT_FRACTION, ModelSelection
from tscbench.plotting.html import render_page
from tscbench.plotting.style import render_figure, use_figure_style
from tscbench.utils.arrays import Labels

_TEMPLATE = Path(__file__).with_name("clusters.html")
_MIN_STABILITY = 0.6
_MAX_LISTED_MEMBERS, _MAX_LISTED_ATYPICAL, _MAX_DRAWN_ATYPICAL = 500, 20, 6


class Summary(NamedTuple):
    description: str  # of the dataset
    warnings: list[str]  # about reading, rescaling and the absence of structure
    conclusion: str
    remarks: list[str]

    @property
    def lines(self) -> list[str]:
        return [self.description, *self.warnings, self.conclusion, *self.remarks]


def summarise_clusters(
    dataset: Dataset, notes: list[str], method_name: str, selection: ModelSelection, clusters: Clusters
) -> Summary:
    """Describe the result. `notes` say how `dataset` was read and rescaled."""
    if getattr(selection.model.estimator, "structure_", None) == "none":
        notes = [*notes, f"{method_name} found no structure, so the clusters are probably arbitrary."]
    conclusion = _describe_cluster_sizes(method_name, selection, clusters)
    return Summary(describe(dataset), notes, conclusion, _list_remarks(dataset, selection, clusters))


def describe_assignment(new_dataset: Dataset, labels: Labels, clusters: Clusters) -> list[str]:
    sizes = np.bincount(labels, minlength=len(clusters.centre_indices))
    return [
        f"Assigned {', '.join(map(str, sizes))} series to these clusters, from {describe(new_dataset)}.",
        *(f"Assigned: {note}" for note in new_dataset.notes),
    ]


def _describe_cluster_sizes(method_name: str, selection: ModelSelection, clusters: Clusters) -> str:
    sizes, best, k_values = np.bincount(clusters.labels), selection.best, selection.k_values
    if len(sizes) == 1:
        return f"{method_name} put all series in one cluster."
    k_range = f", the best of k = {k_values[0]} to {k_values[-1]}" if len(k_values) > 1 else ""
    requested = f" ({best.k} were asked for)" if len(sizes) < best.k else ""
    return (
        f"{method_name} made {len(sizes)} clusters{requested} of {', '.join(map(str, sizes))} series"
        f"{k_range}: silhouette {best.silhouette:z.2f}, stability {best.stability:z.2f}."
    )


def _list_remarks(dataset: Dataset, selection: ModelSelection, clusters: Clusters) -> list[str]:
    explanation = getattr(selection.model.estimator, "explanation_", None)
    remarks = [str(explanation)] if explanation else []
    if selection.best.stability < _MIN_STABILITY:
        remarks.append("These clusters change when some series are left out, so they may be no real groups.")
    elif len(selection.k_values) > 1 and selection.best.k == selection.k_values[-1]:
        remarks.append("The best k is the largest that was tried; a wider --k may do better.")
    if len(clusters.fitted_indices) < len(clusters.labels):
        remarks.append(
            f"Fitted on {len(clusters.fitted_indices):,} series drawn at random; "
            "the others were assigned to those clusters."
        )
    if dataset.y is not None:
        ari = adjusted_rand_score(dataset.classes, clusters.labels)
        remarks.append(f"The file's labels were not used. The clusters agree with them at ARI {ari:z.2f}.")
    return remarks


def render_cluster_page(
    dataset: Dataset, is_normalised: bool, selection: ModelSelection, clusters: Clusters, summary: Summary
) -> str:
    """Return the HTML page. `is_normalised` says whether `dataset` holds normalised series."""
    labels, distances, member_indices = clusters.labels, clusters.distances, clusters.member_indices
    names = dataset.series_names.astype(str)
    overview = pd.DataFrame(
        {
            "cluster": range(len(member_indices)),
            "series": map(len, member_indices),
            "centre": names[clusters.centre_indices],
            "median_distance": [np.median(distances[indices]) for indices in member_indices],
        }
    )
    atypical = np.argsort(-distances, kind="stable")[: np.clip(len(labels) // 10, 3, _MAX_LISTED_ATYPICAL)]
    series_figures = figures.SeriesFigures(dataset, clusters, is_normalised)
    with use_figure_style():
        named_figures = {
            "centres": series_figures.draw_centres(),
            "members": series_figures.draw_members(),
            "atypical": series_figures.draw_series(atypical[:_MAX_DRAWN_ATYPICAL]),
        }
        if hasattr(selection.model.estimator, "linkage_matrix_"):
            fitted_names = names[clusters.fitted_indices].tolist()
            named_figures["dendrogram"] = figures.draw_dendrogram(clusters, fitted_names)
        if len(selection.candidates) > 1:
            named_figures["k_scores"] = figures.draw_k_scores(selection.scores, selection.best.k)
        pngs = {name: render_figure(figure) for name, figure in named_figures.items()}
        calendars = [
            (render_figure(figure), caption) for figure, caption in figures.draw_calendars(dataset, labels)
        ]
    return render_page(
        _TEMPLATE,
        f"Clusters of {dataset.name}",
        summary=summary,
        pngs=pngs,
        calendars=calendars,
        overview=overview,
        members=[(len(indices), names[indices[:_MAX_LISTED_MEMBERS]].tolist()) for indices in member_indices],
        atypical=pd.DataFrame({"id": names, "cluster": labels, "distance": distances}).iloc[atypical],
        scores=selection.scores,
        series_count=len(labels),
        fitted_count=len(clusters.fitted_indices),
        sample_size=len(selection.best.model.series),
        channel_count=dataset.shape[1],
        max_members=figures.MAX_MEMBERS,
        max_channels=figures.MAX_CHANNELS,
        max_leaves=figures.MAX_LEAVES,
        refit_count=REFIT_COUNT,
        refit_fraction=REFIT_FRACTION,
    )
