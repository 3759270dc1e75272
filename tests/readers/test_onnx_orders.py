"""Random chains of ONNX nodes against ONNX Runtime. Unlike in a node test, their tensors are stored in any order."""

import math
import random

import numpy as np

from onnx_nets import beside_the_runtime, onnx_model, save
from support import EXHAUSTIVE

CHAINS = 900 if EXHAUSTIVE else 60


def _sizes(shape):
    return "x".join(map(str, shape))


def _resized(shape, axis, extent):
    return [*shape[:axis], extent, *shape[axis + 1 :]]


def _nodes(dice, x, shape, earlier):
    """Each is the text of a node and its output's shape. `earlier` is a tensor of the same shape."""
    rank, axis = len(shape), dice.randrange(len(shape))
    extent, order, rest = shape[axis], dice.sample(range(rank), rank), [*shape[:axis], *shape[axis + 1 :]]
    part = dice.choice([n for n in range(1, extent + 1) if extent % n == 0])
    thin = [dice.choice([1, n]) for n in shape][dice.randrange(rank) :]
    borders = [dice.randrange(2) for _ in range(2 * rank)]
    yield from [(f"Transpose<perm={order}>({x})", [shape[each] for each in order])] * 3
    for new in (
        [*shape[:axis], part, extent // part, *shape[axis + 1 :]],
        [*shape[:axis], math.prod(shape[axis : axis + 2]), *shape[axis + 2 :]],
        dice.sample(shape, rank),
    ):
        yield f"Reshape({x}, ${new})", new
    yield f"{dice.choice(['Add', 'Mul', 'Sub', 'Max'])}({x}, {dice.choice([earlier, '$' + _sizes(thin)])})", shape
    yield f"Concat<axis={axis}>({x}, {earlier})", _resized(shape, axis, 2 * extent)
    yield f"Slice({x}, $[-1], $[-99], $[{axis}], $[-2])", _resized(shape, axis, (extent + 1) // 2)
    yield f"Gather<axis={axis}>({x}, $[-1,0,0])", _resized(shape, axis, 3)
    yield f"Gather<axis={axis}>({x}, $int64[-1])", rest
    yield f"Pad({x}, ${borders})", [n + borders[at] + borders[rank + at] for at, n in enumerate(shape)]
    yield f"Tile({x}, ${_resized([1] * rank, axis, 2)})", _resized(shape, axis, 2 * extent)
    yield f"Expand({x}, ${[2, *shape]})", [2, *shape]
    yield f"Reduce{dice.choice(['Mean', 'Max'])}<axes=[{axis}], keepdims=0>({x})", rest
    yield f"Softmax<axis={axis}>({x})", shape
    yield f"LayerNormalization<axis={axis}, epsilon=0.1>({x}, ${_sizes(shape[axis:])})", shape
    yield f"CumSum({x}, $int64[{axis}])", shape
    yield f"Clip({x}, $float32[{dice.choice([0, -0.33])}])", shape
    yield f"MatMul({x}, ${shape[-1]}x3)", [*shape[:-1], 3]
    if rank > 1:
        yield f"MatMul($2x{shape[-2]}, {x})", _resized(shape, rank - 2, 2)
        yield f"BatchNormalization({x}, ${shape[1]}, ${shape[1]}, ${shape[1]}, $float32[{'2,' * shape[1]}])", shape
    if rank > 1 and shape[-1] == shape[-2]:
        yield f"MatMul({x}, {earlier})", shape
    if rank in (3, 4):
        window = f"pads={[1] * 2 * (rank - 2)}"
        yield from [(f"Conv<{window}>({x}, ${_sizes([4, shape[1], 3, 3][:rank])}, $4)", _resized(shape, 1, 4))] * 3
        yield f"{dice.choice(['Max', 'Average'])}Pool<{window}, kernel_shape={[3] * (rank - 2)}>({x})", shape


def chain(seed):
    dice = random.Random(seed)
    shapes, lines = {"x": [dice.randint(1, 4) for _ in range(dice.randint(2, 4))]}, []
    while len(lines) < 8:
        x, shape = list(shapes.items())[-1]
        earlier = dice.choice([name for name, each in shapes.items() if each == shape])
        text, new = dice.choice(list(_nodes(dice, x, shape, earlier)))
        if 0 < len(new) < 6 and math.prod(new) < 2000:
            lines.append(f"t{len(lines)} = {text}")
            shapes[f"t{len(lines) - 1}"] = new
    return onnx_model(f"float{shapes['x']} x", ";".join(lines), f"t7, t{dice.randrange(7)}")


def test_chains(tmp_path):
    for seed in range(CHAINS):
        for got, wanted in beside_the_runtime(save(chain(seed), tmp_path))[1]:
            np.testing.assert_allclose(got, wanted, 1e-3, 1e-4, err_msg=f"seed {seed}")
