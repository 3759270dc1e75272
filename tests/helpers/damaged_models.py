"""Models for fuzz.py: damaged byte by byte, inconsistent in themselves, or small files that ask for huge work."""

from dataclasses import replace

import numpy as np
import tflite

import nets
import nets_habits
import nets_movement
import nets_state
import nets_weighted
from arenac.readers.tflite.operators import READINGS
from nets_detection import detection
from nets_math import KINDS, MathNet
from nets_mixed import MixedNet
from nets_movement import integers
from tflite_writer import Tensor, Writer, listed

_NUMBERS = (0, 0, 1, -1, -1, 2, 3, 7, -7, 255, 4096, 32767, 65536, 2**20, 2**26, 2**31 - 1, -(2**31))
_SCALES = (0, -1, np.nan, np.inf, 1e-45, 1e-38, 1e-20, 1e-9, 1e9, 1e20, 3e38)
_TYPES = ("int8", "uint8", "int16", "int32", "int64", "float32", "bool", "float16", "float64", "uint32", "complex64")
_TYPES_WITHOUT_DATA = ("int4", "string", "resource", "variant")
_OPERATORS = sorted(name for name in READINGS if hasattr(tflite.BuiltinOperator, name))


def _one_of(net, families):
    return net, families[net.pick(*families)](net)


def _whole_model(dice):
    """A Writer with its outputs set."""
    rng, mixed, typed = dice.rng, MixedNet(dice.rng), nets_weighted.TypedNet(dice.rng)
    mixed.format = dice.pick("int8", "int8", "int16", "float32")
    layer, typed.format = dice.pick(*nets_weighted.FAMILIES).split("-")
    net, outputs = dice.pick(
        *[lambda: (mixed, mixed.grow(dice.between(1, 3)))] * 3,
        *[lambda: _one_of(nets.Net(rng), nets.FAMILIES)] * 2,
        *[lambda: (typed, nets_weighted.LAYERS[layer][0](typed))] * 2,
        *[lambda: _one_of(nets_movement.MovementNet(rng), nets_movement.FAMILIES)] * 3,
        *[lambda: _one_of(MathNet(rng), {kind: make for kind, (make, _) in KINDS.items()})] * 5,
        *[lambda: _one_of(nets_state.StateNet(rng), nets_state.FAMILIES)] * 2,
        lambda: _one_of(MathNet(rng), {"detection": detection}),
        lambda: nets_habits.recurrent(2, dice.pick("slices", "update")),
        lambda: nets_habits.branching(Tensor((), "bool", data=dice.pick(None, True))),
    )()
    net.outputs = listed(outputs)
    return net


def _fill(tensor):
    """Keeps a constant as long as its shape says, unless that is absurd."""
    if tensor.data is not None and min(tensor.shape, default=1) >= 0 and np.prod(tensor.shape, dtype=float) < 1e5:
        tensor.data = np.resize(tensor.data, tensor.shape)


def _damage_shape(dice, tensor):
    shape, at = list(tensor.shape), dice.between(0, len(tensor.shape))
    number = dice.pick(*_NUMBERS)
    changes = [*shape[:at], number, *shape[at + 1 :]], [*shape[:at], 1, *shape[at:]], shape[:at], shape[at:]
    tensor.shape = tuple(dice.pick(changes[0], *changes, shape[::-1]))
    dice.pick(_fill, _fill, _fill, id)(tensor)


def _damage_tensor(dice, graph):
    tensor = dice.pick(*graph.tensors())
    what = dice.pick(*["shape"] * 4, "type", "type", "scale", "scale", "scales", "zero", "values", "values", "kind")
    if what == "shape":
        _damage_shape(dice, tensor)
    elif what == "type":
        tensor.type = dice.pick(*_TYPES, *_TYPES_WITHOUT_DATA * (tensor.data is None))
    elif what == "scale":
        tensor.scale = np.full(np.size(tensor.scale), dice.pick(*_SCALES))
    elif what == "scales":
        tensor.scale, tensor.axis = dice.pick(None, [], [0.1], [0.1] * 3, tensor.scale), dice.pick(0, 1, 3, -1, 99)
    elif what == "zero":
        tensor.zero_point = dice.pick(*_NUMBERS, 2**62)
    elif what == "values" and np.size(tensor.data) and tensor.data is not None:
        tensor.data = np.array(tensor.data, float)
        tensor.data.flat[dice.between(0, tensor.data.size - 1)] = dice.pick(*_NUMBERS, np.nan, np.inf, 2.0**62)
    elif dice.pick(True, False, False) or tensor.type in _TYPES_WITHOUT_DATA:
        tensor.is_variable = not tensor.is_variable
    else:
        tensor.data = np.ones(1) if tensor.data is None else None
        _fill(tensor)


def _damage_list(dice, items, others):
    at = dice.between(0, len(items))
    other = dice.pick(*others, None)
    return dice.pick([*items[:at], other, *items[at + 1 :]], [*items[:at], other, *items[at:]], items[:at], items[::-1])


