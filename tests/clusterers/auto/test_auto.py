import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import rankdata
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.metrics import euclidean_distances, silhouette_score
from sklearn.preprocessing import minmax_scale, normalize, scale

from tscbench.clusterers.auto import convolutions, features, shapelets, surrogates
from tscbench.clusterers.auto.estimator import Auto
from tscbench.clusterers.auto.views import compute_best_shift_distances
from tscbench.clusterers.denoised.estimator import DenoisedKMeans
from tscbench.datasets.synthetic.recipe import rebuild_dataset
from tscbench.utils.arrays import z_normalise


def make_shifted_shapes(n=90, length=64, seed=0, noise=0.2):
    """Return three waveforms with a random phase per series, and their classes."""
    random = np.random.default_rng(seed)
    classes = np.arange(n) % 3
    u = (2 * np.arange(length) / length + random.random((n, 1))) % 1
    shapes = np.choose(classes[:, None], [np.sign(u - 0.25), 2 * u - 1, 1 - 2 * u])
    return shapes + noise * random.normal(size=u.shape), classes


def fit_auto(X, k=3, **params):
    return Auto(k, random_state=0, **params).fit(X)


def test_fit_shifted_shapes_recovers_classes_and_names_view():
    X, classes = make_shifted_shapes()
    model = fit_auto(X)
    assert ari(classes, model.labels_) == 1
    assert ari(classes, DenoisedKMeans(3, random_state=0).fit_predict(X)) < 0.5
    weights = model.details_["weights"]
    assert weights["shifted"] > weights.get("denoised", 0)
    assert model.structure_ == "clear"
    assert "shifted" in model.explanation_


def test_fit_aligned_shapes_in_noise_uses_templates():
    classes = np.arange(120) % 3
    X = np.sin(np.arange(400) / 9 + 2 * classes[:, None]) + 3 * np.random.default_rng(0).normal(
        size=(120, 400)
    )
    model = fit_auto(X)
    assert model.details_["route"] == "templates"
    assert ari(classes, model.labels_) > 0.9
    assert "denoised view alone" in model.explanation_
    assert fit_auto(X, templates=False).details_["route"] == "fusion"


@pytest.mark.parametrize("seed", range(4))
def test_fit_classes_differing_only_in_noise_recovers_classes(seed):
    classes = np.arange(80) % 2
    shocks = np.random.default_rng(seed).normal(size=(80, 300))
    larger_variance = shocks * (1 + classes[:, None])
    autocorrelated = np.where(classes[:, None], lfilter([0.8], [1, -0.6], shocks), shocks)
    assert ari(classes, fit_auto(larger_variance, 2).labels_) > 0.9
    assert ari(classes, fit_auto(autocorrelated, 2).labels_) > 0.9


@pytest.mark.parametrize("transform", [np.asarray, np.cumulative_sum], ids=["noise", "walks"])
def test_structure_gaussian_data_is_none(transform):
    samples = (np.random.default_rng(seed).normal(size=(60, 32)) for seed in range(3))
    models = [fit_auto(np.apply_along_axis(transform, 1, X)) for X in samples]
    assert sum("no structure" in model.explanation_ for model in models) >= 2
    assert all(model.structure_ != "clear" for model in models)


@pytest.mark.slow
def test_structure_z_normalised_random_walks_is_none():
    # Normalisation splits the walks into rising and falling ones. Seed 1 also has a sharpness above 5.
    for seed in (0, 1):
        X = z_normalise(np.random.default_rng(seed).normal(size=(100, 128)).cumsum(axis=1))
        assert fit_auto(X, 2).structure_ == "none"


@pytest.mark.parametrize("normalise", [z_normalise, lambda X: minmax_scale(X[:, 0], axis=1)[:, None]])
def test_generate_surrogates_normalised_data_keeps_normalisation_and_leading_variance(normalise):
    X = normalise(np.random.default_rng(0).normal(size=(100, 1, 64)).cumsum(axis=-1))
    surrogate = next(surrogates.generate_surrogates(X, seed=0))
    np.testing.assert_allclose(normalise(surrogate), surrogate, atol=1e-9)
    pca = PCA(1).fit(X[:, 0])
    assert pca.transform(surrogate[:, 0]).var(ddof=1) == pytest.approx(pca.explained_variance_[0], rel=0.02)


