"""How a convolution multiplies, for each number type: its routines, its packed weights, and its portable twin."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from arenac.graph import Array
from arenac.graph.accumulation import FloatArithmetic
from arenac.graph.convolution import Convolution
from arenac.kernels.native import common, floats, portable
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import Multiplication, MultiplyJob
from arenac.kernels.native.packing import RECORD_BYTES, Filters, Packing, pack_matrix, prepare, prepare_int16
from arenac.support.units import divide_up, round_up

_WORTH_PACKING = 512
"""Fewer weights would save less flash than the code that expands them takes."""
_EXPAND = "arenac_expand.c"
_TWIN_CYCLES_PER_FLOAT = {True: 4, False: 190}


@dataclass(frozen=True)
class Expansion:
    """Weights that stay narrow in flash. A few blocks at a time are expanded into scratch."""

    kind: str
    """What follows `arenac_expand_` in the name of its routine."""
    source: str
    cycles: float
    """For each weight."""
    values: Array | None = None
    """What each index stands for."""


class Products(ABC):
    twin: str
    sources: tuple[str, ...]
    expansion: Expansion | None = None

    @abstractmethod
    def multiplications(self, step: int, chunk: int, output_stride: int) -> Iterable[Multiplication]:
        """Those in assembly."""

    @abstractmethod
    def in_c(self, step: int, chunk: int, output_stride: int) -> Multiplication: ...

    @abstractmethod
    def blocks(self, packing: Packing) -> Array:
        """The words that the routines read, by block."""

    def narrow_blocks(self, packing: Packing) -> Array:
        """What flash holds of them."""
        return self.blocks(packing)

    @abstractmethod
    def record_words(self, packing: Packing) -> int:
        """At the end of a block."""

    def fields(self, packing: Packing) -> dict[str, Any]:
        return {}


def products_of(op: Convolution, request: Request, may_expand: bool = True) -> Products | None:
    """None for a layer that only the general kernel can compute."""
    if op.groups > 1 or len(op.inputs) > 1 or op.weight_zero_point:
        return None
    is_packed = may_expand and op.weights.size >= _WORTH_PACKING
    if op.input.type == "float32":
        return _FloatProducts(op, request, is_packed)
    is_packed &= request.goal != "speed" and op.channels >= 4  # else most of what is expanded would be padding
    if op.input.type == "int8" and (op.is_plain_int8 or op.output.type == "int16"):
        return _IntegerProducts(op, prepare(op), request, is_packed)
    filters = prepare_int16(op) if op.input.type == "int16" and request.core.dsp else None
    return _IntegerProducts(op, filters, request, is_packed) if filters else None


class _IntegerProducts(Products):
    def __init__(self, op: Convolution, filters: Filters, request: Request, is_packed: bool) -> None:
        core, is_wide = request.core, op.input.type == "int16"
        self._filters, self._style, self._depth = filters, request.style, filters.weights[0].size
        self.twin = "arenac_multiply_shorts" if is_wide else "arenac_multiply"
        self.sources = ("arenac_weighted.c", *["arenac_conv_int16.c"] * is_wide)
        has_routines = op.output.type == "int8" or (core.dsp and (is_wide or op.is_plain_int8))
        self._generators = common.generators(core) if has_routines else portable
        if is_packed and (core.dsp or not core.is_arm) and (values := _few_values(filters.weights)) is not None:
            self._filters = replace(filters, stays_unmerged=True)
            is_int4 = values.min() >= -8 and values.max() < 8
            self._values = np.arange(-8, 8, dtype=np.int8) if is_int4 else values
            self.expansion = Expansion("int4", _EXPAND, 1.8) if is_int4 else Expansion("indices", _EXPAND, 4.5, values)

    def _job(self, step: int, chunk: int, output_stride: int) -> MultiplyJob:
        return MultiplyJob(self._filters, self._depth, step, chunk, output_stride)

    def multiplications(self, step: int, chunk: int, output_stride: int) -> Iterable[Multiplication]:
        found = self._generators.multiplications(self._job(step, chunk, output_stride), self._style)
        return [] if self._generators is portable else found

    def in_c(self, step: int, chunk: int, output_stride: int) -> Multiplication:
        return portable.multiplications(self._job(step, chunk, output_stride), self._style)[0]

    def blocks(self, packing: Packing) -> Array:
        return pack_matrix(self._filters, packing).reshape(
            divide_up(len(self._filters.weights), packing.block_channels), -1
        )

    def narrow_blocks(self, packing: Packing) -> Array:
        """Eight indices make a word: four in its lower nibbles, and the next four in the upper ones."""
        blocks, records = self.blocks(packing), self.record_words(packing)
        if self.expansion is None:
            return blocks
        index_of = np.zeros(256, np.uint8)
        index_of[self._values.view(np.uint8)] = np.arange(len(self._values))
        indices = index_of[np.ascontiguousarray(blocks[:, :-records]).view(np.uint8)]
        indices = np.pad(indices, [(0, 0), (0, -indices.shape[1] % 8)])
        fours = indices.view("<u4")
        return np.hstack([fours[:, ::2] | fours[:, 1::2] << 4, blocks[:, -records:]])

    def record_words(self, packing: Packing) -> int:
        return packing.block_channels * RECORD_BYTES // 4

    def fields(self, packing: Packing) -> dict[str, Any]:
        return {"packing": packing.fields(self._filters.scaling)}


def _few_values(weights: Array) -> Array | None:
    """The values that occur, with the 0 that pads, if there are at most 16."""
    present = np.zeros(256, bool)
    present[weights.view(np.uint8)] = present[0] = True
    return np.flatnonzero(present).astype(np.uint8).view(np.int8) if present.sum() <= 16 else None


class _FloatProducts(Products):
    twin, sources = "arenac_multiply_reals", ("arenac_conv_float.c",)

    def __init__(self, op: Convolution, request: Request, is_packed: bool) -> None:
        assert isinstance(op.arithmetic, FloatArithmetic)
        self._op, self._core, self._style, self._arithmetic = op, request.core, request.style, op.arithmetic
        weights = op.weights.reshape(op.channels, op.window.y.size, op.window.x.size, -1)
        self._rows = weights.swapaxes(1, 2).reshape(op.channels, -1)
        if is_packed and op.arithmetic.scales is not None:
            self.expansion = Expansion("bytes", "arenac_expand_float.c", 6)
        elif is_packed and request.goal != "speed" and are_halves(op.weights):
            self.expansion = Expansion("halves", "arenac_expand_float.c", 5)

    def multiplications(self, step: int, chunk: int, output_stride: int) -> Iterable[Multiplication]:
        clamps = bool(np.isfinite([self._arithmetic.low, self._arithmetic.high]).any())
        job = floats.FloatJob(self._rows.shape[1], self._op.channels, step, chunk, output_stride, clamps)
        return floats.float_multiplications(job, self._style) if self._core.fpu and self._core.dsp else []

    def in_c(self, step: int, chunk: int, output_stride: int) -> Multiplication:
        each = _TWIN_CYCLES_PER_FLOAT[self._core.fpu] * (self._rows.shape[1] + 4)
        return Multiplication(floats.PACKING, each * round_up(self._op.channels, 4))

    def record_words(self, packing: Packing) -> int:
        return floats.RECORD_WORDS

    @cached_property
    def _records(self) -> Array:
        return floats.float_records(self._op.bias, self._arithmetic.low, self._arithmetic.high)

    def blocks(self, packing: Packing) -> Array:
        scales = self._arithmetic.scales
        rows = self._rows if scales is None else self._rows * scales[:, None]
        return np.hstack([floats.by_blocks(rows).astype("<f4", order="C").view("<u4"), self._records])

    def narrow_blocks(self, packing: Packing) -> Array:
        """Bytes follow their channels' scales."""
        scales, factors = self._arithmetic.scales, np.ascontiguousarray(floats.by_blocks(self._rows))
        if self.expansion is None:
            return self.blocks(packing)
        parts = (
            [factors.astype("<f2")] if scales is None else [floats.by_blocks(scales[:, None]).astype("<f4"), factors]
        )
        return np.hstack([*(np.ascontiguousarray(part).view("<u4") for part in parts), self._records])


def are_halves(weights: Array) -> bool:
    if weights.dtype != np.float32 or weights.size < _WORTH_PACKING or not np.abs(weights).max() <= 65504:
        return False
    return bool(np.array_equal(weights.astype(np.float16), weights))
