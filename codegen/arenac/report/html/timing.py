"""A rough estimate of when each step of a run happens. Buses are taken to be free, and caches to be cold."""

from dataclasses import dataclass

from arenac.kernels.cost import call_cycles, shift_cycles
from arenac.plan import Plan
from arenac.plan.steps import Action, Channel, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate
from arenac.plan.work import cycles_of
from arenac.report.html.traffic import moved
from arenac.support.units import divide_up

CYCLES_PER_LINE = 4


@dataclass(frozen=True)
class Span:
    """In cycles. That of a DmaStart lasts until its bytes have arrived."""

    step: int
    action: Action
    start: float
    end: float

    @property
    def cycles(self) -> float:
        return self.end - self.start


def estimate(plan: Plan) -> list[Span]:
    spans: list[Span] = []
    now = 0.0
    arrivals: dict[Channel, float] = {}
    for step, action in enumerate(plan.actions):
        end = max(now, arrivals[action.channel]) if isinstance(action, DmaWait) else now + _cycles(plan, action)
        spans.append(Span(step, action, now, end))
        if isinstance(action, DmaStart):
            arrivals[action.channel] = end
        else:
            now = end
    return spans


def _cycles(plan: Plan, action: Action) -> float:
    counts = moved(plan, [action])
    on_buses = [counts.total(name) / plan.board.memories[name].speed for name in counts.read | counts.written]
    match action:
        case Compute(kernel=kernel, slice=piece):
            return max(cycles_of(kernel, piece) + call_cycles(kernel), sum(on_buses))
        case CpuCopy():
            return max(shift_cycles(action.size), sum(on_buses))
        case DmaStart():
            return max(on_buses, default=0)
        case Clean() | Invalidate() if plan.board.cache:
            rows = action.rows if isinstance(action, Invalidate) else 1
            return CYCLES_PER_LINE * rows * divide_up(action.size, plan.board.cache.line)
    return 0
