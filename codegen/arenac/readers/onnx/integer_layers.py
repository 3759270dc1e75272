"""Rebuilds float layers between a dequantisation and a quantisation as integer layers.

A tensor that lies on a scale gets a twin: the same values as int8 or int16, with that scale. A layer whose inputs all
have twins, and whose output is only ever quantised, reads and writes twins. Each tensor is still defined from its twin,
for the layers that stay in floats, and what nobody reads is dropped afterwards.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Operator, Quantization, Tensor, convert, weighted
from arenac.graph.convert import Lookup
from arenac.graph.convolution import WeightedSum
from arenac.graph.functions import Function, Unary
from arenac.graph.indexing import Gather
from arenac.graph.layer import Layer, UnsupportedError
from arenac.graph.movement import Rearrange, Reshape
from arenac.graph.pooling import Pool
from arenac.graph.ranges import quantized_range
from arenac.graph.softmax import FloatSoftmax
from arenac.graph.tensor import every_byte, limits
from arenac.readers.onnx.steps import Levels, Step, built_step, levels_of, readers_of, renaming, step_of


class IntegerRewrite:
    def __init__(self, steps: Sequence[Step], outputs: Collection[Tensor], grids: Mapping[Tensor, Array]) -> None:
        self.steps: list[Step] = []
        self.input_levels: dict[Tensor, Levels] = {}
        """For integers that no layer computes, such as the model's inputs, what they are first taken to mean."""
        self._grids, self._targets = grids, _targets(steps, outputs)
        self._twins: dict[Tensor, Tensor] = {}
        self._writers = {step.output: step for step in steps}
        for step in steps:
            self._rewrite(step)

    def as_output(self, tensor: Tensor) -> Tensor:
        """Quantised integers leave the model with their scale."""
        if tensor.type == "float32" or tensor not in self._twins:
            return tensor
        twin = self._twins[tensor]
        output = Levels(tensor.type, twin.scale, twin.zero_point + 128 * (tensor.type == "uint8")).label(tensor)
        return self._add(_same_steps(self._writers[tensor].layer, twin, output))

    def _add(self, step: Step) -> Tensor:
        self.steps.append(step)
        return step.output

    def _rewrite(self, step: Step) -> None:
        if not (twin := self._conversion(step, step.levels) if step.levels else self._in_integers(step)):
            self._add(self._with_small_weights(step))
            return
        self._twins[step.output] = twin
        if step.output.type == "float32":
            self._add(built_step(replace(step.layer, inputs=(twin,)), [convert.DEQUANTIZE]))
        else:
            self._add(_same_steps(step.layer, twin, step.output))

    def _conversion(self, step: Step, levels: Levels) -> Tensor:
        (source,), twin = step.inputs, levels.signed.label(step.output)
        given = self._twins.get(source, source)
        if given.quantization and levels_of(given) == levels.signed:
            return given
        if source.type == "float32":
            return self._add(built_step(replace(step.layer, inputs=(given,), outputs=(twin,)), [convert.QUANTIZE]))
        while (writer := self._writers.get(source)) and isinstance(writer.operator, Reshape | Rearrange):
            source = writer.inputs[0]
        self.input_levels.setdefault(source, levels)
        return self._add(_same_steps(step.layer, given, twin))

    def _in_integers(self, step: Step) -> Tensor | None:
        """None if the layer stays as it is."""
        if isinstance(step.operator, Gather) and (table := step.inputs[0]) in self._grids and table not in self._twins:
            with suppress(UnsupportedError):
                self._twins[table] = _with_one_scale(table, self._grids[table], "int8")
        twins = [self._twins[tensor] for tensor in step.inputs if tensor in self._twins]
        if not twins or any(op.states for op in step.operators):
            return None
        if isinstance(step.operator, Reshape):
            return self._add(renaming(step.layer, twins[0], levels_of(twins[0]).label(step.output)))
        if any(tensor.type != "float32" and tensor in self._twins for tensor in step.inputs):
            if not isinstance(step.operator, Rearrange):  # the file computes with the stored integers themselves
                return None
            return self._add(step.rebuilt(inputs=tuple(twins), outputs=(levels_of(twins[0]).label(step.output),)))
        target, found = self._targets.get(step.output), {*map(levels_of, twins)}
        levels = target or (found.pop() if _selects(step) and len(found) == 1 else None)
        with suppress(UnsupportedError):
            if levels and step.output.type == "float32":
                return self._add(self._integer_step(step, levels, is_rounded=bool(target)))
        return None

    def _integer_step(self, step: Step, levels: Levels, is_rounded: bool) -> Step:
        """`is_rounded` says that the file rounds the output to these levels. If not, it must already lie on them."""
        op, output = step.operator, levels.label(step.output)
        if isinstance(op, WeightedSum) and step.layer.input(1).data is not None:
            return self._weighted(step, op, output)
        inputs = tuple(each and self._operand(each, step, levels, is_rounded) for each in step.layer.inputs)
        source = self._twins.get(step.inputs[0])
        if isinstance(op, Unary) and _selects(step) and source:
            for bound in filter(np.isfinite, op.parameters):
                _on_levels(np.array(bound), levels, is_rounded)
            bounds = quantized_range(output, (op.parameters[0], op.parameters[1]))
            if levels_of(source) == levels and bounds == limits(levels.type):
                return renaming(step.layer, source, output)
        if isinstance(op, Pool) and op.is_average and source and levels_of(source) != levels:
            with suppress(UnsupportedError):
                return _average_by_weights(step, op, source, output)
        if (own := _own_levels(op, levels)) != levels:
            return self._rescaled(step, inputs, own, output)
        if _selects(step) and source and len(inputs) == 1 and levels_of(source) != levels and not isinstance(op, Unary):
            return self._rescaled(step, inputs, levels_of(source), output)
        return step.rebuilt(inputs=inputs, outputs=(output,))

    def _rescaled(self, step: Step, inputs: tuple[Tensor | None, ...], levels: Levels, output: Tensor) -> Step:
        """Adds the layer with these levels, and gives the step from them to the output's."""
        first = self._add(step.rebuilt(inputs=inputs, outputs=(levels.label(output),)))
        return built_step(replace(step.layer, inputs=(first,), outputs=(output,)), [convert.QUANTIZE])

    def _operand(self, tensor: Tensor, step: Step, levels: Levels, is_rounded: bool) -> Tensor:
        if tensor.type != "float32" or tensor in self._twins:
            return self._twins.get(tensor, tensor)
        if tensor.data is not None and _selects(step):
            return replace(levels.label(tensor), data=_on_levels(tensor.data, levels, is_rounded))
        if tensor not in self._grids:
            raise UnsupportedError("an operand is not quantised")
        return _with_one_scale(tensor, self._grids[tensor], levels.type)

    def _weighted(self, step: Step, op: WeightedSum, output: Tensor) -> Step:
        source, stored = self._twins.get(op.input), step.layer.input(1)
        if source is None or len(op.inputs) > 1 or stored not in self._grids or source.type != output.type:
            raise UnsupportedError("an operand is not quantised")
        weights = _as_weights(stored, self._grids[stored])
        assert weights.quantization is not None
        wide = "int32" if output.type == "int8" else "int64"
        sums = np.round(op.bias / (weights.quantization.scales.astype(np.float64) * source.scale))
        if not (np.abs(sums) < 2.0 ** (30 if wide == "int32" else 46)).all():
            raise UnsupportedError("its bias is too large")
        inputs = source, weights, Tensor(stored.name, sums.shape, wide, data=sums.astype(wide))
        if weights.type == "uint8" and output.type == "int8":  # its kernel takes any weights' zero point
            step = replace(step, definitions=[replace(each, rules=()) for each in step.definitions])
        return step.rebuilt(inputs=inputs, outputs=(output,))

    def _with_small_weights(self, step: Step) -> Step:
        """A float layer keeps weights that the file stores as int8 in a quarter of the flash."""
        if isinstance(step.operator, WeightedSum) and (stored := step.layer.input(1)) in self._grids:
            with suppress(UnsupportedError):
                weights = _as_weights(stored, self._grids[stored])
                return step.rebuilt(inputs=(step.layer.input(0), weights, *step.layer.inputs[2:]))
        return step


