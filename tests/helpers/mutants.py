"""Plans and C files that lack one cache call or one wait."""

import re
from dataclasses import replace

from arenac.plan.steps import Clean, DmaWait, Invalidate, Repeat, Show
from support import call, edit, scons, succeed

_STATEMENT = re.compile(r"^ +(arenac_cache_|DMA_WAIT\(|(ARENAC_)?TRY\(arenac_dma_(wait|show)).*$", re.MULTILINE)


def _deletions(steps):
    for i, step in enumerate(steps):
        if isinstance(step, Repeat):
            rounds = [step.round(n) for n in range(step.count)]
            for mutants in zip(*map(_deletions, rounds), strict=True):
                yield mutants[0][0], (*steps[:i], *(s for _, body in mutants for s in body), *steps[i + 1 :])
        elif isinstance(step, Clean | Invalidate | DmaWait | Show):
            yield step, (*steps[:i], *steps[i + 1 :])


def plan_mutants(plan):
    """Pairs of what was deleted and the plan without it. As in the C, a step of a loop goes from every round."""
    for part in ("setup", "steps"):
        for step, rest in _deletions(getattr(plan, part)):
            yield step, replace(plan, **{part: rest})
    for side in ("inputs", "outputs"):
        ports = getattr(plan, side)
        for i, port in enumerate(ports):
            for stage, actions in port.handoff.stages.items() if port.handoff else ():
                for step, rest in _deletions(actions):
                    changed = replace(port, handoff=replace(port.handoff, **{stage: rest}))
                    yield step, replace(plan, **{side: (*ports[:i], changed, *ports[i + 1 :])})


def number_statements(folder):
    """Makes each cache call and wait depend on the variable MUTANT, so that one build serves all. Returns them."""
    statements = []

    def guard(match):
        statements.append(match[0].strip())
        return f'if (atoi(getenv("MUTANT")) != {len(statements)}) {{ {match[0]} }}'

    for source in (folder / "net.c", folder / "net_slots.c"):
        if source.exists():
            source.write_text("#include <stdlib.h>\n" + _STATEMENT.sub(guard, source.read_text()))
    return statements


def assert_each_is_caught(folder, mutants):
    """A mutant is a driver, a text whose last operand becomes 0, and what the self-test must then say."""
    for number, (driver, text, _) in enumerate(mutants, 1):
        edit(folder / f"runtime/hardware/arenac_{driver}.c", text, f'{text} * (atoi(getenv("MUTANT")) != {number})')
    succeed(scons(folder, "cflags=-O0 -include stdlib.h"))
    succeed(call(folder / "build/host/selftest", env={"MUTANT": "0"}))
    for number, (_, text, message) in enumerate(mutants, 1):
        assert message in call(folder / "build/host/selftest", env={"MUTANT": str(number)}).stdout, text
