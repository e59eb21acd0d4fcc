"""Poses as the Crazyflie logs them, and as trajectories that name no frames."""

import tracemalloc

import numpy as np
import pytest
from cflib.utils.encoding import compress_quaternion
from scipy.spatial.transform import Rotation

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.inspection.poses import read_poses

TIMES_S = 120 + np.arange(40) / 10


def place(time_s):
    return np.column_stack([0.7 + 0 * time_s, 0.2 * (time_s - 122), 0.6 + 0.01 * (time_s - 120)])


def angles_deg(time_s):
    return np.outer(time_s - 121, (1, -2, 3))


def turn(time_s):
    return Rotation.from_euler("xyz", angles_deg(time_s), degrees=True)


def read(tmp_path, header, *columns, frames=(), separator=","):
    rows = (separator.join(map(str, row)) for row in np.column_stack(columns))
    (tmp_path / "poses.csv").write_text("\n".join([header, *rows]))
    return read_poses(tmp_path / "poses.csv", 0.0, frames)


def assert_flown(poses, time_s):
    np.testing.assert_allclose(poses.time_s, time_s - time_s[0], atol=1e-5)
    np.testing.assert_allclose(poses.world_from_body[:, :3, 3], place(time_s), atol=0.001)
    np.testing.assert_allclose(poses.world_from_body[:, :3, :3], turn(time_s).as_matrix(), atol=0.003)


def titles(group, names):
    return ",".join(f"{group}{name}" for name in names.split())


PLACES, QUATERNIONS = place(TIMES_S), turn(TIMES_S).as_quat()
NOSE_UP = angles_deg(TIMES_S) * (1, -1, 1)
LOGS = {
    f"{titles('stateEstimate.', 'x y z')},{titles('stabilizer.', 'roll pitch yaw')}": (PLACES, NOSE_UP),
    titles("kalman.", "stateX stateY stateZ q1 q2 q3 q0"): (PLACES, QUATERNIONS),
    titles("stateEstimateZ.", "x y z quat"): (1000 * PLACES, [compress_quaternion(q) for q in QUATERNIONS]),
    f"{titles('lighthouse.', 'x y z')},{titles('stateEstimate.', 'x y z roll pitch yaw')},stabilizer.yaw": (
        *(PLACES + 0.02, PLACES, NOSE_UP, NOSE_UP[:, 2]),
    ),
}


@pytest.mark.parametrize("header", LOGS)
def test_any_of_the_vehicles_log_names_gives_the_pose(tmp_path, header):
    names = [f"{number}.png" for number in range(40)]
    poses = read(tmp_path, f"file,Timestamp,{header}", names, np.rint(1000 * TIMES_S), *LOGS[header])
    assert_flown(poses, TIMES_S)


@pytest.mark.parametrize("header", ["", "# a flight\n# timestamp tx ty tz qx qy qz qw"])
@pytest.mark.parametrize("of_camera", [False, True])
def test_a_tum_trajectory_is_read_at_the_times_that_name_the_frames(tmp_path, header, of_camera):
    taken_s = np.array([120, 120.73, 122.251, 123.9])
    frames = [f"{time_s:.6f}.png" for time_s in (*taken_s, 130)]
    camera = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5] if of_camera else [0, 0, 0, 1])
    either_sign = (turn(TIMES_S) * camera).as_quat() * (-1) ** np.arange(40)[:, None]
    poses = read(tmp_path, header, TIMES_S, PLACES, either_sign, frames=frames, separator=" ")
    assert_flown(poses, taken_s)
    assert (poses.files, list(poses.unreadable)) == (frames[:4], frames[4:])


@pytest.mark.parametrize(
    ("header", "separator", "log_ticks", "name_ticks"),
    [
        ("", ",", 1, 1),
        ("# timestamp tx ty tz qx qy qz qw", "\t", 1, 10**9),
        ("# time[s], tx, ty, tz, qx, qy, qz, qw", " ", 1, 1000),
        (f"#timestamp [ns],{titles('p_RS_R_', 'x y z')},{titles('q_RS_', 'x y z w')}", ",", 10**9, 1),
    ],
)
def test_a_trajectory_may_differ_from_its_header_and_its_frames_in_form(
    tmp_path, header, separator, log_ticks, name_ticks
):
    taken_s = np.array([120.5, 122.25, 123.75])
    frames = [f"{(1.7e9 + time_s) * name_ticks:.2f}.png" for time_s in taken_s]
    columns = (1.7e9 + TIMES_S) * log_ticks, PLACES, QUATERNIONS
    assert_flown(read(tmp_path, header, *columns, frames=frames, separator=separator), taken_s)


def test_times_may_be_dates(tmp_path):
    names = [f"{number}.png" for number in range(40)]
    moments = np.datetime64("2026-05-31T23:57:58") + np.rint(1000 * TIMES_S).astype("timedelta64[ms]")
    header = "file,time,x,y,z,qx,qy,qz,qw"
    assert_flown(read(tmp_path, header, names, moments.astype(str), PLACES, QUATERNIONS), TIMES_S)


def test_numbered_frames_take_the_rows_in_order_only_if_they_are_as_many(tmp_path):
    frames, header = [f"{number:03}.png" for number in range(40)], "time,x,y,z,qx,qy,qz,qw"
    assert_flown(read(tmp_path, header, TIMES_S - 120, PLACES, QUATERNIONS, frames=frames), TIMES_S)
    with pytest.raises(CrackflyError, match="40 poses cannot be matched to the 4 frames"):
        read(tmp_path, header, TIMES_S - 120, PLACES, QUATERNIONS, frames=frames[:4])


@pytest.mark.parametrize("line", ["1\n", "\n", "1,"])
def test_a_vast_file_is_refused_in_little_memory(tmp_path, monkeypatch, line):
    monkeypatch.setattr("crackfly.groundstation.inspection.table.MAX_ROWS", 1000)
    (tmp_path / "poses.csv").write_text("file,time,x,y,z,qx,qy,qz,qw\n" + line * 5_000_000)
    tracemalloc.start()
    with pytest.raises(CrackflyError, match="limit"):
        read_poses(tmp_path / "poses.csv", 0.0)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1e6
