"""What both back ends tell the planner and the emitter about a layer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from arenac.asm import Routine
from arenac.graph import Array, Operator
from arenac.kernels.views import Operand, Slice
from arenac.support.units import divide_up


@dataclass(frozen=True, eq=False)
class Constant:
    """An array in flash."""

    name: str
    data: Array


@dataclass(frozen=True)
class Declaration:
    type: str
    name: str
    value: Any
    """An int, a C expression, or a mapping or list of such values."""


@dataclass(frozen=True)
class Call:
    """The body of a layer's C function.

    Expressions may use the function's operands by name (`input`, or `first` and `second`, or `input_0`, `input_1` and
    so on; `output`; `weights`; `scratch`; `state_0` and so on; `slice`), and
    write $name for one of the kernel's tables or routines.
    """

    header: str
    declarations: tuple[Declaration, ...]
    function: str
    arguments: tuple[str, ...]
    success: str | None = None
    """What the function returns when it succeeds, if it can fail."""
    since: tuple[int, ...] = ()
    """The revision of CMSIS-NN's header from which it holds, if 4.0.0 is too old. It then needs a named copy."""


@dataclass(frozen=True, eq=False)
class Kernel:
    op: Operator
    label: str
    call: Call
    inputs: tuple[Operand, ...]
    output: Operand
    cycles: int
    """An estimate, fitted to benchmarks/speed.py. With Helium, it counts an instruction as one."""
    sources: tuple[str, ...] = ()
    """The files of runtime_c/kernels that it needs. A library call needs none."""
    weights: Constant | None = None
    """What it reads through its `weights` pointer, in the order of the output channels."""
    tables: tuple[Constant, ...] = ()
    routines: tuple[tuple[str, Routine], ...] = ()
    scratch: int = 0
    channel_step: int | None = None
    """Channel slices start at multiples of this. None if it computes all channels at once."""
    in_place: bool = False
    """The output may be an input of the same size."""
    overread: int = 0
    """Bytes that it may load, and ignore, past the end of an input."""
    otherwise: "Kernel | None" = None
    """The library call to make if the user's copy cannot make this one."""
    rows: int | None = None
    """If its scratch and cycles suit calls of this many rows, rather than one for the whole layer."""
    summed_rows: int = 0
    """If not 0, slices count this many rows of the input, in order. Scratch keeps the sums from one call to the
    next, and the last call writes the output."""
    pixels_per_sweep: float = 1
    """It reads all of a slice's weights again for every so many pixels."""

    @property
    def is_library_call(self) -> bool:
        return not self.sources

    @property
    def constants(self) -> tuple[Constant, ...]:
        return self.tables if self.weights is None else (self.weights, *self.tables)

    @property
    def height(self) -> int:
        """The rows that slices divide."""
        return self.summed_rows or self.output.view.height

    def whole(self, batch: int = 0) -> Slice:
        return Slice(batch, 0, self.height, 0, self.output.view.channels)

    def cycles_of(self, piece: Slice) -> float:
        whole = self.output.batches * self.height * self.output.view.channels
        return self.cycles * piece.rows * piece.channels / whole

    def weight_sweeps(self, piece: Slice) -> int:
        return math.ceil(piece.rows * self.output.view.width / self.pixels_per_sweep) if self.op.macs else 1

    def weight_bytes(self, piece: Slice) -> range:
        assert self.weights is not None
        step = self.channel_step or self.output.view.channels
        per_step = self.weights.data.nbytes // divide_up(self.output.view.channels, step)
        end = divide_up(piece.first_channel + piece.channels, step)
        return range(piece.first_channel // step * per_step, end * per_step)


def native_call(kind: str, header: str, layer: Mapping[str, Any], *arguments: str) -> Call:
    """A call of the runtime's arenac_<kind>() with its arenac_<kind>_layer."""
    declaration = Declaration(f"static const arenac_{kind}_layer", "layer", layer)
    return Call(header, (declaration,), f"arenac_{kind}", ("&layer", *arguments))
