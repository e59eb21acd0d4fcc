"""Poses from the vehicle's logs, against the simulator's truth."""

import math

import numpy as np
import pytest

from crackfly.groundstation.flight.vehicle.link import Link
from crackfly.groundstation.flight.vehicle.telemetry import Telemetry
from tests.support.flights import simulation

UPTIME_S = 20.0


def test_a_pose_between_two_samples_is_interpolated():
    """The vehicle is carried at 1 m/s and turned at 2 rad/s, through the heading where angles wrap."""
    with simulation(uptime_s=UPTIME_S) as sim, Link(sim.uri, sim.clock) as link:
        telemetry, began_s = Telemetry(link), sim.clock.now()
        for step in range(1, 100):
            sim.hold((0.0, step / 100, 1.0), 2.2 + step / 50)
            sim.clock.sleep(0.01)
        for since_s in np.linspace(0.3, 0.8, 37):
            pose = telemetry.pose_at(UPTIME_S + began_s + since_s)
            assert pose.position_m[1] == pytest.approx(since_s, abs=0.002)
            assert abs(math.remainder(pose.angles_rad[2] - 2.2 - 2 * since_s, math.tau)) < 0.006
        assert telemetry.pose_at(UPTIME_S + began_s + 1.5) is None
