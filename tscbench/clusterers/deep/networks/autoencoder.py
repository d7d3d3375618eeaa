"""aeon's fully convolutional and residual autoencoders, layer for layer, with Keras's initial weights.

Internally a series is a channels-last image of height 1, the layout with PyTorch's fastest kernels.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tscbench.clusterers.deep.networks.layers import compute_glorot_bound, draw_uniform_weights


def _make_keras_layer(
    rng: np.random.Generator, layer_class: type[nn.Module], *sizes: Any, **options: Any
) -> nn.Module:
    """Create a dense or convolutional layer with Glorot weights from `rng` and a zero bias."""
    layer = nn.utils.skip_init(layer_class, *sizes, **options)
    fan_in, fan_out = layer.weight[0].numel(), layer.weight[:, 0].numel()
    layer.weight = draw_uniform_weights(rng, compute_glorot_bound(fan_in, fan_out), *layer.weight.shape)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


class ConvolutionUnit(nn.Module):
    """A convolution that keeps the length, then batch normalisation, which would cancel any bias.

    An even kernel extends one step further forward than backward. `transposed` mirrors that, which is all
    that distinguishes a transposed convolution of stride 1 once its taps are reversed.
    """

    def __init__(
        self, rng: np.random.Generator, n_in: int, n_out: int, kernel_size: int, transposed: bool
    ) -> None:
        super().__init__()
        self.convolution = _make_keras_layer(
            rng, nn.Conv2d, n_in, n_out, (1, kernel_size), padding=(0, kernel_size // 2), bias=False
        )
        self.norm = nn.BatchNorm2d(n_out, momentum=0.01, eps=1e-3)
        self.transposed = transposed

    def forward(self, x: Tensor) -> Tensor:
        y = self.convolution(x)
        if y.shape[3] > x.shape[3]:
            y = y[..., :-1] if self.transposed else y[..., 1:]
        return self.norm(y.contiguous(memory_format=torch.channels_last))


class ResidualBlock(nn.Module):
    """A sequence of convolution units, with a shortcut added before one unit's ReLU.

    aeon adds it at the last kernel size, which in the decoder's reversed order is the first unit.
    """

    def __init__(
        self, rng: np.random.Generator, n_in: int, n_out: int, kernels: Sequence[int], is_decoder: bool
    ) -> None:
        super().__init__()
        self.units = nn.ModuleList(
            ConvolutionUnit(rng, n_out if index else n_in, n_out, kernel_size, transposed=is_decoder)
            for index, kernel_size in enumerate(kernels[::-1] if is_decoder else kernels)
        )
        self.shortcut = ConvolutionUnit(rng, n_in, n_out, 1, transposed=False)
        self.shortcut_index = 0 if is_decoder else len(kernels) - 1

    def forward(self, x: Tensor) -> Tensor:
        shortcut = self.shortcut(x)
        for index, unit in enumerate(self.units):
            x = unit(x)
            if index == self.shortcut_index:
                x += shortcut
            x = x.relu_()
        return x


class _Encoder(nn.Module):
    def __init__(self, layers: list[nn.Module], dense: nn.Module) -> None:
        super().__init__()
        self.layers, self.dense = nn.Sequential(*layers), dense

    def forward(self, x: Tensor) -> Tensor:
        images = x.transpose(0, 1).contiguous()[:, None].permute(0, 3, 1, 2)
        return self.dense(self.layers(images).permute(0, 2, 3, 1).flatten(1))


class Autoencoder(nn.Module):
    """A convolutional encoder, a dense bottleneck, a convolutional decoder and a linear output layer."""

    def __init__(
        self,
        rng: np.random.Generator,
        shape: tuple[int, ...],
        latent_size: int,
        encoder_stack: tuple[list[nn.Module], int],
        decoder_stack: tuple[list[nn.Module], int],
    ) -> None:
        """`shape` is channels × time; each stack is a list of layers and its output width."""
        super().__init__()
        channels, length = shape
        self.encoder = _Encoder(
            encoder_stack[0], _make_keras_layer(rng, nn.Linear, length * encoder_stack[1], latent_size)
        )
        self.from_latent = _make_keras_layer(rng, nn.Linear, latent_size, length * encoder_stack[1])
        self.decoder = nn.Sequential(
            *decoder_stack[0], _make_keras_layer(rng, nn.Conv2d, decoder_stack[1], channels, 1)
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> Tensor:
        """Reconstruct `x`, which is time × series × channels."""
        length, n_series, _ = x.shape
        images = self.from_latent(self.encoder(x)).view(n_series, 1, length, -1).permute(0, 3, 1, 2)
        return self.decoder(images).squeeze(2).permute(2, 0, 1)


def build_fcn(
    rng: np.random.Generator, shape: tuple[int, ...], filters: list[int], kernels: list[int], latent_size: int
) -> Autoencoder:
    def build_stack(
        n_in: int, widths: list[int], sizes: list[int], is_decoder: bool
    ) -> tuple[list[nn.Module], int]:
        layers: list[nn.Module] = []
        for pair, kernel_size in zip(pairwise([n_in, *widths]), sizes, strict=True):
            layers += [ConvolutionUnit(rng, *pair, kernel_size, transposed=is_decoder), nn.ReLU(inplace=True)]
        return layers, widths[-1]

    encoder_stack = build_stack(shape[0], filters, kernels, is_decoder=False)
    decoder_stack = build_stack(filters[-1], filters[::-1], kernels[::-1], is_decoder=True)
    return Autoencoder(rng, shape, latent_size, encoder_stack, decoder_stack)


def build_resnet(
    rng: np.random.Generator, shape: tuple[int, ...], filters: list[int], kernels: list[int], latent_size: int
) -> Autoencoder:
    def build_stack(n_in: int, is_decoder: bool) -> tuple[list[nn.Module], int]:
        widths = pairwise([n_in, *filters])
        return [ResidualBlock(rng, *pair, kernels, is_decoder) for pair in widths], filters[-1]

    return Autoencoder(rng, shape, latent_size, build_stack(shape[0], False), build_stack(filters[-1], True))
