"""For the kernels that are a shared driver, which walks the slice, and a routine in C, which computes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from arenac.board import Core
from arenac.graph import Tensor
from arenac.kernels.interface import Call, Constant, Declaration
from arenac.support.c_literals import c_float

_WITHOUT_LONG_MULTIPLY, _WITHOUT_FPU = 3, 12


@dataclass(frozen=True)
class Work:
    """A routine of the runtime, and what it needs."""

    function: str
    """Without its prefix."""
    source: str
    cycles: float
    """For each element, on a Cortex-M4 with an FPU."""
    parameter_type: str | None = None
    parameters: Any = None
    """The value of that type. Without a type, a C expression for the pointer, if any."""
    tables: tuple[Constant, ...] = ()

    @property
    def label(self) -> str:
        return self.function.replace("_", "-")

    @property
    def parameter_field(self) -> dict[str, str]:
        pointer = "&parameters" if self.parameter_type else self.parameters
        return {"parameters": pointer} if pointer else {}

    def declared_before(self, call: Call) -> Call:
        if self.parameter_type is None:
            return call
        declaration = Declaration(f"static const {self.parameter_type}", "parameters", self.parameters)
        return replace(call, declarations=(declaration, *call.declarations))

    def cycles_on(self, core: Core, elements: int) -> int:
        """Cores without the DSP extension mostly lack a long multiplication too."""
        slower = _WITHOUT_LONG_MULTIPLY if core.is_arm and not core.dsp and self.cycles > 15 else 1
        if "float" in self.source:
            slower = 1 if core.fpu else _WITHOUT_FPU
        return int(self.cycles * slower * elements * core.timings.compiled)


def element_type(tensor: Tensor) -> str:
    return f"ARENAC_OF_{tensor.type.upper()}"


def float_bounds(low: float, high: float) -> Mapping[str, str]:
    return {"low": c_float(low), "high": c_float(high)}
