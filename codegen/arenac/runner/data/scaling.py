"""Decides what the user's numbers mean, and turns them into an input's own values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenac.emit.ports import quantization
from arenac.errors import ArenacError, OptionError
from arenac.graph import Array, Tensor
from arenac.ops.fixed_point import round_half_away
from arenac.runner.data.part import Numbers, Part

_USUAL_PIXEL_RANGES = ((0, 1), (-1, 1), (0, 255), (-128, 127))
_LARGEST = float(np.finfo(np.float32).max)
_MEANINGS = {"real": "real", "quantized": "quantized", "quantised": "quantized"}
_CHOOSE = "Add --values quantized or --values real, or for pixels --range LOW HIGH"


@dataclass(frozen=True)
class Scaling:
    values: str | None = None
    """What the numbers in arrays and CSV files are: 'real' or 'quantized'."""
    range: tuple[float, float] | None = None
    """The real values of the darkest and brightest pixel, or of a sound's full scale."""

    @classmethod
    def from_options(cls, values: str | None, ends: Sequence[float] | None) -> "Scaling":
        if values is not None and values.lower() not in _MEANINGS:
            raise OptionError(f"--values {values}: choose real or quantized")
        if ends is not None and (len(ends) != 2 or ends[0] == ends[1] or not all(abs(end) <= _LARGEST for end in ends)):
            raise OptionError("--range needs two different numbers, as in --range 0 1 or --range -1 1")
        return cls(values and _MEANINGS[values.lower()], None if ends is None else (ends[0], ends[1]))


def convert(parts: Sequence[Part], tensor: Tensor, scaling: Scaling) -> tuple[list[Array], list[str]]:
    """Each part as samples along a first axis, and notes that say how."""
    texts = [part for part in parts if part.numbers == Numbers.TEXT]
    # All CSV files of a set mean the same, even if one of them happens to hold only whole numbers.
    text_meaning = _text_meaning(texts, tensor) if texts and scaling == Scaling() else None
    arrays, notes, clipped = [], [], 0
    for part in parts:
        values, are_real, note = _interpret(part, tensor, scaling, text_meaning)
        if are_real:
            values, count = _quantize(part.origin, values, tensor)
            clipped += count
        arrays.append(_stored(part.origin, values, tensor).reshape(-1, *tensor.shape))
        notes += [note] if note else []
    if clipped:
        notes.append(f"{clipped:,} values lay outside {_span(_real_range(tensor))}, and were clipped.")
    return arrays, [f"Input {tensor.name!r}: {note}" for note in dict.fromkeys(notes)]


def _interpret(part: Part, tensor: Tensor, scaling: Scaling, text_meaning: str | None) -> tuple[Array, bool, str]:
    """The values, whether they are real rather than quantised ones, and a note."""
    if part.numbers == Numbers.BYTES:
        if scaling.values == "real" or (scaling.range and not scaling.values):
            raise OptionError(f"{part.origin} is raw, and is never scaled. Leave out --values and --range")
        return part.values, False, ""
    if part.numbers == Numbers.SOUND:
        low, high = scaling.range or _usual_range(part, tensor, [(-1, 1)], "-1 1 or --range -32768 32768")
        return low + (part.values + 1) / 2 * (high - low), True, f"the sound's full scale is {_span((low, high))}."
    if part.numbers == Numbers.PIXELS or (scaling.range and not scaling.values):
        return _pixels(part, tensor, scaling)
    if part.numbers == Numbers.TYPED:
        return part.values, scaling.values == "real" if scaling.values else part.values.dtype.kind == "f", ""
    meaning = scaling.values or text_meaning
    note = f"the numbers in CSV were taken as {meaning} values." if text_meaning and quantization(tensor) else ""
    return part.values, meaning == "real", note


def _pixels(part: Part, tensor: Tensor, scaling: Scaling) -> tuple[Array, bool, str]:
    pixels = part.values
    if part.numbers != Numbers.PIXELS and not (_are_whole(pixels) and pixels.min() >= 0 and pixels.max() <= 255):
        raise OptionError(f"--range is for pixels, and {part.origin} is not whole numbers from 0 to 255. Use --values")
    low, high = scaling.range or _usual_range(part, tensor, _USUAL_PIXEL_RANGES, "0 1, --range -1 1 or --range 0 255")
    note = f"pixels of 0 to 255 are {_span((low, high))}"
    if _spans(tensor, (low, high)) and tensor.item_size == 1:  # as firmware does it, with no rounding of halves
        limits = np.iinfo(tensor.type)
        whole = np.rint(pixels) if pixels.dtype.kind == "f" else pixels
        return whole.astype(np.int16) + limits.min, False, f"{note}, stored as {limits.min} to {limits.max}."
    return low + pixels.astype(np.float64) / 255 * (high - low), True, f"{note}."


