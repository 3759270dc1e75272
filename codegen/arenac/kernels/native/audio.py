"""Native kernels for the steps of an integer audio front end. All but the window take their tensors whole."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

from arenac.graph import Operator, audio
from arenac.kernels.interface import Call, Constant, Declaration, Kernel, native_call
from arenac.kernels.native.copying import in_rows
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.fourier import row_operands
from arenac.kernels.native.routines import Work
from arenac.reference.audio import log_corrections

_HEADER, _SAMPLES, _CHANNELS = "arenac_audio.h", "arenac_audio_samples.c", "arenac_audio_channels.c"
_INPUT_NAMES = ((), ("input",), ("first", "second"))
_TAPER = Work("taper", _SAMPLES, 10)


@kernels.register
def taper_kernels(op: audio.Taper, request: Request) -> list[Kernel]:
    layer = {"count": op.weights.size, "shift": op.shift, "factors": "$factors"}
    call = native_call("taper", _HEADER, layer, "input", "output", "&slice")
    cycles, tables = _TAPER.cycles_on(request.core, op.output.size), (Constant("factors", op.weights),)
    kernel = Kernel(op, _TAPER.label, call, *row_operands(op), cycles, (_SAMPLES,), tables=tables, in_place=True)
    return [] if request.layouts else [kernel]


@kernels.register(audio.Headroom)
@kernels.register(audio.Amplify)
@kernels.register(audio.Energy)
@kernels.register(audio.ScaledRoot)
@kernels.register(audio.NoiseEstimate)
@kernels.register(audio.SubtractNoise)
@kernels.register(audio.GainControl)
@kernels.register(audio.ScaledLog)
@kernels.register(audio.Delay)
@kernels.register(audio.Countdown)
@kernels.register(audio.OverlapAdd)
def audio_kernels(op: Operator, request: Request) -> list[Kernel]:
    """A routine's first argument is its structure, or else its only parameter."""
    work = _work(op)
    declarations = [Declaration(f"static const {work.parameter_type}", "layer", work.parameters)]
    first = "&layer" if work.parameter_type else str(work.parameters)
    arguments = first, *_INPUT_NAMES[len(op.inputs)], "output", *(f"state_{i}" for i in range(len(op.states)))
    call = Call(_HEADER, tuple(declarations * bool(work.parameter_type)), f"arenac_{work.function}", arguments)
    *inputs, output = (in_rows(tensor, 1) for tensor in (*op.inputs, op.output))
    cycles = work.cycles_on(request.core, max(tensor.size for tensor in (*op.inputs, op.output)))
    kernel = Kernel(op, work.label, call, tuple(inputs), output, cycles, (work.source,), tables=work.tables)
    return [] if request.layouts else [replace(kernel, in_place=isinstance(op, audio.Amplify))]


def _with_layer(function: str, source: str, cycles: float, *tables: Constant, **fields: Any) -> Work:
    pointers = {table.name: f"${table.name}" for table in tables}
    return Work(function, source, cycles, f"arenac_{function}_layer", fields | pointers, tables)


@singledispatch
def _work(op: Operator) -> Work:
    raise NotImplementedError(op.name)


@_work.register
def _headroom(op: audio.Headroom) -> Work:
    return Work("headroom", _SAMPLES, 9, parameters=op.input.size)


@_work.register
def _amplify(op: audio.Amplify) -> Work:
    return Work("amplify", _SAMPLES, 8, parameters=op.input.size)


@_work.register
def _energy(op: audio.Energy) -> Work:
    return _with_layer("energy", _SAMPLES, 5, count=op.output.size, first=op.bins.start, end=op.bins.stop)


@_work.register
def _scaled_root(op: audio.ScaledRoot) -> Work:
    return Work("scaled_root", _CHANNELS, 110, parameters=op.input.size)


@_work.register
def _noise_estimate(op: audio.NoiseEstimate) -> Work:
    fields = {"count": op.input.size, "extra_bits": op.extra_bits, "share_bits": op.share_bits}
    return _with_layer("noise_estimate", _CHANNELS, 40, **fields, shares=op.shares, clamps=op.clamps)


@_work.register
def _subtract_noise(op: audio.SubtractNoise) -> Work:
    fields = {"count": op.input.size, "extra_bits": op.extra_bits, "share_bits": op.share_bits}
    return _with_layer("subtract_noise", _CHANNELS, 30, **fields, least_share=op.least_share)


@_work.register
def _gain_control(op: audio.GainControl) -> Work:
    return _with_layer("gain_control", _CHANNELS, 50, Constant("gains", op.table), count=op.input.size, shift=op.shift)


@_work.register
def _scaled_log(op: audio.ScaledLog) -> Work:
    fields = {"count": op.input.size, "extra_bits": op.extra_bits, "scale": op.scale}
    return _with_layer("scaled_log", _CHANNELS, 45, Constant("corrections", log_corrections()), **fields)


@_work.register
def _delay(op: audio.Delay) -> Work:
    count = op.input.shape[-1]
    fields = {"rows": op.input.size // count, "count": count, "kept": op.kept, "output_count": op.output.shape[-1]}
    return _with_layer("delay", _SAMPLES, 15, **fields, repeats_first=op.repeats_first)


@_work.register
def _countdown(op: audio.Countdown) -> Work:
    return Work("countdown", _SAMPLES, 12, parameters=op.period)


@_work.register
def _overlap_add(op: audio.OverlapAdd) -> Work:
    frames, size = op.input.shape[-2:]
    fields = {"rows": op.input.size // (frames * size), "frames": frames, "size": size, "step": op.step}
    source = "arenac_overlap_float.c" if op.input.type == "float32" else _SAMPLES
    return Work(f"overlap_add_{op.input.type}", source, 14, "arenac_overlap_add_layer", fields)
