"""ONNX models for fuzz.py: damaged byte by byte, inconsistent in themselves, or asking for huge work."""

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

import nets
from arenac.readers.onnx.operators import EXPANDED, READINGS
from onnx_nets import NETS, onnx_model

_NUMBERS = (0, 0, 1, -1, -1, 2, 3, 7, -7, 255, 4096, 65536, 2**26, 2**31, 2**62, -(2**63))
_REALS = (0.0, -1.0, np.nan, np.inf, 1e-45, 1e-9, 1e9, 3e38)
_OPERATORS = sorted(name for name in (*READINGS, *EXPANDED, "NonZero", "EyeLike", "Det") if "." not in name)
_SCALE = "$float32[0.02], $uint8[120]"
_QUANTIZED = (
    "uint8[1,1,4,4] x",
    f"""a = QLinearConv(x, {_SCALE}, $uint8[9,200], {_SCALE}, {_SCALE}); b = DequantizeLinear(a, {_SCALE})
    c = Relu(b); d = QuantizeLinear(c, {_SCALE}); y = com.microsoft.QLinearAdd(d, {_SCALE}, a, {_SCALE}, {_SCALE})""",
)
_HUGE = (
    "a = ConstantOfShape($[8192,8192]); y = Add(x, a)",
    "a = Range($float32[0], $float32[1e15], $float32[1]); y = Add(x, a)",
    "a = Expand($1, $[1,1,2000,2000]); b = MaxPool<kernel_shape=[999,999]>(a); y = Add(x, b)",
    "a = Expand(x, $[30000,1,1]); y = GRU<hidden_size=1, clip=1.0>(a, $1x3x1, $1x3x1)",
    """y = Loop<body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c); w = Neg(v) }>
    (, $bool[1], x)""",
)


def _whole_model(dice):
    if dice.between(0, 5):
        return onnx_model(*NETS[dice.pick(*NETS)])
    model = onnx_model(*_QUANTIZED)
    model.graph.initializer[2].dims[:] = (2, 1, 1, 1)
    return model


def _damage_attribute(dice, node):
    each = node.attribute[dice.between(0, len(node.attribute) - 1)]
    if each.type == AttributeProto.INTS and each.ints:
        each.ints[dice.between(0, len(each.ints) - 1)] = dice.pick(*_NUMBERS)
        del each.ints[dice.pick(9, 9, 9, 1, 0) :]
    each.i, each.f = dice.pick(*_NUMBERS), dice.pick(*_REALS)
    each.s = dice.pick(each.s, b"", b"\xff", b"cubic", b"reverse")
    each.type = dice.pick(*[each.type] * 9, dice.between(0, 14))


def _damage_constant(dice, tensor):
    values = numpy_helper.to_array(tensor).copy()
    values.flat[dice.between(0, values.size - 1)] = np.array(dice.pick(*_NUMBERS, *_REALS)).astype(values.dtype)
    other_type = values.astype(dice.pick("int8", "int64", "float16", "float64", "bool"))
    changed = dice.pick(values, values, values, values.T, values[None], values.ravel()[:0], other_type)
    tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))


def _damage_storage(dice, tensor):
    what = dice.pick("type", "size", "outside")
    if what == "type":
        tensor.data_type = dice.between(0, 30)
    elif what == "size":
        tensor.dims.append(dice.pick(*_NUMBERS))
    else:
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=dice.pick("m.onnx", "m.onnx", "../absent", "", ".", "a\0"))
        tensor.external_data.add(key=dice.pick("offset", "length"), value=str(dice.pick(*_NUMBERS, "x")))


def _damage(dice, model):
    graph = model.graph
    node = graph.node[dice.between(0, len(graph.node) - 1)]
    names = ["", "absent", *(each.name for each in graph.initializer), *(n for each in graph.node for n in each.output)]
    tensor = graph.initializer[dice.between(0, len(graph.initializer) - 1)] if graph.initializer else None
    what = dice.pick(
        *["attribute", "constant", "operator"] * 3, "storage", "wiring", "wiring", "input", "opset", "more"
    )
    if what == "attribute" and node.attribute:
        _damage_attribute(dice, node)
    elif what == "constant" and tensor and tensor.raw_data:
        _damage_constant(dice, tensor)
    elif what == "storage" and tensor:
        _damage_storage(dice, tensor)
        return False
    elif what == "operator":
        node.op_type = dice.pick(*_OPERATORS)
        del node.attribute[dice.pick(0, 0, 9) :], node.input[dice.pick(1, 2, 9) :]
    elif what == "wiring":
        side, at = dice.pick(node.input, node.input, node.output), dice.between(0, 3)
        side[:] = [*side[:at], dice.pick(*names), *side[at + 1 :]]
    elif what == "input":
        declared = graph.input[0].type.tensor_type
        declared.shape.dim[dice.between(0, len(declared.shape.dim) - 1)].dim_value = dice.pick(*_NUMBERS)
        declared.elem_type = dice.pick(declared.elem_type, dice.between(0, 12))
    elif what == "opset":
        model.opset_import[0].version = dice.pick(dice.between(0, 30), *_NUMBERS)
    else:
        node.attribute.append(helper.make_attribute(dice.pick("axis", "group", "unheard_of"), dice.pick(*_NUMBERS)))
    return True


def _inconsistent(dice):
    model = _whole_model(dice)
    for _ in range(dice.pick(1, 1, 1, 2, 3)):
        if not _damage(dice, model):
            break
    return model.SerializeToString()


def _corrupt(dice):
    content = bytearray(_whole_model(dice).SerializeToString())
    for _ in range(dice.pick(1, 1, 3)):  # the nodes come before the weights
        content[dice.between(0, min(len(content) - 1, 600))] = dice.between(0, 255)
    return bytes(content[: dice.pick(None, None, None, dice.between(0, len(content)))])


def _huge(dice):
    return onnx_model("float[1] x", dice.pick(*_HUGE)).SerializeToString()


def damaged_onnx(rng, folder):
    dice = nets.Net(rng)
    with np.errstate(all="ignore"):  # damaged values need not suit their type
        (folder / "m.onnx").write_bytes(dice.pick(*[_inconsistent] * 22, *[_corrupt] * 7, _huge)(dice))
    command = dice.pick(["analyze"], ["generate", "-o", "out"])
    return [*command, "m.onnx", "--board", dice.pick("stm32f407", "stm32g0b1", "qemu-m55")]