def _usual_range(part: Part, tensor: Tensor, usual: Sequence[tuple[float, float]], example: str) -> tuple[float, float]:
    """The range that the input's quantisation was evidently made for."""
    for ends in usual:
        if _spans(tensor, ends):
            return ends
    holds = f"holds {_span(_real_range(tensor))}" if quantization(tensor) else f"is {tensor.type}"
    raise OptionError(
        f"the input {tensor.name!r} {holds}, which does not say how to scale {part.origin}. "
        f"Give the range that the model was trained with, as in --range {example}"
    )


def _text_meaning(parts: Sequence[Part], tensor: Tensor) -> str:
    """Whole numbers could be either. They are taken one way only if the other is out of the question."""
    values = np.concatenate([part.values.ravel() for part in parts])
    if tensor.type == "float32" or not _are_whole(values):
        return "real"
    if quantization(tensor) in (None, (1, 0)):
        return "quantized"
    least, most, limits, (low, high) = values.min(), values.max(), np.iinfo(tensor.type), _real_range(tensor)
    fit_type = limits.min <= least and most <= limits.max
    if fit_type and (least < low - (high - low) or most > high + (high - low)):
        return "quantized"
    if not fit_type and low - tensor.scale <= least and most <= high + tensor.scale:
        return "real"
    raise OptionError(
        f"{parts[0].origin} holds whole numbers from {_span((least, most))}, and the input {tensor.name!r} is "
        f"{tensor.type} that stands for {_span((low, high))}, so it is not clear what they mean. {_CHOOSE}"
    )


def _quantize(origin: str, values: Array, tensor: Tensor) -> tuple[Array, int]:
    """Also counts the values that are clipped by more than a step."""
    if tensor.type == "float32" or _is_plain(tensor):
        return values, 0
    scaling, limits = quantization(tensor), np.iinfo(tensor.type)
    assert scaling is not None
    if np.isnan(values).any():
        raise ArenacError(f"{origin} cannot be quantised for the input {tensor.name!r}: it has NaN")
    with np.errstate(over="ignore"):
        steps = round_half_away(values.astype(np.float32) / np.float32(scaling[0])) + scaling[1]
    clipped = int(np.count_nonzero((steps < limits.min - 1) | (steps > limits.max + 1)))
    return np.clip(steps, limits.min, limits.max), clipped


def _stored(origin: str, values: Array, tensor: Tensor) -> Array:
    if tensor.type != "float32":
        low, high = (0, 1) if tensor.type == "bool" else (np.iinfo(tensor.type).min, np.iinfo(tensor.type).max)
        if not _are_whole(values) or values.min().item() < low or values.max().item() > high:
            advice = "Give whole quantised values in its range; add --values real for real values, "
            advice += "or --range LOW HIGH for pixels"
            raise ArenacError(
                f"{origin} holds {_span((values.min(), values.max()))}, but the input {tensor.name!r} is "
                f"{tensor.type}. {f'Give whole numbers from {low:,} to {high:,}' if _is_plain(tensor) else advice}"
            )
    with np.errstate(over="ignore"):
        stored = values.astype(tensor.type)
    if values.dtype != stored.dtype and (too_large := values[np.isinf(stored) & ~np.isinf(values)]).size:
        raise ArenacError(f"{origin} holds {too_large[0]:.5g}, which is too large for float32")
    return stored


def _is_plain(tensor: Tensor) -> bool:
    """Its integers stand for themselves, as indices, counts and truth values do."""
    return tensor.type != "float32" and quantization(tensor) is None


def _are_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or bool((values == np.rint(values)).all())


def _real_range(tensor: Tensor) -> tuple[float, float]:
    limits = np.iinfo(tensor.type)
    return (limits.min - tensor.zero_point) * tensor.scale, (limits.max - tensor.zero_point) * tensor.scale


def _spans(tensor: Tensor, ends: tuple[float, float]) -> bool:
    """A zero point is a whole number, which shifts a range by up to a step."""
    if quantization(tensor) is None:
        return False
    return all(abs(own - end) <= 1.01 * tensor.scale for own, end in zip(_real_range(tensor), ends, strict=True))


def _span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.5g} to {ends[1]:.5g}"
