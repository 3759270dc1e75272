"""The interface of a target: a program that was built here, or a board on a serial port."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

from arenac.graph import Array, Model
from arenac.graph.recurrent import Recurrent
from arenac.passes.sliding.window import window_of


def has_state(model: Model) -> bool:
    """Whether a run depends on the runs before it."""
    restarted = {state for op in model.nodes if isinstance(op, Recurrent) and op.restarts for state in op.states}
    return any(state not in restarted for op in model.nodes for state in op.states)


def state_notes(model: Model, resets_state: bool, samples: int) -> list[str]:
    if samples == 1 or not has_state(model) or window_of(model):
        return []
    if resets_state:
        return ["The model has state, which was reset before each sample."]
    return ["The model has state, so the samples ran as one sequence. If they are independent, add --reset-state."]


class Kind(IntEnum):
    """The kinds of record in results.bin, as test/runner.c numbers them."""

    PASS = 0
    CHECKSUMS = 1
    TICKS = 2
    OUTPUT = 3


@dataclass(frozen=True)
class ResultRecord:
    kind: Kind
    vector: int
    index: int
    content: bytes


@dataclass(frozen=True)
class Execution:
    records: list[ResultRecord]
    failure: str | None
    """The program's output, if it failed."""


@dataclass(frozen=True)
class LayerCost:
    index: int
    operator: str
    kernel: str
    macs: int
    cost: int = 0
    """The mean time of the layer over all samples, in the target's unit."""


class RunTarget(Protocol):
    name: str
    layers: list[LayerCost]
    unit: str
    per_tick: float
    """How many of `unit` a tick in a record stands for."""
    batch: int
    """How many vectors to give it at a time."""
    checks_layers: bool
    """Whether it records each layer's checksum."""

    resets_state: bool
    """Whether each vector runs on a model that was reset. If not, they run as one sequence."""

    @property
    def notes(self) -> list[str]: ...

    def reset(self) -> None:
        """Makes the model forget earlier vectors."""

    def execute(self, vectors: Sequence[Sequence[Array]], under_each_policy: bool) -> Execution: ...
