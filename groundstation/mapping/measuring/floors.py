"""How dark a crack's floor is, which turns its summed darkness into a width.

A wide crack shows its floor. A narrow black crack and a wider grey one look alike, except that the grey one's
profile is broader than the blur explains. So the blur is estimated from all cracks together, as the lens's
share plus the motion's, and each crack's floor is then a posterior: sharp for wide cracks, and for hairlines
no better than what is known of cracks in general.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.mapping.geometry.lines import smooth
from crackfly.groundstation.mapping.measuring.profiles import SHAPE_SAMPLES, Profiles

FLOORS = np.arange(0, 0.9, 0.0125)  # as a share of the wall's brightness
USUAL_FLOOR, USUAL_FLOOR_SD = 0.2, 0.045
FLOOR_RANGE = (0.02, 0.57)  # of real cracks
_BLURS_PX = np.geomspace(0.4, 7.0, 44)  # σ of a Gaussian
_EXPOSURES_S = np.array([0, 0.002, 0.003, 0.0045, 0.006, 0.008, 0.011, 0.015, 0.022, 0.033])
_BLUR_SCATTER_STEPS = (0.8, 3.0)  # between cracks on one wall, in steps of `_BLURS_PX`
_MODEL_ERROR = 0.016  # of a profile's peak: no lens is quite Gaussian, and no floor quite flat
_LEAST_GROUP, _MOST_PROFILES = 25, 20_000


@dataclass(frozen=True)
class Floor:
    """The factors turn summed darkness into width."""

    factor: float
    factor_uncertainty: float  # half of the 95% interval
    factor_scatter: float  # how much the estimate would differ on another flight, as a standard deviation


def likelihood_of(profiles: Profiles) -> Floats:
    """Over floors, the lens's blur and the exposure time."""
    misfit = np.zeros((len(FLOORS), len(_BLURS_PX), len(_EXPOSURES_S)), np.float32)
    groups = _groups(profiles)
    for group in groups:
        misfit += _misfit(profiles, group)
    # The groups share the model's errors, and a crack that fits badly says less.
    misfit /= max(len(groups), 1)
    likelihood: Floats = np.exp(-(misfit - misfit.min()) / (2 * max(1.0, misfit.min() / 3))).astype(
        np.float32
    )
    return likelihood


def estimate_floors(likelihoods: list[Floats]) -> list[Floor]:
    anything = 0.001 + ((FLOOR_RANGE[0] <= FLOORS) & (FLOOR_RANGE[1] >= FLOORS)) + 0.02 * (FLOORS < 0.8)
    usual = np.exp(-0.5 * ((FLOORS - USUAL_FLOOR) / USUAL_FLOOR_SD) ** 2)
    likely = 0.7 * usual / usual.sum() + 0.3 * anything / anything.sum()
    votes = [_scattered(np.tensordot(likely, one, 1)) for one in likelihoods]
    log_votes = [np.log(vote / vote.max() + 0.003) for vote in votes]
    total = np.sum(log_votes, axis=0)
    floors = []
    for likelihood, own in zip(likelihoods, log_votes, strict=True):
        others = _scattered(np.exp(total - own - (total - own).max()))
        evidence = np.tensordot(likelihood, others / others.max() + 1e-3, 2) + 1e-300
        low, factor, high = _quantiles(1 / (1 - FLOORS), evidence * likely, (0.25, 0.5, 0.75))
        (uncertainty,) = _quantiles(np.abs(1 / (1 - FLOORS) - factor), evidence * anything, (0.95,))
        floors.append(Floor(factor, uncertainty, (high - low) / 1.35 / 2))
    return floors


def _groups(profiles: Profiles) -> list[Floats]:
    """Profiles that are alike enough to be averaged: in darkness, and in how fast the picture moved."""
    clear = np.flatnonzero(profiles.clear)
    if len(clear) < 5:
        return []
    clear = clear[:: 1 + len(clear) // _MOST_PROFILES]
    # Sorted by the neighbours' darkness, or the noise itself would sort them.
    darkness, speed = smooth(profiles.darkness_px[clear], 3.0), profiles.speed_px_s[clear]
    thirds = np.array_split(
        np.argsort(darkness, kind="stable"), min(max(len(clear) // (2 * _LEAST_GROUP), 1), 3)
    )
    halves = 2 if len(clear) >= 2 * _LEAST_GROUP else 1
    return [
        clear[half]
        for third in thirds
        for half in np.array_split(third[np.argsort(speed[third], kind="stable")], halves)
    ]


def _misfit(profiles: Profiles, group: Floats) -> Floats:
    """Chi-square of the group's mean profile against a trench, blurred by the lens and by motion."""
    middle = SHAPE_SAMPLES // 2
    reach_px = profiles.reach_px[group]
    places = np.linspace(0, float(np.median(reach_px)), middle + 1)
    folded = (profiles.shape[group, middle:] + profiles.shape[group, middle::-1]).astype(np.float32) / 2
    columns = (places / reach_px[:, None] * middle).astype(np.float32)
    rows = np.repeat(np.arange(len(folded), dtype=np.float32)[:, None], middle + 1, axis=1)
    shapes = cv2.remap(folded, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)
    mean = shapes.mean(axis=0)
    noise = float(np.median(shapes.std(axis=0))) / np.sqrt(len(group) / 2)
    sd = np.hypot(noise, _MODEL_ERROR * max(float(mean.max()), 0.05))

    darkness = (1 - FLOORS).astype(np.float32)[:, None, None]
    half = max(float(profiles.darkness_px[group].mean()), 0.02) / darkness / 2
    x, blur = places.astype(np.float32), _BLURS_PX[:, None].astype(np.float32)
    model = darkness * (_normal_cdf((x + half) / blur) - _normal_cdf((x - half) / blur))
    streaks = _streaks(places, float(np.sqrt(np.mean(profiles.speed_px_s[group] ** 2))) * _EXPOSURES_S)
    errors = (model.reshape(-1, len(x)) @ streaks.reshape(-1, len(x)).T).reshape(
        *model.shape[:2], -1, len(x)
    ) - mean
    # Samples closer together than an edge is wide say the same thing.
    edge_px = 0.5 * places[1] * mean.max() / max(np.abs(np.diff(mean)).max(), 1e-6)
    independence = min(places[1] / max(edge_px, 1.0) ** 2, 1.0)
    misfit: Floats = np.einsum("...i,...i", errors, errors) * np.float32(independence / sd**2)
    return misfit


def _streaks(places: Floats, lengths_px: Floats) -> Floats:
    """For each length, the matrix that smears one half of a symmetric profile. A streak has a flat top."""
    moments = np.linspace(-0.43, 0.43, 7)
    sources = np.abs(places[:, None] + lengths_px[:, None, None] * moments)[..., None]
    streaks: Floats = np.maximum(1 - np.abs(sources - places) / places[1], 0).mean(axis=2).astype(np.float32)
    return streaks


def _normal_cdf(x: Floats) -> Floats:
    """To within 0.0002."""
    return 0.5 + 0.5 * np.tanh(x * (0.7979 + 0.03568 * x * x))


def _scattered(by_blur: Floats) -> Floats:
    """Most cracks have nearly the blur of the rest; one in a shaken frame has not."""
    usual, rare = (smooth(by_blur.astype(float), steps) for steps in _BLUR_SCATTER_STEPS)
    return 0.85 * usual + 0.15 * rare


def _quantiles(values: Floats, weights: Floats, shares: tuple[float, ...]) -> list[float]:
    order = np.argsort(values)
    reached = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return [float(value) for value in np.interp(shares, reached, values[order])]
