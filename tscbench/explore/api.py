"""`cluster_file`: load series, cluster them, and write their labels and a page of figures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from tscbench.contract.building import (
    ParameterError,
    build_estimator,
    check_estimator,
    get_parameters,
    load_builder,
)
from tscbench.contract.method import Method, Params
from tscbench.datasets.dataset import Dataset
from tscbench.datasets.diagnostics import pop_outlier_option
from tscbench.datasets.loading import Data, load_dataset, load_like
from tscbench.errors import InputError
from tscbench.explore.assignment import Clusters
from tscbench.explore.model_selection import EstimatorFactory, select_model
from tscbench.explore.preprocessing import Preprocessor
from tscbench.explore.progress import Progress
from tscbench.explore.report import describe_assignment, render_cluster_page, summarise_clusters
from tscbench.plugins.parameters import import_user_code, resolve_parameters
from tscbench.registry import get_method
from tscbench.utils.arrays import Floats, Labels
from tscbench.utils.extras import check_extra
from tscbench.utils.files import write_csv
from tscbench.utils.outputs import OutputDirectory

MAX_CLUSTERS = 100
_LABELS_FILE, _ASSIGNED_FILE, _PAGE_FILE = "labels.csv", "assigned.csv", "index.html"
_RESERVED_PARAMETER_FLAGS = {"n_clusters": "--k", "random_state": "--seed"}
# These replace a method's own defaults. Without scaling, the feature with the largest unit dominates.
_DEFAULT_PARAMS = {"n_jobs": -1, "scale_features": True}


@dataclass(frozen=True, eq=False)
class ClusterResult:
    """The result of `cluster_file`.

    Attributes
    ----------
    k : int
        The selected number of clusters.
    labels : ndarray
        Each series' cluster. Clusters are numbered from 0 by decreasing size.
    table : DataFrame
        The content of labels.csv: `id`, `cluster` and `distance` to the cluster's centre.
    assigned : DataFrame or None
        The content of assigned.csv, if `assign` was provided.
    scores : DataFrame
        `clusters_found`, `silhouette`, `separation`, `stability` and `score` for each `k` that was tried.
    findings : list of str
        The lines of `summary` that describe the data and the clusters.
    labels_file, page : Path
        The paths of labels.csv and index.html.
    """

    k: int
    labels: Labels
    table: pd.DataFrame
    assigned: pd.DataFrame | None
    scores: pd.DataFrame
    findings: list[str]
    labels_file: Path
    page: Path
    _dataset: Dataset = field(repr=False)
    _preprocessor: Preprocessor = field(repr=False)
    _clusters: Clusters = field(repr=False)
    _read_options: dict[str, Any] = field(repr=False)

    def predict(self, data: Data) -> pd.DataFrame:
        """Assign new series to the clusters.

        Parameters
        ----------
        data : str, Path or DataFrame
            The new series. They are read and preprocessed in the same way as the clustered series.

        Returns
        -------
        DataFrame
            The columns of `table`, with a row for each new series.
        """
        dataset = self._preprocessor.transform(load_like(self._dataset, data, **self._read_options))
        return _make_label_table(dataset, *self._clusters.assign_series(dataset.X, Progress()))

    @property
    def summary(self) -> str:
        """The text that the command prints."""
        assigned = [] if self.assigned is None else [f"New:    {self.labels_file.with_name(_ASSIGNED_FILE)}"]
        return "\n".join([*self.findings, f"Labels: {self.labels_file}", *assigned, f"Page:   {self.page}"])


def cluster_file(
    path: Data,
    k: str | int = "2..8",
    method: str = "auto",
    out: str | Path = "clusters",
    seed: int = 123,
    *,
    params: Mapping[str, Any] | None = None,
    assign: Data | None = None,
    normalise: bool | None = None,
    progress: Progress | None = None,
    **read_options: Any,
) -> ClusterResult:
    """Cluster the series of a file or a DataFrame, and write their labels and a page of figures.

    Parameters
    ----------
    path : str, Path or DataFrame
        The series, in any form that `load_dataset` accepts.
    k : int or str
        The number of clusters, or a range such as "2..8" from which to select it.
    method : str
        A clusterer that `tscbench methods` lists.
    out : str or Path
        The output directory.
    seed : int
        The seed of the samples and of the method.
    params : mapping, optional
        The method's parameters. A name that the method does not accept is passed to its distance.
    assign : str, Path or DataFrame, optional
        New series to assign to the same clusters.
    normalise : bool, optional
        Whether to z-normalise each series. By default, that depends on how much their magnitudes differ.
    progress : Progress, optional
        Receives progress reports. By default nothing is printed.
    **read_options
        The options of `load_dataset`, which apply to both `path` and `assign`.

    Returns
    -------
    ClusterResult

    Raises
    ------
    InputError
        If the data or an argument is invalid, or an output would replace a file of the user's.
    """
    k_values = _parse_k_range(str(k))
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed must be from 0 to {2**32 - 1}, got {seed}")
    output_directory, progress, record = Path(out), progress or Progress(), get_method(method)
    interpolate_outliers = pop_outlier_option(read_options)
    file_names = [_LABELS_FILE, _PAGE_FILE] + ([] if assign is None else [_ASSIGNED_FILE])
    # Methods use the cores through `n_jobs`. BLAS and OpenMP threads would change the rounding and slow
    # small fits, so only networks get them.
    thread_limit = None if record.extra else 1
    with progress.activate(), import_user_code(params or {}), threadpool_limits(thread_limit):
        factory = _make_estimator_factory(record, params or {})
        dataset = load_dataset(path, **read_options)
        new_dataset = None if assign is None else load_like(dataset, assign, **read_options)
        if reason := record.get_skip_reason(dataset.shape):
            raise InputError(f"{dataset.name}: {reason}; choose another --method")
        input_files = dataset.files + (new_dataset.files if new_dataset else ())
        outputs = OutputDirectory(output_directory, "cluster", file_names, inputs=input_files)

        preprocessor = Preprocessor(dataset, normalise, interpolate_outliers)
        preprocessed = preprocessor.transform(dataset)
        selection = select_model(factory, preprocessed.X, k_values, seed, progress, dataset.name)
        clusters = Clusters(selection.model, preprocessed.X, selection.fitted_indices, progress)
        notes = [*preprocessed.notes, *preprocessor.notes]
        summary = summarise_clusters(dataset, notes, method, selection, clusters)
        tables = {_LABELS_FILE: _make_label_table(dataset, clusters.labels, clusters.distances)}

        if new_dataset is not None:
            new_dataset = preprocessor.transform(new_dataset)
            labels, distances = clusters.assign_series(new_dataset.X, progress)
            tables[_ASSIGNED_FILE] = _make_label_table(new_dataset, labels, distances)
            summary = summary._replace(
                remarks=[*summary.remarks, *describe_assignment(new_dataset, labels, clusters)]
            )
        is_normalised = preprocessor.normalised_unit is not None
        page = render_cluster_page(preprocessed, is_normalised, selection, clusters, summary)

    for name, table in tables.items():
        with outputs.stage_file(name) as temporary_path:
            write_csv(table, temporary_path)
    outputs.write_file(_PAGE_FILE, page)
    outputs.remove_stale_files(file_names)  # an earlier assigned.csv refers to other clusters
    return ClusterResult(
        k=selection.best.k,
        labels=clusters.labels,
        table=tables[_LABELS_FILE],
        assigned=tables.get(_ASSIGNED_FILE),
        scores=selection.scores,
        findings=summary.lines,
        labels_file=output_directory / _LABELS_FILE,
        page=output_directory / _PAGE_FILE,
        _dataset=dataset,
        _preprocessor=preprocessor,
        _clusters=clusters,
        _read_options=read_options,
    )


def _parse_k_range(text: str) -> list[int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:(?:\.\.|-)\s*(\d{1,9})\s*)?", text)
    if not match:
        raise InputError(f"--k takes a number such as 3 or a range such as 2..8, got '{text}'")
    low, high = int(match[1]), int(match[2] or match[1])
    if not 2 <= low <= high <= MAX_CLUSTERS:
        raise InputError(f"--k must lie from 2 to {MAX_CLUSTERS}, the lower number first; got '{text}'")
    return list(range(low, high + 1))


def _make_estimator_factory(method: Method, params: Mapping[str, Any]) -> EstimatorFactory:
    """Validate `params`, and return a function that builds the clusterer for a k and a seed."""
    if method.supervised:
        raise InputError(
            f"{method.name} is a classifier and needs labels; `tscbench methods` lists the clusterers"
        )
    check_extra(method.extra, method.name)
    for name, flag in _RESERVED_PARAMETER_FLAGS.items():
        if name in params:
            raise InputError(f"{name} is set by {flag}, not by --param")
    if params.get("distance") == "precomputed":
        raise InputError("--param distance: cluster reads series, not a precomputed matrix")
    accepted = [
        name for name in get_parameters(load_builder(method, "fast")) if name not in _RESERVED_PARAMETER_FLAGS
    ]
    unknown = [name for name in params if name not in accepted]
    settings = {name: value for name, value in _DEFAULT_PARAMS.items() if name in method.defaults} | dict(
        params
    )
    if "distance_params" in accepted:
        settings = _nest_distance_params(settings, unknown)
    try:
        resolved = resolve_parameters(method, "fast", settings)
        check_estimator(build_estimator(method, "fast", resolved, 2, 0), method.name)
    except InputError as error:
        if isinstance(error, ParameterError) and "distance" in unknown:
            raise InputError(
                f"{method.name} takes no distance; --method kmedoids or agglomerative does"
            ) from None
        hint = f". The parameters of {method.name} itself are {', '.join(accepted)}" if unknown else ""
        raise InputError(f"--param {error}{hint}" if params else str(error)) from None
    return lambda n_clusters, seed: build_estimator(method, "fast", resolved, n_clusters, seed)


def _nest_distance_params(params: Params, names: list[str]) -> Params:
    """Move the entries `names` of `params` into its `distance_params`."""
    distance_params = params.get("distance_params", {})
    if not names or not isinstance(distance_params, dict):
        return params
    nested = {name.removeprefix("distance_params."): params[name] for name in names}
    remaining = {name: value for name, value in params.items() if name not in names}
    return remaining | {"distance_params": distance_params | nested}


def _make_label_table(dataset: Dataset, labels: Labels, distances: Floats) -> pd.DataFrame:
    return pd.DataFrame({"id": dataset.series_names, "cluster": labels, "distance": distances})
