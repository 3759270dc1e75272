"""Template values for net_reset(): each state buffer and its initial bytes."""

from dataclasses import dataclass

from arenac.emit.names import Names
from arenac.graph import Array
from arenac.plan.buffers import Address


@dataclass(frozen=True)
class StateText:
    symbol: str
    name: str
    address: str
    size: int
    pattern: Array


def state_texts(names: Names) -> list[StateText]:
    return [
        StateText(each.name, state.name, names.in_arena(Address(each)), state.initial.nbytes, state.pattern)
        for each in names.plan.buffers
        if (state := each.state)
    ]
