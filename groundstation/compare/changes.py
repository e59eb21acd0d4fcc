"""What became of one crack: the figures, and the verdict with its reason."""

from typing import Literal

from pydantic import BaseModel

from crackfly.groundstation.mapping.result.register import Interval, PointMm

ChangeStatus = Literal["new", "grown", "narrowed", "gone", "inconclusive", "unchanged", "not_seen"]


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
