"""Derives what happens to a slot on its trip through the application, by the rules of coherency.py."""

from collections.abc import Sequence

from arenac.board import Board
from arenac.plan.buffers import Address, Buffer, Role
from arenac.plan.capture import Capture, whole_items
from arenac.plan.model import Handoff
from arenac.plan.steps import Action, Channel, Clean, Compute, DmaStart, DmaWait, Invalidate
from arenac.support.units import round_up

Actions = tuple[Action, ...]


def input_handoff(
    buffer: Buffer,
    size: int,
    channel: Channel,
    board: Board,
    is_cached: bool,
    run: Sequence[Action],
    capture: Capture | None,
) -> Handoff:
    slot, source = Address(buffer), _far_end(buffer, size, channel, board)
    transfer: Actions = (DmaStart(channel, source, slot, size),)
    if source and board.cache:
        transfer = (Clean(source, size, "CPU -> DMA: the source must be in memory"), *transfer)
    acquire = (Invalidate(slot, buffer.size, "CPU -> DMA: no dirty line may fall on the input"),) * is_cached
    return Handoff(channel, acquire, transfer, (DmaWait(channel),), _arrival(buffer, run) if is_cached else (), capture)


def output_handoff(buffer: Buffer, size: int, channel: Channel, board: Board, may_be_dirty: bool) -> Handoff:
    slot, copy = Address(buffer), _far_end(buffer, size, channel, board)
    if channel.peripheral:
        whole_items(size, board.peripherals[channel.peripheral].widest_item, channel.peripheral)
    transfer: Actions = (DmaStart(channel, slot, copy, size),)
    finish: Actions = (DmaWait(channel),)
    if copy and board.cache:
        transfer = (Invalidate(copy, size, "CPU -> DMA: no dirty line may fall on the copy"), *transfer)
        finish = (*finish, Invalidate(copy, size, "DMA -> CPU: the copy has arrived"))
    acquire = (Clean(slot, buffer.size, "CPU -> DMA: the output must be in memory"),) * may_be_dirty
    return Handoff(channel, acquire, transfer, finish, ())


def _far_end(buffer: Buffer, size: int, channel: Channel, board: Board) -> Address | None:
    """The application's end of a copy can be anywhere, so with a cache it counts as cached."""
    if channel.peripheral or board.dma[channel.controller].is_core:
        return None
    return Address(Buffer(f"{buffer.name}_far_end", Role.EXTERNAL, round_up(size, 32)))


def _arrival(buffer: Buffer, run: Sequence[Action]) -> Actions:
    """Only the lines that the CPU reads: of a camera's frame, that is a window, and of a tiled input, none."""
    steps = [step for step in run if isinstance(step, Compute)]
    reads = {
        (address, operand.footprint(step.slice), 0 if operand.is_dense else operand.view.row_stride)
        for step in steps
        for address, operand in zip(step.inputs, step.kernel.inputs, strict=True)
        if address.buffer is buffer
    }
    if not reads:
        return ()
    reason = "DMA -> CPU: the input has arrived"
    first, end = min(at.offset for at, _, _ in reads), max(at.offset + part.span for at, part, _ in reads)
    shapes = {(at.offset % (stride or 1), part.size, stride) for at, part, stride in reads}
    _, size, stride = shapes.pop()
    if not shapes and stride >= size + 64:
        return (Invalidate(Address(buffer, first), size, reason, (end - first - size) // stride + 1, stride),)
    return (Invalidate(Address(buffer, first), end - first, reason),)
