"""Layers that YOLOv3, YOLOv5 and YOLOv7-tiny share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.networks.blocks import Activation, ConvBlock, scaled

DEFAULT_WIDTH = 0.25  # trains on two cores in minutes


def channel_counts(card: ModelCard, *published: int) -> list[int]:
    return [scaled(count, card.width or DEFAULT_WIDTH) for count in published]


def switches(card: ModelCard) -> list[str]:
    """`yolov5+c3tr+wconcat` has two."""
    return card.architecture.split("+")[1:]


class Bottleneck(nn.Module):
    def __init__(self, channels: int, narrow: int, activation: Activation, residual: bool = True) -> None:
        super().__init__()
        self.residual = residual
        self.layers = nn.Sequential(
            ConvBlock(channels, narrow, 1, activation=activation),
            ConvBlock(narrow, channels, activation=activation),
        )

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = self.layers(features)
        return features + change if self.residual else change


class PyramidPooling(nn.Sequential):
    """Joins a map with its maxima over 5, 9 and 13 cells, each pooled from the one before."""

    def __init__(self, inputs: int, outputs: int, activation: Activation) -> None:
        narrow = inputs // 2
        super().__init__(
            ConvBlock(inputs, narrow, 1, activation=activation),
            _Maxima(),
            ConvBlock(4 * narrow, outputs, 1, activation=activation),
        )


class _Maxima(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        maps = [features]
        for _ in range(3):
            maps.append(functional.max_pool2d(maps[-1], 5, 1, 2))
        return torch.cat(maps, 1)


class GroundStage(nn.Module):
    """A cross-stage block: `inner` takes one path, a plain convolution the other, and a third merges them."""

    def __init__(
        self, inputs: int, outputs: int, narrow: int, inner: nn.Module, activation: Activation
    ) -> None:
        super().__init__()
        self.inner = inner
        self.bypass = ConvBlock(inputs, narrow, 1, activation=activation)
        self.merge = ConvBlock(2 * narrow, outputs, 1, activation=activation)

    def forward(self, features: Tensor) -> Tensor:
        merged: Tensor = self.merge(torch.cat([self.inner(features), self.bypass(features)], 1))
        return merged


def every_output(stages: nn.ModuleList, image: Tensor) -> list[Tensor]:
    maps = [image]
    for stage in stages:
        maps.append(stage(maps[-1]))
    return maps[1:]
