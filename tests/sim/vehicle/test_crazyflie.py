"""The virtual vehicle against what the firmware is known to do, in packets written out by hand."""

import math
import struct

import numpy as np
import pytest
from cflib.crazyflie.mem import CompressedSegment, CompressedStart, Poly4D
from cflib.utils.encoding import decompress_quaternion
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from crackfly.base.attitude import quaternion_from_angles, rotation_from_quaternion
from crackfly.base.errors import CrackflyError
from crackfly.flight_plans.wall import wall_ahead
from crackfly.sim.faults import Fault, parse_fault
from crackfly.sim.lighthouse import position_errors
from crackfly.sim.simulation import Simulation
from crackfly.sim.vehicle.airframe import Airframe
from crackfly.sim.vehicle.crazyflie import Crazyflie
from crackfly.sim.vehicle.memories import LighthouseData
from crackfly.sim.vehicle.variables import log_variables, packed

CLOSE_LINK, NOTIFY_STOP, STOP = b"\x3c" + bytes(14), b"\x71" + bytes(5), b"\x80\x03\x00"


def standing(yaw_rad=0.0, **options):
    return Crazyflie(Airframe(0, (0, 0, 0), yaw_rad), LighthouseData(2), error_scale=0.0, **options)


def run(vehicle, duration_s):
    return [packet for _ in range(round(100 * duration_s)) for packet in vehicle.step()]


def climb(vehicle, kind, height_m, duration_s, keep_yaw=True):
    return vehicle.receive(struct.pack("<BBBff?f", 0x80, kind, 0, height_m, 0.0, keep_yaw, duration_s))[4]


def go_to(vehicle, x, duration_s):
    return vehicle.receive(struct.pack("<5B5f", 0x80, 12, 0, 0, 0, x, 0, 1, 0, duration_s))[4]


def hovering(**options):
    vehicle = standing(**options)
    climb(vehicle, 7, 1.0, 2.0)
    run(vehicle, 4)
    return vehicle


def write(vehicle, memory, address, data):
    chunks = [(address + at, data[at : at + 24]) for at in range(0, len(data), 24)]
    return {vehicle.receive(struct.pack("<BBI", 0x42, memory, at) + chunk)[6] for at, chunk in chunks}


def start(vehicle, kind, pieces):
    vehicle.receive(struct.pack("<5BIB", 0x80, 6, 1, 1, kind, 0, pieces))
    return vehicle.receive(struct.pack("<6Bf", 0x80, 5, 0, 0, 0, 1, 1.0))[4]


def create_block(vehicle, number, names):
    known = list(log_variables(vehicle))
    variables = b"".join(struct.pack("<BH", 7, known.index(name)) for name in names)
    return vehicle.receive(bytes([0x51, 6, number]) + variables)[3]


def test_go_to_is_seventh_order_and_the_vehicle_trails_it():
    vehicle = hovering()
    go_to(vehicle, 0.8, 4.0)
    run(vehicle, 1)
    assert vehicle.planner.goal[0] == pytest.approx(0.8 * 0.07056, abs=1e-4)
    run(vehicle, 1.3)
    assert vehicle.planner.goal[0] - vehicle.airframe.position_m[0] == pytest.approx(0.18, abs=0.04)


@pytest.mark.parametrize(("duration_s", "furthest_m"), [(3, 1.29), (10, 6.79)])
def test_a_go_to_sent_again_overshoots(duration_s, furthest_m):
    vehicle = hovering()
    go_to(vehicle, 1.0, 2.0)
    run(vehicle, 0.6)
    go_to(vehicle, 1.0, duration_s)
    goals = [run(vehicle, 0.05) or vehicle.planner.goal[0] for _ in range(20 * duration_s)]
    assert max(goals) == pytest.approx(furthest_m, abs=0.01)


@pytest.mark.parametrize(("keep_yaw", "yaw_rad"), [(True, 1.5), (False, 0.0)])
def test_takeoff_turns_to_yaw_zero_unless_told_not_to(keep_yaw, yaw_rad):
    vehicle = standing(yaw_rad=1.5)
    climb(vehicle, 7, 1.0, 2.0, keep_yaw)
    run(vehicle, 3)
    assert vehicle.airframe.yaw_rad == pytest.approx(yaw_rad, abs=0.05)


def test_refusals_and_a_landing_that_ends_in_the_air():
    vehicle = hovering()
    assert climb(vehicle, 7, 1.0, 2.0) == 1
    assert (climb(vehicle, 8, 0.6, 1.0), climb(vehicle, 8, 0.0, 1.0)) == (0, 1)
    run(vehicle, 1.05)
    assert not vehicle.motors_on
    assert vehicle.airframe.position_m[2] > 0.5


