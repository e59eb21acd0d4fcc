"""YOLOv3: Darknet-53, and a top-down pyramid with heads at strides 8, 16 and 32."""

from functools import partial
from itertools import pairwise

from torch import Tensor, nn

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.extensions.networks.ground_blocks import Bottleneck, channel_counts, every_output
from crackfly.training.networks.blocks import ConvBlock, enlarge_and_join, leaky
from crackfly.training.networks.yolo import Yolo

_conv = partial(ConvBlock, activation=leaky)


class Yolov3(Yolo):
    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        counts = channel_counts(card, 32, 64, 128, 256, 512, 1024)
        self.stages = nn.ModuleList([_conv(1, counts[0])])
        for (inputs, outputs), depth in zip(pairwise(counts), (1, 2, 8, 8, 4), strict=True):
            residuals = (Bottleneck(outputs, inputs, leaky) for _ in range(depth))
            self.stages.append(nn.Sequential(_conv(inputs, outputs, stride=2), *residuals))
        c8, c16, c32 = counts[3:]
        self.necks = nn.ModuleList([_neck(c8 + c16 // 4, c8), _neck(c16 + c32 // 4, c16), _neck(c32, c32)])
        self.laterals = nn.ModuleList(_conv(wide // 2, wide // 4, 1) for wide in (c16, c32))
        self.tops = nn.ModuleList(_conv(wide // 2, wide) for wide in (c8, c16, c32))
        self.add_heads([c8, c16, c32], card)

    def levels(self, image: Tensor) -> list[Tensor]:
        maps = every_output(self.stages, image)[3:]
        maps[2] = self.necks[2](maps[2])
        for level in (1, 0):
            maps[level] = self.necks[level](
                enlarge_and_join(self.laterals[level](maps[level + 1]), maps[level])
            )
        return [top(features) for top, features in zip(self.tops, maps, strict=True)]


def _neck(inputs: int, wide: int) -> nn.Sequential:
    """Five convolutions that narrow and widen in turn."""
    narrow = wide // 2
    pairs = (layer for _ in range(2) for layer in (_conv(narrow, wide), _conv(wide, narrow, 1)))
    return nn.Sequential(_conv(inputs, narrow, 1), *pairs)
