"""The selection, and the edits that act on it."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal

from crackfly.groundstation.mapping.result.register import PointMm
from crackfly.groundstation.review.session import Review
from crackfly.groundstation.ui.state.inspection import OpenInspection


class Reviewer(QObject):
    """A crack's key is its id. A line that was set aside has a negative one."""

    selected = Signal(list, bool)  # the keys, and whether to bring them into view

    def __init__(self, inspection: OpenInspection, order: Callable[[], list[int]]) -> None:
        """`order` gives the cracks' ids as the table has them."""
        super().__init__(inspection)
        self._inspection, self._order = inspection, order
        self.keys: list[int] = []

    @property
    def crack_ids(self) -> list[int]:
        return [key for key in self.keys if key > 0]

    def select(self, keys: list[int], reveal: bool = False) -> None:
        shapes = self._inspection.shapes
        self.keys = [key for key in keys if shapes and key in shapes.paths_mm]
        self.selected.emit(self.keys, reveal)

    def pick(self, key: int | None, adds: bool) -> None:
        if not adds or (key or 1) < 0:
            self.select([key] if key else [])
        elif key:
            self.select([each for each in self.crack_ids if each != key] + [key] * (key not in self.keys))

    def step(self, by: int) -> None:
        if order := self._order():
            here = order.index(self.crack_ids[-1]) + by if self.crack_ids else 0
            self.select([order[min(max(here, 0), len(order) - 1)]], reveal=True)

    def judge(self, verdict: Any, go_on: bool = False) -> None:
        ids = self.crack_ids

        def judge_all(review: Review) -> None:
            for crack_id in ids:
                review.judge(crack_id, verdict)

        if ids:
            self._inspection.edit(judge_all)
            if go_on and len(ids) == 1:
                self.step(1)

    def toggle(self, verdict: str) -> None:
        if (shapes := self._inspection.shapes) and self.crack_ids:
            self.judge("unreviewed" if shapes.cracks[self.crack_ids[0]].review == verdict else verdict)

    def merge(self) -> None:
        ids = self.crack_ids
        self._reshape(lambda review: review.merge(ids))

    def split(self, crack_id: int, at_mm: PointMm) -> None:
        self._reshape(lambda review: review.split(crack_id, at_mm))

    def draw(self, path_mm: list[PointMm]) -> None:
        self._reshape(lambda review: review.draw([(round(u, 1), round(v, 1)) for u, v in path_mm]))

    def promote(self) -> None:
        """Measures a line that was set aside as a crack."""
        if (shapes := self._inspection.shapes) and self.keys and self.keys[0] < 0:
            self.draw(max(shapes.register.rejected_lines[-self.keys[0] - 1].paths, key=len))

    def undo(self) -> None:
        self._inspection.edit(Review.undo)

    def redo(self) -> None:
        self._inspection.edit(Review.redo)

    def _reshape(self, edit: Callable[[Review], int]) -> None:
        self._inspection.edit(edit, lambda crack_id: self.select([crack_id]))
