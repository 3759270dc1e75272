"""Reads what tf.signal exports on complex numbers. A complex tensor becomes floats with a last axis of 2."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from arenac.graph import Operator, Tensor, fourier
from arenac.graph.layer import Definition, Layer, UnsupportedError, broadcast
from arenac.graph.movement import Rearrange, Reshape, joined, section, strided
from arenac.graph.plain import Arithmetic, Binary
from arenac.graph.tensor import FLOAT, Shape
from arenac.readers.layers import Built, build_layer
from arenac.readers.tflite.movement import MOVEMENTS
from arenac.readers.tflite.nodes import CUSTOM, Node
from arenac.readers.tflite.readings import Reading, integers, known_integers
from arenac.support.units import format_shape

COMPLEX = "complex64"
_MOVES = {
    **{name: name for name in ("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "SLICE", "STRIDED_SLICE", "TRANSPOSE", "SHAPE")},
    f"{CUSTOM}'FlexStridedSlice'": "STRIDED_SLICE",
    f"{CUSTOM}'FlexTranspose'": "TRANSPOSE",
}
"""The converter has only Flex operators for some moves of complex numbers."""
_FLEX_MASK = re.compile(rb"\n.([a-z_]+_mask)\x12.\x18([\x80-\xff]{0,9}[\x00-\x7f])", re.DOTALL)
"""An attribute of a serialised NodeDef: its name, and its integer with 7 bits in each byte."""


class _Pairs(Tensor):
    """Stands for a complex tensor."""


def _pairs(name: str, shape: Shape) -> Tensor:
    return _Pairs(name, (*shape, 2), "float32")


def _floats(name: str, shape: Shape) -> Tensor:
    return Tensor(name, shape, "float32")


def with_spectra(node: Node) -> Node:
    """Only a refused layer or the model's input leaves a complex operand, and either has its own refusal."""
    computed = (each for each in node.inputs if each and each.type == COMPLEX and each.data is None)
    new = {each: _pairs(each.name, each.shape) for each in computed}
    return replace(node, inputs=tuple(each and new.get(each, each) for each in node.inputs)) if new else node


def has_spectra(node: Node) -> bool:
    return any(isinstance(tensor, _Pairs) for tensor in node.inputs)


def read_on_spectra(node: Node) -> Built:
    """For any operator but those in SPECTRA."""
    if len(node.outputs) == 1 and node.name in _MOVES and isinstance(node.inputs[0], _Pairs):
        return _moved(node)
    if len(node.outputs) == 1 and node.name == "MUL" and len(node.inputs) == 2:
        spectrum, factor = sorted(node.inputs, key=lambda each: not isinstance(each, _Pairs))
        if spectrum and factor and factor.type == COMPLEX and factor.data is not None:
            return _multiplied(node, spectrum, factor)
    raise UnsupportedError(
        "complex64 can only be reshaped, sliced, transposed or multiplied by a constant. "
        "Take its magnitude, or its real and imaginary parts, first"
    )


def _moved(node: Node) -> Built:
    """Reads the move for elements of 8 bytes, and then moves two floats for each."""
    source, name, is_move = node.input(0), _MOVES[node.name], node.name != "SHAPE"
    masks = {
        key.decode(): sum((byte & 127) << 7 * place for place, byte in enumerate(digits))
        for key, digits in _FLEX_MASK.findall(node.custom_options)
    }
    wide = replace(
        node,
        name=name,
        inputs=(Tensor(source.name, source.shape[:-1], "int64"), *node.inputs[1:]),
        outputs=(Tensor(node.output.name, node.output.shape, "int64"),) if is_move else node.outputs,
        options={**node.options, **masks},
    )
    outputs, operators = MOVEMENTS[name].read(wide)
    if not is_move:
        return outputs, operators
    move, output = operators[0], _pairs(node.output.name, outputs[0].shape)
    if not isinstance(move, Rearrange):
        return (output,), [Reshape(node.index, name, (source,), output)]
    axes = [(extent, 2 * stride) for extent, stride in zip(move.extents, move.strides, strict=True)]
    return (output,), [strided(wide, source, output, 2 * move.offset, [*axes, (2, 1)])]


