"""A chip, a pore or a tie hole on a crack is wide, but says nothing of how far the crack has opened."""

from collections import defaultdict

import numpy as np
from scipy.ndimage import binary_dilation, find_objects, label, median_filter

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.mapping.geometry.lines import ends_of, length_of
from crackfly.groundstation.mapping.result.register import Chip
from crackfly.groundstation.mapping.settings import MeasuringSettings
from crackfly.groundstation.mapping.tracing.networks import Branch

HOLE_WIDTHS, HOLE_LENGTHS = 5, 8  # a place so many times as wide as its crack may be so many times as long


def find_chips(
    branch: Branch, widths_mm: Floats, beside_mm: float, unit_mm: float, settings: MeasuringSettings
) -> tuple[Array, list[Chip]]:
    """Which points lie on a short, wide place; and those places, if they are large enough to be sure of.

    A short branch is judged by `beside_mm`, the width of the widest branch that it meets.
    """
    points_mm, length_mm = branch.points_mm, length_of(branch.points_mm)
    step_mm = length_mm / (len(points_mm) - 1) + 1e-9
    mostly_mm, widest_mm = np.percentile(widths_mm, (50, 98)).tolist()
    hole_mm = HOLE_LENGTHS * widest_mm * (widest_mm > HOLE_WIDTHS * mostly_mm)
    reach = min(round(max(settings.longest_chip_mm, 4 * mostly_mm, hole_mm) / step_mm), len(widths_mm))
    # Mirrored, a hole at a crack's tip would be twice as long.
    usual_mm = median_filter(
        widths_mm, 2 * reach + 1, mode="constant" if hole_mm else "reflect", cval=mostly_mm
    )
    if length_mm < settings.longest_chip_mm:
        usual_mm = np.minimum(usual_mm, 1.5 * beside_mm)
    excess_mm = widths_mm - usual_mm
    # A ragged crack swells by itself, and that is a part of its width.
    raggedness = 1.48 * np.median(np.abs(np.log(widths_mm / np.median(widths_mm / usual_mm) / usual_mm)))
    ratio = np.clip(np.exp(4 * raggedness), settings.chip_ratio, 2 * settings.chip_ratio)
    peaks = (widths_mm > ratio * usual_mm) & (excess_mm > 0.3 * unit_mm)
    on_chip = binary_dilation(peaks, mask=widths_mm > 1.15 * usual_mm, iterations=-1)
    chips = []
    for (span,) in find_objects(label(on_chip)[0]):
        widest = span.start + int(widths_mm[span].argmax())
        if excess_mm[widest] > max(usual_mm[widest], unit_mm):
            length_mm = float(np.count_nonzero(excess_mm[span] > excess_mm[widest] / 3) * step_mm)
            at_mm = tuple(points_mm[widest].round(1).tolist())
            chips.append(
                Chip(at_mm=at_mm, width_mm=round(float(widths_mm[widest]), 1), length_mm=round(length_mm, 1))
            )
    return on_chip, chips


def sustained_width_mm(branches: list[Branch], widths_mm: list[Floats], settings: MeasuringSettings) -> float:
    """The greatest width that holds for longer than a chip does. A knot of short branches holds none."""
    lengths_mm = [length_of(branch.points_mm) + 1e-9 for branch in branches]
    usual_mm = float(np.median(np.concatenate(widths_mm)))
    span_mm = min(max(2 * settings.longest_chip_mm, 8 * usual_mm), max(lengths_mm) / 3)
    return max(
        float(median_filter(widths, int(len(widths) * span_mm / length_mm) | 1, mode="reflect").max())
        for widths, length_mm in zip(widths_mm, lengths_mm, strict=True)
        if length_mm >= span_mm
    )


def widest_neighbours_mm(branches: list[Branch], widths_mm: list[Floats]) -> list[float]:
    """Two branches between the same junctions are the two sides of one chip, so they do not count."""
    ends = [frozenset(ends_of(branch.points_mm.round(1))) for branch in branches]
    meeting = defaultdict(list)
    for own, widths in zip(ends, widths_mm, strict=True):
        for node in own:
            meeting[node].append((own, float(np.median(widths))))
    return [
        max((width for node in own for other, width in meeting[node] if other != own), default=np.inf)
        for own in ends
    ]
