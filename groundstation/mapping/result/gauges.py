"""A crack's widths, once an inspector has read some of them with a gauge."""

import math

import numpy as np

from crackfly.groundstation.mapping.result.register import Crack, GaugeReading, Interval
from crackfly.groundstation.mapping.result.summary import figures_of

GAUGE_SD_MM = 0.05  # half a step of a comparator card
PLACE_SD = 0.15  # of the width: a gauge reads one spot, and the map a stretch of several pixels
ONE_PLACE_MM = 10.0  # readings nearer than this share that error


def with_readings(crack: Crack, readings: list[GaugeReading]) -> Crack:
    """Give the crack as the map measured it. Darkness errs alike all along, so one factor corrects it."""
    points = np.concatenate(crack.paths)
    places = np.array([reading.at_mm for reading in readings])
    ours = points[np.linalg.norm(points[:, :2] - places[:, None], axis=2).argmin(axis=1), 2].clip(0.01)
    read = np.array([reading.width_mm for reading in readings]).clip(0.01)
    sharing = (np.linalg.norm(places - places[:, None], axis=2) < ONE_PLACE_MM).sum(axis=1)
    low, high = np.clip(crack.width_interval_mm, 0.1 * crack.width_mean_mm, None)
    # In logarithms. The map's own belief is one more reading, of a factor of 1.
    factors = np.append(np.log(read / ours), 0)
    variances = (PLACE_SD**2 + (GAUGE_SD_MM / read) ** 2) * sharing
    weights = 1 / np.append(variances, max(math.log(high / low) / 3.92, 0.01) ** 2)
    shift = float(np.average(factors, weights=weights))
    disagreement = max(1.0, float(weights @ (factors - shift) ** 2) / len(readings))
    spread = math.exp(1.96 * math.sqrt(disagreement / weights.sum()))

    paths = [np.round(np.multiply(path, (1, 1, math.exp(shift))), 3) for path in crack.paths]
    figures = figures_of(paths)
    greatest_spread = math.exp(math.hypot(math.log(spread), 1.96 * PLACE_SD))
    # Readings that agree with the map must not leave it less sure than it was.
    own_spread = (
        math.sqrt(crack.width_max_interval_mm[1] / max(crack.width_max_interval_mm[0], 0.01)) * disagreement
    )
    mean = _around(figures["width_mean_mm"], spread)
    return crack.model_copy(
        update=figures
        | {
            "width_interval_mm": mean,
            "width_uncertainty_mm": round((mean[1] - mean[0]) / 2, 3),
            "width_max_interval_mm": _around(figures["width_max_mm"], min(greatest_spread, own_spread)),
            "below_resolution": figures["width_mean_mm"] < crack.mm_per_px,
            "gauge_readings": [
                reading.model_copy(update={"ours_mm": round(float(width), 2)})
                for reading, width in zip(readings, ours, strict=True)
            ],
        }
    )


def _around(width_mm: float, spread: float) -> Interval:
    return round(width_mm / spread, 3), round(width_mm * spread, 3)
