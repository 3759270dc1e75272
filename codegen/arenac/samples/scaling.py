"""Decides what the user's numbers mean, and turns them into an input's own values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenac.emit.ports import quantization
from arenac.graph import Array, Tensor
from arenac.graph.camera import USUAL_PIXEL_RANGES, Frame
from arenac.graph.fixed_point import round_half_away
from arenac.graph.tensor import real_range, spans
from arenac.samples.raw import RawSamples
from arenac.support.errors import ArenacError, OptionError

_LARGEST = float(np.finfo(np.float32).max)
_MEANINGS = {"real": "real", "quantized": "quantized", "quantised": "quantized"}
_MOST_OUTLIERS = 0.05
"""The largest share of real values that may lie outside the input's range. More suggests another scale."""


@dataclass(frozen=True)
class SampleScaling:
    values: str | None = None
    """What the numbers in arrays and CSV files are: 'real' or 'quantized'."""
    range: tuple[float, float] | None = None
    """The real values of the darkest and brightest pixel, or of a sound's full scale."""

    @classmethod
    def from_options(cls, values: str | None, ends: Sequence[float] | None) -> "SampleScaling":
        if values is not None and values.lower() not in _MEANINGS:
            raise OptionError(f"--values {values}: choose real or quantized")
        if ends is not None and (len(ends) != 2 or ends[0] == ends[1] or not all(abs(end) <= _LARGEST for end in ends)):
            raise OptionError("--range needs two different numbers, as in --range 0 1 or --range -1 1")
        return cls(values and _MEANINGS[values.lower()], None if ends is None else (ends[0], ends[1]))


@np.errstate(over="ignore")
def convert(parts: Sequence[RawSamples], tensor: Tensor, scaling: SampleScaling) -> tuple[list[Array], list[str]]:
    """Each part as samples along a first axis, and notes that say how they were scaled."""
    # The files of a set all mean the same, even if one of them happens to hold only whole numbers.
    others = [part for part in parts if part.kind in ("array", "table") and not _has_own_type(part, tensor)]
    meaning = _meaning(others, tensor) if others and scaling == SampleScaling() else None
    notes = [f"the numbers were taken as {meaning} values."] if meaning and quantization(tensor) else []
    arrays, clipped = [], 0
    for part in parts:
        if isinstance(tensor, Frame) and scaling.range:
            raise OptionError("a camera's frame is scaled on the chip. Give --input-range in place of --range")
        if part.kind == "raw" and scaling != SampleScaling() and scaling.values != "quantized":
            raise OptionError(f"{part.origin} is raw, and is never scaled. Leave out --values real and --range")
        if part.kind == "sound":
            low, high = scaling.range or _full_scale(part, tensor)
            values, are_real = low + (part.values + 1) / 2 * (high - low), True
            notes.append(f"the sound's full scale is {_span((low, high))}.")
        elif part.kind == "picture" or (scaling.range and not scaling.values):
            values, are_real, note = _pixels(part, tensor, scaling)
            notes.append(note)
        else:
            values = part.values
            are_real = scaling.values == "real" or (meaning == "real" and not _has_own_type(part, tensor))
        if are_real and quantization(tensor):
            if np.isnan(values).any():
                raise ArenacError(f"{part.origin} cannot be quantised for the input {tensor.name!r}: it has NaN")
            limits = np.iinfo(tensor.type)
            steps = round_half_away(values.astype(np.float32) / np.float32(tensor.scale)) + tensor.zero_point
            clipped += int(np.count_nonzero((steps < limits.min - 1) | (steps > limits.max + 1)))
            values = np.clip(steps, limits.min, limits.max)
        arrays.append(_stored(part.origin, values, tensor).reshape(-1, *tensor.shape))
    if clipped:
        notes.append(f"{clipped:,} values lay outside {_span(real_range(tensor))}, and were clipped.")
    return arrays, [f"Input {tensor.name!r}: {note}" for note in dict.fromkeys(notes)]


def _has_own_type(part: RawSamples, tensor: Tensor) -> bool:
    return part.kind == "raw" or part.values.dtype.name == tensor.type


