"""Rewrites a model into a cheaper one with the same outputs, which in integers means the same bits.

Tensors that remain keep their identity. A tensor whose contents or order change is a new one.
"""

from arenac.graph import Model
from arenac.passes.dilation import fold_dilation
from arenac.passes.lists import join_lists, limit_concatenations
from arenac.passes.moves import merge_moves
from arenac.passes.padding import fold_padding
from arenac.passes.products import fold_into_products
from arenac.passes.prune import prune_channels
from arenac.passes.recurrences import fuse_recurrences
from arenac.passes.tables import join_tables
from arenac.passes.tidying import drop_unused, fold_constants, number_parts, separate_outputs, skip_renames
from arenac.passes.transposes import cancel_transposes
from arenac.passes.wiring import origins

__all__ = ["origins", "simplify"]


def simplify(model: Model, for_library: bool = True) -> Model:
    """`for_library` keeps padding and matrix products within what CMSIS-NN is made for."""
    for rewrite in (
        join_lists,
        fold_constants,
        fuse_recurrences,
        fold_dilation,
        merge_moves,
        cancel_transposes,
        join_tables,
    ):
        model = rewrite(drop_unused(model))
    model = drop_unused(skip_renames(fold_padding(model, for_library)))
    model = model if for_library else drop_unused(fold_into_products(model))
    for rewrite in (prune_channels, limit_concatenations, separate_outputs, number_parts):
        model = rewrite(model)
    return model
