"""Folds runs of steps that differ only by regular numbers into loops, so that the C does not grow with them."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from arenac.graph import Array
from arenac.plan.steps import Action, Repeat, Step, map_numbers

_LONGEST_INNER_BODY, _LONGEST_BODY = 32, 400
_FEWEST_ROUNDS = 4
_LONG_BODY = 5
"""From this length on, three even rounds are worth a loop."""


def roll(actions: Sequence[Action]) -> tuple[Step, ...]:
    """A second pass finds loops of loops, such as slices of weights within tiles, and the long ones of deep stages."""
    return _roll_once(_roll_once(actions, _LONGEST_INNER_BODY), _LONGEST_BODY)


def _roll_once(actions: Sequence[Step], longest: int) -> tuple[Step, ...]:
    shapes: dict[Step, int] = {}
    kinds, numbers = [], []
    for action in actions:
        found: list[int] = []
        kinds.append(shapes.setdefault(map_numbers(action, found.append), len(shapes)))
        numbers.append(found)

    steps: list[Step] = []
    start = 0
    while start < len(actions):
        best: Repeat | None = None
        for length in _periods(kinds, start, longest):
            is_covered = best and length % len(best.body) == 0 and 3 * length <= best.count * len(best.body)
            loop = None if is_covered else _loop(actions, kinds, numbers, start, length)
            best = max(filter(None, (best, loop)), key=lambda loop: (loop.count - 1) * len(loop.body), default=None)
        steps.append(best or actions[start])
        start += best.count * len(best.body) if best else 1
    return tuple(steps)


def _periods(kinds: list[int], start: int, longest: int) -> Iterator[int]:
    """The distances at which a step's kind comes again, and then once more."""
    kind, end = kinds[start], start + 1 + min(longest, (len(kinds) - start) // 3)
    return (at - start for at in range(start + 1, end) if kinds[at] == kind == kinds[2 * at - start])


def _loop(
    actions: Sequence[Step], kinds: list[int], numbers: list[list[int]], start: int, length: int
) -> Repeat | None:
    def has_round(i: int) -> bool:
        return kinds[start + i * length : start + (i + 1) * length] == kinds[start : start + length]

    def values(i: int) -> Array:
        return np.fromiter(chain.from_iterable(numbers[start + i * length : start + (i + 1) * length]), np.int64)

    if not all(map(has_round, (1, 2))):
        return None
    first = values(0)
    steps = (values(2) - first) // 2
    swings = values(1) - first - steps
    count = 2
    while has_round(count) and np.array_equal(values(count), first + count * steps + count % 2 * swings):
        count += 1
    if count < (3 if length >= _LONG_BODY and not swings.any() else _FEWEST_ROUNDS):
        return None
    return Repeat(count, tuple(actions[start : start + length]), tuple(steps.tolist()), tuple(swings.tolist()))


def statement_count(steps: Sequence[Step]) -> int:
    return sum(1 + statement_count(step.body) if isinstance(step, Repeat) else 1 for step in steps)
