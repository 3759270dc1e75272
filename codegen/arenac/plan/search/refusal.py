"""Explains why a model does not fit, and offers only remedies that were planned and found to fit."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, takewhile
from typing import Any

from arenac.board import Board
from arenac.graph import Model
from arenac.kernels import Target
from arenac.passes import origins
from arenac.passes.frame import band_count, row_count, with_bands
from arenac.plan import Plan, make_plan
from arenac.plan.budget import Budget, budget_lines
from arenac.plan.buffers import NoRoomError
from arenac.plan.build import edges_of, flash_limit
from arenac.plan.lifetimes import bytes_at, live_bytes
from arenac.plan.rules import read_rules
from arenac.plan.search import Search, flash_bytes
from arenac.plan.settings import PlanSettings
from arenac.plan.steps import Compute
from arenac.support.errors import DoesNotFitError, OptionError
from arenac.support.schema import flag
from arenac.support.units import divide_up, format_bytes, format_shape, round_up

_LARGE = 1 << 40
_TALLEST_BAND, _MOST_BANDS = 8, 512
_PRECISION, _ROUGH_CALLS = 200, 1024
_HUGE_BYTES, _HUGE_BATCH, _HUGE_PLAN = 4 << 20, 256, 1000


def _best_with(search: Search, **changes: Any) -> Plan | None:
    changed = replace(search, **changes)
    is_hopeless = max(tensor.nbytes for tensor in changed.model.outputs) > _all_ram(changed.board)
    return None if is_hopeless else changed.best()


def _all_ram(board: Board) -> int:
    return sum(memory.available for memory in board.rams.values())


def unless_hopeless(search: Search) -> Search:
    """If the inputs and outputs alone exceed the RAM, a rough search will do to explain it. For huge ones, none."""
    model, board, options = search.model, search.board, search.options
    ends, origin = (*model.inputs[options.input_rows is not None :], *model.outputs), origins(model)
    largest = max(ends, key=lambda tensor: tensor.nbytes)
    held = {largest} if options.share_io else {origin.get(each, each) for each in ends}
    need = sum(each.nbytes for each in held if each.data is None) * (1 + edges_of(model, board, options).has_slots)
    if need <= _all_ram(board):
        return search
    is_huge = largest.nbytes > max(_HUGE_BYTES, _all_ram(board))
    if not is_huge and all(math.prod(tensor.shape[:-3]) <= _HUGE_BATCH for tensor in ends):
        return replace(search, most_calls=_ROUGH_CALLS)
    raise DoesNotFitError(
        f"{model.name} does not fit in the RAM of {board.name}\n"
        f"  Its inputs and outputs take at least {format_bytes(need)}, and the board has "
        f"{format_bytes(_all_ram(board))} free.\n"
        f"  The largest is {largest.name[:60]!r}, with {format_shape(largest.shape)} {largest.type}.\n"
        "  Check the model's shapes, and export it with a smaller input or batch.\n"
        "  Nothing was written."
    )


def refusal(search: Search, budget: Budget | None) -> DoesNotFitError:
    board, options, tried = search.board, search.options, search.attempts()
    plans = [plan for plan in tried if isinstance(plan, Plan)]
    if not plans:
        assert isinstance(tried[-1], NoRoomError)
        lines = _board_is_too_small(tried[-1], search, budget)
    elif budget and not _is_within(budget, plans[-1]):
        lines = [f"the application is too large for {board.name}, even without the model", *_account(budget, plans[-1])]
    elif options.ram is not None and min(plan.ram for plan in plans) > options.ram:
        lines = _over_ram_budget(min(plans, key=lambda plan: plan.ram), options.ram)
    else:
        lines = _over_flash([plan for plan in plans if options.ram is None or plan.ram <= options.ram], options)
    remedies = list(_remedies(search, plans, budget))
    remedies += _lower_margin(search, budget) if budget else []
    if remedies:
        lines += ["This fits:" if len(remedies) == 1 else "Each of these fits:", *(f"  {text}" for text in remedies)]
    else:
        lines.append("No option makes it fit: it takes a smaller model, a larger board, or less --reserve.")
    return DoesNotFitError("\n  ".join([*lines, "Nothing was written."]))


def _peak(plan: Plan) -> str:
    alive = live_bytes(list(plan.lifetimes), plan.lifetimes)
    layers = [(time, step) for time, step in enumerate(plan.actions) if isinstance(step, Compute)]
    time, step = max(layers, key=lambda item: alive[item[0] + 1])
    used = {buffer: size for buffer, life in plan.lifetimes.items() if (size := bytes_at(buffer, life, time))}
    largest = sorted(used, key=lambda buffer: -used[buffer])[:4]
    op = step.kernel.op
    listed = ", ".join(f"{buffer.name} ({format_bytes(used[buffer])})" for buffer in largest)
    return f"The peak is at layer {op.index}, {op.name} {op.output.name[:60]!r}: {listed}."


def _over_ram_budget(smallest: Plan, budget: int) -> list[str]:
    return [
        f"{smallest.model.name} does not fit in {format_bytes(budget)} of RAM (--ram) on {smallest.board.name}",
        f"The smallest plan needs {format_bytes(smallest.ram)}: {format_bytes(smallest.ram - budget)} too many.",
        _peak(smallest),
    ]


def _over_flash(plans: list[Plan], options: PlanSettings) -> list[str]:
    smallest = min(plans, key=flash_bytes)
    need, limit = flash_bytes(smallest), flash_limit(smallest.board, options)
    source = "--flash" if limit == options.flash else "what the board does not reserve"
    return [
        f"{smallest.model.name} does not fit in {format_bytes(limit)} of flash ({source}) on {smallest.board.name}",
        f"The smallest plan needs {format_bytes(need)}: {format_bytes(need - limit)} too many.",
        f"Constants are {format_bytes(smallest.constant_bytes)} of that, and the rest is an estimate of the code.",
    ]


def _is_within(budget: Budget | None, plan: Plan) -> bool:
    return budget is None or bool(budget.account(plan.bytes_by_memory)["fits"])


def _account(budget: Budget, plan: Plan) -> list[str]:
    return list(filter(None, budget_lines(budget.account(plan.bytes_by_memory))))


def _lower_margin(search: Search, budget: Budget) -> list[str]:
    """The largest whole percentage that fits."""

    def fails(margin: int) -> bool:
        lowered = replace(budget, margin=margin)
        plan = _best_with(search, board=lowered.reserved_in(search.board))
        return plan is None or not _is_within(lowered, plan)

    first_failing = bisect_left(range(math.ceil(budget.margin)), True, key=fails)
    return [f"--margin {first_failing - 1}%"] if first_failing else []


def _with_more_room(smallest: Plan, board: Board, options: PlanSettings, memory: str) -> tuple[int, Plan | None]:
    """The fewest bytes that one memory lacks, to 16 or to half a percent, and the plan that it then holds."""

    @cache
    def plan_with(extra: int) -> Plan | None:
        larger = board.memories[memory].model_copy(update={"size": board.memories[memory].size + extra})
        with suppress(NoRoomError, OptionError):
            changed = board.model_copy(update={"memories": board.memories | {memory: larger}})
            return make_plan(
                smallest.storage, smallest.stages, changed, options, read_rules(options, board, smallest.model)
            )
        return None

    low = round_up(max(0, smallest.ram - _all_ram(board)), 16)
    step = round_up(1 + low // _PRECISION, 16)
    # Seldom is more lacking than if this memory held everything.
    likely = round_up(max(low, smallest.ram - board.memories[memory].available), 16)
    high = likely if plan_with(likely) else 2 * smallest.ram + board.memories[memory].size
    amounts = [*range(low, high, step), high]
    lacking = amounts[bisect_left(amounts[:-1], True, key=lambda extra: bool(plan_with(extra)))]
    return lacking, plan_with(lacking)


def _board_is_too_small(error: NoRoomError, search: Search, budget: Budget | None) -> list[str]:
    model, board, options = search.model, search.board, search.options
    if error.memories and error.memories[0] in board.external_flashes:
        free = format_bytes(board.memories[error.memories[0]].available)
        return [f"the weights of {model.name} do not fit in the {free} of {error.memories[0]} on {board.name}"]
    roomy = {name: memory.model_copy(update={"size": _LARGE}) for name, memory in board.memories.items()}
    unlimited = options.model_copy(update={"optimize": "ram", "ram": None, "flash": None, "mpu_region": 0})
    smallest = _best_with(search, board=board.model_copy(update={"memories": roomy}), options=unlimited)
    if smallest is None:
        return [f"{error.buffer.name} needs a memory that its DMA controller reaches, and {board.name} has none"]
    free = ", ".join(f"{name} {format_bytes(board.memories[name].available)}" for name in board.rams)
    lines = [
        f"{model.name} does not fit in the RAM of {board.name}",
        f"The smallest plan needs {format_bytes(smallest.ram)}, and the board has free: {free}.",
        f"{error.buffer.name} ({format_bytes(error.buffer.total_size)}) found no room in "
        f"{', '.join(error.memories) or 'a memory that its DMA controller reaches'}.",
        _peak(smallest),
    ]
    is_far_off = smallest.ram > 2 * _all_ram(board) and len(smallest.actions) > _HUGE_PLAN
    crowded = [board.main_ram] if board.main_ram in error.memories else error.memories[:1]
    for memory in () if is_far_off else crowded:
        lacking, plan = _with_more_room(smallest, board, options, memory)
        if plan:
            lines += _account(budget, plan) if budget else [f"{memory} would need {format_bytes(lacking)} more."]
    if (need := flash_bytes(smallest)) > (limit := flash_limit(board, options)):
        lines.append(f"It also needs about {format_bytes(need)} of flash, and has {format_bytes(limit)}.")
    return lines


def _remedies(search: Search, plans: list[Plan], budget: Budget | None) -> Iterator[str]:
    board, options, target = search.board, search.options, search.target
    changes: dict[str, dict[str, object]] = {}
    if plans:
        budgets = {"ram": min(plan.ram for plan in plans), "flash": min(map(flash_bytes, plans))}
        raised = {key: divide_up(need, 1024) for key, need in budgets.items() if 0 <= _limit(options, key) < need}
        if raised:
            text = " ".join(f"--{key} {kibibytes}K" for key, kibibytes in raised.items())
            changes[text] = {key: kibibytes * 1024 for key, kibibytes in raised.items()}
    if board.dma and options.io != "direct" and not (options.input_source or options.output_sink):
        changes["--io direct"] = {"io": "direct"}
    for key in ("keep_inputs", "guards"):
        if getattr(options, key):
            changes[f"without {flag(key)}"] = {key: False}
    if options.place:
        changes["without --place"] = {"place": ()}
    if options.weights:
        changes["--weights auto"] = {"weights": ()}
    if options.coherency != "handoff":
        changes["--coherency handoff"] = {"coherency": "handoff"}
    if target.use_cmsis_nn:
        changes["--kernels native"] = {}
    if not (options.share_io or options.input_rows or options.input_source or options.output_sink or options.io):
        changes["--share-io"] = {"share_io": True}
    fitting: set[str] = set()
    for text, change in changes.items():
        if text == "--share-io" and "--io direct" in fitting:
            continue
        changed_target = Target(target.core) if text == "--kernels native" else target
        plan = _best_with(search, options=options.model_copy(update=change), target=changed_target)
        if plan and _is_within(budget, plan):
            fitting.add(text)
            yield f"{text:<18} {format_bytes(plan.ram)} of RAM, about {format_bytes(flash_bytes(plan))} of flash"
    yield from _by_rows(search, budget) if options.input_rows is None else ()


def _by_rows(search: Search, budget: Budget | None) -> Iterator[str]:
    """Bands of a handy height, or else the lowest. A scaled frame may need taller ones."""
    model, options = search.model, search.options
    possible: list[tuple[Model, PlanSettings]] = []
    fewest = divide_up(row_count(model.inputs[0]), _MOST_BANDS)
    handy = max(_TALLEST_BAND, 2 * fewest)
    for rows in chain(range(handy, fewest - 1, -1), takewhile(lambda _: not possible, range(handy + 1, 8 * handy))):
        changed = options.model_copy(update={"input_rows": rows})
        with suppress(OptionError):
            banded = with_bands(model, changed)
            band_count(banded, changed)
            possible.append((banded, changed))
    for banded, changed in possible[:1] + possible[1:][-1:]:
        with suppress(OptionError):
            plan = _best_with(search, model=banded, options=changed)
            if plan and _is_within(budget, plan):
                text = f"--input-rows {changed.input_rows}"
                yield f"{text:<18} {format_bytes(plan.ram)} of RAM; you then supply the input in bands"
                return


def _limit(options: PlanSettings, key: str) -> int:
    budget: int | None = getattr(options, key)
    return -1 if budget is None else budget
