"""The PDF's type: its styles, and plain text as paragraphs in whatever fonts it needs."""

from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus
from reportlab.lib.enums import TA_RIGHT
from reportlab.lib.styles import ParagraphStyle

from crackfly.base.charts import FAINT, INK, paint
from crackfly.base.fonts import roboto, runs_leftward, runs_of, width_of

ACCENT, TINT = paint("#0b4f79"), paint("#f3f5f7")


def style(size_pt: float, bold: bool = False, **more: Any) -> Any:
    usual = {"fontName": roboto(bold), "bulletFontName": roboto(), "textColor": paint(INK)}
    return ParagraphStyle("", **usual | {"fontSize": size_pt, "leading": 1.36 * size_pt} | more)


BODY = style(9.5, spaceBefore=4, spaceAfter=3)
LEAD = style(10.5, spaceBefore=6, spaceAfter=6)
ASIDE = style(8.5, textColor=paint(FAINT), spaceBefore=2, spaceAfter=6)
BULLET = style(9.5, leftIndent=11, spaceAfter=2.5)
CELL = style(8.2)
LABEL = style(7.5, textColor=paint(FAINT))
STRONG = style(10.5, bold=True)
RIGHT = style(8.8, alignment=TA_RIGHT)
FIGURE = style(13, bold=True)
HEADING = style(11, bold=True, textColor=ACCENT, spaceBefore=12, spaceAfter=4)
TITLE = style(18, bold=True, textColor=ACCENT)


def paragraph(text: str, look: Any = BODY, link: str | None = None, bullet: str | None = None) -> Any:
    if runs_leftward(text):
        return _LeftwardParagraph(text, look, bullet)
    markup = _markup(text.splitlines(), look)
    return platypus.Paragraph(f'<a href="#{link}">{markup}</a>' if link else markup, look, bullet)


def _markup(lines: list[str], look: Any) -> str:
    is_bold = look.fontName == roboto(bold=True)
    return "<br/>".join(
        "".join(
            escape(piece) if font == look.fontName else f'<font name="{font}">{escape(piece)}</font>'
            for font, piece in runs_of(line.expandtabs(1), is_bold)
        )
        for line in lines
    )


class _LeftwardParagraph(platypus.Flowable):  # type: ignore[misc]
    """Text that runs from right to left must be broken into lines before each is turned round."""

    def __init__(self, text: str, look: Any, bullet: str | None) -> None:
        super().__init__()
        self._text, self.style, self._bullet = text, look, bullet

    def wrap(self, width_pt: float, height_pt: float) -> Any:
        lines = []
        for typed in self._text.splitlines():
            lines.append("")
            for word in typed.split():
                longer = f"{lines[-1]} {word}".strip()
                fits = width_of(longer, self.style.fontSize, bold=True) < width_pt - self.style.leftIndent
                lines[-1:] = [longer] if fits or not lines[-1] else [lines[-1], word]
        self._lines = platypus.Paragraph(_markup(lines, self.style), self.style, self._bullet)
        self.width, self.height = self._lines.wrap(width_pt, height_pt)
        return self.width, self.height

    def split(self, width_pt: float, height_pt: float) -> Any:
        return self._lines.split(width_pt, height_pt)

    def draw(self) -> None:
        self._lines.drawOn(self.canv, 0, 0)
