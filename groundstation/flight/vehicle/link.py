"""A connection to a Crazyflie through cflib that cannot hang, mends itself, and never cuts the motors."""

import logging
import re
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import cflib.crtp
from cflib.crazyflie import Crazyflie
from cflib.crazyflie.log import LogConfig
from cflib.crtp.crtpstack import CRTPPacket

from crackfly.base.clock import Clock, Receipts
from crackfly.base.errors import CrackflyError
from crackfly.groundstation.flight.vehicle.echoes import Echoes

SILENCE_S = 5.0  # without a packet, after which a handshake is given up
HANDSHAKE_S = 180.0  # a first one over the radio fetches some 1,500 entries
PING_EVERY_S, PING_AT_MOST_EVERY_S = 1.0, 0.25
BURST_WITHIN_S = 4.0
OUTAGE_S = 0.6
RETRY_EVERY_S = 1.5

LogCallback = Callable[[int, dict[str, float]], None]  # the vehicle's 24-bit stamp in ms, and the values

# Every failure reaches the user once, in our words.
logging.getLogger("cflib").addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", message="The supervisor subsystem requires")


@dataclass
class _LogBlock:
    names: Sequence[str]
    halves: Collection[str]  # fetched as 16-bit floats
    period_ms: int
    callback: LogCallback
    heard_s: float
    config: Any = None


class _Connection(Crazyflie):  # type: ignore[misc]
    """One attempt to connect. cflib reports by callbacks, which these attributes follow."""

    link: Any

    def __init__(self, cache: str, heard: Callable[[Any], None]) -> None:
        super().__init__(rw_cache=cache)
        self.has_tables = self.has_parameters = False
        self.failure: str | None = None
        self.heard_real_s = time.monotonic()
        self._closing: threading.Thread | None = None
        # cflib's ping thread outlives the program, and can keep the send lock when the link fails.
        self.link_statistics.latency.start = lambda: None
        self.connected.add_callback(lambda uri: setattr(self, "has_tables", True))
        self.fully_connected.add_callback(lambda uri: setattr(self, "has_parameters", True))
        self.packet_received.add_callback(self._note_answer)
        self.connection_failed.add_callback(lambda uri, why: self._link_error_cb(why))
        self.add_header_callback(heard, 0, 0, port_mask=0, channel_mask=0)

    def send_packet(self, *packet: Any, **options: Any) -> None:
        try:
            super().send_packet(*packet, **options)
        except Exception as error:  # the link vanished under it, and its lock would block every later send
            self._link_error_cb(str(error))
            with suppress(RuntimeError):
                self._send_lock.release()

    def _link_error_cb(self, why: str) -> None:
        """cflib's own closes the driver on the thread that met the error, which may be the pilot's."""
        if self.failure is None:
            self.failure = why
            self.abandon()

    def _note_answer(self, packet: Any) -> None:
        if not _is_unasked(packet):
            self.heard_real_s = time.monotonic()

    def is_quiet(self, for_s: float) -> bool:
        return time.monotonic() - self.heard_real_s > for_s

    def abandon(self) -> threading.Thread:
        """`close_link` alone would send zero thrust, which drops a flying vehicle and locks a landed one."""
        driver, self.link = self.link, None

        def close() -> None:
            with suppress(Exception):
                if driver:
                    driver.close()
                self.close_link()

        if driver or not self._closing:
            closing = threading.Thread(target=close, name="closing link", daemon=True)
            closing.start()  # before another thread can see it, and wait for it
            self._closing = closing
        return self._closing


def _is_unasked(packet: Any) -> bool:
    """Console text, telemetry and the radio's own empty packets keep coming while a handshake is stuck."""
    return packet.port == 0 or (packet.port, packet.channel) in ((5, 2), (15, 3))


