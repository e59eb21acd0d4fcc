"""A plan from the front, with keep-outs that can be dragged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QImage

from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.preview import PlanPreview
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.pages.plan.draft import Draft
from crackfly.groundstation.ui.views.plan_marks import draw_path, draw_room, extent_mm
from crackfly.groundstation.ui.views.sheet import Sheet, image_of
from crackfly.groundstation.ui.views.wall_view import WallView

NOT_SEEN, ONE_STATION = (213, 94, 0), "#e69f00"
MOST_FOOTPRINTS = 1500


@dataclass(frozen=True)
class CheckedDraft:
    preview: PlanPreview | None
    refusal: str
    unseen: QImage | None = None


def preview_of(draft: Draft) -> CheckedDraft:
    """A plan that leaves the base stations' reach is refused, but still drawn, to show where."""
    preview, unseen = None, None
    try:
        preview = draft.preview()
        pixels = np.zeros((*preview.plan.coverage.seen.shape, 4), np.uint8)
        pixels[~preview.plan.coverage.seen[::-1]] = (*NOT_SEEN, 110)
        unseen = image_of(pixels)
        preview.refuse_if_blind()
    except CrackflyError as error:
        return CheckedDraft(preview, str(error), unseen)
    return CheckedDraft(preview, "", unseen)


class PlanPicture(WallView):
    keep_out_moved = Signal(int, dict)

    def __init__(self) -> None:
        super().__init__("The plan, from the front")
        self._checked, self._draft = CheckedDraft(None, ""), Draft()
        self.handles: list[Any] = []

    def show_checked(self, checked: CheckedDraft) -> None:
        self._checked, draft = checked, self._draft
        if not any(handle.isMoving for handle in self.handles):
            self.set_extent(
                extent_mm(checked.preview)
                if checked.preview
                else (0, 0, 1000 * draft.width_m + 1, 1000 * draft.wall["height"])
            )
        self.redraw()

    def show_draft(self, draft: Draft) -> None:
        self._draft, keep_outs = draft, draft.settings["keep_outs"]
        while len(self.handles) > len(keep_outs):
            self.plotItem.removeItem(self.handles.pop())
        while len(self.handles) < len(keep_outs):
            self.handles.append(self._new_handle(len(self.handles)))
        for handle, each in zip(self.handles, keep_outs, strict=True):
            if not handle.isMoving:
                handle.blockSignals(True)
                handle.setPos(1000 * each["left"], 1000 * each["bottom"])
                handle.setSize((1000 * each["width"], 1000 * each["height"]))
                handle.blockSignals(False)
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        for handle in self.handles:
            handle.setPen(colour("text"))
            handle.hoverPen = pg.mkPen(colour("accent"), width=2)
            for grip in handle.getHandles():
                grip.pen = grip.currentPen = pg.mkPen(colour("text"), width=1.5)
                grip.hoverPen = handle.hoverPen

    def sketch(self, sheet: Sheet) -> None:
        preview = self._checked.preview
        wall_mm = (0, 0, 1000 * self._draft.width_m, 1000 * self._draft.wall["height"])
        if preview is None:
            sheet.box(wall_mm, "surface", "outline")
            return
        sheet.box((0, 0, *preview.plan.wall.size_mm), "surface")
        if len(preview.footprints_m) <= MOST_FOOTPRINTS:
            for footprint_mm in 1000 * preview.footprints_m:
                sheet.painter.fillRect(sheet.rectangle(footprint_mm).toRect(), colour("accent", 0.075))
        if self._checked.unseen:
            sheet.image(self._checked.unseen, (0, 0, *preview.plan.wall.size_mm))
        draw_room(sheet, preview.plan)
        sheet.box(1000 * preview.footprints_m[0], ink="accent")
        places_m, stations = preview.sight
        sheet.dots(1000 * places_m[stations == 1], 5, ONE_STATION)
        sheet.dots(1000 * places_m[stations == 0], 5, "danger_fill")
        draw_path(sheet, preview)
        self._name_things(sheet, preview)

    def _name_things(self, sheet: Sheet, preview: PlanPreview) -> None:
        takeoff_mm = 1000 * preview.paths_m[0][0]
        sheet.dots(takeoff_mm, 4.5, "text")
        sheet.badge(f"Takeoff, {takeoff_mm[2] / 1000:.2f} m from the wall", takeoff_mm, None, "text", (0, 16))
        for keep_out in preview.plan.settings.keep_outs:
            if keep_out.name:
                sheet.badge(keep_out.name[:30], 1000 * np.reshape(keep_out.box_m, (2, 2)).mean(axis=0))

    def _new_handle(self, index: int) -> Any:
        handle = pg.ROI((0, 0), (1, 1), snapSize=10, translateSnap=True, scaleSnap=True, rotatable=False)
        handle.addScaleHandle((1, 1), (0, 0))
        handle.sigRegionChanged.connect(partial(self._dragged, index))
        self.plotItem.addItem(handle)
        return handle

    def _dragged(self, index: int, handle: Any) -> None:
        lengths_m = (round(length_mm / 1000, 3) for length_mm in (*handle.pos(), *handle.size()))
        self.keep_out_moved.emit(
            index, dict(zip(("left", "bottom", "width", "height"), lengths_m, strict=True))
        )
