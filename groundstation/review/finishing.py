"""The register that a review leaves: gauged, classed, and without what is not wall."""

from typing import Any

from crackfly.groundstation.mapping.result.areas import shape_of, union_of
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.gauges import with_readings
from crackfly.groundstation.mapping.result.register import Area, Crack, Defect, Register, ReviewEntry
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.review.applying import Replay
from crackfly.groundstation.review.areas import coverage_without, is_mostly_within, outside


class Finishing:
    """Keeps its results, since an edit leaves most cracks as they were."""

    def __init__(self, found: CrackMap) -> None:
        self._found, self._scheme = found, find_scheme(found.register.severity_scheme)
        self._leave_out([])

    def register(self, replay: Replay) -> Register:
        found, marks = self._found.register, replay.areas.values()
        areas = [(mark, mark.model_dump(include={"id", "name", "outline_mm", "note"})) for mark in marks]
        if (marked := [Area(**fields) for mark, fields in areas if mark.not_wall]) != self._marked:
            self._leave_out(marked)
        cracks = [done for _, crack in sorted(replay.cracks.items()) if (done := self._finished(crack))]
        defects = [
            Defect(**fields, area_mm2=round(shape_of(mark.outline_mm, found.wall_size_mm).area))
            for mark, fields in areas
            if not mark.not_wall
        ]
        outcome = {
            "cracks": [crack for crack in cracks if crack.review != "rejected"],
            "rejected_cracks": [crack for crack in cracks if crack.review == "rejected"],
            "unmatched_reviews": list(replay.unmatched),
            "defects": defects,
            "review_log": replay.log() + self._losses(replay),
        }
        return found.model_copy(update=outcome | self._rest_of_wall)

    def _losses(self, replay: Replay) -> list[ReviewEntry]:
        """So that no crack goes in silence."""
        outcomes = {id: self._known[id] for id in sorted(replay.cracks)}
        lost = {
            "removed": [id for id, (_, rest) in outcomes.items() if rest is None],
            "shortened": [
                id for id, (whole, rest) in outcomes.items() if rest and rest.length_mm < whole.length_mm - 1
            ],
        }
        return [
            ReviewEntry(
                what=f"Cracks {verb} by areas that are not wall: {', '.join(map(str, ids))}",
                by="crackfly",
                at=max(mark.at or "" for mark in replay.areas.values()),
            )
            for verb, ids in lost.items()
            if ids and self._marked
        ]

    def _leave_out(self, marked: list[Area]) -> None:
        found = self._found.register
        not_wall = union_of(marked, found.wall_size_mm)
        self._rest_of_wall: dict[str, Any] = {}
        if marked:
            self._rest_of_wall = coverage_without(found, self._found.coverage, marked) | {
                "not_wall": found.not_wall + marked,
                "rejected_lines": [
                    line for line in found.rejected_lines if not is_mostly_within(line.paths, not_wall)
                ],
            }
        self._marked, self._not_wall = marked, not_wall
        self._known: dict[int, tuple[Crack, Crack | None]] = {}

    def _finished(self, crack: Crack) -> Crack | None:
        if crack.id not in self._known or self._known[crack.id][0] is not crack:
            rest = outside(crack, self._not_wall) if self._marked else crack
            self._known[crack.id] = crack, rest and self._classed(rest)
        return self._known[crack.id][1]

    def _classed(self, crack: Crack) -> Crack:
        if crack.gauge_readings:
            crack = with_readings(crack, crack.gauge_readings)
        by_width = self._scheme.class_of(crack)
        return crack.model_copy(update={"severity_by_width" if crack.severity else "severity": by_width})
