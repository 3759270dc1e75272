"""Cuts each layer into calls of its kernel, with the buffers and the transfers that each call needs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from arenac.graph import Tensor
from arenac.kernels import Constant, Kernel, Operand, Slice
from arenac.plan.bands import Bands
from arenac.plan.buffers import ALIGNMENT, Address, Buffer, Role
from arenac.plan.channels import Channels
from arenac.plan.stages import Shift, Weave
from arenac.plan.steps import Action, Compute, CpuCopy, DmaStart, DmaWait, NextBand
from arenac.plan.storage import Storage
from arenac.plan.tensors import Edges, constant_buffer, layer_name
from arenac.plan.tiling import Tiling, bands, half_bytes
from arenac.plan.weights import WeightUse, channel_groups, largest_slice, weight_bytes
from arenac.rules import WeightMode
from arenac.units import round_up


@dataclass(frozen=True)
class Movement:
    """All that was decided about moving data. By default nothing moves."""

    channels: Channels = field(default_factory=Channels)
    line: int = ALIGNMENT
    weights: Mapping[Kernel, WeightUse] = field(default_factory=dict)
    slice_bytes: int = 0
    tilings: Mapping[Kernel, Tiling] = field(default_factory=dict)
    shows_layers: bool = False
    edges: Edges = field(default_factory=Edges)
    step_cycles: int | None = None
    """The most that one call should take."""

    def mode(self, kernel: Kernel) -> WeightMode:
        return self.weights[kernel].mode if kernel in self.weights else WeightMode.IN_PLACE


@dataclass(frozen=True)
class Call:
    action: Compute | CpuCopy | NextBand
    new_weights: DmaStart | None = None


@dataclass(frozen=True)
class Tile:
    """A layer that is not tiled is one tile, with no transfers of its own."""

    loads: Sequence[DmaStart]
    calls: Sequence[Call]
    store: DmaStart | None


def slices(kernel: Kernel) -> list[Slice]:
    return [kernel.whole(batch) for batch in range(kernel.output.batches)]


def cycles_of(kernel: Kernel, piece: Slice) -> float:
    view = kernel.output.view
    return kernel.cycles * piece.rows * piece.channels / (kernel.output.batches * kernel.height * view.channels)


def bounded(kernel: Kernel, piece: Slice, cycles: int) -> list[Slice]:
    """Cuts by rows, and a row that is still too much by channels, as far as the kernel allows."""
    row_cycles = max(1.0, cycles_of(kernel, replace(piece, rows=1)))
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


def _half(buffer: Buffer, turn: int) -> Address:
    return Address(buffer, turn % buffer.halves * (buffer.size // buffer.halves))


@dataclass(frozen=True)
class _Belongings:
    weights: Buffer | None
    scratch: Address | None
    states: tuple[Address, ...]


class Cutter:
    def __init__(
        self, storage: Storage, kernels: Sequence[Kernel], buffer_of: Mapping[Tensor, Buffer], movement: Movement
    ) -> None:
        self.buffers = list(dict.fromkeys(buffer_of.values()))
        self.setup: list[Action] = []
        """What must happen once, before the first run."""
        self.constants: dict[Constant, Buffer] = {}
        self._by_content: dict[tuple[str | None, str, bytes], Buffer] = {}
        self._storage, self._buffer_of, self._movement = storage, buffer_of, movement
        self._groups = {k: self._channel_groups(k) for k in kernels if movement.mode(k) == WeightMode.STREAM}
        self._slice_buffers = self._make_slice_buffers()
        self._turns: Counter[Buffer] = Counter()
        states = dict.fromkeys(state for kernel in kernels for state in kernel.op.states)
        self._states = {
            state: self._add(Buffer(f"state_{i}", Role.STATE, round_up(state.initial.nbytes, ALIGNMENT), state=state))
            for i, state in enumerate(states)
        }

    def _stored(self, kernel: Kernel, constant: Constant) -> Buffer:
        """Layers with equal constants share them, as the rounds of an unrolled loop do."""
        use = self._movement.weights.get(kernel) if constant is kernel.weights else None
        key = (use.storage if use else None, constant.data.dtype.name, constant.data.tobytes())
        if key not in self._by_content:
            self._by_content[key] = self._add(constant_buffer(f"{layer_name(kernel)}_{constant.name}", constant))
        return self._by_content[key]

    def _belongings(self, kernel: Kernel) -> _Belongings:
        self.constants |= {each: self._stored(kernel, each) for each in kernel.constants}
        weights = self.constants[kernel.weights] if kernel.weights else None
        if weights and self._movement.mode(kernel) == WeightMode.COPY:
            weights = self._copy(kernel, weights)
        what, role = ("sums", Role.ACTIVATION) if kernel.summed_rows else ("scratch", Role.SCRATCH)
        scratch = Address(self._own(kernel, what, role, kernel.scratch)) if kernel.scratch else None
        return _Belongings(weights, scratch, tuple(Address(self._states[state]) for state in kernel.op.states))

    def cut_stage(self, kernels: Sequence[Kernel], weave: Weave) -> list[Tile]:
        """A stage that runs by rows is one tile. Its weights are not streamed."""
        belongings = {kernel: self._belongings(kernel) for kernel in kernels}
        feed = Bands(self._storage.model.inputs[0], self._movement.edges.bands)
        calls: list[Call] = []
        for step in weave.steps:
            if isinstance(step, Shift):
                lines = self._buffer_of[step.tensor]
                calls.append(Call(CpuCopy(Address(lines, step.distance), Address(lines), step.size)))
                continue
            kernel, own = step.kernel, belongings[step.kernel]
            for rows in feed.cut(kernel, step.slice):
                calls += [Call(NextBand())] * feed.advance(kernel, rows)
                starts = {**step.starts, **feed.starts}
                for piece in self._bounded(kernel, rows):
                    *inputs, output = (self._in_buffer(o, piece, starts) for o in (*kernel.inputs, kernel.output))
                    weights = _weights_pointer(kernel, piece, own.weights, None) if own.weights else None
                    calls.append(Call(Compute(kernel, piece, tuple(inputs), output, weights, own.scratch, own.states)))
        return [Tile((), calls + [Call(NextBand())] * feed.unread(), None)]

    def cut(self, kernel: Kernel) -> list[Tile]:
        own, tiling = self._belongings(kernel), self._movement.tilings.get(kernel)
        weights = own.weights
        tile_buffers = self._tile_buffers(kernel, tiling) if tiling else {}

        tiles: list[Tile] = []
        arrived = None
        for turn, band in enumerate(bands(kernel, tiling.rows) if tiling else [kernel.whole()]):
            halves = {operand: _half(buffer, turn) for operand, buffer in tile_buffers.items()}
            calls = []
            for group in self._groups.get(kernel, [range(0)]):
                transfer = None
                if weights and group and (arrived is None or len(self._groups[kernel]) > 1):
                    transfer = arrived = self._stream(kernel, weights, group)
                for piece in self._pieces(kernel, band, group, tiling):
                    *inputs, output = (self._pointer(o, piece, band, halves) for o in (*kernel.inputs, kernel.output))
                    source = _weights_pointer(kernel, piece, weights, arrived) if weights else None
                    calls.append(
                        Call(Compute(kernel, piece, tuple(inputs), output, source, own.scratch, own.states), transfer)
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

    def _tile(self, kernel: Kernel, band: Slice, halves: Mapping[Operand, Address], calls: Sequence[Call]) -> Tile:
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

    def _tile_buffers(self, kernel: Kernel, tiling: Tiling) -> dict[Operand, Buffer]:
        buffers = {}
        for i, operand in enumerate(tiling.operands(kernel)):
            what = "output_tiles" if operand is kernel.output else f"input_{i}_tiles"
            half = half_bytes(kernel, operand, tiling.rows)
            buffers[operand] = self._own(kernel, what, Role.TILE, half, 2, by_dma=operand is not kernel.output)
        return buffers

    def _copy(self, kernel: Kernel, stored: Buffer) -> Buffer:
        by_dma, channel = self._movement.weights[kernel].copied_by_dma, self._movement.channels.weights
        copy = self._own(kernel, "weights_in_ram", Role.WEIGHT, stored.size, by_dma=by_dma)
        ends = Address(stored), Address(copy), weight_bytes(kernel)
        self.setup += [DmaStart(channel, *ends, kernel), DmaWait(channel)] if by_dma and channel else [CpuCopy(*ends)]
        return copy

    def _stream(self, kernel: Kernel, stored: Buffer, group: range) -> DmaStart:
        buffer, channel = self._slice_buffers[kernel], self._movement.channels.weights
        assert channel is not None
        used = kernel.weight_bytes(replace(kernel.whole(), first_channel=group.start, channels=len(group)))
        self._turns[buffer] += 1
        return DmaStart(channel, Address(stored, used.start), _half(buffer, self._turns[buffer] - 1), len(used), kernel)

    def _channel_groups(self, kernel: Kernel) -> list[range]:
        tiling = self._movement.tilings.get(kernel)
        whole = tiling is not None and tiling.keeps_weights
        return channel_groups(kernel, weight_bytes(kernel) if whole else self._movement.slice_bytes)

    def _make_slice_buffers(self) -> dict[Kernel, Buffer]:
        """One ping-pong buffer serves all layers, but for those whose slices are too large for it."""
        sizes = {kernel: largest_slice(kernel, groups) for kernel, groups in self._groups.items()}
        sharing = [kernel for kernel, size in sizes.items() if size <= self._movement.slice_bytes]
        buffers: dict[Kernel, Buffer] = {}
        for users in filter(None, [sharing, *([kernel] for kernel in sizes if kernel not in sharing)]):
            name = "weight_slices" if users is sharing else f"{layer_name(users[0])}_weight_slices"
            halves, line = min(2, sum(len(self._groups[kernel]) for kernel in users)), self._movement.line
            size = halves * round_up(max(sizes[kernel] for kernel in users), line)
            layers = tuple(kernel.op.index for kernel in users)
            buffers |= dict.fromkeys(
                users, self._add(Buffer(name, Role.SLICE, size, line, owners=layers, halves=halves))
            )
        return buffers

    def _own(self, kernel: Kernel, what: str, role: Role, size: int, halves: int = 1, by_dma: bool = False) -> Buffer:
        name, alignment = f"{layer_name(kernel)}_{what}", self._movement.line if by_dma else ALIGNMENT
        total = halves * round_up(size, alignment)
        return self._add(Buffer(name, role, total, alignment, owners=(kernel.op.index,), halves=halves))

    def _add(self, buffer: Buffer) -> Buffer:
        self.buffers.append(buffer)
        return buffer
