"""The registry record that describes a method without importing it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Engine = Literal["fast", "aeon"]
Implementation = Literal["tscbench", "aeon", "user"]
Params = dict[str, Any]

# Parameters of aeon's estimators that affect speed and logging but never the labels.
RUNTIME_PARAMETERS = frozenset({"n_jobs", "verbose"})


@dataclass(frozen=True)
class Method:
    """A registry entry.

    Attributes
    ----------
    name : str
        The name used in grids and on the command line.
    family : str
        The group in reports, such as "distance", "feature", "deep" or "classifier".
    source : str
        The paper to cite.
    builder : str or callable
        A class or factory function, or its "module:name" path, which defers the import. It receives the
        grid's parameters, validated against its annotations, plus `n_clusters` and `random_state` if it
        accepts them. The estimator has `fit(X)` (`fit(X, y)` for a classifier), `predict(X)` and, for a
        clusterer, `labels_`. `hooks.py` declares the optional members.
    defaults : mapping
        The default of every parameter of `builder` except `n_clusters` and `random_state`, so that
        `tscbench methods` imports no estimator. A test compares it with the signature.
    reference_builder : str, optional
        The path of the builder for the "aeon" engine. If None, both engines use `builder`.
    libraries : tuple of str
        The distributions besides NumPy, SciPy and scikit-learn whose versions affect the labels.
    extra, reference_extra : str, optional
        The optional dependency groups that `builder` and `reference_builder` require.
    multichannel : bool
        Whether the method accepts more than one channel.
    min_length : int
        The minimum series length.
    warm_up_params : mapping
        Parameter overrides that shorten the untimed fit which triggers imports and compilation.
    cost_parameters : tuple of str
        The parameters that fit time is proportional to, for cost estimation.
    implementation : {"tscbench", "aeon", "user"}
        Whose code `builder` runs.
    directory_parameters : tuple of str
        The parameters whose value may be a directory relative to the grid file.
    silhouette_sample_size : int
        The maximum number of training series used for the silhouette.
    version : str
        Part of every cell key. Increase it whenever the same input would give different labels.
    """

    name: str
    family: str
    source: str
    builder: str | Callable[..., Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    reference_builder: str | None = None
    libraries: tuple[str, ...] = ()
    extra: str | None = None
    reference_extra: str | None = None
    multichannel: bool = True
    min_length: int = 2
    warm_up_params: Mapping[str, Any] = field(default_factory=dict)
    cost_parameters: tuple[str, ...] = ()
    implementation: Implementation = "tscbench"
    directory_parameters: tuple[str, ...] = ()
    silhouette_sample_size: int = 200
    version: str = "1"

    @property
    def supervised(self) -> bool:
        return self.family == "classifier"

    @property
    def identity(self) -> list[str]:
        """The method's part of a cell key. It omits a custom method's name, so renaming keeps the results."""
        return ["custom" if self.family == "custom" else self.name, self.version]

    @property
    def is_network(self) -> bool:
        return self.extra in ("deep", "aeon-deep")

    def get_skip_reason(self, shape: tuple[int, ...]) -> str | None:
        """Return why the method cannot accept `shape` (series × channels × time), or None if it can."""
        _, n_channels, length = shape
        if n_channels > 1 and not self.multichannel:
            return f"{self.name} takes one channel, not {n_channels}"
        if length < self.min_length:
            return f"{self.name} needs {self.min_length} points a series, not {length}"
        return None

    def get_builder(self, engine: Engine) -> str | Callable[..., Any]:
        return (self.reference_builder or self.builder) if engine == "aeon" else self.builder

    def get_extra(self, engine: Engine) -> str | None:
        return self.reference_extra if engine == "aeon" and self.reference_builder else self.extra

    def get_implementation(self, engine: Engine) -> Implementation:
        return "aeon" if engine == "aeon" and self.reference_builder else self.implementation
