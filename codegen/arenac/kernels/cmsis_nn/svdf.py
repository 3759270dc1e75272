"""The calls for int8 SVDF. The library's LSTM is not used: it saturates its sums otherwise than TFLite Micro."""

import numpy as np

from arenac.board import Core
from arenac.graph.fixed_point import Multiplier
from arenac.graph.recurrent import IntegerSvdf
from arenac.kernels.cmsis_nn.common import (
    HEADER,
    LARGEST_DIMENSION,
    RELEASE_7,
    SUCCESS,
    dims,
    first_multiplier,
)
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Constant, Declaration, Kernel
from arenac.kernels.views import operand


def _scaling(name: str, multiplier: Multiplier) -> Declaration:
    mantissa, shift = first_multiplier(multiplier)
    return Declaration("static const cmsis_nn_per_tensor_quant_params", name, {"multiplier": mantissa, "shift": shift})


def _context(name: str, pointer: str, size: int) -> Declaration:
    return Declaration("const cmsis_nn_context", name, {"buf": pointer, "size": size})


@kernel.register
def svdf(op: IntegerSvdf, core: Core) -> Kernel | None:
    (batches, depth), (filters, memory), units = op.input.shape, op.time_weights.shape, len(op.bias)
    overflows = 255 * 128 * depth > op.to_state.largest_input[0] or op.requantization.multiplier.left_shift.any()
    if op.state_zero_point or overflows or max(depth, filters, memory) > LARGEST_DIMENSION:
        return None
    limits, is_long = np.iinfo(op.time_weights.dtype), op.time_weights.itemsize == 2
    params = {
        **{"rank": op.rank, "input_offset": op.input.zero_point, "output_offset": op.output.zero_point},
        "input_activation": {"min": int(limits.min), "max": int(limits.max)},
        "output_activation": {"min": op.requantization.low, "max": op.requantization.high},
    }
    tables = [Constant("time", op.time_weights.ravel()), Constant("bias", op.bias)]
    contexts = [
        _context("filter_sums", "scratch", 4 * batches * filters),
        _context("unit_sums", f"(int32_t *)scratch + {batches * filters}", 4 * batches * units),
    ]
    if not is_long:  # only the Helium code reads the sums
        sums = (-op.input.zero_point * op.feature_weights.sum(1, np.int64)).astype(np.int32)
        tables += [Constant("sums", sums)] * core.helium
        contexts.insert(
            0, _context("weight_sums", "(void *)$sums" if core.helium else "NULL", sums.nbytes * core.helium)
        )
    declarations = (
        *contexts,
        Declaration("static const cmsis_nn_svdf_params", "params", params),
        *(_scaling("to_state", op.to_state), _scaling("to_output", op.requantization.multiplier)),
        *(dims("input", n=batches, h=depth), dims("state", n=batches, c=filters * memory)),
        *(dims("feature", n=filters, h=depth), dims("time", n=filters, h=memory)),
        *(dims("bias", n=units), dims("output", n=batches, h=units)),
    )
    arguments = (
        *(f"&{each.name}" for each in contexts),
        *("&params", "&to_state", "&to_output", "&input_dims", "input", "&state_dims", "state_0"),
        *("&feature_dims", "weights", "&time_dims", "$time", "&bias_dims", "$bias", "&output_dims", "output"),
    )
    function = "arm_svdf_state_s16_s8" if is_long else "arm_svdf_s8"
    # Before release 7, arm_svdf_s8 has other arguments, and other contents in its sums of the weights.
    call = Call(HEADER, declarations, function, arguments, SUCCESS, () if is_long else RELEASE_7)
    source, output = (operand(t, (1, 1, 1, t.size), {}, outputs_per_channel=None) for t in (op.input, op.output))
    per_mac = 0.5 if core.helium else 2.5 if core.dsp else 9
    return Kernel(
        *(op, function, call, (source,), output, int(op.macs * per_mac + 90 * batches * filters)),
        weights=Constant("weights", op.feature_weights.ravel()),
        tables=tuple(tables),
        scratch=4 * batches * (filters + units),
    )
