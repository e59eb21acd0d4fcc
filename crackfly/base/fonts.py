"""The fonts that documents embed: Roboto, and Noto for every script that it lacks."""

import itertools
import unicodedata
from functools import cache
from importlib.resources import files

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont


def font_file(weight: str) -> str:
    return str(files("font_roboto") / "files" / f"Roboto-{weight}.ttf")


def roboto(bold: bool = False) -> str:
    """Its name in reportlab."""
    return _registered("Medium" if bold else "Regular")


@cache
def _registered(weight: str) -> str:
    pdfmetrics.registerFont(TTFont(weight, font_file(weight), shapable=False))
    return weight


def runs_of(line: str, bold: bool = False) -> list[tuple[str, str]]:
    """The line in pieces from left to right, each behind the name of a font that can show it."""
    usual, line = roboto(bold), unicodedata.normalize("NFC", line)
    known = pdfmetrics.getFont(usual).face.charToGlyph
    if line.isascii() and line.isprintable():
        return [(usual, line)]
    if runs_leftward(line):
        from bidi import get_display

        line = str(get_display(line))
    visible = (character for character in line if unicodedata.category(character) not in ("Cc", "Cs"))
    runs = []
    for is_known, characters in itertools.groupby(visible, lambda character: ord(character) in known):
        if is_known:
            runs.append((usual, "".join(characters)))
        else:
            from crackfly.base.scripts import shaped_runs

            runs += shaped_runs("".join(characters))
    return runs


def runs_leftward(text: str) -> bool:
    """Anywhere in it."""
    return not text.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)


def width_of(line: str, size_pt: float, bold: bool = False) -> float:
    return sum(float(pdfmetrics.stringWidth(piece, font, size_pt)) for font, piece in runs_of(line, bold))
