"""The operator that remembers rows from earlier runs."""

import math
from dataclasses import dataclass

import numpy as np

from arenac.graph.model import Operator, State
from arenac.graph.tensor import Array


@dataclass(frozen=True, eq=False)
class History(Operator):
    """Inserts rows of earlier runs into its input, and remembers the input's new rows for later runs.

    A row is one index along `axis`. The first state holds the remembered rows, as blocks x rows x elements, the oldest
    first. The second is for the kernel, which keeps the rows as a ring.
    """

    axis: int
    new: range
    """The input's rows that join the remembered ones, and push the oldest out. The recalled rows go before these."""
    recalled: tuple[range, ...]
    """The remembered rows that the output gets."""


@dataclass(frozen=True, eq=False)
class InputHistory(History):
    """Makes a model's whole input of its newest rows."""

    model_axis: int
    """Where the model's own input has time. If that is not `axis`, a transpose follows."""


def history_states(name: str, rows: Array, axis: int) -> tuple[State, State]:
    """The states of a History that starts out remembering `rows`."""
    blocks = rows.reshape(math.prod(rows.shape[:axis]), rows.shape[axis], -1)
    return State(name, blocks), State("the ring's oldest row", np.zeros(1, np.int32))