def test_old_firmware_lacks_new_commands_and_bits():
    old, new = hovering(protocol=7), hovering(protocol=12)
    assert (go_to(old, 1, 1), go_to(new, 1, 1)) == (8, 0)
    assert (old.info, new.info) == (0x1E, 0x11E)
    assert standing(protocol=7).info == 0x0E


@pytest.mark.parametrize(("after_landing_s", "locks"), [(None, True), (0.6, True), (2.2, False)])
def test_closing_the_link_locks_a_vehicle_that_counts_as_flying(after_landing_s, locks):
    vehicle = hovering(protocol=7)
    if after_landing_s:
        climb(vehicle, 8, -0.1, 3.0)
        run(vehicle, 3 + after_landing_s)
    vehicle.receive(CLOSE_LINK)
    run(vehicle, 3)
    assert vehicle.airframe.on_floor
    assert vehicle.info == (0x44 if locks else 0x0E)
    assert climb(vehicle, 7, 1.0, 1.0) == (16 if locks else 0)


def test_after_a_closed_link_a_takeoff_is_accepted_and_nothing_moves():
    vehicle = standing()
    vehicle.receive(CLOSE_LINK)
    assert climb(vehicle, 7, 1.0, 1.0) == 0
    run(vehicle, 3)
    assert vehicle.airframe.on_floor
    vehicle.receive(STOP)
    vehicle.receive(NOTIFY_STOP)
    climb(vehicle, 7, 1.0, 1.0)
    run(vehicle, 3)
    assert vehicle.airframe.position_m[2] > 0.9


def test_the_watchdog_locks_once_it_has_been_fed():
    vehicle = hovering()
    vehicle.receive(b"\x91\x04")
    run(vehicle, 1.1)
    assert not vehicle.motors_on


def test_a_trajectory_flies_from_the_memory_and_leaves_the_motors_running():
    vehicle = hovering()
    line = Poly4D(2.0, x=Poly4D.Poly([0, 0.2] + [0] * 6), z=Poly4D.Poly([1, -0.55] + [0] * 6))
    write(vehicle, 0, 0, bytes(line.pack()))
    start(vehicle, 0, 1)
    run(vehicle, 1)
    assert vehicle.planner.goal[:3] == pytest.approx((0.2, 0, 0.45), abs=1e-3)
    write(vehicle, 0, 32, struct.pack("<f", 0.3))
    run(vehicle, 4)
    assert vehicle.planner.goal[:3] == pytest.approx((0.4, 0.3, -0.1), abs=1e-3)
    assert vehicle.airframe.on_floor
    assert vehicle.motors_on


def test_a_compressed_trajectory_flies():
    vehicle = hovering()
    write(
        vehicle,
        0,
        0,
        bytes(CompressedStart(0, 0, 1, 0).pack() + CompressedSegment(2, [0.5], [], [], []).pack()),
    )
    start(vehicle, 1, 1)
    run(vehicle, 1)
    assert vehicle.planner.goal[:3] == pytest.approx((0.25, 0, 1), abs=1e-3)


def test_the_memories_have_the_firmwares_limits():
    vehicle = standing()
    assert (write(vehicle, 0, 4092, bytes(4)), write(vehicle, 0, 4093, bytes(4))) == ({0}, {5})
    assert (write(vehicle, 1, 0x300, bytes(49)), write(vehicle, 1, 0x400, bytes(49))) == ({0}, {5})
    assert vehicle.receive(struct.pack("<5BIB", 0x80, 6, 31, 1, 0, 0, 1))[4] == 8


def test_logs_have_the_firmwares_limits_and_their_stamps_wrap():
    vehicle = standing(uptime_s=2**24 / 1000 - 0.15)
    assert create_block(vehicle, 0, ["pm.vbat"] * 7) == 7
    assert [create_block(vehicle, number, ["pm.vbat"]) for number in range(17)] == [17] + [0] * 15 + [12]
    vehicle.receive(bytes([0x51, 3, 1, 10]))
    stamps = [int.from_bytes(packet[2:5], "little") for packet in run(vehicle, 0.25)]
    assert stamps == [2**24 - 50, 50]


def test_pitch_is_logged_nose_up_and_the_quaternion_is_not():
    vehicle = hovering()
    go_to(vehicle, 1.0, 1.0)
    run(vehicle, 0.5)
    read = {name: reader() for name, (_, reader) in log_variables(vehicle).items()}
    assert read["stateEstimate.pitch"] < -5
    assert read["stateEstimate.qy"] == pytest.approx(math.radians(-read["stateEstimate.pitch"]) / 2, abs=0.01)


@given(st.tuples(*[st.floats(-1.5, 1.5)] * 2, st.floats(-3.1, 3.1)))
def test_attitudes_agree_with_scipy_and_cflib(angles):
    quaternion = quaternion_from_angles(angles)
    assert rotation_from_quaternion(quaternion) == pytest.approx(
        Rotation.from_euler("xyz", angles).as_matrix(), abs=1e-9
    )
    assert abs(decompress_quaternion(packed(quaternion)) @ quaternion) > 0.99999


