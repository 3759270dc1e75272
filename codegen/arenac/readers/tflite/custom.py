"""Reads TFLite's own custom operator for detectors, and those that the user binds."""

import math

import numpy as np

from arenac.graph import Operator, Tensor
from arenac.graph.custom import Binding, Custom, CustomLayer
from arenac.graph.detection import Detection
from arenac.graph.layer import Definition, UnsupportedError
from arenac.graph.movement import section
from arenac.graph.rules import types_of
from arenac.graph.tensor import BYTES, NUMERIC_TYPES, Shape, has_one_scale
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading, option
from arenac.support.units import format_shape

MAX_DETECTIONS = 10_000
_NAME = "DETECTION_POSTPROCESS"
_DETECTIONS_PER_CLASS = 100


def _types(node: Node) -> str | None:
    """Inputs must be float32, or quantised int8 or uint8, and the four outputs float32"""
    for tensor in map(node.input, range(3)):
        if tensor.type != "float32" and not (tensor.type in BYTES and has_one_scale(tensor)):
            return tensor.type
    outputs = types_of(*node.outputs)
    return None if len(node.outputs) == 4 and outputs == "float32" else f"{len(node.outputs)} outputs of {outputs}"


def _number(node: Node, key: str, low: float, high: float, default: float | None = None) -> float:
    value = option(node, key) if default is None else node.options.get(key, default)
    if not isinstance(value, int | float) or not low <= value <= high:
        raise UnsupportedError(f"the option {key} must be a number from {low:g} to {high:g} (found {value!r:.40})")
    return float(np.float32(value))


def _counts(node: Node) -> tuple[int, int]:
    """The most boxes, and the classes for each."""
    most_boxes = int(_number(node, "max_detections", 1, MAX_DETECTIONS))
    return most_boxes, int(_number(node, "max_classes_per_detection", 1, MAX_DETECTIONS // most_boxes))


def _detection_shapes(node: Node) -> list[Shape]:
    encodings, scores, anchors = inputs = tuple(node.input(position) for position in range(3))
    classes = int(_number(node, "num_classes", 1, 2**24))
    count = anchors.shape[0] if anchors.shape else 0
    if not (
        anchors.shape == (count, 4)
        and scores.shape in ((1, count, classes), (1, count, classes + 1))
        and encodings.shape[:-1] == (1, count)
        and encodings.shape[-1] >= 4
    ):
        found = ", ".join(format_shape(tensor.shape) for tensor in inputs)
        raise UnsupportedError(
            f"it needs boxes of 1xNx4, scores of 1xNx{classes} or one more, and anchors of Nx4 (found {found})"
        )
    places = math.prod(_counts(node))
    return [(1, places, 4), (1, places), (1, places), (1,)]


def _detection(node: Node) -> list[Operator]:
    inputs, classes = node.head(3)[2], int(_number(node, "num_classes", 1, 2**24))
    most_boxes, per_box = _counts(node)
    per_class = None
    if node.options.get("use_regular_nms"):
        per_class = int(_number(node, "detections_per_class", 1, 2**31, _DETECTIONS_PER_CLASS))
    places = most_boxes * per_box
    result = Tensor(node.output.name, (6 * places + 1,), "float32")
    detection = Detection(
        node.index,
        _NAME,
        inputs,
        result,
        classes=classes,
        scales=tuple(_number(node, f"{letter}_scale", 1e-30, 1e30) for letter in "yxhw"),
        least_score=_number(node, "nms_score_threshold", -1e38, 1e38),
        most_overlap=_number(node, "nms_iou_threshold", 0, 1),
        most_boxes=most_boxes,
        most_per_class=per_class,
        classes_per_box=1 if per_class else min(per_box, classes),
    )
    starts = 0, 4 * places, 5 * places, 6 * places
    parts = zip(node.outputs, starts, strict=True)
    return [detection, *(section(detection, result, part, 0, range(at, at + part.size)) for part, at in parts)]


def _numbers(node: Node) -> str | None:
    """Inputs and outputs must be integers, bool or float32, and none may be empty or a variable"""
    tensors = (*filter(None, node.inputs), *node.outputs)
    odd = [tensor for tensor in tensors if tensor.type not in NUMERIC_TYPES or tensor.is_variable or not tensor.size]
    return f"{odd[0].name!r}, of {odd[0].type}" if odd else None


def _custom_layer(node: Node) -> CustomLayer:
    return CustomLayer(tuple(filter(None, node.inputs)), node.outputs, node.options, node.custom_options)


def bound_reading(binding: Binding) -> Reading:
    def shapes(node: Node) -> list[Shape]:
        layer = _custom_layer(node)
        trial = [np.ones(tensor.shape, tensor.dtype) if tensor.data is None else tensor.data for tensor in layer.inputs]
        pairs = zip(binding.results(layer, trial), node.outputs, strict=True)
        return [stored.shape if stored.size == got.size else got.shape for got, stored in pairs]

    def build(node: Node) -> list[Operator]:
        layer, name = _custom_layer(node), binding.function.upper()
        return [
            Custom(node.index, name, layer.inputs, output, binding, layer, at) for at, output in enumerate(node.outputs)
        ]

    return Reading([Definition(build, (_numbers,), shape=shapes)])


DETECTION = Reading([Definition(_detection, (_types,), ("float32", *BYTES), _detection_shapes, inputs=3)])
