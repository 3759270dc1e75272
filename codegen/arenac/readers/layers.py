"""Turns one layer into operators: picks its definition, infers its shapes, and converts what has the wrong scale."""

from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from arenac.graph import Operator, Tensor
from arenac.graph.convert import Dequantize, Quantize, rescaled
from arenac.graph.layer import Definition, FixedPointError, Layer, Rule, UnsupportedError
from arenac.graph.rules import require_possible_shape
from arenac.graph.tensor import QUANTIZED, Shape, differ_in_scale, has_one_scale, has_scales, like
from arenac.reference import Values
from arenac.reference.evaluation import evaluate_layer
from arenac.support.units import format_shape

_BIAS = 2

Built = tuple[tuple[Tensor, ...], Sequence[Operator]]
"""A layer's outputs, with their true shapes, and the operators that compute them."""
_Build = Callable[[Layer], Built]


def broken_rules(layer: Layer, rules: Iterable[Rule]) -> list[str]:
    broken = [f"{rule.__doc__} (found {found})" for rule in rules if (found := rule(layer))]
    return [text[0].lower() + text[1:] for text in broken]


def require_inputs(layer: Layer, count: int) -> None:
    if None in map(layer.optional_input, range(count)) or not layer.outputs:
        raise UnsupportedError(f"it needs {count} input(s) and an output")


def build_layer(
    layer: Layer,
    definitions: Sequence[Definition],
    parameters: Callable[[], tuple[Any, ...]],
    also_broken: Sequence[str] = (),
) -> Built:
    """The first definition whose rules hold takes the layer. If none does, the first for its type says why.

    `parameters` is called only then. `also_broken` are the rules of the file format that the layer breaks.
    """
    first = layer.optional_input(0)
    meant = [each for each in definitions if not each.types or (first is not None and first.type in each.types)]
    problems = []
    for definition in meant or definitions[:1]:
        require_inputs(layer, definition.inputs)
        for tensor in map(layer.input, range(definition.inputs * (not definition.takes_empty))):
            if not tensor.size:
                raise UnsupportedError(f"every dimension must be at least 1 (found {format_shape(tensor.shape)})")
        if problem := "; ".join([*broken_rules(layer, definition.rules), *also_broken]):
            problems.append(problem)
            continue
        values = parameters()
        shaped = _with_shapes(layer, definition.shape(layer, *values))
        try:
            return _in_one_scale(shaped, definition.carried, partial(_built, definition, values))
        except FixedPointError as error:
            if not any(tensor and tensor.is_variable for tensor in layer.inputs):
                with suppress(UnsupportedError):
                    return _in_floats(shaped, lambda real: build_layer(real, definitions, parameters))
            raise error
    raise UnsupportedError(problems[0])


def _built(definition: Definition, values: tuple[Any, ...], layer: Layer) -> Built:
    operators = definition.build(layer, *values)
    return layer.outputs, [operators] if isinstance(operators, Operator) else operators


def _with_shapes(layer: Layer, shapes: Shape | list[Shape]) -> Layer:
    if isinstance(shapes, list) and len(shapes) != len(layer.outputs):
        raise UnsupportedError(f"it needs {len(shapes)} outputs (found {len(layer.outputs)})")
    outputs = list(layer.outputs)
    for position, shape in enumerate(shapes if isinstance(shapes, list) else [shapes]):
        if outputs[position].shape != shape:
            require_possible_shape(shape)
            outputs[position] = replace(outputs[position], shape=tuple(map(int, shape)), data=None)
    return replace(layer, outputs=tuple(outputs))


def _in_one_scale(layer: Layer, carried: Container[int], build: _Build) -> Built:
    """For a layer that only selects or moves values. Rescaling keeps their order, so it may come before or after."""
    sources = [tensor for at, tensor in enumerate(layer.inputs) if at in carried and tensor and tensor.size]
    by_channel = [tensor for tensor in sources if has_scales(tensor) and not has_one_scale(tensor)]
    if any(tensor.data is not None for tensor in by_channel) and has_one_scale(layer.output):
        raise FixedPointError("its input has a scale for each channel, and its output only one")
    if len(layer.outputs) > 1 and sources:
        differing = [output for output in layer.outputs if differ_in_scale(sources[0], output)]
        after = [rescaled(layer.index, replace(each, quantization=sources[0].quantization), each) for each in differing]
        return _converted(layer, [], after, build)
    differing = [tensor for tensor in dict.fromkeys(sources) if differ_in_scale(tensor, layer.output)]
    return _converted(
        layer, [rescaled(layer.index, each, like(layer.output, each.shape)) for each in differing], [], build
    )


def _in_floats(layer: Layer, build: _Build) -> Built:
    """Dequantises the inputs, computes the layer in float32, and quantises the outputs."""

    def real(tensor: Tensor) -> Tensor:
        return Tensor(tensor.name, tensor.shape, "float32")

    scaled = (
        each
        for at, each in enumerate(layer.inputs)
        if each and has_scales(each) and (each.type != "int32" or at == _BIAS)
    )
    before = [Dequantize(layer.index, "DEQUANTIZE", (each,), real(each)) for each in dict.fromkeys(scaled)]
    after = [Quantize(layer.index, "QUANTIZE", (real(each),), each) for each in layer.outputs if each.type in QUANTIZED]
    if not before:
        raise UnsupportedError("it has no quantised input")
    return _converted(layer, before, after, build)


def _converted(layer: Layer, before: Sequence[Operator], after: Sequence[Operator], build: _Build) -> Built:
    """Builds the layer between conversions. A constant stays a constant, since definitions treat those differently."""
    new: dict[Tensor | None, Tensor] = {op.output: op.input for op in after}
    for op in before:
        new[op.input] = op.output if op.input.data is None else replace(op.output, data=evaluate_layer(op, Values()))
    inputs, outputs = (
        tuple(new.get(each, each) for each in layer.inputs),
        tuple(new.get(each, each) for each in layer.outputs),
    )
    _, operators = build(replace(layer, inputs=inputs, outputs=outputs) if new else layer)
    return layer.outputs, [*(op for op in before if op.input.data is None), *operators, *after]
