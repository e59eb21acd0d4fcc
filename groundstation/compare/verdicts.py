"""Turns the evidence on each crack into a verdict. No change is a claim too, and needs evidence."""

import math
from dataclasses import dataclass
from typing import Any

from crackfly.base.arrays import Array
from crackfly.groundstation.compare.changes import Change, ChangeStatus, Station
from crackfly.groundstation.compare.courses import NONE, Courses
from crackfly.groundstation.compare.evidence import ShiftEvidence
from crackfly.groundstation.compare.looks import WIDTH_SDS, Looks, Widening
from crackfly.groundstation.compare.movement import Estimate, Movement, movement_of
from crackfly.groundstation.compare.pair import MapPair
from crackfly.groundstation.compare.pairing import Pairing, pair_cracks
from crackfly.groundstation.compare.pictures import UNLIKE_PIXELS
from crackfly.groundstation.mapping.result.register import Crack, Interval
from crackfly.groundstation.reports.phrases import needs_a_look

LEAST_MOVEMENT_MM = 0.05
# In standard deviations. Each test is one more chance of a false alarm, and a crack has many stretches.
OPENING_SDS, SLIDING_SDS, STRETCH_SDS = 3.6, 4.0, 6.0
# Fewer will do where the crack's darkness changed to match: from like distances, and from unlike ones.
BORNE_OUT_SDS = {True: 2.0, False: 2.8}
WORN_STRETCH = 3.0  # times its threshold
UNEVEN = 1.25  # times the crack's opening: a part that surely opened more is named
POORER = 1.3  # the ratio between two maps' narrowest cracks
INTERVAL_SDS, POWER_SDS = 1.96, 1.645
COARSEST_MM, COARSEST_SHARE = 0.5, 0.25  # past both, of the width, "unchanged" would mean too little

Verdict = tuple[ChangeStatus, str]


def judge_cracks(pair: MapPair, courses: Courses, evidence: ShiftEvidence) -> list[Change]:
    judge = _Judge(pair, courses, evidence)
    counts = (len(picture.saved.register.cracks) for picture in (pair.old, pair.new))
    return [judge.change_of(pairing) for pairing in pair_cracks(courses, *counts)]


@dataclass(frozen=True)
class _Findings:
    width_mm: float
    movement: Movement | None
    widening: Widening | None
    alike: bool = False
    worn_stretch: Widening | None = None
    added_mm: float = 0.0
    lost_mm: float = 0.0

    @property
    def threshold_mm(self) -> float:
        """Of the opening."""
        if self.movement is None:
            return math.inf
        opening = self.movement.opening
        borne_out = opening.value_mm and self.widening and self.widening.bears_out(opening.value_mm)
        return max(
            LEAST_MOVEMENT_MM, (BORNE_OUT_SDS[self.alike] if borne_out else OPENING_SDS) * opening.sd_mm
        )

    @property
    def by_movement_mm(self) -> float:
        if self.movement is None:
            return math.inf
        sd_mm = self.movement.opening.sd_mm
        return max(LEAST_MOVEMENT_MM, OPENING_SDS * sd_mm) + POWER_SDS * sd_mm

    @property
    def by_width_mm(self) -> float:
        return self.widening.threshold_mm * (1 + POWER_SDS / WIDTH_SDS) if self.widening else math.inf

    @property
    def coarsest_mm(self) -> float:
        return max(COARSEST_MM, COARSEST_SHARE * self.width_mm)

    @property
    def on_widths(self) -> bool:
        return self.by_movement_mm > max(self.coarsest_mm, self.by_width_mm)

    @property
    def detectable_mm(self) -> float:
        return self.by_width_mm if self.on_widths else self.by_movement_mm


