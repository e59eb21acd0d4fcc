"""What happens before a flight: the checks, the wall's corners and the Lighthouse file."""

import math
import re
import socket
import threading
import time

import numpy as np
import pytest
import yaml

from crackfly.base.clock import Clock
from crackfly.base.errors import CrackflyError
from crackfly.calibration.camera import AI_DECK_CAMERA
from crackfly.flight_plans.base_stations import read_base_stations
from crackfly.flight_plans.plan import make_plan
from crackfly.flight_plans.wall import Wall
from crackfly.groundstation.flight.preflight.readiness import doctor
from crackfly.groundstation.flight.preflight.wall_corners import measure_wall, wall_from_corners
from crackfly.groundstation.flight.vehicle.deck import DeckStream
from crackfly.groundstation.flight.vehicle.lighthouse_setup import write_base_stations
from crackfly.groundstation.flight.vehicle.link import Link, explain_failure
from crackfly.groundstation.flight.vehicle.telemetry import Pose
from crackfly.onboard.protocol import DeckResults, encode_frame, encode_mode_request, encode_results
from crackfly.sim.scenes import frame_number
from crackfly.sim.vehicle import crazyflie, variables
from tests.support.fault_flights import SMALL_CAMERA, blind_options, small_plan
from tests.support.flights import WALL, flown, fly_on, simulation


def not_ok(sim):
    checks = doctor(sim.uri, sim.deck, SMALL_CAMERA, sim.clock)
    assert sim.truth.takeoff_s is None
    return {check.name: check for check in checks if check.verdict != "ok"}


def test_a_sound_vehicle_passes():
    with simulation(error_scale=1.0) as sim:
        assert not_ok(sim) == {}


@pytest.mark.parametrize(
    ("spoil", "name", "remedy"),
    [
        (
            lambda vehicle: vehicle.parameters.values.update({"deck.bcLighthouse4": 0}),
            "lighthouse-deck",
            "on top",
        ),
        (lambda vehicle: vehicle.parameters.values.update({"deck.bcAI": 0}), "ai-deck", "underneath"),
        (lambda vehicle: vehicle.lighthouse_data.wipe(), "stations", "crackfly lighthouse"),
        (lambda vehicle: setattr(vehicle.battery, "flown_s", 250), "battery", "charged"),
        (lambda vehicle: setattr(vehicle, "protocol", 6), "firmware", "Flash"),
        (lambda vehicle: setattr(vehicle.airframe, "roll_rad", 0.6), "estimator", "flat floor"),
    ],
)
def test_each_failure_comes_with_its_remedy(spoil, name, remedy):
    with simulation() as sim:
        spoil(sim.vehicle)
        found = not_ok(sim)
    assert list(found) == [name]
    assert found[name].verdict == "failed"
    assert remedy in found[name].finding


@pytest.mark.parametrize("packets_per_s", [60, 400])
def test_an_estimator_that_keeps_restarting_is_not_flown(tmp_path, packets_per_s):
    """At the origin, a restart does not move the position."""
    with simulation("estimator-resets", radio_packets_per_s=packets_per_s, error_scale=1.0) as sim:
        assert "restarting" in not_ok(sim)["estimator"].finding
        with pytest.raises(CrackflyError, match=r"Not taking off \(estimator\)"):
            fly_on(sim, tmp_path)


@pytest.mark.parametrize(("packets_per_s", "verdict"), [(55, "warning"), (25, "failed")])
def test_a_slow_radio_is_measured(packets_per_s, verdict):
    with simulation(radio_packets_per_s=packets_per_s) as sim:
        radio = not_ok(sim)["radio"]
    assert radio.verdict == verdict
    assert int(re.search(r"about (\d+) packets", radio.finding)[1]) == pytest.approx(packets_per_s, rel=0.1)


@pytest.mark.parametrize(("level", "finding"), [(5, "dark"), (255, "washed out")])
def test_poor_exposure_warns(level, finding):
    with simulation(scene=lambda shot: np.full((61, 81), level, np.uint8)) as sim:
        assert finding in not_ok(sim)["exposure"].finding


def test_a_firmware_with_only_the_pose_flies_with_warnings(tmp_path, monkeypatch):
    def only_pose(vehicle):
        return {
            name: each for name, each in variables.log_variables(vehicle).items() if "stateEstimate." in name
        }

    monkeypatch.setattr(crazyflie, "log_variables", only_pose)
    monkeypatch.setattr(crazyflie, "PARAMETERS", {"stabilizer.estimator": ("B", 2, 0)})
    with simulation() as sim:
        assert {check.verdict for check in not_ok(sim).values()} == {"warning"}
        assert fly_on(sim, tmp_path).complete