class Link:
    """Connects on entering. After that, call `maintain` often: nothing else blocks."""

    def __init__(self, uri: str, clock: Clock) -> None:
        self.uri, self.clock = checked_uri(uri), clock
        self.on_packet: Callable[[Any], None] = lambda packet: None
        self._blocks: list[_LogBlock] = []
        self._receipts = Receipts()
        self.echoes = Echoes(clock, self.send)
        self._parameters: dict[str, dict[str, str]] = {}
        self._heard_s = self._retried_s = clock.now()
        self._needs_logs = False

    def __enter__(self) -> Self:
        if not cflib.crtp.CLASSES:
            cflib.crtp.init_drivers()
        # cflib trusts a cached table by its checksum alone, so ours serves reconnections only.
        self._cache = tempfile.TemporaryDirectory(prefix="crackfly-", ignore_cleanup_errors=True)
        self._connect()
        try:
            self._await_handshake()
        except BaseException:
            self.__exit__()
            raise
        self._needs_logs, self._parameters = False, self.cf.param.values
        self.protocol: int = self.cf.platform.get_protocol_version()
        return self

    def __exit__(self, *exception: object) -> None:
        self._receipts.close()
        closing = self.cf.abandon()
        if not self.uri.startswith("udp:"):
            closing.join(3)  # the next connection needs the dongle
        self._cache.cleanup()

    @property
    def is_up(self) -> bool:
        return self.cf.has_tables and self.cf.failure is None

    @property
    def is_simulated(self) -> bool:
        """crackfly's simulator says so itself, however it is reached."""
        return bool(self.parameter("crackfly.simulated"))

    def has_variable(self, name: str) -> bool:
        return self.cf.log.toc.get_element(*name.split(".")) is not None

    def parameter(self, name: str) -> float | None:
        group, key = name.split(".")
        value = self._parameters.get(group, {}).get(key)
        return None if value is None else float(value)

    def memory_id(self, kind: int) -> int | None:
        return next((int(memory.id) for memory in self.cf.mem.get_mems(kind)), None)

    def send(self, port: int, channel: int, data: bytes) -> None:
        packet = CRTPPacket()
        packet.set_header(port, channel)
        packet.data = data
        self.cf.send_packet(packet)

    def ping(self, unless_within_s: float = PING_AT_MOST_EVERY_S) -> None:
        if self.is_up and self.clock.now() - self.echoes.sent_s >= unless_within_s:
            self.echoes.ping()

    def measure_packets_per_s(self) -> float | None:
        """On the ground. None if the vehicle echoes no pings."""
        self.echoes.begin_burst()
        self.wait(lambda: self.echoes.packets_per_s is not None, BURST_WITHIN_S)
        self.echoes.end_burst()
        return self.echoes.packets_per_s

    def log(
        self, names: Sequence[str], period_ms: int, callback: LogCallback, halves: Collection[str] = ()
    ) -> None:
        """Of the variables that this firmware has. The callback runs on cflib's thread: never block."""
        if known := [name for name in names if self.has_variable(name)]:
            self._retried_s = self.clock.now()
            self._blocks.append(_LogBlock(known, halves, period_ms, callback, self._retried_s))
            self._start_block(self._blocks[-1])

    def set_log_period(self, callback: LogCallback, period_ms: int) -> None:
        for block in self._blocks:
            if block.callback == callback:
                block.period_ms, block.config.period = period_ms, period_ms // 10
                if block.config.added and self.is_up:
                    block.config.start()

    def stop_log(self, callback: LogCallback) -> None:
        """The firmware sends what it is not told to stop, and the radio has little room."""
        for block in [block for block in self._blocks if block.callback == callback]:
            self._blocks.remove(block)
            block.config.delete()

    def maintain(self) -> None:
        now_s, cf = self.clock.now(), self.cf
        if not self.is_up:
            if cf.failure is None and self._heard_s > self._retried_s:
                self.clock.catch_up(lambda: cf.has_tables or cf.is_quiet(1.0))
            if not self.is_up and now_s - max(self._retried_s, self._heard_s) > RETRY_EVERY_S / 2:
                cf.abandon()
                self._connect()
            return
        silent = any(now_s - block.heard_s > OUTAGE_S + block.period_ms / 1000 for block in self._blocks)
        if silent and (self._needs_logs or now_s - self._retried_s > RETRY_EVERY_S):
            self._renew_logs()
        self.ping(PING_AT_MOST_EVERY_S if silent else PING_EVERY_S)

    def wait(self, done: Callable[[], bool], timeout_s: float) -> bool:
        """For work on the ground."""
        deadline_s = self.clock.now() + timeout_s
        while not done() and self.clock.now() < deadline_s:
            self.maintain()
            self.clock.sleep(0.05)
        return done()

    def _connect(self) -> None:
        self._receipts, self._retried_s, self._needs_logs = (
            self.clock.receipts("radio"),
            self.clock.now(),
            True,
        )
        self.cf = _Connection(self._cache.name, self._heard)
        if self._parameters:  # reading hundreds of them again would fill a slow link in mid-flight
            self.cf.param.request_update_of_all_params = lambda: None
        self.cf.open_link(self.uri)

    def _await_handshake(self) -> None:
        """In real time, since it is cflib's threads that are waited for."""
        began_s, cf = time.monotonic(), self.cf
        while not cf.has_parameters:
            if cf.failure is not None:
                raise CrackflyError(explain_failure(self.uri, cf.failure))
            if cf.is_quiet(SILENCE_S) or time.monotonic() - began_s > HANDSHAKE_S:
                raise CrackflyError(explain_failure(self.uri, "silence"))
            time.sleep(0.005)

    def _heard(self, packet: Any) -> None:
        try:
            self.echoes.hear(packet.port, packet.channel, packet.data)
            if not _is_unasked(packet):
                now_s = self.clock.now()
                self._needs_logs |= now_s - self._heard_s > OUTAGE_S
                self._heard_s = now_s
                self.on_packet(packet)
        finally:
            self._receipts.add(1)

    def _renew_logs(self) -> None:
        """After a second of silence the firmware has deleted them, and cflib cannot add a block twice."""
        self._needs_logs, self._retried_s = False, self.clock.now()
        self.cf.log.reset()
        for block in self._blocks:
            self._start_block(block)

    def _start_block(self, block: _LogBlock) -> None:
        def received(stamp_ms: int, values: dict[str, float], config: LogConfig) -> None:
            block.heard_s, self._needs_logs = self.clock.now(), False
            block.callback(stamp_ms, values)

        config = block.config = LogConfig("crackfly", block.period_ms)
        for name in block.names:
            config.add_variable(name, "FP16" if name in block.halves else None)
        config.data_received_cb.add_callback(received)
        self.cf.log.add_config(config)
        if config.cf:
            config.start()


