"""Lets concatenations, pads and slices share their bytes with their operands, wherever the kernels around them can.

The parts of a concatenation, and the middle of a pad, are written where the whole has them. A slice is read where it
lies. That takes no more than an offset if the part is one run of bytes. Otherwise the kernels must take strides.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Background, Concatenate, Copy, Inlay, Pad, Rearrange, Reshape
from arenac.graph.tensor import dense_strides
from arenac.kernels import Layout, Target, candidates
from arenac.passes import origins
from arenac.plan.storage import Place, Storage

_WORD = 4
"""Kernels take a tensor to start on one."""


def shared_storage(model: Model, target: Target) -> Storage | None:
    """None if it would spare no copy."""
    sharing = _Sharing(model, target)
    for op in reversed(model.nodes):
        if isinstance(op, Concatenate):
            sharing.join(op)
        elif isinstance(op, Pad):
            sharing.pad(op)
    for op in model.nodes:
        if isinstance(op, Rearrange):
            sharing.slice(op)
    return sharing.storage()


class _Sharing:
    def __init__(self, model: Model, target: Target) -> None:
        self._model, self._target, self._origins = model, target, origins(model)
        self._producers = {op.output: op for op in model.nodes}
        self._results = {self._origin(tensor) for tensor in model.outputs}
        self._readers: dict[Tensor, list[Operator]] = defaultdict(list)
        for op in model.nodes:
            for tensor in op.inputs:
                self._readers[tensor].append(op)
        self._places: dict[Tensor, Place] = {}
        self._spared: dict[Operator, list[Operator]] = {}
        """What takes the place of each such layer. The last of them needs no kernel."""
        self._before: dict[Operator, Operator] = {}
        self._parts = Counter({op.index: op.part + 1 for op in sorted(model.nodes, key=lambda op: op.part)})

    def _origin(self, tensor: Tensor) -> Tensor:
        return self._origins.get(tensor, tensor)

    def _place_of(self, tensor: Tensor) -> Place:
        return self._places.get(self._origin(tensor), Place(self._origin(tensor)))

    def _next_part(self, op: Operator) -> int:
        self._parts[op.index] += 1
        return self._parts[op.index] - 1

    def join(self, op: Concatenate) -> None:
        """A part that cannot be written in place is copied there."""
        whole, shape, item = self._place_of(op.output), op.output.shape, op.output.item_size
        is_one_run = math.prod(shape[: op.axis]) == 1 and whole.layout is None
        if not is_one_run and op.axis != len(shape) - 1:
            return
        stride = None if is_one_run else whole.pixel_stride or shape[-1] * item
        places, offset = [], whole.offset
        for tensor in op.inputs:
            places.append(Place(whole.root, offset, stride))
            offset += tensor.nbytes if is_one_run else tensor.shape[-1] * item
        inputs, copies = [], []
        for tensor, place in zip(op.inputs, places, strict=True):
            if self._claim(tensor, place, op):
                inputs.append(tensor)
            else:
                inputs.append(replace(tensor, data=None, part_of=None))
                copies.append((tensor, inputs[-1], place))
        if len(copies) < len(inputs) or whole.layout:
            self._places |= {copy: place for _, copy, place in copies}
            copying = [Copy(op.index, op.name, (old,), new, part=self._next_part(op)) for old, new, _ in copies]
            self._spared[op] = [*copying, replace(op, inputs=tuple(inputs))]

    def pad(self, op: Pad) -> None:
        shape, inner, whole = op.output.shape, op.input.shape, self._place_of(op.output)
        strides = [stride * op.output.item_size for stride in dense_strides(shape)]
        last_padded = max((axis for axis, pair in enumerate(op.amounts) if any(pair)), default=-1)
        corner = tuple(before for before, _ in op.amounts)
        place = Place(whole.root, whole.offset + sum(map(math.prod, zip(corner, strides, strict=True))))
        if math.prod(inner[: max(0, last_padded)]) > 1:
            if len(shape) != 4 or shape[0] != 1:
                return
            place = replace(place, pixel_stride=strides[2], row_stride=strides[1])
        fill = Background(op.index, op.name, (), replace(op.output, part_of=None), op.value, part=op.part)
        source = self._producers.get(self._origin(op.input))
        is_simple = source and not isinstance(source, Concatenate | Pad) and last_padded >= 0 and whole.layout is None
        if source and is_simple and candidates(fill, self._target) and self._claim(op.input, place, op):
            self._places[fill.output], self._before[source] = whole, fill
            self._spared[op] = [Inlay(op.index, op.name, (fill.output, op.input), op.output, corner)]

    def slice(self, op: Rearrange) -> None:
        source, item, shape = self._place_of(op.input), op.output.item_size, op.output.shape
        place = Place(source.root, source.offset + op.offset * item)
        if len(op.extents) == 2 and op.strides[0] > op.extents[1] and shape[-1] == op.extents[1]:
            place = replace(place, pixel_stride=op.strides[0] * item)
        elif len(op.extents) > 1:
            return
        is_free = op.output not in self._places and op.output not in self._results and op.input.data is None
        is_plain = op.strides[-1] == 1 and source.layout is None and place.offset % _WORD == 0
        if is_free and is_plain and all(self._takes(each, op.output, place) for each in self._readers[op.output]):
            self._places[op.output], self._spared[op] = place, [op]

    def _claim(self, tensor: Tensor, place: Place, user: Operator) -> bool:
        """Has the tensor written in that place, if it can be."""
        origin = self._origin(tensor)
        producer = self._producers.get(origin)
        if producer is None or origin in self._places or origin in self._results or place.offset % _WORD:
            return False
        if place.layout:
            joins_channels = isinstance(producer, Concatenate) and producer.axis == len(tensor.shape) - 1
            others = [op for op in self._readers[tensor] if op is not user and op not in self._spared]
            if origin is not tensor or not all(self._takes(op, tensor, place) for op in others):
                return False
            if not (joins_channels or self._takes(producer, tensor, place)):
                return False
        self._places[origin] = place
        return True

    def _takes(self, op: Operator, tensor: Tensor, place: Place) -> bool:
        """No library call is given up for it, and the kernel's pixels and rows must be the tensor's own."""
        if place.layout is None:
            return True
        if isinstance(op, Reshape) or op in self._spared or candidates(op, self._target)[0].is_library_call:
            return False
        layouts: dict[Tensor, Layout] = {tensor: place.layout}
        found = candidates(op, self._target, layouts)
        views = [each.view for kernel in found for each in (*kernel.inputs, kernel.output) if each.tensor is tensor]
        return bool(views) and all(
            (view.channels, view.pixel_stride) == (tensor.shape[-1], place.pixel_stride)
            and (place.row_stride is None or (view.height, view.width) == tensor.shape[1:3])
            for view in views
        )

    def storage(self) -> Storage | None:
        if not self._spared:
            return None
        nodes: list[Operator] = []
        for op in self._model.nodes:
            nodes += [self._before[op]] if op in self._before else []
            nodes += self._spared.get(op, [op])
        without_kernel = {replacement[-1] for replacement in self._spared.values()}
        layers = tuple(op for op in nodes if op not in without_kernel and not isinstance(op, Reshape))
        places = self._places | {tensor: self._place_of(tensor) for tensor in self._origins}
        return Storage(replace(self._model, nodes=tuple(nodes)), places, layers)
