"""Gives arenac damaged files, which it must take or refuse with a cause: quickly, and leaving all as it was.

    python tests/helpers/fuzz.py --files 20000 --seed 1 [--kind board] [--jobs 2]

A case follows from its seed and number alone. The report of a failure has the command that repeats it.
"""

import argparse
import io
import multiprocessing
import os
import resource
import shlex
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import damaged_data
import damaged_settings
from arenac.cli import main as arenac_main
from damaged_models import damaged_model
from damaged_onnx import damaged_onnx

MOST_SECONDS = 2
MOST_BYTES = 500_000_000
MOST_CHARACTERS = 20_000
"""Of a message. In a longer one, nobody finds the cause."""
HANG_SECONDS = 60
_ADDRESS_SPACE = 4 << 30
"""Keeps a case that has no bounds from taking the machine down."""


@dataclass(frozen=True)
class Kind:
    make: Callable[[np.random.Generator, Path], list[str]]
    """Writes a damaged file into the folder, where arenac then runs, and returns the arguments."""
    weight: int
    statuses: tuple[int, ...] = (0, 2)
    setting: Callable = nullcontext


KINDS = {
    "model": Kind(damaged_model, 40),
    "onnx": Kind(damaged_onnx, 12),
    "board": Kind(damaged_settings.damaged_board, 12),
    "project": Kind(damaged_settings.damaged_project, 8),
    "ioc": Kind(damaged_settings.damaged_ioc, 3),
    "build": Kind(damaged_settings.damaged_build_file, 5),
    "script": Kind(damaged_settings.damaged_script, 7),
    "ledger": Kind(damaged_settings.damaged_ledger, 1),
    "input": Kind(damaged_data.damaged_input, 15, setting=damaged_data.without_building),
    "labels": Kind(damaged_data.damaged_labels, 5, setting=damaged_data.without_building),
    "golden": Kind(damaged_data.damaged_golden, 4, (0, 1, 2), damaged_data.without_building),
}


@dataclass(frozen=True)
class Outcome:
    number: int
    kind: str
    status: int | None = None
    fault: str | None = None
    seconds: float = 0
    arguments: tuple[str, ...] = ()
    message: str = ""


def kind_of(seed, number):
    weights = np.array([kind.weight for kind in KINDS.values()])
    return str(np.random.default_rng([seed, number, 0]).choice(list(KINDS), p=weights / weights.sum()))


def _state(folder):
    """Reads no file, since one may be a pipe."""
    found = {path: path.lstat() for path in folder.rglob("*")}
    return {path: path.is_dir() or (each.st_ino, each.st_size, each.st_mtime_ns) for path, each in found.items()}


def _peak_bytes():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux that figure starts at the size of the parent process.
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _stream():
    return io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)


def run_case(seed, number, name, folder, command=arenac_main):
    kind, errors, status, crash = KINDS[name], _stream(), None, None
    os.chdir(folder)
    arguments = tuple(map(str, kind.make(np.random.default_rng([seed, number, 1]), folder)))
    before, start = _state(folder), time.process_time()
    with warnings.catch_warnings(record=True) as warned, redirect_stdout(_stream()), redirect_stderr(errors):
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            with kind.setting():
                status = command(arguments)
        except SystemExit as exit_:
            status = exit_.code
        except Exception:
            crash = traceback.format_exc(limit=-6)
    seconds, message = time.process_time() - start, errors.buffer.getvalue().decode(errors="replace")
    faults = {
        f"it raised\n{crash}": crash,
        f"it ended with status {status}": status not in kind.statuses,
        "it printed a traceback": "Traceback (most recent" in message,
        f"it warned: {warned and warned[0]}": warned,
    }
    if status == 2:
        after = _state(folder)
        if message.endswith("Wrote this to report.html\n"):  # the page that was asked for says why it does not fit
            del after[folder / "report.html"]
        faults |= {
            "it refused without a cause": not message.partition("error:")[2].strip(),
            f"its message has {len(message):,} characters": len(message) > MOST_CHARACTERS,
            f"the refusal took {seconds:.1f} s": seconds > MOST_SECONDS,
            f"the refusal took {_peak_bytes() // 10**6} MB": _peak_bytes() > MOST_BYTES,
            "it refused, and changed files": after != before,
        }
    fault = next((text for text, found in faults.items() if found), None)
    return Outcome(number, name, status, fault, seconds, arguments, message[:500])


def _serve(connection):
    resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_SPACE, resource.getrlimit(resource.RLIMIT_AS)[1]))
    while case := connection.recv():
        # A process's peak never falls, so the cases that follow a high one need a new process.
        connection.send((run_case(*case), _peak_bytes() > MOST_BYTES))


class _Worker:
    def __init__(self):
        self._process = None

    def run(self, seed, number, kind, folder):
        if self._process is None:
            self._connection, theirs = multiprocessing.Pipe()
            self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=[theirs], daemon=True)
            self._process.start()
            theirs.close()
        self._connection.send((seed, number, kind, folder))
        outcome, is_spent = Outcome(number, kind, fault=f"it hung for {HANG_SECONDS} s"), True
        try:
            if self._connection.poll(HANG_SECONDS):
                outcome, is_spent = self._connection.recv()
        except (EOFError, ConnectionError):
            outcome = Outcome(number, kind, fault="its process died")
        if is_spent:
            self.stop()
        return outcome

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None


def report(seed, outcome):
    which = f"--seed {seed} --kind {outcome.kind} --first {outcome.number}"
    again = f"python tests/helpers/fuzz.py {which} --files 1 --keep DIR"
    lines = [f"FAILED, case {outcome.number}: {outcome.fault}", f"arenac {shlex.join(outcome.arguments)[:500]}"]
    return "\n  ".join([*lines, *outcome.message.splitlines(), f"To repeat it: {again}"])


def fuzz(seed, numbers, kind=None, jobs=1, keep=None):
    """Returns all outcomes. `keep` is a folder for the cases' files."""

    def work(share):
        worker, outcomes = _Worker(), []
        try:
            for number in share:
                with tempfile.TemporaryDirectory(prefix="arenac-fuzz-") as temporary:
                    folder = Path(keep or temporary, str(number)).resolve()
                    folder.mkdir(parents=True)
                    outcomes.append(worker.run(seed, number, kind or kind_of(seed, number), folder))
                if outcomes[-1].fault:
                    print(report(seed, outcomes[-1]), flush=True)
        finally:
            worker.stop()
        return outcomes

    if jobs == 1:
        return work(numbers)
    with ThreadPoolExecutor(jobs) as pool:
        return [each for share in pool.map(work, [numbers[job::jobs] for job in range(jobs)]) for each in share]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--kind", choices=KINDS)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", metavar="DIR", help="keep each case's files there")
    given = parser.parse_args()
    outcomes = fuzz(given.seed, range(given.first, given.first + given.files), given.kind, given.jobs, given.keep)
    for kind in KINDS:
        if own := [each for each in outcomes if each.kind == kind]:
            statuses, seconds = Counter(each.status for each in own), sum(each.seconds for each in own)
            slowest = max((each.seconds for each in own if each.status == 2), default=0)
            print(
                f"{kind:8}{len(own):6} files,{statuses[0] + statuses[1]:6} taken,{statuses[2]:6} refused;"
                f"{1000 * seconds / len(own):5.0f} ms each, slowest refusal {slowest:.2f} s"
            )
    failures = sum(bool(each.fault) for each in outcomes)
    print(f"{len(outcomes):,} files with seed {given.seed}: {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
