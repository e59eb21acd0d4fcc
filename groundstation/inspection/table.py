"""The cells of `poses.csv`, however a spreadsheet or a person laid them out."""

import csv
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from crackfly.base.errors import CrackflyError
from crackfly.base.files import reading
from crackfly.groundstation.inspection.columns import CsvColumn, find_columns, known_titles, unit_in

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_LINE_CHARACTERS = 20_000
MAX_LINES_ABOVE_HEADER = 50

_TUM_TITLES = ["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"]
_TUM_ROW = re.compile(r"(?:[-+]?[\d.]+(?:e[-+]?\d+)?(?:\s+|,\s*)){8}", re.IGNORECASE)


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
    lines = _read_lines(path)
    try:
        above, separator, titles = _find_header(lines, path)
        columns = find_columns(titles, path)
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
                raise _too_many(path)
    except csv.Error as error:
        raise CrackflyError(f"{path} is not a CSV table: {error}. Check its quotation marks.") from error
    if rows and not any(re.search(r"\d", cell) for cell in rows[0].cells.values()):
        units = rows.pop(0).cells
        columns = {name: replace(at, unit=at.unit or unit_in(units[name])) for name, at in columns.items()}
    return CsvTable(path, columns, rows)


def _read_lines(path: Path) -> list[str]:
    """Gives up at the first sign of too much, so that a refusal takes little memory."""
    lines, filled = [], 0
    with reading(path, MAX_BYTES), path.open(encoding="utf-8-sig", errors="replace") as file:
        for line in iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), ""):
            if len(line) > MAX_LINE_CHARACTERS:
                raise CrackflyError(
                    f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters."
                )
            lines.append(line)
            filled += bool(line.strip(",;\t \n"))
            if filled > MAX_ROWS + 2 * MAX_LINES_ABOVE_HEADER or len(lines) > 10 * MAX_ROWS:
                raise _too_many(path)
    return lines


def _too_many(path: Path) -> CrackflyError:
    return CrackflyError(f"{path} lists more than the limit of {MAX_ROWS:,} frames. Split the wall.")


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The line and the separator that give the most known titles."""
    top = list(enumerate(lines[:MAX_LINES_ABOVE_HEADER]))
    readings = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        for number, line in top
        for separator in ",;\t| "
    ]
    best = max(readings, key=lambda reading: known_titles(reading[2]), default=None)
    titled = best if best and known_titles(best[2]) >= 3 else None
    # Between spaces, the mark that makes the header a comment would count as a column.
    titles = titled[2][(titled[1], titled[2][0]) == (" ", "#") :] if titled else _TUM_TITLES
    # A TUM trajectory needs no header, and one in a comment may have another separator than the rows.
    first = next(((number, line) for number, line in top if line.strip() and not line.startswith("#")), None)
    if first and _TUM_ROW.fullmatch(first[1].lstrip() + " ") and not (titled and titled[0] > first[0]):
        return first[0] - 1, next((each for each in ",\t" if each in first[1]), " "), titles
    if titled:
        return titled[0], titled[1], titles
    raise CrackflyError(
        f"{path} has no header row. Save it as CSV in UTF-8, headed file,time,x,y,z,qx,qy,qz,qw."
    )
