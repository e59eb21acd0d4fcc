import math
from itertools import pairwise

import numpy as np
import pytest
from cflib.crazyflie.mem import CompressedSegment, CompressedStart, Poly4D
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from crackfly.flight_plans.moves import ACCELERATION_M_S2, cruise, hold, to_trajectory
from crackfly.flight_plans.trajectory import (
    LAG_S,
    OLD_COMPRESSED_YAW_RAD,
    SAMPLE_S,
    Trajectory,
    decode_compressed,
    decode_plain,
    encode_plain,
)
from crackfly.flight_plans.wall import wall_ahead

WALL = wall_ahead(4, 2)
points = st.tuples(st.floats(0, 8), st.floats(0, 3), st.floats(0.2, 1))


def test_plain_bytes_are_those_of_cflib():
    coefficients = np.random.default_rng(0).normal(size=(3, 4, 8))
    trajectory = Trajectory(np.array([1.0, 0.5, 2.0]), coefficients)
    theirs = b"".join(
        Poly4D(duration_s, *(Poly4D.Poly(list(axis)) for axis in piece)).pack()
        for duration_s, piece in zip(trajectory.durations_s, coefficients, strict=True)
    )
    assert encode_plain(trajectory) == theirs
    assert decode_plain(theirs, 3).at(1.25) == pytest.approx(
        np.polyval(coefficients[1].T[::-1], 0.25), abs=1e-5
    )
    with pytest.raises(ValueError):
        decode_plain(theirs[:-1], 3)


def test_compressed_segments_are_bezier_curves_that_end_at_a_zero_duration():
    seven = [1.5, 0.25, 2, 1, 0.5, 0.75, 3]
    data = CompressedStart(1, 2, 0.5, 0).pack()
    data += CompressedSegment(2.0, seven, [2.5, 3, 1], [], [math.pi / 2]).pack()
    data += CompressedSegment(1.0, [], [], [1.5], []).pack()
    trajectory = decode_compressed(bytes(data) + bytes(3) + b"\xff" * 40)
    x, y = (BPoly(np.array(each)[:, None], [0, 2])(0.6).item() for each in ([1, *seven], [2, 2.5, 3, 1]))
    assert trajectory.duration_s == 3
    assert trajectory.at(0.6) == pytest.approx([x, y, 0.5, 0.3 * math.pi / 2])
    assert trajectory.at(2.5) == pytest.approx([3, 1, 1, math.pi / 2])
    assert decode_compressed(bytes(data), OLD_COMPRESSED_YAW_RAD).at(3)[3] == pytest.approx(9000)


@given(st.binary(max_size=80))
def test_any_bytes_decode_or_raise_value_error(data):
    try:
        trajectory = decode_compressed(data)
    except ValueError:
        return
    assert np.isfinite(trajectory.at([0, 1, 1e3])).all()


@given(st.lists(points, min_size=2, max_size=4), st.floats(0.02, 0.8))
def test_moves_are_smooth_and_keep_to_their_limits(corners, speed_m_s):
    moves = [cruise(start, end, speed_m_s) for start, end in pairwise(corners)]
    trajectory = to_trajectory(moves, WALL)
    times_s = np.linspace(0, trajectory.duration_s, 2000)
    assert np.linalg.norm(trajectory.at(times_s, 1), axis=1).max() <= speed_m_s * 1.001
    assert np.linalg.norm(trajectory.at(times_s, 2), axis=1).max() <= ACCELERATION_M_S2 * 1.001
    for derivative in range(3):
        before, after = (trajectory.at(trajectory.starts_s + step, derivative) for step in (-1e-7, 1e-7))
        assert before == pytest.approx(after, abs=1e-3)
    assert trajectory.at(1e6)[:3] == pytest.approx((WALL.world_from_wall @ (*corners[-1], 1))[:3])


def test_the_vehicle_trails_by_the_lag_times_the_speed():
    trajectory = to_trajectory([cruise((0, 1, 1), (4, 1, 1), 0.4), hold((4, 1, 1), 3)], WALL)
    midway = round(6 / SAMPLE_S)
    assert math.dist(trajectory.setpoints[midway], trajectory.flown[midway]) == pytest.approx(
        0.4 * LAG_S, 0.02
    )
    assert trajectory.flown[-1] == pytest.approx(trajectory.setpoints[-1], abs=1e-3)
