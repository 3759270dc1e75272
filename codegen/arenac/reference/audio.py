"""The steps of an integer audio front end."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from arenac.graph import Array, audio
from arenac.reference.evaluation import compute

_INT16, _UINT32_MAX = (-(2**15), 2**15 - 1), 2**32 - 1
_LOG_BITS, _LOG_SEGMENTS = 16, 128
_LN_2 = round(math.log(2) * 2**_LOG_BITS)
_RATIO_BITS, _COMPRESSED_BITS = 12, 6


def _each(function: Callable[..., int], *inputs: Array) -> Array:
    """Applies a function to vectors in Python's integers, which cannot overflow."""
    return np.array(list(map(function, *(values.tolist() for values in inputs))), np.int64)


@compute.register
def _taper(op: audio.Taper, *inputs: Array) -> Array:
    return np.asarray(np.clip(inputs[0].astype(np.int64) * op.weights >> op.shift, *_INT16))


@compute.register
def _headroom(op: audio.Headroom, *inputs: Array) -> Array:
    peak = int(np.abs(inputs[0].astype(np.int64)).max())
    return np.array(max(15 - peak.bit_length(), 0) if peak else 0)


@compute.register
def _amplify(op: audio.Amplify, *inputs: Array) -> Array:
    return inputs[0].astype(np.int64) << int(inputs[1].item())


@compute.register
def _energy(op: audio.Energy, *inputs: Array) -> Array:
    energy, bins = np.zeros(op.output.shape, np.int64), slice(op.bins.start, op.bins.stop)
    energy[bins] = np.square(inputs[0].astype(np.int64)).reshape(-1, 2).sum(1)[bins]
    return energy


@compute.register
def _filter_bank(op: audio.FilterBank, *inputs: Array) -> Array:
    return np.asarray(op.weights.astype(np.uint64) @ inputs[0].astype(np.uint64))


@compute.register
def _scaled_root(op: audio.ScaledRoot, *inputs: Array) -> Array:
    def root(value: int) -> int:
        nearest = (math.isqrt(4 * value) + 1) // 2
        return min(nearest, _UINT32_MAX if value > _UINT32_MAX else 2**16 - 1) >> max(int(inputs[1].item()), 0)

    return _each(root, inputs[0])


@compute.register
def _noise_estimate(op: audio.NoiseEstimate, *inputs: Array) -> Array:
    def estimate(channel: int, value: int, last: int) -> int:
        level, (new, old) = min(value << op.extra_bits, _UINT32_MAX), op.shares[channel % 2]
        return min((level * new + last * old) >> op.share_bits, level if op.clamps else _UINT32_MAX)

    signal, state = inputs
    state[:] = _each(estimate, np.arange(signal.size), signal, state)
    return state


@compute.register
def _subtract_noise(op: audio.SubtractNoise, *inputs: Array) -> Array:
    def rest(value: int, noise: int) -> int:
        least = min(value * op.least_share >> op.share_bits, _UINT32_MAX)
        return max(((value << op.extra_bits) - noise) >> op.extra_bits, least)

    return _each(rest, *inputs)


def _gain(table: list[int], noise: int) -> int:
    if noise <= 2:
        return table[noise]
    start, slope, bend = table[4 * noise.bit_length() - 6 :][:3]
    fraction = (noise << 11 >> noise.bit_length()) - 1024
    return start + ((((bend * fraction >> 5) + 32 * slope) * fraction + 2**14) >> 15)


@compute.register
def _gain_control(op: audio.GainControl, *inputs: Array) -> Array:
    table = op.table.tolist()

    def controlled(value: int, noise: int) -> int:
        ratio = min(value * min(max(_gain(table, noise), 0), _INT16[1]) >> op.shift, _UINT32_MAX)
        if ratio < 2 << _RATIO_BITS:
            return ratio * ratio >> (2 + 2 * _RATIO_BITS - _COMPRESSED_BITS)
        return (ratio >> (_RATIO_BITS - _COMPRESSED_BITS)) - (1 << _COMPRESSED_BITS)

    return _each(controlled, *inputs)


@cache
def log_corrections() -> Array:
    """How far log2(1 + x) lies above x, at even steps from 0 to 1."""
    steps = (step / _LOG_SEGMENTS for step in range(_LOG_SEGMENTS + 1))
    return np.array([round((math.log2(1 + x) - x) * 2**_LOG_BITS) for x in steps], np.int16)


@compute.register
def _scaled_log(op: audio.ScaledLog, *inputs: Array) -> Array:
    corrections, half = log_corrections().tolist(), 2 ** (_LOG_BITS - 1)

    def logarithm(value: int) -> int:
        if not value:
            return 0
        octave = value.bit_length() - 1
        fraction = (value << _LOG_BITS >> octave) - 2**_LOG_BITS
        segment, within = divmod(fraction, 2**_LOG_BITS // _LOG_SEGMENTS)
        below, above = corrections[segment : segment + 2]
        binary = ((octave + op.extra_bits) << _LOG_BITS) + fraction + below + ((above - below) * within >> _LOG_BITS)
        return int(min((op.scale * ((_LN_2 * binary + half) >> _LOG_BITS) + half) >> _LOG_BITS, _INT16[1]))

    return _each(logarithm, inputs[0])


@compute.register
def _delay(op: audio.Delay, *inputs: Array) -> Array:
    """Here the samples shift, so the position only tells whether a run has been."""
    samples, kept, position = inputs
    samples = samples.reshape(len(kept), -1)
    if op.repeats_first and not position.any():
        kept[:] = np.tile(samples, op.kept // samples.shape[1])
    joined = np.hstack([kept, samples])
    kept[:], position[:] = joined[:, -op.kept :], 1
    return joined[:, : op.output.shape[-1]]


@compute.register
def _countdown(op: audio.Countdown, *inputs: Array) -> Array:
    left = int(inputs[0].item())
    inputs[0][:] = (left or op.period) - 1
    return np.array(left == 0)


@compute.register
def _overlap_add(op: audio.OverlapAdd, *inputs: Array) -> Array:
    frames, sums = inputs
    complete = []
    for frame in np.moveaxis(frames.reshape(len(sums), -1, sums.shape[1]), 1, 0):
        total = sums + frame if op.input.type == "float32" else np.clip(sums.astype(np.int32) + frame, *_INT16)
        complete.append(total[:, : op.step])
        sums[:] = np.pad(total[:, op.step :], ((0, 0), (0, op.step)))
    return np.hstack(complete)
