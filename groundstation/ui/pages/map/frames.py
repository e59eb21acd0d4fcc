"""The frames that a crack was measured in: small in a strip, and one at a time in a window."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QDialog, QWidget

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.mapping.result.register import Crack
from crackfly.groundstation.ui.look.layout import STRETCH, column, row
from crackfly.groundstation.ui.look.widgets import Button, ShortLabel, check_box, set_tip
from crackfly.groundstation.ui.views.camera_view import CameraView, brightened
from crackfly.groundstation.ui.views.sheet import HIGHLIGHT, Sheet, image_of
from crackfly.groundstation.ui.work.jobs import Background

if TYPE_CHECKING:
    from crackfly.groundstation.review.evidence import Evidence, SourceFrame

THUMBNAILS, THUMBNAIL_PX, MOST_FRAMES = 5, QSize(68, 51), 12


class FrameViewer(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._frames: list[SourceFrame] = []
        self._index = 0
        self.view = CameraView("A source frame")
        self.caption = ShortLabel()
        self._marked = check_box("Centreline", checked=True)
        steps = []
        for symbol, tip, key, step in (("back", "Previous", "Left", -1), ("onward", "Next", "Right", 1)):
            steps.append(Button("", partial(self._step, step), symbol, tip=tip))
            steps[-1].setShortcut(key)
        self._marked.toggled.connect(lambda: self._step(0))
        self.setLayout(
            column(self.view, row(*steps, self.caption, STRETCH, self._marked), margins=12, grow=self.view)
        )
        self.setWindowTitle("Source frames")
        self.resize(720, 590)

    def browse(self, frames: "list[SourceFrame]", index: int) -> None:
        self._frames, self._index = frames, index
        self._step(0)
        self.show()
        self.raise_()

    def _step(self, step: int) -> None:
        self._index = (self._index + step) % len(self._frames)
        frame = self._frames[self._index]
        self.caption.setText(f"{frame.file}, {self._index + 1} of the best {len(self._frames)}")
        self.view.show_frame(frame.pixels, partial(_mark, frame) if self._marked.isChecked() else None)


class FrameStrip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.frames: list[SourceFrame] = []
        self.viewer = FrameViewer(self)
        self._reader = Background(self)
        self._absent = ShortLabel(role="small")
        self.buttons = [
            Button("", partial(self._browse, index), role="thumbnail") for index in range(THUMBNAILS)
        ]
        for button in self.buttons:
            button.setIconSize(THUMBNAIL_PX)
        self.setLayout(row(*self.buttons, self._absent, STRETCH, gap=4))
        self.setFixedHeight(THUMBNAIL_PX.height() + 4)
        self.forget()

    def forget(self) -> None:
        """A new map places its frames anew."""
        self._evidence: Callable[[Path], Evidence] = lru_cache(1)(_open_evidence)
        self._crack: Crack | None = None

    def show_crack(self, inspection: Path, crack: Crack) -> None:
        def read() -> "list[SourceFrame] | str":
            try:
                return self._evidence(inspection).frames_of(crack, MOST_FRAMES)
            except CrackflyError:
                return "The source frames are not in this folder."

        if self._crack is None or self._crack.paths is not crack.paths:
            self._crack = crack
            self._show("")
            self._reader.run_latest(read, self._show)

    def _show(self, frames: "list[SourceFrame] | str") -> None:
        self.frames = [] if isinstance(frames, str) else frames
        self._absent.setText(frames if isinstance(frames, str) else "")
        for index, button in enumerate(self.buttons):
            button.setVisible(index < len(self.frames))
        for button, frame in zip(self.buttons, self.frames, strict=False):
            picture = image_of(brightened(frame.pixels)).scaled(
                THUMBNAIL_PX * 2,
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            button.setIcon(QIcon(QPixmap.fromImage(picture)))
            button.setAccessibleName(frame.file)
            set_tip(button, frame.file)

    def _browse(self, index: int) -> None:
        self.viewer.browse(self.frames, index)


def _open_evidence(inspection: Path) -> "Evidence":
    from crackfly.groundstation.review.evidence import Evidence  # it brings the whole of mapping with it

    return Evidence(inspection)


def _mark(frame: "SourceFrame", sheet: Sheet) -> None:
    for path in frame.paths_px:
        sheet.line(path, HIGHLIGHT, 1.2)
