"""Runs the user's inputs through a target, and times each layer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from arenac.graph import Array, Tensor
from arenac.runner.accuracy import Accuracy
from arenac.runner.target import Execution, Kind, LayerCost, RunTarget
from arenac.samples import Samples
from arenac.support.errors import ToolError
from arenac.support.progress import counter


@dataclass(frozen=True, eq=False)
class RunResult:
    outputs: list[list[Array]]
    """For each sample, each of the model's outputs."""
    profile: list[LayerCost]
    unit: str
    """The unit of the costs: 'instructions' in QEMU, 'microseconds' on the PC, or 'cycles' on a board."""
    names: list[str] = field(default_factory=list)
    """Each sample's name: its file, and its index if that holds several."""
    accuracy: Accuracy | None = None
    notes: list[str] = field(default_factory=list)
    """Remarks for the user, such as how the inputs were read and scaled."""
    judged: list[str] = field(default_factory=list)
    """The names of the samples that the accuracy counts: with --stream, the last of each recording."""


class Stopwatch:
    """Adds up each layer's ticks."""

    def __init__(self, target: RunTarget) -> None:
        self._target = target
        self._ticks = np.zeros(len(target.layers))
        self._runs = 0

    def add(self, execution: Execution) -> None:
        for record in execution.records:
            if record.kind == Kind.TICKS:
                self._ticks += np.frombuffer(record.content, "<u4")
                self._runs += 1

    def profile(self) -> list[LayerCost]:
        means = self._ticks * self._target.per_tick / max(self._runs, 1)
        return [replace(layer, cost=round(mean)) for layer, mean in zip(self._target.layers, means, strict=True)]


def batches(target: RunTarget, samples: Samples, what: str, progress: bool) -> Iterator[range]:
    """The numbers of the samples, as many at a time as suits the target. It is reset before each recording."""
    with counter(what, len(samples), "sample", progress) as advance:
        for start, stop in pairwise([*(samples.starts or [0]), len(samples)]):
            target.reset()
            for first in range(start, stop, target.batch):
                numbers = range(first, min(first + target.batch, stop))
                yield numbers
                advance(len(numbers))


def outputs_of(execution: Execution, count: int, tensors: Sequence[Tensor]) -> list[list[Array]]:
    """Each vector's outputs from its first pass. A vector whose run did not finish has fewer."""
    outputs: list[list[Array]] = [[] for _ in range(count)]
    for record in execution.records:
        if record.kind == Kind.OUTPUT and record.index == len(outputs[record.vector]):
            tensor = tensors[record.index]
            outputs[record.vector].append(np.frombuffer(record.content, tensor.type).reshape(tensor.shape).copy())
    return outputs


def run_samples(target: RunTarget, samples: Samples, tensors: Sequence[Tensor], progress: bool) -> RunResult:
    outputs: list[list[Array]] = []
    stopwatch = Stopwatch(target)
    for numbers in batches(target, samples, "running", progress):
        execution = target.execute([samples.inputs(number) for number in numbers], under_each_policy=False)
        if execution.failure:
            raise ToolError(f"the model failed on {target.name}: {execution.failure}")
        outputs += outputs_of(execution, len(numbers), tensors)
        stopwatch.add(execution)
    return RunResult(outputs, stopwatch.profile(), target.unit, samples.names, notes=[*samples.notes, *target.notes])
