"""The price of a placed plan, in cycles. The search and every report use this one estimate.

A kernel's own figure assumes memory without waits. To it come cache misses, slow buses and waits for DMA. The cache
starts empty, and no two masters are taken to compete for a bus.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from arenac.asm import Routine
from arenac.board import Board
from arenac.graph import Array
from arenac.kernels import Kernel
from arenac.kernels.cost import call_cycles, shift_cycles
from arenac.plan.buffers import Address, Buffer
from arenac.plan.steps import Action, Channel, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate
from arenac.support.units import divide_up

CYCLES_PER_MAINTAINED_LINE = 4
_ROUNDS_TO_SETTLE = 12
_GRAIN = 256
"""The cache is followed in pieces of this many bytes."""

Locate = Callable[[Buffer], tuple[str | None, object, int]]
"""Gives a buffer's memory, what stands for the space that it lies in, and its offset there."""


@dataclass(frozen=True)
class Span:
    """When a step runs, in cycles. That of a DmaStart lasts until its bytes have arrived."""

    step: int
    action: Action
    start: float
    end: float

    @property
    def cycles(self) -> float:
        return self.end - self.start


def fetch_cycles(board: Board, memory: str) -> float:
    """For each byte that has to come over the memory's bus."""
    latency = board.memories[memory].latency / board.cache.line if board.cache and board.is_cached(memory) else 0
    return latency + 1 / board.memories[memory].speed


def missed_share(board: Board, size: float) -> float:
    """Of so many bytes that are read round and round. The cache evicts at random, so some always survive."""
    assert board.cache
    if size <= board.cache.size:
        return 0
    share = 1.0
    for _ in range(_ROUNDS_TO_SETTLE):
        share = 1 - math.exp(-share * size / board.cache.size)
    return share


class _Pricer:
    def __init__(self, board: Board, locate: Locate, routines_in_ram: Iterable[Routine]) -> None:
        self._board, self._locate = board, locate
        self._loaded = set(routines_in_ram)
        self._fetched = 0.0
        self._last_use: dict[object, Array] = defaultdict(lambda: np.zeros(0))
        """For each piece of memory, the value that `_fetched` had when it was last used."""

    def cycles(self, action: Action) -> float:
        match action:
            case Compute(kernel=kernel, slice=piece):
                own = kernel.cycles_of(piece) + call_cycles(kernel) + self._code_misses(kernel)
                accesses = (
                    (address, each.size * each.rows, kernel.weight_sweeps(piece) if address is action.weights else 1)
                    for address, each in (*action.reads(), *action.writes())
                )
                return self._with_memory(own, accesses)
            case CpuCopy(source, destination, size):
                return self._with_memory(shift_cycles(size), [(source, size, 1), (destination, size, 1)])
            case DmaStart():
                memories = (self._locate(end.buffer)[0] for end in (action.source, action.destination) if end)
                return max((action.size / self._board.memories[name].speed for name in memories if name), default=0)
            case Clean() | Invalidate() if self._board.cache:
                rows = action.rows if isinstance(action, Invalidate) else 1
                return CYCLES_PER_MAINTAINED_LINE * rows * divide_up(action.size, self._board.cache.line)
        return 0

    def _code_misses(self, kernel: Kernel) -> float:
        """Each inner loop is fetched once."""
        board, new = self._board, {routine for _, routine in kernel.routines} - self._loaded
        self._loaded |= new
        size = sum(routine.estimated_bytes for routine in new)
        return size * fetch_cycles(board, board.flash) if board.is_cached(board.flash) else 0

    def _with_memory(self, own: float, accesses: Iterable[tuple[Address, int, int]]) -> float:
        """Each access has its size, and how often it is repeated. A miss stalls the core; a slow bus only limits it."""
        board, stalls, on_buses = self._board, 0.0, 0.0
        for address, size, times in accesses:
            memory, space, offset = self._locate(address.buffer)
            if memory and board.is_cached(memory):
                missed = self._missed(space, offset + address.offset, size, times)
                stalls += missed * fetch_cycles(board, memory)
            elif memory:
                on_buses += size * times * fetch_cycles(board, memory)
        return max(own, on_buses) + stalls

    def _missed(self, space: object, start: int, size: int, times: int) -> float:
        """A line survives each fetch with the same odds, so those of a hit fall exponentially with the bytes since."""
        assert self._board.cache
        pieces = slice(start // _GRAIN, (start + size) // _GRAIN + 1)
        if (lacking := pieces.stop - len(self._last_use[space])) > 0:
            self._last_use[space] = np.append(self._last_use[space], np.full(2 * lacking, -np.inf))
        last_use = self._last_use[space][pieces]
        hits = np.exp((last_use - self._fetched) / self._board.cache.size)
        missed = size * (1 - float(hits.sum()) / len(hits) + (times - 1) * missed_share(self._board, size))
        self._fetched += missed
        last_use[:] = self._fetched - missed / times / 2
        return missed


def timeline(actions: Iterable[Action], board: Board, locate: Locate, routines_in_ram: Iterable[Routine]) -> list[Span]:
    pricer, now = _Pricer(board, locate, routines_in_ram), 0.0
    spans: list[Span] = []
    arrivals: dict[Channel, float] = {}
    for step, action in enumerate(actions):
        end = max(now, arrivals[action.channel]) if isinstance(action, DmaWait) else now + pricer.cycles(action)
        spans.append(Span(step, action, now, end))
        if isinstance(action, DmaStart):
            arrivals[action.channel] = end
        else:
            now = end
    return spans