def _multiplied(node: Node, spectrum: Tensor, factor: Tensor) -> Built:
    """(a, b) times (c, d) is (ac - bd, ad + bc)."""
    shape, name, head = spectrum.shape[:-1], node.output.name, (node.index, node.name)
    assert factor.data is not None
    if broadcast([shape, factor.shape]) != shape or factor.data.nbytes != 8 * factor.size:
        raise UnsupportedError(f"a complex constant of {format_shape(factor.shape)} must suit {format_shape(shape)}")
    operators: list[Operator] = []

    def added(op: Operator) -> Tensor:
        operators.append(op)
        return op.output

    def combined(function: Binary, *operands: Tensor) -> Tensor:
        return added(Arithmetic(*head, operands, _floats(name, shape), function, (-np.inf, np.inf)))

    a, b = (added(section(node, spectrum, _floats(name, shape), len(shape), range(at, at + 1))) for at in range(2))
    c, d = (
        Tensor(factor.name, factor.shape, "float32", data=part.reshape(factor.shape).copy())
        for part in factor.data.view(np.float32).reshape(-1, 2).T
    )
    parts = (
        combined(Binary.SUB, combined(Binary.MUL, a, c), combined(Binary.MUL, b, d)),
        combined(Binary.ADD, combined(Binary.MUL, a, d), combined(Binary.MUL, b, c)),
    )
    columns = [added(Reshape(*head, (part,), _floats(name, (*shape, 1)))) for part in parts]
    return (added(joined(node, columns, _pairs(name, shape), len(shape))),), operators


def _to_complex(node: Node) -> str | None:
    """It must take float32, and give complex64"""
    types = node.input(0).type, node.output.type
    return None if types == ("float32", COMPLEX) and not has_spectra(node) else " to ".join(types)


def _by_rows(node: Node) -> str | None:
    """It must transform single rows, as tf.signal.stft and tf.signal.rfft do"""
    shape, lengths = node.input(0).shape, node.input(1).data
    if lengths is None or (shape[-2:-1] == (1,) and lengths.size == 2 and lengths.flat[0] == 1):
        return None
    return f"an input of {format_shape(shape)}, and lengths of {lengths.ravel()[:4].tolist()}"


def _from_spectrum(node: Node) -> str | None:
    """The input must come from RFFT2D, and the output be float32"""
    source = node.input(0)
    if not isinstance(source, _Pairs):
        return f"{source.name!r}, of {source.type}"
    return None if node.output.type == "float32" else node.output.type


def _bins_shape(node: Node, length: int) -> Shape:
    return (*node.input(0).shape[:-1], length // 2 + 1)


def _transform(node: Node, length: int) -> list[Operator]:
    layer = Layer(node.index, node.name, node.inputs[:1], (_floats(node.output.name, ()),))
    (rows,), operators = build_layer(layer, [fourier.REAL_FFT], lambda: (length,))
    return [*operators, Reshape(node.index, node.name, (rows,), _pairs(rows.name, node.output.shape))]


class _ToSpectrum(Reading):
    """The last operator's output stands for the layer's."""

    def read(self, node: Node) -> Built:
        _, operators = super().read(node)
        return (operators[-1].output,), operators


def _part(position: int, node: Node) -> Operator:
    return section(node, node.input(0), node.output, len(node.output.shape), range(position, position + 1))


_TO_REAL = replace(fourier.MAGNITUDE, rules=(_from_spectrum,), types=(COMPLEX,))
SPECTRA: dict[str, Reading] = {
    "RFFT2D": _ToSpectrum(
        [Definition(_transform, (_to_complex, _by_rows), FLOAT, _bins_shape, inputs=2)],
        lambda node: (integers(node, 1)[1],),
        (known_integers(),),
    ),
    "COMPLEX_ABS": Reading([_TO_REAL]),
    "REAL": Reading([replace(_TO_REAL, build=partial(_part, 0))]),
    "IMAG": Reading([replace(_TO_REAL, build=partial(_part, 1))]),
}
