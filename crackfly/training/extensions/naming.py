"""Trains the fused-feature classifier: tunes its backbone, takes its features, and fits its head."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.onboard.inference.card import ModelCard
from crackfly.training.data.camera import deck_levels
from crackfly.training.data.example import Example
from crackfly.training.data.feed import Feed, Source
from crackfly.training.data.pool import Batch, Pool
from crackfly.training.data.stacking import stack_examples
from crackfly.training.data.views import RandomViews
from crackfly.training.export import export_float
from crackfly.training.extensions.networks.fused import (
    DEEP_FEATURES,
    PARTS,
    Fused,
    FusedFeatures,
    FusedHead,
    Scaling,
)
from crackfly.training.extensions.networks.vgg import imagenet_vgg19
from crackfly.training.loop import Schedule, best_device, fit
from crackfly.training.losses import reduced_precision
from crackfly.training.networks.resnet import imagenet_resnet18

# How each is loaded, and the rate that tunes it. VGG19 has no batch normalisation to steady it.
BACKBONES: dict[str, tuple[Callable[[Path | None], nn.Module], float]] = {
    "resnet18": (imagenet_resnet18, 7e-4),
    "vgg19": (imagenet_vgg19, 3e-5),
}
TUNING_BATCH = 24
HEAD_BATCH = 32
HEAD_SCHEDULE = Schedule(steps=200, rate=1e-3, muon=False, checks=1)
SWAP_SHARE = 0.7
_VIEWS = RandomViews((0.92, 1.1), overhang=0.03)  # a closer view could lose what the label is about
_MAX_SHAPES = 8

Inputs = dict[str, Floats]


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)


def tuned_backbone(
    name: str, weights: Path | None, examples: Sequence[Example], steps: int, progress: Progress = no_progress
) -> FusedFeatures:
    """Every example has a label from 0 up. With no steps, the backbone stays as ImageNet left it."""
    if name not in BACKBONES:
        raise CrackflyError(f"There is no backbone called '{name}'. Choose from: {', '.join(BACKBONES)}.")
    load, rate = BACKBONES[name]
    backbone, device = load(weights), best_device()
    if steps:
        labels = sorted({example.main_label for example in examples})
        groups = [[example for example in examples if example.main_label == label] for label in labels]
        pools = [Pool.from_arrays(stack_examples(group, _MAX_SHAPES), device) for group in groups]
        sources = [Source(pool, max(TUNING_BATCH // len(pools), 1), _VIEWS) for pool in pools]
        feed = Feed(sources, (examples[0].grey.shape[1], examples[0].grey.shape[0]), himax_share=0.1)
        objective = _Tuning(backbone, labels[-1] + 1, any(example.shapes for example in examples))
        fit(objective.to(device), feed, Schedule(steps, rate=rate, muon=False), progress=progress)
    return FusedFeatures(backbone).to(device).eval()


@torch.no_grad()
def feature_rows(features: FusedFeatures, described: Iterable[Inputs]) -> Tensor:
    device = next(features.parameters()).device
    with reduced_precision(device):
        rows = [
            features(*(torch.from_numpy(value).to(device) for value in one.values())) for one in described
        ]
    return torch.cat(rows).cpu()


def fit_head(rows: Tensor, classes: Floats, progress: Progress = no_progress) -> nn.Module:
    """From rows of features to logits. Each class is drawn equally often."""
    scaling, labels = Scaling(rows), torch.as_tensor(classes)
    scaled, odds = scaling(rows), 1 / labels.bincount()[labels]
    head = FusedHead(rows.shape[1], int(labels.max()) + 1)

    def batch() -> tuple[Tensor, Tensor]:
        chosen = odds.multinomial(HEAD_BATCH, replacement=True)
        drawn = scaled[chosen]
        # 2,310 handcrafted columns can learn a few dozen pictures by heart, so most rows get another's.
        if rows.shape[1] == PARTS["handcrafted"].stop:
            swapped = torch.rand(HEAD_BATCH) < SWAP_SHARE
            drawn[swapped, PARTS["handcrafted"]] = drawn.roll(1, 0)[swapped, PARTS["handcrafted"]]
        return drawn, labels[chosen]

    fit(_Verdicts(head), batch, HEAD_SCHEDULE, progress=progress)
    return nn.Sequential(scaling, head).eval()


def export_namer(
    features: FusedFeatures, head: nn.Module, card: ModelCard, sample: Inputs, path: Path
) -> None:
    inputs = {name: torch.from_numpy(value) for name, value in sample.items()}
    export_float(Fused(features, head), card, path, **inputs)


class _Verdicts(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        return functional.cross_entropy(self.head(batch[0]), batch[1], label_smoothing=0.1)


class _Tuning(nn.Module):
    """Learns each picture's class and, where objects are marked, which cells they lie in."""

    def __init__(self, backbone: nn.Module, classes: int, marked: bool) -> None:
        super().__init__()
        self.backbone, self.verdict = backbone, nn.Linear(DEEP_FEATURES, classes)
        self.cells = nn.Conv2d(DEEP_FEATURES, classes + 1, 1) if marked else None

    def forward(self, batch: Batch) -> Tensor:
        with reduced_precision(batch.grey.device):
            last = self.backbone(deck_levels(batch.grey))[-1].float()
        loss = functional.cross_entropy(self.verdict(last.amax((2, 3))), batch.labels, label_smoothing=0.1)
        if self.cells is None:
            return loss
        wanted = _cell_labels(batch, last.shape[-1])
        losses, inside = functional.cross_entropy(self.cells(last), wanted, reduction="none"), wanted > 0
        # Each picture's objects count alike, however few cells they cover.
        on_objects = (losses * inside).sum((1, 2)) / inside.sum((1, 2)).clamp(min=1)
        return loss + on_objects.mean() + 3 * (losses * ~inside).mean()


def _cell_labels(batch: Batch, cells: int) -> Tensor:
    """Image, row, column: 1 + the class of a box that touches the cell, or 0."""
    starts = torch.arange(cells, device=batch.boxes.device)
    x0, y0, x1, y1 = (batch.boxes * cells / batch.grey.shape[-1])[..., None].unbind(2)
    across, down = (x0 < starts + 1) & (x1 > starts), (y0 < starts + 1) & (y1 > starts)
    return ((down[..., None] & across[..., None, :]) * (batch.box_labels + 1)[..., None, None]).amax(1)
