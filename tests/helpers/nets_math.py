"""Random layers without weights. Each kind is an operator and a type; `KINDS` says which interpreter decides."""

from functools import partial

import numpy as np

from nets import ACTIVATIONS, Net, _window_and_input
from tflite_writer import Tensor

QUANTIZED = ("int8", "uint8", "int16")
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
_ACTIVATED = {"ADD": "AddOptions", "SUB": "SubOptions", "MUL": "MulOptions", "DIV": "DivOptions"}
_SPAN = 6
"""Of the real values of a typical tensor."""


class MathNet(Net):
    """It keeps values for its inputs, which lie inside each operator's domain."""

    def __init__(self, seed=0, most_dimensions=6, broadcasts=True, suits_interpreters=False):
        """TFLite Micro gets a zero point wrong in ADD_N and CUMSUM, and a second scale in RELU6."""
        super().__init__(seed)
        self.values, self.most_dimensions, self.broadcasts = [], most_dimensions, broadcasts
        self.suits_interpreters = suits_interpreters

    def shape(self, least=1, most=6):
        rank = min(self.pick(least, 2, 3, 4, 4, 5, 6), most, self.most_dimensions)
        extents = [self.pick(1, 2, self.between(1, 5)) for _ in range(max(rank, least))]
        return (*extents[:-1], self.pick(1, self.between(2, 9), self.between(9, 40))) if extents else ()

    def tensor(self, shape, kind, span=_SPAN):
        if kind not in QUANTIZED:
            return Tensor(tuple(shape), kind)
        zero_point = 0 if kind == "int16" else self.pick(-128, self.between(-100, 100), self.between(-20, 20))
        scale = span * self.rng.uniform(0.5, 2) / 256 ** np.dtype(kind).itemsize
        return Tensor(tuple(shape), kind, float(np.float32(scale)), zero_point + 128 * (kind == "uint8"))

    def source(self, shape, kind, span=_SPAN, domain="any", constant=False, like=None):
        """`domain`: any, positive, nonzero, or few, which gives ties."""
        x = self.like(like, shape) if like else self.tensor(shape, kind, span)
        if kind in QUANTIZED:
            limits = np.iinfo(kind)
            values = self.rng.integers(x.zero_point if domain == "positive" else limits.min, limits.max + 1, shape)
        elif kind == "float32":  # halves and whole numbers too, for ties
            values = self.rng.uniform(-span, span, shape)
            values = np.where(self.rng.random(shape) < 0.3, np.round(2 * values) / 2, values)
        else:
            values = self.rng.integers(0, 2, shape) if kind == "bool" else self.rng.integers(-span, span + 1, shape)
        if domain == "few":
            values = x.zero_point + self.rng.integers(0, 3, shape)
        elif domain != "any":
            values = np.where(values == x.zero_point, x.zero_point + 1, values)
            values = np.abs(values) if domain == "positive" and kind not in QUANTIZED else values
        return self.holding(x, np.asarray(values).astype(kind), constant)

    def holding(self, x, values, constant=False):
        if constant:
            x.data = values
        else:
            self.inputs.append(x)
            self.values.append(values)
        return x

    def broadcasting(self, count):
        shape = self.shape()
        if not self.broadcasts:
            return [shape] * count, shape
        smaller = [[self.pick(1, n) for n in shape][self.pick(0, self.between(0, len(shape))) :] for _ in range(count)]
        shapes = [self.pick(shape, shape, tuple(each), tuple(each), shape[-1:], ()) for each in smaller]
        return shapes, np.broadcast_shapes(*shapes)


def _indices(*values):
    return Tensor((len(values),), "int32", data=values)


def binary(name, kind, net):
    (first, second), shape = net.broadcasting(2)
    options, span = {}, {"MUL": 20, "SQUARED_DIFFERENCE": 40, "DIV": 10}.get(name, 9)
    if name == "PRELU":
        first = shape
    if name in _ACTIVATED:
        activation = "NONE" if (name, kind) == ("ADD", "int32") else net.pick(*ACTIVATIONS)
        options = {"table": _ACTIVATED[name], "fused_activation_function": activation}
    same_scale = name in ("MAXIMUM", "MINIMUM")
    domain = net.pick("any", "few") if name in COMPARISONS else "positive" if name == "POW" else "any"
    a = net.source(first, kind, domain=domain)
    b = net.source(
        second,
        "int8" if (name, kind) == ("PRELU", "int16") else kind,
        domain="nonzero" if name in ("DIV", "FLOOR_DIV", "FLOOR_MOD") else domain,
        constant=net.pick(True, False, False),
        like=a if same_scale or (name in COMPARISONS and net.pick(True, False)) else None,
    )
    output = net.like(a, shape) if same_scale else net.tensor(shape, "bool" if name in COMPARISONS else kind, span)
    swaps = name in ("ADD", "SUB", "MUL", *COMPARISONS) and net.pick(True, False)
    return net.node(name, [b, a] if swaps else [a, b], output, **options)


