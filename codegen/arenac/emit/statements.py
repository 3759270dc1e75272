"""Writes steps as C statements, one line a step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Literal

from arenac.emit.c_text import with_comments
from arenac.emit.layers import LayerFunction, describe, input_names, state_names
from arenac.emit.names import Names
from arenac.kernels import Kernel
from arenac.plan.buffers import Address, Role
from arenac.plan.steps import (
    Clean,
    Compute,
    CpuCopy,
    DmaStart,
    DmaWait,
    Formula,
    Invalidate,
    NextBand,
    Repeat,
    Show,
    Step,
)

_COUNTERS = "ij"


@dataclass(frozen=True)
class _Counted(Formula):
    """A number in a loop's body that depends on the loop counters, and formats as a C expression of them."""

    first: int
    terms: tuple[tuple[int, str], ...] = ()

    def __add__(self, offset: int) -> "_Counted":
        return replace(self, first=self.first + offset)

    def __format__(self, form: str) -> str:
        text = format(self.first, form) if self.first else ""
        for factor, counter in self.terms:
            term = counter if abs(factor) == 1 else f"{abs(factor)} * {counter}"
            text += f" {'+' if factor > 0 else '-'} {term}"
        return text.removeprefix(" + ").strip()


def _number(counter: str, first: int | _Counted, step: int, swing: int) -> int | _Counted:
    terms = tuple(term for term in ((step, counter), (swing, f"({counter} % 2)")) if term[0])
    if isinstance(first, _Counted):
        return replace(first, terms=first.terms + terms)
    return _Counted(first, terms) if terms else first


def counters(steps: Sequence[Step], depth: int = 0) -> str:
    """The one-letter names of the counters that the deepest nest of loops needs."""
    loops = (_COUNTERS[depth] + counters(step.body, depth + 1) for step in steps if isinstance(step, Repeat))
    return max(loops, key=len, default="")


@dataclass(frozen=True)
class Statements:
    names: Names
    layers: Mapping[Kernel, LayerFunction]
    within: Literal["run", "setup", "handoff"] = "run"
    """The function being written. A handoff addresses the current slot, and the set-up both slots."""
    pauses: bool = False
    """For --step-cycles: the run can return before each call of a layer, and resume there."""
    resumes: bool = False
    """The run can return midway, at a pause or for the next input band, so its loop counters are static."""

    def write(self, steps: Sequence[Step]) -> list[str]:
        return with_comments(self._lines(steps, 0, count(1)))

    def _lines(self, steps: Sequence[Step], depth: int, places: Iterator[int]) -> Iterator[tuple[str, str]]:
        for step in steps:
            if isinstance(step, Repeat):
                i = _COUNTERS[depth]
                yield f"for ({'' if self.resumes else 'int32_t '}{i} = 0; {i} < {step.count}; {i}++) {{", ""
                body = step.with_numbers(partial(_number, i))
                yield from ((f"    {code}", note) for code, note in self._lines(body, depth + 1, places))
                yield "}", ""
            elif isinstance(step, NextBand):
                yield f"NEXT_BAND({next(places)})", ""
            else:
                if self.pauses and isinstance(step, Compute):
                    yield f"PAUSE({next(places)})", ""
                yield self._line(step)

    def _address(self, address: Address | None) -> str:
        if address is None:
            return "NULL"
        if self.within == "setup" and address.buffer.slots > 1:
            return self.names.in_arena(address)
        return self.names.address(address, "slot->bytes" if self.within == "handoff" else None)

    def _line(self, action: Compute | CpuCopy | DmaStart | DmaWait | Show | Clean | Invalidate) -> tuple[str, str]:
        match action:
            case Compute():
                return self._compute(action), describe(action.kernel)
            case CpuCopy() if self.within == "run":
                return f"arenac_shift({self._ends(action)});", f"makes room in {action.source.buffer.name}"
            case CpuCopy():
                return f"(void)memcpy({self._ends(action)});", action.destination.buffer.name
            case Invalidate() if action.rows != 1:
                rows = f"{self._address(action.address)}, {action.size}, {action.rows}, {action.stride}"
                return f"arenac_cache_invalidate_rows({rows});", action.reason
            case Clean() | Invalidate():
                function = f"arenac_cache_{type(action).__name__.lower()}"
                return f"{function}({self._address(action.address)}, {action.size});", action.reason
            case Show():
                return self._show(action)
            case DmaStart() if self.within == "handoff":
                return f"ARENAC_TRY(arenac_dma_start({self._slot_job(action)}, {self._ends(action)}));", ""
            case DmaWait() if self.within == "handoff":
                return f"ARENAC_TRY(arenac_dma_wait({self._slot_job(action)}));", ""
            case DmaStart():
                return f"DMA_START({self.names.channel(action.channel)}, {self._ends(action)});", _cargo(action)
            case DmaWait():
                return f"DMA_WAIT({self.names.channel(action.channel)});", ""

    def _ends(self, action: CpuCopy | DmaStart) -> str:
        return f"{self._address(action.destination)}, {self._address(action.source)}, {action.size}"

    def _slot_job(self, action: DmaStart | DmaWait) -> str:
        return f"&{self.names.model}_{self.names.channel(action.channel)}, &slot->job"

    def _show(self, step: Show) -> tuple[str, str]:
        result = f"{self._address(step.address)}, {step.size}"
        if step.channel is None:
            return f"arenac_publish({result});", "others may look"
        channel = f"&{self.names.model}_{self.names.channel(step.channel)}"
        call = f"TRY(arenac_dma_show({channel}, {step.kernel.op.index}, {result}));"
        return call, f"waits until {step.channel.controller} has looked"

    def _compute(self, step: Compute) -> str:
        operands = dict(zip(input_names(step.kernel), step.inputs, strict=True))
        operands |= zip(state_names(step.kernel), step.states, strict=True)
        pointers = operands | {"output": step.output, "weights": step.weights, "scratch": step.scratch}
        layer = self.layers[step.kernel]
        arguments = (
            self._address(address) if (address := pointers.get(name)) else format(getattr(step.slice, name))
            for name in layer.parameters
        )
        call = f"{self.names.layer(step.kernel)}({', '.join(arguments)})"
        return f"TRY({call});" if layer.success else f"{call};"


def _cargo(transfer: DmaStart) -> str:
    assert transfer.kernel is not None and transfer.destination is not None
    kinds = {Role.SLICE: "weights for", Role.WEIGHT: "weights for", Role.TILE: "a tile for"}
    return f"{kinds.get(transfer.destination.buffer.role, 'a tile from')} layer {transfer.kernel.op.index}"
