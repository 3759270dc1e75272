"""The rules for layers with state. Such a layer changes it in place, so no numbered byte shows a wrong order."""

from collections.abc import Iterator

import numpy as np

from arenac.graph import Array, State
from arenac.graph.recurrent import Recurrent
from arenac.kernels import Kernel
from arenac.plan.model import Plan
from arenac.plan.steps import Compute

_NEVER = -1


def state_problems(plan: Plan) -> Iterator[str]:
    times: dict[Kernel, Array] = {
        kernel: np.full((kernel.output.batches, kernel.height, kernel.output.view.channels), _NEVER)
        for kernel in plan.kernels
        if kernel.op.states
    }
    last_user: dict[State, tuple[int, int]] = {}
    for time, step in enumerate(plan.actions):
        if not isinstance(step, Compute) or step.kernel not in times:
            continue
        op, piece = step.kernel.op, step.slice
        for state in op.states:
            if (op.index, op.part) < last_user.get(state, (0, 0)):
                yield f"layer {op.index} uses {state.name!r} after a layer that follows it in the model"
            last_user[state] = op.index, op.part
        cells = times[step.kernel][piece.batch, piece.first_row :, piece.first_channel :][
            : piece.rows, : piece.channels
        ]
        if (cells != _NEVER).any():
            yield f"layer {op.index} has state, and runs twice"
        cells[...] = time
    for kernel, when in times.items():
        if (when == _NEVER).any():
            yield f"layer {kernel.op.index} has state, and does not run in full"
        if isinstance(kernel.op, Recurrent) and (np.diff(when, axis=1) < 0).any():
            yield f"layer {kernel.op.index} takes its time steps out of order"
