"""Random graphs over a long window, and the windows that a sequence of hops makes."""

import numpy as np

from nets_mixed import MixedNet


class SlidingNet(MixedNet):
    """Most of its layers keep time apart, so that reuse reaches deep."""

    def _steps(self, x, partner):
        local = [self.convolved, self.filtered, self.pooled, self.activated, self.padded, self.cut, self.turned]
        local += [
            lambda x: self.add(x, partner) if x.type == "int8" else self.limited(x),
            self.convolved,
            self.filtered,
        ]
        local += [self.mirrored] * (x.type != "int16")
        return local if self.pick(True, True, True, False) else super()._steps(x, partner)


def sliding_graph(path, seed, format="int8"):
    """Returns the file and a hop. Time is the batch, the height or the width."""
    net = SlidingNet(seed)
    net.format = format
    length, other, channels = net.between(12, 60), net.pick(1, net.between(2, 6)), net.pick(1, 3, 4, 8)
    shape = net.pick(*[(1, length, other, channels)] * 4, (1, 1, length, channels), (length, 2, other, channels))
    outputs = net.grow(net.between(1, 8), shape)
    return net.save(path, *outputs), net.pick(1, 2, 2, 4, 6, net.between(1, length - 1))


def windows(hops, tensor):
    """For each hop, the whole input that ends with it."""
    axis = next(axis for axis, extent in enumerate(tensor.shape) if extent > 1)
    window = np.full(tensor.shape, tensor.zero_point if tensor.quantization else 0, tensor.type)
    for hop in hops:
        window = np.delete(np.concatenate([window, hop], axis), range(hop.shape[axis]), axis)
        yield window
