"""A network that shows what arrived in its input."""

import math

from nets import Net
from tflite_writer import Tensor


def echo(folder, dtype, *shape, zero_point=0):
    """A model whose output is its input."""
    net = Net()
    scaling = {"scale": 1 / 128, "zero_point": zero_point} if dtype in ("int8", "uint8", "int16") else {}
    net.inputs.append(Tensor(shape, dtype, **scaling))
    flat = Tensor((math.prod(shape),), dtype, **scaling)
    size = Tensor((1,), "int32", data=flat.shape)
    return net.save(folder / "echo.tflite", net.node("RESHAPE", [net.inputs[0], size], flat))
