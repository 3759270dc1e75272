"""Crosses random graphs with boards and options, and compares the generated C with an interpreter.

The C runs under ASan and UBSan on the PC, or in QEMU. Each of its layers is also compared with the numpy reference.
"""

import argparse
import hashlib
import os
import pickle
import re
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import arenac
from arenac.compiler import compile_model
from arenac.readers import read_model
from arenac.reference import sample_inputs
from arenac.runner import execute
from quick_build import quick_build
from random_cases import draw_case
from sequences import assert_same_sequence
from support import ROOT, SANITIZERS

_FLOAT_TOLERANCE = 1e-3
_SECONDS_TO_HANG = 300
_BATCH = 250
"""Hypothesis keeps all that it has drawn, so a long run starts it afresh."""


@dataclass
class Tally:
    matched: Counter = field(default_factory=Counter)
    """By board."""
    refused: Counter = field(default_factory=Counter)
    """By reason."""
    failures: list = field(default_factory=list)

    def __add__(self, other):
        return Tally(self.matched + other.matched, self.refused + other.refused, self.failures + other.failures)


class NoVerdictError(Exception):
    """The interpreter refused the graph."""


def interpreted(graph, vectors, outputs):
    """In a process of its own, since an interpreter aborts on what it cannot take."""
    answer = graph.path.with_suffix(".pickle")
    if not (child := os.fork()):
        try:
            os.dup2(os.open(answer.with_suffix(".log"), os.O_WRONLY | os.O_CREAT), sys.__stderr__.fileno())
            answer.write_bytes(pickle.dumps(list(graph.interpreter(graph.path, vectors, outputs))))
        except Exception as error:
            os.write(sys.__stderr__.fileno(), str(error).encode())
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    if not answer.exists():
        raise NoVerdictError(f"the interpreter: {answer.with_suffix('.log').read_text() or 'aborted'}")
    return pickle.loads(answer.read_bytes())


def within_budget(verify, path, board, options, shares):
    """If the budget is refused, the one that the refusal offers has to work."""
    free = compile_model(path, board, options)
    used = {"ram": free.plan.ram, "flash": free.estimated_flash}
    options |= {key: int(share * used[key]) for key, share in shares.items()}
    try:
        return verify(**options)
    except arenac.DoesNotFitError as refusal:
        assert not re.search(r"-[\d,]+ B too many", str(refusal)), refusal
        offered = dict(re.findall(r"--(ram|flash) (\d+K)", str(refusal)))
        if not offered:
            raise
    options |= offered
    try:
        return verify(**options)
    except arenac.DoesNotFitError as refusal:
        raise AssertionError(f"the budget that a refusal offered is refused too: {refusal}") from refusal


def compare(graph, board, options, shares, level):
    model = read_model(graph.path)
    options = {**options, "lstm_state": "keep"}  # as the interpreters do
    vectors = [graph.vector] if graph.vector else [sample_inputs(model, number) for number in range(2)]
    expected = interpreted(graph, vectors, len(model.outputs))
    inputs = [np.stack(column) for column in zip(*vectors, strict=True)]
    verify = partial(arenac.verify, graph.path, board, inputs)
    cflags = [level] if board.startswith("qemu") else [level, *SANITIZERS.split()]
    with patch.object(execute, "build", partial(quick_build, cflags=cflags)):
        verification = within_budget(verify, graph.path, board, options, shares) if shares else verify(**options)
    assert verification, verification.message
    assert_same_sequence([sample.outputs for sample in verification.samples], expected, _FLOAT_TOLERANCE)


def _hang(*_):
    raise AssertionError(f"no end after {_SECONDS_TO_HANG} s")


def try_graphs(count, first_seed, cmsis_nn, kept, level="-O2"):
    """Until `count` different graphs have matched or failed. Each that fails is copied into the folder `kept`."""
    tally, seen = Tally(), set()

    def attempt(graph, board, options, shares):
        name = hashlib.sha256(graph.path.read_bytes()).hexdigest()[:10]
        signal.signal(signal.SIGALRM, _hang)
        signal.alarm(_SECONDS_TO_HANG)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                compare(graph, board, options, shares, level)
            tally.matched[board] += 1
        except (arenac.OptionError, arenac.DoesNotFitError, arenac.ModelError, NoVerdictError) as error:
            tally.refused[re.sub(r"\d[\d,.]*", "N", " ".join(str(error).split()))[:150]] += 1
        except Exception:
            kept.mkdir(parents=True, exist_ok=True)
            copy = shutil.copy(graph.path, kept / f"{name}.tflite")
            tally.failures.append(f"{copy} on {board} at {level} with {options}\n{traceback.format_exc(-4)}")
            Path(copy).with_suffix(".txt").write_text(tally.failures[-1])
        finally:
            signal.alarm(0)

    class EnoughError(BaseException):
        pass

    @seed(first_seed)
    @settings(
        max_examples=20 * count,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, 2**64), st.data())
    def explore(number, data):
        with tempfile.TemporaryDirectory() as folder:
            case = draw_case(data, number, Path(folder, "m.tflite"), cmsis_nn)
            if number not in seen:  # Hypothesis follows each new example with several that are nearly the same
                seen.add(number)
                attempt(*case)
        if tally.matched.total() + len(tally.failures) == count:
            raise EnoughError

    try:
        explore()
    except EnoughError:
        return tally
    raise AssertionError(f"most graphs were refused: {tally.refused.most_common(3)}")


def _batch(arguments, number, count):
    level = ("-O2", "-Os", "-O2", "-O0", "-O3")[number % 5]
    return try_graphs(count, f"{arguments.seed}.{number}", arguments.cmsis_nn, arguments.keep, level)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=100, help="how many to compare; refused ones do not count")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--cmsis-nn", type=Path, help="default: the copy that tools/test fetched, if it is there")
    parser.add_argument("--keep", type=Path, default=ROOT / ".cache" / "failures", help="where failed graphs go")
    arguments = parser.parse_args()
    arguments.cmsis_nn = arguments.cmsis_nn or next(ROOT.glob(".cache/cmsis-nn"), None)
    size = min(_BATCH, -(-arguments.graphs // arguments.jobs))
    counts = [min(size, arguments.graphs - start) for start in range(0, arguments.graphs, size)]
    total = Tally()
    with ProcessPoolExecutor(arguments.jobs) as pool:
        for tally in pool.map(partial(_batch, arguments), range(len(counts)), counts):
            total += tally
            print(*tally.failures, f"{total.matched.total():,} matched, {len(total.failures):,} failed", flush=True)
    print("Matched:", ", ".join(f"{count:,} on {board}" for board, count in sorted(total.matched.items())))
    print(f"Refused: {total.refused.total():,}")
    print(*(f"{count:7,}  {reason}\n" for reason, count in total.refused.most_common()), sep="", end="")
    return int(bool(total.failures))


if __name__ == "__main__":
    sys.exit(main())
