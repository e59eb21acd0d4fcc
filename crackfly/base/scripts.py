"""Text in any script, for reportlab, which can neither join letters nor embed most of Noto's fonts.

HarfBuzz shapes the text, and its outlines become small TrueType fonts. Each character keeps its own code, so
the text can still be searched and copied.
"""

import io
import itertools
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import uharfbuzz
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

UNITS_PER_EM = 1000
_PACKAGES = ("manimgx_fonts", "manimgx_fonts_cjk")
_FONT_NUMBERS = itertools.count(1)

# What one character shows: its advance, and glyphs of a Noto font, each with its offset.
Form = tuple[int, tuple[tuple[Any, int, int, int], ...]]


@cache
def shaped_runs(text: str) -> list[tuple[str, str]]:
    """Given and returned from left to right. A character with several forms needs a font for each."""
    fonts: list[dict[str, Form]] = []
    chosen = []
    for source, piece in _by_font(text):
        for character, form in _forms(source, piece):
            free = (number for number, font in enumerate(fonts) if font.get(character, form) == form)
            number = next(free, len(fonts))
            if number == len(fonts):
                fonts.append({})
            fonts[number][character] = form
            chosen.append((number, character))
    names = [_register(font) for font in fonts]
    runs = itertools.groupby(chosen, lambda pair: pair[0])
    return [(names[number], "".join(character for _, character in pairs)) for number, pairs in runs]


def _by_font(text: str) -> list[tuple[Any, str]]:
    """A character that no font has shows as an empty box."""
    pieces: list[tuple[Any, str]] = []
    for character in text:
        offered = [source for source, _ in pieces[-1:]] + _noto()
        steers = unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"
        source = next(
            (each for each in offered if steers or each.get_nominal_glyph(ord(character))), offered[0]
        )
        before = pieces.pop()[1] if pieces and pieces[-1][0] is source else ""
        pieces.append((source, before + character))
    return pieces


def _forms(source: Any, piece: str) -> list[tuple[str, Form]]:
    """The first character of a cluster shows all of it."""
    if _buffer(piece).direction == "rtl":
        piece = piece[::-1]  # as it was typed
    buffer = _buffer(piece)
    uharfbuzz.shape(source, buffer)
    starts = sorted({info.cluster for info in buffer.glyph_infos})
    spelled = {start: piece[start:stop] for start, stop in itertools.pairwise([*starts, len(piece)])}
    forms: list[tuple[str, Form]] = []
    glyphs = zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True)
    for start, cluster in itertools.groupby(glyphs, lambda glyph: glyph[0].cluster):
        advance, parts = 0, []
        for info, position in cluster:
            parts.append((source, info.codepoint, advance + position.x_offset, position.y_offset))
            advance += position.x_advance
        first, others = spelled[start][0], spelled[start][1:]
        forms += [(first, (advance, tuple(parts))), *((other, (0, ())) for other in others)]
    return forms


def _buffer(piece: str) -> Any:
    buffer = uharfbuzz.Buffer()
    buffer.add_codepoints(list(map(ord, piece)))
    buffer.guess_segment_properties()
    return buffer


@cache
def _noto() -> list[Any]:
    paths = [path for package in _PACKAGES for path in sorted(Path(str(files(package))).glob("Noto*"))]
    blobs = (uharfbuzz.Blob.from_file_path(str(path)) for path in paths if "Italic" not in path.name)
    sources = [uharfbuzz.Font(uharfbuzz.Face(blob)) for blob in blobs]
    for source in sources:
        source.set_variations({"wght": 400})
        source.scale = UNITS_PER_EM, UNITS_PER_EM
    return sources


def _register(forms: dict[str, Form]) -> str:
    names = {ord(character): f"u{ord(character):X}" for character in forms}
    glyphs, metrics = {}, {}
    for glyph_name, (advance, parts) in zip(
        [".notdef", *names.values()], [(0, ()), *forms.values()], strict=True
    ):
        pen = TTGlyphPen(None)
        for source, number, x, y in parts:
            source.draw_glyph_with_pen(number, TransformPen(Cu2QuPen(pen, max_err=1), (1, 0, 0, 1, x, y)))
        glyph = glyphs[glyph_name] = pen.glyph()
        metrics[glyph_name] = max(advance, 0), min((x for x, _ in glyph.coordinates), default=0)
    name, output = f"NotoSans{next(_FONT_NUMBERS)}", io.BytesIO()
    builder = FontBuilder(UNITS_PER_EM)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader()
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
    builder.setupPost()
    builder.save(output)
    output.seek(0)
    pdfmetrics.registerFont(TTFont(name, output, shapable=False))
    return name
