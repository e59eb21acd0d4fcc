"""The commands as users run them: separate processes, in real time."""

import json
import signal
import socket
import subprocess
import sys
import time

import pytest

from crackfly.flight_plans.plan import make_plan, write_plan
from crackfly.flight_plans.wall import read_wall, wall_ahead, write_wall
from crackfly.groundstation.cli.main import main
from crackfly.onboard.emulation import guardian
from crackfly.sim.simulation import Simulation
from tests.support.flights import pose_rows, serving

WALL = wall_ahead(1.2, 0.5, distance_m=0.65, bottom_m=0.3)

PLAIN_SCRIPT = """
import sys, time
import cflib.crtp
from cflib.crazyflie.log import LogConfig
from cflib.crazyflie.syncCrazyflie import SyncCrazyflie
from cflib.crazyflie.syncLogger import SyncLogger
from cflib.positioning.motion_commander import MotionCommander

def position(link):
    config = LogConfig("position", 100)
    for axis in "xyz":
        config.add_variable(f"stateEstimate.{axis}", "float")
    with SyncLogger(link, config) as samples:
        print(*next(samples)[1].values())

cflib.crtp.init_drivers()
with SyncCrazyflie(sys.argv[1]) as link:
    link.wait_for_params()
    link.cf.supervisor.send_arming_request(True)
    commander = link.cf.high_level_commander
    commander.takeoff(0.5, 1.0)
    time.sleep(1.2)
    commander.go_to(0.4, -0.3, 0.6, 0, 1.0)
    time.sleep(3)
    position(link)
    commander.land(-0.1, 2.0)
    time.sleep(2.5)
    with MotionCommander(link, default_height=0.2) as motion:
        motion.back(0.4, velocity=0.4)
        time.sleep(0.5)
        position(link)
"""


@pytest.fixture
def files(tmp_path):
    write_wall(tmp_path / "wall.yaml", WALL)
    write_plan(tmp_path / "plan.yaml", make_plan(WALL))
    return tmp_path


def start_flight(files, addresses):
    """Returns once some frames are on the disk."""
    command = [
        sys.executable,
        "-m",
        "crackfly.groundstation.cli",
        "fly",
        "plan.yaml",
        *addresses,
        "-o",
        "out",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    flight = subprocess.Popen(command, cwd=files, text=True, **pipes)
    flight.stdin.write("y\n")
    flight.stdin.flush()
    while len(list(files.glob("out/frames/*"))) < 20:
        assert flight.poll() is None, flight.stderr.read()
        time.sleep(0.05)
    return flight


def test_a_plain_cflib_script_flies_the_simulator():
    with serving() as (server, addresses):
        script = [sys.executable, "-c", PLAIN_SCRIPT, addresses[1]]
        lines = subprocess.run(
            script, capture_output=True, text=True, check=True, timeout=120
        ).stdout.splitlines()
        server.terminate()
        assert "wall" not in server.stdout.read()
    first, second = ([float(number) for number in line.split()] for line in lines)
    assert first == pytest.approx([0.4, -0.3, 0.6], abs=0.12)
    assert second == pytest.approx([0.0, -0.3, 0.2], abs=0.2)


def test_ctrl_c_lands(files):
    with serving("--wall", files / "wall.yaml", "--protocol", 7) as (server, addresses):
        flight = start_flight(files, addresses)
        flight.send_signal(signal.SIGINT)
        flight.send_signal(signal.SIGINT)
        errors = flight.communicate(timeout=120)[1]
        server.terminate()
        events = server.stdout.read()
    assert flight.returncode == 1
    assert "Is the room clear" in errors
    assert "Landed early, because a landing was asked for" in errors.splitlines()[-1]
    assert "motors off" in events
    assert "CRASH" not in events


def test_a_killed_flight_still_maps(files, crackfly):
    with serving("--wall", files / "wall.yaml") as (_, addresses):
        flight = start_flight(files, addresses)
        flight.kill()
        flight.communicate()
    assert len(pose_rows(files / "out")) >= len(list(files.glob("out/frames/*"))) - 1
    crackfly("map", files / "out")
    assert 0 < json.loads((files / "out/map/cracks.json").read_text())["coverage"] < 1


def test_doctor_reports_and_fly_needs_an_answer(files, crackfly):
    with serving("--wall", files / "wall.yaml", "--jpeg") as (_, addresses):
        report = json.loads(crackfly("doctor", *addresses, "--json").stdout)
        asked = crackfly("fly", files / "plan.yaml", *addresses, "-o", files / "out", input="", exits=1)
    assert report["ready"]
    assert "--yes" in asked.stderr.splitlines()[-1]
    assert not (files / "out").exists()


def test_a_silent_vehicle_gets_one_line(files, crackfly):
    with socket.socket(type=socket.SOCK_DGRAM) as vehicle, socket.create_server(("127.0.0.1", 0)) as deck:
        vehicle.bind(("127.0.0.1", 0))
        uri, address = f"udp://127.0.0.1:{vehicle.getsockname()[1]}", f"127.0.0.1:{deck.getsockname()[1]}"
        result = crackfly(
            "fly", files / "plan.yaml", "--uri", uri, "--deck", address, "-o", files / "out", exits=1
        )
    assert result.stderr.startswith("crackfly: No vehicle answers")
    assert result.stderr.count("\n") == 1


def test_the_simulator_names_a_bad_fault_and_a_busy_port(crackfly):
    assert "radio-cut" in crackfly("sim", "--fault", "radio-cat@3", exits=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert (
            "Cannot listen"
            in crackfly("sim", "--port", 0, "--deck-port", busy.getsockname()[1], exits=1).stderr
        )


def test_measuring_a_wall_can_be_rehearsed_and_leaves_the_vehicle_on_the_floor(files, crackfly):
    with serving("--wall", files / "wall.yaml") as (_, addresses):
        crackfly("wall", *addresses[:2], "-o", files / "measured.yaml", input="\n\n\n")
        checks = crackfly("doctor", *addresses[:2]).stdout
    measured = read_wall(files / "measured.yaml")
    assert measured.lower_left == pytest.approx(WALL.lower_left, abs=0.005)
    assert measured.size_mm == pytest.approx(WALL.size_mm, abs=5)
    assert "x 0.00, y 0.00, z 0.00 m" in checks.replace("-0.00", "0.00")


def test_the_controllers_app_names_the_extra_that_compiles_it(monkeypatch):
    guardian._library.cache_clear()
    monkeypatch.setattr(Simulation, "run_in_real_time", lambda *_: pytest.fail("It served without the app."))
    without_zig = subprocess.CompletedProcess([], 1, "", "No module named ziglang")
    monkeypatch.setattr(subprocess, "run", lambda *command, **options: without_zig)
    monkeypatch.setattr(sys, "argv", ["crackfly", "sim", "--controller-app", "--port=0", "--deck-port=0"])
    with pytest.raises(SystemExit, match=r"\[firmware\]"):
        main()
