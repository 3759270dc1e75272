"""A complete search for a packing within a given size.

Each buffer has a lowest and a highest possible offset. Deciding which of two buffers lies below the other narrows
these, which may leave other pairs only one order. When the lowest offsets keep every distance, they are a packing.
Otherwise a pair that breaks one is tried in both orders. So a search that ends without a packing proves that
none exists.
"""

from collections.abc import Mapping, Sequence

from arenac.plan.buffers import Buffer

Distances = Mapping[Buffer, Mapping[Buffer, int]]
"""distances[a][b]: if b lies above a, it starts at least so far above a's start."""

_Order = tuple[int, int]
"""The numbers of the lower and the upper buffer."""


class Packer:
    def __init__(self, buffers: Sequence[Buffer], distances: Distances, floor: int) -> None:
        self.was_exhaustive = False
        """The last search did not give up."""
        number = {buffer: i for i, buffer in enumerate(buffers)}
        self._buffers, self._floor = buffers, floor
        self._alignments = [buffer.alignment for buffer in buffers]
        self._distances = [{number[other]: far for other, far in distances[buffer].items()} for buffer in buffers]
        self._lows: list[int] = []
        self._highs: list[int] = []
        self._orders: dict[_Order, None] = {}
        self._changes: list[tuple[list[int], int, int]] = []
        self._steps_left = 0

    def within(self, limit: int, steps: int) -> dict[Buffer, int] | None:
        self._lows = [-(-self._floor // unit) * unit for unit in self._alignments]
        self._highs = [(limit - each.total_size) // each.alignment * each.alignment for each in self._buffers]
        self._orders, self._changes, self._steps_left = {}, [], steps + 4 * sum(map(len, self._distances))
        untried: list[tuple[_Order, int, int]] = []
        holds = all(map(int.__le__, self._lows, self._highs)) and self._settle(set(range(len(self._buffers))))
        while self._steps_left > 0:
            if holds:
                if (order := self._tightest_clash()) is None:
                    return dict(zip(self._buffers, self._lows, strict=True))
                untried.append((order[::-1], len(self._changes), len(self._orders)))
            elif untried:
                order, changes, orders = untried.pop()
                self._undo(changes, orders)
            else:
                break
            self._orders[order] = None
            holds = self._settle(set(order))
        self.was_exhaustive = self._steps_left > 0
        return None

    def _tightest_clash(self) -> _Order | None:
        """Of the pairs that break their distance, the one with the least room, in the order that leaves it more."""
        lows, highs, best, least = self._lows, self._highs, None, 0
        for a, distances in enumerate(self._distances):
            self._steps_left -= len(distances) // 3 + 1
            for b, above in distances.items():
                if a < b and lows[b] < lows[a] + above and lows[a] < lows[b] + (below := self._distances[b][a]):
                    room, other_room = highs[b] - lows[a] - above, highs[a] - lows[b] - below
                    if best is None or max(room, other_room) < least:
                        best, least = (a, b) if room >= other_room else (b, a), max(room, other_room)
        return best

    def _settle(self, changed: set[int]) -> bool:
        """False if some buffer has no offset left."""
        lows, highs, orders = self._lows, self._highs, self._orders
        while changed and self._steps_left > 0:
            a = changed.pop()
            self._steps_left -= len(self._distances[a])
            for b, above in self._distances[a].items():
                below = self._distances[b][a]
                if (a, b) in orders or ((b, a) not in orders and lows[b] + below > highs[a]):
                    lower, upper, distance = a, b, above
                elif (b, a) in orders or lows[a] + above > highs[b]:
                    lower, upper, distance = b, a, below
                else:
                    continue
                if lows[lower] + distance > lows[upper]:
                    unit = self._alignments[upper]
                    self._change(lows, upper, -(-(lows[lower] + distance) // unit) * unit, changed)
                if highs[upper] - distance < highs[lower]:
                    unit = self._alignments[lower]
                    self._change(highs, lower, (highs[upper] - distance) // unit * unit, changed)
                if lows[upper] > highs[upper] or lows[lower] > highs[lower]:
                    return False
        return True

    def _change(self, values: list[int], index: int, value: int, changed: set[int]) -> None:
        self._changes.append((values, index, values[index]))
        values[index] = value
        changed.add(index)

    def _undo(self, changes: int, orders: int) -> None:
        while len(self._changes) > changes:
            values, index, values[index] = self._changes.pop()
        while len(self._orders) > orders:
            self._orders.popitem()
