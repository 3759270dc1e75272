"""Offers the kernels that can compute a layer. The search above the stages picks among them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from arenac.board import Core
from arenac.graph import Operator
from arenac.graph.accumulation import Rounding
from arenac.graph.convolution import Dense
from arenac.kernels import cmsis_nn, native
from arenac.kernels.cmsis_nn.library import Library
from arenac.kernels.interface import Call, Kernel
from arenac.kernels.native.summing import summing_kernel
from arenac.kernels.views import Layouts
from arenac.support.schema import Strict, with_dashes


class KernelSettings(Strict):
    """Which back end computes the layers."""

    kernels: Annotated[Literal["native", "cmsis-nn"], with_dashes] | None = Field(
        None, description="native, or cmsis-nn to call Arm's library (default: native without --cmsis-nn)"
    )
    cmsis_nn: Path | None = Field(None, description="your copy of CMSIS-NN, 4.0.0 or later, to build with")

    @property
    def uses_cmsis_nn(self) -> bool:
        return self.kernels == "cmsis-nn" or (self.kernels is None and self.cmsis_nn is not None)


@dataclass(frozen=True)
class Target:
    core: Core
    use_cmsis_nn: bool = False
    library: Library | None = None
    """The user's copy of CMSIS-NN. Without one, any release from 4.0.0 on is assumed."""
    goal: Literal["flash", "balanced", "speed"] = "balanced"


def candidates(
    op: Operator, target: Target, layouts: Layouts | None = None, call_rows: tuple[int, ...] = ()
) -> list[Kernel]:
    """Fastest first. The list is empty only if no kernel can use the layouts."""
    layouts = {tensor: layouts[tensor] for tensor in (*op.inputs, op.output) if layouts and tensor in layouts}
    rounds_once = isinstance(op, Dense) and getattr(op.arithmetic, "rounding", None) is Rounding.ONCE
    if target.use_cmsis_nn and not layouts and not rounds_once:
        kernel = cmsis_nn.kernel(op, target.core)
        while kernel and not _can_make(kernel.call, target):
            kernel = kernel.otherwise
        if kernel:
            return [kernel]
    return sorted(
        native.kernels(op, native.Request(target.core, layouts, target.goal, call_rows)),
        key=lambda kernel: kernel.cycles,
    )


def _can_make(call: Call, target: Target) -> bool:
    if target.library is None:
        return not call.since
    return target.library.revision >= call.since and target.library.is_usable(call.function, target.core.helium)


def summing_candidate(usual: Kernel, target: Target, row_bytes: int) -> Kernel | None:
    """For a layer that reduces all rows to one: a kernel that takes them as they come. The library has none."""
    return None if usual.is_library_call else summing_kernel(usual.op, target.core, row_bytes)
