"""What became of one crack: the figures, and the verdict with its reason."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import BaseModel

from crackfly.groundstation.mapping.result.register import Interval, PointMm

ChangeStatus = Literal["new", "grown", "narrowed", "gone", "inconclusive", "unchanged", "not_seen"]
STATUSES: tuple[ChangeStatus, ...] = get_args(ChangeStatus)  # the gravest first


class Station(BaseModel):
    """The movement at one place along a crack."""

    at_mm: PointMm  # on the new map
    along_mm: float
    opening_mm: float
    opening_interval_mm: Interval
    sliding_mm: float
    sliding_interval_mm: Interval


class Change(BaseModel):
    """What was not measured is None. Intervals are at 95%."""

    old_id: int | None
    new_id: int | None
    status: ChangeStatus
    reason: str = ""
    basis: Literal["movement", "width"] | None = None  # width, where the wall has too little texture
    detectable_mm: float | None = None  # the smallest change that would have shown, 19 times in 20
    opening_mm: float | None = None  # how far the two sides moved apart
    opening_interval_mm: Interval | None = None
    opening_threshold_mm: float | None = None
    sliding_mm: float | None = None  # positive where the far side, seen across the crack, moved right
    sliding_interval_mm: Interval | None = None
    width_change_mm: float | None = None  # over the stretch that both hold
    width_threshold_mm: float | None = None
    length_change_mm: float | None = None  # what one picture shows and the other does not
    shared_length_mm: float | None = None  # that both visits traced
    stations: list[Station] = []

    @property
    def has_moved(self) -> bool:
        """Whether it opened or closed past its threshold."""
        return abs(self.opening_mm or 0) > (self.opening_threshold_mm or 0)


def gravest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: (STATUSES.index(change.status), -abs(change.opening_mm or 0)))
