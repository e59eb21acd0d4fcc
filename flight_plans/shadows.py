"""The wall that keep-outs hide from the lens. Centres are the vehicle's u and v, at the standoff."""

import numpy as np
import shapely

from crackfly.base.arrays import Floats, Mask
from crackfly.flight_plans.legs import SurveyJob

_ENDLESS = 1e3  # the magnification of what stands out as far as the lens


def in_the_way(job: SurveyJob, firsts_m: Floats, lasts_m: Floats) -> Mask:
    """Which keep-outs (last axis) may hide something from passes between those centres (..., 2)."""
    view, (u0, v0, _, u1, v1, depth_m) = job.view, job.airspace.solids_m.T
    low = (firsts_m + np.minimum(view.footprint_m[:2], view.lens_m[:2]))[..., None]
    high = (lasts_m + np.maximum(view.footprint_m[2:], view.lens_m[:2]))[..., None]
    beside = (u0 < high[..., 0, :]) & (u1 > low[..., 0, :])
    return np.asarray(beside & (v0 < high[..., 1, :]) & (v1 > low[..., 1, :]) & (depth_m > 0))


def hidden_from_point(job: SurveyJob, solids_m: Floats, centre_m: Floats, u_m: Floats, v_m: Floats) -> Mask:
    """A grid with a row for each v and a column for each u."""
    return hidden_from_lens(solids_m, np.add(job.view.lens_m, (*centre_m[:2], 0)), u_m, v_m[:, None])


def hidden_from_lens(solids: Floats, lens: Floats, u: Floats, v: Floats) -> Mask:
    """In any one unit. A solid is two opposite corners. They and the lens are u, v and height."""
    hidden = np.zeros(np.broadcast_shapes(u.shape, v.shape), bool)
    for u0, v0, _, u1, v1, depth in solids.tolist():
        enters_u, leaves_u = _crossing(u, lens[0], u0, u1, depth / lens[2])
        enters_v, leaves_v = _crossing(v, lens[1], v0, v1, depth / lens[2])
        hidden |= (enters_u < leaves_v) & (enters_v < leaves_u)
    return hidden


def hidden_from_pass(job: SurveyJob, first_m: Floats, last_m: Floats) -> list[shapely.Geometry]:
    """For each keep-out in the way, what stays hidden all the while that the pass goes by it."""
    return [
        _shadow(job, solid, np.clip(solid[:2], first_m, last_m))
        & _shadow(job, solid, np.clip(solid[3:5], first_m, last_m))
        for solid in job.airspace.solids_m[in_the_way(job, first_m, last_m)]
    ]


def _crossing(places: Floats, lens: float, low: float, high: float, top: float) -> tuple[Floats, Floats]:
    """On one axis, the shares of the way from each place to the lens that lie within a keep-out."""
    steps = lens - places
    steps[steps == 0] = 1e-12
    first, second = (low - places) / steps, (high - places) / steps
    enters = np.maximum(np.minimum(first, second), 0)
    leaves = np.minimum(np.maximum(first, second), min(top, 1))
    return enters.astype(np.float32), np.where(enters < leaves, leaves, -1).astype(np.float32)


def _shadow(job: SurveyJob, solid_m: Floats, centre_m: Floats) -> shapely.Geometry:
    """Spanned by the keep-out's foot, and by where its top appears on the wall."""
    *offset_m, standoff_m = job.view.lens_m
    lens, foot = centre_m + offset_m, solid_m[[[0, 1], [3, 1], [3, 4], [0, 4]]]
    magnification = standoff_m / max(standoff_m - solid_m[5], standoff_m / _ENDLESS)
    return shapely.LineString(np.vstack([foot, lens + (foot - lens) * magnification])).convex_hull
