"""Assembly as data: a builder makes instructions on virtual registers, which are scheduled, allocated and printed."""

from arenac.asm.builder import Assembler, InstructionSet
from arenac.asm.instructions import At, Bank, Label, Lanes, Register, Shifted, StackSlot
from arenac.asm.routine import Routine

__all__ = ["Assembler", "At", "Bank", "InstructionSet", "Label", "Lanes", "Register", "Routine", "Shifted", "StackSlot"]
