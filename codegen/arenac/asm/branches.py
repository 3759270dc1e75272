"""Makes each branch reach its label on Armv6-M, where a conditional one spans 256 bytes, and any other 2 KB."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from arenac.asm.instructions import LINK, Block, Instruction, Label, Register

_PAIRS = (("eq", "ne"), ("hs", "lo"), ("hi", "ls"), ("ge", "lt"), ("gt", "le"), ("mi", "pl"))
_OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
_NEAR, _FAR = 110, 960
"""In instructions of two bytes, with room for the branches in between to grow."""


def with_reaching_branches(blocks: Sequence[Block]) -> list[Block]:
    ends = list(accumulate(len(block.instructions) for block in blocks))
    starts = {block.label: end - len(block.instructions) for block, end in zip(blocks, ends, strict=True)}
    result = []
    for block, end in zip(blocks, ends, strict=True):
        last = block.instructions[-1] if block.instructions else None
        distance = abs(starts[last.target] - end) if last and last.target else 0
        if last is None or distance <= (_NEAR if last.condition else _FAR):
            result.append(block)
            continue
        jump = (
            Instruction("b", last.operands)
            if distance <= _FAR
            else Instruction("bl", (Register(number=LINK), *last.operands))
        )
        after = Label()
        around = [Instruction("b", (after,), _OPPOSITES[last.condition])] if last.condition else []
        result.append(replace(block, instructions=[*block.instructions[:-1], *around]))
        result += [Block(Label(), [jump], block.repeats), Block(after, [], block.repeats)]
    return result