def test_generate_surrogates_preserves_mean_and_covariance():
    X = np.random.default_rng(0).exponential(size=(30, 2, 5))
    original, surrogate = (a.reshape(30, -1) for a in (X, next(surrogates.generate_surrogates(X, seed=1))))
    np.testing.assert_allclose(surrogate.mean(axis=0), original.mean(axis=0))
    np.testing.assert_allclose(np.cov(surrogate.T), np.cov(original.T), atol=1e-12)
    assert surrogate.min() < 0


def test_predict_non_anchor_series_recovers_classes():
    X, classes = make_shifted_shapes(300)
    model = fit_auto(X, max_anchors=75)
    unseen, unseen_classes = make_shifted_shapes(60, seed=1)
    assert model.details_["anchors"] == 75
    assert ari([*classes, *unseen_classes], [*model.labels_, *model.predict(unseen)]) > 0.97


@pytest.mark.parametrize("k", [2, 3, 6])
def test_predict_skipping_views_matches_nearest_centre_of_full_embedding(k):
    X, _ = make_shifted_shapes(200, length=32, noise=0.8)
    model = fit_auto(X[:60], k, templates=False)
    points = normalize(model._fusion.interpolate_coordinates(X[60:, None])[:, :k])
    expected = euclidean_distances(points, model._fusion._centres).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X[60:]), expected)


