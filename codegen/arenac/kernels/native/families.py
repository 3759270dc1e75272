"""Where each family's module registers its kernels."""

from dataclasses import dataclass
from functools import singledispatch

from arenac.asm import InstructionSet
from arenac.board import Core
from arenac.graph import Operator
from arenac.kernels.interface import Kernel
from arenac.kernels.native.jobs import Style
from arenac.kernels.views import Layouts

_SHARE_OF_LONGEST_LOOP = {"flash": 0, "balanced": 0.512, "speed": 1}
_SHORTEST_LOOP_BYTES = 128


@dataclass(frozen=True)
class Request:
    core: Core
    layouts: Layouts
    """Strides of the operands that are part of a larger tensor."""
    goal: str
    call_rows: tuple[int, ...] = ()
    """A family may also offer kernels that are made for calls of so many rows."""

    @property
    def style(self) -> Style:
        core = self.core
        isa = InstructionSet.HELIUM if core.helium else InstructionSet.DSP if core.dsp else InstructionSet.THUMB
        share = _SHARE_OF_LONGEST_LOOP[self.goal]
        if self.goal == "balanced" and isa is InstructionSet.DSP and core.timings.width == 1:
            share = 0.9  # here each round of a loop costs several cycles
        loop_bytes = max(_SHORTEST_LOOP_BYTES, int(share * core.timings.loop_bytes))
        return Style(isa, core.timings, loop_bytes, spends=self.goal == "speed")


@singledispatch
def kernels(op: Operator, request: Request) -> list[Kernel]:
    """Lists the kernels that can compute `op`. There may be none for strided operands."""
    raise NotImplementedError(op.name)
