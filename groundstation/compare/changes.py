"""What became of each crack. A change is called only where it exceeds what two flights differ by."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from crackfly.base.arrays import Array, Floats
from crackfly.groundstation.compare.alignment import Alignment
from crackfly.groundstation.mapping.geometry.centrelines import Samples, nearest_samples, sample_centrelines
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack

ChangeStatus = Literal["new", "grown", "unchanged", "gone", "not_seen"]

TIP_SCATTER_PX = 15  # how far the end of a fading crack moves between two flights
# Widths are compared at three standard deviations, since a wall has many cracks and each is a chance to err.
INTERVALS = 1.5
LEAST_WIDENING_PX = 0.1
STRETCH_PX = 80  # a crack may also open along only this much of its length


class Change(BaseModel):
    old_id: int | None
    new_id: int | None
    status: ChangeStatus
    length_change_mm: float | None = None  # over wall that both inspections saw
    width_change_mm: float | None = None  # over the stretch that both hold
    width_threshold_mm: float | None = None


@dataclass(frozen=True)
class _Side:
    """One inspection's cracks, laid over the other inspection."""

    saved: CrackMap
    samples: Samples  # in its own frame, with lengths and widths at the old map's scale
    elsewhere_mm: Floats  # the same places in the other's frame
    seen_by_other: Array
    partners: Array  # the other's nearest sample, or -1

    def crack(self, index: int) -> Crack:
        return self.saved.register.cracks[index]


def find_changes(old: CrackMap, new: CrackMap, alignment: Alignment) -> list[Change]:
    pixel_mm = max(old.register.mm_per_px, new.register.mm_per_px)
    slack_mm = alignment.residual_mm
    if slack_mm is None:
        slack_mm = math.hypot(*(saved.register.quality.position_uncertainty_mm for saved in (old, new)))
    tolerance_mm = 4 * pixel_mm + 2 * slack_mm

    before, after = (
        sample_centrelines(crack.paths for crack in saved.register.cracks) for saved in (old, new)
    )
    after = replace(
        after, lengths_mm=after.lengths_mm * alignment.scale, widths_mm=after.widths_mm * alignment.scale
    )
    in_new, in_old = alignment.to_new(before.places_mm), alignment.to_old(after.places_mm)
    earlier = _Side(old, before, in_new, new.saw(in_new), nearest_samples(in_new, after, tolerance_mm))
    later = _Side(new, after, in_old, old.saw(in_old), nearest_samples(in_old, before, tolerance_mm))
    judge = _Judge(earlier, later, pixel_mm, slack_mm)

    pairs = {(old_index, new_index) for new_index, old_index in _best_partners(later, earlier).items()}
    pairs |= set(_best_partners(earlier, later).items())
    lone_old = set(range(len(old.register.cracks))) - {old_index for old_index, _ in pairs}
    lone_new = set(range(len(new.register.cracks))) - {new_index for _, new_index in pairs}
    return [
        *(judge.paired(*pair, pairs) for pair in sorted(pairs)),
        *(judge.alone(earlier, later, index) for index in sorted(lone_old)),
        *(judge.alone(later, earlier, index) for index in sorted(lone_new)),
    ]


def _best_partners(side: _Side, other: _Side) -> dict[int, int]:
    """For each crack, the other map's crack that runs along most of it. A crossing is not enough."""
    matched = side.partners >= 0
    owners, partners = side.samples.owners[matched], other.samples.owners[side.partners[matched]]
    sizes, other_sizes = np.bincount(side.samples.owners), np.bincount(other.samples.owners)
    pairs, counts = np.unique(np.column_stack([owners, partners]), axis=0, return_counts=True)
    return {
        int(owner): int(partner)
        for (owner, partner), count in sorted(zip(pairs, counts, strict=True), key=lambda entry: entry[1])
        if count > 0.4 * min(sizes[owner], other_sizes[partner])
    }


