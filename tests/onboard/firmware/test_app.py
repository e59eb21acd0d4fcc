"""The whole app on the host: its frames, its client, its camera and its faults."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from crackfly.onboard import firmware, protocol
from crackfly.onboard.compiler import chip
from crackfly.onboard.compiler.c_source import DeckSettings
from crackfly.onboard.emulation.host import host_build
from crackfly.onboard.emulation.host_deck import TASKS, HostDeck
from crackfly.onboard.inference.two_stage import TwoStage
from crackfly.onboard.protocol import Packet, StreamParser

SETTINGS = DeckSettings('Café "net"', "back\\slash??/", access_point=True)
GREY_90 = np.full((244, 324), 90, np.uint8)


@pytest.fixture(scope="module")
def built(eager):
    deck = HostDeck(eager, SETTINGS)
    deck.settle()
    deck.set_time(1.9)
    deck.settle()
    assert deck.take_packets() == []
    deck.set_time(2.0)
    deck.settle()
    return deck, deck.take_packets()


@pytest.fixture
def deck(built):
    """With a new client, the first exposure, and nothing under way."""
    deck = built[0]
    deck.set_client(False)
    for _ in range(6):
        deck.expose(GREY_90)
        rest(deck)
    deck.take_packets()
    deck.set_client(True)
    return deck


def rest(deck, tasks=TASKS):
    """Long enough for the next capture to begin."""
    deck.set_time(deck.time_s + 0.02)
    deck.settle(tasks)


def shoot(deck, scene, tasks=TASKS):
    assert deck.expose(scene)
    rest(deck, tasks)
    return StreamParser().feed(deck.take_stream())


def test_wifi_is_set_up_once_the_esp32_has_booted(built):
    payloads = [b"\x10" + SETTINGS.network.encode(), b"\x11" + SETTINGS.password.encode(), b"\x20\x01"]
    assert built[1] == [
        Packet(data, protocol.WIFI_CONTROL, protocol.GAP8, protocol.ESP32) for data in payloads
    ]


def test_a_frame_goes_out_with_the_desktops_findings(deck, eager_models, frames):
    deck.set_time(100 + deck.capture_delay_s)
    deck.expose(frames[1])
    deck.set_time(100.07)
    deck.settle()
    stream = deck.take_stream()
    (frame,) = StreamParser().feed(stream)
    expected = TwoStage(*eager_models)(frame.grey)
    assert stream == protocol.encode_frame(frame.grey, results=frame.results)
    assert np.corrcoef(frame.grey.ravel(), frames[1].ravel())[0, 1] > 0.99
    assert frame.results.capture_time_s == pytest.approx(100, abs=0.0011)
    assert frame.results.capture_time_s + frame.results.age_s == pytest.approx(100.07)
    assert frame.results.crack
    assert frame.results.score == pytest.approx(expected.score, abs=0.02)
    assert frame.results.boxes[0][4] == pytest.approx(expected.boxes[0][4], abs=0.02)


def test_results_only_mode_lasts_for_one_client(deck):
    deck.deliver(*protocol.split_packets(protocol.encode_mode_request(images=False))[0])
    (frame,) = shoot(deck, GREY_90)
    assert frame.grey is None and frame.results.boxes
    deck.set_client(True)
    (later,) = shoot(deck, GREY_90)
    assert later.grey is not None and later.results.frame_number == frame.results.frame_number + 1


def test_capture_overlaps_inference(deck):
    deck.expose(GREY_90)
    rest(deck, ("capture",))
    assert deck.expose(GREY_90), "the second capture began before the first frame was examined"
    deck.settle()
    first, second = (frame.results.frame_number for frame in StreamParser().feed(deck.take_stream()))
    assert second == first + 1


def test_a_stalled_client_stops_neither_capture_nor_inference(deck):
    deck.set_time(200)
    shoot(deck, GREY_90, ("capture", "infer"))
    assert deck.step("send")
    begun = deck.take_stream()
    for index in range(10):
        deck.set_time(201 + index)
        shoot(deck, GREY_90 + 9, ("capture", "infer"))
    rest(deck)
    (held,) = StreamParser().feed(begun + deck.take_stream())
    (fresh,) = shoot(deck, GREY_90)
    assert np.array_equal(held.grey, fresh.grey)
    assert fresh.results.frame_number == held.results.frame_number + 11


def test_a_new_client_gets_no_part_of_the_last_ones_frame(deck):
    shoot(deck, GREY_90, ("capture", "infer"))
    for _ in range(30):
        deck.step("send")
    deck.take_packets()
    deck.set_client(True)
    deck.settle()
    assert deck.take_stream() == b""
    deck.set_client(False)
    assert shoot(deck, GREY_90) == []


@pytest.mark.parametrize(("scene_mean", "most_exposure_s"), [(6, 0.0214), (20, 0.0081), (240, 0.004)])
def test_exposure_settles_and_prefers_gain_to_blur(deck, scene_mean, most_exposure_s):
    frames = [shoot(deck, np.full_like(GREY_90, scene_mean))[0] for _ in range(9)]
    assert 56 <= frames[-1].grey.mean() <= 140
    assert frames[-1].results.exposure_s == frames[-3].results.exposure_s <= most_exposure_s


def test_the_console_gets_the_address_and_a_silent_camera(deck):
    deck.deliver(Packet(bytes([0x31, 10, 0, 103, 25]), protocol.WIFI_CONTROL, protocol.ESP32, protocol.GAP8))
    deck.set_time(1000)
    deck.settle()
    assert [packet.payload for packet in deck.take_packets() if packet.destination == protocol.STM32] == [
        b"crackfly: the deck is at 10.0.103.25\n\0",
        b"crackfly: no frames, because the camera is silent\n\0",
    ]


def test_an_app_that_outgrows_l2_says_so(shipped):
    shift = chip.L2_BYTES - shipped.l2_bytes + 4
    deck = HostDeck(
        replace(shipped, offsets={key: at + shift for key, at in shipped.offsets.items()}), DeckSettings()
    )
    deck.set_time(5)
    deck.settle()
    assert [packet.payload for packet in deck.take_packets()] == [
        b"crackfly: no frames, because memory ran out\n\0"
    ]


@pytest.mark.skipif(not shutil.which("gcc"), reason="the sanitizers come with GCC")
def test_the_app_is_clean_under_sanitizers_with_malformed_packets(eager, tmp_path):
    flags = [
        "-std=gnu99",
        "-O1",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover",
    ]
    sources = [Path(__file__).with_name("abuse.c"), *host_build(eager, SETTINGS, tmp_path)]
    subprocess.run(["gcc", *flags, f"-I{firmware.SOURCES}", *sources, "-o", tmp_path / "abuse"], check=True)
    run = subprocess.run(
        [tmp_path / "abuse"], capture_output=True, text=True, env={"ASAN_OPTIONS": "detect_leaks=0"}
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert int(run.stdout) > 80_000, "at least one image was sent"
