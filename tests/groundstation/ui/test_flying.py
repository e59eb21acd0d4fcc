"""A vehicle that is served in real time, and that the window cannot tell from hardware."""

import json
import time

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from crackfly.groundstation.flight.safety.policy import State
from crackfly.groundstation.ui.views import camera_view


def prepare(user, vehicle):
    user.choose(user.go("Plan").open_wall, user.folder / "wall.yaml")
    user.rest()
    user.click(user.go("Start").connect_drone)
    fly = user.window.fly
    user.type(fly.setup.uri, vehicle.uri)
    user.type(fly.setup.deck, vehicle.deck)
    user.click(fly.setup.fly)
    user.until(lambda: fly.take_off.isVisible() or not user.space.flight.is_on)
    assert fly.take_off.isVisible(), user.notice
    assert ("good", "Takeoff") in [entry[:2] for entry in fly.setup.checks.entries]
    assert not vehicle.vehicle.motors_on
    return fly


def take_off(user, vehicle):
    user.click(prepare(user, vehicle).take_off)
    flight = user.space.flight
    user.until(lambda: not flight.is_on or (flight.status and flight.status.time_s > 1.5))
    assert vehicle.vehicle.motors_on, user.notice
    return flight


def test_nothing_flies_without_addresses_or_at_the_example_wall(user):
    fly = user.go("Fly")
    assert fly.setup.uri.address == fly.setup.deck.address == ""
    user.click(fly.setup.fly)
    assert "only an example" in user.notice
    user.type(user.go("Plan").form.fields["lower_left x"], "1.05")
    user.rest()
    user.go("Fly")
    for button in (fly.setup.fly, fly.setup.check):
        user.click(button)
        assert "address" in user.notice
    assert not user.space.jobs.all


def test_land_before_takeoff_cancels_and_the_address_is_offered_but_not_filled_in(user, vehicle):
    prepare(user, vehicle)
    user.press("F9")
    user.rest()
    assert vehicle.truth.takeoff_s is None and not (user.folder / "home").exists()
    user.window.close()
    uri = user.open_window().fly.setup.uri
    assert (uri.address, uri.itemText(0)) == ("", vehicle.uri)


def test_pause_works_in_a_text_field_and_closing_lands_first(user, vehicle):
    flight = take_off(user, vehicle)
    user.go("Plan").form.name.setFocus()
    user.press("F6")
    user.until(lambda: "pause" in flight.status.reason or not flight.is_on)
    assert flight.status.state is State.HOLDING
    assert "Resume" in user.window.flight_bar.pause.text()

    user.click(user.go("Compare").old.button)
    assert [dialog.isModal() for dialog in user.window.findChildren(QFileDialog) if dialog.isVisible()] == [
        False
    ]

    assert not user.window.close() and "Landing first" in user.notice
    user.until(lambda: not user.window.isVisible() or not flight.is_on)
    assert flight.ending.state is State.LANDED and not vehicle.vehicle.motors_on
    user.until(lambda: not user.window.isVisible())


def test_the_emergency_stop_reaches_past_a_modal_dialog(user, vehicle):
    flight = take_off(user, vehicle)
    box = QMessageBox(user.window)
    box.setWindowModality(Qt.WindowModality.ApplicationModal)
    box.show()
    user.until(lambda: QApplication.activeModalWidget() is box)
    QTest.keyClick(box, Qt.Key.Key_F12)
    user.until(lambda: not flight.is_on)
    box.close()
    assert flight.ending.state is State.STOPPED and not vehicle.vehicle.motors_on
    user.go("Map")
    assert "emergency stop" in user.notice


def test_one_click_lands_while_a_menu_is_open(user):
    user.click(user.window.start.simulate)
    user.go("Plan").form.setCurrentIndex(2)
    user.click(user.window.plan.form.add)
    user.window.plan.form.keep_outs.showPopup()
    menu, land = QApplication.activePopupWidget(), user.window.flight_bar.land
    QTest.mousePress(
        menu, Qt.MouseButton.LeftButton, pos=menu.mapFromGlobal(land.mapToGlobal(land.rect().center()))
    )
    QTest.mouseRelease(menu, Qt.MouseButton.LeftButton)
    assert user.space.flight.is_landing and QApplication.activePopupWidget() is None


def test_the_vehicle_lands_if_the_window_dies(user, vehicle):
    flight = take_off(user, vehicle)
    flight.job.process.stdin.close()  # what the pilot sees of a killed window
    user.until(lambda: not flight.is_on)
    (sortie,) = json.loads((flight.folder / "flight.json").read_text())["sorties"]
    assert sortie["outcome"] == "landed" and not vehicle.vehicle.motors_on
    assert "land_asked" in [change["reason"] for change in sortie["changes"]]
    assert user.window.fly.setup.folder.path == flight.folder, "so that the next flight resumes it"


def test_a_picture_is_marked_when_it_goes_stale(user, monkeypatch):
    view = user.go("Fly").instruments.camera
    now_s = time.monotonic()
    monkeypatch.setattr(camera_view, "monotonic", lambda: now_s)
    view.show_frame(np.full((244, 324), 200, np.uint8), live=True)
    fresh = view.grab().toImage().pixelColor(50, 50).value()
    now_s += 3
    assert view.grab().toImage().pixelColor(50, 50).value() < fresh / 2
