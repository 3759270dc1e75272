"""Graphs that mix all families of operators, in one type."""

import math

import numpy as np

from nets import ACTIVATIONS
from nets_movement import MovementNet, integers
from nets_state import StateNet
from nets_weighted import TypedNet
from tflite_writer import Tensor

_LARGEST = 12_000


class MixedNet(TypedNet, MovementNet):
    """Each method adds a few layers after a tensor of rank 4, and gives one of rank 4."""

    def tensor(self, shape, **fields):
        made = super().tensor(shape, **fields)
        if made.type == "int8" and self.pick(*[False] * 9, True):
            made.scale, made.zero_point = float(np.float32(made.scale * self.pick(1e-2, 1e2))), self.pick(-128, 127)
        return made

    def parameters(self, x, output, shape, axis, **quantization):
        weights, bias = super().parameters(x, output, shape, axis, **quantization)
        style = self.pick(*["usual"] * 6, "extreme", "gain", "dead") if weights.type == "int8" else "usual"
        if style == "extreme":
            weights.data = self.rng.choice(self.pick([-128], [127], [-128, 127]), shape)
        elif style != "usual":
            factors = self.rng.choice([1, 300 if style == "gain" else 2.0**-20], weights.scale.size).astype(np.float32)
            weights.scale, bias.scale = weights.scale * factors, bias.scale * factors
        return [weights, bias]

    def _geometry(self, x):
        size = self.pick((1, 1), (3, 3), (3, 3), (self.between(1, 5), self.between(1, 4)))
        stride = self.pick((1, 1), (1, 1), (2, 2), (self.between(1, 3), self.between(1, 3)))
        fits = x.shape[1] >= size[0] and x.shape[2] >= size[1]
        padding = self.pick("SAME", "VALID") if fits else "SAME"
        dilation = self.pick((1, 1), (1, 1), (2, 1)) if padding == "SAME" else (1, 1)
        image, options = self._window(x, size, stride, dilation, padding)
        return size, image, options | {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}

    def convolved(self, x):
        groups = 2 if x.shape[3] % 2 == 0 and x.type != "uint8" and self.pick(True, False, False, False) else 1
        channels, (size, image, options) = groups * self.pick(1, 3, 4, 8, self.between(1, 17)), self._geometry(x)
        return self.layer("CONV_2D", x, (channels, *size, x.shape[3] // groups), 0, (*image, channels), **options)

    def filtered(self, x):
        multiplier, (size, image, options) = self.pick(1, 1, 1, 2), self._geometry(x)
        channels = x.shape[3] * multiplier
        shapes = (1, *size, channels), 3, (*image, channels)
        return self.layer("DEPTHWISE_CONV_2D", x, *shapes, depth_multiplier=multiplier, **options)

    def projected(self, x):
        channels = self.between(1, 12)
        x = self.pick(lambda: x, lambda: self.reshape(x, x.shape[0], 1, 1, math.prod(x.shape[1:])))()
        return self.layer("FULLY_CONNECTED", x, (channels, x.shape[3]), 0, (*x.shape[:3], channels), keep_num_dims=True)

    def widened(self, x):
        size, channels = self.pick(2, 3, 4), self.between(1, 6)
        output = self.tensor((x.shape[0], 2 * x.shape[1], 2 * x.shape[2], channels))
        weights, bias = self.parameters(x, output, (channels, size, size, x.shape[3]), 0)
        options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "table": "TransposeConvOptions"}
        return self.node("TRANSPOSE_CONV", [integers(output.shape), weights, x, bias], output, **options)

    def pooled(self, x):
        size = self.pick((2, 2), (3, 3), x.shape[1:3])
        padding = "VALID" if size == x.shape[1:3] else "SAME"
        return self.pool(x, self.pick("MAX", "AVERAGE"), size, self.pick((1, 1), (2, 2)), padding)

    def reduced(self, x):
        axes = self.pick([1, 2], [1, 2], [1], [3])
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        name = self.pick("MEAN", "MEAN", "REDUCE_MAX") if x.type != "int16" else "MEAN"
        output = self.like(x, shape) if name == "REDUCE_MAX" else self.tensor(shape)
        return self.node(name, [x, integers(axes)], output, table="ReducerOptions", keep_dims=True)

    def combined(self, x, partner):
        other = self.pick(lambda: partner, lambda: partner, lambda: self.reduced(x), lambda: self._vector(x))()
        name, output = self.pick("ADD", "ADD", "SUB", "MUL"), self.tensor(x.shape)
        if output.scale:
            largest = np.iinfo(x.type).max
            scale = x.scale * other.scale * largest / 2 if name == "MUL" else x.scale + other.scale
            output.scale = float(np.float32(scale))
        options = {"table": f"{name.title()}Options", "fused_activation_function": self.pick(*ACTIVATIONS)}
        return self.node(name, self.pick([x, other], [other, x]), output, **options)

    def _vector(self, x):
        vector = self.tensor(self.pick(x.shape[3:], (1,)))
        vector.data = self.rng.uniform(-1, 1, vector.shape) * (1 if x.type == "float32" else np.iinfo(x.type).max)
        return vector

    def activated(self, x):
        name = self.pick("LOGISTIC", "TANH", "LEAKY_RELU", *["RELU", "HARD_SWISH", "SOFTMAX"] * (x.type != "int16"))
        output = self.tensor(x.shape)
        if name in ("LOGISTIC", "TANH", "SOFTMAX") and x.type != "float32":
            steps, zero_point = (32768, 0) if x.type == "int16" else (128, 0) if name == "TANH" else (256, -128)
            output = Tensor(x.shape, x.type, 1 / steps, zero_point + 128 * (x.type == "uint8"))
        options = {"LEAKY_RELU": {"table": "LeakyReluOptions", "alpha": 0.2}, "SOFTMAX": {"beta": 1.0}}
        return self.node(name, [x], output, **options.get(name, {}))

    def resized(self, x):
        size = [self.pick(2 * n, -(-n // 2), self.between(1, 12)) for n in x.shape[1:3]]
        name = self.pick("RESIZE_NEAREST_NEIGHBOR", *["RESIZE_BILINEAR"] * (x.type != "int16"))
        table = f"{name.title().replace('_', '')}Options"
        return self.moved(name, x, [integers(size)], (x.shape[0], *size, x.shape[3]), table=table)

    def multiplied(self, x):
        output = self.tensor((*x.shape[:3], x.shape[2]))
        if output.scale:
            output.scale = float(np.float32(x.scale**2 * np.iinfo(x.type).max * x.shape[3] ** 0.7))
        return self.node("BATCH_MATMUL", [x, x], output, adj_y=True, table="BatchMatMulOptions")

    def joined(self, x):
        other = self.layer("DEPTHWISE_CONV_2D", x, (1, 3, 1, x.shape[3]), 3, x.shape, **_KEEPS_THE_SHAPE)
        other.scale, other.zero_point = x.scale, x.zero_point
        return self.concatenate(self.pick([x, other], [other, x], [other, x, other]), self.pick(1, 2, 3, 3))

    def cut(self, x):
        axis = self.pick(1, 2, 3, 3)
        begins, sizes = [0] * 4, list(x.shape)
        begins[axis] = self.pick(0, 1, 4) % x.shape[axis]
        sizes[axis] = self.between(1, x.shape[axis] - begins[axis])
        return self.slice(x, begins, sizes)

    def padded(self, x):
        pairs = [self.pick((0, 0), (self.between(0, 3), self.between(0, 3))) for _ in range(2)]
        return self.pad(x, [(0, 0), *pairs, self.pick((0, 0), (0, 0), (4, 1))])

    def turned(self, x):
        return self.pick(
            lambda: self.transpose(x, 0, *(self.rng.permutation(3) + 1).tolist()),
            lambda: self.reshape(x, x.shape[0], x.shape[2], x.shape[1], x.shape[3]),
        )()

    def split(self, x):
        axis = self.pick(1, 2, 3, 3)
        count = max(n for n in (1, 2, 3) if x.shape[axis] % n == 0)
        shape = [n // count if each == axis else n for each, n in enumerate(x.shape)]
        parts = [self.like(x, shape) for _ in range(count)]
        self.node("SPLIT", [integers(axis), x], parts, table="SplitOptions", num_splits=count)
        self.tensors_so_far += parts
        return self.pick(lambda: self.pick(*parts), lambda: self.concatenate(parts[::-1], self.pick(axis, 3)))()

    def strided(self, x):
        steps = [1, *(self.pick(1, 1, 2, -1) for _ in range(3))]
        begins = [
            self.pick(0, self.between(0, n - 1)) if step > 0 else n - 1 for n, step in zip(x.shape, steps, strict=True)
        ]
        shape = np.empty(x.shape)[tuple(slice(at, None, step) for at, step in zip(begins, steps, strict=True))].shape
        bounds = [integers(begins), integers([0] * 4), integers(steps)]
        return self.moved("STRIDED_SLICE", x, bounds, shape, table="StridedSliceOptions", end_mask=15)

    def gathered(self, x):
        axis = self.pick(1, 2, 3)
        positions = self.rng.integers(0, x.shape[axis], self.between(1, 6))
        shape = np.take(np.empty(x.shape), positions, axis).shape
        return self.moved("GATHER", x, [integers(positions)], shape, table="GatherOptions", axis=axis)

    def mirrored(self, x):
        pairs = [(0, 0), *([self.between(0, min(2, n - 1)) for _ in range(2)] for n in x.shape[1:3]), (0, 0)]
        shape = np.add(x.shape, np.sum(pairs, 1)).tolist()
        return self.moved("MIRROR_PAD", x, [integers(pairs)], shape, table="MirrorPadOptions", mode=self.pick(0, 1))

    def folded(self, x):
        batch, height, width, channels = x.shape
        if channels % 4 == 0:
            shape = batch, 2 * height, 2 * width, channels // 4
            return self.moved("DEPTH_TO_SPACE", x, [], shape, table="DepthToSpaceOptions", block_size=2)
        if height % 2 or width % 2:
            return self.turned(x)
        shape = batch, height // 2, width // 2, 4 * channels
        return self.moved("SPACE_TO_DEPTH", x, [], shape, table="SpaceToDepthOptions", block_size=2)

    def limited(self, x):
        other = self.pick(lambda: self.values_like(x, x.shape[3:]), lambda: self.values_like(x, (1,)), lambda: x)()
        return self.moved(self.pick("MAXIMUM", "MINIMUM"), x, [other], x.shape)

    def rescaled(self, x):
        if self.pick(True, True, False):
            return self.node("QUANTIZE", [x], self.tensor(x.shape))
        magnitudes = self.node(self.pick("ABS", "NEG"), [self.dequantize(x)], Tensor(x.shape, "float32"))
        return self.node("QUANTIZE", [magnitudes], self.tensor(x.shape))

    def remembered(self, x):
        """What x was in the run before."""
        handle = StateNet.handle(self, f"v{len(self.nodes)}")
        earlier = StateNet.read(self, handle, x)
        StateNet.assign(self, handle, x)
        return self.combined(x, earlier)

    def doubled(self, x):
        """A second input joins in."""
        return self.combined(x, self.source(*x.shape))

    def grow(self, layers, shape=None):
        """Returns the outputs of one graph. Some are operands too."""
        batch, height = self.pick(1, 1, 1, 2), self.pick(2 * self.between(2, 12), self.between(1, 30), 1)
        shape = shape or (batch, height, self.between(1, 10), self.pick(4, 8, 3, 1, self.between(1, 33)))
        tensors = self.tensors_so_far = [self.source(*shape)]
        for _ in range(layers):
            x = self.pick(*[tensors[-1]] * 4, self.pick(*tensors))
            partner = self.pick(*(each for each in tensors if each.shape == x.shape))
            tensors.append(self.pick(*self._steps(x, partner))(x))
        return [tensors[-1], *(self.pick(*tensors) for _ in range(self.pick(0, 0, 1, 2)))]

    def _steps(self, x, partner):
        """Those that the interpreter has for the type."""
        steps = [self.convolved, self.filtered, lambda x: self.combined(x, partner)] * 3
        steps += [self.projected, self.pooled, self.reduced, self.activated, self.cut, self.turned]
        steps += [self.split, self.strided, self.limited, self.doubled]
        steps += [self.rescaled] * (x.type != "float32") + [self.remembered] * (x.type != "uint8")
        if math.prod(x.shape) < _LARGEST // 4:
            steps += [self.resized, self.joined, self.joined, self.padded]
            steps += [self.widened] * (x.type != "uint8")
            steps += [self.multiplied] * (x.type != "uint8")
            steps += [self.gathered, self.mirrored, self.folded] * (x.type != "int16")
        return steps


_KEEPS_THE_SHAPE = {"padding": "SAME", "stride_h": 1, "stride_w": 1, "depth_multiplier": 1}


def mixed_graph(path, seed, format, layers, shape=None):
    net = MixedNet(seed)
    net.format = format
    return net.save(path, *net.grow(layers, shape))
