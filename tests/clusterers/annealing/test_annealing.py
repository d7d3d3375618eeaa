import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from tscbench.clusterers.annealing.estimator import AnnealingClusterer
from tscbench.clusterers.annealing.frames import phase_map, plot_phases
from tscbench.clusterers.annealing.problem import ClusteringProblem
from tscbench.clusterers.annealing.qubo import build_qubo
from tscbench.errors import InputError


def make_blobs(n, k=3, seed=0, spread=0.3):
    rng = np.random.default_rng(seed)
    classes = np.arange(n) % k
    return rng.normal(size=(k, 12))[classes] + spread * rng.normal(size=(n, 12)), classes


def make_wave(noise):
    phases = 2 * np.pi * np.arange(300) / 23.7 % (2 * np.pi)
    clean = np.sin(np.arange(32) * np.pi / 8 - phases[:, None, None]) * np.ones((16, 1))
    return 5 + clean + noise * np.random.default_rng(0).normal(size=clean.shape), phases


def compute_energy_by_definition(problem, q):
    n, k = q.shape
    pairs = itertools.combinations(range(n), 2)
    reward = sum(problem.similarities[i, j] * q[i, g] * q[j, g] for i, j in pairs for g in range(k))
    constraint_violations = sum((sum(row) - 1) ** 2 for row in q)
    return (
        -reward
        + problem.lambda1 * constraint_violations
        + problem.lambda2 * sum(sum(column) ** 2 for column in q.T)
    )


@given(seed=st.integers(0, 999), n=st.integers(1, 7), k=st.integers(1, 4))
def test_build_qubo_any_bits_matches_energy_definition(seed, n, k):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)), 1)
    problem = ClusteringProblem(upper + upper.T, k, *rng.uniform(0, 5, 2))
    q, qubo = rng.integers(2, size=(n, k)), build_qubo(problem)
    expected = pytest.approx(compute_energy_by_definition(problem, q))
    assert q.ravel() @ qubo.matrix @ q.ravel() + qubo.constant == expected
    assert problem.compute_energy(q) == expected


@pytest.mark.parametrize("lambda1", [None, 2.0])
@given(seed=st.integers(0, 999))
def test_fit_small_problem_matches_exhaustive_search(lambda1, seed):
    X = np.random.default_rng(seed).normal(size=(8, 3))
    model = AnnealingClusterer(3, lambda1=lambda1, random_state=seed).fit(X)
    states = 3 if lambda1 is None else 4
    q = np.eye(4)[np.indices([states] * 8).reshape(8, -1).T][..., :3]
    energies = np.square(q.sum(1)).sum(1) - (q * (model.problem_.similarities @ q)).sum((1, 2)) / 2
    assert model.energy_ == pytest.approx((energies + (lambda1 or 0) * (8 - q.sum((1, 2)))).min())


def test_fit_similarities_are_clipped_inverse_distances_with_mean_one():
    X = np.array([[0, 0], [0, 0], [3, 4], [6, 8.0]])
    # The positive distances are 5, 5, 5, 10, 10, so the duplicates count as 0.5 apart.
    inverse = np.array([[0, 2, 0.2, 0.1], [2, 0, 0.2, 0.1], [0.2, 0.2, 0, 0.2], [0.1, 0.1, 0.2, 0]])
    np.testing.assert_allclose(
        AnnealingClusterer(2).fit(X).problem_.similarities, inverse * 12 / inverse.sum()
    )


def test_fit_large_lambda2_gives_equal_sizes():
    X = make_blobs(60, spread=1)[0] * np.linspace(0.5, 2, 60)[:, None]
    assert max(AnnealingClusterer(4, lambda2=0, random_state=0).fit(X).details_["sizes"]) == 60
    assert AnnealingClusterer(4, lambda2=50, random_state=0).fit(X).details_["sizes"] == [15] * 4


def test_fit_above_max_annealed_assigns_all_series():
    X, classes = make_blobs(1300)
    model = AnnealingClusterer(3, max_annealed=60, random_state=0).fit(X[:1200])
    assert model.problem_.similarities.shape == (60, 60)
    assert adjusted_rand_score(classes, [*model.labels_, *model.predict(X[1200:])]) > 0.98
    assert sum(json.loads(json.dumps(model.details_, allow_nan=False))["sizes"]) == 1200


@pytest.mark.parametrize("max_annealed", [25, 2400])
def test_fit_precomputed_distances_give_same_labels(max_annealed):
    X = make_blobs(50, spread=1.5)[0]
    params = {"n_clusters": 4, "max_annealed": max_annealed, "random_state": 1}
    direct = AnnealingClusterer(**params).fit(X[:40])
    precomputed = AnnealingClusterer(distance="precomputed", **params).fit(cdist(X[:40], X[:40]))
    np.testing.assert_array_equal(precomputed.labels_, direct.labels_)
    np.testing.assert_array_equal(precomputed.predict(cdist(X[40:], X[:40])), direct.predict(X[40:]))


