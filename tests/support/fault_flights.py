"""Seeded flights with random faults, on small numbered frames and without networks."""

import math
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

from crackfly.base.errors import CrackflyError
from crackfly.base.images import read_grey
from crackfly.calibration.camera import AI_DECK_MOUNT_M, Camera
from crackfly.flight_plans.plan import Plan, make_plan
from crackfly.flight_plans.wall import Wall
from crackfly.groundstation.flight.fly import Options, fly
from crackfly.groundstation.flight.navigation.course import Course
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.groundstation.flight.safety.monitor import LINK_SILENT_S, Readings
from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.flight.watching import Controls
from crackfly.onboard.inference.two_stage import Detection
from crackfly.sim.faults import FAULTS, Fault
from crackfly.sim.scenes import Scene, Shot, frame_number, numbered_scene
from crackfly.sim.simulation import Simulation

# The AI deck's view with a sixteenth of its pixels.
SMALL_CAMERA = Camera(81, 61, 45.75, 45.75, 40.1, 40.1, (-0.08, 0.01, 0, 0, 0), AI_DECK_MOUNT_M)
# "locked" is itself a motor cut, which no pilot can prevent.
TROUBLES = [*(name for name in FAULTS if name != "locked"), "pause", "land"]
LONGEST_FLIGHT_S = 240.0
AFTERMATH_S = 25


def small_plan(wall: Wall, **settings: object) -> Plan:
    """Flown at the speeds of the full camera."""
    return make_plan(wall, SMALL_CAMERA, blur_px=1.5 / 4, **settings)


def blind_options(**options: object) -> Options:
    return Options(
        two_stage=lambda grey: Detection(0.0, [], False),
        segmenter=lambda grey: (grey == 7).astype(np.float32),
        **options,
    )


def scene_with_line(wall: Wall) -> Scene:
    """Numbered frames that show a diagonal line over the middle of the wall, in grey level 7."""
    numbered = numbered_scene(SMALL_CAMERA)
    line_m = np.linspace((0.3, 0.3), (0.7, 0.7), 200) * (wall.width_m, wall.height)

    def frame(shot: Shot) -> np.ndarray:
        grey = numbered(shot)
        pose = wall.wall_from_camera(shot.world_from_body, SMALL_CAMERA)
        points = (np.column_stack([line_m, np.zeros(len(line_m))]) - pose[:3, 3]) @ pose[:3, :3]
        pixels = np.round(SMALL_CAMERA.project(points[points[:, 2] > 0.05])).astype(int)
        columns, rows = pixels[((pixels > 0) & (pixels < grey.shape[::-1])).all(axis=1)].T
        grey[rows, columns] = 7
        return grey

    return frame


class ScriptedUser(Controls):
    """Presses Pause and Land, or kills the program, on the simulator's clock."""

    def __init__(self, simulation: Simulation, presses: dict[str, tuple[float, float]]) -> None:
        self._simulation, self._presses, self.stopped = simulation, presses, False

    def _is_pressed(self, name: str) -> bool:
        takeoff_s, (after_s, for_s) = self._simulation.truth.takeoff_s, self._presses.get(name, (math.inf, 0))
        return takeoff_s is not None and 0 <= self._simulation.clock.now() - takeoff_s - after_s < for_s

    paused = property(lambda self: self._is_pressed("pause"))

    @property
    def landing(self) -> bool:
        if self._is_pressed("kill"):
            raise Killed
        return self._is_pressed("land")


class Killed(BaseException):
    """Ends the pilot where it stands, with no chance to land."""


@dataclass(frozen=True)
class Trial:
    seed: int
    troubles: dict[str, tuple[float, float]]
    packets_per_s: float
    outcome: Outcome | None  # None if it refused to take off, or was killed
    flew: bool
    least_clearance_m: float
    contacts: int
    cuts: int
    hung: bool
    left_in_the_air: bool
    motors_left_on: bool
    lost_frames: int
    oldest_pose_s: float  # in truth, of those that the guards took for fresh
    leaving_s: float | None  # from Land at the wall, with the radio working, until 10 cm further out

    @property
    def is_safe(self) -> bool:
        failed = self.outcome is not None and self.outcome.error is not None
        return not (
            self.contacts or self.cuts or self.hung or self.left_in_the_air or self.lost_frames or failed
        )


def random_wall(draw: random.Random) -> Wall:
    heading, distance_m = draw.uniform(-math.pi, math.pi), draw.uniform(0.8, 1.5)
    ahead, left = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
    width_m, bottom_m = draw.uniform(0.8, 1.4), draw.uniform(0.3, 1.2)
    corners = [(*(distance_m * ahead + side * width_m / 2 * left), bottom_m) for side in (1, -1)]
    return Wall(lower_left=corners[0], lower_right=corners[1], height=draw.uniform(0.5, 0.8))


