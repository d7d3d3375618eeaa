"""`detect_files`: test one file's series against another's, and write scores and a page of figures."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tscbench.anomalies.detector import Detector, DetectorOptions
from tscbench.anomalies.figures import render_figures
from tscbench.datasets.dataset import Dataset
from tscbench.datasets.diagnostics import handle_outliers, note_running_totals, pop_outlier_option
from tscbench.datasets.loading import Data, describe, load_dataset, load_like, match_channels
from tscbench.datasets.preprocessing.outliers import TypicalRange
from tscbench.datasets.preprocessing.segmentation import cut_segments
from tscbench.errors import InputError
from tscbench.plotting.html import render_page
from tscbench.utils.arrays import z_normalise
from tscbench.utils.files import write_csv
from tscbench.utils.outputs import OutputDirectory
from tscbench.utils.validation import validate_options

_SCORES_FILE, _PAGE_FILE = "scores.csv", "index.html"


@dataclass(frozen=True)
class AnomalyResult:
    """The result of `detect_files`.

    Attributes
    ----------
    scores : DataFrame
        The content of scores.csv: `id`, `score`, `p_value`, `anomalous` and `type`, in the file's order.
    summary : str
        The text that the command prints.
    """

    scores: pd.DataFrame
    summary: str


def detect_files(
    normal: Data, other: Data, out: str | Path = "anomalies", *, normalise: bool = False, **options: Any
) -> AnomalyResult:
    """Flag the series in `other` that are unlike those in `normal`.

    Parameters
    ----------
    normal : str, Path or DataFrame
        Series that are known to be normal, in any form that `load_dataset` accepts.
    other : str, Path or DataFrame
        The series to test.
    out : str or Path
        The output directory, for scores.csv and index.html.
    normalise : bool
        Whether to z-normalise each series. With `segment`, this applies to whole recordings.
    **options
        `alpha`, `types`, `test`, `center`, `segment` and `seed`, as on the command line, and the options
        of `load_dataset`, which apply to both `normal` and `other`.

    Returns
    -------
    AnomalyResult

    Raises
    ------
    InputError
        If the data or an option is invalid, or an output would replace a file of the user's.
    """
    settings = validate_options(
        DetectorOptions, {name: options.pop(name, None) for name in DetectorOptions.model_fields}
    )
    interpolate_outliers = pop_outlier_option(options)
    reference = load_dataset(normal, **options)
    tested = load_dataset(other, **options) if settings.segment else load_like(reference, other, **options)
    outputs = OutputDirectory(
        Path(out), "anomalies", (_SCORES_FILE, _PAGE_FILE), inputs=reference.files + tested.files
    )
    descriptions = [f"Normal: {describe(reference)}", f"Tested: {describe(tested)}"]
    reference, tested = _preprocess_datasets(
        reference, tested, settings.segment, normalise, interpolate_outliers
    )

    unit = "segments" if settings.segment else f"{options['period']}s" if options.get("period") else "series"
    order = slice(None) if reference.starts is None else np.argsort(reference.starts, kind="stable")
    labels = None if reference.y is None else reference.y[order]
    with threadpool_limits(1, "blas"):  # the scorers use the cores, with a thread for each batch of series
        try:
            detector = Detector(reference.X[order], labels, settings, are_segments=unit != "series")
        except InputError as error:
            location = normal if isinstance(normal, str | Path) else "the normal table"
            raise InputError(f"{location}: {error}") from None
        detections = detector.score(tested.X)

    table = pd.DataFrame(
        {
            "id": tested.series_names,
            "score": detections.score,
            "p_value": detections.p_value,
            "anomalous": detections.anomalous,
            "type": [detector.scorers[index].name for index in detections.scorer_index],
        }
    )
    conclusion = (
        f"{detections.anomalous.sum()} of {len(table)} {unit} flagged at alpha {settings.alpha:g}; "
        f"if all were normal, about {settings.alpha * len(table):.1f} would be."
    )
    notes = [
        *(f"Normal: {note}" for note in reference.notes),
        *(f"Tested: {note}" for note in tested.notes),
        *(f"Note: {note}." for note in detector.notes),
    ]
    page = render_page(
        Path(__file__).with_name("anomalies.html"),
        f"Anomalies in {tested.name}",
        conclusion=conclusion,
        descriptions=descriptions,
        notes=notes,
        figures=render_figures(detector, tested, detections),
        table=table.sort_values("score", ascending=False),
    )
    with outputs.stage_file(_SCORES_FILE) as temporary_path:
        write_csv(table, temporary_path)
    outputs.write_file(_PAGE_FILE, page)
    paths = [f"Scores: {outputs.path / _SCORES_FILE}", f"Plots: {outputs.path / _PAGE_FILE}"]
    return AnomalyResult(table, "\n".join([*descriptions, *notes, conclusion, *paths]))


def _preprocess_datasets(
    reference: Dataset,
    tested: Dataset,
    segment_length: int | None,
    normalise: bool,
    interpolate_outliers: bool,
) -> tuple[Dataset, Dataset]:
    """Transform both datasets in the same way; any asymmetry would change the false-alarm rate."""
    if segment_length:
        tested = match_channels(tested, reference)
    typical_range = TypicalRange.from_series(
        (cut_segments(reference, segment_length) if segment_length else reference).X
    )
    reference = handle_outliers(reference, typical_range.find_outliers(reference.X), interpolate_outliers)
    reference = note_running_totals(reference)
    if interpolate_outliers:  # otherwise the scores report the tested outliers
        tested = handle_outliers(tested, typical_range.find_outliers(tested.X), interpolate_outliers)
    if normalise:
        reference, tested = (replace(dataset, X=z_normalise(dataset.X)) for dataset in (reference, tested))
    if segment_length:
        return cut_segments(reference, segment_length), cut_segments(tested, segment_length, like=reference)
    return reference, tested
