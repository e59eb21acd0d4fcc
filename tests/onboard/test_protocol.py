import io
import struct

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackfly.onboard import protocol
from crackfly.onboard.protocol import DeckResults, StreamParser, encode_frame, encode_packet, encode_results

RESULTS = DeckResults(7, 12.345, 1.0, True, ((1.5, 2.25, 30.0, 40.0625, 0.2),), 4_000_000, 0.006, 2, 0.048)


def image(seed, shape=(40, 60)):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def read_as_stock_viewer(stream):
    """Bitcraze's viewer takes each packet between images for an 11-byte header, and fails on any other."""
    source, images = io.BytesIO(stream), []

    def payload():
        return source.read(struct.unpack("<HBB", source.read(4))[0] - 2)

    while source.tell() < len(stream):
        magic, _, _, _, _, size = struct.unpack("<BHHBBI", payload())
        if magic == 0xBC:
            images.append(b"")
            while len(images[-1]) < size:
                images[-1] += payload()
    return images


def test_a_raw_frame_has_the_bytes_that_a_real_deck_sends():
    stream = encode_frame(image(0, (244, 324)))
    assert stream[:15] == bytes.fromhex("0D 00 63 05 BC 44 01 F4 00 01 00 D0 34 01 00")
    assert len(stream) == 15 + 77 * 1024 + 520


def test_results_leave_the_stock_viewer_working():
    stream = encode_frame(image(0), results=RESULTS) + encode_results(RESULTS) + encode_frame(image(1))
    assert read_as_stock_viewer(stream) == [image(0).tobytes(), image(1).tobytes()]


@given(st.integers(1, 3000))
def test_frames_come_back_however_the_bytes_are_cut(piece):
    console = encode_packet(b"hello", protocol.CONSOLE)
    first = encode_frame(image(0), results=RESULTS)
    stream = first[:60] + console + first[60:] + encode_packet(b"") + encode_results(RESULTS)
    stream += encode_frame(image(1), jpeg_quality=100)
    parser = StreamParser()
    frames = [frame for at in range(0, len(stream), piece) for frame in parser.feed(stream[at : at + piece])]
    assert [frame.results for frame in frames] == [RESULTS, RESULTS, None]
    assert np.array_equal(frames[0].grey, image(0))
    assert frames[1].grey is None
    assert cv2.absdiff(frames[2].grey, image(1)).max() <= 2
    assert (parser.torn_frames, parser.skipped_bytes, parser.in_frame) == (0, 0, False)


@given(st.integers(46, 2400))
def test_a_connection_may_begin_anywhere_in_a_frame(start):
    misleading = np.full((40, 60), 0xBC, np.uint8)
    stream = encode_frame(misleading, results=RESULTS)[start:] + encode_frame(image(1))
    (frame,) = StreamParser().feed(stream)
    assert np.array_equal(frame.grey, image(1))
    assert frame.results is None


@pytest.mark.parametrize("kept_bytes", [45, 60, 60 + 1024, 60 + 1024 + 100])
def test_a_frame_cut_short_is_dropped_and_lends_nothing_to_the_next(kept_bytes):
    later = DeckResults(8, 13.0, 0.0, False)
    stream = encode_frame(image(0), results=RESULTS)[:kept_bytes] + 2 * encode_frame(image(1), results=later)
    frames = StreamParser().feed(stream)
    assert frames
    assert all(frame.results == later and np.array_equal(frame.grey, image(1)) for frame in frames)


def test_a_jpeg_of_another_size_than_announced_is_not_decoded():
    stream = bytearray(encode_frame(image(0), jpeg_quality=50))
    at = stream.index(b"\xff\xc0") + 5
    stream[at : at + 4] = b"\x7f\xff\x7f\xff"
    parser = StreamParser()
    assert parser.feed(bytes(stream)) == []
    assert parser.torn_frames == 1


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 255)), max_size=6), st.binary(max_size=300))
def test_damage_costs_only_the_frames_that_it_touches(changes, noise):
    damaged = bytearray(encode_frame(image(0), jpeg_quality=50, results=RESULTS))
    for at, value in changes:
        damaged[at] = value
    frames = StreamParser().feed(bytes(damaged) + noise + 2 * encode_frame(image(1), results=RESULTS))
    assert np.array_equal(frames[-1].grey, image(1))
    assert frames[-1].results == RESULTS
