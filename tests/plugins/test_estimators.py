import json
import pickle

import numpy as np
import pytest
from helpers.grids import save_waves, write_grid
from sklearn.cluster import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    AffinityPropagation,
    AgglomerativeClustering,
    FeatureAgglomeration,
    KMeans,
)
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tscbench
from tscbench.contract.building import build_estimator
from tscbench.contract.dissimilarity import compute_dissimilarities
from tscbench.plugins.estimators import make_plugin_method
from tscbench.plugins.objects import pickle_objects
from tscbench.plugins.parameters import import_user_code, resolve_parameters
from tscbench.plugins.transforms import add_transform
from tscbench.registry import get_method


def build_plugin(estimator, n_clusters=3, layout=None, **params):
    method = make_plugin_method("mine", pickle_objects(estimator), layout)
    return build_estimator(method, "fast", params, n_clusters, 7)


@pytest.fixture
def X(tmp_path):
    return save_waves(tmp_path / "waves.npz", channels=2)[0]


@pytest.fixture
def blobs():
    classes = np.arange(60) % 3
    return 9 * np.eye(3)[classes].repeat(8, axis=1) + np.random.default_rng(0).normal(size=(60, 24)), classes


class MutatingKMeans:
    def __init__(self, n_clusters, random_state):
        self.kmeans = KMeans(n_clusters, random_state=random_state)

    def fit(self, X):
        X += 100
        self.kmeans.fit(X)

    def predict(self, X):
        X += 100
        return self.kmeans.predict(X)


class InputRecorder:
    def fit_predict(self, X):
        self.X = X
        return np.zeros(len(X))


@pytest.mark.parametrize(
    "estimator",
    [
        "sklearn.cluster.KMeans",
        "sklearn.cluster.Birch",
        "sklearn.mixture.GaussianMixture",
        pytest.param("aeon.clustering.feature_based.Catch22Clusterer", marks=pytest.mark.slow),
        make_pipeline(StandardScaler(), KMeans()),
    ],
)
def test_plugin_receives_cluster_count_and_seed(X, estimator):
    first, second = (build_plugin(estimator).fit(X).labels_ for _ in range(2))
    assert set(first) == {0, 1, 2}
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), GaussianMixture()),
        BayesianGaussianMixture(covariance_type="spherical"),
        make_pipeline(StandardScaler(), make_pipeline(FeatureAgglomeration(10), AgglomerativeClustering())),
        lambda: make_pipeline(StandardScaler(), KMeans()),
        AffinityPropagation(damping=0.9),
        MutatingKMeans,
    ],
)
def test_plugin_recovers_separated_blobs(blobs, estimator):
    X, classes = blobs
    model = build_plugin(estimator).fit(X[:45].copy())
    assert adjusted_rand_score(classes, [*model.labels_, *model.predict(X[45:])]) == 1


def test_pipeline_passes_cluster_count_to_last_step_only():
    pipeline = build_plugin(make_pipeline(FeatureAgglomeration(n_clusters=10), KMeans())).estimator
    assert [step.n_clusters for step in pipeline] == [10, 3]


def test_aeon_kmeans_averages_within_the_window():
    model = build_plugin("aeon.clustering.TimeSeriesKMeans", distance="dtw", distance_params={"window": 0.1})
    assert model.estimator.average_params == {"window": 0.1}


def test_adapter_converts_input_to_each_layout(X):
    expected = {None: X.reshape(24, 60), "series": X, "channels_last": X.transpose(0, 2, 1)}
    for layout, array in expected.items():
        np.testing.assert_array_equal(build_plugin(InputRecorder, layout=layout).fit(X).estimator.X, array)


def test_adapter_gives_tslearn_channels_last_by_default(X):
    base = type("Base", (), {"__module__": "tslearn.clustering"})
    assert build_plugin(type("Mine", (InputRecorder, base), {})).fit(X).estimator.X.shape == (24, 30, 2)


def test_transform_with_channels_last_returns_series_in_that_layout(X):
    method = make_plugin_method("mine", pickle_objects(InputRecorder), "series")
    method = add_transform(method, "fast", pickle_objects(lambda X: X[:, :10]), "channels_last")
    model = build_estimator(method, "fast", {}, 2, 0).fit(X)
    np.testing.assert_array_equal(model.clusterer.estimator.X, X[:, :, :10])


def test_adapter_without_predict_assigns_nearest_neighbour(X):
    model = build_plugin(AgglomerativeClustering).fit(X)
    np.testing.assert_array_equal(model.predict(X[::-1] + 1e-3), model.labels_[::-1])
    assert set(build_plugin(DBSCAN, eps=1e-3).fit(X).predict(X)) == {-1}


