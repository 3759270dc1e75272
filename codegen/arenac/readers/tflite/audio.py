"""Reads TFLite Micro's Signal operators, which are custom ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arenac.graph import Array, Operator, State, Tensor, audio, fourier
from arenac.graph.fourier import has_rows
from arenac.graph.layer import Definition, Rule, UnsupportedError, same_shape
from arenac.graph.movement import Known, Reshape, strided
from arenac.graph.rules import for_types, require_possible_shape
from arenac.graph.tensor import FLOAT, MAX_TENSOR_ELEMENTS, Shape, like
from arenac.readers.tflite.nodes import CUSTOM, Node
from arenac.readers.tflite.readings import Reading, option
from arenac.readers.tflite.recurrent import weights
from arenac.support.units import divide_up, format_shape

_LARGEST, _LONGEST_SHIFT = 2**31 - 1, 31
_MAX_BANK_WEIGHTS = 1 << 22


def _whole(node: Node, key: str, low: int, high: int = _LARGEST) -> int:
    value = option(node, key)
    if not isinstance(value, int) or not low <= value <= high:
        wanted = f"{low:,}" if low == high else f"a whole number from {low:,} to {high:,}"
        raise UnsupportedError(f"the option {key} must be {wanted} (found {value!r:.40})")
    return int(value)


def _shift(node: Node, key: str) -> int:
    return _whole(node, key, 0, _LONGEST_SHIFT)


def _row_size(node: Node) -> int:
    return node.input(0).shape[-1]


def _channels(node: Node) -> int:
    return _whole(node, "num_channels", _row_size(node), _row_size(node))


def _types(inputs: Sequence[str], outputs: Sequence[str]) -> Rule:
    def rule(node: Node) -> str | None:
        given, results = [node.input(at).type for at in range(len(inputs))], [each.type for each in node.outputs]
        return None if (given, results) == (inputs, outputs) else f"{' and '.join(given)} to {' and '.join(results)}"

    rule.__doc__ = f"It must take {' and '.join(inputs)}, and give {' and '.join(outputs)}"
    return rule


def _vector(node: Node) -> str | None:
    """The input must have one dimension"""
    return None if len(node.input(0).shape) == 1 else format_shape(node.input(0).shape)


def _has_frames(node: Node) -> str | None:
    """The input must have at least two dimensions"""
    return None if len(node.input(0).shape) >= 2 else format_shape(node.input(0).shape)


def _one_shift(node: Node) -> str | None:
    """The second input must be one value"""
    return None if node.input(1).size == 1 else format_shape(node.input(1).shape)


def _noise_of_each(node: Node) -> str | None:
    """The second input must have the shape of the first"""
    return None if node.input(1).shape == node.input(0).shape else format_shape(node.input(1).shape)


def _taper(node: Node) -> Operator:
    return audio.Taper(*node.head(), weights(node, 1, (_row_size(node),), "int16"), _shift(node, "shift"))


def _auto_scale(node: Node) -> list[Operator]:
    scaled, bits = node.outputs
    return [
        audio.Headroom(node.index, node.name, (node.input(0),), bits),
        audio.Amplify(node.index, node.name, (node.input(0), bits), scaled),
    ]


def _energy(node: Node) -> Operator:
    if _row_size(node) % 2:
        raise UnsupportedError(f"its input must hold pairs of values (found {_row_size(node)} values)")
    end = _whole(node, "end_index", 0, node.output.size)
    return audio.Energy(*node.head(), range(_whole(node, "start_index", 0, end), end))


def _bank_shape(node: Node) -> Shape:
    return (_whole(node, "num_channels", 1, _MAX_BANK_WEIGHTS // _row_size(node)),)


def _filter_bank(node: Node) -> Operator:
    """The file has a band between each two peaks: the rising side of one channel, and the falling side of the next."""
    channels, bins = node.output.size, _row_size(node)
    sides = [weights(node, position, (-1,), "int16") for position in (1, 2)]
    bands = zip(*(weights(node, position, (channels + 1,), "int16").tolist() for position in (3, 4, 5)), strict=True)
    matrix = np.zeros((channels + 2, bins), np.uint16)
    for number, (first_bin, first_weight, width) in enumerate(bands):
        for row, side in zip(matrix[number:], sides, strict=False):
            _add_band(row, first_bin, side, range(first_weight, first_weight + width))
    return audio.FilterBank(*node.head(), matrix[1:-1])


def _add_band(row: Array, first_bin: int, side: Array, span: range) -> None:
    """Bands are padded with zeros, which may reach beyond the spectrum."""
    if min(first_bin, span.start, span.stop - span.start) < 0 or span.stop > len(side):
        raise UnsupportedError(f"a band's start and width must lie within its {len(side)} weights")
    band, target = side[span.start : span.stop], row[first_bin : first_bin + len(span)]
    if (band < 0).any() or band[len(target) :].any():
        raise UnsupportedError(f"a band's weights must not be negative, nor lie beyond its input of {len(row)} bins")
    target += band[: len(target)].astype(np.uint16)


def _spectral_subtraction(node: Node) -> list[Operator]:
    head, signal, (rest, noise) = (node.index, node.name), node.input(0), node.outputs
    even, odd = (
        (_whole(node, f"{prefix}smoothing", 0), _whole(node, f"{prefix}one_minus_smoothing", 0))
        for prefix in ("", "alternate_")
    )
    extra_bits, share_bits = _shift(node, "smoothing_bits"), _shift(node, "spectral_subtraction_bits")
    clamps, state = bool(_whole(node, "clamping", 0, 1)), State(noise.name, np.zeros(_channels(node), np.uint32))
    return [
        audio.NoiseEstimate(*head, (signal,), noise, extra_bits, (even, odd), share_bits, clamps, states=(state,)),
        audio.SubtractNoise(
            *head, (signal, noise), rest, extra_bits, _whole(node, "min_signal_remaining", 0), share_bits
        ),
    ]


def _gain_control(node: Node) -> Operator:
    table = weights(node, 2, (-1,), "int16")
    if len(table) < audio.GAIN_TABLE_SIZE:
        raise UnsupportedError(f"its table of gains must have {audio.GAIN_TABLE_SIZE} entries (found {len(table)})")
    return audio.GainControl(*node.head(2), table[: audio.GAIN_TABLE_SIZE], _shift(node, "snr_shift"))


def _log(node: Node) -> Operator:
    return audio.ScaledLog(*node.head(), _whole(node, "output_scale", 1), _shift(node, "input_correction_bits"))


def _delayed(node: Node, output: Tensor, kept: int, repeats_first: bool = False) -> Operator:
    source = node.input(0)
    if not kept:
        return Reshape(node.index, node.name, (source,), output)
    require_possible_shape(shape := (source.size // _row_size(node), kept))
    states = State(output.name, np.zeros(shape, np.int16)), State(f"{output.name} (position)", np.zeros(1, np.int32))
    return audio.Delay(node.index, node.name, (source,), output, repeats_first, states=states)


def _validity(node: Node, waits: int, period: int) -> Operator:
    """The second output, which is false for the first `waits` runs."""
    head = node.index, node.name, (), node.outputs[1]
    if (waits, period) == (0, 1):
        return Known(*head, np.array(True))
    return audio.Countdown(*head, period, states=(State(node.outputs[1].name, np.array([waits], np.int32)),))


def _framer_shapes(node: Node) -> list[Shape]:
    step = _whole(node, "frame_step", 1, _row_size(node))
    if _row_size(node) % step:
        raise UnsupportedError(f"the option frame_step must divide its {_row_size(node)} samples (found {step})")
    size = _whole(node, "frame_size", step if _whole(node, "prefill", 0, 1) else 1, MAX_TENSOR_ELEMENTS)
    return [(*node.input(0).shape[:-1], _row_size(node) // step, size), ()]


def _framer(node: Node) -> list[Operator]:
    """Without zeros to start from, the first frame waits for whole steps, and starts at the first sample."""
    *outer, frames, size = node.output.shape
    step, is_prefilled = _row_size(node) // frames, node.options["prefill"]
    early_steps = 0 if is_prefilled else divide_up(size, step) - 1
    kept = size - step if is_prefilled else early_steps * step
    samples = like(node.output, (*outer, kept + _row_size(node)))
    axes = [(samples.size // samples.shape[-1], samples.shape[-1]), (frames, step), (size, 1)]
    return [
        _delayed(node, samples, kept),
        strided(node, samples, node.output, 0, axes),
        _validity(node, divide_up(early_steps, frames), 1),
    ]


def _stacker_shapes(node: Node) -> list[Shape]:
    context = sum(_whole(node, f"stacker_{side}_context", 0) for side in ("left", "right"))
    return [(_channels(node) * (context + 1),), ()]


def _stacker(node: Node) -> list[Operator]:
    return [
        _delayed(node, node.output, node.output.size - _row_size(node), repeats_first=True),
        _validity(node, node.options["stacker_right_context"], _whole(node, "stacker_step", 1)),
    ]


def _overlapped_shape(node: Node) -> Shape:
    *outer, frames, size = node.input(0).shape
    return (*outer, frames * _whole(node, "frame_step", 1, size))


def _overlap_add(node: Node) -> Operator:
    shape = node.output.size // node.output.shape[-1], _row_size(node)
    state = State(node.output.name, np.zeros(shape, node.output.dtype))
    return audio.OverlapAdd(*node.head(), node.options["frame_step"], states=(state,))


def _typed(
    types: str, build: Callable[[Node], Any], *rules: Rule, shape: Callable[..., Any] = same_shape
) -> Definition:
    """`types` has those of the computed inputs, an arrow, and those of the outputs."""
    inputs, outputs = (side.split() for side in types.split("->"))
    return Definition(build, (_types(inputs, outputs), *rules), (inputs[0],), shape, len(inputs))


def _reading(definition: Definition, parameters: Callable[[Node], tuple[Any, ...]] = lambda node: ()) -> Reading:
    """Its operators are shown under the custom name alone."""

    def build(node: Node, *values: Any) -> Any:
        return definition.build(replace(node, name=node.custom_name or node.name), *values)

    return Reading([replace(definition, build=build)], parameters)


def _fft_length(node: Node) -> tuple[int]:
    return (_whole(node, "fft_length", 2, fourier.MAX_LENGTH),)


_DEFINITIONS = {
    "Window": _typed("int16 -> int16", _taper, has_rows),
    "FftAutoScale": _typed("int16 -> int16 int32", _auto_scale, _vector, shape=lambda node: [same_shape(node), ()]),
    "Energy": _typed("int16 -> uint32", _energy, _vector, shape=lambda node: (_row_size(node) // 2,)),
    "FilterBank": _typed("uint32 -> uint64", _filter_bank, _vector, shape=_bank_shape),
    "FilterBankSquareRoot": _typed(
        "uint64 int32 -> uint32", lambda node: audio.ScaledRoot(*node.head(2)), _vector, _one_shift
    ),
    "FilterBankSpectralSubtraction": _typed(
        "uint32 -> uint32 uint32", _spectral_subtraction, _vector, shape=lambda node: [same_shape(node)] * 2
    ),
    "PCAN": _typed("uint32 uint32 -> uint32", _gain_control, _vector, _noise_of_each),
    "FilterBankLog": _typed("uint32 -> int16", _log, _vector),
    "Delay": _typed(
        "int16 -> int16", lambda node: _delayed(node, node.output, _whole(node, "delay_length", 0)), has_rows
    ),
    "Framer": _typed("int16 -> int16 bool", _framer, has_rows, shape=_framer_shapes),
    "Stacker": _typed("int16 -> int16 bool", _stacker, _vector, shape=_stacker_shapes),
    "OverlapAdd": for_types(("int16", *FLOAT), _overlap_add, _has_frames, shape=_overlapped_shape),
}
AUDIO = {
    **{f"{CUSTOM}'Signal{name}'": _reading(definition) for name, definition in _DEFINITIONS.items()},
    f"{CUSTOM}'SignalRfft'": _reading(fourier.REAL_FFT, _fft_length),
    f"{CUSTOM}'SignalIrfft'": _reading(fourier.INVERSE_REAL_FFT, _fft_length),
}
