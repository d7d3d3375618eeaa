"""The result of one grid cell (dataset × method × configuration × repeat × fold)."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tscbench.utils.arrays import Labels
from tscbench.utils.dependencies import Dependencies

Status = Literal["ok", "skipped", "error", "timeout", "memory", "crashed"]
FAILURE_STATUSES = ("error", "timeout", "memory", "crashed")


@dataclass
class Outcome:
    """A cell's labels and costs, or the reason that it has none. The fields are the store's columns."""

    status: Status
    error: str = ""
    labels: Labels | None = None  # one for each test series; −1 marks noise
    fit_s: float | None = None
    predict_s: float | None = None
    shared_s: float | None = None  # the whole precomputed representation, not divided among its cells
    standalone_fit_s: float | None = None  # the time that this fit would take without sharing
    peak_mib: float | None = None
    silhouette: float | None = None  # of the training labels, under the method's own dissimilarity
    cost_basis: Literal["measured", "estimated"] | None = None  # of standalone_fit_s and peak_mib
    implementation: str | None = None  # "tscbench", "aeon" or "user"
    code: Dependencies = frozenset()  # a change to any of these invalidates the outcome
    details: dict[str, Any] = field(default_factory=dict)
    outdated: str | None = None  # the superseded versions that computed it, such as "scipy 1.18.1"
