"""Chooses the inner loops that run from a memory for code, such as an ITCM."""

from collections.abc import Sequence

from arenac.asm import Routine
from arenac.board import Board
from arenac.kernels import Kernel
from arenac.plan.rules import Rules
from arenac.support.errors import OptionError

_LONGEST_INSTRUCTION = 4


def routine_bytes(routine: Routine) -> int:
    """An upper bound."""
    return _LONGEST_INSTRUCTION * len(routine.lines)


def place_code(kernels: Sequence[Kernel], board: Board, rules: Rules) -> dict[Routine, str]:
    """The layers with the most cycles go first, until the memory is full."""
    room = {name: memory.available for name, memory in board.memories.items() if memory.kind == "code"}
    homes: dict[Routine, str] = {}
    for kernel in sorted(kernels, key=lambda kernel: -kernel.cycles):
        pin = rules.pin("code", [kernel.op.index], room)
        for _, routine in kernel.routines:
            if pin and routine not in homes and routine_bytes(routine) <= room[pin.memory]:
                homes[routine] = pin.memory
                room[pin.memory] -= routine_bytes(routine)
    for pin in rules.pins:
        if pin.subject == "code" and pin.memory not in homes.values():
            raise OptionError(
                f"{pin.text}: nothing can go there. Only the inner loops of native kernels "
                "move, into what is not reserved. Place CMSIS-NN's code with your linker script"
            )
    return homes
