"""The wall during a flight: the plan, the vehicle, and the mosaic that grows behind it."""

from collections import deque

import cv2
import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QPainter

from crackfly.base.arrays import Floats
from crackfly.flight_plans.preview import PlanPreview
from crackfly.groundstation.flight.watching import FlightStatus
from crackfly.groundstation.mapping.mosaic.live import Patch
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.views.painting import BRIGHTENING, CRACK_PIXELS
from crackfly.groundstation.ui.views.plan_marks import draw_path, draw_room
from crackfly.groundstation.ui.views.sheet import HIGHLIGHT, ON_HIGHLIGHT, Sheet, image_of
from crackfly.groundstation.ui.views.wall_view import WallView

TRAIL_POINTS = 120
_ROTORS_PX = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)]) * 8.0


class LiveWall(WallView):
    def __init__(self) -> None:
        super().__init__("The vehicle on the wall")
        self.show_plan(None)

    def show_plan(self, preview: PlanPreview | None, keep_mosaic: bool = False) -> None:
        self._preview = preview
        if not keep_mosaic:
            self.mosaic: QImage | None = None
        self._trail: deque[tuple[float, ...]] = deque(maxlen=TRAIL_POINTS)
        if preview:
            self.set_extent(np.outer((-0.03, 1.03), preview.plan.wall.size_mm))
        self.fit()

    def add_patch(self, patch: Patch) -> None:
        rows, columns = patch.canvas.shape
        if self.mosaic is None:
            self.mosaic = QImage(columns, rows, QImage.Format.Format_ARGB32_Premultiplied)
            self.mosaic.fill(Qt.GlobalColor.transparent)
            self._mosaic_mm = 0, 0, columns * patch.canvas.mm_per_px, rows * patch.canvas.mm_per_px
        pixels = cv2.cvtColor(cv2.convertScaleAbs(patch.grey, alpha=BRIGHTENING), cv2.COLOR_GRAY2RGBA)
        pixels[cv2.dilate(patch.crack, np.ones((2, 2), np.uint8)) > 127, :3] = CRACK_PIXELS
        pixels[patch.grey == 0] = 0
        with QPainter(self.mosaic) as painter:
            painter.drawImage(QPoint(patch.window[1].start, patch.window[0].start), image_of(pixels))

    def add_status(self, status: FlightStatus) -> None:
        if np.isfinite(status.position_m).all():
            self._trail.append(status.position_m)

    def sketch(self, sheet: Sheet) -> None:
        if self._preview is None:
            return
        sheet.box((0, 0, *self._preview.plan.wall.size_mm), "surface")
        if self.mosaic:
            sheet.image(self.mosaic, self._mosaic_mm)
        draw_room(sheet, self._preview.plan)
        draw_path(sheet, self._preview, *((0.9, 1.0) if self._trail else (1.0, 2.0)))
        if self._trail:
            self._draw_vehicle(sheet, self._preview, 1000 * np.array(self._trail))

    def _draw_vehicle(self, sheet: Sheet, preview: PlanPreview, trail_mm: Floats) -> None:
        view, place_mm = preview.plan.view, trail_mm[-1]
        sheet.line(trail_mm[::-3], colour(HIGHLIGHT, 0.9), 2)
        if 0 < (nearness := place_mm[2] / 1000 / view.distance_m) < 1.3:
            footprint_mm = np.tile(place_mm[:2], 2) + 1000 * nearness * np.array(view.footprint_m)
            sheet.box(footprint_mm, colour(HIGHLIGHT, 0.12), HIGHLIGHT, 1.5)
        rotors_mm = place_mm[:2] + _ROTORS_PX / sheet.scale[0]
        sheet.dots(rotors_mm, 6.5, HIGHLIGHT, ON_HIGHLIGHT)
        sheet.line(rotors_mm, ON_HIGHLIGHT, 2.5, pairs=True)
        sheet.dots(place_mm, 3.5, ON_HIGHLIGHT)
