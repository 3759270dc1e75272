"""Random layers that move data, in every type that an interpreter takes for them."""

import math

import numpy as np

from nets import Net
from tflite_writer import Tensor

TYPES = ("int8", "int8", "uint8", "int16", "int32", "int64", "float32", "bool")
NUMBERS = ("int8", "uint8", "int16", "int32", "int64", "float32")


def integers(values, type="int32"):
    return Tensor(np.shape(values), type, data=values)


class MovementNet(Net):
    types = None

    def shape(self, *ranks):
        return [self.pick(1, self.between(2, 6), self.between(2, 6)) for _ in range(self.pick(*ranks or range(1, 6)))]

    def source(self, shape, types=TYPES):
        type = self.pick(*(each for each in types if each in (self.types or types)))
        scaling = {"int8": (0.1, self.between(-128, 127)), "uint8": (0.1, self.between(0, 255)), "int16": (0.1, 0)}
        self.inputs.append(Tensor(tuple(shape), type, *scaling.get(type, ())))
        return self.inputs[-1]

    def values_like(self, x, shape):
        tensor = self.like(x, shape)
        tensor.data = self.rng.integers(0, 2 if x.type == "bool" else 120, shape) * (0.37 if x.type == "float32" else 1)
        return tensor

    def another(self, x, shape):
        if self.pick(True, False, False):
            return self.values_like(x, shape)
        self.inputs.append(self.like(x, shape))
        return self.inputs[-1]

    def positions(self, values, type="int32"):
        """Constant, or an input. Tests find the values that are meant in `within`."""
        if self.pick(True, False):
            return integers(values, type)
        self.inputs.append(Tensor(np.shape(values), type))
        self.inputs[-1].within = np.asarray(values, type)
        return self.inputs[-1]

    def any_axis(self, rank):
        return self.between(-rank, rank - 1)

    def moved(self, operator, x, others, shape, **options):
        return self.node(operator, [x, *others], self.like(x, shape), **options)

    def transpose(self, x, *order):
        return self.moved("TRANSPOSE", x, [integers(order)], [x.shape[axis] for axis in order])

    def concatenate(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.moved("CONCATENATION", parts[0], parts[1:], shape, table="ConcatenationOptions", axis=axis)

    def expand(self, x, axis):
        return self.moved("EXPAND_DIMS", x, [integers(axis)], np.expand_dims(np.empty(x.shape), axis).shape)

    def slice(self, x, begins, sizes):
        shape = [n - at if size < 0 else size for n, at, size in zip(x.shape, begins, sizes, strict=True)]
        return self.moved("SLICE", x, [integers(begins), integers(sizes)], shape)

    def space_to_batch(self, x, block, amounts):
        space = [(n + sum(pair)) // size for n, pair, size in zip(x.shape[1:], amounts, block, strict=False)]
        shape = [x.shape[0] * math.prod(block), *space, x.shape[-1]]
        return self.moved("SPACE_TO_BATCH_ND", x, [integers(block), integers(amounts)], shape)

    def batch_to_space(self, x, block, crops):
        space = [n * size - sum(pair) for n, pair, size in zip(x.shape[1:], crops, block, strict=False)]
        shape = [x.shape[0] // math.prod(block), *space, x.shape[-1]]
        return self.moved("BATCH_TO_SPACE_ND", x, [integers(block), integers(crops)], shape)


def random_strided_slice(net, inserts=False):
    x = net.source(net.shape(1, 2, 3, 4))
    while True:
        entries, masks = [], dict.fromkeys(("begin", "end", "shrink_axis", "new_axis", "ellipsis"), 0)
        kinds = ["range"] * (net.between(1, len(x.shape)) if inserts else len(x.shape))
        for kind in ("new_axis", "ellipsis") if inserts else ():
            # LiteRT misreads an ellipsis that stands for no axis.
            if net.pick(True, False) and (kind == "new_axis" or kinds.count("range") < len(x.shape)):
                kinds.insert(net.between(0, len(kinds)), kind)
        index = []
        for position, kind in enumerate(kinds):
            begin, end, step = net.between(-7, 7), net.between(-7, 7), net.pick(1, 1, 1, 2, 3, -1, -2)
            chosen = [kind] if kind != "range" else net.pick([], ["begin"], ["end"], ["begin", "end"], ["shrink_axis"])
            for mask in chosen:
                masks[mask] |= 1 << position
            whole = slice(None if "begin" in chosen else begin, None if "end" in chosen else end, step)
            index.append({"new_axis": None, "ellipsis": ..., "shrink_axis": begin}.get("".join(chosen), whole))
            entries.append((begin, end, 1 if chosen == ["shrink_axis"] else step))
        try:
            result = np.empty(x.shape)[tuple(index)]
        except IndexError:
            continue
        if result.size and result.ndim:
            options = {f"{name}_mask": mask for name, mask in masks.items()}
            ranges = [integers(column) for column in zip(*entries, strict=True)]
            return net.moved("STRIDED_SLICE", x, ranges, result.shape, table="StridedSliceOptions", **options)


def random_slice_with_new_axes(net):
    return random_strided_slice(net, inserts=True)


def random_slice(net):
    x = net.source(net.shape())
    begins = [net.pick(0, net.between(0, n - 1)) for n in x.shape]
    return net.slice(x, begins, [net.pick(-1, net.between(1, n - at)) for n, at in zip(x.shape, begins, strict=True)])


def _resized(shape, axis, extent):
    return [extent if at == axis % len(shape) else n for at, n in enumerate(shape)]


def random_split(net):
    part, count = net.shape(1, 2, 3, 4), net.between(1, 3)
    axis = net.any_axis(len(part))
    x = net.source(_resized(part, axis, part[axis] * count), NUMBERS[:4] + NUMBERS[5:])
    outputs = [net.like(x, part) for _ in range(count)]
    return net.node("SPLIT", [integers(axis), x], outputs, table="SplitOptions", num_splits=count)


def random_split_v(net):
    shape, sizes = net.shape(1, 2, 3, 4), [net.between(1, 4) for _ in range(net.between(1, 3))]
    axis = net.any_axis(len(shape))
    x = net.source(_resized(shape, axis, sum(sizes)), NUMBERS)
    outputs = [net.like(x, _resized(shape, axis, size)) for size in sizes]
    sizes[0] = net.pick(sizes[0], -1)
    inputs = [x, integers(sizes), integers(axis)]
    return net.node("SPLIT_V", inputs, outputs, table="SplitVOptions", num_splits=len(sizes))


def random_unpack(net):
    x = net.source(net.shape(2, 3, 4), [type for type in TYPES if type != "int64"])
    axis = net.any_axis(len(x.shape))
    outputs = [net.like(x, np.delete(x.shape, axis).tolist()) for _ in range(x.shape[axis])]
    return net.node("UNPACK", [x], outputs, table="UnpackOptions", num=len(outputs), axis=axis)


def random_transpose(net):
    x = net.source(net.shape(2, 3, 4, 4, 5))
    return net.transpose(x, *net.rng.permutation(len(x.shape)).tolist())


def random_reverse(net):
    x = net.source(net.shape())
    first = net.between(0, len(x.shape) - 1)
    return net.moved("REVERSE_V2", x, [integers(range(first, net.between(first + 1, len(x.shape))))], x.shape)


def random_tile(net):
    x = net.source(net.shape(1, 2, 3, 4), [type for type in TYPES if type != "int16"])
    counts = [net.pick(1, 2, 3) for _ in x.shape]
    return net.moved("TILE", x, [integers(counts, net.pick("int32", "int64"))], np.multiply(counts, x.shape).tolist())


def random_broadcast(net):
    shape = net.shape()
    x = net.source([net.pick(1, n) for n in shape][net.between(0, len(shape) - 1) :])
    return net.moved("BROADCAST_TO", x, [integers(shape)], shape)


def random_depth_and_space(net):
    (batch, height, width, depth), size = net.shape(4), net.between(1, 3)
    shapes = (batch, height, width, depth * size**2), (batch, height * size, width * size, depth)
    name, table, first = net.pick(("DEPTH_TO_SPACE", "DepthToSpace", 0), ("SPACE_TO_DEPTH", "SpaceToDepth", 1))
    x = net.source(shapes[first], [type for type in NUMBERS if type != "int16"])
    return net.moved(name, x, [], shapes[1 - first], table=f"{table}Options", block_size=size)


def random_space_to_batch(net):
    x = net.source(net.shape(3, 4), NUMBERS)
    block = [net.between(1, 3) for _ in x.shape[2:]]
    if net.types:  # TFLite Micro pads with whatever its arena held
        x.shape = (x.shape[0], *np.multiply(x.shape[1:-1], block).tolist(), x.shape[-1])
        return net.space_to_batch(x, block, [(0, 0)] * len(block))
    befores = [net.between(0, 2) for _ in block]
    amounts = [(before, -(before + n) % size) for before, n, size in zip(befores, x.shape[1:], block, strict=False)]
    return net.space_to_batch(x, block, amounts)


def random_batch_to_space(net):
    shape = net.shape(3, 4)
    block = [net.between(2, 3) for _ in shape[2:]]
    x = net.source([shape[0] * math.prod(block), *shape[1:]], NUMBERS)
    return net.batch_to_space(x, block, [net.pick((0, 0), (0, 1), (size - 1, 0)) for size in block])


def random_concatenation(net):
    x = net.source(net.shape())
    axis = net.any_axis(len(x.shape))
    others = [net.pick(x, net.another(x, _resized(x.shape, axis, net.between(1, 5)))) for _ in range(net.between(0, 3))]
    for other in others if x.type == "uint8" else ():
        other.scale, other.zero_point = net.rng.uniform(0.02, 0.3), net.between(0, 255)
    return net.concatenate([x, *others], axis)


def random_pack(net):
    x = net.source(net.shape(1, 2, 3, 4), NUMBERS)
    axis, others = net.any_axis(len(x.shape) + 1), [net.another(x, x.shape) for _ in range(net.between(0, 3))]
    shape = np.stack([np.empty(x.shape)] * (len(others) + 1), axis).shape
    return net.moved("PACK", x, others, shape, table="PackOptions", values_count=len(others) + 1, axis=axis)


def _padded(x, amounts):
    return [n + sum(pair) for n, pair in zip(x.shape, amounts, strict=True)]


def random_any_pad(net):
    x = net.source(net.shape(), NUMBERS)
    amounts = [net.pick((0, 0), (net.between(0, 3), net.between(0, 3))) for _ in x.shape]
    value = [net.another(x, (1,))] if net.pick(True, False) else []
    return net.moved("PADV2" if value else "PAD", x, [integers(amounts), *value], _padded(x, amounts))


def random_mirror_pad(net):
    x, mode = net.source(net.shape(), NUMBERS), net.between(0, 1)
    amounts = [net.pick((0, 0), [net.between(0, n - 1 + mode) for _ in range(2)]) for n in x.shape]
    return net.moved("MIRROR_PAD", x, [integers(amounts)], _padded(x, amounts), table="MirrorPadOptions", mode=mode)


def random_squeeze(net):
    x = net.source(net.shape(1, 2, 3))
    axis = net.any_axis(len(x.shape) + 1)
    return net.moved("SQUEEZE", net.expand(x, axis), [], x.shape, table="SqueezeOptions", squeeze_dims=[axis])


def random_fill(net):
    x, shape = net.source((), ("int8", "int16", "int32", "int64", "float32", "bool")), net.shape()
    return net.node("FILL", [integers(shape), x], net.like(x, shape))


def _table(net, shape, types=TYPES):
    x = net.source(shape, types)
    return net.pick(x, net.values_like(x, shape))


def random_gather(net):
    x = _table(net, net.shape(1, 2, 3, 4))
    axis = net.between(0, len(x.shape) - 1)
    shared = net.pick(0, 0, net.between(0, axis))
    own = net.shape(0, 1, 1, 2)
    positions = net.positions(net.rng.integers(0, x.shape[axis], [*x.shape[:shared], *own]), _position_type(net))
    shape = [*x.shape[:axis], *own, *x.shape[axis + 1 :]]
    options = {"axis": axis - net.pick(0, len(x.shape)), "batch_dims": shared}
    return net.moved("GATHER", x, [positions], shape, table="GatherOptions", **options)


def _position_type(net):
    return "int32" if net.types else net.pick("int16", "int32", "int64")


def random_gather_nd(net):
    x = _table(net, net.shape(1, 2, 3, 4))
    depth, own = net.between(1, len(x.shape)), net.shape(1, 2)
    positions = net.positions(net.rng.integers(0, x.shape[:depth], [*own, depth]), _position_type(net))
    return net.moved("GATHER_ND", x, [positions], [*own, *x.shape[depth:]])


def random_embedding(net):
    shape, count = net.shape(2, 3), net.between(1, 6)
    table = Tensor(shape, "int8", 0.03, data=net.rng.integers(-127, 128, shape))
    output = net.pick(net.like(table, (count, *shape[1:])), Tensor((count, *shape[1:]), "float32"))
    if output.type == "float32" and net.pick(True, False):
        table = net.values_like(output, shape)
    return net.node("EMBEDDING_LOOKUP", [net.positions(net.rng.integers(0, shape[0], count)), table], output)


def random_update(net):
    x = net.source(net.shape(1, 2, 3, 4), ("int8", "int16", "int32", "int64", "float32", "bool"))
    update = net.another(x, [net.pick(n, n, net.between(1, n)) for n in x.shape])
    corner = net.positions(net.rng.integers(-1, 6, len(x.shape)), net.pick("int32", "int64"))
    return net.moved("DYNAMIC_UPDATE_SLICE", x, [update, corner], x.shape)


def random_one_hot(net):
    shape, depth = net.shape(1, 2, 3), net.between(1, 5)
    on, axis = net.source((), ("int32", "float32", "bool")), net.between(-1, len(shape))
    positions = net.positions(net.rng.integers(-1, depth + 1, shape), net.pick("int32", "int64"))
    output = net.like(on, np.stack([np.empty(shape)] * depth, axis).shape)
    inputs = [positions, integers(depth), on, net.another(on, ())]
    return net.node("ONE_HOT", inputs, output, table="OneHotOptions", axis=axis)


FAMILIES = {name.removeprefix("random_"): make for name, make in list(globals().items()) if name.startswith("random_")}


def movement_zoo(families, count, seed, types=None):
    """The net and its outputs. `types` are those that TFLite Micro is to be given."""
    net = MovementNet(seed)
    net.types = types
    results = [FAMILIES[family](net) for family in families for _ in range(count)]
    return net, [tensor for result in results for tensor in (result if isinstance(result, list) else [result])]
