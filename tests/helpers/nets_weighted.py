"""Random layers that multiply, in every type."""

import math

import numpy as np

from nets import ACTIVATIONS, Net, window_outputs
from tflite_writer import Tensor

# The types of activations, weights and biases.
FORMATS = {
    "int8": ("int8", "int8", "int32"),
    "int4": ("int8", "int4", "int32"),
    "int16": ("int16", "int8", "int64"),
    "int16_narrow": ("int16", "int8", "int32"),
    "uint8": ("uint8", "uint8", "int32"),
    "float32": ("float32", "float32", "float32"),
    "halves": ("float32", "float32", "float32"),
    "dynamic_range": ("float32", "int8", "float32"),
}


class TypedNet(Net):
    """Its layers have the types of `self.format`."""

    format = "float32"

    def tensor(self, shape, **fields):
        kind, scale = FORMATS[self.format][0], self.rng.uniform(0.01, 0.08)
        if kind == "float32":
            return Tensor(tuple(shape), kind, **fields)
        if kind == "int16":
            return self.activation(shape, scale / 256, type=kind, zero_point=0, **fields)
        zero_point = self.pick(-128, self.between(-128, 127), self.between(-20, 20)) + 128 * (kind == "uint8")
        return self.activation(shape, scale, type=kind, zero_point=zero_point, **fields)

    def fed(self, tensor):
        tensor.data = None
        self.inputs.append(tensor)
        return tensor

    def source(self, *shape):
        return self.fed(self.tensor(shape))

    def parameters(self, x, output, shape, axis, per_channel=None, zero_point=0):
        """Weights and a bias."""
        kind, weight_type, bias_type = FORMATS[self.format]
        channels = shape[axis]
        spread = math.sqrt(math.prod(shape) // channels)
        if weight_type == "float32":
            data = (self.rng.normal(size=shape) / spread).astype(np.float16 if self.format == "halves" else np.float32)
            weights = Tensor(shape, weight_type, data=data)
        else:
            largest = 7 if weight_type == "int4" else 127
            if per_channel is None:  # LiteRT's depthwise layer for floats takes nothing else
                per_channel = self.pick(True, True, kind == "float32")
            count = channels if per_channel and kind != "uint8" else 1
            scales = self.rng.uniform(0.3, 1.5, count) / (largest * spread)
            scales *= 1 if kind == "float32" else output.scale / x.scale
            data = self.rng.integers(-largest - (kind != "float32"), largest + 1, shape)  # -128 upsets LiteRT there
            if kind == "uint8":
                data, zero_point = data + 128, self.between(100, 156)
            if zero_point and self.pick(True, True, True, False):  # around it, so that few sums saturate
                limits = np.iinfo(weight_type)
                data = np.clip(data + zero_point - 128 * (kind == "uint8"), limits.min, limits.max)
            weights = Tensor(shape, weight_type, scales.astype(np.float32), zero_point, axis, data)
        if kind == "float32":
            return [weights, Tensor((channels,), bias_type, data=self.rng.normal(size=channels))]
        size = int(np.abs(weights.data).max() * spread * (5000 if kind == "int16" else 20)) + 1
        biases = self.rng.integers(-size, size, channels)
        return [weights, Tensor((channels,), bias_type, weights.scale * np.float32(x.scale), data=biases)]

    def layer(self, operator, x, shape, axis, output_shape, computed=False, quantization=(), **options):
        output = self.tensor(output_shape)
        parameters = self.parameters(x, output, shape, axis, **dict(quantization))
        if computed:
            feeds_bias = self.pick(True, False) and self.format != "int16_narrow"
            if not feeds_bias or self.pick(True, False):
                self.fed(parameters[0])
            if feeds_bias:
                self.fed(parameters[1])
        elif self.format not in ("uint8", "dynamic_range") and self.pick(True, False, False, False):
            parameters.pop()
        options.setdefault("fused_activation_function", self.pick(*ACTIVATIONS))
        return self.node(operator, [x, *parameters], output, **options)

    def window(self, channels):
        """An input, the window's size, the output's image, and the options."""
        size = self.pick((1, 1), (3, 3), (3, 3), (self.between(1, 5), self.between(1, 5)), (1, self.between(2, 9)))
        dilation = self.pick((1, 1), (1, 1), (self.between(1, 3), self.between(1, 3)))
        stride = self.pick((1, 1), (2, 2), (self.between(1, 4), self.between(1, 4)))
        padding = self.pick("SAME", "VALID")
        least = [(n - 1) * d + 1 if padding == "VALID" else 1 for n, d in zip(size, dilation, strict=True)]
        x = self.source(self.pick(1, 1, 2), *(n + self.pick(0, *self.rng.integers(0, 8, 3)) for n in least), channels)
        x.shape = tuple(map(int, x.shape))
        image, options = self._window(x, size, stride, dilation, padding)
        return x, size, image, options | {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}

    def some_channels(self):
        return self.pick(1, 2, 3, 4, 8, self.between(1, 19), self.between(1, 40))


def conv(net, groups=1, computed=False):
    depth, channels = net.some_channels(), groups * (net.some_channels() if groups == 1 else net.between(1, 6))
    x, size, image, options = net.window(groups * depth)
    return net.layer("CONV_2D", x, (channels, *size, depth), 0, (*image, channels), computed, **options)


def depthwise(net, computed=False):
    multiplier = net.pick(1, 1, 1, 2, 3)
    x, size, image, options = net.window(net.some_channels())
    channels, options["depth_multiplier"] = x.shape[3] * multiplier, multiplier
    return net.layer("DEPTHWISE_CONV_2D", x, (1, *size, channels), 3, (*image, channels), computed, **options)


def dense(net, computed=False, **quantization):
    rows, channels = net.pick((1,), (1,), (net.between(2, 9),), (2, 3)), net.some_channels()
    x, keeps = net.source(*rows, net.pick(net.between(1, 9), net.between(1, 80), 700)), net.pick(True, False)
    shape = (*rows, channels) if keeps else (math.prod(rows), channels)
    if net.format == "int4":  # TFLite Micro takes only one scale
        quantization["per_channel"] = False
    return net.layer(
        "FULLY_CONNECTED", x, (channels, x.shape[-1]), 0, shape, computed, quantization, keep_num_dims=keeps
    )


def transposed(net):
    size = net.pick((2, 2), (3, 3), (4, 4), (net.between(1, 5), net.between(1, 5)))
    stride = net.pick((2, 2), (2, 2), (net.between(1, 4), net.between(1, 4)))
    padding, channels = net.pick("SAME", "SAME", "VALID"), net.some_channels()
    extents = [
        s * net.between(1, 4) + (n - 1 if padding == "VALID" else 0) - net.pick(0, 0, s - 1)
        for n, s in zip(size, stride, strict=True)
    ]
    image = [window_outputs(*axis, 1, padding) for axis in zip(extents, size, stride, strict=True)]
    x = net.source(net.pick(1, 1, 2), *image, net.some_channels())
    output = net.tensor((x.shape[0], *extents, channels))
    weights, bias = net.parameters(x, output, (channels, *size, x.shape[3]), 0)
    inputs = [Tensor((4,), "int32", data=output.shape), weights, x, *net.pick([bias], [bias], [])]
    options = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1], "table": "TransposeConvOptions"}
    return net.node("TRANSPOSE_CONV", inputs, output, **options, fused_activation_function=net.pick(*ACTIVATIONS))


