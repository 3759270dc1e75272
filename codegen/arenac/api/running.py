"""verify() and run()."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arenac.compilation import Compilation
from arenac.compiler import compile_model
from arenac.project.saving import save
from arenac.runner import RunResult, Verification, reports
from arenac.runner.accuracy import score
from arenac.runner.compare import Subject, seeded_samples
from arenac.runner.profile import run_samples
from arenac.runner.renode import verify_on_renode
from arenac.runner.target import state_notes
from arenac.runner.venue import Venue
from arenac.runner.verifying import claim_paths, verify_at
from arenac.samples import Inputs, SampleScaling, named_inputs, read_samples
from arenac.samples.label_files import LabelSource
from arenac.samples.labels import ClassSource, find_labels
from arenac.samples.recordings import Slide
from arenac.support.errors import OptionError
from arenac.support.paths import user_path

DEFAULT_VECTORS = 4
MAX_VECTORS = 10_000
_MOST_HOPS = 100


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
    scaling = SampleScaling.from_options(values, range)
    _require_one_set(inputs, vectors, scaling)
    golden, record, junit, json_file = (_path(each) for each in (golden, record, junit, json_file))
    written = claim_paths(golden, record, [path for path in (junit, json_file) if path], force)
    compilation = compile_model(model, board, options)
    venue = Venue.choose(compilation, on, baud, timeout, output, force)
    if venue.where == "renode":
        if inputs is not None or golden or record or reset_state:
            raise OptionError(_ONLY_SELF_TEST)
        with venue.project() as folder:
            verification = verify_on_renode(compilation, folder)
    else:
        samples, slide = None, _slide(compilation, reset_state)
        if inputs is not None:
            samples = read_samples(inputs, named_inputs(compilation.as_read), scaling, written, progress, slide)
        elif vectors or not golden:
            to_fill_the_window = min(slide.length // slide.hop, _MOST_HOPS) if slide else 0
            samples = seeded_samples(compilation.as_read, vectors or DEFAULT_VECTORS + to_fill_the_window)
        verification = verify_at(venue, samples, reset_state, golden, record, progress)
    model_hash, seconds = f"0x{compilation.model_hash:016X}", round(time.monotonic() - start, 3)
    subject = Subject(compilation.as_read.name, model_hash, compilation.plan.board.name, venue.name, seconds)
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
    scaling = SampleScaling.from_options(values, range)
    compilation = compile_model(model, board, options)
    venue = Venue.choose(compilation, on, baud, timeout, output, force)
    if venue.where == "renode":
        raise OptionError(_ONLY_SELF_TEST)
    as_read = compilation.as_read
    others = [user_path(each) for each in (labels, classes) if isinstance(each, str | Path)]
    samples = read_samples(inputs, named_inputs(as_read), scaling, others, progress, _slide(compilation, reset_state))
    truth, notes = find_labels(labels, classes, samples.recordings or samples, as_read.outputs[0])
    with venue.target(reset_state) as target:
        result = run_samples(target, samples, as_read.outputs, progress)
    accuracy, remarks = score(samples.judged(result.outputs), as_read.outputs[0], truth) if truth else (None, [])
    notes += ["Each recording was judged by its last window."] * bool(accuracy and samples.recordings)
    notes += state_notes(as_read, reset_state, len(samples))
    return replace(
        result, accuracy=accuracy, judged=samples.judged(samples.names), notes=[*result.notes, *notes, *remarks]
    )


_ONLY_SELF_TEST = (
    "Renode runs only the self-test, with 'arenac verify'. "
    "Use --on host for your own inputs, golden files or --reset-state"
)


def _slide(compilation: Compilation, reset_state: bool) -> Slide | None:
    slide = Slide.of(compilation.as_read)
    if slide and reset_state:
        raise OptionError("with --stream, the model is reset before each recording. Leave out --reset-state")
    return slide


def _path(name: str | Path | None) -> Path | None:
    return None if name is None else user_path(name)


def _require_one_set(inputs: Inputs | None, vectors: int | None, scaling: SampleScaling) -> None:
    if vectors is not None and not 1 <= vectors <= MAX_VECTORS:
        raise OptionError(f"--vectors must be 1 to {MAX_VECTORS:,} (found {vectors})")
    if vectors is not None and inputs is not None:
        raise OptionError("--vectors is for seeded inputs: give it or --input, not both")
    if inputs is None and scaling != SampleScaling():
        raise OptionError("--values and --range say how to read --input, which is missing")