def _selects(step: Step) -> bool:
    """Each output is one of its inputs or bounds, so it may as well quantise before as after."""
    if isinstance(step.operator, Unary):
        return step.operator.function is Function.CLAMP
    return isinstance(step.operator, Reshape) or any(definition.carried for definition in step.definitions)


def _own_levels(op: Operator | None, wanted: Levels) -> Levels:
    """Some kernels fix the scale of their output. Any other comes from 16 bits, so that it is rounded only once."""
    is_softmax = isinstance(op, FloatSoftmax) and not op.is_logarithm
    is_sigmoid = isinstance(op, Unary) and op.function in (Function.LOGISTIC, Function.TANH)
    if wanted.type == "int16":
        return Levels("int16", 2**-15, 0) if is_softmax or is_sigmoid else wanted
    return Levels("int16", 2**-16, -(2**15)) if is_softmax and wanted != Levels("int8", 2**-8, -(2**7)) else wanted


def _targets(steps: Sequence[Step], outputs: Collection[Tensor]) -> dict[Tensor, Levels]:
    """The levels that each float tensor is rounded to, if all its readers agree."""
    readers, targets = readers_of(steps), dict[Tensor, Levels]()

    def wanted(reader: Step) -> Levels | None:
        if reader.levels:
            return reader.levels.signed
        return targets.get(reader.output) if _selects(reader) else None

    for tensor in (step.output for step in reversed(steps)):
        found = set(map(wanted, readers[tensor]))
        if tensor.type == "float32" and tensor not in outputs and len(found) == 1 and (levels := found.pop()):
            targets[tensor] = levels
    return targets