def _pixels(part: RawSamples, tensor: Tensor, scaling: SampleScaling) -> tuple[Array, bool, str]:
    """The values of pixels, whether they are real rather than quantised ones, and a note."""
    pixels = part.values
    if part.kind != "picture" and not (_are_whole(pixels) and pixels.min() >= 0 and pixels.max() <= 255):
        raise OptionError(f"--range is for pixels, and {part.origin} is not whole numbers from 0 to 255. Use --values")
    low, high = scaling.range or _usual_range(part, tensor, USUAL_PIXEL_RANGES, "0 1, --range -1 1 or --range 0 255")
    note = f"pixels of 0 to 255 are {_span((low, high))}"
    if spans(tensor, (low, high)) and tensor.item_size == 1:  # as firmware does it, with no rounding of halves
        limits = np.iinfo(tensor.type)
        return np.rint(pixels).astype(np.int16) + limits.min, False, f"{note}, stored as {limits.min} to {limits.max}."
    return low + pixels.astype(np.float64) / 255 * (high - low), True, f"{note}."


def _full_scale(part: RawSamples, tensor: Tensor) -> tuple[float, float]:
    """Plain 16-bit integers are PCM samples."""
    if tensor.type == "int16" and quantization(tensor) in (None, (1, 0)):
        return -32768, 32768
    return _usual_range(part, tensor, [(-1, 1)], "-1 1 or --range -32768 32768")


def _usual_range(
    part: RawSamples, tensor: Tensor, usual: Sequence[tuple[float, float]], example: str
) -> tuple[float, float]:
    """The range that the input's quantisation was evidently made for."""
    for ends in usual:
        if spans(tensor, ends):
            return ends
    holds = f"holds {_span(real_range(tensor))}" if quantization(tensor) else f"is {tensor.type}"
    raise OptionError(
        f"the input {tensor.name!r} {holds}, which does not say how to scale {part.origin}. "
        f"Give the range that the model was trained with, as in --range {example}"
    )


def _meaning(parts: Sequence[RawSamples], tensor: Tensor) -> str:
    """Infers whether the numbers are 'real' or 'quantized', and refuses them if that is ambiguous."""
    if quantization(tensor) is None:
        return "real"
    values = np.concatenate([part.values.ravel() for part in parts])
    least, most, limits, (low, high) = values.min(), values.max(), np.iinfo(tensor.type), real_range(tensor)
    are_floats = all(part.kind == "array" and part.values.dtype.kind == "f" for part in parts)
    may_be_quantized = not are_floats and _are_whole(values) and limits.min <= least and most <= limits.max
    outliers = (values < low - (high - low) / 10) | (values > high + (high - low) / 10)
    if (not may_be_quantized or quantization(tensor) == (1, 0)) and outliers.mean() <= _MOST_OUTLIERS:
        return "real"
    may_be_dark_pixels = least >= 0 and most <= 255 and tensor.type != "uint8"
    are_far_outside = least < 2 * low - high or most > 2 * high - low
    if may_be_quantized and are_far_outside and not may_be_dark_pixels and all(part.kind == "table" for part in parts):
        return "quantized"
    raise OptionError(
        f"{parts[0].origin} holds {_span((least, most))}, and the input {tensor.name!r} is {tensor.type} that stands "
        f"for {_span((low, high))}, so it is not clear what the numbers mean. "
        "Add --values quantized or --values real, or for pixels --range LOW HIGH"
    )


def _stored(origin: str, values: Array, tensor: Tensor) -> Array:
    """Casts the values to the input's type, and refuses any that it cannot hold."""
    if tensor.type != "float32":
        low, high = (0, 1) if tensor.type == "bool" else (np.iinfo(tensor.type).min, np.iinfo(tensor.type).max)
        if not _are_whole(values) or values.min().item() < low or values.max().item() > high:
            raise ArenacError(
                f"{origin} holds {_span((values.min(), values.max()))}, but the input {tensor.name!r} is "
                f"{tensor.type}. Give whole numbers from {low:,} to {high:,}"
                + (", or use --values real, or --range LOW HIGH for pixels" if quantization(tensor) else "")
            )
    stored = values.astype(tensor.type)
    if values.dtype != stored.dtype and (too_large := values[np.isinf(stored) & ~np.isinf(values)]).size:
        raise ArenacError(f"{origin} holds {too_large[0]:.5g}, which is too large for float32")
    return stored


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool((values == np.rint(values)).all())


def _span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.5g} to {ends[1]:.5g}"