@dataclass(frozen=True)
class _Judge:
    old: _Side
    new: _Side
    pixel_mm: float
    slack_mm: float

    def paired(self, old_index: int, new_index: int, pairs: set[tuple[int, int]]) -> Change:
        old, new = self.old, self.new
        # Where cracks joined or parted, lengths are those of the whole family.
        olds = np.isin(old.samples.owners, [first for first, second in pairs if second == new_index])
        news = np.isin(new.samples.owners, [second for first, second in pairs if first == old_index])
        length_change_mm = (
            new.samples[news & new.seen_by_other].length_mm - old.samples[olds & old.seen_by_other].length_mm
        )
        added = (new.samples.owners == new_index) & (new.partners < 0) & new.seen_by_other
        longer = new.samples[added].length_mm > TIP_SCATTER_PX * self.pixel_mm and not self._shows(
            new, old, added
        )

        shared = (new.samples.owners == new_index) & (new.partners >= 0)
        widening_mm = new.samples.widths_mm[shared] - old.samples.widths_mm[new.partners[shared]]
        threshold_mm = self._width_threshold_mm(old.crack(old_index), new.crack(new_index))
        mean_mm = float(widening_mm.mean()) if widening_mm.size else 0.0
        wider = mean_mm > threshold_mm or self._widest_stretch_mm(widening_mm) > 2 * threshold_mm
        return Change(
            old_id=old.crack(old_index).id,
            new_id=new.crack(new_index).id,
            status="grown" if longer or wider else "unchanged",
            length_change_mm=round(length_change_mm, 1),
            width_change_mm=round(mean_mm, 3),
            width_threshold_mm=round(threshold_mm, 3),
        )

    def alone(self, side: _Side, other: _Side, index: int) -> Change:
        crack, own = side.crack(index), side.samples.owners == index
        old_id, new_id, sign = (crack.id, None, -1) if side is self.old else (None, crack.id, 1)
        if side.seen_by_other[own].mean() < 0.5:
            return Change(old_id=old_id, new_id=new_id, status="not_seen")
        if self._shows(side, other, own & side.seen_by_other):
            return Change(
                old_id=old_id, new_id=new_id, status="unchanged", length_change_mm=0, width_change_mm=0
            )
        return Change(
            old_id=old_id,
            new_id=new_id,
            status="gone" if side is self.old else "new",
            length_change_mm=sign * crack.length_mm,
            width_change_mm=sign * crack.width_mean_mm,
        )

    def _shows(self, side: _Side, other: _Side, chosen: Array) -> bool:
        """Whether the other mosaic is about as dark along these samples: a miss there is not a change."""
        samples = side.samples[chosen]
        reach_mm = float(samples.widths_mm.mean()) / 2 + 2 * self.pixel_mm + self.slack_mm
        here = _darkness_mm(side.saved, samples.places_mm, samples.normals, reach_mm)
        return (
            _darkness_mm(other.saved, side.elsewhere_mm[chosen], samples.normals, reach_mm) > 0.5 * here > 0
        )

    def _width_threshold_mm(self, old: Crack, new: Crack) -> float:
        # A crack's unknown floor errs alike in two flights, unless they resolved it differently.
        if max(old.mm_per_px, new.mm_per_px) > 1.3 * min(old.mm_per_px, new.mm_per_px):
            return math.hypot(old.width_uncertainty_mm, new.width_uncertainty_mm)
        scatter_mm = math.hypot(old.width_repeatability_mm, new.width_repeatability_mm)
        return max(INTERVALS * scatter_mm, LEAST_WIDENING_PX * self.pixel_mm)

    def _widest_stretch_mm(self, widening_mm: Floats) -> float:
        stretches = np.array_split(widening_mm, max(1, int(len(widening_mm) / (STRETCH_PX * self.pixel_mm))))
        return max(float(np.median(stretch)) for stretch in stretches) if widening_mm.size else 0.0


def _darkness_mm(saved: CrackMap, places_mm: Floats, normals: Floats, reach_mm: float) -> float:
    """The width of pure black that would take as much light from the wall."""
    offsets_mm = np.linspace(-2 * reach_mm, 2 * reach_mm, 81)
    profile = saved.values_at(saved.mosaic, places_mm[:, None] + offsets_mm[:, None] * normals[:, None])
    lit = profile[profile.all(axis=1)] if profile.all(axis=1).any() else profile
    inner = abs(offsets_mm) <= reach_mm
    return float(2 * reach_mm * (1 - lit[:, inner].mean() / max(lit[:, ~inner].mean(), 1)))
