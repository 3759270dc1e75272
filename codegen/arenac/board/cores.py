"""What each processor core offers to kernels. Code asks for these properties, and never compares a core's name."""

from dataclasses import dataclass

from arenac.board.timings import CORTEX_M0, CORTEX_M4, CORTEX_M7, INSTRUCTION_COUNT, Timings


@dataclass(frozen=True)
class Core:
    name: str
    timings: Timings
    is_arm: bool = True
    dsp: bool = False
    """It has Armv7E-M's dual 16-bit multiplies, and loads unaligned words."""
    fpu: bool = False
    helium: bool = False
    armv8m: bool = False
    """Its MPU regions have a base and a limit, and must not overlap."""
    has_priority_mask: bool = True
    """It has BASEPRI, with which a kernel leaves the most urgent interrupts unmasked."""


CORES = {
    core.name: core
    for core in (
        Core("host", INSTRUCTION_COUNT, is_arm=False, fpu=True),
        Core("cortex-m0", CORTEX_M0, has_priority_mask=False),
        Core("cortex-m0plus", CORTEX_M0, has_priority_mask=False),
        Core("cortex-m3", CORTEX_M4),
        Core("cortex-m4", CORTEX_M4, dsp=True, fpu=True),
        Core("cortex-m7", CORTEX_M7, dsp=True, fpu=True),
        Core("cortex-m33", CORTEX_M4, dsp=True, fpu=True, armv8m=True),
        Core("cortex-m55", INSTRUCTION_COUNT, dsp=True, fpu=True, helium=True, armv8m=True),
    )
}
