"""Writes small .tflite files for the tests."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import tflite

OPTION_TABLES = {
    "ADD": "AddOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
    "SOFTMAX": "SoftmaxOptions",
}
ENUMS = {"padding": tflite.Padding, "fused_activation_function": tflite.ActivationFunctionType}


@dataclass(eq=False)
class Tensor:
    shape: tuple
    type: str = "int8"
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    data: object = None
    name: str = ""
    is_variable: bool = False


def listed(output):
    return output if isinstance(output, list) else [output]


def stored_bytes(tensor):
    if tensor.type != "int4":
        return np.frombuffer(np.asarray(tensor.data, tensor.type).tobytes(), np.uint8)
    halves = np.append(tensor.data, 0) & 15
    return (halves[:-1:2] | halves[1::2] << 4).astype(np.uint8)


@dataclass
class Writer:
    inputs: list = field(default_factory=list)
    nodes: list = field(default_factory=list)

    def node(self, operator, inputs, output, **options):
        """`output` may be a list. `table` names the options' table, where OPTION_TABLES does not."""
        self.nodes.append((operator, inputs, output, options))
        return output

    def save(self, path, *outputs):
        path.write_bytes(self.serialize(outputs))
        return path

    def serialize(self, outputs):
        builder = flatbuffers.Builder()
        used = [
            *self.inputs,
            *outputs,
            *(t for _, inputs, output, _ in self.nodes for t in (*inputs, *listed(output)) if t),
        ]
        numbers = {tensor: number for number, tensor in enumerate(dict.fromkeys(used))}
        operators = list(dict.fromkeys(node[0] for node in self.nodes))

        def table(kind, **fields):
            getattr(tflite, f"{kind}Start")(builder)
            for key, value in fields.items():
                if value is not None:
                    getattr(tflite, f"{kind}Add{key.title().replace('_', '')}")(builder, value)
            return getattr(tflite, f"{kind}End")(builder)

        def vector(values, dtype):
            return builder.CreateNumpyVector(np.asarray(values, dtype).ravel())

        def tables(offsets):
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()

        def indices(tensors):
            return vector([numbers.get(tensor, -1) for tensor in tensors], np.int32)

        def buffer(tensor):
            if tensor.data is None:
                return table("Buffer")
            raw = stored_bytes(tensor)
            builder.Prep(16, raw.size)
            return table("Buffer", data=vector(raw, np.uint8))

        def tensor_table(tensor):
            quantization = None
            if tensor.scale is not None:
                quantization = table(
                    "QuantizationParameters",
                    scale=vector(tensor.scale, np.float32),
                    zero_point=vector(np.full(np.size(tensor.scale), tensor.zero_point), np.int64),
                    quantized_dimension=tensor.axis,
                )
            return table(
                "Tensor",
                name=builder.CreateString(tensor.name or f"t{numbers[tensor]}"),
                shape=vector(tensor.shape, np.int32),
                type=getattr(tflite.TensorType, tensor.type.upper()),
                buffer=numbers[tensor] + 1,
                quantization=quantization,
                is_variable=tensor.is_variable,
            )

        def option(key, value):
            if key in ENUMS:
                return getattr(ENUMS[key], value)
            if isinstance(value, str):
                return builder.CreateString(value)
            return vector(value, np.int32) if isinstance(value, list | tuple) else value

        def operator_table(operator, inputs, output, options):
            kind = options.get("table", OPTION_TABLES.get(operator))
            values = {key: option(key, value) for key, value in options.items() if key != "table"}
            return table(
                "Operator",
                opcode_index=operators.index(operator),
                inputs=indices(inputs),
                outputs=indices(listed(output)),
                builtin_options_type=kind and getattr(tflite.BuiltinOptions, kind),
                builtin_options=kind and table(kind, **values),
            )

        def code(operator):
            number = getattr(tflite.BuiltinOperator, operator)
            version = 2 if operator == "BROADCAST_TO" else 1
            return table("OperatorCode", builtin_code=number, deprecated_builtin_code=min(number, 127), version=version)

        subgraph = table(
            "SubGraph",
            tensors=tables([tensor_table(tensor) for tensor in numbers]),
            inputs=indices(self.inputs),
            outputs=indices(outputs),
            operators=tables([operator_table(*node) for node in self.nodes]),
        )
        model = table(
            "Model",
            version=3,
            operator_codes=tables([code(operator) for operator in operators]),
            subgraphs=tables([subgraph]),
            buffers=tables([table("Buffer"), *map(buffer, numbers)]),
        )
        builder.Finish(model, b"TFL3")
        return bytes(builder.Output())
