"""The routines in C, for a processor without assembly: what they cost, and the order of weights that suits them."""

from arenac.kernels.native.jobs import CopyJob, Filtering, FilterJob, Multiplication, MultiplyJob, PoolJob, Style
from arenac.kernels.native.packing import Order, Packing, Scaling
from arenac.support.units import round_up

_CYCLES_PER_PRODUCT = 7
_CYCLES_PER_OUTPUT = 60


def multiplications(job: MultiplyJob, style: Style) -> list[Multiplication]:
    cycles = job.channels * (_CYCLES_PER_PRODUCT * job.depth + _CYCLES_PER_OUTPUT)
    return [Multiplication(Packing(Order.PLAIN, 1, round_up(job.depth, 4)), cycles, cycles)]


def filtering(job: FilterJob, style: Style) -> Filtering:
    cycles = job.input_channels * job.multiplier * (2 * _CYCLES_PER_PRODUCT * job.taps + _CYCLES_PER_OUTPUT)
    return Filtering(Packing(Order.PLAIN, 4), cycles)


def copy(job: CopyJob, style: Style) -> None:
    return None


def addition(scaling: Scaling, style: Style) -> None:
    return None


def pooling(job: PoolJob, style: Style) -> None:
    return None
