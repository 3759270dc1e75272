"""What a model takes on a board, even if the board is too small for it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arenac.board import Board
from arenac.compiler import compile_model
from arenac.support.errors import DoesNotFitError

_AMPLE_BYTES = 1 << 27


@dataclass(frozen=True)
class ModelCost:
    """The figures of `analyze`. They are None if no plan was found even with more memory."""

    ram_bytes: int | None = None
    estimated_flash_bytes: int | None = None
    estimated_cycles: int | None = None
    refusal: str | None = None
    """Why it does not fit. The figures are then for enough flash, and if RAM is short too, for the least RAM."""


def cost_on(board: Board, model: Path, options: Mapping[str, Any]) -> ModelCost:
    try:
        return _compiled(board, model, options)
    except DoesNotFitError as error:
        refusal = str(error)
    # Only the largest RAM grows, so that the small, fast ones count as they are.
    more_flash = _enlarged(board, board.flash)
    more_ram = _enlarged(more_flash, max(board.rams, key=lambda name: board.memories[name].size))
    for larger, changes in ((more_flash, {}), (more_ram, {"ram": None, "optimize": "ram"})):
        with suppress(DoesNotFitError):
            return _compiled(larger, model, {**options, "flash": None, **changes}, refusal)
    return ModelCost(refusal=refusal)


def _compiled(board: Board, model: Path, options: Mapping[str, Any], refusal: str | None = None) -> ModelCost:
    compilation = compile_model(model, board, options)
    return ModelCost(compilation.plan.ram, compilation.estimated_flash, compilation.plan.cycles, refusal)


def _enlarged(board: Board, name: str) -> Board:
    memory = board.memories[name].model_copy(update={"size": max(board.memories[name].size, _AMPLE_BYTES)})
    return board.model_copy(update={"memories": {**board.memories, name: memory}})
