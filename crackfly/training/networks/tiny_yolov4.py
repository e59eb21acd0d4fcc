"""tiny-YOLOv4: three cross-stage blocks, and heads at strides 16 and 32."""

from functools import partial

import torch
from torch import Tensor, nn

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.networks.blocks import (
    Activation,
    ConvBlock,
    deck_stem,
    enlarge_and_join,
    halve,
    leaky,
    scaled,
)
from crackfly.training.networks.yolo import Yolo


class CrossStage(nn.Module):
    """Half of the channels take two more convolutions. Gives the block's entry and its merged result."""

    def __init__(self, inputs: int, channels: int, activation: Activation = nn.ReLU) -> None:
        super().__init__()
        self.split = channels // 2
        self.entry = ConvBlock(inputs, channels, activation=activation)
        self.first = ConvBlock(self.split, self.split, activation=activation)
        self.second = ConvBlock(self.split, self.split, activation=activation)
        self.merge = ConvBlock(channels, channels, 1, activation=activation)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        entry = self.entry(features)
        first = self.first(entry[:, self.split :])
        return entry, self.merge(torch.cat([self.second(first), first], 1))


def _join_halved(entry: Tensor, merged: Tensor) -> Tensor:
    """Pooling before joining gives the same result with a quarter of the copying."""
    return torch.cat([halve(entry), halve(merged)], 1)


class DeckTinyYolov4(Yolo):
    """Each block sits one stride deeper than published, where the deck has room for useful widths."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.stem = nn.Sequential(deck_stem(16), ConvBlock(16, 32, stride=2))
        self.stage8 = CrossStage(32, 32)
        self.stage16 = CrossStage(64, 48)
        self.narrow = ConvBlock(96, 32, 1)
        self.stage32 = CrossStage(32, 32)
        self.neck = ConvBlock(64, 32, 1)
        self.coarse = ConvBlock(32, 32)
        self.lateral = ConvBlock(32, 16, 1)
        self.fine = nn.Sequential(ConvBlock(64, 24, 1), ConvBlock(24, 24))
        self.add_heads([24, 32], card)

    def levels(self, image: Tensor) -> list[Tensor]:
        entry, merged = self.stage16(_join_halved(*self.stage8(self.stem(image))))
        neck = self.neck(torch.cat(self.stage32(self.narrow(_join_halved(entry, merged))), 1))
        return [self.fine(enlarge_and_join(self.lateral(neck), merged)), self.coarse(neck)]


class PublishedTinyYolov4(Yolo):
    """Layers are made in the order of Darknet's weights file."""

    def __init__(self, card: ModelCard, width: float) -> None:
        super().__init__()
        c32, c64, c128, c256, c512 = (scaled(count, width) for count in (32, 64, 128, 256, 512))
        conv = partial(ConvBlock, activation=leaky)
        self.stem = nn.Sequential(conv(1, c32, stride=2), conv(c32, c64, stride=2))
        self.stage4 = CrossStage(c64, c64, leaky)
        self.stage8 = CrossStage(2 * c64, c128, leaky)
        self.stage16 = CrossStage(2 * c128, c256, leaky)
        self.neck = nn.Sequential(conv(2 * c256, c512), conv(c512, c256, 1))
        self.coarse = conv(c256, c512)
        self.lateral = conv(c256, c128, 1)
        self.fine = conv(c128 + c256, c256)
        self.add_heads([c256, c512], card)

    def levels(self, image: Tensor) -> list[Tensor]:
        features = _join_halved(*self.stage8(_join_halved(*self.stage4(self.stem(image)))))
        entry, merged = self.stage16(features)
        neck = self.neck(_join_halved(entry, merged))
        return [self.fine(enlarge_and_join(self.lateral(neck), merged)), self.coarse(neck)]


def tiny_yolov4(card: ModelCard) -> Yolo:
    return DeckTinyYolov4(card) if card.width is None else PublishedTinyYolov4(card, card.width)
