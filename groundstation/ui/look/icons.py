"""Line icons on a grid of 24, drawn in the theme's colours."""

from functools import cache

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from crackfly.groundstation.ui.look.theme import colour


def _ring(x: float, y: float, radius: float) -> str:
    half = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius} {y}{half} {2 * radius} 0{half} {-2 * radius} 0"


_ROUND = _ring(12, 12, 9)
_ROTORS = "".join(_ring(x, y, 3.4) for x in (6, 18) for y in (6, 18))
PATHS = {
    "start": "M3.5 11.5L12 4l8.5 7.5M6 9.5V20h4.5v-5.5h3V20H18V9.5",
    "building": "M5 20.5V3.5h10v17M15 9h4.5v11.5M2.5 20.5h19M8.5 7.5h3M8.5 11.5h3M8.5 15.5h3",
    "area": "M4 7l9-3.5 7 6-3 10.5-11.5-3z",
    "gauge": "M3 6h18v12H3zM7 9.5v5M11 9.5v5M15.5 9.5v5h1.5v-5z",
    "board": "M4 4h16v16H4zM4 12h16M12 4v16M4 8l4-4M4 12l8-8M8 12l4-4M12 16l4-4M12 20l8-8M16 20l4-4",
    "plan": "M6 19h11a3.5 3.5 0 0 0 0-7H7a3.5 3.5 0 0 1 0-7h13M17.5 2.5L20 5l-2.5 2.5" + _ring(4.5, 19, 1.5),
    "drone": _ROTORS + "M6 6l4 4M18 6l-4 4M6 18l4-4M18 18l-4-4M10 10h4v4h-4z",
    "crack": "M3 4h18v16H3zM13 4l-3 5 4 3.5-3.5 3.5 1 4M14 12.5l3.5 1.5",
    "compare": "M12 2.5v19M9 5H3v14h6M15 5h6v14h-6M7.5 9l-1.5 3 1.5 3M18 8l-1.5 4 1.5 4",
    "export": "M12 15V3.5M7.5 8L12 3.5 16.5 8M4 13v7h16v-7",
    "folder": "M3 5h6l2 2.5h10V19H3z",
    "save": "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
    "camera": "M3 7.5h4L9 5h6l2 2.5h4V19H3z" + _ring(12, 13, 3.2),
    "play": "M7.5 4.5v15L19.5 12z",
    "pause": "M8.5 5v14M15.5 5v14",
    "land": "M12 3.5v12M7 11l5 5 5-5M5 20.5h14",
    "stop": "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM8 12h8",
    "select": "M5.5 3.5l13 8.5-6 1.3-3.3 5.7z",
    "ruler": "M2.5 16L16 2.5 21.5 8 8 21.5zM6.5 12l2 2M9.5 9l2.5 2.5M12.5 6l2 2",
    "draw": "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
    "split": _ring(6, 6.5, 2.6) + _ring(6, 17.5, 2.6) + "M8.2 8L21 17.5M8.2 16L21 6.5",
    "merge": "M3 6h4l5.5 6H21M3 18h4l5.5-6M17.5 8.5L21 12l-3.5 3.5",
    "undo": "M8.5 4.5L4 9l4.5 4.5M4 9h10.5a5.3 5.3 0 0 1 0 10.6H10",
    "redo": "M15.5 4.5L20 9l-4.5 4.5M20 9H9.5a5.3 5.3 0 0 0 0 10.6H14",
    "again": "M19.5 9A8 8 0 1 0 20 13M20 3.5V9h-5.5",
    "fit": "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
    "tick": "M5 12.5l4.5 4.5L19 7",
    "cross": "M6 6l12 12M18 6L6 18",
    "plus": "M12 5v14M5 12h14",
    "back": "M14.5 5.5L8 12l6.5 6.5",
    "onward": "M9.5 5.5L16 12l-6.5 6.5",
    "good": _ROUND + "M8 12.3l2.8 2.8L16 9.5",
    "warning": "M12 3.5L21.5 20h-19zM12 10v4.5M12 17.2v.1",
    "danger": _ROUND + "M9 9l6 6M15 9l-6 6",
    "accent": _ROUND + "M12 11v5.5M12 7.7v.1",
    "muted": _ring(12, 12, 7),
    "theme": _ROUND + "M12 3v18M12 9l4-4M12 14l7.2-7.2M12 19l8.8-8.8",
    "keys": "M2.5 6h19v12h-19zM6.5 10h.1M10.2 10h.1M13.8 10h.1M17.5 10h.1M8 14.3h8",
}


def pixmap(name: str, role: str, size_px: int) -> QPixmap:
    return _drawn(name, colour(role).name(), size_px)


def icon(name: str, role: str = "text", checked_role: str = "accent", size_px: int = 16) -> QIcon:
    result = QIcon(pixmap(name, role, size_px))
    result.addPixmap(pixmap(name, checked_role, size_px), QIcon.Mode.Normal, QIcon.State.On)
    result.addPixmap(pixmap(name, "disabled", size_px), QIcon.Mode.Disabled)
    return result


@cache
def _drawn(name: str, shade: str, size_px: int) -> QPixmap:
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="{PATHS[name]}" fill="none" '
        f'stroke="{shade}" stroke-width="{2 if size_px < 20 else 1.6}" stroke-linecap="round" '
        'stroke-linejoin="round"/></svg>'
    )
    picture = QPixmap(2 * size_px, 2 * size_px)  # sharp on dense screens too
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    picture.setDevicePixelRatio(2)
    return picture