def _damage_option(dice, options):
    key = dice.pick(*options)
    if key == "table":
        options.clear()
    elif isinstance(options[key], float):
        options[key] = float(dice.pick(*_SCALES))
    elif isinstance(options[key], bool):
        options[key] = not options[key]
    elif key in ("padding", "fused_activation_function", "mode", "output_type", "quantized_bias_type"):
        options[key] = dice.pick(2, 4, 5, 99, -1)
    elif isinstance(options[key], int | Writer):
        options[key] = dice.pick(*_NUMBERS)


def _damage_wiring(dice, graph):
    at, tensors = dice.between(0, len(graph.nodes) - 1), graph.tensors()
    operator, inputs, outputs, options = graph.nodes[at]
    what = dice.pick("operator", "inputs", "inputs", "outputs", *["option"] * 3 * bool(options), "ports", "order")
    if what == "operator":
        graph.nodes[at] = (dice.pick(*_OPERATORS), inputs, outputs, options if "table" in options else {})
    elif what == "inputs":
        graph.nodes[at] = (operator, _damage_list(dice, list(inputs), tensors), outputs, options)
    elif what == "outputs":
        graph.nodes[at] = (operator, inputs, _damage_list(dice, listed(outputs), tensors), options)
    elif what == "option":
        _damage_option(dice, options)
    elif what == "ports":
        side = dice.pick("inputs", "outputs")
        setattr(graph, side, list(filter(None, _damage_list(dice, list(getattr(graph, side)), tensors))))
    else:
        graph.nodes.insert(dice.between(0, at), graph.nodes[dice.between(at, len(graph.nodes) - 1)])


def _inconsistent(dice):
    net = _whole_model(dice)
    for _ in range(dice.pick(1, 1, 1, 2, 3)):
        inner = [value for node in net.nodes for value in node[3].values() if isinstance(value, Writer)]
        dice.pick(_damage_tensor, _damage_tensor, _damage_wiring)(dice, dice.pick(net, *inner))
    return net.serialize(net.outputs)


def _corrupt(dice):
    net = _whole_model(dice)
    content = np.frombuffer(net.serialize(net.outputs, [("key", None)] * dice.pick(0, 1)), np.uint8).copy()
    words = content[: content.size // 4 * 4].view("<i4")
    # Offsets, lengths and extents are small numbers, and weights seldom are.
    places = np.flatnonzero((words != 0) & (np.abs(words.astype(np.int64)) < 1 << 20))
    for _ in range(dice.pick(1, 1, 2, 8)):
        at = dice.rng.choice(places)
        words[at] = dice.pick(
            dice.pick(*_NUMBERS), words[at] ^ 1 << dice.between(0, 30), words[dice.rng.choice(places)]
        )
    at = dice.between(0, content.size)
    cut = content[:at], np.delete(content, at % content.size), np.where(np.arange(content.size) < at, content, 0)
    return dice.pick(*[content] * 9, *cut).tobytes()


def _huge(dice):
    """Whole in itself, with one extent or one constant that no board has room or time for."""
    net = MixedNet(dice.rng)
    net.format = dice.pick("int8", "int8", "float32")
    if dice.pick(True, True, False):
        net.outputs = net.grow(dice.between(1, 3))
        shape = list(net.inputs[0].shape)
        shape[dice.pick(0, 1, 1, 2)] = dice.pick(2**18, 2**20, 2**26 // int(np.prod(shape)))
        net.inputs[0].shape = tuple(shape)
        return net.serialize(net.outputs)
    x, shape = net.source(1, 1, 1, 1), (1, 2**13, 2**13, 1)
    made = net.moved("BROADCAST_TO", replace(x, data=[1]), [integers(shape)], shape)
    for _ in range(dice.pick(0, 1, 50)):
        made = dice.pick(lambda y: net.node("ADD", [y, y], replace(y)), lambda y: net.pool(y, size=(99, 99)))(made)
    return net.serialize([net.node("ADD", [x, made], replace(made))])


def _as_c_array(dice):
    net = _whole_model(dice)
    text = f"unsigned char model[] = {{{', '.join(map(hex, net.serialize(net.outputs)))}}};\n"
    at = dice.between(0, len(text))
    return (
        text[:at] + dice.pick("", "9" * 5000, "/*", "{" * 9999, "\0", "0x100,") + text[at + dice.pick(0, 9) :]
    ).encode()


def damaged_model(rng, folder):
    dice = nets.Net(rng)
    with np.errstate(all="ignore"):  # damaged values need not suit their type
        content = dice.pick(*[_inconsistent] * 28, *[_corrupt] * 10, _huge, _as_c_array)(dice)
    (folder / "m.tflite").write_bytes(content)
    command = dice.pick(["analyze"], ["analyze", "--html", "report.html"], *[["generate", "-o", "out"]] * 2)
    options = dice.pick([], [], ["--optimize", "ram"], ["--kernels", "cmsis-nn"])
    return [*command, "m.tflite", "--board", dice.pick("stm32f407", "stm32g0b1", "stm32h743", "qemu-m55"), *options]
