"""The native kernel for detection's post-processing."""

from typing import Any

from arenac.graph import Tensor
from arenac.graph.detection import Detection
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work, element_type
from arenac.kernels.views import operand
from arenac.support.c_literals import c_float

_CANDIDATE_BYTES, _BOX_BYTES = 8, 16
_WORK = Work("detect", "arenac_detect_float.c", 20)


@kernels.register(Detection)
def detection_kernels(op: Detection, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    scores, anchors = op.inputs[1], op.inputs[2].shape[0]
    most_kept = min(op.most_per_class or op.most_boxes, op.most_boxes, anchors)
    layer = {
        **dict(zip(("encodings", "scores", "anchors"), map(_matrix, op.inputs), strict=True)),
        "anchor_count": anchors,
        "classes": op.classes,
        "scales": [c_float(scale) for scale in op.scales],
        "least_score": c_float(op.least_score),
        "most_overlap": c_float(op.most_overlap),
        "by_class": op.most_per_class is not None,
        "most_kept": most_kept,
        "most_boxes": op.most_boxes,
        "classes_per_box": op.classes_per_box,
        "places": op.places,
    }
    call = native_call("detect", "arenac_detect.h", layer, "input_0", "input_1", "input_2", "output", "scratch")
    *sources, output = (
        operand(tensor, (1, 1, 1, tensor.size), {}, outputs_per_channel=None) for tensor in (*op.inputs, op.output)
    )
    cycles, scratch = _WORK.cycles_on(request.core, scores.size), anchors * _CANDIDATE_BYTES + most_kept * _BOX_BYTES
    return [Kernel(op, _WORK.label, call, tuple(sources), output, cycles, (_WORK.source,), scratch=scratch)]


def _matrix(tensor: Tensor) -> dict[str, Any]:
    fields = {"type": element_type(tensor), "columns": tensor.shape[-1]}
    if tensor.type == "float32":
        return fields
    return fields | {"scale": c_float(tensor.scale), "zero_point": tensor.zero_point}
