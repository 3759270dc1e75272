"""Executes a plan's actions on numbered bytes instead of data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from arenac.board.schema import WRITE_THROUGH_ERRATUM
from arenac.graph import Array, Tensor
from arenac.graph.movement import Copy
from arenac.kernels import Operand
from arenac.plan.buffers import GUARD_BYTES, Address, Arena, Buffer, Caching
from arenac.plan.check.numbering import Numbering
from arenac.plan.check.space import GARBAGE, LINE, Bytes, Space, ViolationError, require_values
from arenac.plan.model import Plan
from arenac.plan.steps import Action, Channel, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate, NextBand, Show


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except ViolationError as violation:
        raise ViolationError(f"{subject}: {violation}") from None


@dataclass(frozen=True, eq=False)
class _Transfer:
    source: tuple[Space, slice] | None
    destination: tuple[Space, slice] | None
    values: Array
    is_planned: bool


def _arena_space(plan: Plan, arena: Arena) -> Space:
    is_unsafe = arena.zone.caching == Caching.WRITE_THROUGH and WRITE_THROUGH_ERRATUM in plan.board.errata
    problem = f"the CPU writes write-through memory, where a load can miss it (erratum {WRITE_THROUGH_ERRATUM})"
    is_cached = plan.board.is_cached(arena.zone.memory) and arena.zone.caching != Caching.UNCACHED
    return Space(arena.size, is_cached, arena.alignment, problem if is_unsafe else None)


def _require_aligned(address: Address, operand: Operand, step: Compute) -> None:
    """But for a copy, kernels take pixels whose strides are whole words to start on one."""
    part, view, item = operand.part(step.slice), operand.view, operand.tensor.item_size
    unit = item if view.pixel_stride % 4 or view.row_stride % 4 or isinstance(step.kernel.op, Copy) else max(item, 4)
    if part.rows and (address.offset - part.channels.start * item) % unit:
        raise ViolationError(f"its pixels in {address.buffer.name} are not aligned to {unit} bytes")


def _no_band_is_left() -> None:
    raise ViolationError("the run waits for a band that the input does not have")


class Machine:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.run = 0
        self.slot: dict[Buffer, int] = {}
        """The slot that each buffer's addresses refer to just now. Without one, they may span both."""
        self.incoming: Array = np.zeros(0)
        """What a peripheral or the second core sends next."""
        self.outgoing: Array = np.zeros(0)
        """What one received last."""
        self.on_next_band: Callable[[], None] = _no_band_is_left
        self._arenas = {arena.zone: _arena_space(plan, arena) for arena in plan.arenas}
        self._own_spaces: dict[Buffer, Space] = {}
        self._transfers: dict[Channel, _Transfer] = {}
        self.numbering = Numbering(plan)
        for buffer in plan.buffers:
            if buffer.state:
                space, where = self._run_of(Address(buffer), buffer.state.initial.nbytes)
                space.cpu_write(where, self.numbering.of_state(buffer.state))

    @property
    def busy_channels(self) -> list[Channel]:
        """With the plan's own transfers, not those of slots."""
        return [channel for channel, transfer in self._transfers.items() if transfer.is_planned]

    def write(self, address: Address, numbers: Array) -> None:
        with blaming(address.buffer.name):
            space, where = self._locate(address, slice(0, numbers.size))
            space.cpu_write(where, numbers)

    def read_tensor(self, address: Address, tensor: Tensor, run: int) -> None:
        self._read(address, slice(0, tensor.nbytes), self.numbering.of_tensor(tensor, run))

    def scribble(self, address: Address, size: int) -> None:
        with blaming(address.buffer.name):
            space, where = self._locate(address, slice(0, size))
            space.cpu_write(where, GARBAGE)

    def execute(self, action: Action) -> None:
        match action:
            case Compute():
                with blaming(f"layer {action.kernel.op.index}"):
                    self._compute(action)
            case DmaStart():
                self._start(action)
            case DmaWait():
                self._wait(action.channel)
            case CpuCopy():
                with blaming(action.destination.buffer.name):
                    source, target = (self._run_of(end, action.size) for end in (action.source, action.destination))
                    if source[0] is target[0] and source[1].start < target[1].start < source[1].stop:
                        raise ViolationError("a copy overwrites bytes before it has read them")
                    target[0].cpu_write(target[1], source[0].cpu_read(source[1]))
            case NextBand():
                self.on_next_band()
            case Show():
                self._show(action)
            case Clean() | Invalidate():
                self._maintain(action)

    def _compute(self, step: Compute) -> None:
        """A kernel may write at any moment, so its inputs must still be whole after its writes."""
        kernel, first_row = step.kernel, step.slice.first_row
        if kernel.weights and (step.weights is None or step.weights.offset % (1 if kernel.is_library_call else 4)):
            raise ViolationError("its weights are missing or not aligned")
        if kernel.scratch and (step.scratch is None or step.scratch.offset % 16):
            raise ViolationError("its scratch is missing or not aligned")
        if step.slice.first_channel % (kernel.channel_step or kernel.output.view.channels):
            raise ViolationError(f"its kernel cannot start at channel {step.slice.first_channel}")
        for address, operand in zip((*step.inputs, step.output), (*kernel.inputs, kernel.output), strict=True):
            _require_aligned(address, operand, step)
        self._read_operands(step, None)
        if kernel.summed_rows and step.scratch and first_row:
            self._read(step.scratch, slice(0, kernel.scratch), self.numbering.of_sums(kernel, first_row, self.run))

        offsets, numbers = self.numbering.touched(kernel.output, step.slice, self.run)
        with blaming(step.output.buffer.name):
            space, where = self._locate(step.output, offsets)
            space.cpu_write(where, numbers)
        if step.scratch and kernel.summed_rows:
            self.write(step.scratch, self.numbering.of_sums(kernel, first_row + step.slice.rows, self.run))
        elif step.scratch:
            self.scribble(step.scratch, kernel.scratch)
        for guarded in (step.output, step.scratch) if self.plan.has_guards else ():
            self._write_guards(guarded)
        self._read(step.output, offsets, numbers)
        self._read_operands(step, (space, where) if kernel.in_place else None)

    def _read_operands(self, step: Compute, in_place: tuple[Space, Bytes] | None) -> None:
        """Bytes that were found right, and that nothing has touched since, are not compared again."""
        kernel = step.kernel
        for address, operand in zip(step.inputs, kernel.inputs, strict=True):
            space, where = self._run_of(address, operand.footprint(step.slice).span)
            finding = (id(operand), operand.part(step.slice), self.run, where.start)
            if finding not in space.findings:
                offsets, numbers = self.numbering.touched(operand, step.slice, self.run)
                if not (in_place and self._same_bytes((address, offsets), in_place)):
                    self._read(address, offsets, numbers)
                    space.remember(finding, where)
        if kernel.weights and step.weights:
            used = kernel.weight_bytes(step.slice)
            space, where = self._run_of(step.weights, len(used))
            if (key := (kernel.weights, used, where.start)) not in space.findings:
                numbers = self.numbering.first_number(kernel.weights, 0) + np.arange(used.start, used.stop)
                self._read(step.weights, slice(0, len(used)), numbers)
                space.remember(key, where)
        for address, state in zip(step.states, kernel.op.states, strict=True):
            self._read(address, slice(0, state.initial.nbytes), self.numbering.of_state(state))

    def _write_guards(self, address: Address | None) -> None:
        if address and (home := self.plan.homes[address.buffer]).zone.is_work:
            space = self._arenas[home.zone]
            for start in (home.offset - GUARD_BYTES, home.offset + address.buffer.size):
                if start < 0 or start + GUARD_BYTES > space.size:
                    raise ViolationError(f"a guard of {address.buffer.name} lies outside its arena")
                space.cpu_write(slice(start, start + GUARD_BYTES), GARBAGE)

    def lend_work_arenas(self) -> None:
        for zone, space in self._arenas.items():
            if zone.is_work:
                space.cpu_write(slice(0, space.size), GARBAGE)

    def _same_bytes(self, read: tuple[Address, Bytes], written: tuple[Space, Bytes]) -> bool:
        space, where = self._locate(*read)
        if space is not written[0] or isinstance(where, slice) != isinstance(written[1], slice):
            return False
        return where == written[1] if isinstance(where, slice) else np.array_equal(where, np.asarray(written[1]))

    def _read(self, address: Address, offsets: Bytes, numbers: Array) -> None:
        with blaming(address.buffer.name):
            space, where = self._locate(address, offsets)
            require_values(space.cpu_read(where), numbers)

    def _require_channel(self, channel: Channel, *ends: Address | None) -> None:
        controller = self.plan.board.dma.get(channel.controller)
        if controller is None or channel.number not in controller.numbers:
            raise ViolationError(f"the board has no channel {channel}")
        if not (controller.copies if all(ends) else controller.is_core or channel.peripheral):
            raise ViolationError(f"{channel} cannot make this kind of transfer")
        if channel in self._transfers:
            raise ViolationError(f"{channel} is started while it is busy")
        for end in filter(None, ends):
            memory, home = self.plan.memory_of(end.buffer), self.plan.homes.get(end.buffer)
            if home and home.zone.is_work:
                raise ViolationError(f"{channel} uses {end.buffer.name}, in an arena that may be lent")
            if memory and memory not in controller.reaches:
                raise ViolationError(f"{channel} cannot reach {end.buffer.name} in {memory}")

    def _start(self, step: DmaStart) -> None:
        self._require_channel(step.channel, step.source, step.destination)
        source = destination = None
        values = self.incoming
        if step.source:
            with blaming(step.source.buffer.name):
                source = self._run_of(step.source, step.size)
                values = source[0].start_dma_read(source[1])
        if step.destination:
            with blaming(step.destination.buffer.name):
                destination = self._run_of(step.destination, step.size)
                destination[0].start_dma_write(destination[1])
        self._transfers[step.channel] = _Transfer(source, destination, values, is_planned=step.kernel is not None)

    def _wait(self, channel: Channel) -> None:
        if transfer := self._transfers.pop(channel, None):
            if transfer.source:
                transfer.source[0].end_dma_read(transfer.source[1])
            if transfer.destination:
                transfer.destination[0].end_dma_write(transfer.destination[1], transfer.values, transfer.is_planned)
            else:
                self.outgoing = transfer.values

    def _show(self, step: Show) -> None:
        if step.channel:
            self._require_channel(step.channel, step.address, None)
        with blaming(step.address.buffer.name):
            space, where = self._run_of(step.address, step.size)
            require_values(space.start_dma_read(where), self.numbering.of_tensor(step.kernel.op.output, self.run))
            space.end_dma_read(where)

    def _maintain(self, step: Clean | Invalidate) -> None:
        with blaming(step.address.buffer.name):
            if isinstance(step, Clean):
                space, where = self._run_of(step.address, step.size)
                space.clean(where)
                return
            for row in range(step.rows):
                space, where = self._run_of(step.address, row * step.stride + step.size)
                space.invalidate(slice(where.stop - step.size, where.stop))

    def _run_of(self, address: Address, size: int) -> tuple[Space, slice]:
        space, where = self._locate(address, slice(0, size))
        assert isinstance(where, slice)
        return space, where

    def _locate(self, address: Address, offsets: Bytes) -> tuple[Space, Bytes]:
        buffer = address.buffer
        end = offsets.stop if isinstance(offsets, slice) else offsets.max(initial=-1) + 1
        if address.offset < 0 or address.offset + end > (buffer.size if buffer in self.slot else buffer.total_size):
            raise ViolationError(f"{end} bytes from offset {address.offset} lie outside {buffer.name}")
        space, start = self._own_space(buffer), address.offset
        if space is None:
            home = self.plan.homes[buffer]
            space, start = self._arenas[home.zone], start + home.offset + self.slot.get(buffer, 0) * buffer.size
        return space, slice(start, start + end) if isinstance(offsets, slice) else start + offsets

    def _own_space(self, buffer: Buffer) -> Space | None:
        """Constants and the application's buffers lie outside the arenas."""
        if buffer not in self.plan.homes and buffer not in self._own_spaces:
            space = Space(buffer.size, buffer.constant is None and self.plan.board.cache is not None, LINE)
            if buffer.constant:
                size = buffer.constant.data.nbytes
                first = self.numbering.first_number(buffer.tensors[0] if buffer.tensors else buffer.constant, 0)
                space.values[:size] = first + np.arange(size)
            self._own_spaces[buffer] = space
        return self._own_spaces.get(buffer)
