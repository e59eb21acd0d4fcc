"""Replays a review's edits on the cracks that a map found."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.register import Crack, GaugeReading, PointMm, Register, ReviewEntry
from crackfly.groundstation.mapping.result.severity import find_scheme
from crackfly.groundstation.review.edits import (
    Annotate,
    Draw,
    Edit,
    Gauge,
    Inherit,
    MarkArea,
    Merge,
    RemoveArea,
    Split,
)
from crackfly.groundstation.review.matching import Matcher, Wanted
from crackfly.groundstation.review.reshaping import merged, split_at
from crackfly.groundstation.review.tying import Tying
from crackfly.groundstation.review.wording import describe

SAME_READING_MM = 3.0
TWIN_REACH_PX = 3

Measure = Callable[[tuple[PointMm, ...]], Crack]


@dataclass
class _Done:
    edit: Edit
    crack_ids: list[int]


class Replay:
    """The cracks and areas after some edits. A crack's `severity` is empty unless the user chose one."""

    def __init__(self, found: Register, measure: Measure, tying: Tying, matcher: Matcher) -> None:
        self._found, self._measure, self._tying, self._matcher = found, measure, tying, matcher
        self.cracks = {crack.id: crack.model_copy(update={"severity": ""}) for crack in found.cracks}
        self.areas: dict[int, MarkArea] = {}
        self.unmatched: list[str] = []
        self._done: list[_Done] = []
        self._last_id = max(self.cracks, default=0)

    def apply(self, edit: Edit, replaces_last: bool = False) -> int:
        """Returns the id of what results. An edit that does not fit raises, and changes nothing."""
        moved = self._tying.on_this_map(edit)
        ids = self._apply(moved or edit, is_tied=moved is not None)
        self._done[len(self._done) - replaces_last :] = [_Done(edit, ids)]
        return ids[-1] if ids else getattr(edit, "id", 0)

    def apply_all(self, edits: list[Edit]) -> None:
        for edit in edits:
            try:
                self.apply(edit)
            except CrackflyError as error:
                self.unmatched.append(f"{describe(edit)}. {error}")

    def log(self) -> list[ReviewEntry]:
        return [
            ReviewEntry(
                what=describe(done.edit, done.crack_ids), by=done.edit.by or "", at=done.edit.at or ""
            )
            for done in self._done
        ]

    def _apply(self, edit: Edit, is_tied: bool) -> list[int]:
        """Returns the cracks concerned, with the one that results last."""
        match edit:
            case Annotate():
                return [self._annotate(edit, self._annotated(edit, is_tied))]
            case Merge():
                parts = {crack.id: crack for crack in (self._find(each, is_tied) for each in edit.cracks)}
                self.cracks = {id: crack for id, crack in self.cracks.items() if id not in parts}
                return [*sorted(parts)[1:], self._put(merged(list(parts.values())))]
            case Split():
                longer, shorter = split_at(self._find(edit.crack, is_tied), edit.at_mm)
                return [self._put(longer), self._add(shorter)]
            case Draw():
                return [self._draw(edit)]
            case Gauge():
                return [self._gauge(edit, self._find(edit.crack, is_tied))]
            case MarkArea():
                if edit.ties and not is_tied:
                    raise CrackflyError("This map holds none of the pictures on which it was outlined.")
                self.areas[edit.id] = edit
            case RemoveArea():
                self.areas.pop(edit.id, None)
            case Inherit():
                self._inherit(edit)
                moved = (
                    self._tying.on_this_map(area) or (None if area.ties else area) for area in edit.areas
                )
                self.areas |= {area.id: area for area in moved if area}
        return []

    def _annotate(self, edit: Annotate, crack: Crack) -> int:
        scheme = find_scheme(self._found.severity_scheme)
        if edit.severity and edit.severity not in scheme.classes:
            raise CrackflyError(f"The classes of {scheme.title} are: {', '.join(scheme.classes)}.")
        fields = edit.model_dump(include={"review", "note", "kind", "severity"}, exclude_none=True)
        return self._put(crack.model_copy(update=fields))

    def _draw(self, edit: Draw) -> int:
        drawn = self._measure(tuple(edit.path_mm))
        # A later map may find by itself what the user once had to draw.
        reach_mm = TWIN_REACH_PX * max(self._found.mm_per_px, drawn.mm_per_px)
        for twin in self._matcher.along(self._matcher.anchor_of(drawn), self.cracks.values(), reach_mm):
            if twin.length_mm > 0.8 * drawn.length_mm:
                return self._put(twin.model_copy(update={"review": "accepted"}))
        return self._add(drawn.model_copy(update={"review": "accepted", "drawn": True, "severity": ""}))

    def _gauge(self, edit: Gauge, crack: Crack) -> int:
        readings = [
            each for each in crack.gauge_readings if math.dist(each.at_mm, edit.at_mm) > SAME_READING_MM
        ]
        if edit.width_mm is not None:
            readings.append(GaugeReading(at_mm=edit.at_mm, width_mm=edit.width_mm))
        return self._put(crack.model_copy(update={"gauge_readings": readings}))

    def _inherit(self, edit: Inherit) -> None:
        """What the user has said on this visit stands."""
        numbers: dict[int, int] = {}
        for entry in edit.entries:
            moved = self._tying.on_this_map(entry)
            try:
                crack = self._annotated(moved or entry, is_tied=moved is not None)
            except CrackflyError as error:
                self.unmatched.append(
                    f"From the visit before: {describe(entry, [entry.number or 0])}. {error}"
                )
                continue
            given = entry.model_dump(include={"review", "note", "kind"}, exclude_none=True)
            unset = {
                key: given[key] for key in given if getattr(crack, key) == Crack.model_fields[key].default
            }
            self._put(crack.model_copy(update=unset))
            numbers.setdefault(crack.id, entry.number or 0)
        self._last_id = max((entry.number or 0 for entry in edit.entries), default=0)
        before, self.cracks = self.cracks, {}
        for id, crack in sorted(before.items()):
            if id not in numbers or numbers[id] in self.cracks:
                numbers[id] = self._add(crack)
            else:
                self._put(crack.model_copy(update={"id": numbers[id]}))
        for done in self._done:
            done.crack_ids = [numbers.get(id, id) for id in done.crack_ids]

    def _annotated(self, edit: Annotate, is_tied: bool) -> Crack:
        wanted = Wanted(edit.crack, is_tied, edit.review == "rejected", edit.seen_width_mm)
        return self._matcher.find(wanted, self.cracks.values())

    def _find(self, anchor: list[PointMm], is_tied: bool) -> Crack:
        return self._matcher.find(Wanted(anchor, is_tied), self.cracks.values())

    def _put(self, crack: Crack) -> int:
        self.cracks[crack.id] = crack
        return crack.id

    def _add(self, crack: Crack) -> int:
        self._last_id += 1
        return self._put(crack.model_copy(update={"id": self._last_id}))
