"""The call of a user's own C function."""

import math
from typing import Any

import numpy as np

from arenac.graph import Tensor
from arenac.graph.custom import Custom
from arenac.graph.tensor import has_one_scale
from arenac.kernels.interface import Constant, Declaration, Kernel, native_call
from arenac.kernels.native.copying import declaring, in_rows, input_list
from arenac.kernels.native.families import Request, kernels
from arenac.support.c_literals import c_finite_float, c_string
from arenac.support.units import round_up

_CYCLES_PER_ELEMENT = 20
"""A guess, since the code is the user's."""


@kernels.register(Custom)
def custom_kernels(op: Custom, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    outputs, scratch = [], 0
    for position, tensor in enumerate(op.layer.outputs):
        outputs.append("output" if position == op.position else f"(int8_t *)scratch + {scratch}")
        scratch += 0 if position == op.position else round_up(tensor.nbytes, 8)
    options = [_option(*item) for item in op.layer.options.items() if isinstance(item[1], int | float | str)]
    raw = np.frombuffer(op.layer.raw_options, np.uint8)
    declarations = [
        Declaration("static const arenac_custom_tensor", "sources[]", [_tensor(tensor) for tensor in op.inputs]),
        Declaration("static const arenac_custom_tensor", "results[]", [_tensor(each) for each in op.layer.outputs]),
        *([Declaration("static const arenac_custom_option", "options[]", options)] if options else []),
        input_list(op),
        Declaration("void *const", "outputs[]", outputs),
    ]
    layer = {
        "function": op.binding.symbol,
        "input_count": len(op.inputs),
        "output_count": len(outputs),
        "inputs": "sources",
        "outputs": "results",
        **({"option_count": len(options), "options": "options"} if options else {}),
        **({"raw_option_bytes": raw.size, "raw_options": "$options"} if raw.size else {}),
    }
    call = native_call("custom", "arenac_custom.h", layer, "inputs", "outputs", "&slice")
    return [
        Kernel(
            op,
            "custom",
            declaring(call, *declarations),
            tuple(in_rows(tensor, 1) for tensor in op.inputs),
            in_rows(op.output, 1),
            cycles=_CYCLES_PER_ELEMENT * max(tensor.size for tensor in (*op.inputs, op.output)),
            sources=("arenac_custom.c",),
            tables=(Constant("options", raw),) if raw.size else (),
            scratch=scratch,
        )
    ]


def _tensor(tensor: Tensor) -> dict[str, Any]:
    fields = {
        "type": f"ARENAC_CUSTOM_{tensor.type.upper()}",
        "count": tensor.size,
        "rank": len(tensor.shape),
        "shape": list(tensor.shape) or [0],
    }
    is_quantized = tensor.dtype.kind in "iu" and has_one_scale(tensor)
    return fields | ({"scale": c_finite_float(tensor.scale), "zero_point": tensor.zero_point} if is_quantized else {})


def _option(name: str, value: float | str) -> dict[str, Any]:
    if isinstance(value, str):
        return {"name": c_string(name), "text": c_string(value)}
    whole = 0 if math.isnan(value) else int(min(max(value, -(2**31)), 2**31 - 1))
    return {
        "name": c_string(name),
        "integer": whole if whole > -(2**31) else "INT32_MIN",
        "real": c_finite_float(value),
    }
