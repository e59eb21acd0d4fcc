"""Opens the ground station."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings, QStandardPaths, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.ui.work.channel import sentence_for

if TYPE_CHECKING:
    from crackfly.groundstation.rehearsal.demo import Demo

_LAST_RESORT = "minimal"  # a platform that always starts, and shows nothing
_X_LIBRARIES = "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
_WITHOUT = "The other commands work without one."


def run(inspection: Path | None = None, demo: "Demo | None" = None) -> int:
    """With a demo, `inspection` is the new folder that it is flown into. Returns once the window closes."""
    application = start_application()
    from crackfly.groundstation.ui.window import MainWindow

    settings = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "crackfly", "ground-station")
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    window = MainWindow(settings, Path(documents) / "crackfly")
    sys.excepthook = lambda kind, error, trace: window.workspace.complain(sentence_for(error))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: QTimer.singleShot(0, window.close))
    waking = QTimer(window, interval=200)  # Python handles signals only while it runs
    waking.timeout.connect(lambda: None)
    waking.start()
    window.show()
    if demo:
        window.fly.fly_demo(demo, inspection and inspection.absolute())
    elif inspection:
        window.workspace.open_folder(inspection)
    return application.exec()


def start_application() -> QApplication:
    # The window's thread takes the interpreter's lock hundreds of times for one picture.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(50_000)  # a large map is a million objects, and sweeping them would stall it
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    platforms = os.environ.get("QT_QPA_PLATFORM") or _usual_platforms()
    complaints: list[str] = []
    qInstallMessageHandler(lambda kind, context, words: complaints.append(words))
    # Qt aborts the process if no platform starts.
    application = QApplication(["crackfly", "-platform", f"{platforms};{_LAST_RESORT}"])
    qInstallMessageHandler(None)
    if application.platformName() == _LAST_RESORT != platforms:
        raise CrackflyError(_why_no_screen(platforms, " ".join(complaints)))
    return application


def _usual_platforms() -> str:
    if native := {"win32": "windows", "darwin": "cocoa"}.get(sys.platform):
        return native
    offered = [
        name
        for name, variable in (("wayland", "WAYLAND_DISPLAY"), ("xcb", "DISPLAY"))
        if os.environ.get(variable)
    ]
    if not offered:
        raise CrackflyError(f"The ground station needs a screen, and there is none. {_WITHOUT}")
    return ";".join(offered)


def _why_no_screen(platforms: str, complaints: str) -> str:
    if "could not connect" in complaints:
        return f"The ground station cannot reach the screen '{os.environ.get('DISPLAY', '')}'. {_WITHOUT}"
    advice = f" On Debian or Ubuntu: sudo apt install {_X_LIBRARIES}"
    return f"The ground station cannot open a screen with Qt's '{platforms}'." + (
        advice if "xcb" in platforms else ""
    )
