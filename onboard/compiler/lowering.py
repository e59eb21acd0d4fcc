"""From a graph to layers that fit L1.

Only convolutions and pools become layers, and a pool joins the convolution before it where it can.
Every other tensor is a list of sources, which the layer that reads it resolves as it gathers.
"""

from collections import Counter
from dataclasses import dataclass, replace

from crackfly.base.errors import CrackflyError
from crackfly.onboard.compiler import chip, graph
from crackfly.onboard.compiler.graph import KernelWindow, Network, Tensor
from crackfly.onboard.compiler.layers import Buffer, Layer, LayerSource, padded
from crackfly.onboard.compiler.tiling import Tiling, best_tiling

Pooling = graph.MaxPool | graph.MeanPool


@dataclass(frozen=True)
class Lowered:
    network: Network
    tilings: tuple[Tiling, ...]
    outputs: tuple[LayerSource, ...]  # neither enlarged nor looked up


def lower(network: Network) -> Lowered:
    return _Lowering(network).lowered()


class _Lowering:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._tilings: list[Tiling] = []
        frame = network.tensors[0]
        self._sources: dict[Tensor, tuple[LayerSource, ...]] = {
            frame: (LayerSource(Buffer(frame.shape, True), (0,)),)
        }
        uses = Counter(source for tensor in network.tensors for source in tensor.inputs)
        uses.update(output.tensor for output in network.outputs)
        pools = [tensor for tensor in network.tensors if isinstance(tensor, Pooling)]
        self._only_read_by = {pool.inputs[0]: pool for pool in pools if uses[pool.inputs[0]] == 1}

    def lowered(self) -> Lowered:
        for tensor in self._network.tensors:
            if tensor not in self._sources:
                self._lower(tensor)
        outputs = tuple(self._stored(output.tensor) for output in self._network.outputs)
        return Lowered(self._network, tuple(self._tilings), outputs)

    def _lower(self, tensor: Tensor) -> None:
        sources = tuple(source for each in tensor.inputs for source in self._sources[each])
        if isinstance(tensor, graph.Conv):
            pool = self._only_read_by.get(tensor)
            fused = self._fewest_pieces(tensor, pool) if pool else None
            self._add(fused if fused and fused[0].fits else self._fewest_pieces(tensor, None))
        elif any(source.buffer.is_frame for source in sources):
            raise self._refusal(tensor.name, "only a convolution can read the image")
        elif isinstance(tensor, Pooling):
            self._pool(tensor)
        else:
            self._sources[tensor] = _seen_through(tensor, sources)

    def _tiled(
        self, conv: graph.Conv | None, pool: Pooling | None, source: Tensor, channels: range
    ) -> Tiling:
        steps = [step for step in (conv, pool) if step]
        name = steps[0].name + (" + pool" if conv and pool else "")
        if len(channels) < steps[0].shape.channels:
            name += f" [{channels.start}:{channels.stop}]"
        return best_tiling(
            Layer(name, self._sources[source], source.shape[:2], conv, pool, steps[-1], channels)
        )

    def _fewest_pieces(self, conv: graph.Conv, pool: Pooling | None) -> list[Tiling]:
        """Shares the filters out among as few layers as fit, or else among as many as can be gathered."""
        filters = range(conv.shape.channels)
        for pieces in range(1, chip.MAX_SOURCES + 1):
            size = padded(-(-len(filters) // pieces))
            if self._tiled(conv, pool, conv.inputs[0], filters[:size]).fits:
                break
        return [self._tiled(conv, pool, conv.inputs[0], filters[at : at + size]) for at in filters[::size]]

    def _pool(self, pool: Pooling) -> None:
        channels, (source,), window = range(pool.shape.channels), pool.inputs, pool.window
        whole = self._tiled(None, pool, source, channels)
        if whole.fits or isinstance(pool, graph.MeanPool):
            self._add([whole])
            return
        # The maximum of a tall window is that of its rows' maxima, which are far fewer bytes.
        across_window = window._replace(rows=1, row_step=1, top_pad=0)
        across = graph.MaxPool(
            pool.name, pool.shape._replace(rows=source.shape.rows), (source,), across_window
        )
        down = replace(pool, inputs=(across,), window=window._replace(columns=1, column_step=1, left_pad=0))
        self._add([self._tiled(None, across, source, channels)])
        self._add([self._tiled(None, down, across, channels)])
        self._sources[pool] = self._sources[down]

    def _stored(self, tensor: Tensor) -> LayerSource:
        first, *others = self._sources[tensor]
        if not others and not first.shift and first.table is None and not first.buffer.is_frame:
            return first
        copy = graph.MaxPool(tensor.name, tensor.shape, (tensor,), KernelWindow())
        self._lower(copy)
        return self._sources[copy][0]

    def _add(self, pieces: list[Tiling]) -> None:
        for tiling in pieces:
            layer = tiling.layer
            if len(layer.sources) > chip.MAX_SOURCES:
                complaint = (
                    f"it reads {len(layer.sources)} pieces of tensors, and the limit is {chip.MAX_SOURCES}"
                )
                raise self._refusal(layer.name, f"{complaint}. Train a narrower network")
            if not tiling.fits:
                raise self._refusal(layer.name, f"{_shortfall(tiling)}. Train a narrower network")
        self._tilings += pieces
        self._sources[pieces[0].layer.result] = tuple(tiling.layer.output for tiling in pieces)

    def _refusal(self, layer_name: str, cause: str) -> CrackflyError:
        return CrackflyError(f"The deck cannot run the {self._network.name}'s layer {layer_name}: {cause}.")


def _shortfall(tiling: Tiling) -> str:
    needed, moved = tiling.scratch_bytes, tiling.largest_transfer_bytes
    if needed > chip.SCRATCH_LIMIT_BYTES:
        return f"one row of it needs {needed:,} bytes of L1, and {chip.SCRATCH_LIMIT_BYTES:,} are free"
    return f"it needs a transfer of {moved:,} bytes, and the limit is {chip.DMA_MAX_BYTES:,}"


def _seen_through(tensor: Tensor, sources: tuple[LayerSource, ...]) -> tuple[LayerSource, ...]:
    match tensor:
        case graph.Lookup(table=table):
            return tuple(replace(s, table=table if s.table is None else table[s.table]) for s in sources)
        case graph.Upsample(shift=shift):
            return tuple(replace(source, shift=source.shift + shift) for source in sources)
        case graph.Slice(first_channel=first):
            kept = []
            for source in sources:
                if channels := source.channels[max(first, 0) : max(first + tensor.shape.channels, 0)]:
                    kept.append(replace(source, channels=channels))
                first -= len(source.channels)
            return tuple(kept)
    return sources