def checked_uri(uri: str) -> str:
    uri = uri.strip()
    if uri.startswith("tcp://"):
        raise CrackflyError("tcp:// would move flight control onto Wi-Fi, behind the images. Use radio://.")
    udp = re.fullmatch(r"udp://[\w.-]+:([0-9]{1,5})/?", uri)
    if (udp and 0 < int(udp[1]) < 65536) or re.fullmatch(r"(radio|usb)://\w\S*", uri):
        return uri
    raise CrackflyError(
        f"'{uri}' is not a vehicle's address, such as radio://0/80/2M/E7E7E7E7E7 or udp://127.0.0.1:19850."
    )


def explain_failure(uri: str, reason: str) -> str:
    """cflib's reasons are whole tracebacks."""
    if re.search(r"Access denied|insufficient permissions|Errno 13", reason):
        return (
            "No permission to use the Crazyradio. Add a udev rule for USB vendor 1915 and join its group "
            "(see docs/first-flight.md), then plug it in again."
        )
    if re.search(r"Resource busy|Errno 16", reason):
        return "The Crazyradio is in use. Disconnect cfclient or any other program that holds it."
    if re.search(r"Cannot find a Crazyradio|No backend|No such device", reason):
        return "No Crazyradio was found. Plug it in; on Windows, install its libusb driver with Zadig."
    if uri.startswith("udp:"):
        return f"No vehicle answers at {uri}. Start `crackfly sim`, and check the host and port."
    if "load link driver" in reason or "No driver" in reason:
        return f"Cannot open {uri} ({reason.splitlines()[0]}). Check the address."
    return f"No vehicle answers at {uri}. Switch it on, and check the channel, rate and address in cfclient."