def select(name, kind, net):
    shapes, shape = net.broadcasting(3)
    if name == "SELECT":
        shapes = [net.pick(shape, shape[:1]), shape, shape]
    a = net.source(shapes[1], kind)
    return net.node(name, [net.source(shapes[0], "bool"), a, net.source(shapes[2], kind, like=a)], net.like(a, shape))


def add_n(name, kind, net):
    a = net.source(net.shape(), kind)
    a.zero_point *= not net.suits_interpreters
    others = [net.source(a.shape, kind, like=a) for _ in range(net.between(1, 3))]
    return net.node(name, [a, *others], net.tensor(a.shape, kind, 25))


def _fixed(x, kind, steps, zero_point):
    return Tensor(x.shape, kind, 1 / steps, zero_point)


def unary(name, kind, net):
    shape = net.pick(net.shape(), (700,))
    span = net.pick(1, _SPAN, _SPAN, 16, 40) if kind != "float32" else _SPAN
    x = net.source(shape, kind, span, "positive" if name in ("LOG", "SQRT", "RSQRT") else "any")
    output, options = net.tensor(shape, kind, span), {}
    if name in ("LOGISTIC", "TANH") and kind == "int16":
        x.scale, output = net.pick(x.scale, x.scale, 2**-12, 2**-11), _fixed(x, kind, 32768, 0)
    elif name in ("LOGISTIC", "TANH") and kind in QUANTIZED:
        lowest = int(np.iinfo(kind).min)
        output = _fixed(x, kind, 256, lowest) if name == "LOGISTIC" else _fixed(x, kind, 128, lowest + 128)
    elif name == "LEAKY_RELU":
        options = {"table": "LeakyReluOptions", "alpha": net.pick(0.2, 0.01, 1.7, -0.3)}
    elif name == "GELU":
        options = {"table": "GeluOptions", "approximate": net.pick(True, False)}
    elif name == "RELU6" and net.suits_interpreters:
        output = net.like(x, shape)
    elif name in ("ABS", "RELU", "RELU6"):
        output = net.pick(output, net.like(x, shape))
    return net.node(name, [x], output, **options)


def conversion(name, kind, net):
    source, target = kind.split(" to ")
    x = net.source(net.shape(), source, 100 if name == "CAST" else _SPAN, "positive" if "uint" in kind else "any")
    output = net.tensor(x.shape, target)
    if name == "QUANTIZE":
        for tensor in (x, output):
            tensor.scale = net.rng.uniform(0.001, 0.1) if tensor.type == "int32" else tensor.scale
    return net.node(name, [x], output)


def reduction(name, kind, net):
    x = net.source(net.shape(), kind, 2 if name == "REDUCE_PROD" else _SPAN)
    rank, is_search = len(x.shape), name.startswith("ARG")
    axes = net.rng.choice(rank, 1 if is_search else net.between(1, min(rank, 4)), replace=False)
    if name == "REDUCE_PROD":  # few factors, or the result is 0 or overflows
        axes = [min(range(rank), key=lambda axis: abs(x.shape[axis] - 3))]
    keeps = not is_search and net.pick(True, False)
    shape = [1 if axis in axes else n for axis, n in enumerate(x.shape) if keeps or axis not in axes]
    inputs = [x, _indices(*(int(axis) - net.pick(0, rank) for axis in axes))]
    if is_search:
        index_type = "int32" if kind in ("int8", "float32") else net.pick("int32", "int64")
        options = {"table": f"Arg{name[4:].title()}Options", "output_type": {"int32": 2, "int64": 4}[index_type]}
        return net.node(name, inputs, Tensor(tuple(shape), index_type), **options)
    rescales = name in ("MEAN", "SUM", "REDUCE_PROD")
    output = net.tensor(shape, kind, 30 if name == "SUM" else 3) if rescales else net.like(x, shape)
    return net.node(name, inputs, output, table="ReducerOptions", keep_dims=keeps)


def top_k(name, kind, net):
    x = net.source(net.shape(), kind, domain=net.pick("any", "few"))
    shape = (*x.shape[:-1], net.between(1, x.shape[-1]))
    values, positions = net.like(x, shape), Tensor(shape, net.pick("int32", "int32", "int16"))
    net.node(name, [x, Tensor((), "int32", data=shape[-1])], [values, positions])
    return net.pick(values, positions)


def cumsum(name, kind, net):
    x = net.source(net.shape(), kind)
    x.zero_point *= not net.suits_interpreters
    axis = Tensor((), "int32", data=net.between(-len(x.shape), len(x.shape) - 1))
    options = {"exclusive": net.pick(True, False), "reverse": net.pick(True, False)}
    return net.node(name, [x, axis], net.tensor(x.shape, kind, 30), table="CumsumOptions", **options)


