"""A project: a building's folder, a folder in it for each wall, and an inspection in that for each visit."""

import datetime
import itertools
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ConfigDict, Field

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, write_atomically
from crackfly.base.yaml_files import MAX_BYTES, MAX_CHARACTERS, Document, parse_yaml, validate
from crackfly.groundstation.inspection.visit import is_inspection, read_visit

FILE_NAME = "project.yaml"
MAX_WALLS = 1000


class JobDetails(Document):
    """What a report says of the job. All of it is optional."""

    model_config = ConfigDict(str_strip_whitespace=True)

    format: int = Field(default=1, ge=1, le=1)
    name: str = Field(default="", max_length=200)  # of the building
    client: str = Field(default="", max_length=200)
    address: str = Field(default="", max_length=400)
    job_number: str = Field(default="", max_length=60)
    inspector: str = Field(default="", max_length=200)
    company: str = Field(default="", max_length=200)
    logo: str = ""  # an image, from the folder of `project.yaml`
    conclusions: str = Field(default="", max_length=MAX_CHARACTERS)


def is_project(folder: Path) -> bool:
    """A folder of walls counts even without `project.yaml`. One of dated visits is a wall."""
    if not folder.is_dir() or is_inspection(folder):
        return False
    if _details_file(folder).exists() or _details_file(folder.resolve().parent).exists():
        return _details_file(folder).exists()
    visited = [each for each in _folders_in(folder) if _is_visited(each)]
    return any(not re.match(r"\d{4}-\d\d-\d\d", each.name) for each in visited)


def project_of(folder: Path) -> Path | None:
    """The nearest folder with `project.yaml`: this one, its wall's or its building's."""
    candidates = (folder.resolve(), *folder.resolve().parents[:2])
    return next((each for each in candidates if _details_file(each).exists()), None)


def walls_of(project: Path) -> list[Path]:
    """An inspection that lies straight in the project is a wall with one visit."""
    folders = _folders_in(project)
    if len(folders) > MAX_WALLS:
        raise CrackflyError(f"{project} holds more than the limit of {MAX_WALLS} walls.")
    return [wall for wall in folders if _is_visited(wall) or _awaits_a_visit(wall)]


def wall_of(inspection: Path) -> Path | None:
    """The folder of the project's wall to which it is a visit."""
    wall = inspection.resolve().parent
    return wall if _details_file(wall.parent).exists() else None


def wall_name(inspection: Path, own_name: str) -> str:
    """In a project, a wall goes by its folder's name, and not by that in `wall.yaml`."""
    return wall.name if (wall := wall_of(inspection)) else own_name or inspection.resolve().name


def visits_of(folder: Path) -> list[Path]:
    """Of a wall, given its folder or one of its visits in a project. Oldest first; none for a lone one."""
    if not is_inspection(folder):
        return _visits_in(folder) if folder.is_dir() else []
    return _visits_in(wall) if (wall := wall_of(folder)) else []


def add_wall(project: Path, name: str) -> Path:
    name = " ".join(name.split())
    if not re.fullmatch(r'[^\x00-\x1f<>:"/\\|?*.][^\x00-\x1f<>:"/\\|?*]{0,79}(?<!\.)', name):
        raise CrackflyError(
            "A wall's name is also its folder's. Give up to 80 characters, without < > : \" / \\ | ? *, "
            "and with no dot at either end."
        )
    if name.casefold() in {"frames", *(entry.name.casefold() for entry in project.iterdir())}:
        raise CrackflyError(f"The name '{name}' is taken in {project}. Choose another.")
    (project / name).mkdir()
    return project / name


def new_visit(wall: Path, simulated: bool = False) -> Path:
    """A free name for today's visit."""
    stem = f"{datetime.date.today()}{'-simulated' * simulated}"
    folders = (wall / (stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists())


def read_details(project: Path | None) -> JobDetails:
    """The logo's path comes back whole."""
    if project is None or not (path := _details_file(project)).exists():
        return JobDetails()
    details = validate(JobDetails, _as_typed(path), path)
    logo = details.logo and str(project.absolute() / Path(details.logo.replace("\\", "/")).expanduser())
    return details.model_copy(update={"logo": logo})


def write_details(project: Path, **changes: str) -> None:
    """Only the given fields change, so that what was typed into the file meanwhile stays."""
    path = _details_file(project)
    details = validate(JobDetails, read_details(project).model_dump() | changes, "The project")
    comments = re.findall(r"^#.*\n", path.read_text("utf-8", "replace"), re.M) if path.exists() else []
    values = {key: value for key, value in details.model_dump().items() if value}
    if Path(details.logo).is_relative_to(project.absolute()):
        values["logo"] = Path(details.logo).relative_to(project.absolute()).as_posix()
    write_atomically(path, "".join(comments) + yaml.safe_dump(values, sort_keys=False, allow_unicode=True))


def _as_typed(path: Path) -> dict[str, Any]:
    """YAML would make a number of the job 0042, and False of the client No."""
    content = read_bytes(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}".encode(), b" ")
    if not re.sub(rb"#.*|\xef\xbb\xbf|---", b"", content).strip():
        return {}
    parse_yaml(content, path)
    if cut_short := re.search(rb"(?m)^\w[\w ]*:(?: +[^\s'\"#][^#\n]*)? #\w.*", content):
        line = cut_short[0].decode(errors="replace").strip()
        raise CrackflyError(f"{path}: in '{line}', # begins a comment. Put the text in quotes.")
    values = {
        key: value for key, value in yaml.load(content, yaml.BaseLoader).items() if value not in ("~", "null")
    }
    return {
        key: "\n".join(map(str, value)) if isinstance(value, list) else value for key, value in values.items()
    }


def _details_file(folder: Path) -> Path:
    """In any letter case, since Windows and macOS make no difference."""
    others = (file for file in folder.glob("[Pp]*.[Yy]*") if file.name.lower() in (FILE_NAME, "project.yml"))
    return next(
        (file for file in (folder / FILE_NAME, *sorted(others)) if file.is_file()), folder / FILE_NAME
    )


def _folders_in(folder: Path) -> list[Path]:
    """In natural order: wall 2 before wall 10."""
    found = [entry for entry in folder.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__"))]
    return sorted(found, key=lambda each: re.sub(r"\d+", lambda run: run[0].zfill(12), each.name.casefold()))


def _visits_in(wall: Path) -> list[Path]:
    """Once a wall has had a real visit, its rehearsals no longer count."""
    visits = {folder: read_visit(folder) for folder in _folders_in(wall) if is_inspection(folder)}
    real = [folder for folder, visit in visits.items() if not visit.simulated]
    if len(real or visits) > 1 and (undated := [each for each in real or visits if not visits[each].date]):
        raise CrackflyError(
            f"The visits to {wall.name} cannot be put in order, since {undated[0].name} has no date. "
            "Put one in its folder's name, such as 2026-05-31."
        )
    return sorted(real or visits, key=lambda folder: visits[folder].date or datetime.date.min)


def _is_visited(wall: Path) -> bool:
    return is_inspection(wall) or any(map(is_inspection, _folders_in(wall)))


def _awaits_a_visit(folder: Path) -> bool:
    """Unlike a folder of letters or drawings, a new wall's is empty, or holds its plan."""
    names = {entry.name for entry in folder.iterdir() if not entry.name.startswith(".")}
    return not names or bool(names & {"wall.yaml", "plan.yaml"})
