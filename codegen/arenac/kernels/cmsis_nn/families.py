"""Where each module of calls registers them."""

from functools import singledispatch

from arenac.board import Core
from arenac.graph import Operator
from arenac.kernels.interface import Kernel


@singledispatch
def kernel(op: Operator, core: Core) -> Kernel | None:
    """None if the library has no call that gives the reference's bits."""
    return None
