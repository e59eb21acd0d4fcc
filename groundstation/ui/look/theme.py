"""The light and the dark theme. Their hues are Okabe and Ito's, and no state is told by colour alone."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from crackfly.base.fonts import font_file

HERE = Path(__file__).parent
TEXT_PX = 13


@dataclass(frozen=True)
class Theme:
    name: str
    window: str
    surface: str
    raised: str
    canvas: str
    border: str
    outline: str  # of controls
    text: str
    muted: str
    disabled: str
    accent: str  # for text and lines
    accent_fill: str  # under white text
    accent_soft: str
    good: str
    good_soft: str
    warning: str
    warning_soft: str
    danger: str
    danger_fill: str
    danger_soft: str
    rail: str


LIGHT = Theme(
    name="light",
    window="#f1f3f6",
    surface="#ffffff",
    raised="#f4f6f8",
    canvas="#e9ecf0",
    border="#dde2e8",
    outline="#c3cbd4",
    text="#1c2128",
    muted="#5a6470",
    disabled="#a2abb5",
    accent="#0069a5",
    accent_fill="#0072b2",
    accent_soft="#e0eff8",
    good="#00734f",
    good_soft="#dff3eb",
    warning="#8a5a00",
    warning_soft="#fdf1d3",
    danger="#b83500",
    danger_fill="#cc3311",
    danger_soft="#fde7de",
    rail="#182430",
)
DARK = Theme(
    name="dark",
    window="#14181d",
    surface="#1d232a",
    raised="#272f38",
    canvas="#12161a",
    border="#2e3741",
    outline="#43505d",
    text="#e6eaee",
    muted="#9ba7b3",
    disabled="#5d6874",
    accent="#56b4e9",
    accent_fill="#1678b8",
    accent_soft="#1a3548",
    good="#45cfa0",
    good_soft="#16362d",
    warning="#f0b73e",
    warning_soft="#3b3016",
    danger="#ff906b",
    danger_fill="#d13b19",
    danger_soft="#42241b",
    rail="#0d1014",
)
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}

_current = LIGHT


def current_theme() -> Theme:
    return _current


def colour(role: str, alpha: float = 1.0) -> QColor:
    """`role` is a field of the current theme, or any colour that Qt can name."""
    result = QColor(getattr(_current, role, role))
    result.setAlphaF(alpha * result.alphaF())
    return result


def apply_theme(window: QWidget, theme: Theme) -> None:
    """Widgets that paint for themselves have a `restyle` method."""
    global _current
    _current = theme
    QApplication.setPalette(_palette())
    window.setStyleSheet(filled_in(HERE / "style.qss", theme))
    for widget in window.findChildren(QWidget):
        if hasattr(type(widget), "restyle"):
            widget.restyle()  # type: ignore[attr-defined]


def filled_in(template: Path, theme: Theme) -> str:
    return Template(template.read_text(encoding="utf-8")).substitute(asdict(theme), here=HERE.as_posix())


def font(size_px: int = TEXT_PX, bold: bool = False) -> QFont:
    result = QFont("Roboto")
    result.setPixelSize(size_px)
    result.setWeight(QFont.Weight.Medium if bold else QFont.Weight.Normal)
    result.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    result.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return result


@cache
def prepare_application() -> None:
    """Before any widget is made."""
    for weight in ("Regular", "Medium", "Bold"):
        QFontDatabase.addApplicationFont(font_file(weight))
    QApplication.setStyle("Fusion")
    QApplication.setFont(font())


def _palette() -> QPalette:
    palette, role = QPalette(colour("raised"), colour("window")), QPalette.ColorRole
    for name, parts in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        "surface": (role.Base, role.ToolTipBase),
        "raised": (role.AlternateBase,),
        "accent_fill": (role.Highlight, role.Accent),
        "white": (role.HighlightedText,),
        "disabled": (role.PlaceholderText,),
    }.items():
        for part in parts:
            palette.setColor(part, colour(name))
    return palette
