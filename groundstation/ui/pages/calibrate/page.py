"""Calibrating the camera from its stream, or from pictures."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QFrame, QStackedWidget

from crackfly.calibration.board import Board
from crackfly.calibration.result import Calibration
from crackfly.calibration.session import SessionStatus
from crackfly.groundstation.ui.look.inputs import AddressField, NumberField
from crackfly.groundstation.ui.look.layout import (
    GAP,
    STRETCH,
    card,
    column,
    form,
    panel,
    row,
    rule,
    scrolling,
)
from crackfly.groundstation.ui.look.widgets import Bar, Button, Checklist, EmptyState, ShortLabel, label
from crackfly.groundstation.ui.pages.calibrate import marks
from crackfly.groundstation.ui.pages.calibrate.result import ResultPanel
from crackfly.groundstation.ui.pages.page import Page
from crackfly.groundstation.ui.state.flight import DECK_HINT, VEHICLE_LANE
from crackfly.groundstation.ui.state.workspace import Workspace
from crackfly.groundstation.ui.views.camera_view import CameraView
from crackfly.groundstation.ui.views.legend import Legend
from crackfly.groundstation.ui.work import tasks
from crackfly.groundstation.ui.work.jobs import Job

STEPS = (
    "Print the chessboard at 100%, and fix it to something flat.",
    "Stand the vehicle on a table, and start the live view.",
    "Hold the board still, 25 to 40 cm from the lens. Then tilt it, and move it to each corner.",
)


class CalibratePage(Page):
    name, symbol, title = "Calibrate", "board", "Calibrate"
    purpose = "Every size on the wall is only as good as the camera's focal length"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.calibration: Calibration | None = None
        self._job: Job | None = None
        self._is_simulated = False
        self._source = self._make_source()
        self.setLayout(
            row(
                card(column(self._source, STRETCH, margins=14), 292),
                self._make_view(),
                self._make_side(),
                gap=GAP,
            )
        )
        self._follow()

    def _make_source(self) -> QFrame:
        self.columns, self.rows = NumberField("across", 3, 50, 0, 1), NumberField("down", 3, 50, 0, 1)
        self.square = NumberField("mm", 1, 1000, 1, 1, scale=1000)
        for field, amount in (
            (self.columns, Board.columns),
            (self.rows, Board.rows),
            (self.square, Board.square_m),
        ):
            field.show_amount(amount)
        self.deck = AddressField(self.workspace.settings, "deck", DECK_HINT)
        files = self.workspace.files
        self.live = Button("Start the live view", self._from_deck, "camera", "primary")
        self.images = Button(
            "Use a folder of pictures…",
            lambda: files.folder("Pictures of the chessboard", self.use_pictures),
            "folder",
        )
        self.simulate = Button("Try a simulated camera", lambda: self._from_stream(None), "play")
        self.chessboard = Button(
            "Save a board to print…",
            lambda: files.new("Save a chessboard", "chessboard.pdf", self._save_board, "PDF (*.pdf)"),
            "save",
        )
        return panel(
            column(
                label("Chessboard", "heading"),
                form({"Inner corners": row(self.columns, self.rows, gap=6), "Square": self.square}, 84),
                self.chessboard,
                label("An ArUco grid or ChArUco board needs no settings.", "small", wrap=True),
                6,
                rule(),
                6,
                label("Camera", "heading"),
                form({"AI deck": self.deck}, 84),
                self.live,
                row(STRETCH, label("or", "small"), STRETCH),
                self.images,
                self.simulate,
            )
        )

    def _make_view(self) -> QFrame:
        self.hint = ShortLabel(role="heading")
        self.view = CameraView("The camera's view", "Waiting for the first frame")
        legend = Legend(
            {"Corners found": marks.FOUND, "View kept": marks.KEPT, "Image covered": marks.COVERED}
        )
        self._stack = QStackedWidget()
        self._stack.addWidget(
            EmptyState(
                "board",
                "No picture yet",
                "The live view shows the corners found, and the parts of the image that they cover.",
            )
        )
        self._stack.addWidget(
            panel(column(self.hint, self.view, row(legend, STRETCH), margins=14, grow=self.view))
        )
        return card(column(self._stack))

    def _make_side(self) -> QFrame:
        self._heading = label(role="heading")
        self._count = label(role="muted")
        self._bar = Bar()
        self.wanted = Checklist()
        self._advice = panel(column(row(self._heading, STRETCH, self._count), self._bar, 2, self.wanted))
        self.result = ResultPanel()
        self.finish = Button("Finish with these views", self._finish)
        self.save = Button(
            "Save, and plan with it…",
            lambda: self.workspace.files.new("Save the camera", "camera.yaml", self._save),
            "save",
            "primary",
        )
        content = scrolling(column(self._advice, self.result, STRETCH, margins=14))
        return card(column(content, column(self.finish, self.save, margins=(14, 0, 14, 14)), gap=0), 320)

    @property
    def _board(self) -> Board:
        return Board(round(self.columns.amount), round(self.rows.amount), self.square.amount)

    def _from_deck(self) -> None:
        if not self.deck.address:
            self.workspace.say("Type the AI deck's address first.", "warning")
            self.deck.setFocus()
        else:
            self.deck.remember()
            self._from_stream(self.deck.address)

    def _from_stream(self, deck: str | None) -> None:
        if self.workspace.is_vehicle_free():
            self._start(
                Job("Calibrating", tasks.calibrate_live, deck, self._board), VEHICLE_LANE, deck is None
            )

    def use_pictures(self, folder: Path) -> None:
        self._start(Job("Calibrating", tasks.calibrate_from_images, [folder], self._board), "pictures", False)

    def _start(self, job: Job, lane: str, is_simulated: bool) -> None:
        self._job, self.calibration, self._is_simulated = job, None, is_simulated
        job.reported.connect(self._show_status)
        job.succeeded.connect(self._show_result)
        job.ended.connect(self._end)
        self.workspace.say("")
        self.view.clear("Waiting for the first frame" if lane == VEHICLE_LANE else "Searching the pictures")
        self.hint.setText("Starting")
        self._follow()
        self.workspace.jobs.add(job, lane)

    def _finish(self) -> None:
        if self._job:
            self._job.order(tasks.FINISH)

    def _show_status(self, status: SessionStatus) -> None:
        self.view.show_frame(status.frame, partial(marks.mark_status, status), live=True)
        self.hint.setText(status.hint)
        self._heading.setText("Still wanted")
        self._count.setText(f"{status.views} kept")
        self._bar.set_share(status.progress)
        self._bar.show()
        self.wanted.set([("muted", "", words.capitalize()) for words in status.wanted])
        self.finish.setEnabled(status.views > 0)

    def _show_result(self, calibration: Calibration) -> None:
        self.calibration, camera = calibration, calibration.camera
        self.view.show_frame(
            np.full((camera.height_px, camera.width_px), 14, np.uint8),
            partial(marks.mark_result, calibration),
        )
        self.hint.setText("Every corner that was used" + ", of the simulated camera" * self._is_simulated)
        self.result.show_result(calibration)

    def _end(self) -> None:
        self._job = None
        self._follow()

    def _follow(self) -> None:
        is_running, has_result = self._job is not None, self.calibration is not None
        self._source.setEnabled(not is_running)
        self._stack.setCurrentIndex(is_running or has_result)
        self._heading.setText("How it goes")
        self._count.clear()
        self._bar.hide()
        self.wanted.set([("muted", "", step) for step in STEPS])
        self._advice.setVisible(not has_result)
        self.result.setVisible(has_result)
        self.finish.setVisible(is_running)
        self.finish.setEnabled(False)
        self.save.setVisible(has_result)
        self.save.relabel("Save…" if self._is_simulated else "Save, and plan with it…", "save")

    def _save(self, path: Path) -> None:
        calibration, is_simulated = self.calibration, self._is_simulated

        def write() -> None:
            from crackfly.calibration.account import save_calibration

            if calibration:
                save_calibration(calibration, path)

        def done(_: None) -> None:
            if calibration and not is_simulated:  # a real vehicle must not fly by a simulated lens
                self.workspace.camera_calibrated.emit(calibration.camera, path.name)
            self.workspace.say(f"Saved {path}." + ("" if is_simulated else " The plan now uses this camera."))

        self.workspace.background.run(write, done)

    def _save_board(self, path: Path) -> None:
        board = self._board

        def write() -> None:
            from crackfly.calibration.printable import write_chessboard

            write_chessboard(path, board)

        advice = "Print it on A4 at 100%, and check that both rulers measure 100 mm."
        self.workspace.background.run(
            write, lambda _: self.workspace.say(f"Saved {path}. {advice}", "accent")
        )
