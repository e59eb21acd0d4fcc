"""Stepping through the firmware's inference, on whichever machine it was built for."""

import itertools
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from crackfly.base.arrays import Array, Grey
from crackfly.base.errors import CrackflyError
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.decoding import STEPS_PER_PX
from crackfly.onboard.compiler.layers import LayerSource
from crackfly.onboard.compiler.program import Program
from crackfly.onboard.compiler.tiling import Tiling
from crackfly.onboard.protocol import Box


class Step(IntEnum):
    """As in steps.c. A step from 0 up is that layer."""

    OPEN = -1
    FRAME = -2
    ARENA = -3
    FINDINGS = -4
    LEVELS = -5
    GATE = -6
    BOXES = -7
    DETECT = -8


class Findings(NamedTuple):
    score: float
    boxes: list[Box]


class NetworkStage(NamedTuple):
    network: str
    name: str
    tiling: Tiling | None = None


class Machine(ABC):
    name: str

    def __init__(self, program: Program) -> None:
        self.program = program
        if not self.run(Step.OPEN):
            raise CrackflyError("The firmware ran out of memory as it started.")
        self._frame, self._arena, self._findings = map(self.run, (Step.FRAME, Step.ARENA, Step.FINDINGS))

    @abstractmethod
    def run(self, step: int) -> int: ...

    @abstractmethod
    def memory(self, address: int, size_bytes: int) -> Array:
        """A view that can be written to."""

    def show(self, grey: Grey) -> None:
        self.memory(self._frame, grey.size).reshape(self.program.frame_shape)[:] = grey

    def read(self, source: LayerSource) -> Array:
        """A tensor by row, column and channel. It lasts until a later layer takes its place."""
        buffer = source.buffer
        stored = self.memory(self._arena + self.program.offsets[buffer], buffer.size_bytes)
        return stored.reshape(buffer.shape)[..., source.channels]

    def findings(self) -> Findings:
        stored = self.memory(self._findings, 8 + 12 * chip.MAX_BOXES).tobytes()
        score, count = struct.unpack_from("<II", stored)
        rows = np.frombuffer(stored, "<u2", offset=8).reshape(-1, 6)[:count, :5] / (
            [STEPS_PER_PX] * 4 + [65535]
        )
        return Findings(score / 65535, [tuple(row) for row in rows.tolist()])

    def run_stages(self, grey: Grey) -> Iterator[NetworkStage]:
        """Runs every network whatever the gate says, and pauses after each step."""
        names = [lowered.network.name for lowered in self.program.networks]
        self.show(grey)
        self.run(Step.LEVELS)
        yield NetworkStage(names[0], "level table")
        indices = itertools.count()
        endings = [(Step.GATE, "score"), (Step.BOXES, "boxes")] if self.program.decoding else []
        for name, lowered in zip(names, self.program.networks, strict=True):
            for tiling in lowered.tilings:
                self.run(next(indices))
                yield NetworkStage(name, tiling.layer.name, tiling)
            if endings:
                step, ending = endings.pop(0)
                self.run(step)
                yield NetworkStage(name, ending)

    def detect(self, grey: Grey) -> Findings:
        self.show(grey)
        self.run(Step.DETECT)
        return self.findings()


def raise_fault(fault: bytes | None) -> None:
    if fault:
        raise CrackflyError(f"The emulated deck stopped, because {fault.decode()}. Please report this.")
