"""Writes a comparison or a history to a file, whose suffix chooses the format."""

import base64
import json
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

import cv2
import jinja2

from crackfly.base.chart_files import pixels_of, png_of
from crackfly.base.errors import CrackflyError
from crackfly.base.files import refuse_to_overwrite, write_atomically
from crackfly.groundstation.compare import drawing, tables, wording
from crackfly.groundstation.compare.changes import gravest_first
from crackfly.groundstation.compare.comparison import Comparison
from crackfly.groundstation.compare.history import History

MOST_PROFILES = 24
Subject = TypeVar("Subject")


def html_changes(comparison: Comparison) -> bytes:
    """One file with no script. Its radio buttons flick between the visits."""
    measured = [change for change in gravest_first(comparison.changes) if change.stations]
    charts = [
        drawing.draw_changes(comparison),
        *(drawing.draw_visit(comparison, later) for later in (False, True)),
        *(drawing.draw_movement(comparison, change) for change in measured[:MOST_PROFILES]),
    ]
    pictures = [
        base64.b64encode(cv2.imencode(".jpg", each)[1].data).decode() for each in pixels_of(charts, 2.5)
    ]
    template = (files(__package__) / "changes.html.j2").read_text("utf-8")
    page: str = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        wall=comparison.new.register.wall_name,
        summary=wording.summary(comparison),
        cautions=wording.cautions(comparison),
        views=list(zip(("Changes", *wording.visit_names(comparison)), pictures, strict=False)),
        headings=wording.CHANGE_HEADINGS,
        rows=map(wording.change_row, comparison.changes),
        profiles=pictures[3:],
        unshown=len(measured[MOST_PROFILES:]),
        method=wording.METHOD,
    )
    return page.encode(errors="replace")


CHANGE_WRITERS: dict[str, Callable[[Comparison], bytes]] = {
    "html": html_changes,
    "png": lambda comparison: png_of(drawing.draw_changes(comparison)),
    "csv": tables.csv_changes,
    "json": lambda comparison: json.dumps(comparison.values()).encode(),
}
HISTORY_WRITERS: dict[str, Callable[[History], bytes]] = {
    "csv": tables.csv_history,
    "png": lambda history: png_of(drawing.draw_history(history)),
    "json": lambda history: json.dumps(tables.history_values(history)).encode(),
}


def writer_of(path: Path, writers: Mapping[str, Callable[[Subject], bytes]]) -> Callable[[Subject], None]:
    """Refuses a wrong or taken name at once, before the work whose result is to go there."""
    refuse_to_overwrite(path)
    if (content_of := writers.get(path.suffix.lower()[1:])) is None:
        raise CrackflyError(f"Cannot write {path.name}. End its name in .{', .'.join(writers)}.")
    return lambda subject: write_atomically(path, content_of(subject))


def publish_changes(comparison: Comparison) -> Path:
    """Into the later visit's `map/`. Returns the page."""
    for kind in ("png", "csv", "html"):
        path = comparison.new.folder / f"changes.{kind}"
        write_atomically(path, CHANGE_WRITERS[kind](comparison))
    return path


def publish_history(history: History) -> list[Path]:
    """Into the last visit's `map/`."""
    table, chart = (history.maps[-1].folder / f"history.{kind}" for kind in ("csv", "png"))
    write_atomically(table, tables.csv_history(history))
    write_atomically(chart, png_of(drawing.draw_history(history)))
    return [table, chart]
