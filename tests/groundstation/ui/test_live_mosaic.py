"""It runs inside a flight, where an error would end in a landing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.transforms import rigid
from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.mapping.mosaic.live import LiveMosaic

angles = st.floats(-np.pi, np.pi)


@pytest.fixture(scope="module")
def mosaic():
    return LiveMosaic(make_plan(wall_ahead(1.0, 0.7)))


@given(
    st.tuples(st.floats(0.6, 0.75) | st.just(np.nan), st.floats(-1, 1), st.floats(0, 1.6)),
    st.tuples(angles, angles, angles) | st.just((0, 0, 0)),
    st.sampled_from([0, 60, 255]),
)
def test_any_pose_and_any_frame_gives_a_patch_on_the_canvas_or_none(mosaic, position_m, attitude, level):
    grey = np.full((244, 324), level, np.uint8)
    pose = rigid(rotation_from_quaternion(quaternion_from_angles(attitude)), position_m)
    if patch := mosaic.add(grey, pose, np.zeros(grey.shape, np.float32)):
        assert patch.grey.shape == patch.crack.shape == mosaic.canvas.blank()[patch.window].shape
        assert all(0 <= side.start < side.stop for side in patch.window)
