"""The whole app on the host, with this module as its clock, its scene, its ESP32 and its scheduler."""

import ctypes

import numpy as np

from crackfly.base.arrays import Grey
from crackfly.base.errors import CrackflyError
from crackfly.onboard import protocol
from crackfly.onboard.compiler.c_source import DeckSettings
from crackfly.onboard.compiler.program import Program
from crackfly.onboard.emulation.host import HostLibrary
from crackfly.onboard.protocol import Packet

CLIENT_STATUS = 0x32
LINE_S = 62.667e-6
EXPOSURE_REGISTER = 0x0202
TASKS = ("capture", "infer", "send")


class HostDeck:
    def __init__(self, program: Program, settings: DeckSettings) -> None:
        self._library = HostLibrary(program, settings)
        self._c = self._library.c
        for name in ("app_open", "host_expose", *(f"app_{task}_step" for task in TASKS)):
            getattr(self._c, name).restype = ctypes.c_bool
        self._frame_shape = program.frame_shape
        self._time_ms = ctypes.c_uint32.in_dll(self._c, "host_time_ms")
        self._outbox_bytes = ctypes.c_uint32.in_dll(self._c, "host_outbox_bytes")
        self.registers = memoryview((ctypes.c_uint8 * 2**16).in_dll(self._c, "host_registers")).cast("B")
        self.started: bool = self._c.app_open()

    @property
    def time_s(self) -> float:
        return self._time_ms.value / 1e3

    def set_time(self, time_s: float) -> None:
        self._time_ms.value = round(time_s * 1e3) % 2**32

    @property
    def capture_delay_s(self) -> float:
        """From the middle row's exposure to the end of the frame."""
        exposure_lines = int.from_bytes(self.registers[EXPOSURE_REGISTER : EXPOSURE_REGISTER + 2])
        return (self._frame_shape[0] + exposure_lines) / 2 * LINE_S

    def expose(self, scene: Grey) -> bool:
        """Ends the capture that is under way, if one is. The firmware's exposure scales the scene."""
        if scene.shape != self._frame_shape:
            sizes = (*self._frame_shape[::-1], *scene.shape[::-1])
            raise CrackflyError(
                "The firmware takes {} × {} pixels, but the camera gives {} × {}.".format(*sizes)
            )
        return bool(self._c.host_expose(scene.astype(np.uint8).tobytes()))

    def deliver(self, packet: Packet) -> None:
        self._c.link_receive(packet.source, packet.function, packet.payload, len(packet.payload))

    def set_client(self, present: bool) -> None:
        status = bytes([CLIENT_STATUS, present])
        self.deliver(Packet(status, protocol.WIFI_CONTROL, protocol.ESP32, protocol.GAP8))

    def step(self, task: str) -> bool:
        """One step of one task. Returns whether it had anything to do."""
        worked: bool = getattr(self._c, f"app_{task}_step")()
        self._library.check()
        return worked

    def settle(self, tasks: tuple[str, ...] = TASKS) -> None:
        """Runs the tasks until all of them wait."""
        while sum(self.step(task) for task in (tasks if self.started else ("send",))):
            pass

    def take_packets(self) -> list[Packet]:
        """All that was sent since the last call, to whichever node."""
        sent = bytes((ctypes.c_uint8 * self._outbox_bytes.value).in_dll(self._c, "host_outbox"))
        self._outbox_bytes.value = 0
        return protocol.split_packets(sent)[0]

    def take_stream(self) -> bytes:
        """What the ESP32 would pass on to its client."""
        packets = self.take_packets()
        return b"".join(
            protocol.encode_packet(*packet) for packet in packets if packet.destination == protocol.HOST
        )
