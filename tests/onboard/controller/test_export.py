"""The exported app, with its calls to the firmware, on a stand-in for that firmware."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from crackfly.onboard.controller.heartbeat import STATUS_VARIABLE, GuardianStatus, Heartbeat

FIRMWARE = Path(__file__).with_name("firmware")
HEADERS = ("FreeRTOS", "task", "app", "app_channel", "crtp", "crtp_commander_high_level", "log")
# The firmware's own build turns these warnings into errors.
FLAGS = ["-std=gnu11", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror", "-fsanitize=undefined"]


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_the_exported_app_backs_off_sinks_and_stops_after_a_cut(crackfly, tmp_path):
    app = tmp_path / "app"
    assert "cfloader flash" in crackfly("firmware", "export-controller", app).stdout
    assert "CONFIG_APP_ENABLE=y" in (app / "app-config").read_text()
    for name in HEADERS:
        (tmp_path / f"{name}.h").write_text('#include "stand_in.h"\n')
    sources = [app / f"src/{name}.c" for name in re.findall(r"(\w+)\.o", (app / "src/Kbuild").read_text())]
    build = ["gcc", *FLAGS, f"-I{tmp_path}", f"-I{FIRMWARE}", *sources, FIRMWARE / "stand_in.c"]
    subprocess.run([*build, "-o", tmp_path / "vehicle"], check=True)

    heartbeat = Heartbeat(True, -1.0, 0.0, wall_m=-0.8, nearest_m=0.17, clear_m=0.6, floor_m=0.0)
    *orders, last = (
        subprocess.check_output(tmp_path / "vehicle", input=heartbeat.encode()).decode().splitlines()
    )
    time_ms, x, y, z, yaw = np.loadtxt(orders).T

    assert last == f"{STATUS_VARIABLE} {GuardianStatus.LINK_LOST.value}"
    assert time_ms[0] == 2000
    assert x[z < 1] == pytest.approx(0.19, abs=0.021)
    assert y == pytest.approx(0.2)
    assert yaw == pytest.approx(math.pi / 2)
    assert z[-1] < -0.5
