"""Where each family's module registers its kernels."""

from dataclasses import dataclass
from functools import singledispatch

from arenac.board import Core
from arenac.kernels.interface import Kernel
from arenac.kernels.native.jobs import Style
from arenac.kernels.views import Layouts
from arenac.ops import Operator

_LOOP_BYTES = {"flash": 128, "balanced": 512, "speed": 1000}
"""How far inner loops are unrolled. Flash accelerators and instruction caches hold about 1 KB."""


@dataclass(frozen=True)
class Request:
    core: Core
    layouts: Layouts
    """Of the operands that are not dense."""
    goal: str
    call_rows: tuple[int, ...] = ()
    """A family may also offer kernels that are made for calls of so many rows."""

    @property
    def style(self) -> Style:
        return Style(_LOOP_BYTES[self.goal], spends=self.goal == "speed", loads_pairs=self.core.name == "cortex-m7")


@singledispatch
def kernels(op: Operator, request: Request) -> list[Kernel]:
    """Empty if the layer's kernels need dense tensors, and the request has other layouts."""
    raise NotImplementedError(op.name)
