"""Joining cracks into one record, and parting one into two."""

import numpy as np
import shapely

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
    kept = {"review": crack.review, "note": crack.note}
    halves = [crack_from_paths(crack.id, side, [crack]).model_copy(update=kept) for side in sides]
    shorter, longer = sorted(halves, key=lambda half: half.length_mm)
    return longer, shorter
