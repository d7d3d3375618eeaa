"""Construction of a third-party estimator from its parameters, the cluster count and the seed."""

import inspect
from typing import Any

from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.pipeline import Pipeline

from tscbench.clusterers.distance.aeon_reference import make_latent_kmeans
from tscbench.plugins.parameters import SEED_PARAMETERS
from tscbench.utils.dependencies import get_signature

Parameters = dict[str, inspect.Parameter]


def make_keyword_parameter(name: str, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)


def is_from_package(target: Any, package: str) -> bool:
    """Return whether the class or instance `target` inherits from a class that `package` defines."""
    ancestors = (target if inspect.isclass(target) else type(target)).__mro__
    return any(f"{ancestor.__module__}.".startswith(f"{package}.") for ancestor in ancestors)


def get_accepted_parameters(target: Any) -> Parameters:
    """Return the keywords of a class or function, or those of an instance's `set_params`."""
    if not _is_factory(target):
        params = target.get_params() if hasattr(target, "get_params") else {}
        return {name: make_keyword_parameter(name, value) for name, value in params.items()}
    return {
        name: parameter
        if parameter.kind is parameter.VAR_KEYWORD
        else make_keyword_parameter(name, parameter.default)
        for name, parameter in get_signature(target).parameters.items()
        if parameter.kind is not parameter.VAR_POSITIONAL
    }


def construct_estimator(target: Any, seed: Any, params: dict[str, Any]) -> Any:
    """Return a new estimator with `params`, and with `seed` in every seed parameter that they leave unset."""
    names = get_accepted_parameters(target)
    arguments = {name: seed for name in names if name.rpartition("__")[2] in SEED_PARAMETERS} | params
    if _is_factory(target):
        return target(**arguments)
    estimator = clone(target, safe=False)
    return estimator.set_params(**arguments) if arguments else estimator


def construct_clusterer(target: Any, n_clusters: int, seed: Any, params: dict[str, Any]) -> Any:
    """Like `construct_estimator`, but also pass `n_clusters` under the name that `target` uses for it."""
    count_params = _make_cluster_count_params(target, n_clusters, params)
    aeon_params = _make_aeon_defaults(target, n_clusters, seed, params)
    estimator = construct_estimator(target, seed, count_params | aeon_params | params)
    if not inspect.isfunction(target):
        return estimator
    # What a factory function does not accept is set on the estimator that it returns.
    remaining = {} if count_params else _make_cluster_count_params(estimator, n_clusters, {})
    for name, parameter in get_accepted_parameters(estimator).items():
        if name.endswith("random_state") and parameter.default is None:
            remaining[name] = seed
    return estimator.set_params(**remaining) if remaining else estimator


def _is_factory(target: Any) -> bool:
    return inspect.isclass(target) or inspect.isfunction(target)


def _make_cluster_count_params(target: Any, n_clusters: int, params: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that request `n_clusters`. In a pipeline, only the last step receives them."""
    if isinstance(target, Pipeline):
        step_name, step = target.steps[-1]
        prefix = f"{step_name}__"
        step_params = {
            name.removeprefix(prefix): value for name, value in params.items() if name.startswith(prefix)
        }
        count_params = _make_cluster_count_params(step, n_clusters, step_params)
        return {prefix + name: value for name, value in count_params.items()}
    accepted = get_accepted_parameters(target)
    values = {name: parameter.default for name, parameter in accepted.items()} | params
    if is_from_package(target, "sklearn.mixture") and "n_components" in accepted:
        return {"n_components": n_clusters}
    if "n_clusters" in accepted:
        # scikit-learn's agglomerative clustering takes either a threshold or a count.
        has_threshold = values.get("distance_threshold") is not None
        return {
            "n_clusters": None if has_threshold and is_from_package(target, "sklearn.cluster") else n_clusters
        }
    if _is_factory(target):
        return {}
    components = {
        name: value for name, value in values.items() if "__" not in name and _is_inner_clusterer(value)
    }
    return {
        f"{name}__{parameter}": value
        for name, component in components.items()
        for parameter, value in _make_cluster_count_params(component, n_clusters, {}).items()
    }


def _is_inner_clusterer(value: Any) -> bool:
    is_estimator = hasattr(value, "get_params") and not inspect.isclass(value)
    return is_estimator and (hasattr(value, "predict") or not hasattr(value, "transform"))


def _make_aeon_defaults(target: Any, n_clusters: int, seed: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters without which aeon would make 8 or 2 clusters, or average without the window."""
    if not is_from_package(target, "aeon"):
        return {}
    from aeon.clustering import TimeSeriesKMeans as AeonKMeans

    from tscbench.clusterers.distance.kmeans import TimeSeriesKMeans

    accepted = get_accepted_parameters(target)
    if "estimator" in accepted and accepted["estimator"].default is None:
        if is_from_package(target, "aeon.clustering.deep_learning"):
            return {"estimator": make_latent_kmeans(n_clusters, seed)}
        return {"estimator": KMeans(n_clusters, random_state=seed)}
    if target is AeonKMeans:
        equivalent = TimeSeriesKMeans(**params).as_aeon()
        return {"averaging_method": equivalent.averaging_method, "average_params": equivalent.average_params}
    return {}
