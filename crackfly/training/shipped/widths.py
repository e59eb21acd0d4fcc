"""Trains the width model, and stretches its intervals until they hold on cracks that are new to it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from crackfly.base.arrays import Floats
from crackfly.onboard.inference.card import ModelCard
from crackfly.training.export import export_float
from crackfly.training.loop import Schedule, fit
from crackfly.training.networks.widths import WidthNet

BATCH, TAIL = 128, 0.025


@dataclass(frozen=True)
class Lessons:
    strips: Floats  # example, row, sample across
    widths: Floats  # example, row

    def tensors(self) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(self.strips).mT, torch.from_numpy(self.widths).float()


class _WidthObjective(nn.Module):
    def __init__(self, network: WidthNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        answers, widths = self.network(batch[0]), batch[1]
        errors, below, above = _of_the_mean(answers, widths)
        by_row = (answers[:, 0].exp() - widths).abs() / widths.mean(1, keepdim=True)
        # Pinball losses, whose minima lie at the quantiles.
        tails = [
            TAIL * reach + (side * errors.detach() - reach).relu()
            for side, reach in ((-1, below), (1, above))
        ]
        # A crack's width is the mean of its stretches, so each should be right on average, not in the median.
        held = errors.clamp(-2, 1.2)
        deviance = held.exp() - 1 - held
        loss: Tensor = 3 * deviance.mean() + 0.3 * errors.abs().mean() + 0.25 * by_row.clamp(max=3).mean()
        loss += 3 * (tails[0] + tails[1]).mean()
        return loss


def teach_widths(learning: Lessons, checking: Lessons, steps: int, path: Path) -> str:
    torch.manual_seed(0)
    strips, widths = learning.tensors()
    network = WidthNet(strips.shape[1])

    def batch() -> tuple[Tensor, Tensor]:
        chosen, flips = (
            torch.randint(len(strips), (BATCH,)),
            [axis for axis in (1, 2) if torch.rand(()) < 0.5],
        )
        return strips[chosen].flip(flips).float(), widths[chosen].flip([1] * (2 in flips))

    fit(_WidthObjective(network), batch, Schedule(steps, rate=4e-3, weight_decay=0.05, muon=False))
    unseen, truth = checking.tensors()
    with torch.no_grad():
        errors, below, above = _of_the_mean(
            (network(unseen.float()) + network(unseen.float().flip(1))) / 2, truth
        )
        network.stretch[:, 0] = torch.stack([-errors / below, errors / above]).quantile(1 - TAIL, dim=1)
    card = ModelCard("widths", "width-net", input_size=(strips.shape[1], strips.shape[2]))
    export_float(network, card, path, image=unseen[:2].float())
    below_by, above_by = network.stretch.flatten().tolist()
    return f"Error on unseen cracks: {errors.abs().mean():.1%}. Stretch: {below_by:.2f} and {above_by:.2f}."


def _of_the_mean(answers: Tensor, widths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """How much wider the truth is than each example's mean width, and both reaches; all as logarithms."""
    return (
        widths.mean(1).log() - answers[:, 0].exp().mean(1).log(),
        answers[:, 1].mean(1),
        answers[:, 2].mean(1),
    )