def trial(
    seed: int,
    standoff_m: float = 0.3,
    close_ups: bool = False,
    first_troubles: Sequence[str] = TROUBLES,
    second_share: float = 1 / 3,
    slow_share: float = 1 / 2,
    app: bool = False,
) -> Trial:
    """One trouble or two, mostly while the vehicle is at the wall. A slow radio comes on top."""
    draw = random.Random(seed)
    wall = random_wall(draw)
    plan = small_plan(wall, standoff=standoff_m)
    arrival_s = plan.sorties[0].spans[0].start_s + 3
    at_the_wall_s = (arrival_s, min(plan.sorties[0].spans[-1].end_s + 3 + 15 * close_ups, 60))
    during_s = at_the_wall_s if draw.random() < 0.8 else (1, plan.duration_s)
    names = [first_troubles[seed % len(first_troubles)], *draw.sample(TROUBLES, draw.random() < second_share)]
    troubles = {name: (draw.uniform(*during_s), draw.choice([1.0, 3.0, 6.0, math.inf])) for name in names}
    if "pause" in troubles:
        troubles["pause"] = (troubles["pause"][0], min(troubles["pause"][1], 12.0))
    if app:
        troubles[names[0]] = (draw.uniform(0, plan.duration_s), math.inf)
    faults = [
        Fault(name) if name.startswith("takeoff") else Fault(name, *when)
        for name, when in troubles.items()
        if name in FAULTS
    ]
    if "deck-mid-frame" in troubles:
        faults += [Fault("deck-mid-frame"), Fault("deck-close", troubles["deck-mid-frame"][0])]
    is_slow = draw.random() < slow_share
    packets_per_s = 50 * 4 ** draw.random() if is_slow else 400
    simulation = Simulation(
        wall,
        scene=scene_with_line(wall) if close_ups else numbered_scene(SMALL_CAMERA),
        seed=seed,
        faults=faults,
        protocol=12 if app else draw.choice([7, 12]),
        radio_packets_per_s=packets_per_s,
        radio_loss=is_slow * draw.uniform(0.2, 0.85),
        controller_app=app,
        uptime_s=draw.choice([20, 2**24 / 1000 - draw.uniform(10, 25)]),
        start_m=(draw.uniform(-0.1, 0.1), draw.uniform(-0.1, 0.1), 0.0),
        start_yaw_rad=draw.uniform(-math.pi, math.pi),
    )
    user, outcome, truth = ScriptedUser(simulation, troubles), None, simulation.truth
    with simulation, tempfile.TemporaryDirectory() as name, true_pose_ages(simulation) as ages_s:
        folder, options = Path(name), blind_options(close_ups=close_ups)
        with suppress(CrackflyError, Killed):
            outcome = fly(
                plan, simulation.uri, simulation.deck, folder, options, clock=simulation.clock, controls=user
            )
        hung = simulation.clock.now() > LONGEST_FLIGHT_S
        lost = lost_frames(simulation, plan, folder, outcome) if outcome else 0
        for _ in range(AFTERMATH_S):
            if simulation.vehicle.motors_on:
                simulation.clock.sleep(1.0)
    motors_on = simulation.vehicle.motors_on
    hears = troubles.keys().isdisjoint(("radio-cut", "radio-unplugged"))
    return Trial(
        seed,
        troubles,
        packets_per_s,
        outcome,
        truth.takeoff_s is not None,
        truth.least_clearance_m,
        truth.wall_contacts,
        truth.cuts_in_the_air,
        hung,
        motors_on and simulation.vehicle.airframe.position_m[2] > 0.1,
        motors_on,
        lost,
        max(ages_s, default=0.0),
        leaving_s(simulation, plan, troubles["land"][0]) if "land" in troubles and hears else None,
    )


@contextmanager
def true_pose_ages(simulation: Simulation) -> Iterator[list[float]]:
    """By the vehicle's own clock, of every pose that the guards were given as fresh."""
    ages_s, read = [], Course.read

    def noting(course: Course, frame_age_s: float) -> Readings:
        readings = read(course, frame_age_s)
        if readings.telemetry_age_s <= LINK_SILENT_S:
            age_s = simulation.vehicle.uptime_s - course._telemetry.pose.time_s
            ages_s.append(math.remainder(age_s, 2**24 / 1000))
        return readings

    with patch.object(Course, "read", noting):
        yield ages_s


def leaving_s(simulation: Simulation, plan: Plan, pressed_s: float) -> float | None:
    """From that time after takeoff until 10 cm beyond the survey's distance, if it was at the wall then."""
    if not simulation.truth.track:
        return None
    track = np.array(simulation.truth.track)
    since_s = track[:, 0] - simulation.truth.takeoff_s - pressed_s
    beyond_m = plan.airspace.to_wall(track[since_s >= 0, 1:])[:, 2] - plan.view.distance_m
    if not len(beyond_m) or beyond_m[0] > 0.05:
        return None
    return float(since_s[since_s >= 0][beyond_m > 0.1].min(initial=math.inf))


def lost_frames(simulation: Simulation, plan: Plan, folder: Path, outcome: Outcome | None) -> int:
    """Delivered whole at the wall, between the first frame saved and the landing, and not saved."""
    changes = outcome.changes if outcome else ()
    landing_s = min((time_s for time_s, state, _ in changes if state is State.LANDING), default=math.inf)
    poses = folder / "poses.csv"
    files = [line.split(",")[0] for line in poses.read_text().splitlines()[1:]] if poses.exists() else []
    saved = {frame_number(read_grey(folder / "frames" / file)) for file in files}
    at_the_wall = {
        shot.number
        for shot in simulation.truth.shots
        if plan.airspace.point(shot.world_from_body[:3, 3])[2] < plan.view.distance_m + 0.05
        and shot.number >= min(saved, default=0 if outcome and outcome.surveyed else math.inf)
        and shot.time_s - simulation.truth.takeoff_s < landing_s
    }
    return len(at_the_wall.intersection(simulation.frames_delivered) - saved)
