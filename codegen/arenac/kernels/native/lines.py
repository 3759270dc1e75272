"""Requantisation as one straight line: a multiply-add and a shift, with no rounding step and no bias to add.

Where negative values clamp, TFLite's two roundings give floor((sum * mantissa + constant) / 2^n). An output steps up at
only 255 sums, so a whole interval of constants gives the same outputs. A kernel can form start * mantissa + addend *
2^32, by starting its sum at `start` and giving SMMLA an addend. This finds such a pair within the interval, with the
shift in the addend's low byte.
"""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array

_WORD, _PERIOD = 1 << 32, 1 << 40
"""The addend's low byte is taken, so it moves the constant in steps of the period."""
_LONGEST_SHIFT = 22


@dataclass(frozen=True)
class ChannelScale:
    bias: int
    mantissa: int
    right_shift: int
    """At least 1."""
    reach: int
    """The largest magnitude of the products' sum."""
    rounds_once: bool = False


def fit_line(
    channel: ChannelScale, zero_point: int, outputs: range, scale_bits: int = 0, low_half: int | None = None
) -> tuple[int, int, int] | None:
    """The start, the mantissa and the addend, or None if there are none or the kernel would overflow.

    The kernel's products are 2^scale_bits times the true ones. `low_half` prescribes the start's lower 16 bits.
    """
    mantissa, shift = channel.mantissa, channel.right_shift - 1 + scale_bits
    if shift > _LONGEST_SHIFT or (channel.reach + abs(channel.bias)) << scale_bits >= 1 << 31:
        return None
    divisor = 1 << 31 + channel.right_shift
    constant = (0 if channel.rounds_once else 1 << 30) + divisor // 2 + zero_point * divisor
    margins: Array = (constant - np.arange(outputs.start + 1, outputs.stop) * divisor) % mantissa
    least, most = (int(margins.min()), int(margins.max())) if len(margins) else (0, mantissa - 1)
    lowest = (channel.bias * mantissa + constant - least << scale_bits) - shift * _WORD
    width = mantissa - most + least << scale_bits

    room = (1 << 31) - (channel.reach << scale_bits)
    step = 1 if low_half is None else 1 << 16
    base = -room + ((low_half or 0) + room) % step
    first = (lowest - base * mantissa) % _PERIOD
    count = 0 if first + width > _PERIOD else _first_multiple(step * mantissa, _PERIOD, first, first + width - 1)
    if count is None or (start := base + step * count) >= room:
        return None
    periods = -((start * mantissa - lowest) // _PERIOD)
    return start % _WORD, mantissa, (periods * (_PERIOD // _WORD) + shift) % _WORD


def _first_multiple(factor: int, modulus: int, low: int, high: int) -> int | None:
    """The least n for which n * factor % modulus lies from low to high, by Euclid's algorithm."""
    factor %= modulus
    if low == 0 or factor == 0:
        return 0 if low == 0 else None
    if -(-low // factor) * factor > high:
        wraps = _first_multiple(modulus, factor, -high % factor, -low % factor)
        if wraps is None:
            return None
        low += wraps * modulus
    return -(-low // factor)
