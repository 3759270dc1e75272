"""Chooses the inner loops and weights that --optimize speed copies into free tightly coupled memory.

A model takes at most half of such a memory this way, its arena included. The rest stays for the application, and for
a second model that was generated on its own.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from arenac.plan import Plan
from arenac.plan.buffers import ALIGNMENT
from arenac.plan.code import routine_bytes
from arenac.plan.price import missed_share
from arenac.plan.rules import Pin, Rules, Selection
from arenac.plan.weights import WeightUse, weight_bytes
from arenac.support.units import round_up

_SHARE = 1 / 2


def tcm_pins(plan: Plan, rules: Rules) -> Iterator[Pin]:
    """None for a kind of thing that the user has placed."""
    board, placed = plan.board, {pin.subject for pin in rules.pins}
    if not board.is_cached(board.flash):
        return
    itcm = next((name for name, memory in board.memories.items() if memory.kind == "code"), None)
    if itcm and "code" not in placed:
        sizes, cycles, seen = Counter[int](), Counter[int](), set[object]()
        for kernel in (each for each in plan.kernels if each.routines):
            routines = {routine for _, routine in kernel.routines}
            sizes[kernel.op.index] += sum(map(routine_bytes, routines - seen))
            cycles[kernel.op.index] += kernel.cycles
            seen |= routines
        yield from _pin("code", itcm, sizes, cycles, _SHARE * board.memories[itcm].available)

    dtcm = max(board.rams, key=lambda name: board.rams[name].speed)
    if len(board.rams) > 1 and not board.is_cached(dtcm) and "weight" not in placed and not rules.modes:
        sizes, fetches = Counter[int](), dict[int, float]()
        for kernel in (each for each in plan.kernels if each.op.macs):
            if plan.weight_uses.get(kernel) == WeightUse(board.flash):
                size = round_up(weight_bytes(kernel), ALIGNMENT)
                sizes[kernel.op.index] += size
                fetches[kernel.op.index] = kernel.weight_sweeps(kernel.whole()) * missed_share(board, size)
        room = _SHARE * board.rams[dtcm].available - plan.bytes_by_memory.get(dtcm, 0)
        yield from _pin("weight", dtcm, sizes, fetches, room)


def _pin(subject: str, memory: str, sizes: Mapping[int, int], worth: Mapping[int, float], room: float) -> Iterator[Pin]:
    """For the layers that are worth most, as far as they fit."""
    layers = []
    for layer in sorted(sizes, key=lambda layer: (-worth[layer], -sizes[layer])):
        if sizes[layer] <= room:
            room -= sizes[layer]
            layers.append(range(layer, layer + 1))
    if any(sizes[each.start] for each in layers):
        yield Pin("--optimize speed", subject, Selection(tuple(layers)), None, memory, None)
