"""Fourier transforms of real signals. A spectrum's row holds each bin's real part, and then its imaginary part."""

from dataclasses import dataclass

from arenac.graph.layer import Definition, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.movement import Reshape, strided
from arenac.graph.rules import alike, for_types
from arenac.graph.tensor import FLOAT, Shape, like

MAX_LENGTH = 1 << 16
LARGEST_INTEGER_RADIX = 5
_TYPES = ("int16", "int32", *FLOAT)


class RowWise(Operator):
    """Makes each row of its output, along the last axis, from the same row of its input and nothing else."""

    @property
    def rows(self) -> int:
        return self.output.size // self.output.shape[-1]


@dataclass(frozen=True, eq=False)
class Fourier(RowWise):
    """Integers are scaled by 1 / length in both directions, step by step as in TFLite Micro, but they saturate."""

    length: int
    """An even number of samples. Their spectrum has length / 2 + 1 bins."""

    @property
    def work(self) -> int:
        return self.rows * self.length * sum(radices(self.length // 2))


class RealFft(Fourier):
    """The spectrum of each row, which is first cut to the length or padded with zeros."""


class InverseRealFft(Fourier):
    """The samples of each spectrum. It ignores the imaginary parts of the first bin and the last."""


class Magnitude(RowWise):
    """The absolute value of each bin."""


def radices(points: int) -> list[int]:
    """The factors of a complex transform, in the order of its passes. The order decides how integers round."""
    found, radix = [], 4
    while points > 1:
        if points % radix:
            radix = {4: 2, 2: 3}.get(radix, radix + 2)
        else:
            found.append(radix)
            points //= radix
    return found[::-1]


def spectrum_size(length: int) -> int:
    return length // 2 * 2 + 2


def has_rows(layer: Layer) -> str | None:
    """The input must have at least one dimension"""
    return None if layer.input(0).shape else "a scalar"


def require_length(length: int, type_name: str = "float32") -> None:
    if not 1 <= length <= MAX_LENGTH:
        raise UnsupportedError(f"the length of its transform must be 1 to {MAX_LENGTH:,} (found {length})")
    if type_name != "float32" and (length % 2 or max(radices(length), default=1) > LARGEST_INTEGER_RADIX):
        raise UnsupportedError(
            f"the length of an integer transform must be even, with no prime factor above 5 (found {length})"
        )


def _spectrum_shape(layer: Layer, length: int) -> Shape:
    require_length(length, layer.output.type)
    return (*layer.input(0).shape[:-1], spectrum_size(length))


def _real_fft(layer: Layer, length: int) -> Operator | list[Operator]:
    """An odd length takes every second bin of a transform that is twice as long."""
    if length % 2 == 0:
        return RealFft(*layer.head(), length)
    source, (*outer, given) = layer.input(0), layer.input(0).shape
    rows, kept = source.size // given, min(given, length)
    samples, fine = like(source, (*outer, kept)), like(source, (*outer, spectrum_size(2 * length)))
    return [
        strided(layer, source, samples, 0, [(rows, given), (kept, 1)]),
        RealFft(layer.index, layer.name, (samples,), fine, 2 * length),
        strided(layer, fine, layer.output, 0, [(rows, fine.shape[-1]), (length // 2 + 1, 4), (2, 1)]),
    ]


def _samples_shape(layer: Layer, length: int) -> Shape:
    require_length(length, layer.output.type)
    *outer, given = layer.input(0).shape
    if length % 2 or given != spectrum_size(length):
        raise UnsupportedError(
            f"it needs an even length, and rows of 2 values more than that (found {length} and rows of {given})"
        )
    return (*outer, length)


def _inverse_real_fft(layer: Layer, length: int) -> Operator:
    return InverseRealFft(*layer.head(), length)


def _magnitude(layer: Layer) -> list[Operator]:
    *outer, bins = layer.output.shape or (1,)
    spectrum, result = like(layer.input(0), (*outer, 2 * bins)), like(layer.output, (*outer, bins))
    head = layer.index, layer.name
    return [
        Reshape(*head, (layer.input(0),), spectrum),
        Magnitude(*head, (spectrum,), result),
        Reshape(*head, (result,), layer.output),
    ]


REAL_FFT = for_types(_TYPES, _real_fft, has_rows, shape=_spectrum_shape)
INVERSE_REAL_FFT = for_types(_TYPES, _inverse_real_fft, has_rows, shape=_samples_shape)
MAGNITUDE = Definition(_magnitude, (alike(FLOAT),), FLOAT, lambda layer: layer.input(0).shape[:-1])
"""Its input has a last axis of 2."""
