"""Layers that the networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.1)


class ConvBlock(nn.Sequential):
    """Convolution, batch normalisation and activation. By default the size changes by the stride alone."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 3,
        stride: int = 1,
        activation: Activation = nn.ReLU,
        padding: int | None = None,
    ) -> None:
        padding = (kernel - 1) // 2 if padding is None else padding
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
            nn.BatchNorm2d(outputs),
            activation(),
        )


def deck_stem(outputs: int) -> ConvBlock:
    """Takes a 324 × 244 frame to 80 × 60 in one step, since the deck has no room for a 162 × 122 layer."""
    return ConvBlock(1, outputs, kernel=8, stride=4, padding=0)


def scaled(channels: int, width: float) -> int:
    """A published channel count at a share of its width, as a multiple of 8."""
    return max(8, round(channels * width / 8) * 8)


def halve(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 2, ceil_mode=True)


def enlarge_and_join(coarse: Tensor, fine: Tensor) -> Tensor:
    rows, columns = (int(side) for side in fine.shape[2:])
    return torch.cat([functional.interpolate(coarse, size=(rows, columns)), fine], 1)
