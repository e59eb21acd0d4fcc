"""How far each wall of a project has come."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from crackfly.base.errors import CrackflyError
from crackfly.groundstation.inspection.project import visits_of, walls_of
from crackfly.groundstation.inspection.visit import Visit, is_inspection, read_visit
from crackfly.groundstation.mapping.result.recipe import FOUND_NAME, has_map, is_mapped
from crackfly.groundstation.reports.standing import STANDING_NAME, Standing, standing_of
from crackfly.groundstation.review.edits import FILE_NAME
from crackfly.groundstation.review.session import Review


@dataclass(frozen=True)
class WallState:
    folder: Path
    visits: dict[Path, Visit]  # oldest first
    words: str
    needs_work: bool
    standing: Standing | None = None  # of the latest visit, if its map is up to date
    trouble: str = ""


def wall_states(project: Path) -> list[WallState]:
    """It maps nothing. Trouble with one wall is that wall's state."""
    states = []
    for wall in walls_of(project):
        try:
            states.append(_state(wall))
        except (CrackflyError, OSError) as error:
            states.append(WallState(wall, {}, "Cannot be read", needs_work=True, trouble=str(error)))
    return states


def _state(wall: Path) -> WallState:
    visits = {folder: read_visit(folder) for folder in ([wall] if is_inspection(wall) else visits_of(wall))}
    if not visits:
        return WallState(wall, visits, "Not inspected", needs_work=True)
    latest = list(visits)[-1]
    if not is_mapped(latest):
        return WallState(
            wall, visits, "Map out of date" if has_map(latest) else "Not mapped", needs_work=True
        )
    standing = _stored_standing(latest) or standing_of(Review(latest).register)
    waiting = {
        f"{standing.unreviewed} to review": standing.unreviewed,
        f"{standing.unmatched} unmatched": standing.unmatched,
    }
    words = ", ".join(words for words, count in waiting.items() if count)
    done = "Reviewed" if standing.cracks else "Not seen" if standing.seen == "0%" else "No crack found"
    return WallState(wall, visits, words or done, bool(words) or standing.seen == "0%", standing)


def _stored_standing(inspection: Path) -> Standing | None:
    stored, sources = (
        inspection / "map" / STANDING_NAME,
        (inspection / FILE_NAME, inspection / "map" / FOUND_NAME),
    )
    with suppress(OSError, ValidationError):
        if all(each.stat().st_mtime <= stored.stat().st_mtime for each in sources if each.exists()):
            return Standing.model_validate_json(stored.read_bytes())
    return None
