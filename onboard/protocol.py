"""The deck's stream: CPX packets over TCP, holding Bitcraze's image frames and our results.

Bitcraze's viewer unpacks every packet between two images as an 11-byte header, and passes over those
that do not begin with 0xBC. So our results travel as 11-byte records, just before their image.
`firmware/src/wire.c` writes the same records on the deck.
"""

import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from crackfly.base.arrays import Grey

DECK_PORT = 5000
MAX_PAYLOAD_BYTES = 1020
MAX_SIDE_PX = 2048
MAX_BOXES = 255

STM32, ESP32, HOST, GAP8 = 1, 2, 3, 4
CONSOLE, WIFI_CONTROL, APP = 2, 4, 5

_PREFIX = struct.Struct("<HBB")  # length, route, function
_LAST_PACKET = 0x40
_RECORD_BYTES = 11
_IMAGE, _STAMP, _VERDICT, _BOX, _MODE = 0xBC, 0xC1, 0xC2, 0xC3, 0xC8
_IMAGE_RECORD = struct.Struct("<BHHBBI")  # width, height, depth, JPEG or not, bytes
_STAMP_RECORD = struct.Struct("<BBIIB")  # format, frame number, capture time in ms, boxes to come
_VERDICT_RECORD = struct.Struct("<BBHIHB")  # flags, score, cycles, age in ms, exposure in tenths of a ms
_BOX_RECORD = struct.Struct("<B5H")  # corners in sixteenths of a pixel, score
_FORMAT = 1
_CRACK, _IMAGE_FOLLOWS, _GAIN_SHIFT = 1, 2, 4  # the gain is the flags' upper half
_SCORE_ONE, _STEPS_PER_PX = 65535, 16
# CPX has no sync mark, so a lost reader looks for a whole record that can open a frame.
_OPENING = re.compile(rb"\x0d\x00[\x23\x63]\x05[\xbc\xc1]")

Box = tuple[float, float, float, float, float]  # x0, y0, x1, y1 in the frame's pixels, and the score


@dataclass(frozen=True)
class DeckResults:
    """What our firmware found in one frame."""

    frame_number: int  # counts captures, so gaps are frames that the link had no room for
    capture_time_s: float  # when the middle row was exposed, on the deck's clock, to 1 ms
    score: float
    crack: bool
    boxes: tuple[Box, ...] = ()
    cycles: int = 0
    exposure_s: float = 0.0
    gain: int = 1
    # From capture until sending began. So only the network's few milliseconds are left to guess.
    age_s: float = 0.0


@dataclass(frozen=True, eq=False)
class Frame:
    """Stock firmware sends no results, and ours sends no image in results-only mode."""

    grey: Grey | None
    results: DeckResults | None = None
    jpeg: bytes | None = None  # the file as it came, where the deck compressed the image


def encode_packet(payload: bytes, function: int = APP, source: int = GAP8, destination: int = HOST) -> bytes:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"A CPX packet holds at most {MAX_PAYLOAD_BYTES} bytes.")
    return _PREFIX.pack(len(payload) + 2, _LAST_PACKET | source << 3 | destination, function) + payload


class Packet(NamedTuple):
    payload: bytes
    function: int
    source: int
    destination: int


def split_packets(stream: bytes) -> tuple[list[Packet], bytes]:
    """The whole packets of a stream that begins with one, and the rest. A wrong length spoils the rest."""
    packets: list[Packet] = []
    at = 0
    while len(stream) - at >= _PREFIX.size:
        length, route, function = _PREFIX.unpack_from(stream, at)
        if not 2 <= length <= MAX_PAYLOAD_BYTES + 2:
            return packets, b""
        if at + 2 + length > len(stream):
            break
        packets.append(
            Packet(stream[at + _PREFIX.size : at + 2 + length], function, route >> 3 & 7, route & 7)
        )
        at += 2 + length
    return packets, stream[at:]