class _Judge:
    def __init__(self, pair: MapPair, courses: Courses, evidence: ShiftEvidence) -> None:
        self._pair, self._courses, self._evidence = pair, courses, evidence
        self._looks = Looks(courses, evidence, pair.pixel_mm)
        places_mm = courses.places_mm
        self._seen = pair.new.saved.saw(places_mm) & pair.old.saved.saw(pair.alignment.to_old(places_mm))

    def change_of(self, pairing: Pairing) -> Change:
        old, new = (
            None if index == NONE else picture.saved.register.cracks[index]
            for picture, index in ((self._pair.old, pairing.old), (self._pair.new, pairing.new))
        )
        ids: dict[str, Any] = {"old_id": old and old.id, "new_id": new and new.id}
        ids["shared_length_mm"] = round(pairing.shared_mm, 1) if old and new else None
        steps = pairing.steps[self._seen[pairing.steps]]
        if not len(steps) or (not (old and new) and len(steps) < len(pairing.steps) / 2):
            visit = "later" if old else "earlier"
            return Change(**ids, status="not_seen", reason=f"The {visit} visit did not see this place well.")
        movement = movement_of(self._courses, steps, self._evidence, self._pair.pixel_mm)
        if movement and old and _is_mismatch(movement.opening, old):
            movement = None
        figures = self._movement_figures(movement) if movement else {}
        if old and new:
            findings = self._findings(steps, movement, old, new)
            status, reason = _verdict(findings)
            figures |= _look_figures(findings)
        else:
            (crack,) = filter(None, (old, new))
            findings = _Findings(crack.width_mean_mm, movement, self._looks.widening(steps, alike=False))
            status, reason, sizes = self._alone(steps, findings, crack, later=crack is new)
            figures |= sizes
        if movement:
            figures["opening_threshold_mm"] = round(findings.threshold_mm, 3)
        return Change(**ids, status=status, reason=reason, **figures)

    def _findings(self, steps: Array, movement: Movement | None, old: Crack, new: Crack) -> _Findings:
        courses, looks = self._courses, self._looks
        in_old, in_new = courses.old_cracks[steps] != NONE, courses.new_cracks[steps] != NONE
        shared = steps[in_old & in_new]
        alike = max(old.mm_per_px, new.mm_per_px) <= UNLIKE_PIXELS * min(old.mm_per_px, new.mm_per_px)
        stretches = courses.stretches[shared]
        parts = (looks.widening(shared[stretches == one], alike) for one in set(stretches.tolist()) - {NONE})
        worn = [
            part
            for part in parts
            if part and part.is_sure and part.change_mm > WORN_STRETCH * part.threshold_mm
        ]
        return _Findings(
            new.width_mean_mm,
            movement,
            looks.widening(shared, alike),
            alike,
            max(worn, key=lambda part: part.change_mm, default=None),
            looks.length_only_in_mm(steps[~in_old], later=True) * (not self._could_hide(new, later=True)),
            looks.length_only_in_mm(steps[~in_new], later=False),
        )

    def _alone(
        self, steps: Array, findings: _Findings, crack: Crack, later: bool
    ) -> tuple[ChangeStatus, str, dict[str, Any]]:
        if self._looks.only_in(steps, later) and not self._could_hide(crack, later):
            sign = 1 if later else -1
            sizes = {
                "length_change_mm": sign * crack.length_mm,
                "width_change_mm": sign * crack.width_mean_mm,
            }
            if later:
                doubt = crack.doubt * needs_a_look(crack)
                return (
                    "new",
                    f"The earlier visit saw this place, and it had no such line. {doubt}".strip(),
                    sizes,
                )
            return "gone", "It no longer shows. It may have been filled or covered.", sizes
        if moved := _moved(findings):
            return *moved, {"basis": "movement"}
        visit, other = ("later", "earlier") if later else ("earlier", "later")
        reason = f"Only the {visit} map lists it, but the {other} picture does not rule it out."
        return "inconclusive", reason, {}

    def _could_hide(self, crack: Crack, later: bool) -> bool:
        """Whether the other visit's pictures are so much poorer that they would not show this crack."""
        old_mm, new_mm = (
            one.saved.register.narrowest_crack_mm or 0 for one in (self._pair.old, self._pair.new)
        )
        own_mm, other_mm = (new_mm, old_mm) if later else (old_mm, new_mm)
        return other_mm > max(crack.width_mean_mm, POORER * own_mm)

    def _movement_figures(self, movement: Movement) -> dict[str, Any]:
        scale_share = self._pair.new.saved.register.quality.scale_uncertainty

        def figures(opening: Estimate, sliding: Estimate) -> dict[str, Any]:
            return {
                "opening_mm": round(opening.value_mm, 3),
                "opening_interval_mm": _interval(opening, scale_share),
                "sliding_mm": round(sliding.value_mm, 3),
                "sliding_interval_mm": _interval(sliding, scale_share),
            }

        places = zip(movement.places_mm.round(1).tolist(), movement.along_mm.round(1).tolist(), strict=True)
        return figures(movement.opening, movement.sliding) | {
            "stations": [
                Station(at_mm=at_mm, along_mm=along_mm, **figures(*both))
                for (at_mm, along_mm), *both in zip(places, movement.openings, movement.slidings, strict=True)
            ],
        }


