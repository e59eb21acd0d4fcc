"""Joining cracks into one record, and parting one into two."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.register import Crack, PointMm
from crackfly.groundstation.mapping.result.summary import crack_from_paths


def merged(parts: list[Crack]) -> Crack:
    """The gap between the parts is not measured, so it adds no length."""
    whole = crack_from_paths(
        min(part.id for part in parts), [path for part in parts for path in part.paths], parts
    )
    verdicts = {part.review for part in parts}
    whole.review = verdicts.pop() if len(verdicts) == 1 else "unreviewed"
    whole.note = "\n".join(dict.fromkeys(part.note for part in parts if part.note))
    whole.drawn = any(part.drawn for part in parts)
    whole.gauge_readings = [reading for part in parts for reading in part.gauge_readings]
    whole.crazed_area_mm2 = sum(part.crazed_area_mm2 or 0 for part in parts) or None
    if len({part.severity for part in parts}) == 1:
        whole.severity = parts[0].severity
    return whole


def split_at(crack: Crack, place_mm: PointMm) -> tuple[Crack, Crack]:
    """Cuts the nearest branch; each other branch goes with the side that it hangs on. Longer side first."""
    paths = [np.array(path) for path in crack.paths]
    distances = [np.hypot(*(path[:, :2] - place_mm).T) for path in paths]
    nearest = int(np.argmin([distance.min() for distance in distances]))
    cut, point = paths.pop(nearest), int(distances[nearest].argmin())
    if len(cut) < 3:
        raise CrackflyError("That branch is too short to split.")
    point = min(max(point, 1), len(cut) - 2)
    sides = [cut[: point + 1]], [cut[point:]]
    while paths:
        outlines = [shapely.MultiLineString([path[:, :2] for path in side]) for side in sides]
        gaps = np.array([shapely.distance(shapely.LineString(path[:, :2]), outlines) for path in paths])
        index, side = np.unravel_index(gaps.argmin(), gaps.shape)
        sides[side].append(paths.pop(index))
    shorter, longer = sorted((part_of(crack, side) for side in sides), key=lambda half: half.length_mm)
    return longer, shorter


def part_of(crack: Crack, paths: list[Floats]) -> Crack:
    """With what the user said of the whole, and the gauge readings that lie on the part."""
    part = crack_from_paths(crack.id, paths, [crack])
    points, all_points = np.concatenate(paths)[:, :2], np.concatenate(crack.paths)[:, :2]
    part.gauge_readings = [
        reading
        for reading in crack.gauge_readings
        if np.hypot(*(points - reading.at_mm).T).min() <= np.hypot(*(all_points - reading.at_mm).T).min()
    ]
    if crack.crazed_area_mm2:
        part.crazed_area_mm2 = round(crack.crazed_area_mm2 * part.length_mm / crack.length_mm)
    return part.model_copy(update=crack.model_dump(include={"review", "note", "drawn", "severity"}))
