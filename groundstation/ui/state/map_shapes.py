"""A map made ready to show. All of this is worked out off the window's thread."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.base.charts import Rgb
from crackfly.groundstation.mapping.result.crack_map import CrackMap
from crackfly.groundstation.mapping.result.register import Crack, Register
from crackfly.groundstation.reports.backdrop import Backdrop
from crackfly.groundstation.reports.palette import SET_ASIDE, WIDTH_STOPS_MM, width_colour
from crackfly.groundstation.ui.views.painting import Pyramid, Strokes

REJECTED: Rgb = (140, 148, 158)
_SHADES_MM = np.geomspace(WIDTH_STOPS_MM[0], WIDTH_STOPS_MM[-1], 24)
_SHADES = [width_colour(width_mm) for width_mm in _SHADES_MM]


class ShownLayers:
    """A map's pictures, by the names of their files. The mask and the boxes are read when first wanted."""

    def __init__(self, saved: CrackMap) -> None:
        backdrop = Backdrop(saved)
        self._saved, self.pyramids = saved, {"mosaic": Pyramid(backdrop.mosaic, saved.register.mm_per_px)}
        self.read(["coverage"])
        self.less_sharp_mm = backdrop.less_sharp_mm
        if (layer := backdrop.less_sharp) is not None:  # of any size
            own_from_wall = np.eye(2, 3) * np.append(
                np.divide(layer.shape[::-1], saved.register.wall_size_mm), 0
            )
            self.pyramids["less sharp"] = Pyramid(layer, 1, own_from_wall=own_from_wall)

    def unread(self, wanted: Iterable[str]) -> list[str]:
        return [name for name in wanted if name in ("mask", "boxes") and name not in self.pyramids]

    def read(self, names: Iterable[str]) -> None:
        for name in names:
            gain = 1.7 if name == "mask" else 1.0
            self.pyramids[name] = Pyramid(self._saved.layer(name), self._saved.register.mm_per_px, gain)


@dataclass(frozen=True)
class Shapes:
    register: Register
    cracks: dict[int, Crack]  # the rejected ones too
    paths_mm: dict[int, list[Floats]]  # by id. A line that was set aside has a negative one.
    centrelines: Strokes
    rejected: Strokes
    set_aside: Strokes
    label_ids: list[int]
    label_places_mm: Floats  # the middle of each crack, and the direction in which its number stands off


def shapes_of(register: Register, earlier: Shapes | None = None) -> Shapes:
    """An edit leaves most cracks' paths as they were, and these are not converted again."""
    cracks = {crack.id: crack for crack in (*register.cracks, *register.rejected_cracks)}
    known = (
        {id(crack.paths): earlier.paths_mm[key] for key, crack in earlier.cracks.items()} if earlier else {}
    )
    paths = {
        key: known.get(id(crack.paths)) or list(map(_array, crack.paths)) for key, crack in cracks.items()
    }
    lines = {
        -number: list(map(np.array, line.paths)) for number, line in enumerate(register.rejected_lines, 1)
    }
    standing = {crack.id: paths[crack.id] for crack in register.cracks}
    widths_mm = np.concatenate([[], *(path[:, 2] for path in itertools.chain(*standing.values()))])
    shades = np.searchsorted(np.sqrt(_SHADES_MM[1:] * _SHADES_MM[:-1]), widths_mm)
    rejected = {crack.id: paths[crack.id] for crack in register.rejected_cracks}
    return Shapes(
        register,
        cracks,
        paths | lines,
        Strokes(*flattened(standing), _SHADES, shades),
        Strokes(*flattened(rejected), [REJECTED]),
        Strokes(*flattened(lines), [SET_ASIDE], thickness_px=1, halo=None),
        list(paths),
        np.reshape([label_place(branches) for branches in paths.values()], (-1, 4)),
    )


def flattened(paths_by_owner: dict[int, list[Floats]]) -> tuple[list[Floats], list[int]]:
    owners = [owner for owner, paths in paths_by_owner.items() for _ in paths]
    return list(itertools.chain(*paths_by_owner.values())), owners


def label_place(paths_mm: list[Floats]) -> tuple[float, float, float, float]:
    path = max(paths_mm, key=len)
    (u, v), along = path[len(path) // 2, :2], complex(*(path[-1, :2] - path[0, :2])) or 1
    across = 1j * along / abs(along)
    return u, v, across.real, across.imag


def box_around(paths_mm: list[Floats]) -> Floats:
    places = np.vstack([path[:, :2] for path in paths_mm])
    return np.array([places.min(axis=0), places.max(axis=0)])


def _array(path: list[tuple[float, float, float]]) -> Floats:
    return np.fromiter(itertools.chain.from_iterable(path), float).reshape(-1, 3)