def test_fit_n_jobs_does_not_change_result():
    X, _ = make_shifted_shapes(600, length=16, noise=0.6)
    serial, threaded = (fit_auto(X, max_anchors=40, templates=False, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(threaded.labels_, serial.labels_)
    np.testing.assert_array_equal(threaded.embed(X), serial.embed(X))


def test_embed_silhouette_peaks_at_true_cluster_count():
    X, _ = make_shifted_shapes(120)
    models = {k: fit_auto(X, k) for k in (2, 3, 4, 5)}
    assert max(models, key=lambda k: silhouette_score(models[k].embed(X), models[k].labels_)) == 3


def test_fit_one_informative_channel_recovers_classes():
    X, classes = make_shifted_shapes(noise=0.1)
    channels = [np.random.default_rng(1).normal(size=X.shape), X, np.zeros_like(X)]
    assert ari(classes, fit_auto(np.stack(channels, axis=1)).labels_) > 0.9


def test_auto_keeps_connected_components_intact():
    components = np.arange(100) % 5
    X = np.random.default_rng(0).normal(size=(100, 3)) + 100.0 * components[:, None] ** 2
    labels = fit_auto(X, 2).labels_
    assert len(set(labels)) == 2
    assert all(len(set(labels[components == component])) == 1 for component in range(5))


def test_compute_best_shift_distances_matches_brute_force():
    X = np.random.default_rng(0).normal(size=(6, 2, 11))
    expected = [[min(np.sum((a - np.roll(b, s, axis=-1)) ** 2) for s in range(11)) for b in X] for a in X]
    np.testing.assert_allclose(compute_best_shift_distances(X) ** 2, expected, atol=1e-4)
    np.testing.assert_allclose(compute_best_shift_distances(X[:2], X) ** 2, expected[:2], atol=1e-4)


@pytest.mark.parametrize("dilation", [1, 3])
def test_compute_proportions_matches_numpy_correlate(dilation):
    random = np.random.default_rng(0)
    X = random.normal(size=(1, 1, 40)).astype(np.float32)
    thresholds = random.normal(size=(1, 84)).astype(np.float32)
    proportions = convolutions._compute_proportions(X, np.array([0]), np.array([dilation]), thresholds)[0]
    for index, positive_taps in enumerate(convolutions._POSITIVE_TAPS):
        kernel = np.zeros(8 * dilation + 1)
        kernel[::dilation] = -1
        kernel[positive_taps * dilation] = 2
        output = np.correlate(X[0, 0], kernel, "same" if index % 2 else "valid")
        assert proportions[index] == pytest.approx(np.mean(output > thresholds[0, index]))


def test_fit_imbalanced_classes_finds_minority():
    data = rebuild_dataset(
        {"shapes": ["sin", "sawtooth"], "phase": 0.25, "noise": 1, "imbalance": 19, "seed": 1}
    )
    assert ari(data.y, fit_auto(data.X, 2).labels_) == 1


def test_fit_distinguishes_coloured_noise_from_warped_shapes():
    noisy = rebuild_dataset({"classes": 4, "noise": 6, "noise_kind": "autocorrelated", "seed": 1})
    shapes = {
        "shapes": ["pwm", "sin", "sawtooth", "inverted_sawtooth"],
        "length": 256,
        "size": 160,
        "cycles": 4,
    }
    warped = rebuild_dataset(shapes | {"phase": 0.25, "warping": 0.8, "noise": 1.5, "seed": 1})
    assert DenoisedKMeans(4).fit(warped.X).details_["noise"] == "coloured"
    assert ari(warped.y, fit_auto(warped.X, 4).labels_) > 0.9
    assert ari(noisy.y, fit_auto(noisy.X, 4).labels_) > 0.4


def test_compute_interval_quantiles_matches_worked_example():
    table = features.compute_interval_quantiles(np.array([[[5.0, 1, 8, 2, 7, 3, 9, 5]]]))
    # The minimum, and the maximum minus the mean; then the upper medians of three overlapping halves.
    assert table[0, :5].tolist() == [1, 9 - 5, 5, 7, 7]


def test_rank_pca_matches_scikit_learn_on_ranks():
    table = np.random.default_rng(0).lognormal(size=(12, 6)) ** 3
    ranks = rankdata(table, axis=0)
    expected = PCA(3).fit_transform(ranks / ranks.std(axis=0))
    points = features.RankPCA(table, 3, half_whiten=False)(table)
    np.testing.assert_allclose(euclidean_distances(points), euclidean_distances(expected), atol=1e-3)


def test_fit_sinusoid_on_random_walk_recovers_frequencies():
    classes = np.arange(120) % 2
    random = np.random.default_rng(0)
    ripple = np.sin(np.arange(128) * np.where(classes[:, None], 1.5, 2.5) + random.uniform(0, 7, (120, 1)))
    X = random.normal(size=(120, 128)).cumsum(axis=1) + 1.2 * ripple
    model = fit_auto(X[:40], 2)
    assert ari(classes, [*model.labels_, *model.predict(X[40:])]) > 0.9


@pytest.mark.parametrize("noise", [0.2, 1.0])
def test_distances_between_outlier_is_farthest(noise):
    X, classes = make_shifted_shapes(noise=noise)
    members = X[classes == 0].copy()
    members[7] = 10 * np.random.default_rng(0).normal(size=64)
    distances = fit_auto(X).distances_between(members, members[:3])
    assert distances.mean(axis=1).argmax() == 7
    np.testing.assert_allclose(distances.diagonal(), 0, atol=0.01)


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize("dilation", [1, 4])
def test_compute_min_distances_matches_brute_force(dilation, is_scaled):
    random = np.random.default_rng(0)
    X, patterns = random.normal(size=(5, 2, 40)), random.normal(size=(3, 9))
    group = shapelets._ShapeletGroup(1, dilation * np.arange(9), is_scaled, patterns)
    for series, actual in zip(X, shapelets._compute_min_distances(X, group), strict=True):
        windows = [series[1, start::dilation][:9] for start in range(40 - 8 * dilation)]
        windows = [(w - w.mean()) / (w.std() + 0.05 if is_scaled else 1) for w in windows]
        np.testing.assert_allclose(actual, euclidean_distances(patterns, windows).min(axis=1))


def test_shapelet_features_more_channels_than_groups_uses_every_channel():
    X = np.random.default_rng(0).normal(size=(4, 5, 30))
    compute_features = shapelets.ShapeletFeatures(X, group_count=2, generator=np.random.default_rng(0))
    for channel in range(5):
        changed = X.copy()
        changed[:, channel] **= 3
        assert not np.allclose(compute_features(changed), compute_features(X))


def test_shapelet_features_local_pattern_at_any_position_separates_classes():
    random, classes = np.random.default_rng(0), np.arange(60) % 2
    X = random.normal(size=(60, 200))
    patterns = 4 * np.array([np.linspace(-1, 1, 20), np.linspace(1, -1, 20)])
    for series, pattern in zip(X, patterns[classes], strict=True):
        start = random.integers(180)
        series[start : start + 20] += pattern
    table = shapelets.ShapeletFeatures(X[:, None], group_count=24, generator=random)(X[:, None])
    assert ari(classes, KMeans(2, n_init=10, random_state=0).fit_predict(scale(table.astype(float)))) > 0.9
