"""A network in integers. Each operation is also the tensor of unsigned bytes that it produces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crackfly.base.arrays import Array, Floats
from crackfly.onboard.compiler.rescaling import Rescaling


class TensorShape(NamedTuple):
    rows: int
    columns: int
    channels: int


class KernelWindow(NamedTuple):
    rows: int = 1
    columns: int = 1
    row_step: int = 1
    column_step: int = 1
    top_pad: int = 0
    left_pad: int = 0


class Coding(NamedTuple):
    """A byte stands for (byte - zero) × scale."""

    scale: float
    zero: int

    def real(self, codes: Array) -> Floats:
        values: Floats = (codes.astype(np.float32) - self.zero) * np.float32(self.scale)
        return values

    def code(self, values: Floats) -> Array:
        steps = np.rint(np.asarray(values, np.float32) / np.float32(self.scale))
        codes: Array = np.clip(steps + self.zero, 0, 255).astype(np.uint8)
        return codes


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: TensorShape
    inputs: tuple["Tensor", ...]


class InputFrame(Tensor):
    """The camera's frame after the level table."""


class Join(Tensor):
    """The inputs' channels, in order."""


@dataclass(frozen=True, eq=False)
class Conv(Tensor):
    """Also a fully connected layer."""

    window: KernelWindow
    padding_byte: int
    weights: Array  # int8: filter, row, column, channel
    rescaling: Rescaling


@dataclass(frozen=True, eq=False)
class MaxPool(Tensor):
    window: KernelWindow


@dataclass(frozen=True, eq=False)
class MeanPool(Tensor):
    """clamp((((Σ byte - zero) × multiplier + 2²³) >> 24) + offset, 0, 255), without padding."""

    window: KernelWindow
    zero: int
    multiplier: int
    offset: int


@dataclass(frozen=True, eq=False)
class Lookup(Tensor):
    """Any function of one byte: an activation, or a change of scale."""

    table: Array


@dataclass(frozen=True, eq=False)
class Slice(Tensor):
    first_channel: int


@dataclass(frozen=True, eq=False)
class Upsample(Tensor):
    """Pixel (y, x) is the input's (y >> shift, x >> shift)."""

    shift: int


class Coded(NamedTuple):
    tensor: Tensor
    coding: Coding


@dataclass(frozen=True)
class Network:
    name: str
    tensors: tuple[Tensor, ...]  # each after its inputs, so the frame is first
    outputs: tuple[Coded, ...]
