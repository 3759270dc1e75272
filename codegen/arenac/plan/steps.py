"""The steps of a schedule. The C, the reports and the checker all read these."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from arenac.kernels import Footprint, Kernel, Slice
from arenac.plan.buffers import Address


@dataclass(frozen=True)
class Channel:
    controller: str
    number: int
    peripheral: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.controller}:{self.number}"


@dataclass(frozen=True)
class Compute:
    kernel: Kernel
    slice: Slice
    inputs: tuple[Address, ...]
    output: Address
    weights: Address | None
    scratch: Address | None
    states: tuple[Address, ...] = ()

    @property
    def fills_its_rows(self) -> bool:
        view, item_size = self.kernel.output.view, self.kernel.output.tensor.item_size
        return self.slice.channels * item_size == view.pixel_stride

    def reads(self) -> list[tuple[Address, Footprint]]:
        pairs = zip(self.inputs, self.kernel.inputs, strict=True)
        reads = [(address, operand.footprint(self.slice)) for address, operand in pairs] + self._state_bytes()
        if self.scratch and self.kernel.summed_rows and self.slice.first_row:
            reads.append((self.scratch, Footprint(self.kernel.scratch)))
        return reads + ([(self.weights, Footprint(len(self.kernel.weight_bytes(self.slice))))] if self.weights else [])

    def writes(self) -> list[tuple[Address, Footprint]]:
        scratch = [(self.scratch, Footprint(self.kernel.scratch))] if self.scratch else []
        return [(self.output, self.kernel.output.footprint(self.slice)), *scratch, *self._state_bytes()]

    def _state_bytes(self) -> list[tuple[Address, Footprint]]:
        pairs = zip(self.states, self.kernel.op.states, strict=True)
        return [(address, Footprint(state.initial.nbytes)) for address, state in pairs]


@dataclass(frozen=True)
class CpuCopy:
    """In a run, it shifts the rows of a line buffer down."""

    source: Address
    destination: Address
    size: int


@dataclass(frozen=True)
class DmaStart:
    """An end that is None is the channel's peripheral or core."""

    channel: Channel
    source: Address | None
    destination: Address | None
    size: int
    kernel: Kernel | None = None
    """The layer that it serves."""


@dataclass(frozen=True)
class DmaWait:
    channel: Channel


@dataclass(frozen=True)
class Show:
    """Another master may look at a layer's result. With a channel, it is told so and awaited."""

    kernel: Kernel
    address: Address
    size: int
    channel: Channel | None


@dataclass(frozen=True)
class NextBand:
    """The run waits until the application has put the input's next rows in the place of the last."""


@dataclass(frozen=True)
class Clean:
    address: Address
    size: int
    reason: str


@dataclass(frozen=True)
class Invalidate:
    address: Address
    size: int
    reason: str
    rows: int = 1
    stride: int = 0


Action = Compute | CpuCopy | DmaStart | DmaWait | Show | NextBand | Clean | Invalidate


@dataclass(frozen=True)
class Repeat:
    """A loop. In round i, the n-th number of the body grows by i * steps[n] + i % 2 * swings[n]."""

    count: int
    body: tuple["Step", ...]
    steps: tuple[int, ...]
    swings: tuple[int, ...]

    def with_numbers(self, make: Callable[[Any, int, int], Any]) -> tuple["Step", ...]:
        """The body with make(first value, step, swing) in the place of each number."""
        growth = zip(self.steps, self.swings, strict=True)
        return tuple(map_numbers(step, lambda value: make(value, *next(growth))) for step in self.body)

    def round(self, i: int) -> tuple["Step", ...]:
        return self.with_numbers(lambda first, step, swing: first + i * step + i % 2 * swing)


Step = Action | Repeat
_HOLD_NUMBERS = (Compute, CpuCopy, DmaStart, Show, Clean, Invalidate, Address, Slice)


class Formula:
    """Stands where a step has a number."""


_NUMBERS = (int, Formula)


def map_numbers(value: Any, change: Callable[[Any], Any]) -> Any:
    """A step with each offset, size and slice bound changed, in a fixed order."""
    if isinstance(value, _NUMBERS):
        return change(value)
    if isinstance(value, tuple):
        return tuple(map_numbers(item, change) for item in value)
    if isinstance(value, Repeat):
        return replace(value, body=map_numbers(value.body, change))
    if isinstance(value, _HOLD_NUMBERS):
        return type(value)(*[map_numbers(member, change) for member in vars(value).values()])
    return value


def unrolled(steps: Iterable[Step]) -> Iterator[Action]:
    for step in steps:
        if isinstance(step, Repeat):
            for i in range(step.count):
                yield from unrolled(step.round(i))
        else:
            yield step


def addresses(action: Action) -> list[Address]:
    match action:
        case Compute():
            return [*action.inputs, action.output, *filter(None, (action.weights, action.scratch)), *action.states]
        case CpuCopy() | DmaStart():
            return list(filter(None, (action.source, action.destination)))
        case Show() | Clean() | Invalidate():
            return [action.address]
    return []


def channel_of(action: Action) -> Channel | None:
    return action.channel if isinstance(action, DmaStart | DmaWait | Show) else None
