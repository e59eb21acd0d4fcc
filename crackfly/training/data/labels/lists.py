"""The small files beside a set's labels, which name its classes and say which images are held back."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes
from crackfly.training.data.labels.folders import PARTS, Partners, plain
from crackfly.training.data.labels.marks import MAX_LABEL_BYTES
from crackfly.training.data.labels.masks import packed_colour

NAME_LISTS = (
    *("classes.txt", "classes.names", "obj.names", "class_names.txt"),
    *("label_names.txt", "labels.txt", "_darknet.labels"),
)


def read_lines(path: Path, limit_bytes: int = MAX_LABEL_BYTES) -> list[tuple[int, str]]:
    """Numbered lines, without empty ones and comments."""
    try:
        text = read_bytes(path, limit_bytes).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CrackflyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    lines = enumerate((line.strip() for line in text.splitlines()), 1)
    return [(number, line) for number, line in lines if line and not line.startswith("#")]


def class_names(files: Sequence[Path]) -> list[str] | None:
    if first := next((file for file in files if file.name.lower() in NAME_LISTS), None):
        return _agreed_names([file for file in files if file.name == first.name])
    for file, settings in _yaml_files(files):
        names = settings.get("names")
        if isinstance(names, dict):
            by_number = {str(number): name for number, name in names.items()}
            names = [by_number.get(str(number)) for number in range(len(names))]
        if names is not None and (not isinstance(names, list) or None in names):
            raise CrackflyError(f"{file}: 'names' should list the classes, or number them from 0.")
        if names:
            return [str(name) for name in names]
    return None


def mask_names(files: Sequence[Path]) -> list[str] | None:
    """In the order of their numbers. Roboflow and CVAT list those of masks in files of their own."""
    if names := class_names(files):
        return names
    for file in files:
        if file.name.lower() == "_classes.csv":
            rows = (re.fullmatch(r"\d+, *(.+)", line) for _, line in read_lines(file))
            return [row[1] for row in rows if row]
    return list(class_colours(files).values())


def class_colours(files: Sequence[Path]) -> dict[int, str]:
    """From CVAT's `labelmap.txt`, by the value that each colour has in a mask."""
    lines = (line for file in files if file.name.lower() == "labelmap.txt" for _, line in read_lines(file))
    entries = (re.match(r"(.+?):(\d+),(\d+),(\d+)", line) for line in lines)
    return {
        packed_colour(*(int(level) % 256 for level in entry.groups()[1:])): entry[1]
        for entry in entries
        if entry
    }


def listed_parts(files: Sequence[Path], images: Sequence[Path], partners: Partners) -> dict[Path, str]:
    """From `train.txt` and its like, and from `data.yaml`. An image that is listed to train on is held
    back for nothing else."""
    sources = [
        (PARTS[plain(file.stem)], file)
        for file in files
        if file.suffix.lower() == ".txt" and plain(file.stem) in PARTS
    ]
    for file, settings in _yaml_files(files):
        for key in settings.keys() & PARTS.keys():
            entries = settings[key] if isinstance(settings[key], list) else [settings[key]]
            found = (_located(entry, file.parent) for entry in entries if isinstance(entry, str))
            sources += [(PARTS[key], source) for source in found if source]
    parts: dict[Path, str] = {}
    for part, source in sorted(set(sources), key=lambda each: ("val", "test", "train").index(each[0])):
        if source.is_dir():
            parts |= {image: part for image in images if image.is_relative_to(source)}
            continue
        for _, line in read_lines(source, 10 * MAX_LABEL_BYTES):
            # Some lists give the mask, or a class, after the image.
            if image := partners.named(line.split()[0], source) or partners.named(line, source):
                parts[image] = part
    return parts


def _agreed_names(files: Sequence[Path]) -> list[str]:
    """LabelMe and labelImg number the classes afresh in each folder."""
    names = {file: [line for _, line in read_lines(file)] for file in files}
    longest = max(files, key=lambda file: len(names[file]))
    for file in files:
        if any(plain(one) != plain(other) for one, other in zip(names[file], names[longest], strict=False)):
            raise CrackflyError(
                f"{longest} and {file} number the classes differently. Export all labels with one list."
            )
    return names[longest]


def _located(entry: str, home: Path) -> Path | None:
    """Such paths were often written on another machine, so the longest ending that exists is taken."""
    given = PureWindowsPath(entry)
    steps = [step for step in given.parts if step not in (given.anchor, "..")]
    endings = (home.joinpath(*steps[start:]) for start in range(len(steps)))
    return next((path for path in endings if path.exists()), None)


def _yaml_files(files: Sequence[Path]) -> Iterator[tuple[Path, dict[str, Any]]]:
    for file in files:
        if file.suffix.lower() in (".yaml", ".yml"):
            from crackfly.base.yaml_files import read_yaml  # slow to import, and seldom needed

            try:
                yield file, {str(key).strip().casefold(): value for key, value in read_yaml(file).items()}
            except CrackflyError:
                if "data" in file.stem.lower() or b"names" in read_bytes(file, MAX_LABEL_BYTES):
                    raise
