"""Each crack of a wall, followed over any number of visits."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crackfly.base.errors import CrackflyError
from crackfly.base.progress import Progress, no_progress
from crackfly.groundstation.compare.changes import Change
from crackfly.groundstation.compare.comparison import Comparison, DifferentWalls, compare_maps
from crackfly.groundstation.compare.pairing import heirs_of
from crackfly.groundstation.inspection.visit import visit_date
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack, Interval


@dataclass(frozen=True)
class CrackVisit:
    """One crack at one visit."""

    visit: int  # an index into the history's maps
    crack: Crack | None  # None where that visit does not list it
    change: Change | None  # since it was last listed
    # Since it was first listed, if that could be measured.
    opening_mm: float | None
    opening_interval_mm: Interval | None


@dataclass(frozen=True)
class History:
    maps: list[CrackMap]  # oldest first
    dates: list[datetime.date | None]
    comparisons: list[Comparison]  # of each visit with the last one that saw some of the same wall
    cracks: dict[int, list[CrackVisit]]  # by number: its id when first listed, unless that was taken

    def only(self, numbers: Sequence[int]) -> "History":
        if missing := set(numbers) - set(self.cracks):
            raise CrackflyError(f"This wall's history has no crack {min(missing)}.")
        return replace(self, cracks={number: self.cracks[number] for number in numbers})


def history_of(maps: Sequence[CrackMap], progress: Progress = no_progress) -> History:
    """Visits are put in the order of their dates if all have one, and otherwise taken as given."""
    dated = [(visit_date(saved.inspection), saved) for saved in maps]
    if all(date for date, _ in dated):
        dated.sort(key=lambda visit: visit[0] or datetime.date.min)
    history = History([saved for _, saved in dated], [date for date, _ in dated], [], {})
    for visit in range(len(dated)):
        progress("Comparing visits", visit / len(dated))
        _add_visit(history, visit)
        if visit > 1:
            _measure_from_first(history, visit)
    return history


def _add_visit(history: History, visit: int) -> None:
    unclaimed = {crack.id: crack for crack in history.maps[visit].register.cracks}
    firsts: dict[int, Change] = {}
    refusals, compared = [], False
    for earlier in reversed(range(visit)):
        # A crack that the last visit missed is looked up in the one that last listed it.
        lasts = {number: _last_listed(sightings) for number, sightings in history.cracks.items()}
        waiting = {
            last.crack.id: number for number, last in lasts.items() if last.crack and last.visit == earlier
        }
        if compared and not (waiting and unclaimed):
            continue
        try:
            comparison = compare_maps(history.maps[earlier], history.maps[visit])
        except DifferentWalls as refusal:
            refusals.append(refusal)
            continue
        if not compared:
            history.comparisons.append(comparison)
            firsts = {change.new_id: change for change in comparison.changes if change.new_id is not None}
        changes = {(change.old_id, change.new_id): change for change in comparison.changes}
        links = [
            (change.shared_length_mm or 0, old, new)
            for (old, new), change in changes.items()
            if old in waiting and new in unclaimed and old is not None and new is not None
        ]
        for new, old in heirs_of(links).items():
            number = waiting[old]
            history.cracks[number].append(_after(lasts[number], visit, unclaimed.pop(new), changes[old, new]))
        for old, number in waiting.items():
            if not compared and (old, None) in changes:
                history.cracks[number].append(CrackVisit(visit, None, changes[old, None], None, None))
        compared = True
    if refusals and not compared:
        raise refusals[0]
    for id, crack in unclaimed.items():
        number = id if id not in history.cracks else 1 + max(*history.cracks, *unclaimed)
        history.cracks[number] = [CrackVisit(visit, crack, firsts.get(id), 0.0, (0.0, 0.0))]


def _measure_from_first(history: History, visit: int) -> None:
    """Steps that are added up add their errors too, and one poor visit would spoil all that follow."""
    try:
        comparison = compare_maps(history.maps[0], history.maps[visit])
    except DifferentWalls:
        return
    changes = {(change.old_id, change.new_id): change for change in comparison.changes}
    for sightings in history.cracks.values():
        first, last = sightings[0], sightings[-1]
        if (first.visit, last.visit) == (0, visit) and first.crack and last.crack:
            direct = changes.get((first.crack.id, last.crack.id))
            if direct and _span_mm(direct.opening_interval_mm) < _span_mm(last.opening_interval_mm):
                sightings[-1] = replace(
                    last, opening_mm=direct.opening_mm, opening_interval_mm=direct.opening_interval_mm
                )


def _span_mm(interval: Interval | None) -> float:
    return interval[1] - interval[0] if interval else math.inf


def _last_listed(sightings: list[CrackVisit]) -> CrackVisit:
    return next(sighting for sighting in reversed(sightings) if sighting.crack)


def _after(last: CrackVisit, visit: int, crack: Crack, change: Change) -> CrackVisit:
    if last.opening_interval_mm is None or change.opening_interval_mm is None:
        return CrackVisit(visit, crack, change, None, None)
    intervals = last.opening_interval_mm, change.opening_interval_mm
    total_mm = sum(low + high for low, high in intervals) / 2
    half_mm = math.hypot(*map(_span_mm, intervals)) / 2
    interval = round(total_mm - half_mm, 3), round(total_mm + half_mm, 3)
    return CrackVisit(visit, crack, change, round(total_mm, 3), interval)
