"""Moves one picture's facets over another's, from blurred to sharp, until their textures agree."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from crackfly.base.arrays import Floats
from crackfly.groundstation.compare.darkness import darkness_noise
from crackfly.groundstation.compare.facets import Facets
from crackfly.groundstation.compare.field import Basis, Field
from crackfly.groundstation.compare.pictures import texture_of

# From blurred to sharp: the texture's finest and coarsest sizes, and the change at which to move on.
PASSES_PX = ((2.5, 9.0, 0.5), (0.55, 6.0, 0.1))
MOST_ROUNDS = 4


@dataclass(frozen=True)
class Registration:
    field: Field | None  # leads from the new picture to the old one; None where there is too little texture
    contrast: float  # of the new picture's texture over the old one's
    noise: float  # as `darkness_noise` gives it


def register(
    facets: Facets,
    basis: Basis,
    terms: Floats,
    new_logs: Floats,
    old_logs: Callable[[Floats], Floats],
    applied_px: Floats,
    levers: Floats | None = None,
) -> Registration:
    """`old_logs` samples the old picture with a shift for each facet, of which `applied_px` are the first.

    With `levers`, the field has one component, and each facet shifts by that times its lever.
    """
    usable, contrast = facets.usable, 1.0

    def fitted(old: Floats, new: Floats, blur_px: float, thorough: bool) -> tuple[Field | None, Floats]:
        readings = facets.read(old, new, applied_px, blur_px)
        if levers is not None:
            along = (readings.directions * levers[readings.places]).sum(axis=1, keepdims=True)
            readings = replace(readings, directions=along)
        return basis.fit(terms, readings, thorough), readings.places

    for fine_px, coarse_px, settled_px in PASSES_PX:
        new = texture_of(new_logs, usable, fine_px, coarse_px)
        for _ in range(MOST_ROUNDS):
            old = texture_of(old_logs(applied_px), usable, fine_px, coarse_px)
            if fine_px == PASSES_PX[0][0]:
                contrast = _contrast(old[usable][::7], new[usable][::7])
            field, read = fitted(old * contrast, new, fine_px, thorough=False)
            if field is None:
                break
            before_px, applied_px = applied_px, terms @ field.weights * (1 if levers is None else levers)
            if np.percentile(abs(applied_px - before_px)[read], 90) < settled_px:
                break
    fine_px, coarse_px, _ = PASSES_PX[-1]
    old = texture_of(old_logs(applied_px), usable, fine_px, coarse_px) * contrast
    field, _ = fitted(old, new, fine_px, thorough=True)
    return Registration(field, contrast, darkness_noise(new - old, usable))


def _contrast(old: Floats, new: Floats) -> float:
    """How much stronger the new picture shows the texture; 1 where the two share too little of it."""
    if not len(old):
        return 1.0
    # By ranks and signs, so that a marker or a hard shadow in one picture does not count.
    old_size, new_size = (float(np.percentile(abs(texture), 60)) for texture in (old, new))
    return new_size / old_size if old_size and np.mean(old * new > 0) > 0.68 else 1.0
