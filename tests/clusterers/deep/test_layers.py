"""The custom layers against PyTorch's own, in float64, with gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

import torch.nn.functional as F  # noqa: E402

from tscbench.clusterers.deep.networks.dilated import DepthwiseConvolution, DilatedConvolution  # noqa: E402
from tscbench.clusterers.deep.networks.inception import convolve_overlap_save  # noqa: E402
from tscbench.clusterers.deep.networks.layers import BatchNorm, Convolution, RandomMask, pool_time  # noqa: E402

pytestmark = pytest.mark.slow


def make_random_tensor(*shape, seed=0):
    return torch.tensor(np.random.default_rng(seed).normal(size=shape), dtype=torch.float32).requires_grad_()


def compute_reference_convolution(x, weight, dilation=1, mode="constant", groups=1):
    total_padding = (len(weight) - 1) * dilation
    left_padding = (len(weight) - 1) // 2 * dilation
    padded = F.pad(x.double().permute(1, 2, 0), (left_padding, total_padding - left_padding), mode=mode)
    return F.conv1d(padded, weight.double().permute(2, 1, 0), dilation=dilation, groups=groups).permute(
        2, 0, 1
    )


def assert_close_with_gradients(output, reference_output, inputs):
    direction = make_random_tensor(*output.shape, seed=9).detach()
    actual = (output, *torch.autograd.grad(output, inputs, direction))
    expected = (reference_output, *torch.autograd.grad(reference_output, inputs, direction.double()))
    for a, b in zip(actual, expected, strict=True):
        torch.testing.assert_close(a.double(), b.double(), rtol=0, atol=2e-5 * max(1, b.abs().max().item()))


lengths, dilations = st.integers(1, 40), st.sampled_from([1, 2, 3, 8, 64])


@given(lengths, st.sampled_from([1, 3, 7]), st.sampled_from([1, 3, 40]))
def test_convolution_matches_pytorch(length, size, channels):
    layer, x = (
        Convolution(np.random.default_rng(0), channels, 5, size),
        make_random_tensor(length, 3, channels),
    )
    assert_close_with_gradients(layer(x), compute_reference_convolution(x, layer.weight), (x, layer.weight))


@given(lengths, dilations, st.sampled_from([1, 3, 40]))
def test_dilated_convolution_matches_pytorch(length, dilation, channels):
    layer, x = (
        DilatedConvolution(np.random.default_rng(0), channels, 5, dilation),
        make_random_tensor(length, 3, channels),
    )
    expected = compute_reference_convolution(x, layer.weight, dilation) + layer.bias
    assert_close_with_gradients(layer(x), expected, (x, layer.weight, layer.bias))


@given(lengths, dilations)
def test_depthwise_convolution_matches_pytorch(length, dilation):
    layer, x = DepthwiseConvolution(np.random.default_rng(0), 4, dilation), make_random_tensor(length, 3, 4)
    expected = compute_reference_convolution(x, layer.weight[:, None], dilation, groups=4)
    assert_close_with_gradients(layer(x), expected, (x, layer.weight))


@given(st.integers(1, 200), st.sampled_from([9, 40]))
def test_overlap_save_convolution_matches_pytorch(length, size):
    x, weight = make_random_tensor(length, 2, 3), make_random_tensor(size, 3, 4, seed=1)
    expected = compute_reference_convolution(x, weight, mode="replicate")
    assert_close_with_gradients(convolve_overlap_save(x, weight), expected, (x, weight))


def test_batch_norm_standardises_each_channel_over_time_and_series():
    x = make_random_tensor(50, 4, 3) * torch.tensor([1.0, 5, 20]) + 7
    expected = (x - x.mean(dim=(0, 1))) / x.std(dim=(0, 1), correction=0)
    torch.testing.assert_close(BatchNorm(3)(x), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("window", [(3, 1, 1), (2, 2, 0)])
def test_pool_time_matches_pytorch(window):
    x = make_random_tensor(9, 2, 5)
    expected = F.max_pool1d(x.double().permute(1, 2, 0), *window).permute(2, 0, 1)
    assert_close_with_gradients(pool_time(x, *window), expected, (x,))


def test_random_mask_drops_steps_or_preserves_mean():
    rng, ones = np.random.default_rng(0), torch.ones(200, 10, 8)
    masked, dropped = RandomMask(rng, 0.5, True)(ones), RandomMask(rng, 0.1, False)(ones)
    assert set(masked.sum(dim=2).unique().tolist()) == {0, 8}
    assert masked.mean().item() == pytest.approx(0.5, abs=0.04)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.02)
    assert RandomMask(rng, 0.5, True).eval()(ones) is ones
