"""Asking for files and folders, without ever standing between the user and a flying vehicle."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

YAML = "YAML (*.yaml *.yml);;All files (*)"
IMAGES = "Images (*.png *.jpg *.jpeg *.heic *.tif *.tiff *.webp *.bmp);;All files (*)"
Then = Callable[[Path], object]


def file_stem(words: str) -> str:
    """Less what some system forbids in a file's name."""
    return " ".join(re.sub(r'[<>:"/\\|?*\x00-\x1f]', " ", words).split())[:150].lstrip(".")


class FileDialogs(QObject):
    """The system's dialogs block the window and take its keys. Qt's own, used in flight, does neither."""

    def __init__(self, window: QWidget, settings: QSettings, is_flying: Callable[[], bool]) -> None:
        super().__init__(window)
        self._window, self._settings, self._is_flying = window, settings, is_flying

    def folder(self, title: str, then: Then) -> None:
        dialog = self._dialog(title, then, QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
        dialog.show()

    def existing(self, title: str, then: Then, kinds: str = YAML) -> None:
        self._dialog(title, then, QFileDialog.FileMode.ExistingFile, kinds).show()

    def new(self, title: str, name: str, then: Then, kinds: str = YAML) -> None:
        """It does not offer to replace a file, since no action would."""
        dialog = self._dialog(title, then, QFileDialog.FileMode.AnyFile, kinds)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
        dialog.setDefaultSuffix(Path(name).suffix)
        dialog.filterSelected.connect(partial(_follow_filter, dialog))
        dialog.selectFile(name)
        dialog.show()

    def _dialog(self, title: str, then: Then, mode: QFileDialog.FileMode, kinds: str = "") -> QFileDialog:
        dialog = QFileDialog(self._window, title, str(self._settings.value("last-folder", "")), kinds)
        if self._is_flying():
            dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
            dialog.setOption(QFileDialog.Option.ReadOnly)  # deleting a file would ask, in a modal box
        else:
            dialog.setWindowModality(Qt.WindowModality.WindowModal)
        dialog.setFileMode(mode)
        dialog.finished.connect(dialog.deleteLater)
        dialog.fileSelected.connect(lambda name: self._chosen(Path(name), then))
        return dialog

    def _chosen(self, path: Path, then: Then) -> None:
        self._settings.setValue("last-folder", str(path.parent))
        then(path)


def _follow_filter(dialog: QFileDialog, kind: str) -> None:
    if suffix := re.search(r"\*\.(\w+)", kind):
        dialog.setDefaultSuffix(suffix[1])
