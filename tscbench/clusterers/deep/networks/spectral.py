"""DTCSC's encoder: a learned spectral filter, then dilated residual blocks."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tscbench.clusterers.deep.networks.dilated import DepthwiseConvolution, DilatedConvolution
from tscbench.clusterers.deep.networks.layers import Linear, RandomMask

_WIDTH = 64
_MASK_TEMPERATURE = 0.1


class FilteredProjection(nn.Module):
    """Project each step to 64 channels, then scale each frequency by w1, plus w2 where its power is high.

    Both steps are linear, so the few input channels are filtered before the projection, whose bias is
    included as a constant channel.
    """

    def __init__(self, projection: Linear) -> None:
        super().__init__()
        self.projection = projection
        self.threshold = nn.Parameter(torch.tensor(1.0))
        # The real and imaginary parts of w1, then of w2.
        self.gains = nn.Parameter(torch.tensor([0.5, 0, 0.5, 0])[:, None, None].repeat(1, 1, _WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        assert self.projection.bias is not None
        projection = torch.cat([self.projection.weight, self.projection.bias[None]])
        spectrum = torch.fft.rfft(F.pad(x, (0, 1), value=1.0), dim=0, norm="ortho")
        gram_matrix = projection @ projection.T
        power = sum((part @ gram_matrix * part).sum(dim=2) for part in (spectrum.real, spectrum.imag))
        masked = spectrum * self._compute_mask(torch.as_tensor(power))[..., None]
        parts = torch.cat([spectrum, 1j * spectrum, masked, 1j * masked], dim=2)
        return torch.fft.irfft(parts, n=len(x), dim=0, norm="ortho") @ (self.gains * projection).flatten(0, 1)

    def _compute_mask(self, power: Tensor) -> Tensor:
        """Return a binary mask with a sigmoid's gradient (a straight-through estimator)."""
        excess = power / (power.median(dim=0).values + 1e-6) - self.threshold
        soft = torch.sigmoid(excess / _MASK_TEMPERATURE)
        return (excess > 0) + (soft - soft.detach())


class _Block(nn.Module):
    def __init__(self, rng: np.random.Generator, dilation: int) -> None:
        super().__init__()
        self.first = DilatedConvolution(rng, _WIDTH, _WIDTH, dilation)
        self.second = DilatedConvolution(rng, _WIDTH, _WIDTH, dilation)
        self.depthwise_branch = nn.Sequential(
            DepthwiseConvolution(rng, _WIDTH, dilation), Linear(rng, _WIDTH, _WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(self.second(F.gelu(self.first(x)))).add_(self.depthwise_branch(x)).add_(x)


class _MaxOfChannelPairs(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool1d(x, 2)


def build_dtcsc_encoder(
    rng: np.random.Generator, channels: int, depth: int, spectral_filter: bool, masked_share: float
) -> nn.Module:
    """Build an encoder that returns 32 features for each time step, for any length."""
    projection = Linear(rng, channels, _WIDTH)
    return nn.Sequential(
        FilteredProjection(projection) if spectral_filter else projection,
        RandomMask(rng, masked_share, whole_steps=True),
        *(_Block(rng, 2**level) for level in range(depth)),
        _MaxOfChannelPairs(),
    )
