"""crackfly's firmware as the simulated deck, behind a real socket."""

import socket

import numpy as np
import pytest

from crackfly.onboard.protocol import StreamParser, encode_mode_request
from crackfly.sim.deck import Deck
from crackfly.sim.emulated_deck import EmulatedDeck, sample_frames
from crackfly.sim.lockstep import Ledger


def watch(deck, client, start_s, count):
    """Steps the deck's time until so many frames have come, and returns each with its time of arrival."""
    parser, arrivals, now_s = StreamParser(), [], start_s
    while len(arrivals) < count:
        deck.tend_client(now_s)
        if deck.step(now_s, set()):
            while not (frames := parser.feed(client.recv(1 << 18))):
                deck.send()
            arrivals += [(frame, now_s) for frame in frames]
        now_s += 0.001
    return arrivals


def test_frames_come_with_stamps_and_a_client_can_ask_for_results_alone():
    scene = next(sample_frames(1))
    deck = Deck(lambda number: scene, 0, Ledger(), seed=0, firmware=EmulatedDeck())
    with socket.create_connection(("127.0.0.1", deck.port), timeout=60) as client:
        first = watch(deck, client, 1000.0, 5)
        client.sendall(b"\x03\x00\x5c\x05\xff" + encode_mode_request(images=False))
        later = watch(deck, client, 1001.0, 4)
    deck.close()

    assert [frame.results.frame_number for frame, _ in first] == [0, 1, 2, 3, 4]
    assert np.corrcoef(first[0][0].grey.ravel(), scene.ravel())[0, 1] > 0.99
    assert later[-1][0].grey is None
    # The first frame was taken at 1000 s. The stamps find that to within the network's least delay.
    offset_s = min(at_s - frame.results.capture_time_s - frame.results.age_s for frame, at_s in first)
    assert first[0][0].results.capture_time_s + offset_s == pytest.approx(1000.005, abs=0.008)