def normalization(name, kind, net):
    source, _, target = kind.partition(" to ")
    shape = (*net.shape(most=3), net.pick(1, 2, 10, 100))
    x = net.source(shape, source, _SPAN if source == "float32" else 2 ** net.rng.uniform(-2, 7))
    options = {"beta": net.pick(1.0, 1.0, 0.3, 2.5)} if name == "SOFTMAX" else {}
    options |= {"table": "L2NormOptions"} if name == "L2_NORMALIZATION" else {}
    if source not in QUANTIZED:
        return net.node(name, [x], net.tensor(shape, source), **options)
    steps, zero_point = {"SOFTMAX": (256, -128), "LOG_SOFTMAX": (16, 127), "L2_NORMALIZATION": (128, 0)}[name]
    wide = {"int16": (32768, 0), "int8 to int16": (65536, -32768)}
    output = _fixed(x, target or source, *wide.get(kind, (steps, zero_point + 128 * (kind == "uint8"))))
    return net.node(name, [x], output, **options)


def pooling(name, kind, net):
    options, placeholder = _window_and_input(net, dilates=False)
    net.inputs.remove(placeholder)
    x = net.source((min(placeholder.shape[0], 2), *placeholder.shape[1:3], net.between(1, 9)), kind)
    options |= {"table": "Pool2DOptions", "fused_activation_function": net.pick(*ACTIVATIONS)}
    return net.pool(x, name.removesuffix("_POOL_2D"), **options)


