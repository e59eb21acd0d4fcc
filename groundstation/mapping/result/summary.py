"""A crack's figures, from its centrelines and the widths along them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crackfly.groundstation.mapping.result.register import Crack, Interval


def figures_of(paths: Sequence[ArrayLike]) -> dict[str, Any]:
    """Every field of a `Crack` that follows from paths of [u, v, width]."""
    arrays = [np.asarray(path, float).reshape(-1, 3) for path in paths]
    points = np.concatenate(arrays)
    steps = np.concatenate([np.diff(path[:, :2], axis=0) for path in arrays])
    middles = np.concatenate([(path[1:] + path[:-1]) / 2 for path in arrays])
    lengths = np.hypot(*steps.T)
    weights = lengths + 1e-12
    spread = middles[:, :2] - np.average(middles[:, :2], axis=0, weights=weights)
    # The axis of least inertia. Each step is a rod, which gives a direction even to a single one.
    moments = (spread.T * weights) @ spread + (steps.T * weights) @ steps / 12
    direction_deg = np.degrees(np.arctan2(2 * moments[0, 1], moments[0, 0] - moments[1, 1]) / 2)
    widest = points[points[:, 2].argmax()]
    return {
        "paths": [[tuple(point) for point in path.tolist()] for path in arrays],
        "length_mm": round(float(lengths.sum()), 1),
        "width_mean_mm": round(float(np.average(middles[:, 2], weights=weights)), 3),
        "width_max_mm": round(float(widest[2]), 3),
        "box_mm": tuple(
            np.concatenate([points[:, :2].min(axis=0), points[:, :2].max(axis=0)]).round(1).tolist()
        ),
        "widest_at_mm": tuple(widest[:2].round(1).tolist()),
        "direction_deg": round(float(direction_deg), 1) % 180,
        "area_mm2": round(float(lengths @ middles[:, 2]), 1),
    }


def crack_from_paths(crack_id: int, paths: Sequence[ArrayLike], origins: Sequence[Crack]) -> Crack:
    """For merging and splitting. `origins` are the cracks that the paths come from."""
    figures = figures_of(paths)
    shares = [origin.length_mm + 1e-9 for origin in origins]
    longest = origins[int(np.argmax(shares))]

    def pooled(values: list[float]) -> float:
        """Not reduced, since the errors are shared; and larger in proportion for a wider part."""
        mean_mm = np.average([origin.width_mean_mm for origin in origins], weights=shares)
        return round(
            float(np.average(values, weights=shares) * max(1, figures["width_mean_mm"] / (mean_mm + 1e-9))), 3
        )

    def scaled(width_mm: float, intervals: list[Interval], widths_mm: list[float]) -> Interval:
        ratios = np.divide(intervals, np.maximum(widths_mm, 1e-3)[:, None])
        low, high = width_mm * np.average(ratios, axis=0, weights=shares)
        return round(float(low), 3), round(float(high), 3)

    interval = scaled(
        figures["width_mean_mm"],
        [one.width_interval_mm for one in origins],
        [one.width_mean_mm for one in origins],
    )
    chips = [chip for origin in origins for chip in origin.chips]
    points = np.concatenate([np.asarray(path, float)[:, :2] for path in paths])
    return Crack(
        id=crack_id,
        **figures,
        width_uncertainty_mm=round((interval[1] - interval[0]) / 2, 3),
        width_interval_mm=interval,
        width_max_interval_mm=scaled(
            figures["width_max_mm"],
            [one.width_max_interval_mm for one in origins],
            [one.width_max_mm for one in origins],
        ),
        chips=[chip for chip in chips if np.hypot(*(points - chip.at_mm).T).min() < chip.width_mm],
        doubt=longest.doubt,
        width_repeatability_mm=pooled([origin.width_repeatability_mm for origin in origins]),
        mm_per_px=longest.mm_per_px,
        below_resolution=figures["width_mean_mm"] < longest.mm_per_px,
        frames=list(dict.fromkeys(file for origin in (longest, *origins) for file in origin.frames)),
        kind=longest.kind,
    )
