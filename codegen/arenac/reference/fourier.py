"""Fourier transforms. Those of integers follow the passes of Kiss FFT, which TFLite Micro uses, to round as it does.

A real transform is a complex one of half the length, over pairs of samples, and a pass that tells the two apart.
"""

import math
from collections.abc import Iterable

import numpy as np

from arenac.graph import Array
from arenac.graph.fourier import Fourier, InverseRealFft, Magnitude, RealFft, radices
from arenac.graph.tensor import limits
from arenac.reference.evaluation import compute


def _on_the_circle(op: Fourier, phases: Iterable[float]) -> Array:
    """Uses the C library's functions, since numpy's last bit depends on the processor, and some integers are ties."""
    sign = 1 if isinstance(op, InverseRealFft) else -1
    points = np.array([(math.cos(phase), sign * math.sin(phase)) for phase in phases]).reshape(-1, 2)
    return (
        points if op.output.type == "float32" else np.floor(0.5 + limits(op.output.type)[1] * points).astype(np.int64)
    )


def twiddles(op: Fourier) -> Array:
    """The powers of the complex transform's root of unity, as pairs."""
    points = op.length // 2
    return _on_the_circle(op, (2 * math.pi * power / points for power in range(points)))


def split_twiddles(op: Fourier) -> Array:
    """The factors that join a bin with its mirror image, from the second bin to the middle one."""
    points = op.length // 2
    return _on_the_circle(op, (math.pi * (number / points + 0.5) for number in range(1, points // 2 + 1)))


class _IntegerTransform:
    """Values are int64, with a last axis for the real and the imaginary part."""

    def __init__(self, op: Fourier) -> None:
        self.op, self.points, self.circle = op, op.length // 2, twiddles(op)
        self.low, self.high = limits(op.output.type)

    def forward(self, samples: Array) -> Array:
        halves = self._passes(samples.reshape(-1, self.points, 2))
        even, odd = self._mirrored(halves)
        odd, first = np.clip(odd, self.low, self.high), self._share(halves[:, 0], 2)
        spectrum = np.zeros((len(halves), self.points + 1, 2), np.int64)
        spectrum[:, 0, 0], spectrum[:, -1, 0] = first[:, 0] + first[:, 1], first[:, 0] - first[:, 1]
        return self._placed(spectrum, (even + odd) >> 1, _conjugate(even - odd) >> 1)

    def inverse(self, spectrum: Array) -> Array:
        spectrum = spectrum.reshape(-1, self.points + 1, 2)
        (even, odd), first, last = self._mirrored(spectrum), spectrum[:, 0, 0], spectrum[:, -1, 0]
        halves = np.zeros((len(spectrum), self.points, 2), np.int64)
        halves[:, 0] = self._share(np.stack([first + last, first - last], 1), 2)
        return self._passes(np.clip(self._placed(halves, even + odd, _conjugate(even - odd)), self.low, self.high))

    def _mirrored(self, values: Array) -> tuple[Array, Array]:
        lower = np.arange(1, self.points // 2 + 1)
        near, far = self._share(values[:, lower], 2), self._share(_conjugate(values[:, self.points - lower]), 2)
        return near + far, self._turned(near - far, split_twiddles(self.op))

    def _placed(self, target: Array, near: Array, far: Array) -> Array:
        lower = np.arange(1, self.points // 2 + 1)
        target[:, lower] = near
        target[:, self.points - lower] = far
        return target

    def _passes(self, values: Array) -> Array:
        """Each pass joins `radix` interleaved transforms of `span` points into one."""
        span = 1
        for radix in radices(self.points):
            groups = self.points // (span * radix)
            first, *others = np.moveaxis(self._share(values.reshape(-1, span, radix, groups, 2), radix), 2, 0)
            powers = np.arange(span)[:, None] * groups
            turned = [self._turned(each, self.circle[number * powers]) for number, each in enumerate(others, 1)]
            values = np.clip(np.stack(self._butterfly(first, *turned), 1), self.low, self.high)
            span *= radix
        return values.reshape(-1, self.points, 2)

    def _butterfly(self, a: Array, b: Array, *others: Array) -> list[Array]:
        roots = self.circle[:: self.points // (2 + len(others))]
        match others:
            case (c,):
                middle, side = a - ((b + c) >> 1), _times_i(self._times(b - c, roots[1, 1]))
                return [a + b + c, middle + side, middle - side]
            case (c, d):
                side = _times_i(b - d) * np.sign(roots[1, 1])
                return [a + b + c + d, a - c + side, a - b + c - d, a - c - side]
            case (c, d, e):
                (cos_1, sin_1), (cos_2, sin_2), times = roots[1], roots[2], self._times
                near, far = (a + times(b + e, x) + times(c + d, y) for x, y in ((cos_1, cos_2), (cos_2, cos_1)))
                near_side = _times_i(times(b - e, sin_1) + times(c - d, sin_2))
                far_side = _times_i(times(b - e, sin_2) - times(c - d, sin_1))
                return [a + b + c + d + e, near + near_side, far + far_side, far - far_side, near - near_side]
        return [a + b, a - b]

    def _rounded(self, products: Array) -> Array:
        return np.asarray((products + (self.high + 1) // 2) >> self.high.bit_length())

    def _times(self, values: Array, factor: int) -> Array:
        return self._rounded(values * factor)

    def _share(self, values: Array, parts: int) -> Array:
        return self._times(values, self.high // parts)

    def _turned(self, values: Array, turns: Array) -> Array:
        return self._rounded(values * turns[..., :1] + _times_i(values) * turns[..., 1:])


def _conjugate(values: Array) -> Array:
    return np.asarray(values * (1, -1))


def _times_i(values: Array) -> Array:
    return np.asarray(values[..., ::-1] * (-1, 1))


def _complex(spectrum: Array) -> Array:
    return np.ascontiguousarray(spectrum, np.float64).view(np.complex128)


@compute.register
def _real_fft(op: RealFft, *inputs: Array) -> Array:
    rows = inputs[0].reshape(op.rows, -1)[:, : op.length]
    if op.input.type == "float32":
        return np.ascontiguousarray(np.fft.rfft(rows.astype(np.float64), op.length)).view(np.float64)
    return _IntegerTransform(op).forward(np.pad(rows.astype(np.int64), ((0, 0), (0, op.length - rows.shape[1]))))


@compute.register
def _inverse_real_fft(op: InverseRealFft, *inputs: Array) -> Array:
    if op.input.type == "float32":
        return np.fft.irfft(_complex(inputs[0]), op.length)
    return _IntegerTransform(op).inverse(inputs[0].astype(np.int64))


@compute.register
def _magnitude(op: Magnitude, *inputs: Array) -> Array:
    return np.asarray(np.abs(_complex(inputs[0])))