def test_a_check_can_be_waived(tmp_path):
    with simulation() as sim:
        sim.vehicle.parameters.values["deck.bcAI"] = 0
        assert fly_on(sim, tmp_path, options=blind_options(waived=["ai-deck"])).complete
        with pytest.raises(CrackflyError, match="cannot be waived"):
            fly_on(sim, tmp_path / "b", options=blind_options(waived=["motors"]))


@pytest.mark.parametrize(
    ("place", "cause"),
    [((1.2, 0, 0), "behind the wall"), ((0.7, 0, 0), "from the wall"), ((0, 0, 0.75), "from the floor")],
)
def test_the_real_takeoff_point_is_checked(tmp_path, place, cause):
    with simulation() as sim, pytest.raises(CrackflyError, match=cause):
        sim.hold(place)
        fly_on(sim, tmp_path)


def test_the_flight_starts_from_where_the_vehicle_stands(tmp_path):
    flight = flown(tmp_path, start_m=(-0.6, 0.9, 0.0))
    assert flight.outcome.complete
    assert flight.sim.vehicle.airframe.position_m[:2] == pytest.approx((-0.6, 0.9), abs=0.05)


def test_frames_of_another_size_than_the_camera_are_refused(tmp_path):
    with (
        simulation() as sim,
        pytest.raises(CrackflyError, match="81 × 61 px, but the plan's camera is 324 × 244"),
    ):
        fly_on(sim, tmp_path, make_plan(WALL, AI_DECK_CAMERA))


def test_other_peoples_folders_are_left_alone(tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "poses.csv").write_text("mine")
    flown(tmp_path / "unfinished", presses={"land": (1.0, math.inf)})
    with simulation() as sim:
        with pytest.raises(CrackflyError, match="never overwritten"):
            fly_on(sim, tmp_path / "theirs")
        with pytest.raises(CrackflyError, match="another plan"):
            fly_on(sim, tmp_path / "unfinished", small_plan(WALL, standoff=0.25))
        with pytest.raises(CrackflyError, match="Cannot write"):
            fly_on(sim, tmp_path / "theirs" / "poses.csv" / "below")
    assert (tmp_path / "theirs" / "poses.csv").read_text() == "mine"


def test_twenty_connections_to_a_silent_port_end_and_leave_no_thread(monkeypatch):
    monkeypatch.setattr("crackfly.groundstation.flight.vehicle.link.SILENCE_S", 0.05)
    before = set(threading.enumerate())
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        for _ in range(20):
            with (
                pytest.raises(CrackflyError, match="No vehicle answers"),
                Link(f"udp://127.0.0.1:{silent.getsockname()[1]}", Clock()),
            ):
                pass
    for thread in set(threading.enumerate()) - before:
        assert thread.daemon
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    "uri", ["", "127.0.0.1:19850", "udp://127.0.0.1", "udp://127.0.0.1:99999", "tcp://127.0.0.1:5000"]
)
def test_a_bad_uri_is_named(uri):
    with pytest.raises(CrackflyError, match=r"address|Wi-Fi"):
        Link(uri, Clock())


@pytest.mark.parametrize(
    "address", ["", ":5000", "127.0.0.1:0", "127.0.0.1:port", "127.0.0.1:99999", "127.0.0.1/x"]
)
def test_a_bad_deck_address_is_named(address):
    with pytest.raises(CrackflyError, match="HOST:PORT"):
        DeckStream(address)


@pytest.mark.parametrize(
    ("reason", "remedy"),
    [
        (
            "Couldn't load link driver: [Errno 13] Access denied (insufficient permissions)\n\nTraceback",
            "udev",
        ),
        ("Couldn't load link driver: Cannot find a Crazyradio Dongle\n\nTraceback", "Plug it in"),
        ("Too many packets lost", "Switch it on"),
    ],
)
def test_radio_failures_are_explained_in_one_line(reason, remedy):
    message = explain_failure("radio://0/80/2M", reason)
    assert remedy in message
    assert "\n" not in message


def test_a_deck_that_hangs_up_at_once_causes_no_busy_loop():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        DeckStream(f"127.0.0.1:{server.getsockname()[1]}") as stream,
    ):
        server.setblocking(False)
        accepted, began_s = 0, time.monotonic()
        for _ in range(100):
            stream.take()
            try:
                server.accept()[0].close()
                accepted += 1
            except BlockingIOError:
                time.sleep(0.005)
        assert 1 <= accepted <= 2 + 2 * (time.monotonic() - began_s)


@pytest.mark.parametrize("jpeg_quality", [None, 100])
def test_the_stream_gives_frames_in_order(jpeg_quality):
    with simulation(jpeg_quality=jpeg_quality) as sim, DeckStream(sim.deck, sim.clock) as stream:
        pictures = [picture for _, picture in zip(range(20), stream.frames(), strict=False)]
    assert all(bool(picture.jpeg) == bool(jpeg_quality) for picture in pictures)
    assert np.median(np.diff([picture.time_s for picture in pictures])) == pytest.approx(0.129, abs=0.015)
    assert jpeg_quality or [frame_number(picture.grey) for picture in pictures] == list(range(20))


