"""`map/recipe.json`: what a map was made from, to defend it and to make it again when that changes."""

import hashlib
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes, reading, write_atomically

FOUND_NAME = "found.json"  # the register before any review, in `map/`
RECIPE_NAME = "recipe.json"
MAX_BYTES, MAX_MODEL_BYTES = 1_000_000, 2_000_000_000
# By their names in lower case, less any suffix.
_INPUT_FILES = {"poses", "camera", "wall", "plan", "detections", "photographs", "added-photographs"}
_INPUT_SUFFIXES = {".csv", ".txt", ".yaml", ".yml", ".json", ".jsonl"}
_INPUT_FOLDERS = {"frames", "photographs"}


class ModelFile(BaseModel):
    path: str  # from the inspection, if it lies in it; a shipped model has only its name
    sha256: str
    is_shipped: bool

    @classmethod
    def of(cls, file: Path, inspection: Path, is_shipped: bool) -> Self:
        file, inspection = file.resolve(), inspection.resolve()
        path = (
            file.name if is_shipped else file.relative_to(inspection) if inspection in file.parents else file
        )
        return cls(path=str(path), sha256=_sha256(file), is_shipped=is_shipped)


class Recipe(BaseModel):
    format: Literal[1] = 1
    version: str  # of crackfly
    made_at: datetime
    models: dict[str, ModelFile]  # by their job
    input_times: int  # a checksum of the inputs' names, sizes and times, which is quick to check
    input_contents: int  # for when the times differ, as in a copy

    @classmethod
    def now(cls, inspection: Path, own: Mapping[str, Path], shipped: Mapping[str, Path]) -> Self:
        from importlib.metadata import version

        inputs = _inputs(inspection)
        return cls(
            version=version("crackfly"),
            made_at=datetime.now().astimezone().replace(microsecond=0),
            models={
                job: ModelFile.of(file, inspection, job not in own)
                for job, file in {**shipped, **own}.items()
            },
            input_times=_times(inputs),
            input_contents=_contents(inputs),
        )

    def own_models(self, inspection: Path) -> dict[str, Path]:
        return {job: inspection / model.path for job, model in self.models.items() if not model.is_shipped}

    def check_models(self, inspection: Path) -> None:
        for job, file in self.own_models(inspection).items():
            if not file.is_file() or _sha256(file) != self.models[job].sha256:
                raise CrackflyError(
                    f"The map of {inspection} is out of date, and the {job} that made it, {file}, is gone or "
                    f"changed. Put it back, or run `crackfly map` with --{job} or, for ours, without."
                )


def read_recipe(inspection: Path) -> Recipe | None:
    """None for a map of release 0.1, or none at all."""
    with suppress(CrackflyError, ValidationError):
        return Recipe.model_validate_json(read_bytes(inspection / "map" / RECIPE_NAME, MAX_BYTES))
    return None


def write_recipe(inspection: Path, recipe: Recipe) -> None:
    write_atomically(inspection / "map" / RECIPE_NAME, recipe.model_dump_json(indent=1))


def has_map(inspection: Path) -> bool:
    return (inspection / "map" / FOUND_NAME).exists()


def is_mapped(inspection: Path) -> bool:
    """And up to date. A map whose frames are gone cannot be made again, so it stands."""
    if not has_map(inspection):
        return False
    inputs, recipe = _inputs(inspection), read_recipe(inspection)
    if not any(name.lower().startswith("frames/") for name in inputs):
        return True
    if recipe is None:
        made_ns = (inspection / "map" / FOUND_NAME).stat().st_mtime_ns
        return all(file.stat().st_mtime_ns <= made_ns for file in inputs.values())
    return recipe.input_times == _times(inputs) or recipe.input_contents == _contents(inputs)


def _inputs(inspection: Path) -> dict[str, os.DirEntry[str]]:
    def within(folder: str, prefix: str) -> dict[str, os.DirEntry[str]]:
        found: dict[str, os.DirEntry[str]] = {}
        for entry in list(os.scandir(folder)):
            stem, dot, suffix = entry.name.lower().rpartition(".")
            if entry.name.startswith(".") or suffix in ("db", "ini"):  # what file managers leave
                continue
            if entry.is_dir(follow_symlinks=not prefix) and (prefix or entry.name.lower() in _INPUT_FOLDERS):
                found |= within(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file() and (prefix or (stem in _INPUT_FILES and dot + suffix in _INPUT_SUFFIXES)):
                found[prefix + entry.name] = entry
        return found

    return dict(sorted(within(str(inspection), "").items())) if inspection.is_dir() else {}


def _times(inputs: Mapping[str, os.DirEntry[str]]) -> int:
    facts = [(name, file.stat().st_size, file.stat().st_mtime_ns) for name, file in inputs.items()]
    return zlib.crc32(ascii(facts).encode())


def _contents(inputs: Mapping[str, os.DirEntry[str]]) -> int:
    checksum = zlib.crc32(ascii(list(inputs)).encode())
    for entry in inputs.values():
        with suppress(OSError), Path(entry).open("rb") as file:  # mapping names a frame that it cannot read
            while chunk := file.read(1 << 20):
                checksum = zlib.crc32(chunk, checksum)
    return checksum


def _sha256(file: Path) -> str:
    with reading(file, MAX_MODEL_BYTES), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
