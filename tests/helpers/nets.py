"""Builds networks with seeded weights, and scales that keep outputs from saturating."""

import math

import numpy as np

from tflite_writer import Tensor, Writer

ACTIVATIONS = ("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")


def window_outputs(extent, size, stride, dilation, padding):
    return math.ceil((extent if padding == "SAME" else extent - (size - 1) * dilation) / stride)


class Net(Writer):
    def __init__(self, seed=0):
        super().__init__()
        self.rng = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def activation(self, shape, scale=None, **fields):
        fields.setdefault("zero_point", self.pick(-128, self.between(-128, 127), self.between(-20, 20)))
        return Tensor(tuple(shape), scale=float(np.float32(scale or self.rng.uniform(0.01, 0.08))), **fields)

    def input(self, *shape, **fields):
        is_float = fields.get("type") == "float32"
        self.inputs.append(Tensor(shape, **fields) if is_float else self.activation(shape, **fields))
        return self.inputs[-1]

    def constant(self, *shape):
        return self.activation(shape, data=self.rng.integers(-128, 128, shape))

    def _weighted(self, operator, x, shape, axis, output_shape, bias=True, per_channel=True, style="usual", **options):
        """`style`: usual; extreme weights; gain above 1; or dead channels with tiny scales and huge biases."""
        channels = shape[axis]
        depth = math.prod(shape) // channels
        output = self.activation(output_shape)
        data = self.rng.integers(-127, 128, shape)
        factors = self.rng.uniform(0.3, 1.5, channels if per_channel else 1) / (120 * math.sqrt(depth))
        biases = self.rng.integers(-3000, 3000, channels) * round(math.sqrt(depth))
        if style == "extreme":
            data = self.rng.choice([-128, 127, -128, -1], shape)
        elif style == "gain":
            data = self.rng.integers(-1, 2, shape) * (self.rng.random(shape) < 2 / depth)
            factors, biases = self.rng.uniform(0.2, 3, factors.size), biases % 50
        elif style == "dead" and per_channel:
            dead = self.rng.random(channels) < 0.5
            factors = np.where(dead, 2.0 ** -self.rng.uniform(20, 36, channels), factors)
            biases = np.where(dead, self.rng.integers(-(2**30), 2**30, channels), biases)
        scales = (factors * output.scale / x.scale).astype(np.float32)
        inputs = [x, Tensor(shape, scale=scales, axis=axis, data=data)]
        if bias:
            inputs.append(Tensor((channels,), "int32", scales * np.float32(x.scale), data=biases))
        return self.node(operator, inputs, output, **options)

    def _window(self, x, size, stride, dilation, padding):
        extents = [window_outputs(*axis, padding) for axis in zip(x.shape[1:3], size, stride, dilation, strict=True)]
        return (x.shape[0], *extents), {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}

    def conv(self, x, channels, size=(3, 3), stride=(1, 1), dilation=(1, 1), padding="SAME", **rest):
        image, options = self._window(x, size, stride, dilation, padding)
        options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
        return self._weighted("CONV_2D", x, (channels, *size, x.shape[3]), 0, (*image, channels), **options, **rest)

    def depthwise(self, x, multiplier=1, size=(3, 3), stride=(1, 1), dilation=(1, 1), padding="SAME", **rest):
        image, options = self._window(x, size, stride, dilation, padding)
        options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1], "depth_multiplier": multiplier}
        channels = x.shape[3] * multiplier
        return self._weighted("DEPTHWISE_CONV_2D", x, (1, *size, channels), 3, (*image, channels), **options, **rest)

    def dense(self, x, channels, **rest):
        shape = (*x.shape[:-1], channels)
        return self._weighted("FULLY_CONNECTED", x, (channels, x.shape[-1]), 0, shape, keep_num_dims=True, **rest)

    def like(self, x, shape):
        return Tensor(tuple(shape), x.type, x.scale, x.zero_point)

    def pool(self, x, kind="MAX", size=(2, 2), stride=(2, 2), padding="VALID", **rest):
        image, options = self._window(x, size, stride, (1, 1), padding)
        options |= {"filter_height": size[0], "filter_width": size[1]}
        return self.node(f"{kind}_POOL_2D", [x], self.like(x, (*image, x.shape[3])), **options, **rest)

    def add(self, a, b, **options):
        output = self.activation(np.broadcast_shapes(a.shape, b.shape), (a.scale + b.scale) * self.rng.uniform(0.4, 1))
        return self.node("ADD", [a, b], output, **options)

    def mean(self, x, axes, keep_dims=False):
        reduced = {axis % len(x.shape) for axis in axes}
        shape = [1 if i in reduced else n for i, n in enumerate(x.shape) if keep_dims or i not in reduced]
        output = self.pick(self.like(x, shape), self.activation(shape, x.scale * self.rng.uniform(0.3, 2)))
        return self.node("MEAN", [x, Tensor((len(axes),), "int32", data=axes)], output, keep_dims=keep_dims)

    def pad(self, x, amounts, value=None):
        output = self.like(x, [n + sum(pair) for n, pair in zip(x.shape, amounts, strict=True)])
        inputs = [x, Tensor((len(amounts), 2), "int32", data=amounts)]
        if value is None:
            return self.node("PAD", inputs, output)
        return self.node("PADV2", [*inputs, Tensor((1,), "int8", x.scale, x.zero_point, data=[value])], output)

    def reshape(self, x, *shape):
        return self.node("RESHAPE", [x, Tensor((len(shape),), "int32", data=shape)], self.like(x, shape))

    def softmax(self, x, beta=1.0):
        return self.node("SOFTMAX", [x], Tensor(x.shape, scale=1 / 256, zero_point=-128), beta=beta)

    def quantize(self, x, **fields):
        return self.node("QUANTIZE", [x], self.activation(x.shape, **fields))

    def dequantize(self, x):
        return self.node("DEQUANTIZE", [x], Tensor(x.shape, "float32"))


