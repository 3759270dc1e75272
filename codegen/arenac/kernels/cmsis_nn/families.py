"""Where each module of calls registers them."""

from functools import singledispatch

from arenac.board import Core
from arenac.kernels.interface import Kernel
from arenac.ops import Operator


@singledispatch
def kernel(op: Operator, core: Core) -> Kernel | None:
    """None if the library has no call that gives the reference's bits."""
    return None
