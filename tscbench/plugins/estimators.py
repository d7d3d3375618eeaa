"""A `Method` record for a third-party clusterer: an import path, a .py file, or a Python object."""

import inspect
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tscbench.contract.method import Method
from tscbench.errors import InputError
from tscbench.plugins.adapter import EstimatorAdapter, InputLayout
from tscbench.plugins.construction import (
    Parameters,
    construct_clusterer,
    get_accepted_parameters,
    make_keyword_parameter,
)
from tscbench.plugins.objects import PickledObject
from tscbench.plugins.references import Reference

_VERSION = 2  # of the rules by which an estimator is configured, seeded and given its input


def make_plugin_method(
    name: str, estimator: str | PickledObject, layout: InputLayout | None = None, directory: Path = Path()
) -> Method:
    """Load `estimator`, which is a class, an instance or a factory function, and describe it as a method."""
    reference = Reference.from_target(estimator, directory)
    target = reference.load()
    if not (inspect.isfunction(target) or hasattr(target, "fit") or hasattr(target, "fit_predict")):
        raise InputError(f"{reference.name} is not a clusterer: it has no fit or fit_predict")
    is_aeon = reference.name.startswith("aeon.")
    return Method(
        name,
        "custom",
        source=reference.name,
        builder=PluginBuilder(reference, layout),
        min_length=1,
        warm_up_params={"n_init": 1, "n_epochs": 1},
        cost_parameters=("n_init", "n_epochs") if is_aeon else (),
        implementation="aeon" if is_aeon else "user",
        version=f"{_VERSION} {reference.digest} {layout}",
    )


@dataclass(frozen=True)
class PluginBuilder:
    """Builds the adapted estimator. Its signature is that of the referenced class or function."""

    reference: Reference
    layout: InputLayout | None
    # Signatures are cached by builder, and a base class may be reloaded while the process runs.
    id: uuid.UUID = field(default_factory=uuid.uuid4)

    @property
    def __signature__(self) -> inspect.Signature:
        accepted = get_accepted_parameters(self.reference.load())
        added = ["n_clusters", "random_state"]
        if _accepts_distance_matrix(accepted):
            added += ["distance", "distance_params"]
        parameters = {name: make_keyword_parameter(name, None) for name in added} | accepted
        return inspect.Signature(list(parameters.values()))

    def __call__(self, n_clusters: int = 8, random_state: Any = None, **params: Any) -> Any:
        target = self.reference.load()
        has_distance = not params.keys().isdisjoint({"distance", "distance_params"})
        if not (has_distance and _accepts_distance_matrix(get_accepted_parameters(target))):
            return EstimatorAdapter(
                construct_clusterer(target, n_clusters, random_state, params), self.layout
            )
        from tscbench.plugins.precomputed import PrecomputedClusterer  # it imports the distance kernels

        if "distance" not in params:
            raise InputError("distance_params needs a distance, such as distance: dtw")
        if params.get("metric", "precomputed") != "precomputed":
            raise InputError(f"distance conflicts with metric={params['metric']!r}; keep one of them")
        distance, distance_params = params.pop("distance"), params.pop("distance_params", None)
        estimator = construct_clusterer(target, n_clusters, random_state, params | {"metric": "precomputed"})
        return PrecomputedClusterer(EstimatorAdapter(estimator, "table"), distance, distance_params)


def _accepts_distance_matrix(accepted: Parameters) -> bool:
    return "metric" in accepted and "distance" not in accepted
