"""The main window: the pages, what surrounds them, and closing without harm."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from crackfly.groundstation.ui.look.layout import GAP, STRETCH, column, panel, row
from crackfly.groundstation.ui.look.theme import (
    DARK,
    LIGHT,
    THEMES,
    apply_theme,
    current_theme,
    prepare_application,
)
from crackfly.groundstation.ui.look.widgets import Button, Note, ShortLabel, label
from crackfly.groundstation.ui.pages.calibrate.page import CalibratePage
from crackfly.groundstation.ui.pages.compare import ComparePage
from crackfly.groundstation.ui.pages.export import ExportPage
from crackfly.groundstation.ui.pages.fly.page import FlyPage
from crackfly.groundstation.ui.pages.map.page import MapPage
from crackfly.groundstation.ui.pages.photographs import PhotographsPage
from crackfly.groundstation.ui.pages.plan.page import PlanPage
from crackfly.groundstation.ui.pages.project.page import ProjectPage
from crackfly.groundstation.ui.pages.start import StartPage
from crackfly.groundstation.ui.shell.flight_bar import FlightBar
from crackfly.groundstation.ui.shell.footer import Footer
from crackfly.groundstation.ui.shell.keys import KeysDialog
from crackfly.groundstation.ui.shell.rail import Rail, logo
from crackfly.groundstation.ui.state.workspace import Workspace

FIRST_SIZE_PX = (1366, 768)
LEAST_PAGE_PX = (900, 380)  # pages are squeezed rather than push the emergency stop off a small screen
GOOD_NEWS_MS = 8000


class MainWindow(QMainWindow):
    def __init__(self, settings: QSettings, home: Path) -> None:
        prepare_application()
        super().__init__()
        space = self.workspace = Workspace(self, settings, home)
        self.plan, self.fly = PlanPage(space), FlyPage(space)
        self.start = StartPage(space, self.fly.fly_demo, self.fly.ask_for_vehicle)
        self.project = ProjectPage(space)
        self.calibrate, self.photographs = CalibratePage(space), PhotographsPage(space)
        self.map, self.compare, self.export = MapPage(space), ComparePage(space), ExportPage(space)
        pages = [
            self.start,
            self.project,
            self.calibrate,
            self.plan,
            self.fly,
            self.photographs,
            self.map,
            self.compare,
            self.export,
        ]
        self.pages, self.stack = {page.name: page for page in pages}, QStackedWidget()
        for page in pages:
            self.stack.addWidget(page)
        self.rail, self.flight_bar, self.footer = Rail(pages, self.go), FlightBar(space.flight), Footer(space)
        self.notice = Note(Button("", lambda: self._say(""), "cross", "quiet", "Dismiss"))
        self._title, self._purpose = label(role="title"), ShortLabel(role="muted")
        self._fading = QTimer(self, singleShot=True, interval=GOOD_NEWS_MS)
        self._keys: KeysDialog | None = None
        self._lay_out()
        self._connect()
        self._restore()
        self.go("Start")

    def go(self, name: str) -> None:
        page = self.pages[name]
        if page is not self.stack.currentWidget() and not self._is_urgent:
            self._say("")
        self.stack.setCurrentWidget(page)
        self.rail.buttons[name].setChecked(True)
        self._title.setText(page.title)
        self._purpose.setText(page.purpose)
        page.setFocus()

    def switch_theme(self) -> None:
        theme = LIGHT if current_theme() is DARK else DARK
        self.workspace.settings.setValue("theme", theme.name)
        apply_theme(self, theme)

    def closeEvent(self, event: QCloseEvent) -> None:
        """A flight lands, and a review reaches the reports, before the window goes."""
        space = self.workspace
        if space.flight.is_on:
            space.flight.land()
            self.go("Fly")
            self._say("Landing first. The window closes when the vehicle is down.", "warning")
        else:
            space.inspection.publish()
        space.is_closing = True
        for job in space.jobs.all:
            if not (job.must_finish or job.is_cancelled):
                job.cancel()
        if space.jobs.all or not space.inspection.is_settled or space.project.background.backlog:
            if not space.flight.is_on:
                self._say("The window closes as soon as the work below is done.")
            event.ignore()
            return
        space.is_closing = False
        space.settings.setValue("layout/window", self.saveGeometry())
        space.settings.sync()
        event.accept()

    @property
    def _is_urgent(self) -> bool:
        """What was said about a vehicle stays until it is dismissed."""
        flight = self.workspace.flight
        return self.workspace.is_closing or bool(
            flight.ending and flight.ending.message == self.notice.words.text()
        )

    def _lay_out(self) -> None:
        heading = row(self._title, 4, self._purpose, STRETCH, self.flight_bar, margins=(16, 0, GAP, 1))
        header = panel(heading, "header")
        header.setFixedHeight(56)
        self.stack.setMinimumSize(*LEAST_PAGE_PX)
        body = column(self.notice, self.stack, gap=GAP, margins=GAP, grow=self.stack)
        right = column(header, body, self.footer, gap=0, grow=body)
        self.setCentralWidget(panel(row(self.rail, right, gap=0)))
        self.setWindowTitle("crackfly")
        self.setWindowIcon(logo())

    def _connect(self) -> None:
        space = self.workspace
        space.said.connect(self._say)
        space.flight.began.connect(lambda: setattr(space, "is_closing", False))
        space.page_wanted.connect(self.go)
        space.jobs.changed.connect(self._close_if_done, Qt.ConnectionType.QueuedConnection)
        space.project.background.rested.connect(self._close_if_done, Qt.ConnectionType.QueuedConnection)
        self._fading.timeout.connect(lambda: self._say(""))
        self.rail.theme.clicked.connect(self.switch_theme)
        self.rail.keys.clicked.connect(self._show_keys)
        QShortcut(QKeySequence("Ctrl+O"), self, space.ask_for_inspection)
        QShortcut(QKeySequence("Ctrl+Q"), self, self.close)

    def _restore(self) -> None:
        settings = self.workspace.settings
        is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        apply_theme(self, THEMES.get(str(settings.value("theme")), DARK if is_dark else LIGHT))
        geometry = settings.value("layout/window")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableSize()
            self.resize(*FIRST_SIZE_PX)
            if room.width() <= FIRST_SIZE_PX[0] or room.height() <= FIRST_SIZE_PX[1]:
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _say(self, sentence: str, tone: str = "accent") -> None:
        self.notice.say(sentence, tone)
        self._fading.stop()
        if sentence and tone == "good":
            self._fading.start()
        if tone == "danger":  # the user must be able to read it
            self.workspace.is_closing = False

    def _close_if_done(self) -> None:
        space = self.workspace
        if space.is_closing and not space.jobs.all and not space.inspection.background.backlog:
            self.close()

    def _show_keys(self) -> None:
        self._keys = self._keys or KeysDialog(self)
        self._keys.show()
        self._keys.raise_()
