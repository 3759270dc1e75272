"""The pipeline from a model file to a checked plan."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arenac.board import Board, load_board
from arenac.compilation import Compilation, SharedArena
from arenac.kernels import Target
from arenac.kernels.cmsis_nn.library import Library, LibraryError
from arenac.kernels.cost import stack_bytes
from arenac.options import Options, resolve_options
from arenac.passes import simplify
from arenac.passes.edges import with_bare_edges
from arenac.passes.frame import with_frame
from arenac.passes.sliding.reuse import reusing_models
from arenac.passes.sliding.rows import Rows
from arenac.passes.sliding.window import with_window
from arenac.plan import Plan
from arenac.plan.budget import Budget, read_budget
from arenac.plan.buffers import Zone
from arenac.plan.check import check
from arenac.plan.rules import with_reserves
from arenac.plan.search import Search, flash_bytes
from arenac.plan.search.refusal import refusal, unless_hopeless
from arenac.readers import read_model
from arenac.support import resources
from arenac.support.errors import ModelError, OptionError, suggestion
from arenac.support.paths import user_path

EXAMPLE = "example:"


class SharedBoard(Board):
    taken: Mapping[str, int]
    """The bytes that other models of the same firmware use in each memory."""


def compile_model(model: str | Path, board: str | Path | Board, given: Mapping[str, Any]) -> Compilation:
    as_described = board if isinstance(board, Board) else load_board(board)
    options = resolve_options(as_described, given)
    chip = with_reserves(as_described, options)
    taken = as_described.taken if isinstance(as_described, SharedBoard) else {}
    path = model_path(model)
    in_file = read_model(path, options, options.name)
    edged = with_bare_edges(in_file) if options.bare_io else in_file
    as_read = with_frame(with_window(edged, options.stream, options.stream_axis), options)
    simplified = simplify(as_read, options.uses_cmsis_nn)
    budget = read_budget(chip, options, options.reserve, taken, stack_bytes(options.uses_cmsis_nn, simplified))
    chip = _without(chip, taken)
    chip = budget.reserved_in(chip) if budget else chip
    target = Target(chip.cpu, options.uses_cmsis_nn, _library(options))
    searches = ((Search(each, chip, options, target), rows) for each, rows in reusing_models(simplified))
    plan, search, sliding = _first_that_fits(searches, budget)
    check(plan)
    model_hash = int.from_bytes(hashlib.sha256(path.read_bytes() + as_read.external_digest).digest()[:8], "big")
    compilation = Compilation(
        as_read, plan, options, target.library, flash_bytes(plan), model_hash, budget, search=search, sliding=sliding
    )
    return share_arenas([compilation])[0]


def _first_that_fits(
    searches: Iterable[tuple[Search, Rows | None]], budget: Budget | None
) -> tuple[Plan, Search, Rows | None]:
    """With --optimize ram, the smallest of them."""
    fitting, failed = [], []
    for search, rows in ((unless_hopeless(search), rows) for search, rows in searches):
        plan = search.best()
        if plan is None or (budget and not budget.account(plan.bytes_by_memory)["fits"]):
            failed.append(search)
        elif search.options.optimize == "ram":
            fitting.append((plan, search, rows))
        else:
            return plan, search, rows
    if not fitting:
        raise refusal(min(failed, key=Search.least_ram), budget)
    return min(fitting, key=lambda each: each[0].ram)


def _without(board: Board, taken: Mapping[str, int]) -> Board:
    memories = {
        name: memory.model_copy(update={"reserved": min(memory.size, memory.reserved + taken.get(name, 0))})
        for name, memory in board.memories.items()
    }
    return board.model_copy(update={"memories": memories})


def share_arenas(compilations: Sequence[Compilation]) -> list[Compilation]:
    """Gives the models with --arena shared one work arena in each memory. The first that uses it defines it."""
    shared: dict[Zone, SharedArena] = {}
    for each in (each for each in compilations if each.options.arena == "shared"):
        for arena in (arena for arena in each.plan.arenas if arena.zone.is_work):
            earlier = shared.get(arena.zone, SharedArena(0, each.options.name))
            shared[arena.zone] = replace(earlier, size=max(earlier.size, arena.size))
    return [replace(each, shared_arenas=shared) if each.options.arena == "shared" else each for each in compilations]


def model_path(model: str | Path) -> Path:
    if not str(model).lower().startswith(EXAMPLE):
        return Path(model)
    name = str(model).lower().removeprefix(EXAMPLE)
    examples = {path.stem: path for path in resources.EXAMPLES.glob("*/*.tflite")}
    if name not in examples:
        raise ModelError(f"there is no example {name!r}: {suggestion(name, examples)}")
    return examples[name]


def _library(options: Options) -> Library | None:
    if options.cmsis_nn is None or not options.uses_cmsis_nn:
        return None
    try:
        return Library(user_path(options.cmsis_nn))
    except LibraryError as error:
        raise OptionError(f"--cmsis-nn: {error}") from error
