import socket

import pytest

from crackfly.base.errors import CrackflyError
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.calibration.from_images import calibrate_images
from crackfly.calibration.session import Session
from crackfly.groundstation.camera_setup.live_calibration import collect_views
from crackfly.groundstation.rehearsal.camera_setup import (
    TRIAL_WALL,
    chessboard_scene,
    collect_simulated_views,
)
from crackfly.sim.simulation import Simulation

CAMERA = Camera(324, 244, 181.0, 182.5, 157.0, 172.0, (-0.07, 0.015, 0.0005, -0.0004, 0.0))


def test_a_waved_board_calibrates_the_streaming_camera(tmp_path):
    session, statuses = Session(Board(), tmp_path / "views"), []
    collect_simulated_views(session, statuses.append, camera=CAMERA)
    found = session.finish()
    assert found.fit.values[:4] == pytest.approx([181, 182.5, 157, 172], abs=0.5)
    assert statuses[-1].done
    assert statuses[-1].wanted == ()
    assert 15 <= sum(status.kept for status in statuses) <= 30
    assert calibrate_images([tmp_path / "views"], Board()).fit.values[:4] == pytest.approx(
        found.fit.values[:4], abs=0.2
    )


def test_ctrl_c_leaves_the_views_in_hand():
    def interrupt(status):
        if status.views == 6:
            raise KeyboardInterrupt

    collect_simulated_views(session := Session(Board()), interrupt, camera=CAMERA)
    found = session.finish()
    assert found.camera.fx_px == pytest.approx(181, abs=1)
    assert found.wanted


def test_the_wrong_board_is_named_while_the_stream_runs():
    session, hints = Session(Board(10, 7)), [""]
    with Simulation(TRIAL_WALL, None, CAMERA, scene=chessboard_scene(CAMERA)) as simulation:
        collect_views(
            session,
            simulation.deck,
            lambda status: hints.append(status.hint),
            should_stop=lambda: "9x6" in hints[-1],
            time_limit_s=15,
            clock=simulation.clock,
        )
    with pytest.raises(CrackflyError, match="9x6 inner corners, not 10x7"):
        session.finish()
    assert "try --board 9x6" in hints[-1]


def test_a_silent_deck_is_given_up(crackfly, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        result = crackfly("calibrate", "--deck", address, "-o", tmp_path / "camera.yaml", exits=1)
    assert "sends no frames" in result.stderr
    assert not list(tmp_path.iterdir())