def encode_frame(grey: Grey, jpeg_quality: int | None = None, results: DeckResults | None = None) -> bytes:
    """An image as Bitcraze's streamer sends it, or as our firmware does if there are results."""
    if jpeg_quality is None:
        data = grey.tobytes()
    else:
        data = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes()
    height, width = grey.shape
    payloads = _result_records(results, _IMAGE_FOLLOWS) if results else []
    payloads.append(_IMAGE_RECORD.pack(_IMAGE, width, height, 1, jpeg_quality is not None, len(data)))
    payloads += [data[start : start + MAX_PAYLOAD_BYTES] for start in range(0, len(data), MAX_PAYLOAD_BYTES)]
    return b"".join(map(encode_packet, payloads))


def encode_results(results: DeckResults) -> bytes:
    """One frame in results-only mode."""
    return b"".join(map(encode_packet, _result_records(results, 0)))


def encode_mode_request(images: bool) -> bytes:
    """Asks our firmware for images with the results, or for results alone, until the connection ends."""
    return encode_packet(bytes([_MODE, images]), source=HOST, destination=GAP8)


def _result_records(results: DeckResults, flags: int) -> list[bytes]:
    boxes = results.boxes[:MAX_BOXES]
    time_ms = round(results.capture_time_s * 1e3) % 2**32
    flags |= _CRACK * results.crack | results.gain << _GAIN_SHIFT
    timing = results.cycles, _word(results.age_s * 1e3), min(round(results.exposure_s * 1e4), 255)
    return [
        _STAMP_RECORD.pack(_STAMP, _FORMAT, results.frame_number % 2**32, time_ms, len(boxes)),
        _VERDICT_RECORD.pack(_VERDICT, flags, _word(results.score * _SCORE_ONE), *timing),
        *(
            _BOX_RECORD.pack(_BOX, *(_word(px * _STEPS_PER_PX) for px in box[:4]), _word(box[4] * _SCORE_ONE))
            for box in boxes
        ),
    ]


def _word(value: float) -> int:
    return min(max(round(value), 0), 0xFFFF)


def _decode_results(records: list[bytes]) -> DeckResults:
    _, _, number, time_ms, _ = _STAMP_RECORD.unpack(records[0])
    _, flags, score, cycles, age_ms, exposure = _VERDICT_RECORD.unpack(records[1])
    boxes = tuple(
        (x0 / _STEPS_PER_PX, y0 / _STEPS_PER_PX, x1 / _STEPS_PER_PX, y1 / _STEPS_PER_PX, sure / _SCORE_ONE)
        for _, x0, y0, x1, y1, sure in map(_BOX_RECORD.unpack, records[2:])
    )
    verdict = score / _SCORE_ONE, bool(flags & _CRACK), boxes
    return DeckResults(
        number, time_ms / 1e3, *verdict, cycles, exposure / 1e4, flags >> _GAIN_SHIFT, age_ms / 1e3
    )


@dataclass
class _Image:
    """An image on its way in."""

    width: int
    height: int
    is_jpeg: bool
    size_bytes: int
    results: DeckResults | None = None
    data: bytearray = field(default_factory=bytearray)

    @classmethod
    def announced_by(cls, payload: bytes) -> "_Image | None":
        """Pixels can be 0xBC too, so every field of a header has to make sense."""
        if len(payload) != _RECORD_BYTES or payload[0] != _IMAGE:
            return None
        _, width, height, depth, kind, size = _IMAGE_RECORD.unpack(payload)
        sane_size = (
            size == width * height if kind == 0 else kind == 1 and 4 <= size <= 2 * width * height + 1024
        )
        if depth == 1 and sane_size and 0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX:
            return cls(width, height, kind == 1, size)
        return None

    def frame(self) -> Frame | None:
        if len(self.data) != self.size_bytes:
            return None
        if not self.is_jpeg:
            return Frame(np.frombuffer(self.data, np.uint8).reshape(self.height, self.width), self.results)
        # The file states its own size, which the decoder would allocate whatever the header promised.
        stated_size = rb"\xff[\xc0-\xc2]..\x08(....)"
        found = re.search(stated_size, self.data, re.DOTALL)
        if not found or struct.unpack(">HH", found[1]) != (self.height, self.width):
            return None
        grey = cv2.imdecode(np.frombuffer(self.data, np.uint8), cv2.IMREAD_GRAYSCALE)
        return None if grey is None else Frame(grey, self.results, bytes(self.data))


