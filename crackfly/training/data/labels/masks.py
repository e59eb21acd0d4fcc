"""Mask files, and what their values mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crackfly.base.arrays import Array
from crackfly.base.errors import CrackflyError
from crackfly.base.images import open_image
from crackfly.training.data.example import UNKNOWN
from crackfly.training.data.labels.folders import BACKGROUNDS, plain

COLOUR = 1 << 24  # added to the red, green and blue of a value that is no grey
MOST_TONES = 32
MOST_COLOURS = 12  # more are the blends of smoothed edges
MOST_NUMBER = 30  # a value up to this is a class's number, not a shade
INVERTED_SHARE = 0.8  # a value that fills this much of the masks is their background, whatever it is


@dataclass(frozen=True)
class MaskLegend:
    names: tuple[str, ...]  # of the classes; one if the masks are two-tone
    numbers: Mapping[int, int] | None  # from 1, by value; None where edges are smoothed or compressed
    background: int = 0
    top: int = 255

    def apply(self, values: Array) -> Array:
        """0 for the background, and 1 and up for the classes."""
        if self.numbers is None:
            on_white = self.background > self.top // 2
            bright = brightness(values, on_white) > (self.top // 2 if values.max() > 1 else 0)
            return np.asarray(bright != on_white).view(np.uint8)
        mask = np.zeros(values.shape, np.uint8)
        for value, number in self.numbers.items():
            mask[values == value] = number
        return mask

    def share_marked(self, tones: Counter[int]) -> float:
        marked = np.isin(self.apply(np.array(list(tones))), (0, UNKNOWN), invert=True)
        return float(np.average(marked, weights=list(tones.values())))


def read_mask_values(path: Path) -> Array:
    """Upright. A palette's indices and 16-bit values are class numbers, so they are not turned into grey."""
    if path.suffix.lower() == ".mat":
        return _read_matlab(path)
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "L" or image.mode.startswith("I") or _has_coloured_palette(image):
            return np.array(image)
        if image.mode == "F":
            return np.array(image).round().astype(np.int32)
        red, green, blue, alpha = np.moveaxis(np.array(image.convert("RGBA")), 2, 0)
    if alpha.min() == 0 and alpha.any():  # painted on a clear layer
        return (
            np.asarray(alpha)
            if np.ptp((red | green | blue)[alpha > 0]) == 0
            else _packed(red, green, blue) * (alpha > 0)
        )
    return _packed(red, green, blue)


def tones_of(values: Array) -> Counter[int]:
    """The number of pixels of each value."""
    if values.dtype == np.uint8:
        return +Counter(dict(enumerate(Image.fromarray(values).histogram())))
    return Counter(dict(zip(*(each.tolist() for each in np.unique(values, return_counts=True)), strict=True)))


def brightness(values: Array, on_white: bool = False) -> Array:
    """Of a colour, the channel that differs most from the background."""
    if values.dtype == np.uint8:
        return values
    channels = [values.astype(np.int32) >> shift & 255 for shift in (0, 8, 16)]
    return np.where(values >= COLOUR, (np.min if on_white else np.max)(channels, axis=0), values)


def looks_like_a_mask(values: Array) -> bool:
    """A few flat tones on black or white, or nearly nothing but black and white."""
    levels = brightness(values)
    extreme = float(np.mean((levels <= 8) | (levels >= 247)))
    return extreme > 0.93 or (extreme > 0.5 and len(tones_of(values)) <= MOST_TONES)


def legend_of(
    tones: Sequence[Counter[int]], names: Sequence[str] | None, colours: Mapping[int, str]
) -> MaskLegend:
    """From each mask's tones. `names` lists classes by number, and `colours` by value."""
    total: Counter[int] = Counter()
    for each in tones:
        total.update(each)
    if total.keys() <= colours.keys():
        named = {value: name for value, name in colours.items() if plain(name) not in BACKGROUNDS}
        return _numbered(
            {value: name for value, name in named.items() if value in total} or named or {1: "crack"}
        )
    background = _background(total)
    marks = sorted(total.keys() - {background})
    small = [value for value in marks if value != UNKNOWN]
    # 1 and 255 in separate masks are two ways to write one class. In one mask, 255 means unknown.
    counted = len(small) > 1 or any(each.keys() >= set(marks) for each in tones)
    if small and counted and background <= 1 and max(small) <= max(len(names or ()), MOST_NUMBER):
        return _by_number(small, background, names or ())
    if (len(marks) == 2 and marks[0] > 1) or (1 < len(marks) <= MOST_COLOURS and max(marks) >= COLOUR):
        return _numbered({value: _tone_name(value) for value in marks}, background)
    if len(marks) <= 2:
        return MaskLegend(("crack",), dict.fromkeys(marks, 1), background)
    levels, counts = brightness(np.array(list(total))), np.array(list(total.values()))
    top = int(levels.max())
    pale = counts[levels > top // 2].sum() > INVERTED_SHARE * counts.sum()
    return MaskLegend(("crack",), None, top if pale else 0, top)


def _background(total: Counter[int]) -> int:
    if len(total) == 1:
        return 0
    usual, count = total.most_common(1)[0]
    return usual if count > INVERTED_SHARE * total.total() else min(total)


def _by_number(values: Sequence[int], background: int, names: Sequence[str]) -> MaskLegend:
    listed = [name for name in names if plain(name) not in BACKGROUNDS | {"ignore"}]
    numbers = range(background + 1, max(*values, background + len(listed)) + 1)
    called = dict(zip(numbers, listed, strict=False))
    chosen = numbers if listed or len(values) > 1 else values
    return MaskLegend(
        tuple(called.get(value, str(value)) for value in chosen),
        {value: number for number, value in enumerate(chosen, 1)} | {UNKNOWN: UNKNOWN},
        background,
    )


def _numbered(names: Mapping[int, str], background: int = 0) -> MaskLegend:
    return MaskLegend(
        tuple(names.values()), {value: number for number, value in enumerate(names, 1)}, background
    )


def tone_words(value: int) -> str:
    return f"#{value - COLOUR:06x}" if value >= COLOUR else str(value)


def _tone_name(value: int) -> str:
    """Where a set marks other things in grey beside its cracks, the cracks are white."""
    return tone_words(value) if value >= COLOUR else "crack" if value == 255 else f"grey {value}"


def packed_colour(red: int, green: int, blue: int) -> int:
    return int(_packed(*np.array([[red], [green], [blue]], np.uint8))[0])


def _packed(red: Array, green: Array, blue: Array) -> Array:
    grey = (red == green) & (green == blue)
    if grey.all():
        return np.ascontiguousarray(red)
    return np.where(grey, red, COLOUR | red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue)


def _has_coloured_palette(image: Image.Image) -> bool:
    """A palette of greys only saves room, and its order may differ from file to file."""
    return image.mode == "P" and bool(
        np.ptp(np.reshape(image.getpalette() or [0] * 3, (-1, 3)), axis=1).any()
    )


def _read_matlab(path: Path) -> Array:
    """As the CrackForest set has its masks."""
    from scipy.io import loadmat

    try:
        return np.array(
            loadmat(path, simplify_cells=True)["groundTruth"]["Segmentation"], np.uint8, order="C"
        )
    except Exception as error:  # scipy's reader fails in many ways
        raise CrackflyError(f"{path} holds no groundTruth.Segmentation. Save the masks as PNG.") from error
