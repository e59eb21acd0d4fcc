"""The exported app, built through its own Makefile."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from crackfly.base.errors import CrackflyError
from crackfly.onboard import protocol
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.export import choose_settings
from crackfly.onboard.inference.two_stage import TwoStage

SDK = Path(__file__).with_name("sdk")
CROSS = "riscv64-unknown-elf-"


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


@pytest.fixture(scope="module")
def app(crackfly, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "deck app é"
    return folder, crackfly("firmware", "export", folder).stdout


def make(folder, rules_folder, recipe, *variables):
    """Runs the app's Makefile with a recipe of ours in place of the SDK's rules."""
    (rules_folder / "pmsis_rules.mk").write_text(
        f"OWN = $(filter-out $(CPX_DIR)/%,$(APP_SRCS) $(APP_ASM_SRCS))\nbuild:\n\t{recipe}\n"
    )
    run = subprocess.run(
        ["make", f"RULES_DIR={rules_folder}", *variables], cwd=folder, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "git clone" in run.stderr, "the Makefile says where to get CPX"


def test_export_says_what_to_do_next_and_overwrites_nothing(crackfly, app):
    folder, printed = app
    password = re.search(r"password (\w{12})", printed)[1]
    assert "docker run" in printed and "cfloader flash" in printed
    assert f'.password = "{password}"' in (folder / "src/settings.c").read_text()
    assert not any(".insn" in path.read_text() for path in (folder / "src").iterdir())
    assert "already exists" in crackfly("firmware", "export", folder, exits=1).stderr


def test_a_failed_export_leaves_no_folder(crackfly, tmp_path):
    (tmp_path / "notes.onnx").write_text("not a model")
    run = crackfly("firmware", "export", tmp_path / "app", "--detector", tmp_path / "notes.onnx", exits=1)
    assert "notes.onnx is not an ONNX model" in run.stderr
    assert not (tmp_path / "app").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"join": "lab"},
        {"join": "lab", "vehicle_wifi": True},
        {"password": "short"},
        {"password": ""},
        {"access_point": "é" * 17},
    ],
)
def test_wifi_settings_that_would_fail_or_leave_the_deck_open_are_refused(options):
    with pytest.raises(CrackflyError):
        choose_settings(**options)


@pytest.fixture(scope="module")
def on_stand_in(app, tmp_path_factory, frames):
    """Gives the scene, and a function from a trouble to all that the app then sends."""
    folder = tmp_path_factory.mktemp("stand-in")
    build = (
        f"gcc -std=gnu99 -w -no-pie -fno-pie $(APP_CFLAGS) -I{SDK} $(OWN) {SDK}/stand_in.c -o {folder}/app"
    )
    make(app[0], folder, build, "KERNELS=reference")
    scene = np.clip(frames[1] * (90 / frames[1].mean()), 0, 255).astype(np.uint8)
    return scene, lambda trouble: subprocess.check_output(
        [folder / "app"], input=scene.tobytes(), env={"TROUBLE": trouble}
    )


@needs("make", "gcc")
def test_the_app_streams_on_a_stand_in_for_the_sdk(on_stand_in):
    scene, run = on_stand_in
    sent, expected = protocol.StreamParser().feed(run("")), TwoStage()(scene)

    assert len(sent) >= 9  # in a second
    assert np.diff([frame.results.frame_number for frame in sent]).tolist() == [1] * (len(sent) - 1)
    for frame in sent:
        assert np.array_equal(frame.grey, scene)
        assert (frame.results.crack, frame.results.cycles) == (expected.crack, 4321000)


@needs("make", "gcc")
def test_a_missed_capture_costs_one_frame_and_sends_no_torn_one(on_stand_in):
    scene, run = on_stand_in
    sent = protocol.StreamParser().feed(run("missed-capture"))
    steps = np.diff([frame.results.frame_number for frame in sent]).tolist()
    assert sorted(steps)[-2:] == [1, 2]
    assert steps[-1] == 1
    assert all(np.array_equal(frame.grey, scene) for frame in sent)


@needs("make", "gcc")
@pytest.mark.parametrize(
    ("trouble", "cause"), [("no-camera", b"the camera does not answer"), ("small-heap", b"memory ran out")]
)
def test_an_app_that_cannot_start_says_why_on_the_console(on_stand_in, trouble, cause):
    assert b"crackfly: no frames, because " + cause in on_stand_in[1](trouble)


@needs("make")
def test_a_cpx_whose_queue_would_overrun_the_heap_stops_the_build(app, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/cpx.c").touch()
    (tmp_path / "src/com.c").write_text("#define TXQ_SIZE (80)\n")
    with pytest.raises(AssertionError, match=r"too old to shorten its queue.*Stop"):
        make(app[0], tmp_path, "true", f"CPX_DIR={tmp_path}")


@needs("make", f"{CROSS}gcc")
def test_gcc_builds_it_for_rv32_without_floats_and_within_the_codes_allowance(app, shipped, tmp_path):
    flags = "-march=rv32imc -mabi=ilp32 -std=gnu99 -ffreestanding -nostdlib"
    flags += " -Wall -Wextra -Wno-unused-parameter -Werror"
    make(app[0], tmp_path, f"{CROSS}gcc {flags} $(APP_CFLAGS) -I{SDK} $(OWN) -r -o {tmp_path}/app.o")
    wanted = subprocess.check_output([f"{CROSS}nm", "-u", "-j", tmp_path / "app.o"], text=True).split()
    assert [
        name for name in wanted if not re.match("_*pi_|pmsis_|cpx|[xv]Task|mem(cpy|set|move)$", name)
    ] == []
    total_bytes = int(subprocess.check_output([f"{CROSS}size", tmp_path / "app.o"], text=True).split()[-3])
    # The rest of the allowance is for the cluster's driver.
    assert shipped.model_bytes < total_bytes < shipped.model_bytes + chip.CODE_BYTES - 8 * 1024
