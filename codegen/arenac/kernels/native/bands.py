"""Native kernels for filter banks, in which each channel weighs only a short run of its input."""

from typing import Any

import numpy as np

from arenac.graph import Array
from arenac.graph.audio import FilterBank
from arenac.graph.convolution import Dense
from arenac.kernels.interface import Call, Constant, Declaration, Kernel, native_call
from arenac.kernels.native.common import operands
from arenac.kernels.native.copying import in_rows
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work, float_bounds

_HEADER = "arenac_bands.h"
_CYCLES_PER_FACTOR, _CYCLES_PER_CHANNEL = 9, 24
_LARGEST_SHARE = 1 / 4
"""A dense layer whose runs cover more of its weights is faster on the usual kernels."""


def _bands(weights: Array) -> Array:
    """For each channel, its first weight that is not 0, and the number up to its last."""
    is_used = weights != 0
    starts, ends = is_used.argmax(1), weights.shape[1] - is_used[:, ::-1].argmax(1)
    return np.column_stack([starts, (ends - starts) * is_used.any(1)]).astype(np.int32)


def _described(weights: Array, biases: Array) -> tuple[dict[str, Any], tuple[Constant, ...], int]:
    """The fields of an arenac_bands_layer, its tables, and its cycles for a row."""
    bands = _bands(weights)
    runs = [
        np.append(bias, row[at : at + count]) for bias, row, (at, count) in zip(biases, weights, bands, strict=True)
    ]
    factors = np.concatenate([*runs, [0]]).astype(weights.dtype)  # C has no empty arrays
    fields = {"depth": weights.shape[1], "channels": len(weights), "bands": "$bands", "factors": "$factors"}
    cycles = _CYCLES_PER_FACTOR * factors.size + _CYCLES_PER_CHANNEL * len(weights)
    return fields, (Constant("bands", bands), Constant("factors", factors)), cycles


@kernels.register
def filter_bank_kernels(op: FilterBank, request: Request) -> list[Kernel]:
    fields, tables, cycles = _described(op.weights, op.weights[:, :0])
    declaration = Declaration("static const arenac_bands_layer", "layer", fields)
    call = Call(_HEADER, (declaration,), "arenac_filter_bank", ("&layer", "input", "output"))
    work, ends = (
        Work("filter_bank", "arenac_audio_channels.c", cycles),
        ((in_rows(op.input, 1),), in_rows(op.output, 1)),
    )
    kernel = Kernel(op, work.label, call, *ends, work.cycles_on(request.core, 1), (work.source,), tables=tables)
    return [] if request.layouts else [kernel]


def banded(op: Dense, request: Request) -> list[Kernel]:
    """For a float layer such as a mel filter bank. Others get none."""
    if request.layouts or op.weights.dtype != np.float32 or op.input.type != "float32" or len(op.inputs) > 1:
        return []
    weights = op.weights.reshape(op.channels, -1)
    if _bands(weights)[:, 1].sum() + 2 * op.channels > _LARGEST_SHARE * weights.size:
        return []
    fields, tables, cycles = _described(weights, op.bias)
    fields["bounds"] = float_bounds(op.arithmetic.low, op.arithmetic.high)
    call, work = (
        native_call("bands", _HEADER, fields, "input", "output", "&slice"),
        Work("bands", "arenac_bands_float.c", cycles),
    )
    source, output = operands(op, {}, None)
    cycles = work.cycles_on(request.core, output.view.height)
    return [Kernel(op, work.label, call, (source,), output, cycles, (work.source,), tables=tables)]
