"""The end of an SSD detector."""

import numpy as np

from arenac.graph import Array, Tensor
from arenac.graph.detection import Detection
from arenac.reference.evaluation import compute


@compute.register
def _detection(op: Detection, *inputs: Array) -> Array:
    encodings, scores, anchors = map(_reals, op.inputs, inputs)
    boxes, scores = _decoded(op, encodings[0, :, :4], anchors), scores[0, :, -op.classes :]
    if op.most_per_class is None:
        kept = _survivors(op, boxes, scores.max(1), op.most_boxes)
        found = [(box, kind) for box in kept for kind in _best_first(scores[box])[: op.classes_per_box]]
    else:
        most = min(op.most_per_class, op.most_boxes)
        found = [(box, kind) for kind in range(op.classes) for box in _survivors(op, boxes, scores[:, kind], most)]
        found = sorted(found, key=lambda pair: -scores[pair])[: op.most_boxes]
    table = np.zeros((op.places, 6), np.float32)
    for row, (box, kind) in zip(table, found, strict=False):
        row[:] = *boxes[box], kind, scores[box, kind]
    return np.concatenate([table[:, :4].ravel(), table[:, 4], table[:, 5], [len(found) // op.classes_per_box]])


def _decoded(op: Detection, encodings: Array, anchors: Array) -> Array:
    """The boxes' top, left, bottom and right."""
    with np.errstate(all="ignore"):
        relative = encodings / np.array(op.scales)
        centres = (relative[:, :2] * anchors[:, 2:] + anchors[:, :2]).astype(np.float32)
        halves = (np.exp(relative[:, 2:]) * anchors[:, 2:] / 2).astype(np.float32)
        return np.concatenate([centres - halves, centres + halves], 1)


def _survivors(op: Detection, boxes: Array, scores: Array, most: int) -> list[int]:
    waiting, kept = _best_first(scores), list[int]()
    waiting = waiting[scores[waiting] >= op.least_score]
    while waiting.size and len(kept) < most:
        kept.append(int(waiting[0]))
        waiting = waiting[1:][~(_overlaps(boxes[waiting[0]], boxes[waiting[1:]]) > op.most_overlap)]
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
