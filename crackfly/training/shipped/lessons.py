"""What each shipped network is shown, and how it is trained on that."""

from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.inference.card import ModelCard
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Batch, Pool
from crackfly.training.data.views import RandomViews
from crackfly.training.loop import Schedule, TrainingCheck, best_device, fit
from crackfly.training.losses import Objective, mask_loss
from crackfly.training.networks.alexnet import AlexNet
from crackfly.training.networks.tiny_yolov4 import DeckTinyYolov4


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
            "scenes": (0.56, _FRAMES),
            "facades": (0.08, replace(_WHOLE, span=(0.3, 1.1))),
            "wide_cracks": (0.1, _TILES),
            "plaster": (0.14, _TILES),
            "hairlines": (0.03, _TILES),
            "concrete": (0.09, _TILES),
        },
        himax_share=0.3,
    ),
    "detector": Lesson(
        ModelCard("detector", "tiny-yolov4", threshold=0.35, strides=(16, 32), anchors=_ANCHORS),
        {
            "scenes": (0.63, _FRAMES),
            "facades": (0.18, _WHOLE),
            "wide_cracks": (0.05, _TILES),
            "plaster": (0.03, _TILES),
            "hairlines": (0.03, _TILES),
            "concrete": (0.08, _TILES),
        },
        himax_share=0.3,
    ),
    "segmenter": Lesson(
        ModelCard("segmenter", "unet", input_size=(256, 256)),
        {
            "scenes": (0.7, RandomViews((0.42, 0.9), turn_rad=0.8)),
            "facades": (0.14, RandomViews((0.35, 1.0), turn_rad=0.8)),
            "wide_cracks": (0.05, RandomViews((0.7, 1.8), turn_rad=0.8)),
            "hairlines": (0.05, RandomViews((0.6, 1.2), turn_rad=0.3)),
            "concrete": (0.06, RandomViews((0.6, 1.2), turn_rad=0.3)),
        },
        himax_share=0.2,
    ),
}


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
        cracked = functional.avg_pool2d((masks == 1).float(), 16) > 0.04
        doubtful = (functional.max_pool2d(masks, 16) > 0) * float(UNKNOWN)
        return loss + 0.3 * mask_loss(self.head(self._features.float()), doubtful.masked_fill(cracked, 1))


def teach(
    network: nn.Module,
    lesson: Lesson,
    pools: Path,
    schedule: Schedule,
    batch_size: int,
    progress: Progress = no_progress,
) -> list[TrainingCheck]:
    device = best_device()
    sources = [
        Source(_read_pool(pools, name, device), max(1, round(share * batch_size)), views)
        for name, (share, views) in lesson.sources.items()
    ]
    objective = Objective(network, lesson.card)
    learner = objective if lesson.card.task == "segmenter" else WithCoarseMask(objective)
    feed = Feed(sources, lesson.card.input_size, lesson.himax_share)
    return fit(learner.to(device), feed, schedule, progress=progress)


def _read_pool(folder: Path, name: str, device: torch.device) -> Pool:
    arrays = {field.name: np.load(folder / f"{name}.{field.name}.npy", "c") for field in fields(Pool)}
    return Pool.from_arrays(arrays, device)
