"""Optional estimator members beyond `fit`, `predict` and `labels_`. Custom estimators may define them too."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, runtime_checkable

from tscbench.contract.method import Implementation
from tscbench.representations.base import Representation
from tscbench.utils.arrays import Floats, Labels


@runtime_checkable
class SupportsSharedStage(Protocol):
    def shared_stage(self) -> tuple[Representation, Any] | None:
        """Split the estimator into a representation that folds can share and a final estimator.

        Returns
        -------
        (Representation, estimator) or None
            Fitting the unfitted final estimator on the representation must give the same labels as `fit`.
            None means that the current parameters allow no sharing.
        """


@runtime_checkable
class SupportsSnapshots(Protocol):
    @property
    def snapshot_parameter(self) -> str | None:
        """The name of a parameter, such as `n_epochs`, whose smaller values give prefixes of one fit."""

    def fit_snapshots(self, X: Floats, y: Labels | None, checkpoints: Sequence[int], /) -> Iterator[Any]:
        """Fit once, yielding the estimator at each checkpoint.

        Parameters
        ----------
        X : ndarray
            The training input.
        y : ndarray or None
            The class labels for a classifier; None for a clusterer.
        checkpoints : sequence of int
            Values of `snapshot_parameter`, in ascending order.

        Yields
        ------
        estimator
            In the state that `fit` would produce with that value.
        """


@runtime_checkable
class SupportsDissimilarities(Protocol):
    def dissimilarities(self, X: Floats) -> Floats:
        """Return the n × n matrix of the fitted method's distances between the series in `X`."""


@runtime_checkable
class SupportsDistancesBetween(Protocol):
    def distances_between(self, X: Floats, Y: Floats) -> Floats:
        """Return the fitted method's distance from each series in `X` (rows) to each in `Y` (columns)."""


@runtime_checkable
class SupportsEmbed(Protocol):
    def embed(self, X: Floats) -> Floats:
        """Return one vector per series in `X`, in the space where the fitted method clusters."""


@runtime_checkable
class SupportsCheckParameters(Protocol):
    def check_parameters(self) -> None:
        """Raise `InputError` for incompatible parameters. The benchmark calls this before any fit."""


@runtime_checkable
class SupportsDependsOn(Protocol):
    def depends_on(self) -> str:
        """Return a string that identifies inputs besides parameters and code, such as a model file's hash.

        Results are recomputed when the string changes. An empty string means no such inputs.
        """


@runtime_checkable
class HasRequiredExtra(Protocol):
    @property
    def required_extra(self) -> str | None:
        """The optional dependency group that the current parameters require."""


@runtime_checkable
class HasImplementation(Protocol):
    @property
    def implementation(self) -> Implementation:
        """Whose code runs with the current parameters. It overrides `Method.implementation`."""


@runtime_checkable
class HasDetails(Protocol):
    details_: dict[str, Any]  # small and JSON-serialisable; stored with the grid cell
