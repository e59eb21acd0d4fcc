"""From a filter's sum to its output byte, in integers that round as onnxruntime's floats do.

One value that rounds the other way disturbs hundreds in the next layer, and in the end moves verdicts.
So the multiplier keeps every bit of the float, and the offset keeps its fraction.
"""

from dataclasses import dataclass

import numpy as np

from crackfly.base.arrays import Array, Floats

FRACTION_BITS = 24
LEAST_MULTIPLIER = 4  # keeps a ceiling, and any bias that matters, inside 31 bits


@dataclass(frozen=True, eq=False)
class Rescaling:
    """For each filter: (clamp(sum + bias, 0, ceiling) × multiplier + remainder) >> (24 + fine_bits)."""

    biases: Array
    multipliers: Array
    remainders: Array
    fine_bits: Array

    @property
    def ceilings(self) -> Array:
        """The largest sums that give 255."""
        ceilings: Array = ((256 << FRACTION_BITS + self.fine_bits) - 1 - self.remainders) // self.multipliers
        return ceilings

    def apply(self, sums: Array) -> Array:
        products = np.clip(sums + self.biases, 0, self.ceilings) * self.multipliers + self.remainders
        outputs: Array = products >> FRACTION_BITS + self.fine_bits
        return outputs

    def words(self) -> Array:
        """For each filter, its bias and then its `struct rescale` of kernels.h."""
        coarse, fine = np.divmod(self.multipliers, 1 << self.fine_bits)
        return np.column_stack([self.biases, self.ceilings, fine, self.remainders, self.fine_bits, coarse])


def is_audible(ratios: Floats) -> Array:
    """Whether a filter is strong enough for any multiplier. If not, its output is its bias alone."""
    audible: Array = ratios * 2**FRACTION_BITS >= LEAST_MULTIPLIER / 2
    return audible


def plan_rescaling(
    weights: Array, biases: Floats, ratios: Floats, input_zero: int, output_zero: int
) -> Rescaling:
    """For round((Σ weight × (byte - input_zero) + bias) × ratio) + output_zero, with ratios up to 1."""
    # As many bits as keep ceiling × fine part and the remainder each under 2³¹, since the kernel adds them.
    octaves = np.log2(np.maximum(ratios, 2.0**-FRACTION_BITS))
    fine_bits = np.maximum(np.floor(np.minimum(23 + octaves, 7 - octaves)), 0).astype(np.int64)
    one = 2.0 ** (FRACTION_BITS + fine_bits)
    multipliers = np.maximum(np.rint(ratios * one), LEAST_MULTIPLIER).astype(np.int64)
    offsets = np.clip((biases * ratios + output_zero + 0.5) * one, -(2.0**62), 2.0**62)
    whole, remainders = np.divmod(np.rint(offsets).astype(np.int64), multipliers)

    flat = weights.reshape(len(weights), -1).astype(np.int64)
    room = 2**31 - 1 - 255 * np.abs(flat).sum(axis=1)  # a bias beyond this saturates the output anyway
    return Rescaling(
        np.clip(whole - input_zero * flat.sum(axis=1), -room, room), multipliers, remainders, fine_bits
    )
