"""The map with its layers, the selection, and the line that a tool has in hand."""

from collections.abc import Collection

import numpy as np

from crackfly.groundstation.mapping.geometry.lines import distances_along
from crackfly.groundstation.mapping.result.register import Area, Defect, PointMm
from crackfly.groundstation.reports.palette import DEFECT, LESS_SHARP, NOT_WALL
from crackfly.groundstation.reports.phrases import needs_a_look
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.state.map_shapes import Shapes, ShownLayers, box_around
from crackfly.groundstation.ui.views.painting import CRACK_PIXELS, Painting
from crackfly.groundstation.ui.views.sheet import BADGE, HIGHLIGHT, ON_HIGHLIGHT, SELECTED, Sheet, rgb
from crackfly.groundstation.ui.views.wall_view import REACH_PX, PaintedWall

LAYERS = ("mosaic", "mask", "boxes", "centrelines", "coverage", "set aside")
TINTS = {"less sharp": (LESS_SHARP, 0.25), "boxes": ((240, 228, 66), 0.35), "mask": (CRACK_PIXELS, 0.9)}
_SIGNS = {"unreviewed": "", "accepted": " ✓", "rejected": " ×"}
MOST_LABELS, MANY = 60, 12
CRACK_LEAD_PX = 3


class MapView(PaintedWall):
    def __init__(self) -> None:
        super().__init__("The map")
        self._shapes: Shapes | None = None
        self._shown: Collection[str] = ()
        self.selected: list[int] = []
        self.selected_area: Area | None = None
        self.line_mm: list[PointMm] = []
        self.shows_length, self.advice = False, ""

    def show_map(self, layers: ShownLayers, shapes: Shapes, shown: Collection[str]) -> None:
        self._shapes, self._shown = shapes, shown
        shown = [*shown, "less sharp"] if "coverage" in shown else shown
        pictures = {name: pyramid for name, pyramid in layers.pyramids.copy().items() if name in shown}
        tints = [(pictures[name], *tint) for name, tint in TINTS.items() if name in pictures]
        self._strokes = [shapes.set_aside, shapes.rejected] if "set aside" in shown else []
        self._strokes += [shapes.centrelines] if "centrelines" in shown else []
        painting = Painting(pictures.get("mosaic"), 180, pictures.get("coverage"), tints, self._strokes)
        self.show_painting(painting, shapes.register.wall_size_mm)

    def key_at(self, place_mm: PointMm) -> int | None:
        """Of the nearest crack, or of a line that was set aside."""
        if self._shapes is None:
            return None
        found = (
            each.nearest(place_mm, REACH_PX / self.px_per_mm)
            for each in {*self._strokes, self._shapes.centrelines}
        )
        # Where a crack crosses a joint, the crack is meant.
        lead_mm = CRACK_LEAD_PX / self.px_per_mm
        ranked = ((gap_mm + lead_mm * (key < 0), key) for gap_mm, key in filter(None, found))
        return min(ranked, default=(0, None))[1]

    def sketch(self, sheet: Sheet) -> None:
        super().sketch(sheet)
        if self._shapes:
            for area in (*self._shapes.register.not_wall, *self._shapes.register.defects):
                self._draw_area(sheet, area)
            self._draw_selection(sheet, self._shapes)
            if "centrelines" in self._shown:
                self._draw_numbers(sheet, self._shapes)
        if self.line_mm:
            self._draw_tool(sheet)
        if self.advice:
            left, _, right, top = self.shown_mm
            sheet.badge(self.advice, ((left + right) / 2, top), shift_px=(0, 24))

    def _draw_area(self, sheet: Sheet, area: Area) -> None:
        ink, fill = (rgb(DEFECT), "#38d55e00") if isinstance(area, Defect) else (rgb(NOT_WALL), "#b0eef0f2")
        is_selected = area == self.selected_area
        sheet.area(area.outline_mm, fill, SELECTED if is_selected else ink, 3 if is_selected else 1.5)
        (left, _), (right, top) = box_around([np.array(area.outline_mm)])
        sheet.badge(area.name[:30], ((left + right) / 2, top), ink, shift_px=(0, 12))

    def _draw_selection(self, sheet: Sheet, shapes: Shapes) -> None:
        for key in self.selected:
            if paths_mm := shapes.paths_mm.get(key):
                sheet.selection(
                    shapes.cracks[key].box_mm if key > 0 else box_around(paths_mm), len(self.selected) > MANY
                )
        if len(self.selected) == 1 and (crack := shapes.cracks.get(self.selected[0])):
            sheet.dots(crack.widest_at_mm, 9 + crack.width_max_mm * self.px_per_mm / 2, None, SELECTED, 2)
            for chip in crack.chips[:MANY]:
                sheet.badge("chip", chip.at_mm, shift_px=(-12, 0), align=1)
        for crack in shapes.register.cracks:
            for reading in crack.gauge_readings:
                sheet.dots(reading.at_mm, 4, HIGHLIGHT, ON_HIGHLIGHT, 1)
                if crack.id in self.selected:
                    sheet.badge(f"{reading.width_mm:g} mm", reading.at_mm, HIGHLIGHT, ON_HIGHLIGHT, (9, 0), 0)

    def _draw_numbers(self, sheet: Sheet, shapes: Shapes) -> None:
        low_mm, high_mm = np.reshape(self.shown_mm, (2, 2))
        places = shapes.label_places_mm
        in_view = np.flatnonzero(((places[:, :2] > low_mm) & (places[:, :2] < high_mm)).all(axis=1))
        for index in in_view if len(in_view) <= MOST_LABELS else ():
            crack, (u, v, right, up) = shapes.cracks[shapes.label_ids[index]], places[index]
            if crack.review != "rejected" or "set aside" in self._shown:
                fill = SELECTED if crack.id in self.selected else BADGE
                sheet.badge(
                    f"{crack.id}{' ?' if needs_a_look(crack) else _SIGNS[crack.review]}",
                    (u, v),
                    fill,
                    shift_px=(25 * right, -20 * up),
                )

    def _draw_tool(self, sheet: Sheet) -> None:
        sheet.line(self.line_mm, colour("black", 0.6), 4)
        sheet.line(self.line_mm, HIGHLIGHT, 2)
        sheet.dots(self.line_mm, 3.5, HIGHLIGHT, ON_HIGHLIGHT, 1)
        if self.shows_length and len(self.line_mm) > 1:
            length_mm = distances_along(np.array(self.line_mm))[-1]
            sheet.badge(
                f"{length_mm:.1f} mm", np.mean(self.line_mm, axis=0), HIGHLIGHT, ON_HIGHLIGHT, (0, -18)
            )