def test_adapter_without_predict_uses_the_estimators_metric():
    X = np.array([[1, 0], [1.1, 0], [50, 50], [51, 51]])
    cosine = build_plugin(AgglomerativeClustering, 2, metric="cosine", linkage="average").fit(X)
    assert cosine.predict([[1, 1]]) == cosine.labels_[2]
    assert "assigned_by" not in cosine.details_
    euclidean = build_plugin(AgglomerativeClustering, 2).fit(X)
    assert euclidean.predict([[1, 1]]) == euclidean.labels_[0]
    assert "Euclidean" in euclidean.details_["assigned_by"]


def test_adapter_maps_negative_labels_to_noise_and_forwards_hooks(X):
    class Embedder:
        def fit_predict(self, X):
            return np.arange(len(X)) - 3

        def embed(self, X):
            return X[:, :1]

    model = build_plugin(Embedder).fit(X)
    assert model.labels_[:5].tolist() == [-1, -1, -1, 0, 1]
    assert compute_dissimilarities(model, X[:2])[0, 1] == pytest.approx(abs(X[0, 0, 0] - X[1, 0, 0]))


@pytest.mark.parametrize(
    ("estimator", "params"), [(DBSCAN, {"eps": 100}), (OPTICS, {}), (HDBSCAN, {"copy": True})]
)
def test_distance_gives_scikit_learns_labels_for_the_precomputed_matrix(blobs, estimator, params):
    X, _ = blobs
    matrix = tscbench.pairwise_distance(X, method="dtw", window=0.2)
    expected = estimator(metric="precomputed", **params).fit_predict(matrix[:20, :20].copy())
    model = build_plugin(estimator, distance="dtw", distance_params={"window": 0.2}, **params).fit(X[:20])
    model = pickle.loads(pickle.dumps(model))
    assert expected.max() >= 1
    np.testing.assert_array_equal(model.labels_, expected)
    np.testing.assert_array_equal(model.predict(X[20:]), expected[matrix[20:, :20].argmin(axis=1)])


@pytest.mark.parametrize(
    ("params", "message"),
    [({"distance": "dtw", "metric": "cosine"}, "keep one"), ({"distance_params": {}}, "needs a distance")],
)
def test_distance_with_conflicting_parameters_is_refused(params, message):
    with pytest.raises(tscbench.InputError, match=message):
        build_plugin(DBSCAN, **params)


def test_import_user_code_sees_an_edit_between_two_blocks(tmp_path):
    (tmp_path / "my_distance.py").write_text("from my_value import VALUE\ndef measure(x, y): return VALUE")
    params = {"distance": "my_distance.py:measure"}
    for value in (1, 22):
        (tmp_path / "my_value.py").write_text(f"VALUE = {value}")
        with import_user_code(params, tmp_path):
            resolved = resolve_parameters(get_method("kmedoids"), "fast", params, tmp_path)
            assert resolved["distance"](None, None) == value


@pytest.mark.slow
def test_run_accepts_entry_point_forward_annotations_and_shared_distance(tmp_path, X, monkeypatch):
    (tmp_path / "plugin.py").write_text(
        "class Typed:\n"
        "    def __init__(self, n_clusters: Count, axes: int = 2): self.axes = axes\n"
        "    def fit_predict(self, X: Array):\n"
        "        if self.axes == 3: n_series, n_channels, length = X.shape\n"
        "        return X[:, 3] > 0\n"
    )
    metadata = tmp_path / "plugin-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[tscbench.methods]\nplugged = plugin:Typed\n")
    monkeypatch.syspath_prepend(tmp_path)
    methods = {
        "plugged": {"grid": {"axes": [2, 3]}},
        "hdbscan": {
            "estimator": "sklearn.cluster.HDBSCAN",
            "distance": "dtw",
            "params": {"min_cluster_size": 3},
        },
        "kmedoids": {"distance": "dtw"},
    }
    folds = tscbench.run(write_grid(tmp_path, json.dumps(methods)), out=tmp_path / "run", jobs=1)
    failed = folds[folds["status"] != "ok"]
    assert failed["config"].tolist() == ['{"axes": 3}'] * 2
    assert failed["error"].str.contains(r"plugin.py:4\); X had shape \(12, 60\).* `input` can be").all()
    by_distance = folds[folds["method"] != "plugged"]
    assert by_distance["ari"].min() > 0.8
    assert by_distance["shared_s"].nunique() == 1