def product(net, left, right, adj_x=False, adj_y=False):
    depth, rows = left.shape[-2:] if adj_x else left.shape[:-3:-1]
    batches = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    output = net.tensor((*batches, rows, right.shape[-2 if adj_y else -1]))
    if output.scale:
        largest = np.iinfo(output.type).max
        output.scale = float(np.float32(left.scale * right.scale * largest * depth**0.7 * net.rng.uniform(1, 2)))
    return net.node("BATCH_MATMUL", [left, right], output, adj_x=adj_x, adj_y=adj_y, table="BatchMatMulOptions")


def matmul(net):
    batches = [net.between(1, 3) for _ in range(net.between(0, 3))]
    rows, depth, columns = net.pick(1, net.between(1, 9)), net.some_channels(), net.some_channels()
    adj_x, adj_y = net.pick(True, False, False), net.pick(True, False)

    def shape(*matrix):
        some = [net.pick(1, n) for n in batches][net.between(0, len(batches)) :]
        return (*net.pick(batches, some), *matrix)

    left = net.source(*shape(*((depth, rows) if adj_x else (rows, depth))))
    right = net.tensor(shape(*((columns, depth) if adj_y else (depth, columns))))
    if net.pick(True, False):
        net.fed(right)
    elif right.type == "float32":
        right.data = net.rng.normal(size=right.shape)
    else:
        limits = np.iinfo(right.type)
        right.data, right.zero_point = (
            net.rng.integers(limits.min, limits.max, right.shape),
            net.pick(0, right.zero_point),
        )
    return product(net, left, right, adj_x, adj_y)


_ALL = ("int4", "int16", "uint8", "float32", "halves", "dynamic_range")
_SIGNED = ("int8", "int16", "float32")
LAYERS = {
    "conv": (conv, (*_ALL, "int16_narrow")),
    "depthwise": (depthwise, _ALL),
    "dense": (dense, (*_ALL, "int16_narrow")),
    "grouped": (lambda net: conv(net, groups=net.between(2, 4)), (*_SIGNED, "int16_narrow")),
    "transposed": (transposed, _SIGNED),
    "matmul": (matmul, _SIGNED),
    "offset_dense": (lambda net: dense(net, per_channel=False, zero_point=net.between(-30, 30)), ("int8",)),
    "computed_conv": (lambda net: conv(net, computed=True), _SIGNED),
    "computed_depthwise": (lambda net: depthwise(net, computed=True), _SIGNED),
    "computed_dense": (lambda net: dense(net, computed=True), _SIGNED),
}
FAMILIES = [f"{layer}-{name}" for layer, (_, formats) in LAYERS.items() for name in formats]


def weighted_zoo(path, families, count, seed):
    """Unconnected random layers in one model."""
    net, outputs = TypedNet(seed), []
    for family in families:
        layer, net.format = family.split("-")
        outputs += [LAYERS[layer][0](net) for _ in range(count)]
    return net.save(path, *outputs)
