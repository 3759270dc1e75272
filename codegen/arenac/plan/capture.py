"""Decides how a peripheral's frames reach the input's slots: straight, or through a ring that the CPU empties."""

import math
from dataclasses import dataclass

from arenac.board import Board, Peripheral
from arenac.graph import Tensor
from arenac.plan.buffers import Buffer, Role
from arenac.plan.sources import audio_channels
from arenac.plan.steps import Channel
from arenac.support.errors import OptionError
from arenac.support.units import format_bytes, round_up

_MOST_COUNT = 65535
_USUAL_CHUNKS, _MOST_CHUNKS = 8, 4096
_SMALLEST_CHUNK = 64
_USUAL_VALUES_IN_RING, _LARGEST_HALF_RING = 128, 16384


@dataclass(frozen=True)
class ByteSelection:
    """Of every `stride` bytes that arrive, a slot gets those at these positions."""

    stride: int
    order: tuple[int, ...]

    @property
    def is_all(self) -> bool:
        return self.order == tuple(range(self.stride))


@dataclass(frozen=True)
class Capture:
    item: int
    """The bytes of one transfer."""
    sample: int
    """The bytes of a sample as the peripheral must be set up to send it. Without samples, the item."""
    selection: ByteSelection
    chunks: int
    chunk_bytes: int
    """In a slot."""
    ring: Buffer | None
    """It holds two chunks as they arrive."""

    @property
    def arriving_chunk_bytes(self) -> int:
        return self.chunk_bytes // len(self.selection.order) * self.selection.stride

    @property
    def skips_right_channel(self) -> bool:
        return self.selection.stride > self.sample


def plan_capture(tensor: Tensor, size: int, hop: int | None, channel: Channel, board: Board, line: int) -> Capture:
    """`size` is the bytes of a slot. Audio and small frames take the ring, which leaves a run more time."""
    assert channel.peripheral
    source = board.peripherals[channel.peripheral]
    sample = max(tensor.item_size, 2 if source.kind == "i2s" else 1) if source.sends_samples else source.widest_item
    item = min(sample, source.widest_item)
    selection = _selection(source, tensor, hop, sample, item)
    values = whole_items(size, len(selection.order), channel.peripheral)
    is_small = values < _USUAL_CHUNKS * _SMALLEST_CHUNK and source.kind != "camera"
    goes_straight = selection.is_all and source.kind not in ("sai", "i2s") and not is_small
    driver = board.dma[channel.controller].driver
    most_items = _MOST_COUNT // item if driver == "stm32-gpdma" else _MOST_COUNT  # the GPDMA counts bytes
    has_double_buffer = driver != "stm32-channel"
    if goes_straight and has_double_buffer and (chunks := _chunks_in_slots(size // item, most_items)):
        return Capture(item, sample, selection, chunks, size // chunks, None)
    count = min(n for n in _divisors(values) if n >= min(values, _USUAL_VALUES_IN_RING))
    if count * selection.stride > _LARGEST_HALF_RING:
        raise OptionError(
            f"{channel.peripheral}'s frame of {values:,} items cannot be cut into equal parts that suit {channel}: "
            "give it a size with more factors"
        )
    ring_bytes = round_up(2 * count * selection.stride, line)
    ring = Buffer("input_0_ring", Role.INPUT, ring_bytes, line, owners=(0,), is_kept=True)
    return Capture(item, sample, selection, values // count, count * len(selection.order), ring)


def whole_items(size: int, item: int, peripheral: str) -> int:
    if size % item:
        raise OptionError(
            f"{peripheral} moves {item} bytes at a time, and the tensor has {format_bytes(size)}. "
            f"Change the frame's size, or peripherals.{peripheral}.item in a board file"
        )
    return size // item


def _selection(source: Peripheral, tensor: Tensor, hop: int | None, sample: int, item: int) -> ByteSelection:
    """A value is the top of a sample. A register narrower than the sample gives its upper half first."""
    kept = tensor.item_size if source.sends_samples else sample
    arriving = [start + byte for start in reversed(range(0, sample, item)) for byte in range(item)]
    skips_right_channel = source.kind == "i2s" and audio_channels(tensor, hop) == 1
    return ByteSelection(sample * (1 + skips_right_channel), tuple(map(arriving.index, range(sample - kept, sample))))


def _divisors(number: int) -> list[int]:
    small = [n for n in range(1, math.isqrt(number) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def _chunks_in_slots(items: int, most_items: int) -> int | None:
    """The next slot must be free when a frame's last chunk begins, so more chunks leave more time for a run.

    But each interrupt must be served within one chunk, so none is tiny.
    """
    counts = [n for n in _divisors(items) if 2 <= n <= _MOST_CHUNKS and _SMALLEST_CHUNK <= items // n <= most_items]
    return max((n for n in counts if n <= _USUAL_CHUNKS), default=min(counts, default=None))
