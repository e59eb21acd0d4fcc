"""Where the vehicle may fly: its clearance from the wall, the keep-outs and the ceiling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from crackfly.base.arrays import Floats, Mask
from crackfly.base.errors import CrackflyError
from crackfly.base.transforms import transform_points
from crackfly.flight_plans.settings import PlanSettings
from crackfly.flight_plans.trajectory import Trajectory
from crackfly.flight_plans.wall import Wall

PointM = tuple[float, float, float]  # u, v, n in the wall's frame, in metres

VEHICLE_RADIUS_M = 0.07  # to the propeller tips, at any heading
TIPS_AHEAD_M = 0.056  # of the centre, when it faces the wall
MIN_CLEARANCE_M = 0.05
COLUMN_OVERSHOOT_M = 0.1  # of a pass up or down, by the stock controller's height integrator
HOVER_M = 0.4  # above the floor, after takeoff and before landing


@dataclass(frozen=True)
class Airspace:
    """The wall counts as an endless plane, since a wall seldom ends where its inspection does."""

    wall: Wall
    settings: PlanSettings

    def clearance_m(self, points_world: ArrayLike) -> Floats:
        """From the propeller tips to the nearest obstacle, for centres (..., 3). Below 0 is contact."""
        return np.asarray(np.minimum.reduce([gap for _, gap in self._gaps_m(points_world)]))

    def check(self, trajectory: Trajectory, least_m: float = MIN_CLEARANCE_M) -> float:
        """The least clearance of the setpoints and of the vehicle that trails them, or a refusal."""
        return self.check_points(np.vstack([trajectory.setpoints, trajectory.flown]), least_m)

    def check_points(self, points_world: Floats, least_m: float = MIN_CLEARANCE_M) -> float:
        gaps = [(float(gap.min()), int(gap.argmin()), name) for name, gap in self._gaps_m(points_world)]
        gap_m, index, name = min(gaps)
        if not gap_m >= least_m - 1e-4:
            u, v, n = self.to_wall(points_world[index])
            how = f"come within {100 * gap_m:.1f} cm of" if gap_m > 0 else "touch"
            raise CrackflyError(
                f"Unsafe plan: the propellers would {how} {name} at u {u:.2f} m, v {v:.2f} m, {n:.2f} m from "
                f"the wall, and need {100 * least_m:.0f} cm. Widen the margins or move the takeoff point."
            )
        return gap_m

    def to_wall(self, points_world: ArrayLike) -> Floats:
        return transform_points(self._wall_from_world, points_world)

    def to_world(self, points_wall: ArrayLike) -> Floats:
        return transform_points(self.wall.world_from_wall, points_wall)

    def point(self, position_world: ArrayLike) -> PointM:
        u, v, n = self.to_wall(position_world).tolist()
        return u, v, n

    @property
    def floor_v_m(self) -> float:
        return self.settings.takeoff[2] - self.wall.lower_left[2]

    @property
    def heights_v_m(self) -> tuple[float, float]:
        """The lowest and highest that the vehicle's centre may work at."""
        ceiling = np.inf if self.settings.ceiling is None else self.settings.ceiling
        highest = ceiling - self.settings.ceiling_margin - self.wall.lower_left[2]
        return self.floor_v_m + self.settings.floor_margin, highest

    @cached_property
    def home(self) -> PointM:
        """Where the vehicle hovers over the takeoff point."""
        u, _, n = self.point(self.settings.takeoff)
        lowest, highest = self.heights_v_m
        return u, min(max(self.floor_v_m + HOVER_M, lowest), highest), n

    @cached_property
    def travel_n_m(self) -> float:
        """From this far out, the vehicle clears every keep-out and may cross the wall or descend."""
        settings = self.settings
        beyond = [keep_out.depth + settings.keep_out_margin + 0.1 for keep_out in settings.keep_outs]
        return max([settings.standoff + settings.back_off, *beyond])

    @cached_property
    def barred_m(self) -> Floats:
        """The keep-outs with their margin, as rows of u0, v0, u1, v1."""
        boxes = np.reshape([keep_out.box_m for keep_out in self.settings.keep_outs], (-1, 4))
        u_m = self.settings.keep_out_margin
        v_m = u_m + COLUMN_OVERSHOOT_M * (self.settings.direction == "columns")
        return np.asarray(boxes + np.array([-u_m, -v_m, u_m, v_m]))

    def is_barred(self, start_uv: ArrayLike, ends_uv: ArrayLike) -> Mask:
        """Whether the way along the wall to each of the ends (..., 2) crosses a keep-out's margin."""
        return crosses_boxes(start_uv, ends_uv, self.barred_m)

    @cached_property
    def solids_m(self) -> Floats:
        """The keep-outs themselves, as rows of u0, v0, 0, u1, v1, depth."""
        return np.reshape([each.solid_m for each in self.settings.keep_outs], (-1, 6))

    @cached_property
    def _wall_from_world(self) -> Floats:
        return self.wall.wall_from_world

    def _gaps_m(self, points_world: ArrayLike) -> list[tuple[str, Floats]]:
        u, v, n = np.moveaxis(self.to_wall(points_world), -1, 0)
        gaps = [("the wall", n)]
        if self.settings.ceiling is not None:
            # The vehicle is flat, so less than its radius is needed above it.
            gaps.append(("the ceiling", self.settings.ceiling - self.wall.lower_left[2] - v + 0.04))
        for number, keep_out in enumerate(self.settings.keep_outs, 1):
            u0, v0, u1, v1 = keep_out.box_m
            beside = np.hypot(u - np.clip(u, u0, u1), v - np.clip(v, v0, v1))
            name = f"keep-out {keep_out.name!r}" if keep_out.name else f"keep-out {number}"
            gaps.append((name, np.hypot(beside, np.maximum(n - keep_out.depth, 0))))
        return [(name, gap - VEHICLE_RADIUS_M) for name, gap in gaps]


def crosses_boxes(start: ArrayLike, ends: ArrayLike, boxes: Floats) -> Mask:
    """Whether the line to each end enters a box, given as its low corner and then its high one."""
    steps = np.subtract(ends, start)[..., None, :]
    steps = np.where(np.abs(steps) < 1e-12, 1e-12, steps)
    lows, highs = np.split(boxes, 2, axis=1)
    low, high = (lows + 1e-6 - start) / steps, (highs - 1e-6 - start) / steps
    enters, leaves = np.minimum(low, high).max(axis=-1), np.maximum(low, high).min(axis=-1)
    return np.asarray((np.maximum(enters, 0) < np.minimum(leaves, 1)).any(axis=-1))
