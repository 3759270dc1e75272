"""Reads Fourier transforms. The last axis of their tensors holds a real part, and perhaps an imaginary one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arenac.graph import fourier
from arenac.graph.layer import UnsupportedError
from arenac.readers.onnx.values import Integers, Value, concatenated, integer_list, one_number
from arenac.support.units import format_shape

_CONJUGATE = np.array([1, -1])


def _require_signal(x: Value, *parts: int) -> None:
    if x.type != "float32" or x.rank < 2 or x.shape[-1] not in parts:
        wanted = " or ".join(map(str, parts))
        raise UnsupportedError(
            f"its input must be float32, with a last axis of {wanted} (found {format_shape(x.shape)} {x.type})"
        )


def _half_spectrum(samples: Value, length: int) -> Value:
    rows = samples.with_last(samples.rank - 1).through(fourier.REAL_FFT, length)
    return rows.reshaped(*samples.shape[:-1], length // 2 + 1, 2)


def _whole_spectrum(samples: Value, length: int, is_inverse: bool) -> Value:
    """The upper half mirrors the lower one."""
    lower = _half_spectrum(samples, length)
    whole = concatenated([lower, lower.section(-2, (length - 1) // 2, 0, -1) * _CONJUGATE], -2)
    return whole * (_CONJUGATE / length) if is_inverse else whole


def _samples(spectrum: Value, length: int) -> Value:
    """An odd length is the first half of twice as many samples, of which every second bin is 0."""
    *outer, given, _ = spectrum.shape
    bins, factor = length // 2 + 1, 1 + length % 2
    padded = spectrum.padded([*[(0, 0)] * len(outer), (0, bins - given), (0, 2 * (factor - 1))])
    rows = padded.reshaped(*outer, 2 * factor * bins).with_last(len(outer))
    return (rows.through(fourier.INVERSE_REAL_FFT, factor * length).section(-1, 0, length) * factor).unsqueezed(-1)


def _transformed(x: Value, length: int, is_inverse: bool, is_one_sided: bool) -> Value:
    """Along the axis before the last. A complex signal takes a real transform for each part."""
    fourier.require_length(length)
    if is_one_sided:
        _require_signal(x, 1 + is_inverse)
        return _samples(x, length) if is_inverse else _half_spectrum(x.entry(-1, 0), length)
    real, *imaginary = (_whole_spectrum(x.entry(-1, part), length, is_inverse) for part in range(x.shape[-1]))
    return real - imaginary[0].flipped(-1) * _CONJUGATE if imaginary else real


def _dft(
    x: Value, dft_length: Value | None = None, axis: "Integers | None" = None, *, inverse: int = 0, onesided: int = 0
) -> Value:
    """A length of up to 65,536"""
    _require_signal(x, 1, 2)
    (given,) = integer_list((1 if x.network.origin.opset < 20 else -2) if axis is None else axis, "the axis")
    if (along := x.axis(given)) == x.rank - 1:
        raise UnsupportedError("its axis must not be the last, which holds the parts of a number")
    length = 2 * (x.shape[along] - 1) if inverse and onesided else x.shape[along]
    if dft_length is not None:
        length = one_number(dft_length, "the length")
    return _transformed(x.swapped(along, -2), length, bool(inverse), bool(onesided)).swapped(along, -2)


def _stft(
    x: Value, frame_step: Value, window: Value | None = None, frame_length: Value | None = None, *, onesided: int = 1
) -> Value:
    """A frame of up to 65,536 samples"""
    x = x.unsqueezed(2) if x.rank == 2 else x  # as PyTorch's older exporter writes it
    _require_signal(x, 1, 2)
    step, length = one_number(frame_step, "the step"), window.size if window else x.shape[-2]
    length = one_number(frame_length, "the frame's length") if frame_length else length
    if x.rank != 3 or step < 1 or not 1 <= length <= x.shape[1]:
        raise UnsupportedError(f"a signal of {format_shape(x.shape)} has no frames of {length} at steps of {step}")
    if window and window.shape != (length,):
        raise UnsupportedError(f"its window must have {length} values (found {format_shape(window.shape)})")

    def framed(part: int) -> Value:
        samples, key = x.entry(2, part).laid_out(), ("frames", length, step)
        frames = x.network.moved(samples, key, lambda values: sliding_window_view(values, length, 1)[:, ::step])
        return (Value.of(x.network, frames) * (window or 1)).unsqueezed(3)

    return _transformed(concatenated(list(map(framed, range(x.shape[2]))), 3), length, False, bool(onesided))


SPECTRA: dict[str, Callable[..., Any]] = {"DFT": _dft, "STFT": _stft}
