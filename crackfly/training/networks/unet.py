"""The pixel segmenter: a U-Net that takes grey values of any exposure, and gives one logit a class."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import DARKEST_MEAN
from crackfly.training.networks.blocks import ConvBlock, scaled


def local_levels(grey: Tensor) -> Tensor:
    """The deck's level curve about the mean of the 80 px around, so that tiles of an image agree."""
    with torch.autocast(grey.device.type, enabled=False):
        mean = functional.avg_pool2d(functional.avg_pool2d(grey, 16), 5, 1, 2, count_include_pad=False)
        mean = mean.clamp(min=DARKEST_MEAN)
        mean_square = functional.interpolate(mean * mean, scale_factor=16, mode="bilinear")
        square = grey * grey
        return 4 * (square - mean_square) / (square + mean_square)


class Decoder(nn.Module):
    """From feature maps at strides 2, 4, 8 and so on, to logits at every pixel."""

    def __init__(self, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(ConvBlock(coarse, fine, 1) for fine, coarse in pairwise(channels))
        self.blend = nn.ModuleList(ConvBlock(fine, fine) for fine in channels[:-1])
        # Four outputs at half size cost far less than any layer at full size.
        self.head = nn.Conv2d(channels[0], 4 * classes, 1)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3.0)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        features = maps[-1]
        for level in reversed(range(len(self.blend))):
            enlarged = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.blend[level](enlarged + maps[level])
        return functional.pixel_shuffle(self.head(features), 2)


class UNet(nn.Module):
    """Sides must be multiples of 32. Channels come in sixteens, which onnxruntime computes fastest."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        channels = [scaled(count, card.width or 1.0) for count in (16, 32, 48, 80, 128)]
        self.stages = nn.ModuleList(
            [nn.Sequential(ConvBlock(1, channels[0], 6, 2), ConvBlock(channels[0], channels[0]))]
        )
        for (inputs, outputs), depth in zip(pairwise(channels), (1, 2, 2, 1), strict=True):
            deeper = (ConvBlock(outputs, outputs) for _ in range(depth))
            self.stages.append(nn.Sequential(ConvBlock(inputs, outputs, stride=2), *deeper))
        self.decoder = Decoder(channels, len(card.classes))

    def forward(self, grey: Tensor) -> Tensor:
        maps = [local_levels(grey)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        logits: Tensor = self.decoder(maps[1:])
        return logits
