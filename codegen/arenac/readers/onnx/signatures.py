"""A reading's signature says which inputs and attributes it understands. A node with any other is refused."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from arenac.graph.layer import UnsupportedError
from arenac.readers.onnx.network import Network


@cache
def _signature(reading: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(reading)


def bound(
    reading: Callable[..., Any], inputs: Sequence[Any], attributes: Mapping[str, Any], network: Network
) -> Callable[[], Any]:
    """A reading that may have no input to find the network by has a parameter for it."""
    signature, inputs = _signature(reading), list(inputs)
    while inputs and inputs[-1] is None:
        inputs.pop()
    if unknown := [key for key in attributes if key not in signature.parameters or key == "network"]:
        raise UnsupportedError(f"its attribute {unknown[0]!r:.40} is not supported")
    keywords = {**attributes, **({"network": network} if "network" in signature.parameters else {})}
    try:
        signature.bind(*inputs, **keywords)
    except TypeError as error:
        raise UnsupportedError(f"its inputs and attributes are not supported: {error}") from error
    return partial(reading, *inputs, **keywords)


def with_attributes_of(source: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For a reading that hands its other attributes on: those become part of its signature."""

    def decorate(reading: Any) -> Any:
        own, theirs = (inspect.signature(each).parameters.values() for each in (reading, source))
        kept = [each for each in own if each.kind != each.VAR_KEYWORD]
        reading.__signature__ = inspect.Signature([*kept, *(each for each in theirs if each.kind == each.KEYWORD_ONLY)])
        return reading

    return decorate
