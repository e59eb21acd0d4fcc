"""What the titles in `poses.csv` mean: our own, the Crazyflie's log names, and ROS's, TUM's and EuRoC's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from crackfly.base.errors import CrackflyError

QUATERNION = ("qx", "qy", "qz", "qw")
ANGLES = ("roll", "pitch", "yaw")
PACKED = ("quat",)

_POSITION = ("x", "y", "z")
_OURS = ("file", "time", *_POSITION, *QUATERNION, *ANGLES, "trusted", "sortie")
# The vehicle logs its pose in several groups. Where a file has more than one, the earlier is read.
_LOGGED = {
    **{f"stateestimate{name}": name for name in (*_POSITION, *QUATERNION, *ANGLES)},
    **{f"kalmanstate{name}": name for name in _POSITION},
    **{f"kalmanq{number}": f"q{axis}" for number, axis in enumerate("wxyz")},
    **{f"stabilizer{name}": name for name in ANGLES},
    **{f"stateestimatez{name}": name for name in (*_POSITION, *PACKED)},
    **{f"locsrv{name}": name for name in (*_POSITION, *QUATERNION)},
    **{f"{group}{name}": name for group in ("extpos", "lighthouse") for name in _POSITION},
}
_OTHERS = {
    **dict.fromkeys(("filename", "image", "frame"), "file"),
    **dict.fromkeys(("timestamp", "t", "tick"), "time"),
    **{f"{group}{axis}": axis for group in ("position", "pos", "t", "prsr") for axis in _POSITION},
    **{f"{group}{axis}": f"q{axis}" for group in ("orientation", "quat", "qrs") for axis in "xyzw"},
}
_NAMES = {name: name for name in _OURS} | _LOGGED | _OTHERS
_UNIT = "mm|cm|m|ms|us|ns|s|degrees|deg|radians|rad"
_TITLE = re.compile(f"(?:field)?(?:pose)*({'|'.join(_NAMES)})({_UNIT})?")


@dataclass(frozen=True)
class CsvColumn:
    place: int
    spelling: str  # the title without its unit, in lower case and without separators
    unit: str  # as the title gives it, or empty

    @property
    def is_logged(self) -> bool:
        """Whether it has one of the Crazyflie's own names."""
        return self.spelling in _LOGGED


def find_columns(titles: list[str], path: Path) -> dict[str, CsvColumn]:
    """By our own names. Refuses titles that leave the pose incomplete or in doubt."""
    known, columns = _known(titles), dict[str, CsvColumn]()
    for spelling, name in _NAMES.items():
        same = [column for column in known if column.spelling == spelling]
        rival = same and name in columns and columns[name].spelling == name and name not in ("file", "time")
        if len(same) > 1 or rival:
            raise CrackflyError(f"{path} has two columns named '{name}'. Keep one.")
        if same:
            columns.setdefault(name, same[0])
    needed = ("time" if "time" in columns else "file", *_POSITION, *rotation_columns(columns))
    if missing := [name for name in needed if name not in columns]:
        raise CrackflyError(
            f"{path} has no column {', '.join(missing)}. "
            "It needs file, time, x, y, z, and either qx, qy, qz, qw or roll, pitch, yaw."
        )
    return columns


def rotation_columns(columns: Mapping[str, CsvColumn]) -> tuple[str, ...]:
    """The first way to give a rotation that is complete, or else the one that was begun."""
    ways = (QUATERNION, ANGLES, PACKED)
    return max(ways, key=lambda way: (columns.keys() >= set(way), bool(columns.keys() & set(way))))


def known_titles(titles: list[str]) -> int:
    return len({_NAMES[column.spelling] for column in _known(titles)})


def unit_in(text: str) -> str:
    return match[0][:3] if (match := re.fullmatch(_UNIT, _plain(text))) else ""


def _known(titles: list[str]) -> list[CsvColumn]:
    matches = (_TITLE.fullmatch(_plain(title)) for title in titles)
    return [
        CsvColumn(place, match[1], (match[2] or "")[:3] or _logged_unit(match[1]))
        for place, match in enumerate(matches)
        if match
    ]


def _logged_unit(spelling: str) -> str:
    return "mm" if spelling in {f"stateestimatez{axis}" for axis in _POSITION} else ""


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", title[:80].lower().replace("°", "deg").replace("µ", "u"))
