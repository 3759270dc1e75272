"""TensorFlow's lists of tensors, as a Keras RNN with an open batch leaves them in the file.

Loops are unrolled, so each list is known on the PC, and only stacking or splitting one costs a copy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Tensor
from arenac.graph.layer import UnsupportedError
from arenac.graph.rules import require_possible_shape, stored_zero
from arenac.graph.tensor import like
from arenac.readers.tflite.nodes import Node

MAX_ITEMS = 4096

AddLayer = Callable[[Node], tuple[Tensor, ...]]
"""Adds a built-in operator to the model, and gives its results."""
_Items = tuple[Tensor | None, ...]


@dataclass(frozen=True, eq=False)
class TensorList(Tensor):
    items: _Items = ()
    """None for one that was never set."""


def is_list_operator(node: Node) -> bool:
    return _name(node) in _OPERATORS


def list_results(node: Node, layer: AddLayer) -> tuple[Tensor, ...]:
    inputs, handler = _OPERATORS[_name(node)]
    if len(node.outputs) != 1 or None in map(node.optional_input, range(inputs)):
        raise UnsupportedError(f"it needs {inputs} input(s) and one output")
    return (handler(node, layer),)


def _name(node: Node) -> str:
    return (node.custom_name or "").removeprefix("Flex")


def _list(node: Node, items: _Items) -> TensorList:
    return TensorList(node.output.name, (), "variant", items=items)


def _items(node: Node) -> _Items:
    source = node.input(0)
    if not isinstance(source, TensorList):
        raise UnsupportedError("its first input must be a list that the model itself makes")
    return source.items


def _number(tensor: Tensor, end: int, what: str) -> int:
    if tensor.data is None or tensor.size != 1 or tensor.type not in ("int32", "int64"):
        raise UnsupportedError(f"its {what} must be one integer that does not depend on the data")
    if not 0 <= tensor.data.item() < end:
        raise UnsupportedError(f"its {what} must be from 0 to {end - 1:,} (found {tensor.data.item()})")
    return int(tensor.data.item())


def _zeros(node: Node, shape_input: Tensor) -> Tensor:
    """What an item that was never set holds. An open size is the batch, which other items may show."""
    shape = next((item.shape for item in _items(node) if item), None)
    if shape is None:
        if shape_input.data is None or len(shape_input.shape) != 1 or shape_input.type not in ("int32", "int64"):
            raise UnsupportedError("it reads a list that is empty, and whose items have no known shape")
        shape = tuple(max(extent, 1) for extent in shape_input.data.tolist())
        require_possible_shape(shape)
    zeros = np.broadcast_to(np.array(stored_zero(node.output), node.output.dtype), shape)
    return replace(like(node.output, shape), data=zeros)


def _reserve(node: Node, layer: AddLayer) -> Tensor:
    return _list(node, (None,) * _number(node.input(1), MAX_ITEMS + 1, "length"))


def _from_tensor(node: Node, layer: AddLayer) -> Tensor:
    source = node.input(0)
    if not source.shape or not 0 < source.shape[0] <= MAX_ITEMS:
        raise UnsupportedError(f"a list must have 1 to {MAX_ITEMS:,} items")
    items = tuple(like(source, source.shape[1:]) for _ in range(source.shape[0]))
    return _list(node, layer(Node(node.index, "UNPACK", (source,), items, {"axis": 0})))


def _get_item(node: Node, layer: AddLayer) -> Tensor:
    items = _items(node)
    return items[_number(node.input(1), len(items), "position")] or _zeros(node, node.input(2))


def _set_item(node: Node, layer: AddLayer) -> Tensor:
    """A position past the end makes the list longer, as in a TensorArray of dynamic size."""
    items, position = _items(node), _number(node.input(1), MAX_ITEMS, "position")
    before = items[:position] + (None,) * (position - len(items))
    return _list(node, (*before, node.input(2), *items[position + 1 :]))


def _push_back(node: Node, layer: AddLayer) -> Tensor:
    return _list(node, (*_items(node), node.input(1)))


def _stack(node: Node, layer: AddLayer) -> Tensor:
    items = _items(node)
    if None in items:
        zeros = _zeros(node, node.input(1))
        items = tuple(item or zeros for item in items)
    return layer(Node(node.index, "PACK", items, node.outputs, {"axis": 0}))[0]


def _length(node: Node, layer: AddLayer) -> Tensor:
    return Tensor(node.output.name, (), "int32", data=np.array(len(_items(node)), np.int32))


_OPERATORS: dict[str, tuple[int, Callable[[Node, AddLayer], Tensor]]] = {
    "EmptyTensorList": (0, lambda node, layer: _list(node, ())),
    "TensorListFromTensor": (1, _from_tensor),
    "TensorListGetItem": (3, _get_item),
    "TensorListLength": (1, _length),
    "TensorListPushBack": (2, _push_back),
    "TensorListReserve": (2, _reserve),
    "TensorListSetItem": (3, _set_item),
    "TensorListStack": (2, _stack),
}
"""With the inputs that each needs."""
LIST_OPERATORS = tuple(f"Flex{name}" for name in _OPERATORS)
