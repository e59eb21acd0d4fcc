"""Telling a mesh of cracks from one that only splits and joins again."""

import shapely

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import degrees_of, shapes_of
from crackfly.groundstation.mapping.settings import TracingSettings

LEAST_AREA_MM2 = 1000
LEAST_SHARE = 0.1  # of the network's hull: a long crack that frays in one place is no crazing


def crazed_area_mm2(
    network: list[Floats], radius_px: float, mm_per_px: float, settings: TracingSettings
) -> float | None:
    """That of its cells, or None if it is no mesh."""
    lines = shapes_of(network)
    cells = shapely.get_parts(shapely.polygonize(lines))
    areas = shapely.area(cells)
    # A loop round a flake is no cell.
    if (areas > radius_px * shapely.length(cells)).sum() < settings.crazing_cells:
        return None
    least = max(LEAST_AREA_MM2 / mm_per_px**2, LEAST_SHARE * shapely.multilinestrings(lines).convex_hull.area)
    # Two cracks side by side make a chain of cells, with no junction inside it.
    inside = shapely.contains_xy(shapely.union_all(cells), list(degrees_of(network)))
    return round(float(areas.sum()) * mm_per_px**2) if areas.sum() > least and inside.any() else None