def _weighted_options(net):
    return {
        "bias": net.pick(True, True, True, False),
        "per_channel": net.pick(True, True, False),
        "style": net.pick("usual", "usual", "usual", "extreme", "gain", "dead"),
        "fused_activation_function": net.pick(*ACTIVATIONS),
    }


def _window_and_input(net, dilates=True):
    size = net.pick(
        (1, 1), (3, 3), (3, 3), (net.between(1, 5), net.between(1, 5)), (1, net.between(2, 9)), (9, 1), (7, 7)
    )
    dilation = net.pick((1, 1), (1, 1), (net.between(1, 3), net.between(1, 3))) if dilates else (1, 1)
    options = {"size": size, "stride": net.pick((1, 1), (2, 2), (net.between(1, 4), net.between(1, 4)))}
    options |= {"padding": net.pick("SAME", "VALID")} | ({"dilation": dilation} if dilates else {})
    least = [(n - 1) * d + 1 if options["padding"] == "VALID" else 1 for n, d in zip(size, dilation, strict=True)]
    extents = [n + net.pick(0, net.between(0, 8), net.between(0, 8)) for n in least]
    channels = net.pick(1, 2, 3, 4, 8, 16, net.between(1, 40), net.between(1, 140))
    return options, net.input(net.pick(1, 1, 1, 2, 5), *extents, channels)


def _any_shape(net, ranks=(1, 2, 3, 4)):
    return [net.pick(1, net.between(1, 7), net.between(1, 7)) for _ in range(net.pick(*ranks))]


def random_conv(net):
    options, x = _window_and_input(net)
    return net.conv(x, net.pick(1, 2, 8, net.between(1, 21)), **options, **_weighted_options(net))


def random_depthwise(net):
    options, x = _window_and_input(net)
    return net.depthwise(x, net.pick(1, 1, 1, 2, 3), **options, **_weighted_options(net))