def _is_mismatch(opening: Estimate, old: Crack) -> bool:
    """No crack closes by more than its width. Only a precise reading outweighs that width."""
    return -opening.value_mm > old.width_interval_mm[1] and opening.sd_mm > LEAST_MOVEMENT_MM


def _verdict(findings: _Findings) -> Verdict:
    movement, widening = findings.movement, findings.widening
    on_widths = " The wall has too little texture to show fine movement, so widths were compared."
    on_widths *= findings.on_widths
    found = [_moved(findings)]
    if widening and widening.is_sure:
        by = f"It is {abs(widening.change_mm):.2f} mm"
        found.append(("grown", f"{by} wider.") if widening.change_mm > 0 else ("narrowed", f"{by} narrower."))
    elif findings.worn_stretch:
        found.append(("grown", f"A part of it is {findings.worn_stretch.change_mm:.2f} mm wider."))
    if findings.added_mm:
        found.append(("grown", f"It has {findings.added_mm:.0f} mm of new length."))
    if verdicts := [verdict for verdict in found if verdict]:
        reason = " ".join(words for _, words in verdicts) + on_widths
        return "grown" if any(status == "grown" for status, _ in verdicts) else "narrowed", reason

    if findings.lost_mm:
        return "inconclusive", f"{findings.lost_mm:.0f} mm of it no longer shows, or was seen less well."
    if movement and not findings.on_widths and movement.opening.exceeds(LEAST_MOVEMENT_MM, INTERVAL_SDS):
        return "inconclusive", "It may have moved, by too little to be sure of."
    if widening and widening.shows:
        look = "stronger" if widening.change_mm > 0 else "fainter"
        return "inconclusive", f"It looks {look}, but its measured width does not bear that out."
    if math.isinf(findings.detectable_mm):
        return "inconclusive", "The wall has too little texture, and the crack is too faint, to tell."
    smallest = f"{math.ceil(100 * findings.detectable_mm) / 100:.2f} mm"
    if findings.detectable_mm > findings.coarsest_mm:
        return "inconclusive", f"Only a change of {smallest} or more would have shown.{on_widths}"
    what = "A widening" if findings.on_widths else "An opening"
    return "unchanged", f"{what} of {smallest} would have shown.{on_widths}"


def _moved(findings: _Findings) -> Verdict | None:
    if (movement := findings.movement) is None:
        return None
    opening, sliding = movement.opening, movement.sliding
    slid = f"Its sides slid {abs(sliding.value_mm):.2f} mm along it."
    slid *= sliding.exceeds(LEAST_MOVEMENT_MM, SLIDING_SDS)
    if abs(opening.value_mm) > findings.threshold_mm:
        if opening.value_mm > 0:
            most = max(movement.openings, key=lambda part: part.value_mm - INTERVAL_SDS * part.sd_mm)
            more = f", and a part of it by {most.value_mm:.2f} mm"
            more *= most.value_mm - INTERVAL_SDS * most.sd_mm > UNEVEN * opening.value_mm
            return "grown", f"It opened by {opening.value_mm:.2f} mm{more}. {slid}".strip()
        return "narrowed", f"It closed by {-opening.value_mm:.2f} mm. {slid}".strip()
    parts = [part.value_mm for part in movement.openings if part.exceeds(2 * LEAST_MOVEMENT_MM, STRETCH_SDS)]
    if parts and max(parts) > 0:
        return "grown", f"A part of it opened by {max(parts):.2f} mm. {slid}".strip()
    if slid:
        return "grown", slid
    return ("narrowed", f"A part of it closed by {-min(parts):.2f} mm.") if parts else None


def _look_figures(findings: _Findings) -> dict[str, Any]:
    figures: dict[str, Any] = {"length_change_mm": round(findings.added_mm - findings.lost_mm, 1)}
    if findings.widening:
        figures["width_change_mm"] = round(findings.widening.change_mm, 3)
        figures["width_threshold_mm"] = round(findings.widening.threshold_mm, 3)
    if math.isfinite(findings.detectable_mm):
        figures["basis"] = "width" if findings.on_widths else "movement"
        figures["detectable_mm"] = math.ceil(100 * findings.detectable_mm) / 100
    return figures


def _interval(estimate: Estimate, scale_share: float) -> Interval:
    half_mm = math.hypot(INTERVAL_SDS * estimate.sd_mm, scale_share * estimate.value_mm, estimate.doubt_mm)
    return round(estimate.value_mm - half_mm, 3), round(estimate.value_mm + half_mm, 3)