def test_the_battery_sags_and_the_firmware_flies_on_until_it_is_flat():
    vehicle = standing()
    assert vehicle.battery.volts > 4.1
    vehicle = hovering()
    assert vehicle.battery.volts < 3.72
    vehicle.battery.flown_s = 270
    run(vehicle, 6)
    assert (vehicle.battery.state, vehicle.motors_on) == (3, True)
    run(vehicle, 10)
    assert not vehicle.motors_on


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([2, 3, 4, 5, 6, 7, 8, 9, 13, 15]),
            st.integers(0, 3),
            st.integers(0, 13),
            st.binary(max_size=29),
        ),
        max_size=12,
    )
)
def test_no_packet_upsets_the_vehicle(packets):
    vehicle = standing()
    create_block(vehicle, 0, ["stateEstimateZ.x", "ctrltarget.x", "stateEstimateZ.quat"])
    vehicle.receive(bytes([0x51, 3, 0, 1]))
    for port, channel, command, rest in packets:
        reply = vehicle.receive(bytes([port << 4 | channel, command]) + rest)
        assert reply is None or len(reply) <= 31
        run(vehicle, 0.02)
    assert np.isfinite(vehicle.airframe.position_m).all()


def test_touching_the_wall_is_a_crash():
    with Simulation(wall_ahead(1, 1, distance_m=0.8)) as sim:
        go_to(sim.vehicle, 0.76, 2.0)
        sim.clock.sleep(6)
    assert sim.truth.wall_contacts == 1
    assert sim.vehicle.info & 0xA8 == 0xA0
    assert sim.vehicle.airframe.on_floor


@pytest.mark.parametrize(("cut_s", "blocks"), [(0.8, 1), (1.2, 0)])
def test_a_second_of_radio_silence_deletes_the_logs(cut_s, blocks):
    with Simulation(wall_ahead(1, 1), faults=[Fault("radio-cut", duration_s=cut_s)]) as sim:
        create_block(sim.vehicle, 0, ["pm.vbat"])
        sim.clock.sleep(2)
    assert len(sim.vehicle.logs.blocks) == blocks


def test_the_lighthouse_error_is_like_the_recorded_one():
    """The recording: a mean of 16 mm, 95% under 30 mm, 20 cm at worst, and 22 jumps over 15 mm in 100 s."""
    errors = np.concatenate([position_errors(np.arange(0, 100, 0.02), seed) for seed in range(8)])
    sizes, jumps = np.linalg.norm(errors, axis=1), np.linalg.norm(np.diff(errors, axis=0), axis=1)
    assert sizes.mean() == pytest.approx(0.016, abs=0.003)
    assert np.percentile(sizes, 95) == pytest.approx(0.03, abs=0.005)
    assert 0.12 < sizes.max() < 0.24
    assert (jumps > 0.015).sum() / 8 == pytest.approx(22, abs=5)


def test_faults_are_parsed():
    assert parse_fault("Radio_Cut@12.5s+3") == Fault("radio-cut", 12.5, 3)
    assert parse_fault("locked") == Fault("locked", None, math.inf)


@given(st.text("radio-cut@+.019e٣ ", max_size=20))
def test_any_other_text_is_a_plain_error(text):
    with pytest.raises(CrackflyError):
        parse_fault(f"{text}?")


def test_a_climb_lifts_off_late_and_overshoots():
    vehicle, heights_m = standing(), []
    climb(vehicle, 7, 0.4, 1.9)
    for _ in range(800):
        vehicle.step()
        heights_m.append(vehicle.airframe.position_m[2])
    assert 1.0 < np.argmax(np.array(heights_m) > 0.01) / 100 < 1.3
    assert 0.44 < max(heights_m) < 0.46


@pytest.mark.parametrize(("protocol", "disarmed_steps"), [(7, 0), (12, 12)])
def test_an_unflown_vehicle_disarms_for_a_moment(protocol, disarmed_steps):
    vehicle = standing(protocol=protocol)
    run(vehicle, 29.5)
    unable = sum(vehicle.step() is None or not vehicle.info & 8 for _ in range(200))
    assert unable == pytest.approx(disarmed_steps, abs=1)


def test_a_blind_vehicle_goes_less_far_than_it_believes_and_says_so_late():
    vehicle, still = hovering(), hovering()
    go_to(vehicle, 1.0, 2.0)
    for each in (vehicle, still):
        each.estimator.hidden = 0b11
        run(each, 0.6)
        assert each.estimator.status == 2
        run(each, 3.4)
        assert each.estimator.status == 0
    assert vehicle.estimator.position_m(0) == pytest.approx(1.0, abs=0.05)
    assert vehicle.airframe.position_m[0] - still.airframe.position_m[0] < 0.6
