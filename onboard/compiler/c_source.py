"""Writing a program as C, in the structures of `firmware/src/model.h`."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from crackfly.onboard.compiler import graph
from crackfly.onboard.compiler.decoding import Decoding, DetectorHead, Logits
from crackfly.onboard.compiler.layers import Buffer
from crackfly.onboard.compiler.program import Program
from crackfly.onboard.compiler.tiling import Tiling
from crackfly.onboard.inference.levels import DARKEST_MEAN

HEADING = "/* Written by `crackfly firmware export`. */\n"
Fields = dict[str, Any]


@dataclass(frozen=True)
class DeckSettings:
    """Without a network's name, Wi-Fi is left to the vehicle's own firmware."""

    network: str = ""
    password: str = ""
    access_point: bool = True
    images: bool = True


def settings_source(settings: DeckSettings) -> str:
    role = "WIFI_ACCESS_POINT" if settings.access_point else "WIFI_JOIN"
    fields = {
        "wifi_role": role if settings.network else "WIFI_LEFT_TO_THE_VEHICLE",
        "network": _string(settings.network),
        "password": _string(settings.password),
        "images": int(settings.images),
    }
    return f'{HEADING}#include "link.h"\n\nconst struct settings settings = {_initialiser(fields)};\n'


def model_source(program: Program) -> str:
    constants = [tiling.layer.constants() for tiling in program.tilings]
    starts = accumulate(map(len, constants), initial=0)
    layers = (
        f"/* {_comment(tiling.layer.name)} */\n{_initialiser(_layer(tiling, start, program.offsets))}"
        for tiling, start in zip(program.tilings, starts, strict=False)
    )
    words = np.frombuffer(b"".join(constants), "<u4").tolist()
    rows, columns = program.frame_shape
    fields: Fields = {
        "frame_rows": rows,
        "frame_columns": columns,
        "darkest_mean": DARKEST_MEAN,
        "arena_bytes": program.arena_bytes,
        "scratch_bytes": program.scratch_bytes,
        "constants": "constants",
        "layers": "layers",
        "classifier_layers": len(program.networks[0].tilings),
        "layer_count": len(program.tilings),
    }
    lines = (", ".join(f"{word:#010x}" for word in words[at : at + 8]) for at in range(0, len(words), 8))
    if program.decoding:
        fields |= _decoding(program.decoding, program.offsets)
    return "\n".join(
        [
            f'{HEADING}#include "model.h"\n',
            f"static const uint32_t constants[] = {_block(lines)};\n",
            f"static const struct layer layers[] = {_block(layers)};\n",
            f"const struct model model = {_initialiser(fields)};\n",
        ]
    )


def _layer(tiling: Tiling, constants_offset: int, offsets: dict[Buffer, int]) -> Fields:
    layer, pool = tiling.layer, tiling.layer.pool
    fields: Fields = {
        "input": layer.input,
        "convolved": layer.convolved,
        "output": layer.output.buffer.shape,
        "conv": layer.conv_window,
        "pool": layer.pool_window,
        "filter_groups": layer.filter_groups,
        "window_row_words": layer.window_row_words,
        "padding_word": hex(layer.conv.padding_byte * 0x01010101 if layer.conv else 0),
        "pooling": "MAX_POOLING" if pool else "NO_POOLING",
        "tile_rows": len(tiling.tiles[0].output),
        "constants_offset": constants_offset,
        "constants_bytes": layer.constants_bytes,
        "output_offset": offsets[layer.output.buffer],
        "gathered_row_bytes": tiling.gathered_row_bytes,
        "gathered_at": tiling.gathered_at,
        "window_offsets_at": tiling.window_offsets_at,
        "convolved_at": tiling.convolved_at,
        "output_at": tiling.output_at,
        "source_count": len(layer.sources),
        "sources": _sources(tiling, offsets),
    }
    if isinstance(pool, graph.MeanPool):
        fields |= {"mean_multiplier": pool.multiplier, "mean_zero": pool.zero, "mean_offset": pool.offset}
        fields["pooling"] = "MEAN_POOLING"
    return fields


def _sources(tiling: Tiling, offsets: dict[Buffer, int]) -> list[Fields]:
    table_places = iter(range(tiling.layer.filter_bytes, tiling.layer.constants_bytes, 256))
    sources = []
    for source, fetched_at in zip(tiling.layer.sources, tiling.fetched_at, strict=True):
        buffer = source.buffer
        plain = "LEVEL_TABLE" if buffer.is_frame else "NO_TABLE"
        sources.append(
            {
                "arena_offset": "IN_FRAME" if buffer.is_frame else offsets[buffer],
                "row_bytes": buffer.row_bytes,
                "pixel_bytes": buffer.shape.channels,
                "first_byte": source.span.start,
                "bytes": len(source.span),
                "upsampling_shift": source.shift,
                "table_at": plain if source.table is None else next(table_places),
                "fetched_at": fetched_at,
            }
        )
    return sources


def _decoding(decoding: Decoding, offsets: dict[Buffer, int]) -> Fields:
    card = decoding.detector_card
    heads = [_head(head, card.threshold, offsets) for head in decoding.heads]
    return {
        "gate": _logits(decoding.gate, offsets),
        "gate_classes": len(decoding.classifier_card.classes),
        "least_gate_byte": decoding.least_gate_byte,
        "heads": f"(const struct head[]){_initialiser(heads)}",
        "head_count": len(heads),
        "box_classes": len(card.classes),
        "max_boxes": int(card.max_boxes),
        "max_overlap": round(min(card.max_overlap, 1) * 65536),
        "max_contained": round(min(card.max_contained, 1) * 65536),
    }


def _head(head: DetectorHead, threshold: float, offsets: dict[Buffer, int]) -> Fields:
    rows, columns, _ = head.scores.source.buffer.shape
    return {
        "shapes": _logits(head.shapes, offsets),
        "scores": _logits(head.scores, offsets),
        "least_score_byte": head.scores.least_byte(threshold),
        "rows": rows,
        "columns": columns,
        "stride": head.stride,
        "anchor_count": len(head.anchors) // 2,
        "anchors": f"(const uint16_t[]){_initialiser(head.anchors)}",
    }


def _logits(logits: Logits, offsets: dict[Buffer, int]) -> Fields:
    source = logits.source
    return {
        "arena_offset": offsets[source.buffer] + source.channels[0],
        "pixel_bytes": source.buffer.shape.channels,
        "sigmoid": f"(const uint16_t[]){_initialiser(logits.probabilities())}",
    }


def _initialiser(value: Any) -> str:
    """A dict is a structure, a list is an array of them, a tuple holds numbers, and a string is C already."""
    if isinstance(value, dict):
        return _block(f".{name} = {_initialiser(field)}" for name, field in value.items())
    if isinstance(value, list):
        return _block(map(_initialiser, value))
    if isinstance(value, tuple):
        return "{" + textwrap.fill(", ".join(map(str, value)), 90, subsequent_indent="    ") + "}"
    return str(value)


def _block(items: Iterable[str]) -> str:
    return "{\n" + textwrap.indent("".join(f"{item},\n" for item in items), "    ") + "}"


def _comment(text: str) -> str:
    return re.sub(r"[^\w .:+\[\]-]", "_", text, flags=re.ASCII)


def _string(text: str) -> str:
    plain = re.compile(r"[\w .-]", re.ASCII)
    return (
        '"'
        + "".join(chr(byte) if plain.match(chr(byte)) else f"\\{byte:03o}" for byte in text.encode())
        + '"'
    )
