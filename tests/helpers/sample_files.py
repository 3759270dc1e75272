"""Tensors to read samples for, and a short way to read them."""

import numpy as np

from arenac.graph import Quantization, Tensor
from arenac.samples import SampleScaling, read_samples


def tensor(*shape, scale=1 / 255, zero_point=-128, type="int8", name="x"):
    scaling = Quantization(np.float32([scale]), np.int64([zero_point]), 0)
    return Tensor(name, shape, type, None if type == "float32" else scaling)


GREY, THREE, SCORES = tensor(1, 2, 3, 1), tensor(1, 3, scale=0.5, zero_point=0), tensor(1, 3)


PIXELS = np.uint8([[0, 1, 127], [128, 200, 255]])


def read(source, port, **scaling):
    (column,) = read_samples(source, [port], SampleScaling(**scaling)).columns
    return column.reshape(len(column), -1).tolist()
