"""Keeps a convolution's weights narrow in flash: the kernel expands a few channels, computes them, and goes on."""

from collections.abc import Iterator
from dataclasses import replace

from arenac.board import Core
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.products import Expansion
from arenac.support.units import divide_up, round_up

_CHANNELS_AT_ONCE = (4, 8, 16, 32)
_LARGEST_ROOM = 8 << 10
_CYCLES_PER_PASS, _CYCLES_BY_VECTORS = 120, 0.3


def expanding(
    kernel: Kernel, how: Expansion, block_words: int, record_words: int, gathering: float, core: Core
) -> Iterator[Kernel]:
    """`kernel` has the narrow weights. `gathering` is its cycles for the windows, which each pass spends again."""
    assert kernel.channel_step
    (declaration,), channels = kernel.call.declarations, kernel.output.view.channels
    calls = kernel.output.batches * divide_up(kernel.height, kernel.rows or kernel.height)
    weights = channels * kernel.op.macs // kernel.op.output.size
    expand, cycles = f"arenac_expand_{how.kind}", how.cycles
    if core.helium and how.kind == "int4" and (block_words - record_words) % 8 == 0:
        expand, cycles = f"ARENAC_HELIUM({expand}_by_vectors, {expand})", _CYCLES_BY_VECTORS
    for at_once in _CHANNELS_AT_ONCE:
        room = round_up(4 * block_words * divide_up(min(at_once, channels), kernel.channel_step), 16)
        if at_once > 4 and (at_once >= 2 * channels or room > _LARGEST_ROOM):
            return
        passes = divide_up(channels, at_once)
        layer = {
            "conv": declaration.value,
            **{"channels": at_once, "block_channels": kernel.channel_step, "item_size": kernel.op.output.item_size},
            **{"factor_words": block_words - record_words, "record_words": record_words, "room_bytes": room},
            "expand": expand,
            **({} if how.values is None else {"values": "$values"}),
        }
        more = calls * (weights * cycles + passes * _CYCLES_PER_PASS) * core.timings.compiled
        yield replace(
            kernel,
            label=f"{kernel.label}, {how.kind}",
            call=native_call("expanding", "arenac_expand.h", layer, "input", "output", "weights", "scratch", "&slice"),
            cycles=int(kernel.cycles + (passes - 1) * gathering + more),
            sources=tuple(dict.fromkeys((*kernel.sources, "arenac_expand.c", how.source))),
            tables=() if how.values is None else (Constant("values", how.values),),
            scratch=room + kernel.scratch,
            pixels_per_sweep=kernel.output.view.width * kernel.height,
        )
