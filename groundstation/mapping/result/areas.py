"""Named parts of the wall as shapes."""

from collections.abc import Iterable, Sequence
from typing import Any

import shapely

from crackfly.groundstation.mapping.result.register import Area, PointMm


def shape_of(outline_mm: Sequence[PointMm], wall_size_mm: PointMm) -> Any:
    """The part that is on the wall. An outline may cross itself."""
    return shapely.make_valid(shapely.Polygon(outline_mm), method="structure") & shapely.box(
        0, 0, *wall_size_mm
    )


def union_of(areas: Iterable[Area], wall_size_mm: PointMm) -> Any:
    return shapely.union_all([shape_of(area.outline_mm, wall_size_mm) for area in areas])
