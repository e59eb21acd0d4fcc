"""YOLOv5s, written from its published description. Its three switches change the neck.

`c3tr` makes the coarsest block a transformer, `c3str` makes the two finer output blocks Swin blocks, and
`wconcat` lets every join learn how much to trust each side.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.extensions.networks.attention import Swin, Transformer
from crackfly.training.extensions.networks.ground_blocks import (
    Bottleneck,
    GroundStage,
    PyramidPooling,
    channel_counts,
    every_output,
    switches,
)
from crackfly.training.networks.blocks import ConvBlock
from crackfly.training.networks.yolo import Yolo

_conv = partial(ConvBlock, activation=nn.SiLU)


def c3(inputs: int, outputs: int, block: Callable[[int], nn.Module], depth: int = 1) -> GroundStage:
    narrow = outputs // 2
    inner = nn.Sequential(_conv(inputs, narrow, 1), *(block(narrow) for _ in range(depth)))
    return GroundStage(inputs, outputs, narrow, inner, nn.SiLU)


def _bottleneck(channels: int, residual: bool = False) -> nn.Module:
    return Bottleneck(channels, channels, nn.SiLU, residual)


class LevelJoin(nn.Module):
    """Concatenates a map with one from another level, at the first one's size."""

    def __init__(self, weighted: bool) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.ones(2)) if weighted else None

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        if other.shape[2] != own.shape[2]:
            other = functional.interpolate(other, size=[int(side) for side in own.shape[2:]])
        if self.trust is None:
            return torch.cat([own, other], 1)
        shares = self.trust.relu() / (self.trust.relu().sum() + 1e-4)
        return torch.cat([own * shares[0], other * shares[1]], 1)


class Yolov5(Yolo):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        counts = channel_counts(card, 32, 64, 128, 256, 512)
        c8, c16, c32 = counts[2:]
        self.stages = nn.ModuleList([_conv(1, counts[0], 6, 2)])
        for (inputs, outputs), depth in zip(pairwise(counts), (1, 2, 3, 1), strict=True):
            blocks = c3(outputs, outputs, partial(_bottleneck, residual=True), depth)
            self.stages.append(nn.Sequential(_conv(inputs, outputs, stride=2), blocks))
        self.pooling = PyramidPooling(c32, c32, nn.SiLU)
        fine_block = Swin if "c3str" in switches(card) else _bottleneck
        coarse_block = Transformer if "c3tr" in switches(card) else _bottleneck
        self.joins = nn.ModuleList(LevelJoin("wconcat" in switches(card)) for _ in range(4))
        self.narrow32 = _conv(c32, c16, 1)
        self.narrow16 = nn.Sequential(c3(2 * c16, c16, _bottleneck), _conv(c16, c8, 1))
        self.out8, self.shrink8 = c3(2 * c8, c8, fine_block), _conv(c8, c8, stride=2)
        self.out16, self.shrink16 = c3(2 * c8, c16, fine_block), _conv(c16, c16, stride=2)
        self.out32 = c3(2 * c16, c32, coarse_block)
        self.add_heads([c8, c16, c32], card)

    def levels(self, image: Tensor) -> list[Tensor]:
        map8, map16, map32 = every_output(self.stages, image)[2:]
        narrow32 = self.narrow32(self.pooling(map32))
        narrow16 = self.narrow16(self.joins[0](map16, narrow32))
        out8 = self.out8(self.joins[1](map8, narrow16))
        out16 = self.out16(self.joins[2](narrow16, self.shrink8(out8)))
        return [out8, out16, self.out32(self.joins[3](narrow32, self.shrink16(out16)))]
