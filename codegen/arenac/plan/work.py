"""Cuts each layer into calls of its kernel, with the pointers and the transfers that each call needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from arenac.graph import Tensor
from arenac.kernels import Kernel, Operand, Slice
from arenac.plan.bands import Bands
from arenac.plan.buffers import Address, Buffer
from arenac.plan.movement import Movement
from arenac.plan.stages import Shift, Weave, bands
from arenac.plan.steps import Compute, CpuCopy, DmaStart, NextBand
from arenac.plan.storage import Storage
from arenac.plan.supplies import Supplies, half_of
from arenac.plan.tiling import Tiling


@dataclass(frozen=True)
class TileStep:
    action: Compute | CpuCopy | NextBand
    new_weights: DmaStart | None = None


@dataclass(frozen=True)
class Tile:
    """A layer that is not tiled is one tile, with no transfers of its own."""

    loads: Sequence[DmaStart]
    calls: Sequence[TileStep]
    store: DmaStart | None


def slices(kernel: Kernel) -> list[Slice]:
    return [kernel.whole(batch) for batch in range(kernel.output.batches)]


def bounded(kernel: Kernel, piece: Slice, cycles: int) -> list[Slice]:
    """Cuts by rows, and a row that is still too much by channels, as far as the kernel allows."""
    row_cycles = max(1.0, kernel.cycles_of(replace(piece, rows=1)))
    rows, channels = max(1, int(cycles / row_cycles)), piece.channels
    if row_cycles > cycles and kernel.channel_step:
        channels = max(1, int(piece.channels * cycles / row_cycles) // kernel.channel_step) * kernel.channel_step
    last_row, last_channel = piece.first_row + piece.rows, piece.first_channel + piece.channels
    return [
        Slice(piece.batch, row, min(rows, last_row - row), channel, min(channels, last_channel - channel))
        for channel in range(piece.first_channel, last_channel, channels)
        for row in range(piece.first_row, last_row, rows)
    ]


def _weights_pointer(kernel: Kernel, piece: Slice, weights: Buffer, arrived: DmaStart | None) -> Address:
    start = kernel.weight_bytes(piece).start
    if arrived and arrived.source and arrived.destination:
        return replace(arrived.destination, offset=arrived.destination.offset + start - arrived.source.offset)
    return Address(weights, start)


class Cutter:
    def __init__(
        self, storage: Storage, buffer_of: Mapping[Tensor, Buffer], supplies: Supplies, movement: Movement
    ) -> None:
        self._storage, self._buffer_of, self._movement, self._supplies = storage, buffer_of, movement, supplies

    def cut_stage(self, kernels: Sequence[Kernel], weave: Weave) -> list[Tile]:
        """A stage that runs by rows is one tile. Its weights are not streamed."""
        belongings = {kernel: self._supplies.belongings(kernel) for kernel in kernels}
        feed = Bands(self._storage.model.inputs[0], self._movement.edges.bands)
        calls: list[TileStep] = []
        for step in weave.steps:
            if isinstance(step, Shift):
                lines = self._buffer_of[step.tensor]
                calls.append(TileStep(CpuCopy(Address(lines, step.distance), Address(lines), step.size)))
                continue
            kernel, own = step.kernel, belongings[step.kernel]
            for rows in feed.cut(kernel, step.slice):
                calls += [TileStep(NextBand())] * feed.advance(kernel, rows)
                starts = {**step.starts, **feed.starts}
                for piece in self._bounded(kernel, rows):
                    *inputs, output = (self._in_buffer(o, piece, starts) for o in (*kernel.inputs, kernel.output))
                    weights = _weights_pointer(kernel, piece, own.weights, None) if own.weights else None
                    calls.append(
                        TileStep(Compute(kernel, piece, tuple(inputs), output, weights, own.scratch, own.states))
                    )
        return [Tile((), calls + [TileStep(NextBand())] * feed.unread(), None)]

    def cut(self, kernel: Kernel) -> list[Tile]:
        own, tiling = self._supplies.belongings(kernel), self._movement.tilings.get(kernel)
        weights = own.weights
        tile_buffers = self._supplies.tile_buffers(kernel, tiling) if tiling else {}

        tiles: list[Tile] = []
        arrived = None
        for turn, band in enumerate(bands(kernel, tiling.rows) if tiling else [kernel.whole()]):
            halves = {operand: half_of(buffer, turn) for operand, buffer in tile_buffers.items()}
            calls = []
            for group in self._supplies.groups.get(kernel, [range(0)]):
                transfer = None
                if weights and group and (arrived is None or len(self._supplies.groups[kernel]) > 1):
                    transfer = arrived = self._supplies.stream(kernel, weights, group)
                for piece in self._pieces(kernel, band, group, tiling):
                    *inputs, output = (self._pointer(o, piece, band, halves) for o in (*kernel.inputs, kernel.output))
                    source = _weights_pointer(kernel, piece, weights, arrived) if weights else None
                    calls.append(
                        TileStep(
                            Compute(kernel, piece, tuple(inputs), output, source, own.scratch, own.states), transfer
                        )
                    )
                    transfer = None
            tiles.append(self._tile(kernel, band, halves, calls))
        return tiles

    def _pieces(self, kernel: Kernel, band: Slice, group: range, tiling: Tiling | None) -> Iterator[Slice]:
        for rows in self._rows_of(kernel, band, tiling):
            piece = replace(rows, first_channel=group.start, channels=len(group)) if group else rows
            yield from self._bounded(kernel, piece)

    def _bounded(self, kernel: Kernel, piece: Slice) -> list[Slice]:
        return bounded(kernel, piece, self._movement.step_cycles) if self._movement.step_cycles else [piece]

    def _in_buffer(self, operand: Operand, piece: Slice, starts: Mapping[Tensor, int]) -> Address:
        tensor, storage = operand.tensor, self._storage
        offset = storage.offset(tensor) + operand.offset(piece) - starts.get(storage.root(tensor), 0)
        # The pointer of a slice that lies wholly in the padding is not used.
        return Address(self._buffer_of[tensor], offset if operand.part(piece).rows else 0)

    @staticmethod
    def _rows_of(kernel: Kernel, band: Slice, tiling: Tiling | None) -> list[Slice]:
        """Two loads take turns on one channel, so each gets half of the tile's work to hide behind."""
        if tiling is None:
            return slices(kernel)
        upper = band.rows // 2 if len(tiling.loaded) > 1 else 0
        lower = replace(band, first_row=band.first_row + upper, rows=band.rows - upper)
        return [replace(band, rows=upper), lower] if upper else [lower]

    def _pointer(self, operand: Operand, piece: Slice, band: Slice, halves: Mapping[Operand, Address]) -> Address:
        if operand not in halves:
            return self._in_buffer(operand, piece, {})
        return replace(halves[operand], offset=halves[operand].offset + operand.offset(piece) - operand.offset(band))

    def _tile(self, kernel: Kernel, band: Slice, halves: Mapping[Operand, Address], calls: Sequence[TileStep]) -> Tile:
        channels, loads, store = self._movement.channels, [], None
        for operand, inside in halves.items():
            outside, size = self._pointer(operand, band, band, {}), operand.footprint(band).span
            if operand is kernel.output:
                assert channels.store is not None
                store = DmaStart(channels.store, inside, outside, size, kernel)
            elif size:
                assert channels.load is not None
                loads.append(DmaStart(channels.load, outside, inside, size, kernel))
        return Tile(loads, calls, store)
