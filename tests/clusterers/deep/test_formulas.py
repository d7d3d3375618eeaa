"""The networks' formulas against worked values and direct implementations."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from tscbench.clusterers.deep import contrast, dec, dicot, dtcsc  # noqa: E402
from tscbench.clusterers.deep.networks.layers import Linear  # noqa: E402
from tscbench.clusterers.deep.networks.spectral import FilteredProjection  # noqa: E402
from tscbench.clusterers.deep.training import draw_epoch_batches, draw_full_batches  # noqa: E402

pytestmark = pytest.mark.slow


def make_random_tensor(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape), dtype=torch.float32)


def test_wing_penalty_matches_worked_values():
    values = dtcsc.compute_wing_penalty(torch.tensor([2, 10 - 1e-5, 10, 10 + 1e-5, 13]))
    assert values.tolist() == pytest.approx([6.9315, 17.9176, 17.9176, 17.9176, 20.9176], abs=1e-4)


def test_memberships_match_worked_values():
    assert dtcsc.compute_memberships(torch.tensor([[1.0, 2.0]]), 2)[0].tolist() == pytest.approx([0.8, 0.2])
    assert dtcsc.compute_memberships(torch.tensor([[1.0, 2.0]]), 3)[0].tolist() == pytest.approx(
        [2 / 3, 1 / 3]
    )
    distances = dtcsc.compute_centre_distances(torch.zeros(1, 2), torch.tensor([[0.0, 0], [1, 1]]))
    assert dtcsc.compute_memberships(distances, 2)[0].tolist() == pytest.approx([1, 0])


def test_centres_are_weighted_by_squared_memberships():
    centres = dtcsc.compute_fuzzy_centres(
        torch.tensor([[0.0], [1.0]]), torch.tensor([[0.8, 0.2], [0.4, 0.6]]), 2
    )
    assert centres.ravel().tolist() == pytest.approx([0.16 / 0.8, 0.36 / 0.4])


@pytest.fixture
def spectral_filter():
    return FilteredProjection(Linear(np.random.default_rng(0), 2, 64))


@pytest.mark.parametrize("length", [2, 15, 16])
def test_spectral_filter_with_unit_gain_is_identity(spectral_filter, length):
    spectral_filter.gains.data = torch.tensor([1.0, 0, 0, 0])[:, None, None].repeat(1, 1, 64)
    x = make_random_tensor(length, 3, 2)
    torch.testing.assert_close(spectral_filter(x), spectral_filter.projection(x))


@pytest.mark.parametrize("length", [17, 20])
def test_spectral_filter_commutes_with_projection(spectral_filter, length):
    spectral_filter.gains.data, x = make_random_tensor(4, 1, 64), make_random_tensor(length, 3, 2)
    gains = spectral_filter.gains.detach().numpy()
    spectrum = np.fft.rfft(spectral_filter.projection(x).detach().double().numpy(), axis=0, norm="ortho")
    power = (np.abs(spectrum) ** 2).sum(axis=2, keepdims=True)
    mask = power / (np.median(power, axis=0) + 1e-6) > 1
    scaled = (gains[0] + 1j * gains[1]) * spectrum + (gains[2] + 1j * gains[3]) * mask * spectrum
    expected = np.fft.irfft(scaled, n=length, axis=0, norm="ortho")
    spectral_filter.threshold.data += 1e-5  # the median bin sits on the threshold, where rounding decides
    np.testing.assert_allclose(spectral_filter(x).detach(), expected, atol=1e-4)


def test_spectral_filter_threshold_has_negative_gradient(spectral_filter):
    spectral_filter(make_random_tensor(32, 3, 2)).square().sum().backward()
    assert spectral_filter.threshold.grad < 0


@given(st.integers(2, 5000), st.integers(0, 1000))
def test_crops_lie_inside_the_series_and_share_their_overlap(length, seed):
    first, second, overlap = contrast.draw_crops(np.random.default_rng(seed), length, 5)
    assert 2 <= overlap <= contrast.MAX_WINDOW
    assert first.min() >= 0 and second.max() < length
    assert (np.diff(first, axis=0) == 1).all() and (np.diff(second, axis=0) == 1).all()
    np.testing.assert_array_equal(first[-overlap:], second[:overlap])


def compute_reference_loss(u, v):
    """The instance loss in one direction."""
    terms = []
    for t, i in np.ndindex(u.shape[:2]):
        candidates = torch.cat([v[t], u[t, :i], u[t, i + 1 :]])
        terms.append(torch.logsumexp(candidates @ u[t, i], 0) - u[t, i] @ v[t, i])
    return torch.stack(terms).mean()


@given(st.integers(1, 5), st.integers(1, 4), st.sampled_from([0.3, 1, 10]))
def test_contrastive_loss_and_gradient_match_definition(length, n_series, scale):
    u, v = (
        (scale * make_random_tensor(length, n_series, 3, seed=seed)).double().requires_grad_()
        for seed in (0, 1)
    )
    a, b = u.transpose(0, 1), v.transpose(0, 1)
    expected = (compute_reference_loss(u, v) + compute_reference_loss(v, u)) / 2 + 3 * (
        compute_reference_loss(a, b) + compute_reference_loss(b, a)
    ) / 2
    actual = contrast.compute_contrastive_loss(u, v, instance_weight=1, temporal_weight=3, pyramid=False)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(torch.autograd.grad(actual, (u, v)), torch.autograd.grad(expected, (u, v)))


def test_contrastive_loss_is_independent_of_chunk_size(monkeypatch):
    u, v = make_random_tensor(7, 3, 4).requires_grad_(), make_random_tensor(7, 3, 4, seed=1)
    unchunked = contrast.compute_instance_loss(u, v)
    monkeypatch.setitem(contrast._MAX_SIMILARITIES, "cpu", 80)
    chunked = contrast.compute_instance_loss(u, v)
    torch.testing.assert_close(
        (chunked, torch.autograd.grad(chunked, u)), (unchunked, torch.autograd.grad(unchunked, u))
    )


def test_pyramid_loss_averages_levels():
    # Identical vectors leave a uniform choice among 2n − 1; the levels have 5, 2 and 1 steps.
    same = torch.ones(5, 3, 2)
    expected = 0.5 * math.log(5) + 0.5 * (math.log(9) + math.log(3) + 0) / 3
    assert contrast.compute_contrastive_loss(same, same, 0.5, 0.5, pyramid=True).item() == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("length", "n_blocks", "block", "starts"), [(60, 5, 20, [0, 10, 20, 30, 40]), (128, 2, 85, [0, 43])]
)
def test_dicot_blocks_match_worked_values(length, n_blocks, block, starts):
    steps = dicot.compute_block_indices(length, n_blocks, 0.5)
    assert (len(steps), steps[0].tolist()) == (block, starts)


@given(st.integers(22, 1000), st.integers(2, 10))
def test_dicot_blocks_are_distinct_and_cover_the_series(length, n_blocks):
    steps = dicot.compute_block_indices(length, n_blocks, 0.5)
    assert len(set(steps[0])) == n_blocks
    assert set(steps.ravel()) == set(range(length))


def test_dicot_loss_matches_definition():
    assert dicot.compute_predecessor_loss(torch.ones(3, 7, 2), 0.07).item() == pytest.approx(
        math.log(7), abs=1e-5
    )
    z = make_random_tensor(2, 4, 3)
    log_probabilities = torch.log_softmax(z @ z.mT / 0.5, dim=2)
    torch.testing.assert_close(
        dicot.compute_predecessor_loss(z, 0.5), -log_probabilities[:, [0, 1, 2, 3], [0, 0, 1, 2]].mean()
    )


def test_dicot_learning_rate_warms_up_then_decays():
    rates = np.array([dicot.compute_learning_rate_factor(step, 200) for step in range(200)])
    np.testing.assert_allclose(rates[:20], np.arange(1, 21) / 20)
    assert (np.diff(rates[19:]) < 0).all() and 0 < rates[-1] < 1e-3


def test_dec_assignments_and_target_match_worked_values():
    assignments = dec.compute_soft_assignments(torch.tensor([[0.0], [1.0]]), torch.tensor([[0.0], [2.0]]))
    np.testing.assert_allclose(assignments, [[5 / 6, 1 / 6], [1 / 2, 1 / 2]], rtol=1e-6)
    np.testing.assert_allclose(
        dec.compute_target_distribution(assignments), [[25 / 27, 2 / 27], [1 / 3, 2 / 3]], rtol=1e-6
    )


@given(st.integers(1, 50), st.integers(1, 60))
def test_batches_contain_distinct_rows(n_series, size):
    rng = np.random.default_rng(0)
    assert sorted(np.concatenate(draw_epoch_batches(rng, n_series, size))) == list(range(n_series))
    assert [len(set(rows)) for rows in draw_full_batches(rng, n_series, size, 9)] == [min(size, n_series)] * 9
