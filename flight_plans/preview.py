"""What to expect of a plan before it is flown: its figures, its risks, and shapes to draw it by."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.airspace import VEHICLE_RADIUS_M
from crackfly.flight_plans.base_stations import STOCK_FIRMWARE_STATIONS, BaseStations
from crackfly.flight_plans.optics import narrowest_crack_mm
from crackfly.flight_plans.plan import Plan

LIGHTHOUSE_STEP_M = 0.2  # the largest jumps of the estimate in recorded flights
NEAR_EDGE_M = 0.15


@dataclass(frozen=True)
class PlanPreview:
    """Shapes are in the wall's frame, in metres."""

    plan: Plan
    stations: BaseStations | None = None

    @cached_property
    def paths_m(self) -> list[Floats]:
        """For each sortie, the corners (u, v, n) of its path from the floor to the floor."""
        ground = self.plan.airspace.point(self.plan.settings.takeoff)
        return [
            np.array([ground, *(move.start for move in each.moves), ground]) for each in self.plan.sorties
        ]

    @cached_property
    def footprints_m(self) -> Floats:
        """Rows of u0, v0, u1, v1: one for each viewpoint, and along a pass as many as the overlap needs."""
        plan = self.plan
        spacing_m = plan.view.spacing_m(plan.axis, plan.settings.overlap)
        centres = [
            np.linspace(leg.start, leg.end, math.ceil(leg.length_m / spacing_m) + 1) for leg in plan.legs
        ]
        return np.asarray(np.tile(np.vstack(centres)[:, :2], 2) + plan.view.footprint_m)

    @cached_property
    def sight(self) -> tuple[Floats, Array]:
        """Points (u, v, n) along all sorties, and how many base stations reach each, if any were given."""
        if self.stations is None:
            return np.zeros((0, 3)), np.zeros(0, int)
        points = self.plan.airspace.to_wall(
            np.vstack([each.trajectory.flown[::5] for each in self.plan.sorties])
        )
        return points, self.stations.count_in_sight(self.plan.airspace, points)

    def refuse_if_blind(self) -> None:
        points, counts = self.sight
        if (counts == 0).any():
            u, v, _ = points[counts.argmin()]
            raise CrackflyError(
                f"Unsafe plan: no base station reaches {_percent(counts == 0)} of the flight, first at "
                f"u {u:.2f} m, v {v:.2f} m. Move the stations above the flight, on the near side of the "
                "wall, or plan a smaller part of it."
            )

    @property
    def warnings(self) -> list[str]:
        plan, found = self.plan, []
        if plan.coverage.share < 0.999:
            found.append(
                f"Only {self._coverage} of the wall can be seen from where the vehicle may fly. "
                "A larger standoff sees further past floor, ceiling and keep-outs."
            )
        if (gap_m := plan.view.distance_m - VEHICLE_RADIUS_M) < LIGHTHOUSE_STEP_M:
            found.append(
                f"The propellers pass {100 * gap_m:.0f} cm from the wall, and Lighthouse can jump by "
                f"{100 * LIGHTHOUSE_STEP_M:.0f} cm. A survey from 30 cm with fly --close-ups is safer."
            )
        found += self._edge_warnings()
        if (self.sight[1] == 1).any():
            found.append(
                f"Only one base station reaches {_percent(self.sight[1] == 1)} of the flight. "
                "Expect the position to step where the other drops out."
            )
        if self.stations and max(self.stations.geos, default=0) >= STOCK_FIRMWARE_STATIONS:
            found.append(
                "Stock firmware hears base stations on channels 1 to 4 only; this file has higher ones."
            )
        return found

    def summary(self) -> dict[str, Any]:
        plan, standoff_m = self.plan, self.plan.settings.standoff
        sweeps = any(not leg.is_viewpoint for leg in plan.legs)
        limits = plan.speed_limits_m_s
        return {
            "pattern": plan.settings.pattern,
            "standoff_m": standoff_m,
            "fov_mm": list(plan.camera.field_of_view_mm(standoff_m)),
            "fov_with_distortion_mm": list(plan.camera.true_field_of_view_mm(standoff_m)),
            "mm_per_px": plan.camera.mm_per_px(standoff_m),
            "narrowest_crack_mm": narrowest_crack_mm(plan.camera, standoff_m),
            "coverage": plan.coverage.share,
            "duration_s": plan.duration_s,
            "batteries": len(plan.sorties),
            "sortie_durations_s": [sortie.duration_s for sortie in plan.sorties],
            "passes": sum(not leg.is_viewpoint for leg in plan.legs),
            "viewpoints": sum(leg.is_viewpoint for leg in plan.legs),
            "speed_m_s": plan.speed_m_s if sweeps else None,
            "speed_limited_by": min(limits, key=lambda cause: limits[cause]) if sweeps else None,
            "clearance_m": plan.clearance_m,
            "fewest_base_stations": int(self.sight[1].min()) if self.stations else None,
            "warnings": self.warnings,
        }

    def facts(self) -> dict[str, str]:
        """The summary in words, by heading."""
        figures = self.summary()
        work = [_counted(figures["passes"], "pass", "passes"), _counted(figures["viewpoints"], "viewpoint")]
        facts = {
            "Pattern": f"{figures['pattern']}, "
            + " and ".join(part for part in work if not part.startswith("0")),
            "Standoff": f"{100 * figures['standoff_m']:.3g} cm",
            "Field of view": "{:.0f} x {:.0f} mm as a pinhole, {:.0f} x {:.0f} mm with distortion".format(
                *figures["fov_mm"], *figures["fov_with_distortion_mm"]
            ),
            "Resolution": f"{figures['mm_per_px']:.2f} mm a pixel",
            "Narrowest crack": f"about {figures['narrowest_crack_mm']:.2g} mm",
            "Coverage": self._coverage,
            "Flight time": "{} min {} s".format(*divmod(round(figures["duration_s"]), 60)).removeprefix(
                "0 min "
            ),
            "Batteries": str(figures["batteries"]),
            "Clearance": f"{100 * figures['clearance_m']:.0f} cm at the propeller tips",
        }
        if figures["speed_m_s"]:
            facts["Speed"] = f"{figures['speed_m_s']:.2f} m/s, limited by {figures['speed_limited_by']}"
        if self.stations:
            facts["Base stations"] = f"at least {figures['fewest_base_stations']} in sight"
        return facts

    @property
    def _coverage(self) -> str:
        return f"{math.floor(1000 * self.plan.coverage.share + 1e-6) / 10:g}%"

    def _edge_warnings(self) -> list[str]:
        """A wall the size of a room's probably ends in corners and a ceiling, which its file cannot tell."""
        wall, settings, found = self.plan.wall, self.plan.settings, []
        u, v, _ = np.reshape([(leg.start, leg.end) for leg in self.plan.legs], (-1, 3)).T
        side_m, top_m = min(u.min(), wall.width_m - u.max()), wall.height - v.max()
        if wall.width_m > 1.5 and not settings.side_margin and side_m < NEAR_EDGE_M:
            found.append(
                f"The vehicle's centre comes within {100 * side_m:.0f} cm of the wall's ends. "
                "If either is a corner of the room, set a side margin of 20cm."
            )
        if wall.lower_left[2] + wall.height > 2 and settings.ceiling is None and top_m < NEAR_EDGE_M:
            found.append(
                "The vehicle flies right up to the wall's top. If a ceiling is there, give its height."
            )
        return found


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def _percent(flags: Array) -> str:
    return f"{math.ceil(100 * flags.mean())}%"