def random_dense(net):
    rows = net.pick((1,), (1,), (net.between(2, 9),), (2, 3))
    x = net.input(*rows, net.pick(net.between(1, 9), net.between(1, 80), net.between(100, 1500)))
    return net.dense(x, net.between(1, 19), **_weighted_options(net))


def wide_layer(net):
    """Long rows and many channels, for loops with several rounds and offsets beyond an instruction's reach."""
    x = net.input(
        1, net.between(1, 12), net.pick(net.between(1, 9), net.between(20, 70)), net.pick(1, 3, 8, 32, 64, 200)
    )
    window = {"size": net.pick((3, 3), (3, 3), (1, 1), (5, 4)), "stride": net.pick((1, 1), (2, 2), (1, 2))}
    options = window | {"fused_activation_function": net.pick(*ACTIVATIONS)}
    channels = net.pick(8, 30, 130, 300) if x.shape[3] < 32 else net.pick(4, 9)
    return net.pick(lambda: net.conv(x, channels, **options), lambda: net.depthwise(x, **options))()


def random_pool(net):
    options, x = _window_and_input(net, dilates=False)
    return net.pool(x, net.pick("MAX", "AVERAGE"), **options, fused_activation_function=net.pick(*ACTIVATIONS))


def random_add(net):
    shape = _any_shape(net)
    smaller = [net.pick(1, n) for n in shape][net.between(0, len(shape) - 1) :]
    a = net.input(*net.pick(shape, shape, [net.pick(1, n) for n in shape]))
    b = net.pick(net.input, net.constant)(*net.pick(shape, smaller))
    return net.add(*net.pick((a, b), (b, a), (a, a)), fused_activation_function=net.pick(*ACTIVATIONS))


def random_mean(net):
    x = net.input(*_any_shape(net, (2, 3, 4, 4, 5)))
    rank = len(x.shape)
    axes = net.rng.choice(rank, net.between(1, rank - 1), replace=False) - net.pick(0, rank)
    return net.mean(x, axes.tolist(), net.pick(True, False))


def random_pad(net):
    x = net.input(*_any_shape(net, (1, 2, 3, 4, 5)))
    amounts = [net.pick((0, 0), (net.between(0, 3), net.between(0, 3))) for _ in x.shape]
    return net.pad(x, amounts, net.pick(None, net.between(-128, 127)))


def random_padded_conv(net):
    options, x = _window_and_input(net)
    x = net.pad(x, [(0, 0), *([net.between(0, 2), net.between(0, 2)] for _ in range(2)), (0, 0)])
    return net.conv(x, net.between(1, 6), **options) if net.pick(True, False) else net.depthwise(x, **options)


def random_softmax(net):
    x = net.input(*_any_shape(net, (0, 1, 2)), net.pick(1, 2, 10, 300), scale=2 ** net.rng.uniform(-10, 3))
    return net.softmax(x, net.pick(1.0, 1.0, 0.3, 2.5))


def random_conversion(net):
    shape = _any_shape(net)
    return net.pick(
        lambda: net.quantize(net.input(*shape, type="float32")),
        lambda: net.dequantize(net.input(*shape)),
        lambda: net.quantize(net.input(*shape)),
        lambda: net.quantize(net.input(*shape, type="uint8", zero_point=net.between(0, 255))),
        lambda: net.quantize(net.input(*shape), type="uint8", zero_point=net.between(0, 255)),
    )()


FAMILIES = {name.removeprefix("random_"): make for name, make in list(globals().items()) if name.startswith("random_")}


def layer_zoo(path, families, count, seed):
    """Unconnected random layers in one model, so that one build tries many."""
    net = Net(seed)
    makers = FAMILIES | {"wide": wide_layer}
    return net.save(path, *(makers[family](net) for family in families for _ in range(count)))


