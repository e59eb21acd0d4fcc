"""A plan from the front, with keep-outs that can be dragged."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QImage

from crackfly_base.errors import CrackflyError
from flight_plans.outlook import Outlook
from groundstation.ui.look.theme import colour
from groundstation.ui.pages.plan.draft import Draft
from groundstation.ui.views.plan_marks import draw_path, draw_room, extent_mm
from groundstation.ui.views.sheet import Sheet, image_of
from groundstation.ui.views.wall_view import WallView

NOT_SEEN, ONE_STATION = (213, 94, 0), "#e69f00"
MOST_FOOTPRINTS = 1500


@dataclass(frozen=True)
class Preview:
    outlook: Outlook | None
    refusal: str
    unseen: QImage | None = None


def preview_of(draft: Draft) -> Preview:
    """A plan that leaves the base stations' reach is refused, but still drawn, to show where."""
    outlook, unseen = None, None
    try:
        outlook = draft.outlook()
        pixels = np.zeros((*outlook.plan.coverage.seen.shape, 4), np.uint8)
        pixels[~outlook.plan.coverage.seen[::-1]] = (*NOT_SEEN, 110)
        unseen = image_of(pixels)
        outlook.refuse_if_blind()
    except CrackflyError as error:
        return Preview(outlook, str(error), unseen)
    return Preview(outlook, "", unseen)


class PlanPicture(WallView):
    keep_out_moved = Signal(int, dict)

    def __init__(self) -> None:
        super().__init__("The plan, from the front")
        self._preview, self._draft = Preview(None, ""), Draft()
        self.handles: list[Any] = []

    def show_preview(self, preview: Preview) -> None:
        self._preview, draft = preview, self._draft
        if not any(handle.isMoving for handle in self.handles):
            self.set_extent(
                extent_mm(preview.outlook)
                if preview.outlook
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
        outlook = self._preview.outlook
        wall_mm = (0, 0, 1000 * self._draft.width_m, 1000 * self._draft.wall["height"])
        if outlook is None:
            sheet.box(wall_mm, "surface", "outline")
            return
        sheet.box((0, 0, *outlook.plan.wall.size_mm), "surface")
        if len(outlook.footprints_m) <= MOST_FOOTPRINTS:
            for footprint_mm in 1000 * outlook.footprints_m:
                sheet.painter.fillRect(sheet.rectangle(footprint_mm).toRect(), colour("accent", 0.075))
        if self._preview.unseen:
            sheet.image(self._preview.unseen, (0, 0, *outlook.plan.wall.size_mm))
        draw_room(sheet, outlook.plan)
        sheet.box(1000 * outlook.footprints_m[0], ink="accent")
        places_m, stations = outlook.sight
        sheet.dots(1000 * places_m[stations == 1], 5, ONE_STATION)
        sheet.dots(1000 * places_m[stations == 0], 5, "danger_fill")
        draw_path(sheet, outlook)
        self._name_things(sheet, outlook)

    def _name_things(self, sheet: Sheet, outlook: Outlook) -> None:
        takeoff_mm = 1000 * outlook.paths_m[0][0]
        sheet.dots(takeoff_mm, 4.5, "text")
        sheet.badge(f"Takeoff, {takeoff_mm[2] / 1000:.2f} m from the wall", takeoff_mm, None, "text", (0, 16))
        for keep_out in outlook.plan.settings.keep_outs:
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
