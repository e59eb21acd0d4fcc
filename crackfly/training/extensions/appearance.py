"""Trains the tracker's appearance embedding with a triplet loss, from boxes alone.

No one need label identities: two views of one box, cut and lit differently, are the same thing, and any
other box is not.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.inference.card import ModelCard
from crackfly.onboard.inference.levels import fit as resized
from crackfly.training.data.camera import deck_levels, photograph
from crackfly.training.data.datasets import read_dataset
from crackfly.training.data.example import Example
from crackfly.training.data.split import split
from crackfly.training.data.views import chance, uniform
from crackfly.training.export import export_float
from crackfly.training.extensions.networks.embedder import EmbeddingNet
from crackfly.training.loop import Schedule, best_device, fit

CARD = ModelCard("embedder", "embedder", input_size=(48, 48))
MARGIN = 0.4  # in cosine distance
THINGS_PER_BATCH = 48
MIN_BOXES = 4
CONTEXT = 1.5  # a patch is this many times its box, so that a view can overshoot as a detector does
_PATCH_PX = 96


def cut_patches(examples: Iterable[Example]) -> Tensor:
    patches = []
    for example in examples:
        for box in (shape.box for shape in example.shapes):
            size = np.maximum(CONTEXT * (box[2:] - box[:2]), 8).astype(int)
            patch = cv2.getRectSubPix(example.grey, size.tolist(), ((box[:2] + box[2:]) / 2 - 0.5).tolist())
            patches.append(resized(patch, (_PATCH_PX, _PATCH_PX)))
    if len(patches) < MIN_BOXES:
        raise CrackflyError(
            f"An embedder learns from boxes, polygons or masks: {5 * MIN_BOXES} or more. Add some."
        )
    return torch.from_numpy(np.stack(patches))[:, None]


@dataclass(frozen=True)
class Pairs:
    """Batches in which image n and image n + half show the same thing."""

    patches: Tensor

    def __call__(self) -> Tensor:
        chosen = self.patches[torch.randperm(len(self.patches))[:THINGS_PER_BATCH]].float()
        # Both views share their flips and turns, since a crack's mirror image is another crack.
        chosen = chosen.where(chance(chosen, 0.5), chosen.mT)
        for axis in (2, 3):
            chosen = chosen.where(chance(chosen, 0.5), chosen.flip(axis))
        both = torch.cat([chosen, chosen])
        blank = both.new_zeros(len(both), 4)
        edges = (1 + torch.randn_like(blank) * uniform(blank, 0.05, 0.22)).clamp(0.4, CONTEXT) / CONTEXT
        halves, middles = (edges[:, 2:] + edges[:, :2]) / 2, (edges[:, 2:] - edges[:, :2]) / 2
        placements = torch.cat([halves.diag_embed(), middles[..., None]], 2)
        grid = functional.affine_grid(placements, [len(both), 1, *CARD.input_size], align_corners=False)
        return deck_levels(photograph(functional.grid_sample(both, grid, align_corners=False), 0.3))


class TripletLoss(nn.Module):
    """Each view against its twin, and against the three other things that look most like it."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, views: Tensor) -> Tensor:
        own, others = distances(self.network(views))
        return (own[:, None] - others.topk(3, largest=False).values + MARGIN).relu().mean()


def distances(embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """From each first view to its twin, and to every second view, with the twin put out of reach."""
    first, second = embeddings.chunk(2)
    table = 1 - first @ second.T
    return table.diagonal(), table + 9 * torch.eye(len(table), device=table.device)


@torch.no_grad()
def twin_accuracy(network: nn.Module, pairs: Pairs, batches: int = 10) -> float:
    """How often a view's nearest neighbour in its batch is its twin."""
    tables = [distances(network(pairs())) for _ in range(batches)]
    return torch.cat([own < others.amin(1) for own, others in tables]).float().mean().item()


def train_embedder(
    data: Path, folder: Path, steps: int, seed: int = 0, progress: Progress = no_progress
) -> tuple[Path, float]:
    """Gives the model, and its twin accuracy on the validation images."""
    refuse_to_overwrite(folder)
    dataset, device = split(read_dataset(data), seed), best_device()
    seen, unseen = (
        Pairs(
            cut_patches(dataset.load(record) for record in dataset.records if record.part == part).to(device)
        )
        for part in ("train", "val")
    )
    torch.manual_seed(seed)
    network, path = EmbeddingNet(CARD).to(device), folder / "embedder.onnx"
    fit(TripletLoss(network), seen, Schedule(steps), progress=progress)
    export_float(network, CARD, path)
    return path, twin_accuracy(network, unseen)
