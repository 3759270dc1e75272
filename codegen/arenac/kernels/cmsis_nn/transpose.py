"""The call for a transpose of bytes."""

from arenac.board import Core
from arenac.graph.movement import Rearrange
from arenac.kernels.cmsis_nn.common import HEADER, RELEASE_7, SUCCESS, dims
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Declaration, Kernel
from arenac.kernels.views import operand

_RANK = 4
_LARGEST_EXTENT = 8191
"""With Helium, the library keeps the offsets of eight rows in 16 bits."""


@kernel.register
def transpose(op: Rearrange, core: Core) -> Kernel | None:
    """The library moves single bytes, so a transpose that keeps the last axis stays native."""
    if not op.is_transpose or op.input.item_size > 1 or op.strides[-1] == 1:
        return None
    if len(op.extents) > _RANK or max(op.extents) > _LARGEST_EXTENT:
        return None
    spare = _RANK - len(op.extents)
    extents, strides = (1,) * spare + op.extents, (op.input.size,) * spare + op.strides
    as_stored = sorted(range(_RANK), key=lambda axis: -strides[axis])
    declarations = (
        Declaration("static const uint32_t", "order[]", [as_stored.index(axis) for axis in range(_RANK)]),
        Declaration("const cmsis_nn_transpose_params", "params", {"num_dims": _RANK, "permutations": "order"}),
        dims("input", **{name: extents[axis] for name, axis in zip("nhwc", as_stored, strict=True)}),
        dims("output", **dict(zip("nhwc", extents, strict=True))),
    )
    # The slice is always the whole tensor.
    arguments = ("input", "(int8_t *)output + slice.first_row", "&input_dims", "&output_dims", "&params")
    source, output = (
        operand(each, (1, 1, 1, each.size), {}, outputs_per_channel=None) for each in (op.input, op.output)
    )
    call = Call(HEADER, declarations, "arm_transpose_s8", arguments, SUCCESS, RELEASE_7)
    return Kernel(op, call.function, call, (source,), output, op.output.size * (2 if core.helium else 8))
