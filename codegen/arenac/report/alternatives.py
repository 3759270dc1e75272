"""The other plans that a flag would give, each of which was planned."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from arenac.compilation import Compilation
from arenac.emit.summary import Data
from arenac.plan.search import flash_bytes
from arenac.plan.search.choose import Point
from arenac.support.errors import OptionError
from arenac.support.units import format_bytes


@dataclass(frozen=True)
class Alternative:
    flags: str
    """Empty for the chosen plan."""
    ram: int
    cycles: int
    remark: str = ""


def trade(compilation: Compilation) -> list[Data]:
    """The RAM and the cycles of the plans that a --ram budget can select."""
    plan = compilation.plan
    assert compilation.search is not None
    return [
        {"ram_bytes": point.ram, "estimated_cycles": point.cycles, "is_chosen": point == Point(plan.ram, plan.cycles)}
        for point in compilation.search.trade(plan)
    ]


def alternatives(compilation: Compilation, points: Sequence[Data]) -> list[Alternative]:
    """The chosen plan and the others, smallest first. `points` comes from trade()."""
    # --optimize ram takes the smallest plan whatever the budget.
    flag = "--optimize balanced --ram" if compilation.options.optimize == "ram" else "--ram"
    budgets = [
        Alternative(
            "" if each["is_chosen"] else f"{flag} {each['ram_bytes']}", each["ram_bytes"], each["estimated_cycles"]
        )
        for each in points
    ]
    return sorted([*budgets, *_with_other_options(compilation)], key=lambda each: (each.ram, each.cycles))


def _with_other_options(compilation: Compilation) -> Iterator[Alternative]:
    """Those that save RAM or time. Each takes a search of its own."""
    plan, options, search, budget = compilation.plan, compilation.options, compilation.search, compilation.budget
    assert search is not None
    changes = [("io", "direct", "no DMA slots")] if plan.has_slots else []
    changes += [("optimize", "speed", "")] if options.optimize != "speed" else []
    for key, value, remark in changes:
        with suppress(OptionError):
            other = replace(search, options=options.model_copy(update={key: value})).best()
            if other is None or (budget and not budget.account(other.bytes_by_memory)["fits"]):
                continue
            if other.ram < plan.ram or other.cycles < plan.cycles:
                more = flash_bytes(other) - compilation.estimated_flash
                flash = f"about {format_bytes(abs(more))} {'more' if more > 0 else 'less'} flash" if more else ""
                yield Alternative(f"--{key} {value}", other.ram, other.cycles, "; ".join(filter(None, (remark, flash))))
