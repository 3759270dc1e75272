"""Counts the bytes that move to and from each memory."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from arenac.plan import Plan
from arenac.plan.buffers import Address
from arenac.plan.steps import Action, Compute, CpuCopy, DmaStart, unrolled
from arenac.report.html.parts import Cell, Table, Value, table, with_prefix

_PICO = 1e-12


@dataclass
class Moved:
    """The bytes read and written, by memory."""

    read: Counter[str] = field(default_factory=Counter)
    written: Counter[str] = field(default_factory=Counter)

    def total(self, memory: str) -> int:
        return self.read[memory] + self.written[memory]


def moved(plan: Plan, actions: Iterable[Action]) -> Moved:
    """Counts the bytes that actions read and write in the board's memories. A call reads each operand once."""
    counts = Moved()

    def add(counter: Counter[str], address: Address | None, size: int) -> None:
        if address and (memory := plan.memory_of(address.buffer)):
            counter[memory] += size

    for action in actions:
        if isinstance(action, DmaStart | CpuCopy):
            add(counts.read, action.source, action.size)
            add(counts.written, action.destination, action.size)
        elif isinstance(action, Compute):
            add(counts.read, action.scratch, action.kernel.scratch)
            for counter, accesses in ((counts.read, action.reads()), (counts.written, action.writes())):
                for address, footprint in accesses:
                    add(counter, address, footprint.size * footprint.rows)
    return counts


@dataclass(frozen=True)
class Traffic:
    table: Table | None
    energy: str | None
    unpriced: list[str]
    """The memories in use for which the board gives no energy."""
    at_start: list[tuple[str, int]]
    """The bytes that net_init() writes to each memory."""


def traffic(plan: Plan) -> Traffic:
    handoffs = [port.handoff for port in (*plan.inputs, *plan.outputs) if port.handoff]
    of_slots = [action for handoff in handoffs for action in handoff.transfer]
    dma = moved(plan, (action for action in (*plan.actions, *of_slots) if isinstance(action, DmaStart)))
    cpu = moved(plan, (action for action in plan.actions if not isinstance(action, DmaStart)))
    cpu.read[plan.board.flash] += sum(each.data.nbytes for kernel in plan.kernels for each in kernel.tables)
    totals = {name: total for name in plan.board.memories if (total := dma.total(name) + cpu.total(name))}
    prices = {name: price for name in totals if (price := plan.board.memories[name].energy)}
    joules = {name: totals[name] * price * _PICO for name, price in prices.items()}
    rows: list[dict[str, Value]] = [
        {
            "memory": name,
            "DMA reads (exact)": dma.read[name] or None,
            "DMA writes (exact)": dma.written[name] or None,
            "CPU loads (estimate)": cpu.read[name] or None,
            "CPU stores (estimate)": cpu.written[name] or None,
            "total bytes": total,
            "pJ per byte": Cell(f"{prices[name]:g}", prices[name]) if name in prices else None,
            "energy (estimate)": Cell(with_prefix(joules[name], "J"), joules[name]) if name in prices else None,
        }
        for name, total in totals.items()
    ]
    return Traffic(
        table(rows),
        with_prefix(sum(joules.values()), "J") if joules else None,
        [name for name in totals if name not in prices],
        list(moved(plan, unrolled(plan.setup)).written.items()),
    )
