"""Ties edits to pixels of the frames, which show the same bit of wall however the map is made."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically
from crackfly.groundstation.mapping.alignment.stored import load_views
from crackfly.groundstation.mapping.geometry.views import Views
from crackfly.groundstation.review.edits import MAX_BYTES, Edit, Signed, Ties

PLACES, FRAMES_A_PLACE = 3, 4  # a new map may leave out some frames
LEAST_SPREAD_MM = 30.0  # of ties, to tell a turn or a change of scale
LATE_TIES_NAME = "review-ties.json"

_PLACE_FIELDS = ("crack", "cracks", "at_mm", "path_mm", "outline_mm")
_LATE_TIES = TypeAdapter(dict[str, Ties])
AnyEdit = TypeVar("AnyEdit", bound=Signed)


class Tying:
    """For the map that lies in `map/` now."""

    def __init__(self, inspection: Path) -> None:
        self._late_file = inspection / "map" / LATE_TIES_NAME
        self._frames: tuple[list[str], Views] | None = None
        with suppress(CrackflyError):  # a map may be handed on without its frames
            self._frames = load_views(inspection)

    def tied(self, edit: AnyEdit) -> AnyEdit:
        places = _places_of(edit)
        if self._frames is None or not len(places):
            return edit
        (files, views), pixels = self._frames, []
        for place in _far_apart(places):
            for frame in np.argsort(np.hypot(*(views.axes_mm - place).T))[:FRAMES_A_PLACE].tolist():
                shows_it = views.look(frame, place[None])[2][0] > 0
                point = place if shows_it else views.axes_mm[frame]
                u, v, x, y = np.append(point, views.to_pixels(frame, point[None])).round(2).tolist()
                pixels.append((u, v, files[frame], x, y))
        return edit.model_copy(update={"ties": Ties(placement=self._checksum, pixels=pixels)})

    def on_this_map(self, edit: AnyEdit) -> AnyEdit | None:
        """The edit with its places moved to where they are now. None if the frames cannot tell."""
        ties = edit.ties or self._late_ties.get(_key(edit))
        if ties is None or self._frames is None:
            return None
        if ties.placement == self._checksum:
            return edit
        views, pairs = self._frames[1], []
        for u, v, file, x, y in ties.pixels:
            if file in self._numbers:
                pairs.append((complex(u, v), complex(*views.to_wall(self._numbers[file], [(x, y)])[0])))
        if not pairs:
            return None
        move = _fitted(*np.transpose(pairs))
        return edit.model_copy(update={name: _moved(places, move) for name, places in _place_fields(edit)})

    def tie_late(self, edits: list[Edit]) -> None:
        """Before the map is replaced: ties the edits of release 0.1, and leaves the user's file as it is."""
        loose = [edit for edit in edits if edit.ties is None and _key(edit) not in self._late_ties]
        if added := {_key(edit): ties for edit in loose if (ties := self.tied(edit).ties)}:
            write_atomically(self._late_file, _LATE_TIES.dump_json(self._late_ties | added))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {file: number for number, file in enumerate(self._frames[0] if self._frames else ())}

    @cached_property
    def _checksum(self) -> int:
        return zlib.crc32(self._frames[1].wall_from_ray.tobytes()) if self._frames else 0

    @cached_property
    def _late_ties(self) -> dict[str, Ties]:
        with suppress(CrackflyError, ValidationError):
            return _LATE_TIES.validate_json(read_bytes(self._late_file, MAX_BYTES))
        return {}


def _key(edit: Signed) -> str:
    return edit.model_dump_json(exclude_none=True)


def _place_fields(edit: Signed) -> list[tuple[str, Any]]:
    return [(name, getattr(edit, name)) for name in _PLACE_FIELDS if hasattr(edit, name)]


def _places_of(edit: Signed) -> Floats:
    parts = [np.reshape(part, (-1, 2)) for _, value in _place_fields(edit) for part in _lists_in(value)]
    return np.concatenate([np.empty((0, 2)), *parts])


def _lists_in(value: Any) -> list[Any]:
    return value if isinstance(value[0], list) else [value]


def _moved(value: Any, move: Callable[[complex], complex]) -> Any:
    if isinstance(value, list):
        return [_moved(part, move) for part in value]
    place = move(complex(*value))
    return round(place.real, 1), round(place.imag, 1)


def _far_apart(places: Floats) -> Floats:
    chosen = places[:1]
    for _ in range(PLACES - 1):
        gaps_mm = np.linalg.norm(places[:, None] - chosen, axis=2).min(axis=1)
        chosen = np.vstack([chosen, places[gaps_mm.argmax()]])
    return chosen


def _fitted(then: Array, now: Array) -> Callable[[complex], complex]:
    """A shift, turn and change of scale. Medians keep a misplaced frame from counting."""

    def median(values: Array) -> complex:
        return complex(np.median(values.real), np.median(values.imag))

    apart = np.abs(then[:, None] - then) > LEAST_SPREAD_MM
    factor = median((now[:, None] - now)[apart] / (then[:, None] - then)[apart]) if apart.any() else 1
    shift = median(now - factor * then)
    return lambda place: factor * place + shift