def tangled_graph(path, seed, layers=14):
    """Branches, shared operands, reshapes, and outputs that are also inputs or operands."""
    net = Net(seed)
    tensors = [net.input(1, 4, 5, 6) for _ in range(net.between(1, 2))]
    for _ in range(layers):
        x = net.pick(tensors[-1], net.pick(*tensors))
        partner = net.pick(*(tensor for tensor in tensors if tensor.shape == x.shape))
        make = net.pick(
            lambda x=x: net.conv(x, net.pick(6, 6, 11), net.pick((1, 1), (3, 3))),
            lambda x=x: net.depthwise(x),
            lambda x=x, partner=partner: net.add(x, partner),
            lambda x=x: net.add(x, net.quantize(net.constant(x.shape[3]))),
            lambda x=x: net.quantize(x),
            lambda x=x: net.softmax(x),
            lambda x=x: net.reshape(x, 1, x.shape[2], x.shape[1], x.shape[3]),
        )
        tensors.append(make())
    return net.save(path, tensors[-1], *(net.pick(*tensors) for _ in range(net.between(0, 3))))


def tall_graph(path, seed):
    """A few layers on images with enough rows to tile, and enough channels to stream in slices."""
    net = Net(seed)
    tensors = [net.input(net.pick(1, 1, 1, 2), net.between(6, 60), net.between(3, 30), net.between(1, 12))]
    for _ in range(net.between(1, 5)):
        x = net.pick(tensors[-1], tensors[-1], net.pick(*tensors))
        partner = net.pick(*(tensor for tensor in tensors if tensor.shape == x.shape))
        window = {"size": net.pick((1, 1), (3, 3), (5, 2)), "stride": net.pick((1, 1), (1, 1), (2, 2), (3, 1))}
        make = net.pick(
            lambda x=x, window=window: net.conv(x, net.between(1, 24), dilation=net.pick((1, 1), (2, 1)), **window),
            lambda x=x, window=window: net.depthwise(x, net.pick(1, 1, 2), **window),
            lambda x=x, window=window: net.pool(x, net.pick("MAX", "AVERAGE"), padding="SAME", **window),
            lambda x=x, partner=partner: net.add(x, partner),
            lambda x=x: net.add(net.depthwise(x), x),
            lambda x=x: net.add(x, net.mean(x, [1], keep_dims=True)),
            lambda x=x: net.pad(x, [(0, 0), (net.between(0, 9), net.between(0, 9)), (0, 1), (0, 0)], 3),
            lambda x=x: net.dense(x, net.between(1, 40)),
            lambda x=x: net.quantize(x),
            lambda x=x: net.softmax(x),
        )
        tensors.append(make())
    return net.save(path, tensors[-1], *(net.pick(*tensors) for _ in range(net.pick(0, 0, 1))))


def hierarchy_options(seed):
    """Options for stm32h743-sdram-qspi that spread a model over its memories and controllers."""
    pick = Net(seed).pick
    controller = pick("mdma", "dma1", "dma1")
    return {
        "place": [
            *pick([], ["weights=qspi"], ["weights=qspi"]),
            *pick([], ["activations=d2"], ["activations=sdram"], ["activations=sdram"], ["activations=sdram:uncached"]),
            *pick([], ["input=sdram"], ["input=axi:uncached"]),
            *pick([], ["output=sdram"], ["output=d2"]),
            *pick([], [], ["scratch=axi"], ["scratch=axi", "tiles=axi", "slices=axi"]),
        ],
        "weights": pick("auto", "in-place", "copy", "stream", "stream"),
        "weight_slice": pick(64, 400, "16K"),
        "coherency": pick("handoff", "handoff", "every-layer", "uncached"),
        "io": pick("slots", "direct"),
        "dma_wait": pick("poll", "interrupt"),
        "reserve": pick([], ["dtcm=126K", "axi=500K", "sram4=64K"]),
        "mpu_region": 0,
        **{f"{job}_dma": f"{controller}:{pick(0, number)}" for number, job in enumerate(("weight", "load", "store"))},
    }
