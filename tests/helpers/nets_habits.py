"""Graphs as exporters write them: channels first, dilation by batches, and loops."""

import numpy as np

from nets_movement import MovementNet, integers
from tflite_writer import Tensor


class ExportedNet(MovementNet):
    """In int8 or float32, whichever its first input is."""

    def start(self, shape, type):
        return self.input(*shape, **({"type": type} if type == "float32" else {}))

    def result(self, x, shape):
        return Tensor(tuple(shape), x.type) if x.type == "float32" else self.activation(shape, x.scale * 1.5)

    def numbers(self, x, *shape):
        is_float = x.type == "float32"
        return Tensor(shape, "float32", data=self.rng.uniform(-0.4, 0.4, shape)) if is_float else self.constant(*shape)

    def _weighted(self, operator, x, shape, axis, output_shape, **options):
        if x.type != "float32":
            return super()._weighted(operator, x, shape, axis, output_shape, **options)
        inputs = [x, self.numbers(x, *shape), self.numbers(x, shape[axis])]
        return self.node(operator, inputs, self.result(x, output_shape), **options)

    def combine(self, operator, a, b):
        shape = np.broadcast_shapes(a.shape, b.shape)
        return self.node(operator, [a, b], self.result(a, shape), table=f"{operator.title()}Options")

    def relu(self, x):
        return self.moved("RELU", x, [], x.shape)

    def reduce(self, operator, x, axes, keep_dims):
        shape = np.zeros(x.shape).sum(tuple(axes), keepdims=keep_dims).shape
        return self.moved(operator, x, [integers(axes)], shape, table="ReducerOptions", keep_dims=keep_dims)

    def channels_last(self, x, layer):
        return self.transpose(layer(self.transpose(x, 0, 2, 3, 1)), 0, 3, 1, 2)


def channels_first(seed, type):
    """A residual network with a transpose on each side of each convolution."""
    net = ExportedNet(seed)
    x = net.start((net.pick(1, 1, 2), 3, net.between(5, 8), net.between(5, 8)), type)

    def conv(x, channels, **options):
        return net.channels_last(x, lambda image: net.conv(image, channels, **options))

    def halves(x):
        half = x.shape[1] // 2
        first, second = (net.slice(x, [0, at, 0, 0], [-1, half, -1, -1]) for at in (0, half))
        changed = net.relu(conv(second, half))
        if type != "float32":
            changed = net.quantize(changed, scale=x.scale, zero_point=x.zero_point)
        return net.concatenate([changed, first], 1)

    x = conv(x, 4)
    for _ in range(6):
        x = net.pick(
            net.relu,
            halves,
            lambda x: net.combine("ADD", x, net.relu(conv(x, 4))),
            lambda x: net.combine("MUL", x, net.numbers(x, *net.pick((4, 1, 1), (1, 4, 1, 1), (x.shape[3],), ()))),
            lambda x: net.combine("MUL", x, conv(net.reduce("MEAN", x, [2, 3], True), 4, size=(1, 1))),
            lambda x: net.combine("SUB", x, net.reduce("REDUCE_MAX", x, [1], True)),
            lambda x: conv(net.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), 4, padding="VALID"),
        )(x)
    flat = net.pick(
        lambda: net.reduce("MEAN", x, [2, 3], False), lambda: net.reshape(x, x.shape[0], np.prod(x.shape[1:]))
    )
    return net, net.dense(flat(), 5)


def shuffled(seed, type):
    """Moves, reductions and sums in any order, with several outputs."""
    net = ExportedNet(seed)
    tensors = [net.start(net.shape(3, 4, 4), type)]

    def sliced(x):
        begins = [net.pick(0, 0, net.between(0, n - 1)) for n in x.shape]
        return net.slice(
            x, begins, [net.pick(-1, net.between(1, n - at)) for n, at in zip(x.shape, begins, strict=True)]
        )

    def turned(x):
        return net.transpose(x, *net.rng.permutation(len(x.shape)).tolist())

    def reduced(x):
        axes = net.rng.choice(len(x.shape), net.between(1, len(x.shape) - 1), replace=False).tolist()
        return net.reduce("REDUCE_MAX", x, axes, len(x.shape) - len(axes) < 2 or net.pick(True, False))

    def partner(x):
        return net.pick(
            *(
                each
                for each in tensors
                if all(n in (1, m) for n, m in zip(each.shape[::-1], x.shape[::-1], strict=False))
            )
        )

    for _ in range(12):
        x = net.pick(tensors[-1], tensors[-1], net.pick(*tensors))
        make = net.pick(
            *(turned, turned, turned, sliced, sliced, reduced, net.relu),
            lambda x: net.reshape(x, *net.rng.permutation(x.shape).tolist()),
            lambda x: net.moved("REVERSE_V2", x, [integers([net.between(0, len(x.shape) - 1)])], x.shape),
            lambda x: net.combine("ADD", x, partner(x)),
            lambda x: net.concatenate([x, net.relu(x)], net.any_axis(len(x.shape))),
            lambda x: net.pad(x, [net.pick((0, 0), (1, 2)) for _ in x.shape]),
            lambda x: net.dense(x, 3),
        )
        tensors.append(make(x))
    return net, [tensors[-1], *(net.pick(*tensors) for _ in range(net.between(0, 1)))]