def resize(name, kind, net):
    x = net.source((net.pick(1, 1, 2), net.between(1, 9), net.between(1, 9), net.between(1, 9)), kind)
    size = [net.pick(2 * n, 2 * n, 3 * n, -(-n // 2), net.between(1, 20)) for n in x.shape[1:3]]
    options = net.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    table = f"{name.title().replace('_', '')}Options"
    return net.node(name, [x, _indices(*size)], net.like(x, (x.shape[0], *size, x.shape[3])), table=table, **options)


def _pairs(sources, targets):
    return [f"{source} to {target}" for source in sources.split() for target in targets.split()]


def _kinds(*rows):
    kinds = {}
    for make, names, *types_by_judge in rows:
        for name in names.split():
            for judge, types in zip(("micro", "litert", None), types_by_judge, strict=False):
                for kind in types.split() if isinstance(types, str) else types:
                    kinds[f"{name} {kind}"] = (partial(make, name, kind), judge)
    return kinds


_ORDERINGS = " ".join(COMPARISONS[2:])
KINDS = _kinds(
    # The types that TFLite Micro runs, those that only LiteRT runs, and those that neither does.
    (binary, "ADD SUB MUL", "int8 int16 float32 int32", "uint8 int64"),
    (binary, "DIV", "int8 float32 int32", "uint8 int16", "int64"),
    (binary, "FLOOR_DIV", "float32", "int32", "int64"),
    (binary, "FLOOR_MOD", "float32", "int32 int64"),
    (binary, "POW", "", "float32 int32", "int64"),
    (binary, "SQUARED_DIFFERENCE", "int8 int16 float32 int32", "", "int64"),
    (binary, "MAXIMUM MINIMUM", "int8 int16 float32 int32 int64", "uint8"),
    (binary, "PRELU", "int8 int16 float32", "uint8"),
    (binary, "EQUAL NOT_EQUAL", "int8 float32 int32 int64 bool", "uint8", "int16"),
    (binary, _ORDERINGS, "int8 float32 int32 int64", "uint8", "int16"),
    (binary, "LOGICAL_AND LOGICAL_OR", "bool"),
    (select, "SELECT_V2", "int8 int16 float32", "uint8 int32 int64 bool"),
    (select, "SELECT", "", "int8 float32"),
    (add_n, "ADD_N", "int8 float32", "int32"),
    (unary, "LOGICAL_NOT", "bool"),
    (unary, "ABS", "int8 int16 float32", "int32", "uint8 int64"),
    (unary, "RELU RELU6 LEAKY_RELU LOGISTIC TANH", "int8 int16 float32", "uint8"),
    (unary, "RELU_N1_TO_1 RELU_0_TO_1", "", "int8 uint8 float32", "int16"),
    (unary, "HARD_SWISH", "int8 float32", "uint8", "int16"),
    (unary, "ELU", "int8 float32", "", "uint8 int16"),
    (unary, "RSQRT", "int8 float32", "int16", "uint8"),
    (unary, "EXP LOG", "float32", "int8 int16", "uint8"),
    (unary, "GELU", "", "int8 uint8 int16 float32"),
    (unary, "NEG", "float32", "int32 int64", "int8 int16"),
    (unary, "SIGN", "", "float32 int32", "int8"),
    (unary, "SQRT", "float32", "int8"),
    (unary, "SIN COS FLOOR CEIL ROUND", "float32", "", "int8"),
    (unary, "SQUARE", "float32", "", "int8 int32"),
    (conversion, "QUANTIZE", _pairs("int8 int16 int32 float32", "int8 int16"), _pairs("float32 uint8", "uint8")),
    (conversion, "QUANTIZE", [*_pairs("int8 int16", "int32"), "int8 to uint8", "uint8 to int8"], ["uint8 to int16"]),
    (conversion, "DEQUANTIZE", _pairs("int8 uint8 int16", "float32")),
    (conversion, "CAST", _pairs("bool int8 int16 int32 uint32 float32", "int8 int32 float32")),
    (conversion, "CAST", "", [*_pairs("uint8 int64", "int16 float32"), *_pairs("int32 float32", "bool uint8 int64")]),
    (reduction, "MEAN SUM", "int8 int16 float32", "uint8 int32 int64"),
    (reduction, "REDUCE_MAX REDUCE_MIN", "int8 float32", "uint8 int16 int32 int64"),
    (reduction, "REDUCE_PROD", "", "int8 int16 float32 int32 int64"),
    (reduction, "REDUCE_ALL", "bool"),
    (reduction, "REDUCE_ANY", "", "bool"),
    (reduction, "ARG_MAX ARG_MIN", "int8 float32", "uint8 int32", "int16 int64"),
    (top_k, "TOPK_V2", "", "int8 uint8 int16 int32 int64 float32"),
    (cumsum, "CUMSUM", "int8 float32", "int32 int64"),
    (normalization, "SOFTMAX", ["int8", "int8 to int16", "int16", "float32"], "uint8"),
    (normalization, "LOG_SOFTMAX L2_NORMALIZATION", "int8 float32", "uint8"),
    (pooling, "AVERAGE_POOL_2D MAX_POOL_2D", "int16 float32", "uint8"),
    (pooling, "L2_POOL_2D", "float32"),
    (resize, "RESIZE_NEAREST_NEIGHBOR", "int8 int16 float32", "uint8", "int32"),
    (resize, "RESIZE_BILINEAR", "int8 float32", "uint8 int16"),
)


def chained_graph(path, seed, kind):
    """Layers on a tall image that feed each other, so that they meet in line buffers and in concatenations."""
    net = MathNet(seed)
    tensors = [net.source((1, net.between(6, 16), net.between(2, 7), net.between(1, 6)), kind)]

    def combined(name, x, other):
        return net.node(name, [x, other], net.tensor(x.shape, kind, 12))

    def resized(x, name):
        size = [net.pick(2 * n if n < 20 else n, -(-n // 2), n + 1) for n in x.shape[1:3]]
        options = {"table": f"{name.title().replace('_', '')}Options", "half_pixel_centers": net.pick(True, False)}
        return net.node(name, [x, _indices(*size)], net.like(x, (1, *size, x.shape[3])), **options)

    def averaged(x, axis):
        shape = [1 if each == axis else n for each, n in enumerate(x.shape)]
        return net.node("MEAN", [x, _indices(axis)], net.like(x, shape), keep_dims=True)

    def joined(x):
        parts = [
            net.node(name, [x, net.source(x.shape[3:], kind, constant=True, like=x)], net.like(x, x.shape))
            for name in ("MAXIMUM", "MUL")
        ]
        output = net.like(x, (*x.shape[:3], 2 * x.shape[3]))
        return net.node("CONCATENATION", parts, output, table="ConcatenationOptions", axis=3)

    for _ in range(8):
        x = tensors[-1]
        partner = net.pick(*(tensor for tensor in tensors if tensor.shape == x.shape))
        make = net.pick(
            lambda x=x, partner=partner: combined(net.pick("ADD", "SUB", "MUL"), x, partner),
            lambda x=x: combined(net.pick("SUB", "MUL"), x, averaged(x, net.between(1, 3))),
            lambda x=x: net.node("LEAKY_RELU", [x], net.tensor(x.shape, kind), table="LeakyReluOptions", alpha=0.3),
            lambda x=x: net.pool(x, net.pick("MAX", "AVERAGE"), (3, 2), net.pick((1, 1), (2, 1)), "SAME"),
            lambda x=x: resized(x, net.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")),
            lambda x=x: joined(x),
        )
        tensors.append(make())
    return net.save(path, tensors[-1])


def math_zoo(path, kinds, count, seed, **settings):
    """Unconnected layers in one model, and values for its inputs."""
    net = MathNet(seed, **settings)
    return net.save(path, *(KINDS[kind][0](net) for kind in kinds for _ in range(count))), net.values
