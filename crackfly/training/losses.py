"""What each kind of network is trained to minimise. No shape depends on the data, so a GPU never waits."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.training.data.camera import deck_levels
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.pool import Batch

ANCHOR_RATIO = 3.5  # an anchor learns boxes up to this much larger or smaller; decoding reaches 4
BOX_WEIGHT = 2.5
VERDICT_WEIGHT = 0.5
MISS_SHARE = 0.6  # of the cost of errors in a mask: a missed crack is worse than a false mark


class Objective(nn.Module):
    """A network with its loss: from a batch to one number."""

    def __init__(self, network: nn.Module, card: ModelCard, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.network, self.card, self.label_smoothing = network, card, label_smoothing
        self.anchors = nn.Buffer(torch.tensor(card.anchors, dtype=torch.float32), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        image = batch.grey if self.card.task == "segmenter" else deck_levels(batch.grey)
        with reduced_precision(image.device):
            outputs = self.network(image)
        if self.card.task == "segmenter":
            return mask_loss(outputs.float(), batch.masks)
        if self.card.task == "classifier":
            return class_loss(outputs.float(), batch, self.label_smoothing)
        outputs = [output.float() for output in outputs]
        return detection_loss(outputs, batch, self.anchors, self.card.strides, self.label_smoothing)


def class_loss(logits: Tensor, batch: Batch, smoothing: float = 0.0) -> Tensor:
    """Each class against the rest, so the background needs no output."""
    wanted = batch.labels[:, None] == torch.arange(logits.shape[1], device=logits.device)
    targets = wanted * (1 - smoothing) + smoothing / 2
    losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (losses.sum(1) * batch.sure).mean()


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Cross entropy and Dice, weighted so that a hairline counts about as much as a wide crack."""
    values = torch.arange(1, logits.shape[1] + 1, device=logits.device)
    targets = (masks == values[:, None, None]).float()
    crowding = functional.avg_pool2d(functional.avg_pool2d(targets, (1, 13), 1, (0, 6)), (13, 1), 1, (6, 0))
    weights = (masks != UNKNOWN) / (1 + 4 * (crowding - 0.25).clamp(min=0))
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights * (1 + targets))
    found, wanted = logits.sigmoid() * weights, targets * weights
    dice = ((found * targets).sum((0, 2, 3)) + 1) / (found.lerp(wanted, MISS_SHARE).sum((0, 2, 3)) + 1)
    return 8 * entropy + 1 - dice.mean()


def detection_loss(
    outputs: Sequence[Tensor], batch: Batch, anchors: Tensor, strides: Sequence[int], smoothing: float = 0.0
) -> Tensor:
    """Each box is learnt by the four nearest cells of every anchor that resembles it.

    A score learns its box's overlap with the truth, and the best score learns the image's verdict.
    """
    sizes = (batch.boxes[..., 2:] - batch.boxes[..., :2]).clamp(min=1)
    misfit = (sizes[:, :, None, None] / anchors).log().abs().amax(-1)  # image, box, level, anchor
    allowed = misfit.amin((2, 3), keepdim=True).clamp(min=math.log(ANCHOR_RATIO))
    matched = (misfit <= allowed) & (batch.box_labels >= 0)[..., None, None]
    total, best_scores = sizes.new_zeros(()), []
    for level, stride in enumerate(strides):
        shapes, scores = outputs[2 * level], outputs[2 * level + 1]
        scores = scores.reshape(len(scores), anchors.shape[1], -1, scores.shape[2] * scores.shape[3])
        total += _level_loss(shapes, scores, batch, matched[:, :, level], anchors[level], stride, smoothing)
        best_scores.append(scores.amax((1, 2, 3)))
    best = torch.stack(best_scores).amax(0)
    verdict = functional.binary_cross_entropy_with_logits(
        best, (batch.labels >= 0).float(), batch.sure.float()
    )
    return total / (4 * matched.sum()).clamp(min=len(best)) + VERDICT_WEIGHT * verdict


def complete_overlap(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Intersection over union, and the same less penalties for distance and shape (CIoU)."""
    found_size, wanted_size = found[..., 2:] - found[..., :2], wanted[..., 2:] - wanted[..., :2]
    inner = found[..., 2:].minimum(wanted[..., 2:]) - found[..., :2].maximum(wanted[..., :2])
    outer = found[..., 2:].maximum(wanted[..., 2:]) - found[..., :2].minimum(wanted[..., :2])
    shared = _area(inner.clamp(min=0))
    overlap = shared / (_area(found_size) + _area(wanted_size.clamp(min=0)) - shared + 1e-3)
    offset = (found[..., :2] + found[..., 2:] - wanted[..., :2] - wanted[..., 2:]) / 2
    distance = offset.square().sum(-1) / (outer.square().sum(-1) + 1e-3)
    slants = [(size[..., 0] / (size[..., 1].abs() + 0.1)).atan() for size in (found_size, wanted_size)]
    shape = (2 / math.pi * (slants[0] - slants[1])) ** 2
    return overlap, overlap - distance - shape * (shape / (1 - overlap + shape + 1e-6)).detach()


def _level_loss(
    shapes: Tensor,
    scores: Tensor,
    batch: Batch,
    matched: Tensor,
    anchors: Tensor,
    stride: int,
    smoothing: float,
) -> Tensor:
    """Working tensors run over image, box, anchor and the four cells."""
    count, _, rows, columns = shapes.shape
    device, classes = shapes.device, scores.shape[2]
    centres = (batch.boxes[..., :2] + batch.boxes[..., 2:])[:, :, None, None] / (2 * stride)
    corner, anchor = torch.arange(4, device=device), torch.arange(len(anchors), device=device)[:, None]
    column = ((centres[..., 0] - 0.5).floor().long() + corner % 2).clamp(0, columns - 1)
    row = ((centres[..., 1] - 0.5).floor().long() + corner // 2).clamp(0, rows - 1)
    cell = row * columns + column
    by_place = shapes.reshape(count, len(anchors), 4, -1).mT.flatten(1, 2)
    place = anchor * rows * columns + cell
    doubled = (
        2 * by_place.gather(1, place.view(count, -1, 1).expand(-1, -1, 4)).view(*place.shape, 4).sigmoid()
    )
    centre = (torch.stack([column, row], -1) + doubled[..., :2] - 0.5) * stride
    half = doubled[..., 2:] ** 2 * anchors[:, None] / 2
    overlap, quality = complete_overlap(
        torch.cat([centre - half, centre + half], -1), batch.boxes[:, :, None, None]
    )

    slot = (anchor * classes + batch.box_labels.clamp(min=0)[..., None, None]) * rows * columns + cell
    wanted = (0.2 + 0.8 * overlap.detach()) * (1 - smoothing) * matched[..., None]
    logits = scores.flatten(1)
    targets = torch.zeros_like(logits).scatter_reduce(1, slot.flatten(1), wanted.flatten(1), "amax")
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    focus = (logits.sigmoid() - targets).abs() * batch.sure[:, None]
    return (entropy * focus).sum() + BOX_WEIGHT * ((1 - quality) * matched[..., None]).sum()


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def reduced_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, bfloat16 is far slower than float."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
