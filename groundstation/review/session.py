"""A review in progress: each edit is saved at once, and can be undone."""

import getpass
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, Protocol, Self

from crackfly.base.errors import CrackflyError
from crackfly.base.files import write_atomically
from crackfly.base.yaml_files import validate
from crackfly.groundstation.inspection.project import project_of, read_details
from crackfly.groundstation.inspection.visit import read_visit
from crackfly.groundstation.mapping.result.areas import shape_of
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.recipe import FOUND_NAME
from crackfly.groundstation.mapping.result.register import (
    Area,
    Crack,
    Defect,
    PointMm,
    Register,
    read_register,
)
from crackfly.groundstation.reports.phrases import notice
from crackfly.groundstation.review import edits
from crackfly.groundstation.review.applying import SAME_READING_MM, Replay
from crackfly.groundstation.review.edits import Annotate, Edit, Judgement
from crackfly.groundstation.review.finishing import Finishing
from crackfly.groundstation.review.matching import Matcher
from crackfly.groundstation.review.tying import AnyEdit, Tying

GAUGE_REACH_MM = 25.0
SMALLEST_AREA_MM2 = 25.0


class CarriedOver(Protocol):
    """What a crack of this map takes from the visit before. None leaves a field as it is."""

    @property
    def crack_id(self) -> int: ...
    @property
    def number(self) -> int: ...
    @property
    def note(self) -> str | None: ...
    @property
    def kind(self) -> str | None: ...
    @property
    def review(self) -> str | None: ...


