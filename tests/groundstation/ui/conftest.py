import shutil
import threading
from pathlib import Path

import pytest
from PySide6.QtCore import QPointF, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from crackfly.flight_plans.wall import wall_ahead, write_wall
from crackfly.groundstation.ui.window import MainWindow
from crackfly.sim.simulation import Simulation
from crackfly.sim.walls.generate import generate_wall
from tests.support.known_maps import known_map

PATIENCE_MS = 240_000


class User:
    """Does to a window only what a person could."""

    def __init__(self, qtbot, folder):
        self.qtbot, self.folder, self.windows = qtbot, folder, []
        self.open_window()

    def open_window(self):
        settings = QSettings(str(self.folder / "settings.ini"), QSettings.Format.IniFormat)
        self.window = MainWindow(settings, self.folder / "home")
        self.space = self.window.workspace
        self.windows.append(self.window)
        self.window.showNormal()
        self.activate()
        self.rest()
        return self.window

    def activate(self):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def rest(self):
        space = self.space
        threads = (
            space.background,
            space.inspection.background,
            space.project.background,
            self.window.plan.planner,
        )
        self.until(lambda: not space.jobs.all and not any(thread.backlog for thread in threads))

    @property
    def notice(self):
        return self.window.notice.words.text() if self.window.notice.isVisible() else ""

    def click(self, button):
        assert button.isVisible() and button.isEnabled(), button.text()
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)

    def go(self, page):
        self.click(self.window.rail.buttons[page])
        return self.window.pages[page]

    def press(self, key, held=Qt.KeyboardModifier.NoModifier):
        target = QApplication.activePopupWidget() or QApplication.focusWidget() or self.window
        QTest.keyClick(target, getattr(Qt.Key, f"Key_{key}"), held)

    def type(self, field, text):
        assert field.isVisible()
        field.setFocus()
        self.press("A", Qt.KeyboardModifier.ControlModifier)
        QTest.keyClicks(field, text)
        self.press("Tab")

    def spot(self, view, place_mm):
        return view.mapFromScene(view.box.mapViewToScene(QPointF(*place_mm[:2])))

    def click_at(self, view, place_mm, held=Qt.KeyboardModifier.NoModifier):
        QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, held, self.spot(view, place_mm))

    def click_row(self, table, number):
        middle = table.visualRect(table.model().index(number, 1)).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)

    def choose(self, button, path):
        """Answers the file dialog that the button opens."""
        self.click(button)
        (dialog,) = [each for each in self.window.findChildren(QFileDialog) if each.isVisible()]
        self.until(dialog.isActiveWindow)
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setFocus()
        name.setText(str(path))
        dialog.accept()
        self.activate()

    def open_inspection(self, folder):
        self.choose(self.go("Start").open, folder)
        self.rest()
        return self.window.map

    def leave(self):
        for window in self.windows:
            window.workspace.flight.emergency_stop()
            for job in window.workspace.jobs.all:
                job.cancel()
            window.workspace.inspection.close()
            window.workspace.inspection.publish()
            for job in window.workspace.jobs.all:
                job.cancel()
            self.until(window.close)
            window.deleteLater()


@pytest.fixture
def user(qtbot, tmp_path):
    for kind in (QSettings.Format.NativeFormat, QSettings.Format.IniFormat):  # Qt's file dialog keeps its own
        QSettings.setPath(kind, QSettings.Scope.UserScope, str(tmp_path / "config"))
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    user = User(qtbot, tmp_path)
    yield user
    user.leave()


@pytest.fixture(scope="session")
def wall():
    return generate_wall((900, 600), seed=3, cracks=3, lengths_mm=(150, 300), joints=False)


@pytest.fixture(scope="session")
def _known_map(tmp_path_factory, wall):
    return known_map(tmp_path_factory.mktemp("known"), wall, unseen_from_u_mm=880).inspection


@pytest.fixture
def mapped(_known_map, tmp_path):
    return Path(shutil.copytree(_known_map, tmp_path / "стена 1"))


@pytest.fixture
def vehicle(tmp_path):
    """Served in real time, as hardware is. Its wall takes minutes, so only an order ends a flight."""
    wall = wall_ahead(4.0, 2.0)
    write_wall(tmp_path / "wall.yaml", wall)
    with Simulation(wall, error_scale=0) as simulation:
        threading.Thread(target=simulation.run_in_real_time, daemon=True).start()
        yield simulation
