"""Decides, for each layer, where its weights are stored and how the kernel gets at them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from arenac.board import Board
from arenac.kernels import Kernel
from arenac.plan.buffers import ALIGNMENT, Buffer, Caching, Image, NoRoomError
from arenac.plan.mpu import fit_region
from arenac.plan.rules import Rules, WeightMode
from arenac.plan.steps import Channel
from arenac.support.errors import OptionError
from arenac.support.units import divide_up, round_up

_IMAGE_HEADER_BYTES = ALIGNMENT
_SECTOR = 4096
_WORTH_A_TRANSFER = 1024


@dataclass(frozen=True)
class WeightUse:
    storage: str
    mode: WeightMode = WeightMode.IN_PLACE
    copied_by_dma: bool = False
    """Into write-through memory, which the CPU must never write."""


def weight_bytes(kernel: Kernel) -> int:
    return kernel.weights.data.nbytes if kernel.weights else 0


def channel_groups(kernel: Kernel, slice_bytes: int) -> list[range]:
    """The output channels of each slice: as few and as even as fit, or else the smallest that the kernel takes."""
    channels = kernel.output.view.channels
    step = kernel.channel_step or channels
    steps = divide_up(channels, step)
    count = divide_up(steps, max(1, slice_bytes // (weight_bytes(kernel) // steps)))
    width = divide_up(steps, count) * step
    return [range(first, min(first + width, channels)) for first in range(0, channels, width)]


def largest_slice(kernel: Kernel, groups: Sequence[range]) -> int:
    step = kernel.channel_step or kernel.output.view.channels
    return weight_bytes(kernel) // divide_up(kernel.output.view.channels, step) * divide_up(len(groups[0]), step)


def choose_weight_uses(
    kernels: Sequence[Kernel],
    by_rows: Collection[Kernel],
    board: Board,
    rules: Rules,
    channel: Channel | None,
    slice_bytes: int,
    flash_room: int,
) -> dict[Kernel, WeightUse]:
    """`flash_room` is what the chip's own flash has left for weights. A layer that runs `by_rows` would have to
    stream them again for each call."""
    storage = _storage([kernel for kernel in kernels if kernel.weights], board, rules, flash_room)
    uses = {kernel: _use(kernel, memory, board, rules, channel, slice_bytes) for kernel, memory in storage.items()}
    return {
        k: WeightUse(use.storage) if k in by_rows and use.mode == WeightMode.STREAM else use for k, use in uses.items()
    }


def _storage(kernels: Sequence[Kernel], board: Board, rules: Rules, room: int) -> dict[Kernel, str]:
    """The most used bytes stay on the chip, and what does not fit there goes to external flash."""
    flashes = [board.flash, *board.external_flashes]
    pins = {kernel: rules.pin("weight", [kernel.op.index], flashes) for kernel in kernels}
    storage = {kernel: pin.memory if pin else board.flash for kernel, pin in pins.items()}
    outside = sorted(set(storage.values()) - {board.flash}) or board.external_flashes[:1]
    if len(outside) > 1:
        raise OptionError(f"--place: a model's weights can use one external flash, not {' and '.join(outside)}")
    sizes = {kernel: round_up(weight_bytes(kernel), ALIGNMENT) for kernel in kernels}
    for kernel in sorted(kernels, key=lambda kernel: (pins[kernel] is None, -kernel.op.macs / sizes[kernel])):
        if outside and pins[kernel] is None and sizes[kernel] > room:
            storage[kernel] = outside[0]
        room -= sizes[kernel] * (storage[kernel] == board.flash)
    return storage


def _use(
    kernel: Kernel, storage: str, board: Board, rules: Rules, channel: Channel | None, slice_bytes: int
) -> WeightUse:
    layer = kernel.op.index
    mode, pin = rules.weights(layer, board)
    can_move = channel is not None and storage in board.dma[channel.controller].reaches
    lacking = f"a DMA channel that reaches {storage}: " + (
        f"{channel} does not. Name another with --weight-dma" if channel else f"{board.name} has none"
    )
    if pin:
        if mode not in (WeightMode.AUTO, WeightMode.COPY):
            raise OptionError(
                f"{pin.text} copies the weights of layer {layer} to RAM, but --weights says {mode.value}. "
                f"For the buffers of streamed weights, write --place slices={pin.memory}"
            )
        by_dma = pin.caching == Caching.WRITE_THROUGH and board.is_cached(pin.memory)
        if by_dma and not can_move:
            raise OptionError(f"{pin.text} needs {lacking}")
        return WeightUse(storage, WeightMode.COPY, by_dma)
    if mode == WeightMode.STREAM and not can_move:
        raise OptionError(f"--weights stream needs {lacking}")
    if mode == WeightMode.AUTO:
        is_slow = storage != board.flash and weight_bytes(kernel) >= _WORTH_A_TRANSFER
        streams = is_slow and can_move and largest_slice(kernel, channel_groups(kernel, slice_bytes)) <= slice_bytes
        mode = WeightMode.STREAM if streams else WeightMode.IN_PLACE
    return WeightUse(storage, mode)


def make_image(buffers: Iterable[Buffer], uses: Mapping[Kernel, WeightUse], board: Board) -> Image | None:
    """It starts on an erasable sector after what the application reserves."""
    outside = {kernel.weights: use.storage for kernel, use in uses.items() if use.storage != board.flash}
    if not outside:
        return None
    (name,) = set(outside.values())
    offsets, size = {}, _IMAGE_HEADER_BYTES
    for buffer in buffers:
        if buffer.constant in outside:
            offsets[buffer] = size
            size += buffer.size
    memory = board.memories[name]
    first = round_up(memory.address + memory.reserved, _SECTOR)
    address, size, span = (first, size, None) if board.cpu.armv8m else fit_region(first, size)
    image = Image(name, address, size, offsets, span)
    if image.address + image.size > memory.end:
        raise NoRoomError(max(offsets, key=lambda buffer: buffer.size), [name])
    return image
