"""Writes small .tflite files for the tests."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np
import tflite
from flatbuffers import flexbuffers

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
    open_axes: tuple = ()


def listed(output):
    return output if isinstance(output, list) else [output]


def stored_bytes(tensor):
    if tensor.type != "int4":
        return np.frombuffer(np.asarray(tensor.data).astype(tensor.type).tobytes(), np.uint8)
    halves = np.append(tensor.data, 0).astype(np.int64) & 15
    return (halves[:-1:2] | halves[1::2] << 4).astype(np.uint8)


@dataclass
class Writer:
    inputs: list = field(default_factory=list)
    nodes: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    code_fields: tuple = ("builtin_code", "deprecated_builtin_code")

    def node(self, operator, inputs, output, **options):
        """`output` may be a list. `table` names the options' table, where OPTION_TABLES does not.

        `custom` names a CUSTOM operator. An option that is a subgraph's index takes a Writer with its `outputs` set.
        """
        self.nodes.append((operator, inputs, output, options))
        return output

    def save(self, path, *outputs):
        path.write_bytes(self.serialize(outputs))
        return path

    def tensors(self):
        inner = (t for _, inputs, output, _ in self.nodes for t in (*inputs, *listed(output)) if t)
        return list(dict.fromkeys([*self.inputs, *self.outputs, *inner]))

    def serialize(self, outputs, signatures=()):
        """`signatures` holds keys, each with a Writer that has its `outputs` set, or None for this one."""
        builder = flatbuffers.Builder()
        graphs = [Writer(self.inputs, self.nodes, outputs), *(graph for _, graph in signatures if graph)]
        for graph in graphs:
            graphs += [value for node in graph.nodes for value in node[3].values() if isinstance(value, Writer)]
        buffers = {tensor: i for i, tensor in enumerate(dict.fromkeys(t for graph in graphs for t in graph.tensors()))}
        operators = list(dict.fromkeys((node[0], node[3].get("custom")) for graph in graphs for node in graph.nodes))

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

        def indices(tensors, numbers):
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
            declared = [-1 if axis in tensor.open_axes else extent for axis, extent in enumerate(tensor.shape)]
            return table(
                "Tensor",
                shape_signature=vector(declared, np.int32) if tensor.open_axes else None,
                name=builder.CreateString(tensor.name or f"t{buffers[tensor]}"),
                shape=vector(tensor.shape, np.int32),
                type=getattr(tflite.TensorType, tensor.type.upper()),
                buffer=buffers[tensor] + 1,
                quantization=quantization,
                is_variable=tensor.is_variable,
            )

        def option(key, value):
            if key in ENUMS and isinstance(value, str):
                return getattr(ENUMS[key], value)
            if isinstance(value, Writer):
                return next(i for i, graph in enumerate(graphs) if graph is value)
            if isinstance(value, str):
                return builder.CreateString(value)
            return vector(value, np.int32) if isinstance(value, list | tuple) else value

        def operator_table(numbers, operator, inputs, output, options):
            kind, custom = options.get("table", OPTION_TABLES.get(operator)), options.get("custom")
            given = {key: value for key, value in options.items() if key not in ("table", "custom")}
            values = {} if custom else {key: option(key, value) for key, value in given.items()}
            is_recent = hasattr(tflite.BuiltinOptions2, kind or "")
            union = "builtin_options2" if is_recent else "builtin_options"
            types = tflite.BuiltinOptions2 if is_recent else tflite.BuiltinOptions
            return table(
                "Operator",
                opcode_index=operators.index((operator, custom)),
                inputs=indices(inputs, numbers),
                outputs=indices(listed(output), numbers),
                **{f"{union}_type": kind and getattr(types, kind), union: kind and table(kind, **values)},
                custom_options=vector(flexbuffers.Dumps(given), np.uint8) if custom and given else None,
            )

        def code(operator, custom):
            number = getattr(tflite.BuiltinOperator, operator)
            version = 2 if operator == "BROADCAST_TO" else 1
            numbers = {"builtin_code": number, "deprecated_builtin_code": min(number, 127)}
            return table(
                "OperatorCode",
                **{key: numbers[key] for key in self.code_fields},
                version=version,
                custom_code=custom and builder.CreateString(custom),
            )

        def subgraph(graph):
            numbers = {tensor: number for number, tensor in enumerate(graph.tensors())}
            return table(
                "SubGraph",
                tensors=tables([tensor_table(tensor) for tensor in numbers]),
                inputs=indices(graph.inputs, numbers),
                outputs=indices(graph.outputs, numbers),
                operators=tables([operator_table(numbers, *node) for node in graph.nodes]),
            )

        def signature(key, graph):
            def side(word, tensors):
                names = [builder.CreateString(f"{word}_{position}") for position in range(len(tensors))]
                pairs = zip(names, map(graph.tensors().index, tensors), strict=True)
                return tables([table("TensorMap", name=name, tensor_index=number) for name, number in pairs])

            return table(
                "SignatureDef",
                signature_key=builder.CreateString(key),
                inputs=side("in", graph.inputs),
                outputs=side("out", graph.outputs),
                subgraph_index=option(key, graph),
            )

        definitions = [signature(key, graph or graphs[0]) for key, graph in signatures]
        subgraphs = [subgraph(graph) for graph in graphs]
        model = table(
            "Model",
            version=3,
            operator_codes=tables([code(*operator) for operator in operators]),
            subgraphs=tables(subgraphs),
            signature_defs=tables(definitions) if definitions else None,
            buffers=tables([table("Buffer"), *map(buffer, buffers)]),
        )
        builder.Finish(model, b"TFL3")
        return bytes(builder.Output())
