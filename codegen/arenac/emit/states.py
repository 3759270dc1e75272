"""Template values for net_reset(): each state buffer and its initial bytes."""

from dataclasses import dataclass

import numpy as np

from arenac.emit.names import Names
from arenac.graph import Array
from arenac.plan.buffers import Address


@dataclass(frozen=True)
class StateText:
    symbol: str
    name: str
    address: str
    bytes: Array

    @property
    def is_uniform(self) -> bool:
        return not np.ptp(self.bytes)


def state_texts(names: Names) -> list[StateText]:
    return [
        StateText(
            each.name, state.name, names.in_arena(Address(each)), np.frombuffer(state.initial.tobytes(), np.uint8)
        )
        for each in names.plan.buffers
        if (state := each.state)
    ]