def dilated(net, type):
    """As TensorFlow writes Conv1D or Conv2D with a dilation rate."""
    space = [net.between(12, 20) for _ in range(net.between(1, 2))]
    x, padding = net.start((net.pick(1, 2), *space, 3), type), net.pick("SAME", "VALID", "CAUSAL")
    sizes, block = ([net.between(2, 3) for _ in space] for _ in range(2))
    reach = [(size - 1) * step for size, step in zip(sizes, block, strict=True)]
    if padding == "CAUSAL":
        x = net.pad(x, [(0, 0), *((n, 0) for n in reach), (0, 0)])
    same = [(n // 2, n - n // 2) if padding == "SAME" else (0, 0) for n in reach]
    crops = [(0, -(n + sum(pair)) % step) for n, pair, step in zip(x.shape[1:], same, block, strict=False)]
    x = net.space_to_batch(x, block, np.add(same, crops).tolist())
    size, layer = sizes, net.pick(net.conv, net.depthwise)
    if len(space) == 1:
        axis = net.pick(1, 2)
        x, size = net.expand(x, axis), np.insert(sizes, axis - 1, 1).tolist()
    x = layer(x, 2, size=size, padding="VALID")
    if len(space) == 1:
        x = net.reshape(x, *np.delete(x.shape, axis).tolist())
    x = net.pick(lambda: x, lambda: net.relu(net.combine("ADD", x, net.numbers(x, x.shape[-1]))))()
    return net.batch_to_space(x, block, crops)


def padded_window(net, type):
    """A border up to the window's whole reach, before a Conv1D, a Conv2D or a maximum."""
    size, dilation = (net.between(1, 4), net.between(2, 4)), (net.between(1, 3), net.between(1, 3))
    x = net.start((net.pick(1, 1, 2), net.between(10, 12), net.between(10, 14), net.pick(1, 3, 4, 16)), type)
    options = {"size": size, "stride": net.pick((1, 1), (1, 1), (2, 2)), "padding": "VALID"}
    if net.pick(True, False, False, False):
        lowest = Tensor((1,), type, x.scale, x.zero_point, data=[-np.inf if type == "float32" else -128])
        amounts = [(0, 0), *([(n - 1) // 2, n // 2] for n in size), (0, 0)]
        return net.pool(
            net.moved("PADV2", x, [integers(amounts), lowest], np.add(x.shape, np.sum(amounts, 1)).tolist()), **options
        )
    amounts = [
        [net.pick(0, (n - 1) * step, net.between(0, (n - 1) * step)) for _ in range(2)]
        for n, step in zip(size, dilation, strict=True)
    ]
    if size[0] == 1:
        x = net.expand(
            net.pad(net.reshape(x, x.shape[0], x.shape[1] * x.shape[2], x.shape[3]), [(0, 0), amounts[1], (0, 0)]), 1
        )
    else:
        x = net.pad(x, [(0, 0), *amounts, (0, 0)])
    return net.pick(net.conv, net.depthwise)(x, net.pick(1, 1, 5), dilation=dilation, **options)


def _graph_taking(tensors, seed):
    net = ExportedNet(seed)
    net.inputs = [net.like(tensor, tensor.shape) for tensor in tensors]
    return net


def recurrent(steps, update="slices", limit=None):
    """A Keras SimpleRNN with return_sequences, whose list is updated by slices or by DYNAMIC_UPDATE_SLICE."""
    net = ExportedNet()
    x = net.start((steps, 1, 3), "float32")
    values = [integers(0), Tensor((1, 4), "float32", data=np.zeros((1, 4))), Tensor((steps, 1, 4), "float32"), x]
    net.node("FILL", [integers((steps, 1, 4)), Tensor((), "float32", data=0)], values[2])

    condition, body = _graph_taking(values, 1), _graph_taking(values, 2)
    bound = limit(condition) if limit else integers(steps)
    condition.outputs = [condition.node("LESS", [condition.inputs[0], bound], Tensor((), "bool"))]
    time, state, collected, sequence = body.inputs
    sample = body.moved("GATHER", sequence, [time], (1, 3), table="GatherOptions")
    state = body.relu(body.combine("ADD", body.dense(sample, 4), body.dense(state, 4)))
    later = body.moved("ADD", time, [integers(1)], ())

    def vector(first, rest):
        return body.moved("PACK", first, [integers(rest)] * 2, (3,), table="PackOptions", values_count=3)

    item = body.expand(state, 0)
    if update == "slices":
        head = body.moved("SLICE", collected, [integers([0, 0, 0]), vector(time, -1)], (1, 1, 4))
        tail = body.moved("SLICE", collected, [vector(later, 0), integers([-1, -1, -1])], (1, 1, 4))
        head.open_axes = tail.open_axes = (0,)
        collected = body.concatenate([head, item, tail], 0)
    else:
        collected = body.moved("DYNAMIC_UPDATE_SLICE", collected, [item, vector(time, 0)], collected.shape)
    body.outputs = [later, state, collected, sequence]
    results = [net.like(tensor, tensor.shape) for tensor in values]
    net.node("WHILE", values, results, table="WhileOptions", cond_subgraph_index=condition, body_subgraph_index=body)
    return net, results[1:3]


def branching(condition):
    net = ExportedNet()
    x = net.start((2, 3), "float32")
    net.inputs += [condition] * (condition.data is None)
    branches = {
        f"{name}_subgraph_index": _graph_taking([x], len(name) + seed) for seed, name in enumerate(("then", "else"))
    }
    for branch in branches.values():
        branch.outputs = [branch.dense(branch.inputs[0], 4)]
    return net, net.node("IF", [condition, x], net.result(x, (2, 4)), table="IfOptions", **branches)
