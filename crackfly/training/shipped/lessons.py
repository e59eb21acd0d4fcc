"""What each shipped network is shown, and how it is trained on that."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.models import BUILT_LINE_CLASS
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Batch, Pool
from crackfly.training.data.views import RandomViews, chance
from crackfly.training.loop import Schedule, TrainingCheck, best_device, fit
from crackfly.training.losses import Objective, mask_loss, reduced_precision
from crackfly.training.networks.alexnet import AlexNet
from crackfly.training.networks.tiny_yolov4 import DeckTinyYolov4
from crackfly.training.scenes.canvas import BUILT_LINE
from crackfly.training.shipped.fusing import as_fused


@dataclass(frozen=True)
class Lesson:
    card: ModelCard
    sources: dict[str, tuple[float, RandomViews]]  # each pool's share of a batch, and how it is viewed
    himax_share: float


_FRAMES = RandomViews((0.55, 1.05), (0, 1), turn_rad=0.15, barrel=0.26, shortest_px=32)
_WHOLE = RandomViews((0.7, 1.12), (0, 0.4), turn_rad=0.2, barrel=0.1, shortest_px=32)
_TILES = RandomViews((0.92, 1.02), overhang=0.02, shortest_px=24)
_ANCHORS = (((30, 26), (110, 24), (26, 95), (85, 75)), ((290, 42), (48, 220), (170, 170), (300, 170)))

LESSONS = {
    "classifier": Lesson(
        ModelCard("classifier", "alexnet", threshold=0.2),
        {
            "scenes": (0.36, _FRAMES),
            "streets": (0.22, replace(_WHOLE, span=(0.4, 1.1))),
            "weathered": (0.04, _WHOLE),
            "facades": (0.08, replace(_WHOLE, span=(0.3, 1.1))),
            "wide_cracks": (0.1, _TILES),
            "plaster": (0.1, _TILES),
            "hairlines": (0.03, _TILES),
            "concrete": (0.07, _TILES),
        },
        himax_share=0.3,
    ),
    "detector": Lesson(
        ModelCard("detector", "tiny-yolov4", threshold=0.35, strides=(16, 32), anchors=_ANCHORS),
        {
            "scenes": (0.48, _FRAMES),
            "streets": (0.12, _WHOLE),
            "weathered": (0.04, _WHOLE),
            "facades": (0.18, _WHOLE),
            "wide_cracks": (0.05, _TILES),
            "plaster": (0.03, _TILES),
            "hairlines": (0.03, _TILES),
            "concrete": (0.07, _TILES),
        },
        himax_share=0.3,
    ),
    "segmenter": Lesson(
        ModelCard("segmenter", "unet", ("crack", BUILT_LINE_CLASS), input_size=(192, 192)),
        {
            "scenes": (0.55, RandomViews((0.32, 0.85), turn_rad=0.8)),
            "facades": (0.1, RandomViews((0.28, 0.85), turn_rad=0.8)),
            "weathered": (0.15, RandomViews((0.32, 0.75), turn_rad=0.8)),
            "streets": (0.1, RandomViews((0.3, 0.9), turn_rad=0.3)),
            "hairlines": (0.05, RandomViews((0.5, 1.0), turn_rad=0.3)),
            "concrete": (0.05, RandomViews((0.5, 1.0), turn_rad=0.3)),
        },
        himax_share=0.1,
    ),
}
FUSED_SHARE = 0.35  # of the segmenter's pictures
BUILT_LINE_WEIGHT = 0.4


class LineObjective(nn.Module):
    """Cracks are learnt from every picture. Only the scenes, which come first, have their joints marked."""

    def __init__(self, network: nn.Module, scenes: int) -> None:
        super().__init__()
        self.network, self._scenes = network, scenes

    def forward(self, batch: Batch) -> Tensor:
        fused = chance(batch.grey, FUSED_SHARE).flatten()
        grey = batch.grey.index_put((fused,), as_fused(batch.grey[fused])) if fused.any() else batch.grey
        with reduced_precision(grey.device):
            cracks, built = self.network(grey).float().split(1, dim=1)
        marked = batch.masks[: self._scenes]
        built_masks = torch.where(marked == UNKNOWN, marked, marked == BUILT_LINE)
        return mask_loss(cracks, batch.masks) + BUILT_LINE_WEIGHT * mask_loss(
            built[: self._scenes], built_masks
        )


class WithCoarseMask(nn.Module):
    """A deck network that also learns where the crack pixels are, which teaches far more than a verdict."""

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.objective = objective
        self.head = nn.Conv2d(24, 1, 1)
        network = objective.network
        assert isinstance(network, AlexNet | DeckTinyYolov4)
        tapped = network.features if isinstance(network, AlexNet) else network.fine
        tapped.register_forward_hook(self._keep)

    def _keep(self, layer: nn.Module, inputs: object, features: Tensor) -> None:
        self._features = features

    def forward(self, batch: Batch) -> Tensor:
        loss: Tensor = self.objective(batch)
        masks = batch.masks[..., 2:-2, 2:-2]
        masks = masks.masked_fill(masks == BUILT_LINE, 0)
        cracked = functional.avg_pool2d((masks == 1).float(), 16) > 0.04
        doubtful = (functional.max_pool2d(masks, 16) > 0) * float(UNKNOWN)
        return loss + 0.3 * mask_loss(self.head(self._features.float()), doubtful.masked_fill(cracked, 1))


def teach(
    network: nn.Module,
    lesson: Lesson,
    pools: Path,
    schedule: Schedule,
    batch_size: int,
    checkpoint: Path | None = None,
) -> list[TrainingCheck]:
    device = best_device()
    sources = [
        Source(_read_pool(pools, name, device), max(1, round(share * batch_size)), views)
        for name, (share, views) in lesson.sources.items()
    ]
    learner: nn.Module
    if lesson.card.task == "segmenter":
        learner = LineObjective(network, sources[0].count)
    else:
        learner = WithCoarseMask(Objective(network, lesson.card))
    feed = Feed(sources, lesson.card.input_size, lesson.himax_share)
    return fit(learner.to(device), feed, schedule, checkpoint=checkpoint)


def _read_pool(folder: Path, name: str, device: torch.device) -> Pool:
    arrays = {field.name: np.load(folder / f"{name}.{field.name}.npy", "c") for field in fields(Pool)}
    return Pool.from_arrays(arrays, device)
