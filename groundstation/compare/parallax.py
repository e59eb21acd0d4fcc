"""How far a crack's sides seem to move, only because two visits saw its lip from different directions."""

import itertools

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.compare.lips import Lips

PLAUSIBLE_MM = 1.5  # the standard deviation of a lip that could not be read
# How much a lip may vary along a crack, and over how many stretches. The readings choose among these.
VARIATIONS_MM, VARIES_OVER = (0.05, 0.25, 1.0), 4.0
# By how much it may have changed between the visits, and how likely that is before it is read.
CHANGES_MM = {0.0: 0.98, 1.0: 0.02}
GAIN_SD = 0.06  # of a false jump
# Frames that show a lip's two sides so far apart smear the mosaic, which may then follow either end of them.
SMEARED_PX, SMEARED_SHARE = 0.7, 0.45


def false_jumps(old: Lips, new: Lips, pixel_mm: float) -> tuple[Floats, Floats]:
    """For the stretches of one line, in their order: the flattened jumps, and their covariance."""
    count = len(old.heights_mm)
    heights_mm, covariance = _heights(old, new)
    each = np.eye(count)[:, None, :]
    levers = np.concatenate([-each * old.slants[..., None], each * new.slants[..., None]], axis=2)
    levers = levers.reshape(2 * count, -1)
    jumps_mm = levers @ heights_mm
    sizes_mm = np.sqrt(heights_mm**2 + covariance.diagonal().clip(0)).reshape(2, -1)
    by_slants = _by_slant(old, sizes_mm[0], pixel_mm) + _by_slant(new, sizes_mm[1], pixel_mm)
    by_gain = GAIN_SD**2 * np.outer(jumps_mm, jumps_mm)
    return jumps_mm, levers @ covariance @ levers.T + np.kron(by_slants, np.eye(2)) + by_gain


def _by_slant(lips: Lips, sizes_mm: Floats, pixel_mm: float) -> Floats:
    """The covariance that doubt of the mosaic's slant leaves. A pass along the crack errs alike all along."""
    smears_mm = sizes_mm * lips.slant_spreads
    by_smear_mm = SMEARED_SHARE * smears_mm * np.minimum(smears_mm / (SMEARED_PX * pixel_mm), 1) ** 2
    sds_mm = np.hypot(sizes_mm * lips.slant_sds, by_smear_mm)
    return np.asarray(np.outer(sds_mm, sds_mm) * (1 + _likeness(len(sds_mm))) / 2)


def _heights(old: Lips, new: Lips) -> tuple[Floats, Floats]:
    """The old and then the new heights. One visit's reading stands in where the other has none."""
    count, read_mm = len(old.heights_mm), np.concatenate([old.heights_mm, new.heights_mm])
    noise = np.kron([[1, 0], [0, 0]], old.covariance) + np.kron([[0, 0], [0, 1]], new.covariance)
    likelihoods, means, covariances = [], [], []
    for variation_mm, (change_mm, chance) in itertools.product(VARIATIONS_MM, CHANGES_MM.items()):
        prior = np.tile(PLAUSIBLE_MM**2 + variation_mm**2 * _likeness(count), (2, 2))
        prior += np.kron(np.eye(2), change_mm**2 / 4 * (1 + _likeness(count)))
        inverse = np.linalg.inv(prior + noise)
        likelihoods.append(np.log(chance) + (np.linalg.slogdet(inverse)[1] - read_mm @ inverse @ read_mm) / 2)
        means.append(prior @ inverse @ read_mm)
        covariances.append(prior - prior @ inverse @ prior)
    weights = np.exp(likelihoods - np.max(likelihoods))
    weights /= weights.sum()
    mean = weights @ means
    return mean, np.tensordot(weights, covariances, 1) + (means - mean).T * weights @ (means - mean)


def _likeness(count: int) -> Floats:
    return np.asarray(np.exp(-abs(np.arange(count)[:, None] - np.arange(count)) / VARIES_OVER))