class StreamParser:
    """Feed it a connection's bytes in pieces of any size. Use a new parser for each connection.

    It holds one image and one packet at most, and never raises on what it is fed.
    """

    def __init__(self) -> None:
        self.torn_frames = 0  # announced, but cut short or damaged
        self.skipped_bytes = 0  # passed over in search of a frame's opening
        self._unread = b""
        self._in_step = False
        self._image: _Image | None = None
        self._records: list[bytes] = []
        self._results: DeckResults | None = None

    @property
    def in_frame(self) -> bool:
        """Whether a frame has begun to arrive and is not yet whole."""
        return bool(self._image or self._records or self._results)

    def feed(self, data: bytes) -> list[Frame]:
        """The frames that these bytes complete."""
        stream, at, frames = self._unread + data, 0, []
        while True:
            if not self._in_step:
                at = self._find_opening(stream, at)
            if not self._in_step or len(stream) - at < _PREFIX.size:
                break
            length, route, function = _PREFIX.unpack_from(stream, at)
            if not _is_prefix(length, route, function):
                self._in_step = False
                self._drop_frame()
                continue
            end = at + 2 + length
            if end > len(stream):
                break
            from_deck_app = function == APP and route >> 3 & 7 == GAP8
            if from_deck_app and (frame := self._take(stream[at + _PREFIX.size : end])):
                frames.append(frame)
            at = end
        self._unread = stream[at:]
        return frames

    def _find_opening(self, stream: bytes, at: int) -> int:
        found = _OPENING.search(stream, at)
        self._in_step = found is not None
        opening = found.start() if found else max(at, len(stream) - _PREFIX.size)
        self.skipped_bytes += opening - at
        return opening

    def _take(self, payload: bytes) -> Frame | None:
        if announced := _Image.announced_by(payload):
            announced.results = self._results
            self._drop_frame()
            self._image = announced
            return None
        is_record = len(payload) == _RECORD_BYTES
        if is_record and payload[0] == _STAMP and payload[1] == _FORMAT and not self._could_be_pixels():
            self._drop_frame()
            self._records = [payload]
            return None
        if self._image:
            return self._take_pixels(self._image, payload)
        if is_record and self._records and payload[0] == (_VERDICT if len(self._records) == 1 else _BOX):
            return self._take_record(payload)
        if payload:  # an image without its header: whatever results wait are not for the next one
            self._drop_frame()
        return None

    def _could_be_pixels(self) -> bool:
        """A raw image has one short packet, its last. A JPEG's footer comes after another."""
        image = self._image
        return image is not None and image.size_bytes - len(image.data) <= _RECORD_BYTES + 2 * image.is_jpeg

    def _take_pixels(self, image: _Image, payload: bytes) -> Frame | None:
        image.data += payload
        if len(image.data) < image.size_bytes:
            return None
        self._image, frame = None, image.frame()
        self.torn_frames += frame is None
        return frame

    def _take_record(self, payload: bytes) -> Frame | None:
        self._records.append(payload)
        if len(self._records) < 2 + self._records[0][-1]:
            return None
        records, self._records = self._records, []
        if records[1][1] & _IMAGE_FOLLOWS:
            self._results = _decode_results(records)
            return None
        return Frame(None, _decode_results(records))

    def _drop_frame(self) -> None:
        self.torn_frames += self._image is not None
        self._image, self._records, self._results = None, [], None


def _is_prefix(length: int, route: int, function: int) -> bool:
    to_host = route & 0x87 == HOST and route >> 3 & 7 in (STM32, ESP32, GAP8)
    return to_host and 2 <= length <= MAX_PAYLOAD_BYTES + 2 and function < 0x40
