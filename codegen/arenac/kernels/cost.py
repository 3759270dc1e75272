"""Estimates the flash that code takes, and the cycles between kernels.

The figures are rough, and meant for gcc at -O2 on Armv7E-M.
"""

from collections.abc import Sequence

from arenac.graph import Model
from arenac.graph.camera import Picture
from arenac.graph.convert import Dequantize
from arenac.graph.convolution import WeightedSum
from arenac.graph.movement import Copy, Crop, Reshape
from arenac.kernels.interface import Kernel

_BASE = 200
_DRIVERS = 3000
_PER_LAYER = 260
_PER_SOURCE = 900
_LIBRARY = {"arm_convolve_wrapper_s8": 7000, "arm_depthwise_conv_wrapper_s8": 6000}
_OTHER_LIBRARY_CALL = 2500


def stack_bytes(calls_library: bool, model: Model) -> int:
    """Above the most that net_run() was seen to take in a Debug build, with the library optimised. Nothing recurses."""
    computing = (op for op in model.nodes if not isinstance(op, Copy | Crop | Picture | Dequantize | Reshape))
    is_int8 = all(
        isinstance(op, WeightedSum) and op.is_plain_int8 if op.macs else op.output.item_size == 1 for op in computing
    )
    return 768 if is_int8 and not calls_library else 1024


def code_bytes(kernels: Sequence[Kernel], has_drivers: bool) -> int:
    routines = {routine for kernel in kernels for _, routine in kernel.routines}
    sources = {source for kernel in kernels for source in kernel.sources}
    library_calls = {kernel.call.function for kernel in kernels if kernel.is_library_call}
    return (
        _BASE
        + _DRIVERS * has_drivers
        + _PER_LAYER * len(kernels)
        + _PER_SOURCE * len(sources)
        + sum(routine.estimated_bytes for routine in routines)
        + sum(_LIBRARY.get(function, _OTHER_LIBRARY_CALL) for function in library_calls)
    )


def call_cycles(kernel: Kernel) -> int:
    """What each call costs before its first pixel."""
    return 250 if kernel.is_library_call else 110


def shift_cycles(size: float) -> float:
    return 40 + size
