"""The Calibrate and Plan pages."""

from importlib.resources import files

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from crackfly.base.images import write_image
from crackfly.calibration.board import Board
from crackfly.calibration.camera import Camera
from crackfly.calibration.camera_file import read_camera
from crackfly.flight_plans.plan import make_plan, read_plan
from crackfly.flight_plans.wall import wall_ahead
from crackfly.groundstation.flight.preflight.wall_corners import TIPS_AHEAD_M
from crackfly.sim.chessboard import chessboard_views

ROOM = files("crackfly.flight_plans") / "examples/room.yaml"


def test_the_preview_follows_the_fields_and_an_unsafe_plan_cannot_go_on(user):
    page = user.go("Plan")
    page.form.setCurrentIndex(1)
    user.type(page.form.fields["standoff"], "15,5")
    user.click(page.form.direction.buttons["columns"])
    user.rest()
    expected = make_plan(wall_ahead(2.0, 1.5), standoff=0.155, direction="columns")
    assert user.space.preview.plan.legs == expected.legs
    assert page.figures["Batteries"].value.text() == str(len(expected.sorties))
    user.type(page.form.fields["standoff"], "3")
    user.rest()
    assert "Unsafe" in page.refusal.words.text() and not page.onward.isEnabled()
    user.click(user.go("Fly").setup.fly)
    assert "no plan" in user.notice and not user.space.flight.is_on


def test_a_plan_is_saved_exactly_as_it_was_opened_and_never_over_another(user, tmp_path):
    page = user.go("Plan")
    (tmp_path / "fine.yaml").write_text(ROOM.read_text().replace("2.25", "2.2468"))
    user.choose(page.open, tmp_path / "fine.yaml")
    user.rest()
    for _ in range(2):
        user.choose(page.save, tmp_path / "copy.yaml")
        user.rest()
    assert "never overwritten" in user.notice
    copy, original = read_plan(tmp_path / "copy.yaml"), read_plan(tmp_path / "fine.yaml")
    assert (copy.wall, copy.camera, copy.settings) == (original.wall, original.camera, original.settings)


def test_a_keep_out_is_added_dragged_and_removed(user):
    page = user.go("Plan")
    page.form.setCurrentIndex(2)
    user.click(page.form.add)
    user.rest()
    (before,) = user.space.preview.plan.settings.keep_outs
    start_mm, surface = 1000 * np.reshape(before.box_m, (2, 2)).mean(axis=0), page.picture.viewport()
    QTest.mouseMove(surface, user.spot(page.picture, start_mm))
    QTest.mousePress(surface, Qt.MouseButton.LeftButton, pos=user.spot(page.picture, start_mm))
    for shift_mm in (100, 200, 300):
        QTest.qWait(20)  # pyqtgraph drops moves that follow each other faster
        QTest.mouseMove(surface, user.spot(page.picture, start_mm - (shift_mm, 0)))
    QTest.mouseRelease(surface, Qt.MouseButton.LeftButton, pos=user.spot(page.picture, start_mm - (300, 0)))
    user.rest()
    (after,) = user.space.preview.plan.settings.keep_outs
    assert (
        after.left == page.form.fields["keep-out left"].amount == pytest.approx(before.left - 0.3, abs=0.015)
    )
    user.click(page.form.remove)
    user.rest()
    assert not user.space.preview.plan.settings.keep_outs and not page.picture.handles


def test_a_wall_is_measured_with_the_vehicle(user, vehicle):
    page = user.go("Plan")
    user.click(page.measure)
    dialog = page.measuring
    user.until(dialog.isActiveWindow)
    user.type(dialog.uri, vehicle.uri)
    user.click(dialog.onward)
    for y, z in ((0.6, 0.5), (-0.6, 0.5), (-0.6, 1.4)):
        user.until(dialog.onward.isEnabled)
        vehicle.hold((1 - TIPS_AHEAD_M, y, z))
        user.click(dialog.onward)
    user.rest()
    wall = user.space.preview.plan.wall
    assert (wall.width_m, wall.height, wall.lower_left[0]) == pytest.approx((1.2, 0.9, 1.0), abs=0.02)
    assert not user.space.wall_is_example and not dialog.isVisible()


def test_pictures_calibrate_a_camera_that_the_plan_then_uses(user, tmp_path):
    camera = Camera(324, 244, 230.0, 230.0, 160.0, 120.0)
    for number, grey in enumerate(chessboard_views(camera, Board(), 12)):
        write_image(tmp_path / "boards" / f"{number}.png", grey)
    page = user.go("Calibrate")
    user.choose(page.images, tmp_path / "boards")
    user.rest()
    user.choose(page.save, tmp_path / "lens")
    user.rest()
    assert read_camera(tmp_path / "lens.yaml").fx_px == pytest.approx(230, rel=0.01)
    assert user.space.preview.plan.camera.fx_px == pytest.approx(230, rel=0.01)


def test_the_live_view_says_what_is_wanted_and_can_be_cancelled(user):
    page = user.go("Calibrate")
    user.click(page.live)
    assert "address" in user.notice and not user.space.jobs.all
    user.click(page.simulate)
    user.until(page.finish.isEnabled)
    assert any("corner" in words for _, _, words in page.wanted.entries)
    user.click(user.window.footer.cancel)
    user.rest()
    assert page.calibration is None and page.simulate.isEnabled() and not user.notice
