"""YOLOv7-tiny. The switch `cbam` adds attention after each backbone stage, and `p2` a head at stride 4."""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.extensions.networks.attention import Cbam
from crackfly.training.extensions.networks.ground_blocks import (
    GroundStage,
    PyramidPooling,
    channel_counts,
    every_output,
    switches,
)
from crackfly.training.networks.blocks import ConvBlock, enlarge_and_join, leaky
from crackfly.training.networks.yolo import Yolo

_conv = partial(ConvBlock, activation=leaky)


class Elan(nn.Module):
    """Stacked branches: paths of one, one, two and three convolutions, merged."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        narrow = outputs // 2
        self.bypass = _conv(inputs, narrow, 1)
        self.stack = nn.ModuleList([_conv(inputs, narrow, 1), _conv(narrow, narrow), _conv(narrow, narrow)])
        self.merge = _conv(4 * narrow, outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        merged: Tensor = self.merge(
            torch.cat([self.bypass(features), *every_output(self.stack, features)], 1)
        )
        return merged


class Yolov7Tiny(Yolo):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        stem, *counts = channel_counts(card, 32, 64, 128, 256, 512)
        attention = Cbam if "cbam" in switches(card) else nn.Identity
        entry = nn.Sequential(_conv(1, stem, stride=2), _conv(stem, counts[0], stride=2))
        self.stages = nn.ModuleList(
            nn.Sequential(
                nn.MaxPool2d(2, ceil_mode=True) if stage else entry, Elan(inputs, outputs), attention(outputs)
            )
            for stage, (inputs, outputs) in enumerate(pairwise([counts[0], *counts]))
        )
        wide = counts[-len(card.strides) :]
        neck = [count // 2 for count in wide]
        self.pooling = GroundStage(
            wide[-1], neck[-1], neck[-1], PyramidPooling(wide[-1], neck[-1], leaky), leaky
        )
        self.narrow = nn.ModuleList(_conv(coarse, fine, 1) for fine, coarse in pairwise(neck))
        self.lateral = nn.ModuleList(_conv(count, count // 2, 1) for count in wide[:-1])
        self.top_down = nn.ModuleList(Elan(2 * fine, fine) for fine in neck[:-1])
        self.shrink = nn.ModuleList(_conv(fine, coarse, stride=2) for fine, coarse in pairwise(neck))
        self.bottom_up = nn.ModuleList(Elan(2 * coarse, coarse) for coarse in neck[1:])
        self.tops = nn.ModuleList(_conv(count // 2, count) for count in wide)
        self.add_heads(wide, card)

    def levels(self, image: Tensor) -> list[Tensor]:
        maps = every_output(self.stages, image)[-len(self.tops) :]
        maps[-1] = self.pooling(maps[-1])
        for fine in reversed(range(len(maps) - 1)):
            joined = enlarge_and_join(self.narrow[fine](maps[fine + 1]), self.lateral[fine](maps[fine]))
            maps[fine] = self.top_down[fine](joined)
        for fine in range(len(maps) - 1):
            maps[fine + 1] = self.bottom_up[fine](
                torch.cat([self.shrink[fine](maps[fine]), maps[fine + 1]], 1)
            )
        return [top(features) for top, features in zip(self.tops, maps, strict=True)]
