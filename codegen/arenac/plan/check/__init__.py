"""The checker. It reads only the finished plan, and shares no logic with the planner."""

from itertools import chain

from arenac.plan.check.layout import layout_problems
from arenac.plan.check.replay import replay
from arenac.plan.check.space import ViolationError
from arenac.plan.check.states import state_problems
from arenac.plan.model import Plan
from arenac.support.errors import PlanError


def check(plan: Plan) -> None:
    try:
        for problem in chain(layout_problems(plan), state_problems(plan)):
            raise ViolationError(problem)
        replay(plan)
    except ViolationError as violation:
        raise PlanError(
            f"the checker refused the plan for {plan.model.name}: {violation}\n"
            "  This is a fault in arenac, not in your model. Nothing was written."
        ) from violation
