"""What the checker knows of one stretch of memory: the value in each byte, and what the cache may hold.

Each byte of each tensor, in each run, has a number of its own. A read succeeds only if it finds the numbers
that it expects, so an overlap of live bytes shows without any reasoning about lifetimes.
"""

from collections.abc import Hashable

import numpy as np

from arenac.graph import Array

LINE = 32
GARBAGE = -1
_DISCARDED = -2
_MOST_FINDINGS = 12

Bytes = slice | Array
"""Offsets into a space: a run of them, or any others."""


class ViolationError(Exception):
    pass


def _lines(where: Bytes) -> Bytes:
    if isinstance(where, slice):
        return slice(where.start // LINE, (where.stop - 1) // LINE + 1 if where.stop > where.start else 0)
    return where // LINE


def _by_line(array: Array) -> Array:
    return array.reshape(-1, LINE)


def require_values(found: Array, expected: Array) -> None:
    if not np.array_equal(found, expected):
        if (found == _DISCARDED).any():
            raise ViolationError("an invalidate threw away what the CPU had written: live bytes were lost")
        raise ViolationError("it does not hold the values that are read from it: live bytes were lost")


class Space:
    def __init__(self, size: int, cached: bool, alignment: int, forbids_stores: str | None = None) -> None:
        lines = -(-size // LINE)
        self.size, self.cached, self.alignment, self._forbids_stores = size, cached, alignment, forbids_stores
        self.values = np.full(lines * LINE, GARBAGE, np.int64)
        self._being_read = np.zeros(lines * LINE, np.int8)
        self._being_written = np.zeros(lines * LINE, bool)
        self._loaded = np.zeros(lines * LINE, bool)
        # Start-up code, or the application, may have written any byte.
        self._in_cache_only = np.full(lines * LINE, cached)
        self._stale = np.zeros(lines, bool)
        self.findings: dict[Hashable, slice] = {}
        """The latest reads that found what they expected, while their lines stay as they were."""

    def remember(self, finding: Hashable, where: slice) -> None:
        if len(self.findings) == _MOST_FINDINGS:
            del self.findings[min(self.findings, key=lambda each: self.findings[each].stop - self.findings[each].start)]
        self.findings[finding] = where

    def _forget(self, where: Bytes) -> None:
        start, stop = (
            (where.start, where.stop) if isinstance(where, slice) else (where.min(initial=0), where.max(initial=0) + 1)
        )
        margin = LINE * self.cached
        self.findings = {
            key: at for key, at in self.findings.items() if at.stop + margin <= start or stop + margin <= at.start
        }

    def cpu_read(self, where: Bytes) -> Array:
        if self._being_written[where].any():
            raise ViolationError("it is read before the wait for its transfer")
        if self._stale[_lines(where)].any():
            raise ViolationError("the cache may still hold what it was before DMA wrote it: an invalidate is missing")
        return self.values[where]

    def cpu_write(self, where: Bytes, values: Array | int) -> None:
        self._forget(where)
        if self._forbids_stores:
            raise ViolationError(self._forbids_stores)
        if self._being_written[where].any() or self._being_read[where].any():
            raise ViolationError("it is written before the wait for a transfer that uses those bytes")
        if self.cached:
            lines = _lines(where)
            if _by_line(self._being_written)[lines].any():
                raise ViolationError("it shares a cache line with bytes that DMA is writing")
            # Writing a stale line makes its old bytes the ones that count.
            numbers = np.arange(lines.start, lines.stop) if isinstance(lines, slice) else lines
            _by_line(self.values)[numbers[self._stale[lines]]] = GARBAGE
            self._stale[lines], self._in_cache_only[where], self._loaded[where] = False, True, False
        self.values[where] = values

    def clean(self, where: slice) -> None:
        if self._loaded[where].any() and not self._in_cache_only[where].any():
            raise ViolationError("it is cleaned after DMA loaded it, which does no good: that takes an invalidate")
        _by_line(self._in_cache_only)[_lines(where)] = False

    def invalidate(self, where: slice) -> None:
        self._forget(where)
        lines = _lines(where)
        _by_line(self.values)[lines][_by_line(self._in_cache_only)[lines]] = _DISCARDED
        _by_line(self._in_cache_only)[lines] = self._stale[lines] = False

    def start_dma_read(self, where: slice) -> Array:
        if self._being_written[where].any():
            raise ViolationError("another master reads it before the wait for the transfer that writes it")
        if self._in_cache_only[where].any():
            raise ViolationError("another master reads it while it may be in the cache only: a clean is missing")
        self._being_read[where] += 1
        return self.values[where].copy()

    def end_dma_read(self, where: slice) -> None:
        self._being_read[where] -= 1

    def start_dma_write(self, where: slice) -> None:
        self._forget(where)
        if self._being_written[where].any() or self._being_read[where].any():
            raise ViolationError("DMA writes it before the wait for another transfer that uses those bytes")
        if self.cached and self.alignment % LINE:
            raise ViolationError("DMA writes it, but its arena does not start on a cache line")
        if _by_line(self._in_cache_only)[_lines(where)].any():
            raise ViolationError("a dirty line could be evicted over what DMA writes: an invalidate is missing")
        self._being_written[where] = True

    def end_dma_write(self, where: slice, values: Array, is_certain: bool) -> None:
        """`is_certain`: the plan knows that DMA, and not the CPU, fills these bytes."""
        self._forget(where)
        self._being_written[where] = False
        self.values[where] = values
        self._loaded[where] = self.cached and is_certain
        self._stale[_lines(where)] = self.cached
