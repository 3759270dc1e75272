"""Turns the most promising candidates into real plans, and keeps the one that suits the objective."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import takewhile
from typing import Literal

from arenac.board import Board
from arenac.graph import Model, Operator
from arenac.kernels import Kernel, Target
from arenac.kernels.cost import code_bytes
from arenac.plan import Plan, make_plan
from arenac.plan.buffers import NoRoomError, Role
from arenac.plan.build import edges_of, flash_limit, shows_layers
from arenac.plan.roll import roll, statement_count
from arenac.plan.rules import read_rules
from arenac.plan.search.estimate import Estimator
from arenac.plan.search.frontier import Candidate, Frontier
from arenac.plan.search.offers import make_offers
from arenac.plan.search.order import chained_order, lowest_peak_order
from arenac.plan.search.sharing import shared_storage
from arenac.plan.search.tcm import tcm_pins
from arenac.plan.settings import PlanSettings
from arenac.plan.stages import Stage, total_rows
from arenac.plan.storage import Storage

Goal = Literal["speed", "balanced", "flash"]
_GOALS: tuple[Goal, ...] = ("speed", "balanced", "flash")
MOST_CALLS = 16_384
_SCARCE_ABOVE = 1 / 4
"""Of the chip's RAM. If whole layers take less than this, balanced does not run depth first to save any."""
_BALANCED_TIME = 1.05
_AS_SMALL = _AS_FAST = 1.01
"""Balanced gives up no time for the last percent of RAM, nor RAM for the last percent of time."""
_STATEMENT_BYTES = 20
_MOST_TRIED, _CALLS_TO_TRY = 6, 20_000
"""Estimates can be a little off, so a few neighbours are planned, or fewer if they have many calls."""
_OVERESTIMATE = 1.4
"""Scratch often fits in rows that line buffers do not need just then."""
_LANDMARKS = 6
_MANY_LAYERS = 200
"""Up to here, every order of the layers is searched, and beyond it only the last that differs."""
_PACKING_EFFORT = 40_000


@dataclass(frozen=True)
class Point:
    """A plan, in the trade between RAM and time."""

    ram: int
    cycles: int


def flash_bytes(plan: Plan) -> int:
    """Constants exactly, and code by estimate."""
    more_calls = max(0, statement_count(plan.steps) - len(plan.kernels))
    constants = plan.constant_bytes + sum(buffer.state.pattern.size for buffer in plan.buffers if buffer.state)
    return constants + code_bytes(plan.kernels, bool(plan.channels)) + _STATEMENT_BYTES * more_calls


def least_flash_bytes(stages: Sequence[Stage], board: Board) -> int:
    """No plan of these stages takes less. Equal constants are stored once, and weights may go to external flash."""
    kernels = [kernel for stage in stages for kernel in stage.kernels]
    constants = (each for k in kernels for each in (k.tables if board.external_flashes else k.constants))
    return sum(map(len, {each.data.tobytes() for each in constants})) + code_bytes(kernels, has_drivers=False)


