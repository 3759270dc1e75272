"""Reads loops, branches and sequences of tensors. A sequence is a tuple, and a graph a function that reads it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arenac.graph.layer import UnsupportedError
from arenac.readers.onnx.network import Network
from arenac.readers.onnx.values import Value, concatenated, integer_list, one_number, stacked, where

MAX_ROUNDS = 1024
_Body = Callable[..., list[Any]]
_Items = tuple[Value, ...]


class UnreadError(Exception):
    """A node that this one needs was refused, and has been reported."""


def require_rounds(count: int) -> None:
    if not 0 < count <= MAX_ROUNDS:
        raise UnsupportedError(
            f"it must have 1 to {MAX_ROUNDS:,} rounds. Export fewer time steps and carry the state along"
        )


def _if(condition: Value, *, then_branch: _Body, else_branch: _Body) -> list[Any]:
    """If the condition depends on the data, both branches run, and must give equal shapes"""
    if condition.is_constant:
        return then_branch() if one_number(condition, "the condition") else else_branch()
    pairs = list(zip(then_branch(), else_branch(), strict=True))
    if not all(isinstance(a, Value) and isinstance(b, Value) and a.shape == b.shape for a, b in pairs):
        raise UnsupportedError("its branches give different shapes, so a shape depends on the data")
    return [where(condition.reshaped(), *pair) for pair in pairs]


def _loop(count: Value | None = None, condition: Value | None = None, *carried: Any, body: _Body) -> list[Any]:
    """The number of rounds must not depend on the data, and be 1 to 1,024"""
    if (anchor := count or condition) is None:
        raise UnsupportedError("it never ends")
    most = one_number(count, "the number of rounds") if count else MAX_ROUNDS + 1
    goes_on, state, rows = condition or anchor.constant(True, "bool"), list(carried), list[list[Value]]()
    while len(rows) < most and (condition is None or one_number(goes_on, "the number of rounds")):
        require_rounds(len(rows) + 1)
        goes_on, *results = body(anchor.constant(len(rows), "int64"), goes_on, *state)
        state = results[: len(carried)]
        rows.append(results[len(carried) :])
    return [*state, *map(stacked, zip(*rows, strict=True))]


def _scan(
    *inputs: Value,
    body: _Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Value]:
    """From opset 9, with 1 to 1,024 rounds"""
    if inputs[-1].network.origin.opset < 9 or not 0 < num_scan_inputs <= len(inputs):
        raise UnsupportedError("it needs opset 9 or later, and an input to scan")
    state, scanned, zeros = list(inputs[:-num_scan_inputs]), inputs[-num_scan_inputs:], itertools.repeat(0)
    sources = list(zip(scanned, scan_input_axes or zeros, scan_input_directions or zeros, strict=False))
    (count,) = {each.shape[each.axis(axis)] for each, axis, _ in sources}
    require_rounds(count)
    rows = []
    for at in range(count):
        results = body(*state, *(each.entry(axis, count - 1 - at if back else at) for each, axis, back in sources))
        state = results[: len(state)]
        rows.append(results[len(state) :])
    columns = zip(zip(*rows, strict=True), scan_output_axes or zeros, scan_output_directions or zeros, strict=False)
    return [*state, *(stacked(column[:: -1 if back else 1], axis) for column, axis, back in columns)]


def _position(items: _Items, position: Value, spare: int = 0) -> int:
    at = int(one_number(position, "the position"))
    if not -len(items) <= at < len(items) + spare:
        raise UnsupportedError(f"a sequence of {len(items)} has no position {at}")
    return at + len(items) * (at < 0)


def _inserted(items: _Items, item: Value, position: Value | None = None) -> _Items:
    at = _position(items, position, 1) if position else len(items)
    return (*items[:at], item, *items[at:])


def _erased(items: _Items, position: Value | None = None) -> _Items:
    at = _position(items, position) if position else len(items) - 1
    return (*items[:at], *items[at + 1 :])


def _split_to_sequence(x: Value, split: Value | None = None, *, axis: int = 0, keepdims: int = 1) -> _Items:
    extent, sizes = x.shape[x.axis(axis)], integer_list(split or 1, "the sizes")
    if split is None or not split.rank:
        require_rounds(count := -(-extent // sizes[0]))
        sizes *= count
    elif sum(sizes) != extent or min(sizes) < 0:
        raise UnsupportedError(f"an axis of {extent} cannot be split into {sizes[:8]}")
    if split is None and not keepdims:
        return tuple(x.entry(axis, at) for at in range(extent))
    return tuple(x.section(axis, *span) for span in itertools.pairwise(itertools.accumulate(sizes, initial=0)))


def _length(items: _Items, *, network: Network) -> Value:
    return Value.of(network, network.derived(np.array(len(items), np.int64)))


CONTROL: dict[str, Callable[..., Any]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceEmpty": lambda *, dtype=1: (),
    "SequenceConstruct": lambda *items: items,
    "SequenceAt": lambda items, position: items[_position(items, position)],
    "SequenceInsert": _inserted,
    "SequenceErase": _erased,
    "SequenceLength": _length,
    "SplitToSequence": _split_to_sequence,
    "ConcatFromSequence": lambda items, *, axis, new_axis=0: (stacked if new_axis else concatenated)(items, axis),
}
