"""Which virtual registers hold a value that is still needed."""

from collections.abc import Iterable, Sequence

from arenac.asm.instructions import FLAGS, Block, Register, StackSlot


def registers(places: Iterable[Register | StackSlot]) -> list[Register]:
    return [place for place in places if isinstance(place, Register) and place is not FLAGS]


def live_after(blocks: Sequence[Block]) -> list[set[Register]]:
    """For each block, the registers that are live at its end."""
    positions = {block.label: position for position, block in enumerate(blocks)}
    successors, used, written = [], [], []
    for position, block in enumerate(blocks):
        last = block.instructions[-1] if block.instructions else None
        goes_on = position + 1 < len(blocks) and not (last and last.name in ("b", "bl") and not last.condition)
        successors.append([position + 1] * goes_on + ([positions[last.target]] if last and last.target else []))
        used.append(set[Register]())
        written.append(set[Register]())
        for instruction in block.instructions:
            used[-1].update(each for each in registers(instruction.reads) if each not in written[-1])
            written[-1].update(registers(instruction.writes))
    after: list[set[Register]] = [set() for _ in blocks]
    is_growing = True
    while is_growing:
        is_growing = False
        for position in reversed(range(len(blocks))):
            live = set[Register]().union(*(used[n] | (after[n] - written[n]) for n in successors[position]))
            is_growing |= live != after[position]
            after[position] = live
    return after