@dataclass(eq=False)
class Search:
    model: Model
    board: Board
    options: PlanSettings
    target: Target
    most_calls: int = MOST_CALLS
    """Of one image that runs by rows. Planning takes time for each call, so a taller one takes more rows at once."""

    def __post_init__(self) -> None:
        self._rules = read_rules(self.options, self.board, self.model)
        self._edges = edges_of(self.model, self.board, self.options)
        self._plan = cache(self._make_plan)
        self._candidates = cache(self._find_candidates)
        self._rolled = cache(self._roll)
        self._goals = _GOALS[{"speed": 0, "flash": 2}.get(self.options.optimize, 1) :]

    def best(self) -> Plan | None:
        """If the objective's plan does not fit, ever smaller ones are tried, and then kernels with less code."""
        for goal in self._goals:
            spilling = None
            for plan in self._by_preference(goal):
                if plan.constant_bytes > flash_limit(self.board, self.options):
                    break
                if self._fits(plan):
                    if not self._spills(plan):
                        return self._rolled(self._with_tcm(plan))
                    spilling = min(spilling or plan, plan, key=lambda each: each.cycles)
            if spilling:
                fastest = self._plans(self._candidates(goal)[-1:])
                return self._rolled(next(filter(self._fits, fastest), spilling))
            if self._lacks_ram(goal):
                return None
        return self._last_resort()

    def _with_tcm(self, plan: Plan) -> Plan:
        is_wanted = self.options.optimize == "speed" and self.options.ram is None
        if is_wanted and (pins := tuple(tcm_pins(plan, self._rules))):
            rules = replace(self._rules, pins=self._rules.pins + pins)
            with suppress(NoRoomError):
                other = make_plan(plan.storage, plan.stages, self.board, self.options, rules, _PACKING_EFFORT)
                return other if other.cycles < plan.cycles and self._fits(other) else plan
        return plan

    def _last_resort(self) -> Plan | None:
        """Short of flash, a plan far from the objective's may still fit, since whole layers take less code."""
        fitting = [plan for plan in self.attempts() if isinstance(plan, Plan) and self._fits(plan)]
        if not fitting or self.options.optimize != "ram":
            return min(fitting, key=lambda plan: plan.cycles, default=None)
        others = self._plans(candidate for goal in self._goals for candidate in self._landmarks(goal))
        return min([*fitting, *map(self._rolled, filter(self._fits, others))], key=lambda plan: plan.ram)

    def _lacks_ram(self, goal: Goal) -> bool:
        """Not even the smallest plans fit it, so neither other plans nor kernels with less code will."""
        most = self.options.ram
        return all(
            plan.buffer.constant is None if isinstance(plan, NoRoomError) else most is not None and plan.ram > most
            for plan in map(self._plan, self._smallest(goal))
        )

    def attempts(self) -> list[Plan | NoRoomError]:
        """For each kind of kernel, the fastest plan and the smallest, or why there is none."""
        goals = self._goals[:1] if self._lacks_ram(self._goals[0]) else self._goals
        ends = (c for goal in goals for c in (self._candidates(goal)[-1], *self._smallest(goal)))
        return [self._rolled(plan) if isinstance(plan, Plan) else plan for plan in map(self._plan, ends)]

    def least_ram(self) -> int:
        """By estimate."""
        return self._candidates(self._goals[0])[0].bytes

    def trade(self, chosen: Plan) -> list[Point]:
        """Plans that --ram can select, smallest first. Each is faster than the last, but for the chosen one."""
        goal = self._goals[0]
        plans = self._plans([*self._smallest(goal), *self._landmarks(goal)])
        points: list[Point] = []
        own = Point(chosen.ram, chosen.cycles)
        for point in sorted({own, *(Point(plan.ram, plan.cycles) for plan in plans)}, key=lambda p: (p.ram, p.cycles)):
            if not points or point.cycles < points[-1].cycles or point == own:
                points.append(point)
        return points

    def _by_preference(self, goal: Goal) -> Iterator[Plan]:
        options, candidates = self.options, self._candidates(goal)
        if options.optimize == "ram":
            yield from sorted(self._promising(self._smallest(goal)), key=lambda plan: (plan.ram, plan.cycles))
            return
        if options.ram is not None:
            yield from sorted(
                self._promising(self._within(goal, options.ram)), key=lambda plan: (plan.cycles, plan.ram)
            )
            yield from self._promising(self._smallest(goal))
            return
        if options.optimize == "balanced" and goal == "balanced" and options.flash is None:
            yield from self._where_ram_is_plenty(goal)
            plans = list(self._promising(self._balanced(goal)))
            enough = min((plan.ram for plan in plans), default=0) * _AS_SMALL
            yield from sorted(plans, key=lambda plan: (max(plan.ram, enough), plan.cycles))
            smaller = [each for each in candidates if each.bytes < self._balanced(goal)[0].bytes]
            candidates = smaller + candidates[-1:]  # whole layers take less code
        yield from self._fastest(goal, candidates[-1])
        if not self._lacks_ram(goal):
            yield from self._promising([*_thinned(candidates[-2::-1], 2 * _LANDMARKS), *self._smallest(goal)])

    def _where_ram_is_plenty(self, goal: Goal) -> Iterator[Plan]:
        """One call for each layer, with no more scratch than is worth its time."""
        candidates = self._candidates(goal)
        quick = (each for each in reversed(candidates) if each.cost <= _AS_FAST * candidates[-1].cost)
        whole = list(takewhile(lambda each: not any(stage.rows for stage in each.stages), quick))
        on_chip = sum(memory.available for memory in self.board.rams.values() if not memory.external)
        if whole and whole[-1].bytes <= _SCARCE_ABOVE * on_chip:
            yield from self._fastest(goal, whole[-1])

    def _fastest(self, goal: Goal, whole: Candidate) -> list[Plan]:
        """If whole layers overflow the fastest memory, running depth first within it may be faster."""
        fastest = max(self.board.rams.values(), key=lambda memory: memory.speed)
        overflows = whole.bytes > fastest.available and len(self.board.rams) > 1
        within = [each for each in self._candidates(goal) if each.bytes <= fastest.available][-1:] if overflows else []
        return sorted(self._promising([whole, *within]), key=lambda plan: plan.cycles)

    def _within(self, goal: Goal, ram: int) -> list[Candidate]:
        """Those around a budget, and every one that `analyze` or another objective could show to fit it."""
        candidates = self._candidates(goal)
        below = [each for each in candidates if each.bytes <= ram][::-1]
        near = [
            *_few(below),
            *_thinned([each for each in candidates if ram < each.bytes <= ram * _OVERESTIMATE], _MOST_TRIED),
        ]
        known = [*self._landmarks(goal), *self._smallest(goal), *self._balanced(goal)]
        fitting = (each for each in _few(below) if isinstance(plan := self._plan(each), Plan) and plan.ram <= ram)
        floor = next((each.bytes for each in fitting), 0)
        return [each for each in dict.fromkeys(near + known) if floor <= each.bytes <= ram * _OVERESTIMATE]

    def _smallest(self, goal: Goal) -> list[Candidate]:
        return _few(self._candidates(goal))

    def _balanced(self, goal: Goal) -> list[Candidate]:
        candidates = self._candidates(goal)
        quick = [each for each in candidates if each.cost <= _BALANCED_TIME * candidates[-1].cost]
        return _few(quick[bisect_right(quick, quick[0].bytes * _AS_SMALL, key=lambda each: each.bytes) - 1 :])

    def _landmarks(self, goal: Goal) -> list[Candidate]:
        candidates = self._candidates(goal)[::-1]
        return _thinned(candidates, _LANDMARKS if _calls(candidates[-1]) < _CALLS_TO_TRY else 1)

    def _fits(self, plan: Plan) -> bool:
        is_within_ram = self.options.ram is None or plan.ram <= self.options.ram
        return is_within_ram and flash_bytes(self._rolled(plan)) <= flash_limit(self.board, self.options)

    def _spills(self, plan: Plan) -> bool:
        """It puts a layer's result in external RAM, unasked."""
        return any(
            buffer.role == Role.ACTIVATION
            and self.board.memories[home.zone.memory].external
            and not self._rules.pin("activation", buffer.owners, self.board.rams, [t.name for t in buffer.tensors])
            for buffer, home in plan.homes.items()
        )

    def _plans(self, candidates: Iterable[Candidate]) -> Iterator[Plan]:
        return (plan for plan in map(self._plan, candidates) if isinstance(plan, Plan))

    def _promising(self, candidates: Iterable[Candidate]) -> Iterator[Plan]:
        """Those whose kernels alone overflow the flash are not worth the time of planning."""
        limit = flash_limit(self.board, self.options)
        return self._plans(each for each in candidates if least_flash_bytes(each.stages, self.board) <= limit)

    def _make_plan(self, candidate: Candidate) -> Plan | NoRoomError:
        try:
            storage = candidate.frontier.storage
            return make_plan(storage, candidate.stages, self.board, self.options, self._rules, _PACKING_EFFORT)
        except NoRoomError as error:
            return error

    @staticmethod
    def _roll(plan: Plan) -> Plan:
        return replace(plan, steps=roll(plan.actions))

    @cached_property
    def _storages(self) -> list[Storage]:
        """A tensor that shares its bytes exists whole, so copying a few rows at a time can take less RAM."""
        orders = dict.fromkeys([self.model, lowest_peak_order(self.model), chained_order(self.model)])
        models = list(orders)[-1 if len(self.model.nodes) > _MANY_LAYERS else 0 :]
        shares = not shows_layers(self.board, self.options)
        sharing = [shared_storage(model, self.target) for model in models if shares]
        return [*map(Storage.of, models), *filter(None, sharing)]

    def _find_candidates(self, goal: Goal) -> list[Candidate]:
        """Smallest first, and each is faster than the last."""
        found: list[Candidate] = []
        known: dict[Operator, list[Kernel]] = {}
        target = replace(self.target, goal=goal)
        for storage in self._storages:
            offers = make_offers(storage, self.board, self.options, self._rules, target, known, self.most_calls)
            estimator = Estimator(storage, offers, self._edges, not self.options.guards, self.board)
            found += Frontier(storage, offers, estimator).candidates()
        kept: list[Candidate] = []
        for each in sorted(found, key=lambda each: (each.bytes, each.cost)):
            if not kept or each.cost < kept[-1].cost:
                kept.append(each)
        return kept


def _calls(candidate: Candidate) -> int:
    return sum(
        total_rows(k) // stage.rows + 1 if stage.rows else 1 for stage in candidate.stages for k in stage.kernels
    )


def _few(candidates: Sequence[Candidate]) -> list[Candidate]:
    count = min(_MOST_TRIED, max(1, _CALLS_TO_TRY // _calls(candidates[0]))) if candidates else 0
    return list(candidates[:count])


def _thinned(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Evenly spread, from the first on."""
    if candidates:
        count = min(count, max(2, 2 * _CALLS_TO_TRY // _calls(candidates[-1])))
    return list(dict.fromkeys(candidates[i * len(candidates) // count] for i in range(count if candidates else 0)))
