"""The calls for batched matrix products."""

from arenac.board import Core
from arenac.graph.accumulation import IntegerArithmetic
from arenac.graph.matmul import MatrixProduct
from arenac.graph.window import Axis
from arenac.kernels.cmsis_nn import cost
from arenac.kernels.cmsis_nn.common import (
    HEADER,
    LARGEST_DIMENSION,
    RELEASE_7,
    SUCCESS,
    context,
    dims,
    first_multiplier,
)
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Declaration, Kernel
from arenac.kernels.views import operand


@kernel.register
def matrix_product(op: MatrixProduct, core: Core) -> Kernel | None:
    """The library takes only a right side that is transposed. Each batch is one row of a slice."""
    (left, right), (rows, columns), depth, arithmetic = op.inputs, op.output.shape[-2:], op.depth, op.arithmetic
    if not isinstance(arithmetic, IntegerArithmetic) or not op.left.is_dense or not op.right.transposed.is_dense:
        return None
    right_batches = right.size // (columns * depth)
    if left.size != op.batches * rows * depth or right_batches not in (1, op.batches):
        return None
    overflows = depth * 255**2 > arithmetic.multiplier.largest_input[0]
    if left.type == "int16":  # it scales into 32 bits
        overflows = depth * arithmetic.factors[0] >= 0.5
    if overflows or max(rows, columns, depth) > LARGEST_DIMENSION:
        return None
    size, is_shared = 4 * columns * (core.helium and left.type == "int8"), right_batches == 1
    mantissa, shift = first_multiplier(arithmetic.multiplier)
    offsets = {
        "input_offset": -left.zero_point,
        "filter_offset": -right.zero_point,
        "output_offset": arithmetic.zero_point,
        "activation": {"min": arithmetic.low, "max": arithmetic.high},
    }
    declarations = (
        context(size),
        Declaration("const cmsis_nn_bmm_params", "params", {"adj_x": False, "adj_y": True, "fc_params": offsets}),
        Declaration("const cmsis_nn_per_tensor_quant_params", "quantization", {"multiplier": mantissa, "shift": shift}),
        dims("first", n=1, h="slice.rows", w=rows, c=depth),
        dims("second", n=1, h=1 if is_shared else "slice.rows", w=columns, c=depth),
        dims("output", n=1, h="slice.rows", w=rows, c=columns),
    )
    arguments = ("&context", "&params", "&quantization", "&first_dims", "first", "&second_dims", "second")
    function = f"arm_batch_matmul_s{8 * left.item_size}"
    return Kernel(
        op,
        function,
        Call(HEADER, declarations, function, (*arguments, "&output_dims", "output"), SUCCESS, RELEASE_7),
        (
            operand(left, (1, op.batches, rows, depth), {}, outputs_per_channel=None),
            operand(right, (1, right_batches, columns, depth), {}, Axis(stride=int(not is_shared)), None),
        ),
        operand(op.output, (1, op.batches, rows, columns), {}),
        cost.cycles(op, core),
        scratch=size,
    )
