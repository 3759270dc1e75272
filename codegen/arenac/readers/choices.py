"""What --input-shape and --cut-at mean, in any format."""

import math
import re
from collections.abc import Container, Sequence
from dataclasses import replace

from arenac.graph import Tensor
from arenac.graph.tensor import MAX_TENSOR_ELEMENTS
from arenac.support.errors import ModelError, OptionError, suggestion

_SHAPE = re.compile(r"[\[(]?\s*\d{1,9}(\s*[xX,*\N{MULTIPLICATION SIGN}]\s*\d{1,9})*[\s,]*[\])]?")
_MOST_SUGGESTIONS = 12


def given_shapes(inputs: Sequence[Tensor], names: Sequence[str | None], rules: Sequence[str]) -> dict[Tensor, Tensor]:
    """The inputs that a rule sets, each with its new shape. A rule is [INPUT=]SHAPE."""
    shaped: dict[Tensor, Tensor] = {}
    for rule in rules:
        name, _, text = (part.strip() for part in rule.rpartition("="))
        tensor = _input(inputs, names, name, f"--input-shape {rule}")
        shaped[tensor] = replace(tensor, shape=_shape(tensor, text, f"--input-shape {rule}"))
    return shaped


def require_sizes(model: str, inputs: Sequence[Tensor], shaped: Container[Tensor]) -> None:
    """Only a batch may stay open, and is then 1."""
    for position, tensor in enumerate(inputs):
        if tensor not in shaped and any(axis and tensor.shape[axis] == 1 for axis in tensor.open_axes):
            which = f"{position}=" * (len(inputs) > 1)
            example = re.sub(r"^\?", "1", _declared(tensor)).replace("?", "32")
            raise ModelError(
                f"{model} leaves a size open: its input {tensor.name!r} is {_declared(tensor)}. "
                f"Give the size that you need, as in --input-shape {which}{example}"
            )


def _declared(tensor: Tensor) -> str:
    return "x".join("?" if axis in tensor.open_axes else str(n) for axis, n in enumerate(tensor.shape)) or "a scalar"


def _input(inputs: Sequence[Tensor], names: Sequence[str | None], name: str, where: str) -> Tensor:
    known = {tensor.name: tensor for tensor in inputs}
    known |= {key: tensor for key, tensor in zip(names, inputs, strict=False) if key}
    by_position = {str(position): tensor for position, tensor in enumerate(inputs)}
    if name:
        if tensor := (by_position | known).get(name):
            return tensor
        raise OptionError(f"{where}: the model has no input {name!r}: {suggestion(name, known)}")
    if len(inputs) != 1:
        raise OptionError(f"{where}: say which input, as in NAME=SHAPE, with its number or one of {', '.join(known)}")
    return inputs[0]


def _shape(tensor: Tensor, text: str, where: str) -> tuple[int, ...]:
    shape = tuple(map(int, re.findall(r"\d+", text))) if _SHAPE.fullmatch(text) else (0,)
    if not 0 < math.prod(shape) <= MAX_TENSOR_ELEMENTS:
        raise OptionError(f"{where}: write a shape such as 1x96x96x3, of 1 to {MAX_TENSOR_ELEMENTS:,} elements")
    fixed = [axis for axis in range(len(tensor.shape)) if axis not in tensor.open_axes]
    if len(shape) != len(tensor.shape) or any(shape[axis] != tensor.shape[axis] for axis in fixed):
        raise OptionError(
            f"{where}: {tensor.name!r} is {_declared(tensor)}, and only a size that was exported as None can be set"
        )
    return shape


def no_such_tensor(name: str, known: Sequence[str], last_layer: int) -> OptionError:
    near = [key for key in known if name.strip().lower() in key.lower()] or known
    hint = suggestion(name, near)
    hint = f" {hint[0].upper()}{hint[1:]}" if hint.endswith("?") or len(near) <= _MOST_SUGGESTIONS else ""
    numbers = f"the number of its layer, from 0 to {last_layer}"
    return OptionError(f"--cut-at {name}: no layer computes such a tensor. Give its name, or {numbers}.{hint}")
