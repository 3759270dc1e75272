"""The scratch that each call needs: the most that any release uses, on any code path that the core can run.

The library's own size functions cannot be called ahead of time, and have disagreed with its dispatch.
"""

from arenac.board import Core
from arenac.graph.convolution import Depthwise, WeightedSum
from arenac.graph.pooling import Pool
from arenac.support.units import round_up

_HELIUM_CHANNEL_BLOCK = 124


def convolution(window_size: int, core: Core) -> int:
    """Two windows of int16, or with Helium four of int8."""
    return 4 * round_up(window_size, 16 if core.helium else 4)


def convolution_int16(window_size: int, core: Core) -> int:
    """Two windows, or with Helium four."""
    return 8 * round_up(window_size, 8) if core.helium else 4 * window_size


def depthwise(op: Depthwise, core: Core) -> int:
    y, x = op.window.y, op.window.x
    if op.depth_multiplier > 1 or y.dilation > 1 or x.dilation > 1:
        return 0
    has_own_kernel = y.size == x.size == 3 and max(y.padding, x.padding) <= 1
    with_dsp = 2 * op.channels * op.window.taps if core.dsp and not has_own_kernel else 0
    return max(with_dsp, 4 * _HELIUM_CHANNEL_BLOCK * op.window.taps if core.helium else 0)


def depthwise_int16(op: WeightedSum, core: Core) -> int:
    """One window, or with Helium four."""
    if op.channels > op.groups or op.window.y.dilation > 1 or op.window.x.dilation > 1 or not core.dsp:
        return 0
    window_bytes = 2 * op.channels * op.window.taps
    return 4 * window_bytes + 8 if core.helium else window_bytes


def transposed_convolution(op: WeightedSum) -> int:
    """The int32 sums of the output rows that one input row reaches."""
    y, x = op.window.y, op.window.x
    return 4 * op.channels * max(y.size, y.stride) * ((op.input.shape[2] - 1) * x.stride + max(x.size, x.stride))


def pool(op: Pool, core: Core) -> int:
    return 4 * op.output.shape[3] if op.is_average and core.dsp else 0
