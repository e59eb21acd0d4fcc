"""A fine-tuned ResNet-18 that labels the pixels of the photographs, for the small networks to learn from."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.base.arrays import Array, Floats
from crackfly.training.data.example import UNKNOWN, Example
from crackfly.training.networks.resnet import CHANNELS, imagenet_resnet18
from crackfly.training.networks.unet import Decoder, local_levels
from crackfly.training.shipped.photographs import Photographs

SURE, DOUBTFUL = 0.5, 0.15
SHORTEST_CRACK_PX = 24
_BATCH = 32


class Teacher(nn.Module):
    def __init__(self, imagenet_weights: Path | None) -> None:
        super().__init__()
        self.encoder = imagenet_resnet18(imagenet_weights)
        self.decoder = Decoder(CHANNELS, 2)

    def forward(self, grey: Tensor) -> Tensor:
        logits: Tensor = self.decoder(self.encoder(local_levels(grey)))
        return logits


def relabel(photographs: Photographs, teacher: nn.Module, turns: int = 4) -> Photographs:
    def each(examples: list[Example], rule: Callable[[Array, Floats], Array]) -> list[Example]:
        pairs = zip(examples, _probabilities(teacher, examples, turns), strict=True)
        return [replace(example, mask=rule(np.asarray(example.mask), found)) for example, found in pairs]

    return replace(
        photographs,
        facades=each(photographs.facades, _with_polygons),
        wide_cracks=each(photographs.wide_cracks, _cracked),
        hairlines=each(photographs.hairlines, _cracked),
    )


@torch.no_grad()
def _probabilities(teacher: nn.Module, examples: list[Example], turns: int) -> Iterator[Floats]:
    """The mean over some quarter turns."""
    torch.backends.cudnn.benchmark = False  # tuning for each image size would take longer than it saves
    device = next(teacher.parameters()).device
    for start in range(0, len(examples), _BATCH):
        greys = np.stack([example.grey for example in examples[start : start + _BATCH]])
        rows, columns = greys.shape[1:]
        image = torch.from_numpy(greys).to(device)[:, None].float()
        image = functional.pad(image, (0, -columns % 32, 0, -rows % 32), "reflect")
        turned = [teacher(image.rot90(turn, (2, 3))).sigmoid().rot90(-turn, (2, 3)) for turn in range(turns)]
        yield from torch.stack(turned).mean(0)[:, 0, :rows, :columns].cpu().numpy()


def _with_polygons(guess: Array, found: Floats) -> Array:
    """The teacher places the edges and adds branches; a polygon in which it sees nothing is unknown."""
    seen = _long_pieces(found)
    missed = (guess > 0) & (_grown(seen, 6) == 0)
    return np.where(missed, np.uint8(UNKNOWN), _with_doubts(seen, found))


def _cracked(guess: Array, found: Floats) -> Array:
    """The tile holds a crack somewhere. If the teacher cannot find it, nothing in the tile is known."""
    seen = _long_pieces(found)
    return _with_doubts(seen, found) if seen.any() else np.full_like(guess, UNKNOWN)


def _with_doubts(seen: Array, found: Floats) -> Array:
    doubts = _grown((found > DOUBTFUL) & (_grown(seen, 2) == 0), 2)
    return np.where(seen, seen, doubts * np.uint8(UNKNOWN))


def _long_pieces(found: Floats) -> Array:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((found > SURE).view(np.uint8))
    long = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) >= SHORTEST_CRACK_PX
    long[0] = False
    mask: Array = long.view(np.uint8)[pieces]
    return mask


def _grown(mask: Array, reach_px: int) -> Array:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * reach_px + 1,) * 2))
