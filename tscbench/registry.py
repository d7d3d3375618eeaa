"""The method registry: built-in methods and those that installed packages add through entry points."""

from importlib.metadata import entry_points
from typing import Any

from tscbench.classifiers import methods as classifiers
from tscbench.clusterers.annealing import methods as annealing
from tscbench.clusterers.auto import methods as auto
from tscbench.clusterers.deep import methods as deep
from tscbench.clusterers.denoised import methods as denoised
from tscbench.clusterers.distance import methods as distance
from tscbench.clusterers.feature import methods as feature
from tscbench.contract.method import Method
from tscbench.errors import InputError, suggest
from tscbench.utils.extras import check_extra

ENTRY_POINT_GROUP = "tscbench.methods"
BUILT_IN_METHODS = {
    method.name: method
    for family in (distance, feature, deep, annealing, denoised, auto, classifiers)
    for method in family.METHODS
}


def list_method_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN_METHODS, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def get_method(name: str) -> Method:
    """Return the record of a built-in or plug-in method, or raise `InputError`."""
    if name in BUILT_IN_METHODS:
        return BUILT_IN_METHODS[name]
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        from tscbench.plugins.estimators import make_plugin_method

        return make_plugin_method(name, entry.value)
    raise InputError(f"unknown method '{name}'; {suggest(name, list_method_names())}")


def make_estimator(name: str, n_clusters: int | None = None, random_state: Any = None, **params: Any) -> Any:
    """Create an unfitted scikit-learn-style estimator for a method.

    Parameters
    ----------
    name : str
        A name that `tscbench methods` lists.
    n_clusters : int, optional
        The number of clusters. Classifiers ignore it; None keeps the estimator's default.
    random_state : int, optional
        The seed, for methods that use one.
    **params
        The method's other parameters.

    Returns
    -------
    estimator
        It has `fit`, `predict` and, for a clusterer, `labels_`.

    Raises
    ------
    InputError
        If `name` or a parameter is invalid, or the method requires an extra that is not installed.
    """
    # Imported here because listing the methods must not import NumPy.
    from tscbench.contract.building import build_estimator, validate_params

    method = get_method(name)
    check_extra(method.extra, name)
    return build_estimator(method, "fast", validate_params(method, "fast", params), n_clusters, random_state)
