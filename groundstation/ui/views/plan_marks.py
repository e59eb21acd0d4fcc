"""A plan's wall, keep-outs and path, as the Plan and the Fly page draw them."""

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.flight_plans.plan import Plan
from crackfly.flight_plans.preview import PlanPreview
from crackfly.groundstation.ui.look.theme import colour
from crackfly.groundstation.ui.views.sheet import Sheet

KEEP_OUT = "#a08c6c"
SORTIE_INKS = ("accent", "good", "#cc79a7")


def extent_mm(preview: PlanPreview) -> Floats:
    """Of the wall and the whole flight."""
    places = 1000 * np.vstack(preview.paths_m)[:, :2]
    low, high = np.minimum(places.min(axis=0), 0), np.maximum(places.max(axis=0), preview.plan.wall.size_mm)
    margins = np.array([(-0.02, -0.06), (0.02, 0.02)])  # the takeoff point's name goes below it
    return np.asarray(np.array([low, high]) + (high - low).max() * margins)


def draw_room(sheet: Sheet, plan: Plan) -> None:
    sheet.box((0, 0, *plan.wall.size_mm), ink="muted")
    floor_mm = 1000 * plan.airspace.floor_v_m
    sheet.box((-1e5, floor_mm - 1e4, 1e5, floor_mm), colour("muted", 0.14))
    for keep_out, barred_m in zip(plan.settings.keep_outs, plan.airspace.barred_m, strict=True):
        sheet.box(1000 * barred_m, colour(KEEP_OUT, 0.2))
        sheet.box(np.multiply(keep_out.box_m, 1000), KEEP_OUT)


def draw_path(sheet: Sheet, preview: PlanPreview, opacity: float = 1.0, width_px: float = 2.0) -> None:
    """Passes in one colour for each battery, and travel dashed."""
    for index, (sortie, path_m) in enumerate(zip(preview.plan.sorties, preview.paths_m, strict=True)):
        ink = colour(SORTIE_INKS[index % len(SORTIE_INKS)], opacity)
        moves_mm = 1000 * np.stack([path_m[:-1], path_m[1:]], axis=1)
        at_wall = moves_mm[..., 2].max(axis=1) < 1000 * preview.plan.view.distance_m + 1e-3
        sheet.line(moves_mm[~at_wall].reshape(-1, 3), colour("muted", 0.8 * opacity), dashed=True, pairs=True)
        sheet.line(moves_mm[at_wall].reshape(-1, 3), ink, width_px, pairs=True)
        sheet.dots(1000 * np.reshape([leg.start for leg in sortie.legs if leg.is_viewpoint], (-1, 3)), 3, ink)
