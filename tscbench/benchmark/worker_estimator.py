"""A scikit-learn estimator that runs a user's method in a worker, from an embedded copy of its code."""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from tscbench.benchmark.grid.inspection import MethodSpec, load_method
from tscbench.benchmark.worker.evaluation import seed_user_code
from tscbench.benchmark.worker.supervisor import WorkerPool
from tscbench.contract.building import build_estimator
from tscbench.contract.method import Params
from tscbench.plugins.objects import unpickle_objects
from tscbench.plugins.parameters import resolve_parameters
from tscbench.plugins.snapshot import SourceSnapshot
from tscbench.utils.arrays import Floats, validate_collection


class WorkerEstimator(ClusterMixin, BaseEstimator):
    """One configuration of a user's method, as a run used it.

    The code is imported only in a worker, so it cannot be confused with a newer version that the calling
    process has imported, and a pickled copy works wherever tscbench and the method's libraries exist.

    Attributes
    ----------
    labels_ : ndarray of shape (n_series,)
        The cluster of each training series.
    """

    def __init__(
        self,
        spec: MethodSpec,
        params: Params,
        code: SourceSnapshot,
        n_clusters: int,
        random_state: int | None,
    ) -> None:
        self.spec = spec
        self.params = params
        self.code = code
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit on X, of shape (n_series, length) or (n_series, n_channels, length)."""
        arguments = (self.spec, self.params, self.n_clusters, self.random_state, validate_collection(X), y)
        self.labels_, self._pickled_model = self._call_in_worker(_fit_model, *arguments)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the cluster of each series in X."""
        check_is_fitted(self)
        return self._call_in_worker(_predict_labels, self._pickled_model, validate_collection(X))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_pool"}

    @cached_property
    def _pool(self) -> WorkerPool:
        return WorkerPool()

    def _call_in_worker(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.call_function(self.code, function, *arguments)


def build_from_spec(spec: MethodSpec, params: Params, n_clusters: int, random_state: int | None) -> Any:
    """Import the method in this process, and return its estimator."""
    method = load_method(spec, "fast")
    resolved = resolve_parameters(method, "fast", unpickle_objects(params), spec.directory)
    return build_estimator(method, "fast", resolved, n_clusters, random_state)


def _fit_model(
    spec: MethodSpec, params: Params, n_clusters: int, random_state: int | None, X: Floats, y: Any
) -> tuple[Any, bytes]:
    load_method(spec, "fast")  # imports the libraries whose generators need a seed
    if random_state is not None:
        seed_user_code(random_state, params)
    model = build_from_spec(spec, params, n_clusters, random_state).fit(X, y)
    return getattr(model, "labels_", None), cloudpickle.dumps(model)


def _predict_labels(pickled_model: bytes, X: Floats) -> NDArray[Any]:
    return np.asarray(pickle.loads(pickled_model).predict(X))
