"""Di-COT's encoder: InceptionTime with edge padding, averaged over time."""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tscbench.clusterers.deep.networks.layers import (
    BatchNorm,
    Linear,
    MeanOverTime,
    compute_fan_in_bound,
    draw_uniform_weights,
    pool_time,
)

_INPUT_WIDTH, _BOTTLENECK, _FILTERS, _KERNELS = 128, 32, 64, (10, 20, 40)
_WIDTH = _FILTERS * (len(_KERNELS) + 1)
_MAX_SEGMENT_LENGTH = 64


def build_inception_encoder(rng: np.random.Generator, channels: int) -> nn.Module:
    return nn.Sequential(
        Linear(rng, channels, _INPUT_WIDTH),
        _ResidualBlock(rng, _INPUT_WIDTH),
        _ResidualBlock(rng, _WIDTH),
        MeanOverTime(),
    )


class _ResidualBlock(nn.Module):
    def __init__(self, rng: np.random.Generator, n_in: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            _InceptionModule(rng, n_in), _InceptionModule(rng, _WIDTH), _InceptionModule(rng, _WIDTH)
        )
        self.shortcut = Linear(rng, n_in, _WIDTH, bias=False)
        self.norm = BatchNorm(_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.norm(self.shortcut(x)) + self.main(x))


class _InceptionModule(nn.Module):
    def __init__(self, rng: np.random.Generator, n_in: int) -> None:
        super().__init__()
        self.bottleneck = Linear(rng, n_in, _BOTTLENECK, bias=False)
        self.kernels = nn.ParameterList(
            draw_uniform_weights(
                rng, compute_fan_in_bound(size * _BOTTLENECK, size * _FILTERS), size, _BOTTLENECK, _FILTERS
            )
            for size in _KERNELS
        )
        self.after_pooling = Linear(rng, n_in, _FILTERS, bias=False)
        self.norm = BatchNorm(_WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        # Padded to the longest and centred alike, the three kernels make one convolution.
        margins = [(max(_KERNELS) - size) // 2 for size in _KERNELS]
        padded = [
            F.pad(kernel, (0, 0, 0, 0, margin, margin))
            for kernel, margin in zip(self.kernels, margins, strict=True)
        ]
        convolved = convolve_overlap_save(self.bottleneck(x), torch.cat(padded, dim=2))
        pooled = self.after_pooling(pool_time(x, size=3, stride=1, padding=1))
        return F.relu(self.norm(torch.cat([convolved, pooled], dim=2)))


def convolve_overlap_save(x: Tensor, weight: Tensor) -> Tensor:
    """Convolve with edge padding, keeping the length, by the overlap-save method.

    For 40 taps that is a third of the direct arithmetic. The Fourier transforms are matrix products too.
    """
    (length, n_series, n_in), (size, _, n_out) = x.shape, weight.shape
    n_segments = -(-length // _MAX_SEGMENT_LENGTH)
    segment_length = -(-length // n_segments)
    input_transform, kernel_transform, inverse_transform = _build_fourier_matrices(
        segment_length, size, x.dtype, x.device
    )
    steps = (
        np.arange(segment_length + size - 1)[:, None]
        + segment_length * np.arange(n_segments)
        - (size - 1) // 2
    )
    indices = torch.from_numpy(steps.clip(0, length - 1).ravel()).to(x.device)
    # PyTorch's backward pass is deterministic for indexing only on a GPU, and for index_select only on a CPU.
    windows = x[indices] if x.is_cuda else x.index_select(0, indices)
    real, imaginary = (
        (input_transform @ windows.view(len(steps), -1)).view(-1, 2, n_segments * n_series, n_in).unbind(1)
    )
    # Complex multiplication, written as a real block matrix.
    spectra = torch.cat([torch.cat([real, -imaginary], dim=2), torch.cat([imaginary, real], dim=2)], dim=1)
    products = spectra @ (kernel_transform @ weight.flatten(1)).view(-1, 2 * n_in, n_out)
    y = (inverse_transform @ products.view(inverse_transform.shape[1], -1)).view(
        segment_length, n_segments, n_series, n_out
    )
    y = y.transpose(0, 1).flatten(0, 1)
    return y if len(y) == length else y[:length]


@lru_cache(maxsize=_MAX_SEGMENT_LENGTH)
def _build_fourier_matrices(
    segment_length: int, size: int, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, ...]:
    """Return real matrices for the DFT of a window, the conjugate DFT of a kernel, and the inverse DFT.

    A spectrum's rows alternate between real and imaginary parts.
    """
    window_length = segment_length + size - 1
    spectrum = np.fft.rfft(np.eye(window_length), axis=0)
    identity = np.eye(len(spectrum))

    def interleave(real: np.ndarray, imaginary: np.ndarray) -> Tensor:
        return torch.tensor(np.stack([real, imaginary], axis=1), dtype=dtype, device=device).flatten(0, 1)

    return (
        interleave(spectrum.real, spectrum.imag),
        interleave(spectrum.real[:, :size], -spectrum.imag[:, :size]),
        interleave(
            np.fft.irfft(identity, window_length)[:, :segment_length],
            np.fft.irfft(1j * identity, window_length)[:, :segment_length],
        ).T,
    )
