"""Quantises an ONNX model with onnxruntime.quantization."""

import sys
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory

from arenac.graph import Array
from arenac.quantizing.request import QuantizeRequest, calling, importing
from arenac.support.progress import counter

_PACKAGE = "onnxruntime"
_OPSETS = {"int8": 13, "int16": 21}
"""The first with a scale for each channel, and the first with int16."""

with importing(_PACKAGE):
    import onnx
    from onnxruntime import quantization


class _SampleFeed:
    """The calibrator's data reader."""

    def __init__(self, request: QuantizeRequest, names: list[str], advance: Callable[[int], object]) -> None:
        self._samples, self._names, self._advance = request.samples, names, advance
        self._numbers, self._stderr = iter(range(len(request.samples))), sys.__stderr__

    def get_next(self) -> dict[str, Array] | None:
        if (number := next(self._numbers, None)) is None:
            return None
        with redirect_stderr(self._stderr):  # the quantiser's own output is hidden, but not our progress
            self._advance(1)
        return dict(zip(self._names, self._samples.inputs(number), strict=True))


def quantized(request: QuantizeRequest) -> bytes:
    is_wide = request.activations == "int16"
    with (
        TemporaryDirectory(prefix="arenac-") as folder,
        counter("calibrating", len(request.samples), "sample", request.progress) as advance,
        calling(_PACKAGE, request.path),
    ):
        source, folded, result = (Path(folder, f"{name}.onnx") for name in ("source", "folded", "result"))
        model = _whole_model(request)
        onnx.save(model, source)
        # This folds batch normalisation into the weights. Symbolic shapes would need sympy, and change no scale.
        quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            result,
            _SampleFeed(request, [each.name for each in model.graph.input], advance),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            weight_type=quantization.QuantType.QInt8,
            activation_type=quantization.QuantType.QInt16 if is_wide else quantization.QuantType.QInt8,
            # The int16 kernels have no zero point.
            extra_options={"ActivationSymmetric": is_wide},
        )
        return result.read_bytes()


def _whole_model(request: QuantizeRequest) -> onnx.ModelProto:
    """With its external data inside, and in an opset that can hold the result."""
    model: onnx.ModelProto = onnx.ModelProto.FromString(request.content)
    onnx.load_external_data_for_model(model, str(request.path.parent))
    constants = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in constants]
    # Weights that old exporters also list as inputs would not be folded.
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, onnx.IR_VERSION_2020_5_8)
    least = _OPSETS[request.activations]
    if any(each.domain in ("", "ai.onnx") and each.version < least for each in model.opset_import):
        model = onnx.version_converter.convert_version(model, least)
    return model
