"""A matrix product takes in the transposes around it."""

from itertools import permutations

import numpy as np
import pytest

from arenac.graph.movement import Rearrange
from arenac.passes import simplify
from arenac.readers import read_model
from interpreters import litert, random_inputs
from nets_mixed import MixedNet
from sequences import assert_same_sequence
from support import assert_matches


def transposed_products(path, format):
    """Each order of the left side's axes, with one of the right's, and every other result transposed."""
    net, outputs = MixedNet(5), []
    net.format = format

    def operand(shape, order):
        return net.transpose(net.source(*(shape[order.index(axis)] for axis in range(3))), *order)

    orders = list(permutations(range(3)))
    for number, (first, second) in enumerate(zip(orders, orders[2:] + orders[:2], strict=True)):
        rows, depth, columns, adjoint = net.between(2, 9), net.between(2, 19), net.between(2, 11), number % 3 == 0
        left, right = (
            operand((3, rows, depth), first),
            operand((3, columns, depth) if adjoint else (3, depth, columns), second),
        )
        output = net.tensor((3, rows, columns))
        if output.scale:
            output.scale = float(np.float32(left.scale * right.scale * np.iinfo(left.type).max * depth**0.5))
        product = net.node("BATCH_MATMUL", [left, right], output, adj_y=adjoint, table="BatchMatMulOptions")
        outputs.append(net.transpose(product, 0, 2, 1) if number % 2 else product)
    return net, net.save(path, *outputs)


@pytest.mark.parametrize(
    ("format", "board"),
    [("int8", "host"), ("int8", "qemu-m7"), ("int8", "qemu-m55"), ("float32", "host"), ("int16", "host")],
)
def test_no_transpose_is_left(tmp_path, format, board):
    net, path = transposed_products(tmp_path / "m.tflite", format)
    as_read = read_model(path)
    assert not any(isinstance(op, Rearrange) for op in simplify(as_read, for_library=False).nodes)
    assert any(isinstance(op, Rearrange) for op in simplify(as_read, for_library=True).nodes)
    inputs = random_inputs(net.inputs)
    (sample,) = assert_matches(path, board, inputs=inputs).samples
    assert_same_sequence([sample.outputs], [litert(path, inputs, len(as_read.outputs))])