@pytest.mark.parametrize(("distance", "options"), [("dtw", {"window": 0.2}), ("shift_scale", None)])
def test_shared_stage_gives_same_labels(distance, options):
    X, train, test = make_blobs(40, spread=1.5)[0][:, None], np.arange(30), np.arange(30, 40)
    model = AnnealingClusterer(4, distance, options, random_state=1).fit(X[train])
    representation, final_estimator = model.shared_stage()
    matrix = representation.transform(X)
    np.testing.assert_array_equal(
        final_estimator.fit_predict(representation.select_rows(matrix, train, train)), model.labels_
    )
    np.testing.assert_array_equal(
        final_estimator.predict(representation.select_rows(matrix, test, train)), model.predict(X[test])
    )


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_fit_exact_duplicates_are_not_outliers(distance):
    X, classes = make_blobs(31, spread=0)
    model = AnnealingClusterer(3, distance, outliers=True, random_state=0).fit(X)
    assert model.details_["outliers"] == 0
    assert adjusted_rand_score(classes, model.labels_) == 1
    assert AnnealingClusterer(2, distance).fit(np.ones((6, 4))).details_["sizes"] == [3, 3]


def test_fit_noisy_wave_finds_equal_phases_and_outlier_frames():
    frames, phases = make_wave(noise=0.7)
    disturbed = np.arange(7, 300, 20)
    frames[disturbed, 4:12, 8:20] += 3
    model = AnnealingClusterer(9, "cosine", outliers=True, random_state=0).fit(frames)
    np.testing.assert_array_equal(np.flatnonzero(model.labels_ == -1), disturbed)
    np.testing.assert_array_equal(np.flatnonzero(model.predict(frames) == -1), disturbed)
    assert 28 <= min(model.details_["sizes"]) <= max(model.details_["sizes"]) <= 36
    for label in range(9):
        phasors = np.exp(1j * phases[model.labels_ == label])
        assert np.ptp(np.angle(phasors / phasors.mean())) < 1.3 * 2 * np.pi / 9
        np.testing.assert_allclose(model.cluster_centers_[label], frames[model.labels_ == label].mean(axis=0))
    assert len(plot_phases(model, frames).axes) == 10


def test_phase_map_periodic_signal_has_radius_one_half():
    frames = make_wave(noise=0)[0]
    points = phase_map(AnnealingClusterer(9, "cosine", n_init=1).fit(frames), frames)
    np.testing.assert_allclose(np.hypot(*points.T), 0.5, atol=0.01)


def test_to_qubo_default_lambda1_makes_labels_a_local_minimum():
    model = AnnealingClusterer(3, random_state=0).fit(make_blobs(21, spread=1)[0])
    problem, bits = model.to_qubo().problem, model.problem_.encode_labels(model.labels_).ravel()
    assert min(problem.compute_energy(np.abs(bits - flip)) for flip in np.eye(63)) > model.energy_


def test_decode_invalid_rows_are_counted_and_reassigned():
    model = AnnealingClusterer(3, random_state=0).fit(make_blobs(21)[0])
    bits, qubo = model.problem_.encode_labels(model.labels_), model.to_qubo()
    bits[0], bits[1] = 0, 1
    labels, invalid_count = qubo.decode(bits)
    assert invalid_count == 2
    assert (labels == model.labels_).all()
    labels, invalid_count = replace(qubo, allow_outliers=True).decode(bits)
    assert invalid_count == 1
    assert labels[0] == -1


def test_qubo_export_has_same_energy_in_dimod_and_dwave(tmp_path):
    coo = pytest.importorskip("dimod.serialization.coo")
    model = AnnealingClusterer(3, random_state=0).fit(make_blobs(30, spread=1)[0])
    qubo, path = model.to_qubo(), tmp_path / "problem.qubo"
    qubo.save(path)
    bits = dict(enumerate(model.problem_.encode_labels(model.labels_).ravel()))
    assert coo.loads(path.read_text()).energy(bits) + qubo.constant == pytest.approx(model.energy_)
    with pytest.raises(InputError, match="exists"):
        qubo.save(path)
    labels, _ = qubo.sample(num_reads=5, seed=0)
    assert (
        model.energy_ - 1e-9
        <= model.problem_.compute_energy(model.problem_.encode_labels(labels))
        < 1.1 * model.energy_
    )


def test_build_qubo_too_many_couplings_raises():
    with pytest.raises(InputError, match="couplings"):
        build_qubo(ClusteringProblem(np.broadcast_to(0.0, (2400, 2400)), 24, 1.0))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"distance": "precomputed"}, "square matrix"),
        ({"max_annealed": 2}, "at least n_clusters=3"),
        ({"distance": "cosine", "distance_params": {"window": 0.1}}, "takes no distance_params"),
    ],
)
def test_fit_invalid_parameters_raises(params, message):
    with pytest.raises(InputError, match=message):
        AnnealingClusterer(3, **params).fit(make_blobs(9)[0])
