"""Assembly as data: a builder makes instructions on virtual registers, which are scheduled, allocated and printed."""

from arenac.asm.builder import Assembler, InstructionSet
from arenac.asm.instructions import Label, Lanes, Memory, Register, Shifted, StackSlot
from arenac.asm.routine import Routine

__all__ = ["Assembler", "InstructionSet", "Label", "Lanes", "Memory", "Register", "Routine", "Shifted", "StackSlot"]
