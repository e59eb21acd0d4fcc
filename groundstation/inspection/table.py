"""The cells of `poses.csv`, however a spreadsheet or a person laid them out."""

import csv
import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_LINES_ABOVE_HEADER = 50

QUATERNION = ("qx", "qy", "qz", "qw")
ANGLES = ("roll", "pitch", "yaw")
_COLUMNS = ("file", "time", "x", "y", "z", *QUATERNION, *ANGLES, "trusted", "sortie")
_OTHER_NAMES = {"filename": "file", "image": "file", "frame": "file", "t": "time", "timestamp": "time"}
_TITLE = re.compile(r"(?:stateestimate|position|pos)?([a-z]+?)(mm|cm|m|ms|s|degrees|deg|radians|rad)?")


@dataclass(frozen=True)
class CsvColumn:
    place: int
    title: str
    unit: str  # as the title gives it, or empty


@dataclass(frozen=True)
class CsvRow:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class CsvTable:
    path: Path
    columns: dict[str, CsvColumn]
    rows: list[CsvRow]


def read_table(path: Path) -> CsvTable:
    text = read_bytes(path, MAX_BYTES).decode("utf-8-sig", errors="replace")
    lines = io.StringIO(text, newline=None).readlines()
    try:
        above, separator, titles = _find_header(lines, path)
        columns = _columns(titles)
        _check_columns(columns, titles, path)
        reader = csv.reader(lines[above + 1 :], delimiter=separator, skipinitialspace=True)
        rows = []
        for cells in reader:
            line = above + 1 + reader.line_num
            if any(cell.strip() for cell in cells[len(titles) :]):
                raise CrackflyError(
                    f"{path}, line {line} has more cells than the header. "
                    "If its numbers have decimal commas, separate the columns with semicolons."
                )
            named = {name: "".join(cells[at.place : at.place + 1]).strip() for name, at in columns.items()}
            if any(named.values()) and cells != titles and not cells[0].startswith("#"):
                rows.append(CsvRow(line, named))
            if len(rows) > MAX_ROWS:
                raise CrackflyError(
                    f"{path} lists more than the limit of {MAX_ROWS:,} frames. Split the wall."
                )
    except csv.Error as error:
        raise CrackflyError(f"{path} is not a CSV table: {error}. Check its quotation marks.") from error
    if rows and not any(re.search(r"\d", cell) for cell in rows[0].cells.values()):
        units = rows.pop(0).cells
        columns = {
            name: replace(at, unit=at.unit or _name_and_unit(name + units[name])[1])
            for name, at in columns.items()
        }
    return CsvTable(path, columns, rows)


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The line and the separator that give the most known titles."""
    readings = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        for number, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER])
        for separator in ",;\t| "
    ]
    best = max(readings, key=lambda reading: len(_columns(reading[2])), default=None)
    if best is None or len(_columns(best[2])) < 3:
        raise CrackflyError(
            f"{path} has no header row. Save it as CSV in UTF-8, headed file,time,x,y,z,qx,qy,qz,qw."
        )
    return best


def _columns(titles: list[str]) -> dict[str, CsvColumn]:
    columns: dict[str, CsvColumn] = {}
    for place, title in enumerate(titles):
        name, unit = _name_and_unit(title)
        if name in _COLUMNS:
            columns.setdefault(name, CsvColumn(place, title, unit))
    for place, title in enumerate(titles):
        name, unit = _name_and_unit(title)
        if name in _OTHER_NAMES:
            columns.setdefault(_OTHER_NAMES[name], CsvColumn(place, title, unit))
    return columns


def _name_and_unit(title: str) -> tuple[str, str]:
    match = _TITLE.fullmatch(re.sub(r"[\W_]", "", title[:80].lower().replace("°", "deg")))
    return (match[1], (match[2] or "")[:3]) if match else ("", "")


def _check_columns(columns: dict[str, CsvColumn], titles: list[str], path: Path) -> None:
    names = [_name_and_unit(title)[0] for title in titles]
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise CrackflyError(f"{path} has two columns named '{name}'. Keep one.")
    rotation = ANGLES if "qw" not in columns and columns.keys() & ANGLES else QUATERNION
    missing = [name for name in ("file", "x", "y", "z", *rotation) if name not in columns]
    if missing:
        raise CrackflyError(
            f"{path} has no column {', '.join(missing)}. "
            "It needs file, time, x, y, z, and either qx, qy, qz, qw or roll, pitch, yaw."
        )
