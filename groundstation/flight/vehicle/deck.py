"""Frames from the AI deck, on a socket of our own, with the time at which each was taken."""

import errno
import math
import os
import select
import socket
import statistics
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Self
from urllib.parse import urlsplit

from crackfly.base.arrays import Grey
from crackfly.base.clock import Clock, Receipts
from crackfly.base.errors import CrackflyError
from crackfly.onboard.protocol import DECK_PORT, DeckResults, Frame, StreamParser, encode_mode_request

LATENCY_S = 0.12  # from the middle of the exposure to the first byte: an estimate, which mapping refines
NETWORK_S = 0.005  # the least that Wi-Fi adds
STALL_S = 1.3
FIRST_FRAME_S = 6.0
RECONNECT_AFTER_S = 2.5
RETRY_EVERY_S = 0.5
KEPT_FRAMES = 256  # for a caller that is not taking them


@dataclass(frozen=True, eq=False)
class Picture:
    time_s: float  # of the exposure, on the clock
    grey: Grey
    results: DeckResults | None = None  # from our firmware
    jpeg: bytes | None = None


class DeckStream:
    """Reconnects whenever the stream ends or stalls. Call `take` often, or iterate over `frames`."""

    def __init__(self, address: str, clock: Clock | None = None, latency_s: float = LATENCY_S) -> None:
        self.address, self._clock, self._latency_s = address, clock or Clock(), latency_s
        self._endpoint = _resolve(address)
        self._pictures: deque[Picture] = deque(maxlen=KEPT_FRAMES)
        self._arrivals_s: deque[float] = deque(maxlen=24)
        self._deck_delays_s: deque[float] = deque(maxlen=200)
        self._socket: socket.socket | None = None
        self._reader: threading.Thread | None = None
        self._receipts = Receipts()
        self._ended = threading.Event()
        self._tried_s = -math.inf
        self._trouble = "does not answer"
        self.latest: Picture | None = None

    def __enter__(self) -> Self:
        self._maintain()
        return self

    def __exit__(self, *exception: object) -> None:
        self._hang_up()

    @property
    def age_s(self) -> float:
        return self._clock.now() - self._arrivals_s[-1] if self._arrivals_s else math.inf

    @property
    def frames_per_s(self) -> float | None:
        """Of late. Stalls are left out, since they say nothing about the rate."""
        gaps_s = [later - earlier for earlier, later in pairwise(self._arrivals_s.copy())]
        gaps_s = [gap_s for gap_s in gaps_s if gap_s < STALL_S]
        return 1 / max(statistics.fmean(gaps_s), 1e-3) if len(gaps_s) > 2 else None

    @property
    def complaint(self) -> str:
        return (
            f"The deck at {self.address} {self._trouble}. Join its Wi-Fi, close any other viewer, "
            "check that it runs the image streamer, or restart the vehicle."
        )

    def take(self) -> list[Picture]:
        """What has arrived since the last call. It never blocks."""
        self._maintain()
        return [self._pictures.popleft() for _ in range(len(self._pictures))]

    def wait_for_frames(self, meanwhile: Callable[[], None]) -> bool:
        """Until enough have come to tell their rate."""
        deadline_s = self._clock.now() + FIRST_FRAME_S
        while not (self.take() and self.frames_per_s and self.age_s < 1.0):
            if self._clock.now() > deadline_s:
                return False
            meanwhile()
            self._clock.sleep(0.05)
        return True

    def frames(self) -> Iterator[Picture]:
        """Raises once the deck has been silent for a few seconds."""
        heard_s = self._clock.now()
        while True:
            if pictures := self.take():
                yield from pictures
                heard_s = self._clock.now()
            elif self._clock.now() - heard_s > FIRST_FRAME_S:
                raise CrackflyError(self.complaint)
            self._clock.sleep(0.02)

    def _maintain(self) -> None:
        waited_s = self._clock.now() - self._tried_s
        if self._socket and (self._ended.is_set() or min(waited_s, self.age_s) > RECONNECT_AFTER_S):
            self._hang_up()
        if not self._socket and waited_s > RETRY_EVERY_S:
            self._dial()
        if self._socket and not self._reader and any(select.select([], [self._socket], [self._socket], 0)):
            self._start_reading(self._socket)

    def _dial(self) -> None:
        self._tried_s, self._ended = self._clock.now(), threading.Event()
        self._socket = socket.socket()
        self._socket.setblocking(False)
        code = self._socket.connect_ex(self._endpoint)
        if code not in (0, errno.EINPROGRESS, errno.EWOULDBLOCK):
            self._refused(code)

    def _start_reading(self, connection: socket.socket) -> None:
        if code := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            return self._refused(code)
        connection.setblocking(True)
        self._trouble, self._receipts = (
            "accepts a connection but sends no frames",
            self._clock.receipts("deck"),
        )
        arguments = (connection, self._receipts, self._ended)
        self._reader = threading.Thread(target=self._read, args=arguments, name="deck reader", daemon=True)
        return self._reader.start()

    def _refused(self, code: int) -> None:
        self._trouble = f"cannot be reached ({os.strerror(code)})"
        self._hang_up()

    def _hang_up(self) -> None:
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            if self._reader:
                self._reader.join(0.2)
            self._socket.close()
        self._receipts.close()
        self._socket = self._reader = None

    def _read(self, connection: socket.socket, receipts: Receipts, ended: threading.Event) -> None:
        parser, began_s, has_asked = StreamParser(), 0.0, False
        self._deck_delays_s.clear()  # the deck may have restarted its clock
        with suppress(OSError):
            while data := connection.recv(1 << 18):
                # A frame is dated by its first byte, so that a stall on its way does not move it on the wall.
                now_s = self._clock.now()
                began_s = began_s if parser.in_frame else now_s
                for frame in parser.feed(data):
                    if frame.grey is None and not has_asked:  # our firmware, exported with --results-only
                        connection.sendall(encode_mode_request(images=True))
                        has_asked = True
                    self._keep(frame, began_s)
                    began_s = now_s
                receipts.add(len(data))
        ended.set()
        receipts.add(1)

    def _keep(self, frame: Frame, began_s: float) -> None:
        if frame.grey is None:
            return
        taken_s = began_s - self._latency_s
        if results := frame.results:  # our firmware dates its frames, which leaves only the network's delay
            self._deck_delays_s.append(began_s - results.capture_time_s - results.age_s)
            taken_s = results.capture_time_s + min(self._deck_delays_s) - NETWORK_S
        self.latest = Picture(taken_s, frame.grey, frame.results, frame.jpeg)
        self._pictures.append(self.latest)
        self._arrivals_s.append(self._clock.now())


def _resolve(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit("//" + address.strip().removeprefix("tcp://"))
        if not parts.hostname or parts.path.strip("/") or parts.port == 0:
            raise ValueError
        return socket.gethostbyname(parts.hostname), parts.port or DECK_PORT
    except ValueError:
        raise CrackflyError(f"'{address}' is not a deck's address. Write HOST or HOST:PORT.") from None
    except OSError as error:
        raise CrackflyError(f"Cannot find the deck '{address}': {error.strerror}. Check the name.") from error
