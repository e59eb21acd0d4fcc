"""The scale as the user gives it, and whether the pictures bear it out."""

import math

from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import parse_length_m
from crackfly.groundstation.importing.stills import Intake
from crackfly.groundstation.mapping.alignment.from_images.scales import MarkerScale, Ruler

__all__ = ["NO_SCALE", "MarkerScale", "Ruler", "check_scale", "scale_from"]

SHORTEST_RULER_PX = 20
NO_SCALE = (
    "Photographs have no scale of their own. Give --marker 50mm if printed markers lie on the wall "
    "(`crackfly markers` makes them), or --ruler X0,Y0,X1,Y1,LENGTH: two pixels of the first image and their "
    "true distance."
)


def scale_from(marker_m: float | None, ruler: str | None) -> MarkerScale | Ruler | None:
    if marker_m is not None and ruler is not None:
        raise CrackflyError("Give the scale once: by the markers or by a ruler, not both.")
    if ruler is None:
        return None if marker_m is None else MarkerScale(1000 * marker_m)
    *numbers, length = ruler.split(",", 4)
    try:
        x0, y0, x1, y1 = map(float, numbers)
    except ValueError as error:
        raise CrackflyError(
            f"'{ruler}' is not two pixels and their distance. Write X0,Y0,X1,Y1,LENGTH, "
            "as in 410,220,1630,245,30cm."
        ) from error
    return Ruler((x0, y0), (x1, y1), 1000 * parse_length_m(length))


def check_scale(scale: MarkerScale | Ruler, intake: Intake) -> None:
    if not 0 < (scale.side_mm if isinstance(scale, MarkerScale) else scale.length_mm) < 1e6:
        raise CrackflyError("The length that gives the scale must be more than 0, and less than a kilometre.")
    if isinstance(scale, Ruler):
        _check_ruler(scale, intake)
    elif not any(picture.markers for picture in intake.pictures):
        raise CrackflyError(
            "No marker was found in any picture, so there is no scale. A marker must be of the set "
            "DICT_4X4_50, show whole with white around it, and be 20 px wide or more. "
            "Or give --ruler X0,Y0,X1,Y1,LENGTH."
        )


def _check_ruler(ruler: Ruler, intake: Intake) -> None:
    first = intake.pictures[0]
    if first.name != intake.first:
        raise CrackflyError(
            f"The ruler is in the first image, {intake.first}, but {intake.left_out[intake.first]}. "
            "Give another image first, with the ruler's pixels in that one."
        )
    width, height = first.lens.camera.width_px, first.lens.camera.height_px
    for x, y in (ruler.start_px, ruler.end_px):
        if not (-0.5 <= x <= width and -0.5 <= y <= height):
            raise CrackflyError(
                f"The ruler's point ({x:g}, {y:g}) lies outside the first image, {first.name}, which has "
                f"{width} × {height} pixels when shown upright."
            )
    if math.dist(ruler.start_px, ruler.end_px) < SHORTEST_RULER_PX:
        raise CrackflyError(
            f"The ruler's two points are less than {SHORTEST_RULER_PX} px apart. "
            "Give pixels, as far apart as you can."
        )
