"""Reads TFLite Micro's compressed constants: indices of 1 to 7 bits into a table of values for each channel."""

import numpy as np

from arenac.graph import Array, Operator, Tensor
from arenac.graph.layer import Definition, UnsupportedError
from arenac.graph.movement import Known
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading

_HEADER_BYTES = 16
_METHOD, _VERSION, _BITS, _TABLE_LENGTH = 0, 4, 5, 6
_BY_TABLE = (0, 1)
"""Its method and its version."""


def _pairs(node: Node) -> str | None:
    """Each output needs two constants of uint8: the indices, and a header with the tables"""
    are_bytes = all(each and each.type == "uint8" and each.data is not None for each in node.inputs)
    return None if are_bytes and len(node.inputs) == 2 * len(node.outputs) else "other inputs"


def _by_table(node: Node) -> str | None:
    """The compression must be by look-up table, not by pruning or Huffman codes"""
    headers = (each.data.ravel() for each in node.inputs[1::2] if each and each.data is not None)
    odd = [each for each in headers if len(each) < _HEADER_BYTES or (each[_METHOD], each[_VERSION]) != _BY_TABLE]
    return "another method" if odd else None


def _decoded(stream: Array, header: Array, output: Tensor) -> Array:
    bits, length, scaling = int(header[_BITS]) & 7, int(header[_TABLE_LENGTH]), output.quantization
    channels, stored = len(scaling.scales) if scaling else 1, header[_HEADER_BYTES:]
    by_last_axis = scaling is not None and channels > 1 and scaling.axis == len(output.shape) - 1
    if output.type == "int4" or not bits or 8 * len(stream) < bits * output.size or output.size % channels:
        raise UnsupportedError(f"its indices do not suit {output.name!r}: the file is damaged")
    digits = np.unpackbits(stream, count=bits * output.size).reshape(-1, bits)
    indices = np.packbits(digits, 1).ravel() >> 8 - bits
    indices = indices.reshape(-1, channels).T if by_last_axis else indices.reshape(channels, -1)
    if len(stored) < (table_bytes := channels * length * output.item_size) or indices.max(initial=0) >= length:
        raise UnsupportedError(f"the tables of {output.name!r} are too short: the file is damaged")
    values = np.take_along_axis(stored[:table_bytes].copy().view(output.dtype).reshape(channels, length), indices, 1)
    return (values.T if by_last_axis else values).reshape(output.shape)


def _decode(node: Node) -> list[Operator]:
    return [
        Known(
            node.index,
            node.name,
            (node.input(2 * at),),
            output,
            _decoded(node.constant(2 * at).ravel(), node.constant(2 * at + 1).ravel(), output),
        )
        for at, output in enumerate(node.outputs)
    ]


DECODE = Reading(
    [Definition(_decode, (_pairs, _by_table), shape=lambda node: [each.shape for each in node.outputs], inputs=2)]
)
