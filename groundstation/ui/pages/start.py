"""The Start page: four ways in, and the folders opened last."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtSvgWidgets import QSvgWidget
from PySide6.QtWidgets import QFrame, QWidget

from crackfly.groundstation.ui.look.layout import GAP, STRETCH, card, clear, column, panel, row, rule
from crackfly.groundstation.ui.look.theme import HERE, current_theme, filled_in
from crackfly.groundstation.ui.look.widgets import Button, ShortLabel, Symbol, grid_of, label, short_path
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.workspace import Workspace

RECENT_SHOWN = 4
WIDEST_PX = 1100


class StartPage(Page):
    name, symbol, title, purpose = "Start", "start", "crackfly", "Ground station"

    def __init__(
        self, workspace: Workspace, simulate: Callable[[], None], connect: Callable[[], None]
    ) -> None:
        super().__init__(workspace)
        self.simulate = Button("Fly a simulated wall", simulate, "play", "primary")
        self.connect_drone = Button("Connect a drone", connect)
        self.import_photographs = Button("Import photographs", partial(workspace.go, "Photos"))
        self.open = Button("Open a folder…", workspace.ask_for_inspection)
        ways = [
            _way(
                "play",
                "Try it",
                "Watch a virtual Crazyflie survey a generated wall, and review its map. No hardware needed.",
                self.simulate,
            ),
            _way(
                "drone",
                "Inspect a wall",
                "Check your Crazyflie, its AI deck and the base stations, and fly a plan of your wall.",
                self.connect_drone,
            ),
            _way(
                "camera",
                "Use a camera",
                "Map a wall from hand-held photographs or a video, scaled by markers or a ruler.",
                self.import_photographs,
            ),
            _way(
                "folder",
                "Carry on",
                "Map, review and report on a project, or on one inspection from any drone.",
                self.open,
            ),
        ]
        self._recent, self._picture = column(gap=0), QSvgWidget()
        self._picture.setFixedSize(400, 176)
        words = column(
            STRETCH,
            label("From a wall to a crack map", "hero"),
            label(
                "Plan a flight, watch it, and get the length and width of every crack in millimetres, "
                "each with the frames that it was measured in.",
                "lead",
                wrap=True,
            ),
            STRETCH,
        )
        recent = card(
            column(label("Recent projects and inspections", "heading"), self._recent, margins=(18, 14, 12, 8))
        )
        content = panel(
            column(row(words, 60, self._picture, grow=words), 8, grid_of(ways, 4, GAP), recent, gap=GAP)
        )
        content.setMaximumWidth(WIDEST_PX)
        self.setLayout(column(STRETCH, row(content), STRETCH, STRETCH, gap=0))

    def restyle(self) -> None:
        self._picture.load(filled_in(HERE / "survey.svg", current_theme()).encode())

    def showEvent(self, event: QShowEvent) -> None:
        clear(self._recent)
        folders = [folder for folder in self.workspace.recent if os.path.isdir(folder)]  # noqa: PTH112 (pathlib raises)
        lines = [self._line(folder) for folder in folders[:RECENT_SHOWN]]
        for line in lines or [
            panel(
                row(label("Those that you fly or open will be listed here.", "muted"), margins=(0, 0, 0, 8))
            )
        ]:
            self._recent.addWidget(line)

    def _line(self, folder: Path) -> QWidget:
        opener = Button("Open", partial(self.workspace.open_folder, folder), role="quiet")
        names = ShortLabel(folder.name, "strong"), ShortLabel(short_path(folder.parent), "muted")
        return panel(
            column(rule(), row(Symbol("crack"), *names, STRETCH, opener, gap=10, margins=(0, 2, 0, 2)), gap=0)
        )


def _way(symbol: str, heading: str, words: str, button: Button) -> QFrame:
    advice = label(words, "muted", wrap=True)
    advice.setAlignment(Qt.AlignmentFlag.AlignTop)
    top = row(Symbol(symbol, "accent", 24), label(heading, "heading"), STRETCH, gap=10)
    return card(column(top, advice, 4, row(button, STRETCH), margins=18, grow=advice))
