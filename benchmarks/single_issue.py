"""Prices instructions on a Cortex-M4 or M0+ without wait states, as the core's Technical Reference Manual says.

On the M4, a load right after a load takes one cycle instead of two, unless it needs that load's result as its address,
or that load wrote its base back.
"""

import re
from functools import cache

import capstone

REFILL = {"cortex-m4": 2, "cortex-m0plus": 1}
"""Further cycles for a branch that is taken."""
_SLOW = {"[su]div": 7, "vdiv|vsqrt": 14, "vfn?m[as]|vn?ml[as]": 3}
_DECODER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


@cache
def block_cycles(code, core):
    cycles, pipelines_after = 0, None
    for _, _, name, operands in _DECODER.disasm_lite(code, 0):
        loaded = None
        if "{" in operands:
            cycles += 1 + (1 + operands[operands.index("{") :].count(",")) * (2 if "{d" in operands else 1)
        elif name.startswith(("ldrd", "strd")):
            cycles += 3
        elif name.startswith(("ldr", "str", "vldr", "vstr")):
            target, _, address = operands.partition(",")
            follows = pipelines_after is not None and pipelines_after not in re.findall(r"\w+", address)
            is_load = "ldr" in name
            # A store with a constant offset goes into the write buffer at once.
            is_buffered = not is_load and not re.search(r"\[\w+, [a-z]", address)
            cycles += 1 if core == "cortex-m4" and (follows or is_buffered) else 2
            loaded = target if is_load and "!" not in address and "], " not in address else None
        else:
            cycles += next((price for pattern, price in _SLOW.items() if re.match(pattern, name)), 1)
        pipelines_after = loaded
    return cycles
