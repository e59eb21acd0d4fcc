"""When and how an inspection's frames were taken."""

import datetime
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MAX_LOG_BYTES = 10_000_000
_SIGNS = {"frames", "poses.csv", "flight.json", "photographs.json"}


@dataclass(frozen=True)
class Visit:
    date: datetime.date | None
    simulated: bool
    hand_held: bool


def is_inspection(folder: Path) -> bool:
    names = {entry.name.lower() for entry in folder.iterdir()} if folder.is_dir() else set()
    return bool(names & _SIGNS) or (folder / "map" / "found.json").exists()


def read_visit(inspection: Path) -> Visit:
    """A date in the folder's name comes first, so that renaming it corrects a camera's clock."""
    flight, photographs = _log(inspection / "flight.json"), _log(inspection / "photographs.json")
    claims = inspection.resolve().name, flight.get("started"), photographs.get("taken")
    date = next(filter(None, (_date_in(str(claim)) for claim in claims)), None)
    # Release 0.1 kept no such flag, but its window named the folders of rehearsals.
    is_named_so = flight.get("simulated") is None and inspection.resolve().name.startswith("simulated-")
    return Visit(
        date, True in (flight.get("simulated"), photographs.get("simulated"), is_named_so), bool(photographs)
    )


def visit_date(inspection: Path) -> datetime.date | None:
    return read_visit(inspection).date


def _log(path: Path) -> dict[str, Any]:
    """A damaged or foreign log must not stop a map, but still gives a rehearsal away."""
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        content = file.read(MAX_LOG_BYTES)
    with suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(content), dict):
            return values
    return {"simulated": bool(re.search(rb'"simulated"\s*:\s*true', content))}


def _date_in(text: str) -> datetime.date | None:
    if match := re.search(r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(\d\d)\2(\d\d)(?!\d)", text):
        with suppress(ValueError):
            return datetime.date(*map(int, match.group(1, 3, 4)))
    return None