def _same_steps(layer: Layer, source: Tensor, output: Tensor) -> Step:
    """Gives stored integers another meaning. Between int8 and uint8, they shift by 128."""
    if source.type == output.type:
        return renaming(layer, source, output)
    table = (every_byte(source).view(np.uint8) ^ 0x80).view(output.type)
    return step_of(Lookup(layer.index, layer.name, (source,), output, table))


def _on_levels(values: Array, levels: Levels, is_rounded: bool) -> Array:
    scale = np.float32(levels.scale)
    stored = np.clip(np.round(values / scale) + levels.zero_point, *limits(levels.type))
    if np.isnan(stored).any() or not (is_rounded or ((stored - levels.zero_point) * scale == values).all()):
        raise UnsupportedError("a constant lies between the levels")
    return np.asarray(stored, levels.type)


def _with_one_scale(tensor: Tensor, grid: Array, type_name: str) -> Tensor:
    scale, (low, high) = grid.flat[0], limits(type_name)
    steps = np.round(tensor.data / grid)
    least, most = min(steps.min(), 0), max(steps.max(), 0)
    if (grid != scale).any() or not most - least <= high - low:
        raise UnsupportedError("a constant has several scales, or too many steps")
    zero_point = 0 if low <= least and most <= high else int(low - least)
    return replace(Levels(type_name, scale, zero_point).label(tensor), data=np.asarray(steps + zero_point, type_name))


def _as_weights(tensor: Tensor, grid: Array) -> Tensor:
    """int8 around 0 with a scale for each output channel, or else uint8 with one scale."""
    steps, by_channel = np.round(tensor.data / grid), grid.reshape(len(grid), -1)
    if not -128 <= steps.min() <= steps.max() <= 127:
        return _with_one_scale(tensor, grid, "uint8")
    if (by_channel != by_channel[:, :1]).any():
        raise UnsupportedError("its scales vary within a channel")
    scales = by_channel[: 1 if (by_channel == grid.flat[0]).all() else None, 0].astype(np.float32)
    scaling = Quantization(scales, np.zeros(scales.size, np.int64), 0)
    return Tensor(tensor.name, tensor.shape, "int8", scaling, steps.astype(np.int8))


def _average_by_weights(step: Step, op: Pool, source: Tensor, output: Tensor) -> Step:
    """Pooling cannot change the scale, but a depthwise layer can."""
    if op.window.reaches_padding(source.shape, output.shape):
        raise UnsupportedError("its windows differ in size")
    size, slidings = step.parameters
    ones = np.ones((source.shape[3], *size, 1), np.int8)
    weights = replace(Levels("int8", 1 / op.window.taps, 0).label(source), shape=ones.shape, data=ones)
    return built_step(
        replace(step.layer, inputs=(source, weights), outputs=(output,)), [weighted.CONVOLUTION], (slidings,)
    )