def test_a_deck_that_sends_results_alone_is_asked_for_images():
    results = DeckResults(0, 0.0, 0.5, False, (), 0, 0.006, 1, 0.0)

    def serve(server):
        with server.accept()[0] as client:
            client.sendall(encode_results(results))
            if client.recv(64) == encode_mode_request(images=True):
                client.sendall(encode_frame(np.full((8, 8), 7, np.uint8), results=results))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        with DeckStream(f"127.0.0.1:{server.getsockname()[1]}") as stream:
            assert (next(stream.frames()).grey == 7).all()


def test_a_wall_is_measured_by_holding_the_vehicle_at_its_corners():
    wall = Wall(lower_left=(-0.2, -1.0, 0.4), lower_right=(-1.4, -0.4, 0.4), height=1.1)
    corners = {"lower left": (0, 0), "lower right": (wall.width_m, 0), "upper right": (wall.width_m, 1.1)}

    def carry(corner):
        sim.hold(tuple((wall.world_from_wall @ (*corners[corner], 0.056, 1))[:3]), wall.facing_yaw_rad)

    with simulation() as sim:
        measured = measure_wall(sim.uri, carry, sim.clock)
        with pytest.raises(CrackflyError, match="not held still at the lower left"):
            measure_wall(sim.uri, lambda corner: None, sim.clock)
    assert measured.lower_left == pytest.approx(wall.lower_left, abs=0.002)
    assert measured.lower_right == pytest.approx(wall.lower_right, abs=0.002)
    assert measured.height == pytest.approx(1.1, abs=0.002)


def corners(*positions):
    return [Pose(0.0, position, (0.0, 0.0, 0.0)) for position in positions]


def test_an_overhang_moves_the_wall_into_the_room():
    wall = wall_from_corners(*corners((1, 1, 0.4), (1, -1, 0.4), (0.96, -1, 1.4)))
    assert wall.lower_left[0] == pytest.approx(0.96 + 0.056)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        ([(1, -1, 0.4), (1, 1, 0.4), (1, 1, 1.4)], "swapped"),
        ([(1, 1, 0.4), (1, -1, 0.4), (0.8, -1, 1.4)], "upright"),
        ([(1, 1, 0.4), (1, -1, 0.4), (1, -1, 0.2)], "not above"),
    ],
)
def test_corners_that_make_no_wall_are_refused(positions, cause):
    with pytest.raises(CrackflyError, match=cause):
        wall_from_corners(*corners(*positions))


def stations_file(path, ids):
    sweep = dict.fromkeys(("phase", "tilt", "curve", "gibmag", "gibphase", "ogeemag", "ogeephase"), 0.01)
    values = {
        "type": "lighthouse_system_configuration",
        "version": "1",
        "geos": {key: {"origin": [key + 0.1, 2, 2.4], "rotation": np.eye(3).tolist()} for key in ids},
        "calibs": {key: {"uid": 77 + key, "sweeps": [dict(sweep), dict(sweep)]} for key in ids},
    }
    path.write_text(yaml.safe_dump(values))
    return read_base_stations(path)


def test_a_lighthouse_file_is_written_verified_and_the_old_one_kept(tmp_path):
    with simulation() as sim:
        write_base_stations(
            stations_file(tmp_path / "new.yaml", [1, 3]), sim.uri, tmp_path / "old.yaml", sim.clock
        )
    data = sim.vehicle.lighthouse_data
    assert data.valid(0) == data.valid(0x1000) == 0b1010
    assert np.frombuffer(data.records[0x300], "<f4", 3) == pytest.approx([3.1, 2, 2.4])
    assert sorted(read_base_stations(tmp_path / "old.yaml").geos) == [0, 1]


def test_a_lighthouse_write_that_does_not_hold_is_reported(tmp_path):
    class Stubborn(bytearray):
        def __setitem__(self, where, value):
            pass

    with simulation() as sim:
        with pytest.raises(CrackflyError, match="channels 1 to 4"):
            write_base_stations(
                stations_file(tmp_path / "a.yaml", [0, 5]), sim.uri, tmp_path / "old.yaml", sim.clock
            )
        records = sim.vehicle.lighthouse_data.records
        records[0] = Stubborn(records[0])
        with pytest.raises(CrackflyError, match="does not hold"):
            write_base_stations(
                stations_file(tmp_path / "b.yaml", [0, 1]), sim.uri, tmp_path / "old.yaml", sim.clock
            )
