"""Small simulated flights, for tests."""

import csv
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.fly import fly
from crackfly.groundstation.flight.piloting.outcome import Outcome
from crackfly.sim.faults import parse_fault
from crackfly.sim.simulation import Simulation
from tests.support.fault_flights import SMALL_CAMERA, ScriptedUser, blind_options, small_plan

# Two passes, flown from about 7 to 14 s after takeoff.
WALL = wall_ahead(1.6, 0.5, distance_m=0.8, bottom_m=0.4)
PLAN = small_plan(WALL, exposure_ms=1, max_speed_m_s=0.48)  # so that the speed is this one


def simulation(*faults, wall=WALL, **options):
    """Without the Lighthouse's own errors, unless asked, so that each reaction has one cause."""
    options.setdefault("error_scale", 0.0)
    return Simulation(wall, camera=SMALL_CAMERA, faults=map(parse_fault, faults), **options)


def fly_on(sim, folder, plan=PLAN, options=None, **keywords):
    return fly(plan, sim.uri, sim.deck, folder, options or blind_options(), clock=sim.clock, **keywords)


@dataclass
class Flown:
    sim: Simulation
    outcome: Outcome
    folder: Path

    @property
    def reasons(self):
        return [reason for _, _, reason in self.outcome.changes]

    @property
    def rows(self):
        return pose_rows(self.folder)

    def when(self, reason):
        return next(time_s for time_s, _, why in self.outcome.changes if why is reason)

    def distance_m(self, after_takeoff_s):
        """Of the vehicle's centre from the wall, in truth."""
        time_s, x, _, _ = np.transpose(self.sim.truth.track)
        return WALL.lower_left[0] - np.interp(self.sim.truth.takeoff_s + after_takeoff_s, time_s, x)

    def assert_safely_down(self, motors_off=True):
        truth, vehicle = self.sim.truth, self.sim.vehicle
        assert (truth.wall_contacts, truth.cuts_in_the_air) == (0, 0)
        assert vehicle.airframe.on_floor
        assert vehicle.motors_on != motors_off


def flown(folder, *faults, presses=None, plan=PLAN, options=None, **sim_options):
    with simulation(*faults, wall=plan.wall, **sim_options) as sim:
        outcome = fly_on(sim, folder, plan, options, controls=ScriptedUser(sim, presses or {}))
    return Flown(sim, outcome, folder)


def pose_rows(folder):
    with (folder / "poses.csv").open() as file:
        return list(csv.DictReader(file))


@contextmanager
def serving(*arguments):
    """`crackfly sim` in a process of its own. Gives the process and its `--uri ... --deck ...`."""
    command = [sys.executable, "-m", "crackfly.groundstation.cli", "sim", "--port", "0", "--deck-port", "0"]
    command += ["--lighthouse-error", "0"]
    with subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        try:
            ready, *addresses = process.stdout.readline().split()
            assert "ready" in ready
            yield process, addresses
        finally:
            process.terminate()
