"""A review in progress: each edit is saved at once, and can be undone."""

from functools import cache
from pathlib import Path
from typing import Literal

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack, PointMm, Register, read_register
from crackfly.groundstation.reports.export import publish
from crackfly.groundstation.review.applying import Replay, anchor_of
from crackfly.groundstation.review.edits import Annotate, Draw, Edit, Merge, Split, read_edits, write_edits

FOUND_NAME = "found.json"  # the register before any review, in `map/`


class Review:
    """Editing methods return the id of the crack that results."""

    def __init__(self, inspection: Path, found: Register | None = None) -> None:
        self.inspection = inspection
        self._found = found or read_register(inspection / "map" / FOUND_NAME)
        self._measure = cache(self._measure_drawn)
        self._undone: list[Edit] = []
        self._replay_from_start(read_edits(inspection))

    @property
    def register(self) -> Register:
        return self._replay.register()

    @property
    def crack_map(self) -> CrackMap:
        return CrackMap(self.inspection, self.register)

    @property
    def can_undo(self) -> bool:
        return bool(self._edits)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def judge(self, crack_id: int, review: Literal["unreviewed", "accepted", "rejected"]) -> int:
        return self._do(Annotate(crack=self._anchor(crack_id), review=review))

    def set_note(self, crack_id: int, note: str) -> int:
        return self._do(Annotate(crack=self._anchor(crack_id), note=note))

    def set_kind(self, crack_id: int, kind: str) -> int:
        return self._do(Annotate(crack=self._anchor(crack_id), kind=kind))

    def merge(self, crack_ids: list[int]) -> int:
        if len(set(crack_ids)) < 2:
            raise CrackflyError("Choose at least two cracks to merge.")
        return self._do(Merge(cracks=[self._anchor(crack_id) for crack_id in crack_ids]))

    def split(self, crack_id: int, at_mm: PointMm) -> int:
        return self._do(Split(crack=self._anchor(crack_id), at_mm=at_mm))

    def draw(self, path_mm: list[PointMm]) -> int:
        """Snaps a rough line to the crack beneath it, and measures that in the frames."""
        if len(path_mm) < 2:
            raise CrackflyError("Draw a crack with at least two points.")
        return self._do(Draw(path_mm=path_mm))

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
        publish(self.crack_map)

    def _do(self, edit: Edit) -> int:
        crack_id = self._replay.apply(edit)
        try:
            self._save([*self._edits, edit])
        except (OSError, CrackflyError):
            self._replay_from_start(read_edits(self.inspection))
            raise
        self._edits.append(edit)
        self._undone.clear()
        return crack_id

    def _save(self, edits: list[Edit]) -> None:
        if read_edits(self.inspection) != self._edits:
            raise CrackflyError("The review was changed in another window, so this edit was not saved.")
        write_edits(self.inspection, edits)

    def _replay_from_start(self, edits: list[Edit]) -> None:
        self._edits = edits
        self._replay = Replay(self._found, self._measure)
        self._replay.apply_all(edits)

    def _anchor(self, crack_id: int) -> list[PointMm]:
        if crack_id not in self._replay.cracks:
            raise CrackflyError(f"This map has no crack {crack_id}.")
        return anchor_of(self._replay.cracks[crack_id])

    def _measure_drawn(self, path_mm: tuple[PointMm, ...]) -> Crack:
        from crackfly.groundstation.mapping.measuring.drawn import measure_drawn

        return measure_drawn(self.inspection, list(path_mm))
