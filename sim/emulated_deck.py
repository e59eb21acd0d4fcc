"""crackfly's own firmware as the program of the simulated deck, and frames to try it on."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from crackfly.base.arrays import Grey
from crackfly.onboard import protocol
from crackfly.onboard.compiler.c_source import DeckSettings
from crackfly.onboard.compiler.chip import FRAME_SIZE
from crackfly.onboard.compiler.program import compile_models
from crackfly.onboard.emulation.host_deck import HostDeck
from crackfly.sim.deck import LATENCY_S
from crackfly.sim.walls.cracks import wandering_path
from crackfly.sim.walls.strokes import ink, segments_of

UPTIME_S = 5.0  # the deck's clock at its first frame: it shares no zero with the simulation's
AGE_S = LATENCY_S - 0.01  # of the simulated deck's least latency, all but the network's 5 ms


class EmulatedDeck:
    """A `sim.deck.Firmware`. It has no thread and reads no clock, so it runs on simulated time too."""

    def __init__(self, classifier: Path | None = None, detector: Path | None = None) -> None:
        self._deck = HostDeck(compile_models(classifier, detector), DeckSettings())
        self._booted_s: float | None = None
        self._unread = b""
        self._deck.settle()

    def __call__(self, grey: Grey, capture_time_s: float) -> bytes:
        """What the client gets for this view of the scene."""
        if self._booted_s is None:
            self._booted_s = capture_time_s - UPTIME_S
        self._deck.set_time(capture_time_s - self._booted_s + self._deck.capture_delay_s)
        self._deck.expose(grey)
        self._deck.set_time(capture_time_s - self._booted_s + AGE_S)
        self._deck.settle()
        return self._deck.take_stream()

    def connect(self) -> None:
        self._unread = b""
        self._deck.set_client(True)

    def receive(self, data: bytes) -> None:
        packets, self._unread = protocol.split_packets(self._unread + data)
        for packet in packets:
            if packet.destination == protocol.GAP8:
                self._deck.deliver(packet)

    def close(self) -> None:
        self._deck.set_client(False)


def sample_frames(count: int) -> Iterator[Grey]:
    """Views of scikit-image's photographs of brick, gravel and the Moon, half with a crack drawn on."""
    rng = np.random.default_rng(0)
    photographs = data.brick(), data.gravel(), data.moon()
    for index in range(count):
        turn = cv2.getRotationMatrix2D((256, 256), rng.uniform(0, 360), rng.uniform(0.8, 2.5))
        turn[:, 2] += np.divide(FRAME_SIZE, 2) - 256
        view = cv2.warpAffine(photographs[index % 3], turn, FRAME_SIZE, borderMode=cv2.BORDER_REFLECT)
        path = wandering_path(
            rng, (162, 122), rng.uniform(0, 2 * np.pi), rng.uniform(60, 200), rng.uniform(1, 5)
        )
        darkness = index % 2 * rng.uniform(0.2, 0.9) * ink(view.shape[:2], segments_of([path]))
        yield (view * (1 - darkness) * rng.uniform(0.4, 1)).astype(np.uint8)
