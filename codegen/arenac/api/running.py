"""Runs a model: built here, or in the firmware of a board on a serial port."""

import math
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arenac.api.generating import write
from arenac.compilation import Compilation
from arenac.compiler import compile_model
from arenac.runner import (
    Platform,
    Program,
    RunResult,
    Verification,
    choose_platform,
    golden_file,
    reports,
    run_samples,
    verify_on_renode,
    verify_samples,
)
from arenac.runner.accuracy import score
from arenac.runner.compare import Subject, seeded_samples
from arenac.runner.link import SerialPort, parse_port
from arenac.runner.monitor import connect
from arenac.runner.saving import require_writable, save
from arenac.runner.target import Target, has_state, state_notes
from arenac.samples import Inputs, Samples, Scaling, named_inputs, read_samples
from arenac.samples.label_files import LabelSource
from arenac.samples.labels import ClassSource, find_labels
from arenac.support.errors import OptionError
from arenac.support.paths import real_path, user_path

DEFAULT_VECTORS = 4
MAX_VECTORS = 10_000


def verify(
    model: str | Path,
    board: str | Path,
    inputs: Inputs | None = None,
    *,
    on: str | None = None,
    vectors: int | None = None,
    values: str | None = None,
    range: Sequence[float] | None = None,
    reset_state: bool = False,
    golden: str | Path | None = None,
    record: str | Path | None = None,
    junit: str | Path | None = None,
    json_file: str | Path | None = None,
    baud: int | None = None,
    timeout: float | None = None,
    progress: bool = False,
    output: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> Verification:
    """Runs the model on `inputs`, on a golden file's, or on seeded ones, and compares with the numpy reference."""
    start = time.monotonic()
    scaling = Scaling.from_options(values, range)
    _require_one_set(inputs, vectors, scaling)
    golden, record, junit, json_file = (_path(each) for each in (golden, record, junit, json_file))
    written = _claim(golden, record, [path for path in (junit, json_file) if path], force)
    compilation = compile_model(model, board, options)
    place = _Place.choose(compilation, on, baud, timeout, output, force)
    if place.where == "renode":
        if inputs is not None or golden or record or reset_state:
            raise OptionError(_ONLY_SELF_TEST)
        with place.project() as folder:
            verification = verify_on_renode(compilation, folder)
    else:
        samples = None
        if inputs is not None:
            samples = read_samples(inputs, named_inputs(compilation.as_read), scaling, written, progress)
        elif vectors or not golden:
            samples = seeded_samples(compilation.as_read, vectors or DEFAULT_VECTORS)
        verification = _verify_on_target(place, samples, reset_state, golden, record, progress)
    model_hash, seconds = f"0x{compilation.model_hash:016X}", round(time.monotonic() - start, 3)
    subject = Subject(compilation.as_read.name, model_hash, compilation.plan.board.name, place.name, seconds)
    verification = replace(verification, subject=subject)
    if junit:
        save(junit, reports.verification_xml(verification))
    if json_file:
        save(json_file, reports.verification_json(verification).encode())
    return verification


def run(
    model: str | Path,
    board: str | Path,
    inputs: Inputs,
    *,
    on: str | None = None,
    values: str | None = None,
    range: Sequence[float] | None = None,
    reset_state: bool = False,
    labels: LabelSource | None = None,
    classes: ClassSource | None = None,
    baud: int | None = None,
    timeout: float | None = None,
    progress: bool = False,
    output: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> RunResult:
    """Runs the model. `inputs` has arrays, files or folders for each input, with any number of samples."""
    scaling = Scaling.from_options(values, range)
    compilation = compile_model(model, board, options)
    place = _Place.choose(compilation, on, baud, timeout, output, force)
    if place.where == "renode":
        raise OptionError(_ONLY_SELF_TEST)
    as_read = compilation.as_read
    others = [user_path(each) for each in (labels, classes) if isinstance(each, str | Path)]
    samples = read_samples(inputs, named_inputs(as_read), scaling, others, progress)
    truth, notes = find_labels(labels, classes, samples, as_read.outputs[0])
    with place.target(reset_state) as target:
        result = run_samples(target, samples, as_read.outputs, progress)
    accuracy, remarks = score(result.outputs, as_read.outputs[0], truth) if truth else (None, [])
    notes += state_notes(as_read, reset_state, len(samples))
    return replace(result, accuracy=accuracy, notes=[*result.notes, *notes, *remarks])


_ONLY_SELF_TEST = (
    "Renode runs only the self-test, with 'arenac verify'. "
    "Use --on host for your own inputs, golden files or --reset-state"
)


@dataclass(frozen=True)
class _Place:
    """Where the model is to run."""

    compilation: Compilation
    where: Platform | SerialPort
    timeout: float | None
    output: str | Path | None
    force: bool

    @classmethod
    def choose(
        cls,
        compilation: Compilation,
        on: str | None,
        baud: int | None,
        timeout: float | None,
        output: str | Path | None,
        force: bool,
    ) -> "_Place":
        serial = re.fullmatch(r"(?is)\s*serial(?::(.*))?", on or "")
        if not serial:
            if baud is not None or timeout is not None:
                raise OptionError("--baud and --timeout are for --on serial:PORT")
            return cls(compilation, choose_platform(compilation.plan.board, on), None, output, force)
        if output is not None:
            raise OptionError("--on serial builds nothing, so -o has no use. 'arenac generate --monitor' writes the C")
        if timeout is not None and not 0 < timeout < math.inf:
            raise OptionError(f"--timeout must be a number of seconds above 0 (found {timeout})")
        return cls(compilation, parse_port(serial[1] or "", baud), timeout, None, force)

    @property
    def name(self) -> str:
        return f"serial:{self.where.name}" if isinstance(self.where, SerialPort) else self.where

    @contextmanager
    def project(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="arenac-") as temporary:
            folder = Path(temporary if self.output is None else self.output)
            write(self.compilation, folder, self.force)
            yield folder

    @contextmanager
    def target(self, resets_state: bool) -> Iterator[Target]:
        if isinstance(self.where, SerialPort):
            with connect(self.compilation, self.where, self.timeout, resets_state) as board:
                yield board
        else:
            with self.project() as folder:
                yield Program(self.compilation, folder, self.where, resets_state)


def _path(name: str | Path | None) -> Path | None:
    return None if name is None else user_path(name)


def _require_one_set(inputs: Inputs | None, vectors: int | None, scaling: Scaling) -> None:
    if vectors is not None and not 1 <= vectors <= MAX_VECTORS:
        raise OptionError(f"--vectors must be 1 to {MAX_VECTORS:,} (found {vectors})")
    if vectors is not None and inputs is not None:
        raise OptionError("--vectors is for seeded inputs: give it or --input, not both")
    if inputs is None and scaling != Scaling():
        raise OptionError("--values and --range say how to read --input, which is missing")


def _claim(golden: Path | None, record: Path | None, report_paths: list[Path], force: bool) -> list[Path]:
    """Refuses, before any work, what could not be written after it. Returns all the paths."""
    if golden and record:
        raise OptionError(f"give --golden or --record, not both. To record the same inputs again: --input {golden}")
    paths = [path for path in (golden, record, *report_paths) if path]
    if len({real_path(path) for path in paths}) < len(paths):
        raise OptionError("the golden file and each report need a name of their own")
    for path in filter(None, (record, *report_paths)):
        require_writable(path)
        if not force:
            (golden_file if path is record else reports).require_replaceable(path)
    return paths


def _verify_on_target(
    place: _Place, samples: Samples | None, resets_state: bool, golden: Path | None, record: Path | None, progress: bool
) -> Verification:
    """Without samples, takes those of the golden file."""
    compilation = place.compilation
    recorded = golden_file.read_golden(golden) if golden else None
    if recorded:
        golden_file.require_same_ports(recorded, compilation)
        if samples:
            golden_file.require_same_inputs(recorded, samples)
        samples = samples or recorded.samples
        if resets_state and not recorded.index.reset_state and has_state(compilation.as_read):
            raise OptionError(
                f"{golden} was recorded as one sequence. Leave out --reset-state, or record again with it"
            )
        resets_state = recorded.index.reset_state
    assert samples is not None
    with place.target(resets_state) as target:
        verification = verify_samples(compilation, target, samples, progress)
    if recorded:
        return golden_file.compare_with_golden(recorded, compilation, verification)
    if not record:
        return verification
    done = "Nothing was recorded."
    if verification:
        done = golden_file.record_golden(record, compilation, samples, verification, resets_state, place.force)
    return replace(verification, message=f"{verification.message}\n{done}")
