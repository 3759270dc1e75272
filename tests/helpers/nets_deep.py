"""Graphs with enough rows to run depth first, and with layers that could share their bytes."""

import math

from nets import Net
from tflite_writer import Tensor


class Deep(Net):
    def concatenate(self, parts, axis):
        """Its parts get one scale, as from a converter."""
        for part in parts:
            part.scale, part.zero_point = parts[0].scale, parts[0].zero_point
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        output = self.like(parts[0], shape)
        return self.node("CONCATENATION", parts, output, table="ConcatenationOptions", axis=axis)

    def cut(self, x, axis, start, count):
        begin, shape = [0] * len(x.shape), list(x.shape)
        begin[axis], shape[axis] = start, count
        bounds = [Tensor((len(shape),), "int32", data=each) for each in (begin, shape)]
        return self.node("SLICE", [x, *bounds], self.like(x, shape))

    def bottleneck(self, x):
        wide = self.conv(x, x.shape[3] * self.between(2, 3), (1, 1))
        return self.add(x, self.conv(self.depthwise(wide), x.shape[3], (1, 1)))

    def joined(self, x, axis):
        other = self.conv(x, x.shape[3] if axis != 3 else self.pick(4, 8, 3), self.pick((1, 1), (3, 3)))
        other.scale, other.zero_point = x.scale, x.zero_point
        return self.concatenate(self.pick([x, other], [other, x], [other, x, other]), axis)

    def head(self, x):
        """The layers that reduce an image to a pixel."""
        size = x.shape[1:3]
        return self.pick(
            lambda: self.mean(x, [1, 2]),
            lambda: self.pool(x, self.pick("MAX", "AVERAGE"), size, (1, 1)),
            lambda: self.dense(self.reshape(x, x.shape[0], math.prod(x.shape[1:])), self.between(1, 6)),
            lambda: self.depthwise(x, size=size, padding="VALID"),
            lambda: self.conv(x, 3, size, padding="VALID"),
            lambda: x,
        )()

    def layer(self, x, earlier):
        partner = self.pick(*(tensor for tensor in earlier if tensor.shape == x.shape))
        window = {"size": self.pick((1, 1), (3, 3), (3, 3), (5, 2)), "stride": self.pick(*[(1, 1)] * 3, (2, 2), (3, 1))}
        if x.shape[1] >= 5 and x.shape[2] >= 3 and self.pick(0, 0, 1):
            window["padding"] = "VALID"
        dilation = self.pick((1, 1), (2, 1)) if "padding" not in window else (1, 1)
        axis = self.pick(1, 3, 3)
        start = self.pick(0, 4, 1) % x.shape[axis]
        amounts = [(0, 0), (self.between(0, 4), self.between(0, 4)), self.pick((0, 0), (2, 1)), (0, self.pick(0, 0, 4))]
        return self.pick(
            lambda: self.conv(x, self.pick(4, 8, self.between(1, 20)), dilation=dilation, **window),
            lambda: self.depthwise(x, **window),
            lambda: self.pool(x, self.pick("MAX", "AVERAGE"), **{"padding": "SAME"} | window),
            lambda: self.bottleneck(x),
            lambda: self.add(x, partner),
            lambda: self.add(x, self.mean(x, [1], keep_dims=True)),
            lambda: self.joined(x, axis) if x.shape[axis] < 24 else x,
            lambda: self.cut(x, axis, start, self.between((x.shape[axis] - start + 1) // 2, x.shape[axis] - start)),
            lambda: self.pad(x, amounts, self.pick(None, 3)),
            lambda: self.reshape(x, x.shape[0], x.shape[2], x.shape[1], x.shape[3]),
            lambda: self.pick(self.quantize, self.softmax)(x),
        )()


def deep_graph(path, seed, chains=1):
    """Several unconnected chains take one build."""
    net, outputs = Deep(seed), []
    for _ in range(chains):
        tensors = [net.input(net.pick(1, 1, 1, 1, 2), 2 * net.between(3, 14), net.between(1, 12), net.pick(1, 3, 4, 8))]
        for _ in range(net.between(2, 9)):
            tensors.append(net.layer(net.pick(*[tensors[-1]] * 4, net.pick(*tensors)), tensors))
        outputs += [net.head(net.depthwise(tensors[-1])), *[net.pick(*tensors)] * net.pick(0, 0, 0, 1)]
    return net.save(path, *outputs)
