"""Native kernels that make one element of each element."""

from dataclasses import replace
from typing import Any

import numpy as np

from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.common import LAYERS_HEADER
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import Layouts, image_shape, operand
from arenac.ops import Axis, Copy, Crop, Dequantize, Operator, Quantize, Requantize


@kernels.register(Copy)
@kernels.register(Crop)
@kernels.register(Requantize)
@kernels.register(Quantize)
@kernels.register(Dequantize)
def map_kernels(op: Operator, request: Request) -> list[Kernel]:
    return [_map(op, request.layouts)]


def _map(op: Operator, layouts: Layouts) -> Kernel:
    source, output = (operand(tensor, image_shape(op.output.shape), layouts) for tensor in (op.input, op.output))
    names = {Requantize: "look_up", Quantize: "quantize", Dequantize: "dequantize"}
    name = names.get(type(op), "copy" if op.input.type == op.output.type else "flip_sign")
    if isinstance(op, Crop) and op.input.shape != op.output.shape:
        frame = operand(op.input, op.input.shape, layouts, Axis(padding=-op.top))
        source = replace(frame, view=replace(frame.view, width=output.view.width), first_column=op.left)
    layer: dict[str, Any] = {
        "input": source.view.fields(),
        "output": output.view.fields(),
        "convert": f"arenac_{name}",
        "input_size": op.input.item_size,
        "output_size": op.output.item_size,
    }
    tables: tuple[Constant, ...] = ()
    sources: tuple[str, ...] = ("arenac_map.c",)
    if isinstance(op, Requantize):
        every_input = np.arange(256, dtype=np.uint8).view(op.input.type)
        tables = (Constant("table", op.evaluate(every_input).astype(np.uint8)),)
        layer["table"] = "$table"
    elif isinstance(op, Quantize | Dequantize):
        quantized = op.output if isinstance(op, Quantize) else op.input
        bits = int(np.float32(quantized.scale).view(np.uint32))
        layer |= {"scale_bits": f"0x{bits:08X}u /* {quantized.scale:.9g} */", "zero_point": quantized.zero_point}
        sources += ("arenac_float.c",)
    return Kernel(
        op,
        name.replace("_", "-"),
        native_call("map", LAYERS_HEADER, layer, "input", "output", "&slice"),
        (source,),
        output,
        cycles=op.output.size * {"copy": 1, "quantize": 40}.get(name, 8),
        sources=sources,
        tables=tables,
        channel_step=1,
        in_place=isinstance(op, Requantize) or name == "flip_sign",
    )
