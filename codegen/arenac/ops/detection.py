"""TFLite_Detection_PostProcess: decodes boxes against their anchors, and keeps the best that overlap little."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.graph.ir import CUSTOM
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.movement import section
from arenac.ops.operands import BYTES, types_of
from arenac.support.units import format_shape

MAX_DETECTIONS = 10_000
_NAME = "DETECTION_POSTPROCESS"
_DETECTIONS_PER_CLASS = 100


@dataclass(frozen=True, eq=False)
class Detection(Operator):
    """From box encodings, scores and anchors to one vector: the boxes, the classes, the scores and their number.

    Among equal scores the first wins. Places that stay unused hold 0.
    """

    classes: int
    """The scores may have one more before them, for the background."""
    scales: tuple[float, ...]
    """Of an encoding's y, x, height and width."""
    least_score: float
    most_overlap: float
    most_boxes: int
    most_per_class: int | None
    """Set if each class suppresses only its own boxes."""
    classes_per_box: int

    @property
    def places(self) -> int:
        return (self.output.size - 1) // 6

    def evaluate(self, *inputs: Array) -> Array:
        encodings, scores, anchors = map(_reals, self.inputs, inputs)
        boxes, scores = self._decoded(encodings[0, :, :4], anchors), scores[0, :, -self.classes :]
        if self.most_per_class is None:
            kept = self._survivors(boxes, scores.max(1), self.most_boxes)
            found = [(box, kind) for box in kept for kind in _best_first(scores[box])[: self.classes_per_box]]
        else:
            most = min(self.most_per_class, self.most_boxes)
            found = [
                (box, kind) for kind in range(self.classes) for box in self._survivors(boxes, scores[:, kind], most)
            ]
            found = sorted(found, key=lambda pair: -scores[pair])[: self.most_boxes]
        table = np.zeros((self.places, 6), np.float32)
        for row, (box, kind) in zip(table, found, strict=False):
            row[:] = *boxes[box], kind, scores[box, kind]
        return np.concatenate([table[:, :4].ravel(), table[:, 4], table[:, 5], [len(found) // self.classes_per_box]])

    def _decoded(self, encodings: Array, anchors: Array) -> Array:
        """Top, left, bottom and right."""
        with np.errstate(all="ignore"):
            relative = encodings / np.array(self.scales)
            centres = (relative[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(np.float32)
            halves = (np.exp(relative[:, 2:]) * anchors[:, 2:] / 2).astype(np.float32)
            return np.concatenate([centres - halves, centres + halves], 1)

    def _survivors(self, boxes: Array, scores: Array, most: int) -> list[int]:
        waiting, kept = _best_first(scores), list[int]()
        waiting = waiting[scores[waiting] >= self.least_score]
        while waiting.size and len(kept) < most:
            kept.append(int(waiting[0]))
            waiting = waiting[1:][~(_overlaps(boxes[waiting[0]], boxes[waiting[1:]]) > self.most_overlap)]
        return kept


def _reals(tensor: Tensor, values: Array) -> Array:
    if tensor.type == "float32":
        return values
    return (values.astype(np.float32) - tensor.zero_point) * np.float32(tensor.scale)


def _best_first(scores: Array) -> Array:
    return np.argsort(-scores, kind="stable")


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union."""
    with np.errstate(all="ignore"):
        area, areas = (box[2:] - box[:2]).prod(), (others[:, 2:] - others[:, :2]).prod(1)
        shared = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0).prod(1)
        return np.where((area > 0) & (areas > 0), shared / (area + areas - shared), 0)


def _types(node: Node) -> str | None:
    """Inputs must be float32, or quantised int8 or uint8, and the four outputs float32"""
    for tensor in map(node.input, range(3)):
        if tensor.type != "float32" and not (tensor.type in BYTES and base.has_one_scale(tensor)):
            return tensor.type
    outputs = types_of(*node.outputs)
    return None if len(node.outputs) == 4 and outputs == "float32" else f"{len(node.outputs)} outputs of {outputs}"


def _number(node: Node, key: str, low: float, high: float, default: float | None = None) -> float:
    value = base.option(node, key) if default is None else node.options.get(key, default)
    if not isinstance(value, int | float) or not low <= value <= high:
        raise UnsupportedError(f"the option {key} must be a number from {low:g} to {high:g} (found {value!r:.40})")
    return float(np.float32(value))


def _parse(node: Node) -> list[Operator]:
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
    most_boxes = int(_number(node, "max_detections", 1, MAX_DETECTIONS))
    per_box = int(_number(node, "max_classes_per_detection", 1, MAX_DETECTIONS // most_boxes))
    per_class = None
    if node.options.get("use_regular_nms"):
        per_class = int(_number(node, "detections_per_class", 1, 2**31, _DETECTIONS_PER_CLASS))
    places = most_boxes * per_box
    base.require_output_shapes(node, [(1, places, 4), (1, places), (1, places), (1,)])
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


PARSERS = (Parser(f"{CUSTOM}'TFLite_Detection_PostProcess'", 3, (_types,), _parse, ("float32", *BYTES)),)
