"""Reads what tf.signal exports on complex numbers. A complex tensor becomes floats with a last axis of 2."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from arenac.graph import Operator, Tensor, fourier
from arenac.graph.layer import Definition, Layer, UnsupportedError, broadcast
from arenac.graph.movement import Rearrange, Reshape, section, strided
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
    """(a, b) times (c, d) is (a, b) * (c, c) + (b, a) * (-d, d). Whole rows keep the loops long."""
    shape, name, head = spectrum.shape[:-1], node.output.name, (node.index, node.name)
    assert factor.data is not None
    if not factor.shape or broadcast([shape, factor.shape]) != shape or factor.data.nbytes != 8 * factor.size:
        raise UnsupportedError(f"a complex constant of {format_shape(factor.shape)} must suit {format_shape(shape)}")
    parts = factor.data.view(np.float32).reshape(*factor.shape, 2)
    parts = np.broadcast_to(parts, (*factor.shape[:-1], shape[-1], 2))
    rows, swapped, first, second, total = (_floats(name, (*shape[:-1], 2 * shape[-1])) for _ in range(5))
    straight, crossed = (
        Tensor(factor.name, values.shape, "float32", data=values)
        for each in (parts[..., [0, 0]], parts[..., [1, 1]] * np.array([-1, 1], np.float32))
        for values in [each.reshape(*factor.shape[:-1], -1)]
    )
    output, bounds = _pairs(name, shape), (-np.inf, np.inf)
    return (output,), [
        Reshape(*head, (spectrum,), rows),
        strided(node, rows, swapped, 1, [(rows.size // 2, 2), (2, -1)]),
        Arithmetic(*head, (rows, straight), first, Binary.MUL, bounds),
        Arithmetic(*head, (swapped, crossed), second, Binary.MUL, bounds),
        Arithmetic(*head, (first, second), total, Binary.ADD, bounds),
        Reshape(*head, (total,), output),
    ]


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