class Review:
    """Editing methods return the id of the crack or area that results. Places are (u, v) in millimetres."""

    def __init__(self, inspection: Path, found: Register | None = None, author: str | None = None) -> None:
        """Edits are signed by the author, or else by the project's inspector, or else by the login."""
        self.inspection, self._author = inspection, author
        found = found or read_register(inspection / "map" / FOUND_NAME)
        visit = read_visit(inspection)
        self._found = found.model_copy(update={"simulated": visit.simulated, "notice": notice(visit)})
        self._tying, self._matcher, self._measure = Tying(inspection), Matcher(), cache(self._measure_drawn)
        self._finishing = Finishing(CrackMap(inspection, self._found))
        self._undone: list[Edit] = []
        self._being_typed: Edit | None = None
        self._edits: list[Edit]
        self._replay: Replay
        self._stored = edits.stored_review(inspection)
        self._replay_from_start(edits.decode_edits(self._stored, inspection))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.publish()

    @property
    def register(self) -> Register:
        return self._finishing.register(self._replay)

    @property
    def crack_map(self) -> CrackMap:
        return CrackMap(self.inspection, self.register)

    @property
    def can_undo(self) -> bool:
        return bool(self._edits)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def judge(self, crack_id: int, review: Judgement) -> int:
        return self._do(self._annotation(crack_id, review=review))

    def set_note(self, crack_id: int, note: str) -> int:
        """A note that is saved again and again as it is typed stays one edit."""
        if len(note) > edits.MAX_NOTE:
            raise CrackflyError(f"A note may have at most {edits.MAX_NOTE:,} characters.")
        return self._do(self._annotation(crack_id, note=note), is_typed=True)

    def set_kind(self, crack_id: int, kind: str) -> int:
        return self._do(self._annotation(crack_id, kind=kind), is_typed=True)

    def set_class(self, crack_id: int, severity: str | None) -> int:
        """One of the scheme's classes, or None to go by the crack's width again."""
        return self._do(self._annotation(crack_id, severity=severity or ""))

    def add_reading(self, crack_id: int, at_mm: PointMm, width_mm: float) -> int:
        """The width that a gauge showed at a place on the crack. It replaces an earlier one there."""
        if not width_mm > 0:
            raise CrackflyError("A gauge reading is a width in millimetres, above zero.")
        edit = self._made(edits.Gauge, crack=self._anchor(crack_id), at_mm=at_mm, width_mm=width_mm)
        crack = self._crack(crack_id)
        if (
            gap_mm := self._matcher.distances_mm([edit.at_mm], crack)[0]
        ) > GAUGE_REACH_MM + crack.width_max_mm:
            raise CrackflyError(
                f"That place is {gap_mm:.0f} mm from crack {crack_id}. Give one on the crack."
            )
        return self._do(edit)

    def remove_reading(self, crack_id: int, at_mm: PointMm) -> int:
        edit = self._made(edits.Gauge, crack=self._anchor(crack_id), at_mm=at_mm)
        readings = self._crack(crack_id).gauge_readings
        if all(math.dist(reading.at_mm, edit.at_mm) > SAME_READING_MM for reading in readings):
            raise CrackflyError(f"Crack {crack_id} has no gauge reading at that place.")
        return self._do(edit)

    def merge(self, crack_ids: Sequence[int]) -> int:
        if len(set(crack_ids)) < 2:
            raise CrackflyError("Choose at least two cracks to merge.")
        return self._do(self._made(edits.Merge, cracks=[self._anchor(crack_id) for crack_id in crack_ids]))

    def split(self, crack_id: int, at_mm: PointMm) -> int:
        return self._do(self._made(edits.Split, crack=self._anchor(crack_id), at_mm=at_mm))

    def draw(self, path_mm: Sequence[PointMm]) -> int:
        """Snaps a rough line to the crack beneath it, and measures that in the frames."""
        if not 2 <= len(path_mm) <= edits.MAX_POINTS:
            raise CrackflyError(f"Draw a crack with at least two points, and at most {edits.MAX_POINTS:,}.")
        return self._do(self._made(edits.Draw, path_mm=path_mm))

    def mark_defect(self, outline_mm: Sequence[PointMm], name: str, note: str = "") -> int:
        """Such as spalling, damp or rust. Two points are the corners of a rectangle."""
        return self._mark(outline_mm, name=name.strip(), note=note, not_wall=False)

    def mark_not_wall(self, outline_mm: Sequence[PointMm], name: str = "Not wall", note: str = "") -> int:
        """The area loses its cracks, and leaves the coverage figure."""
        return self._mark(outline_mm, name=name.strip(), note=note, not_wall=True)

    def remove_area(self, area_id: int) -> int:
        if area_id not in self._replay.areas:
            raise CrackflyError(f"This review has no area {area_id}.")
        return self._do(self._made(edits.RemoveArea, id=area_id))

    def inherit(
        self, entries: Iterable[CarriedOver], areas: Iterable[Area] = (), author: str | None = None
    ) -> None:
        """One step. Cracks that have no entry, or are added later, get numbers above all others."""
        annotations = [
            self._annotation(
                each.crack_id, number=each.number, note=each.note, kind=each.kind, review=each.review
            )
            for each in entries
        ]
        marks = [
            self._made(
                edits.MarkArea, **area.model_dump() | {"id": id, "not_wall": not isinstance(area, Defect)}
            )
            for id, area in enumerate(areas, self._next_area_id)
        ]
        if annotations or marks:
            self._do(self._made(edits.Inherit, entries=annotations, areas=marks, by=author))

    def undo(self) -> None:
        if self._edits:
            *kept, last = self._edits
            self._save(kept)
            self._undone.append(last)
            self._replay_from_start(kept)

    def redo(self) -> None:
        if self._undone:
            self._save([*self._edits, self._undone[-1]])
            self._edits.append(self._undone.pop())
            self._replay.apply_all(self._edits[-1:])

    def publish(self) -> None:
        """Rewrites the register and reports in `map/`, which takes too long to do at every edit."""
        from crackfly.groundstation.reports.export import publish

        publish(self.crack_map)

    @property
    def _next_area_id(self) -> int:
        every = (each for edit in self._edits for each in getattr(edit, "areas", [edit]))
        return 1 + max((each.id for each in every if isinstance(each, edits.MarkArea)), default=0)

    def _mark(self, outline_mm: Sequence[PointMm], **fields: Any) -> int:
        if len(outline_mm) == 2:
            (u0, v0), (u1, v1) = outline_mm
            outline_mm = [(u0, v0), (u1, v0), (u1, v1), (u0, v1)]
        edit = self._made(edits.MarkArea, id=self._next_area_id, outline_mm=outline_mm, **fields)
        if shape_of(edit.outline_mm, self._found.wall_size_mm).area < SMALLEST_AREA_MM2:
            raise CrackflyError(
                "That outline encloses almost none of the wall. Its places are in millimetres."
            )
        return self._do(edit)

    def _annotation(self, crack_id: int, **fields: Any) -> Annotate:
        seen = {"crack": self._anchor(crack_id), "seen_width_mm": self._crack(crack_id).width_mean_mm}
        return self._made(Annotate, **seen, **fields)

    def _made(self, model: type[AnyEdit], **fields: Any) -> AnyEdit:
        return self._tying.tied(validate(model, fields, "The edit"))

    def _do(self, edit: Edit, is_typed: bool = False) -> int:
        edit.by, edit.at = (
            edit.by or self._signature(),
            datetime.now().astimezone().isoformat(timespec="seconds"),
        )
        last = self._edits[-1] if self._edits else None
        goes_on = is_typed and last is self._being_typed and _same_field(last, edit)
        result = self._replay.apply(edit, replaces_last=goes_on)
        new_edits = [*self._edits[: len(self._edits) - goes_on], edit]
        try:
            self._save(new_edits)
        except (OSError, CrackflyError):
            self._stored = edits.stored_review(self.inspection)
            self._replay_from_start(edits.decode_edits(self._stored, self.inspection))
            raise
        self._edits, self._being_typed = new_edits, edit if is_typed else None
        self._undone.clear()
        return result

    def _save(self, new_edits: list[Edit]) -> None:
        from filelock import FileLock  # slow to import, and mapping never saves an edit

        content = edits.encode_edits(new_edits)
        with FileLock(self.inspection / "map" / ".review.lock"):
            if edits.stored_review(self.inspection) != self._stored:
                raise CrackflyError("The review was changed in another window, so this edit was not saved.")
            write_atomically(self.inspection / edits.FILE_NAME, content)
        self._stored = content

    def _replay_from_start(self, all_edits: list[Edit]) -> None:
        self._edits, self._being_typed = all_edits, None
        self._replay = Replay(self._found, self._measure, self._tying, self._matcher)
        self._replay.apply_all(all_edits)

    def _signature(self) -> str | None:
        with suppress(CrackflyError):  # a typo in the project's details must not cost an edit
            if name := self._author or read_details(project_of(self.inspection)).inspector:
                return name
        with suppress(OSError, KeyError):
            return getpass.getuser()
        return None

    def _crack(self, crack_id: int) -> Crack:
        if crack_id not in self._replay.cracks:
            raise CrackflyError(f"This map has no crack {crack_id}.")
        return self._replay.cracks[crack_id]

    def _anchor(self, crack_id: int) -> list[PointMm]:
        return self._matcher.anchor_of(self._crack(crack_id))

    def _measure_drawn(self, path_mm: tuple[PointMm, ...]) -> Crack:
        from crackfly.groundstation.mapping.measuring.drawn import measure_drawn

        return measure_drawn(self.inspection, list(path_mm))


def _same_field(first: Edit | None, second: Edit) -> bool:
    texts = [
        (edit.crack, edit.note is None) if isinstance(edit, Annotate) else None for edit in (first, second)
    ]
    return texts[0] == texts[1]
