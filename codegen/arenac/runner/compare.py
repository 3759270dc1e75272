"""Compares what a target computes with the numpy reference, layer by layer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from arenac.compilation import Compilation
from arenac.emit.golden import GoldenVector, Reference
from arenac.graph import Array, Model
from arenac.reference import sample_inputs
from arenac.runner.profile import Stopwatch, batches, outputs_of
from arenac.runner.target import Execution, Kind, LayerCost, RunTarget, state_notes
from arenac.samples import Samples
from arenac.samples.opening import require_within_limit

_SHOWN_TOLERANCES = 3
_Failures = dict[int, tuple[str, int | None]]
"""The first difference of each vector that has one, and its layer."""


@dataclass(frozen=True, eq=False)
class SampleResult:
    name: str
    failure: str | None = None
    """The first difference, or None if the sample matched."""
    first_differing_layer: int | None = None
    outputs: list[Array] = field(default_factory=list)


@dataclass(frozen=True)
class Subject:
    """What was verified, and how long that took."""

    model: str = ""
    model_hash: str = ""
    board: str = ""
    on: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Verification:
    """The result of verify(). It is true if everything matched."""

    matches: bool
    message: str
    first_differing_layer: int | None = None
    """The layer's number in the model file."""
    samples: list[SampleResult] = field(default_factory=list, repr=False, compare=False)
    profile: list[LayerCost] = field(default_factory=list, repr=False, compare=False)
    """Each layer's cycles, from a board on a serial port."""
    notes: list[str] = field(default_factory=list, compare=False)
    subject: Subject = field(default_factory=Subject, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.matches


def seeded_samples(model: Model, count: int) -> Samples:
    require_within_limit(count * sum(tensor.nbytes for tensor in model.inputs), "the test vectors")
    columns = [np.stack(each) for each in zip(*(sample_inputs(model, n) for n in range(count)), strict=True)]
    return Samples(columns, [f"test vector {number}" for number in range(count)], noun="test vector")


def verify_samples(
    compilation: Compilation, target: RunTarget, samples: Samples, progress: bool = False
) -> Verification:
    results: list[SampleResult] = []
    passes: set[bytes] = set()
    stopwatch = Stopwatch(target)
    reference, starts = Reference(compilation), set(samples.starts)
    for numbers in batches(target, samples, "verifying", progress):
        golden = []
        for number in numbers:
            if target.resets_state or number in starts:
                reference.reset()
            golden.append(reference.run(samples.inputs(number)))
        execution = target.execute([vector.inputs for vector in golden], under_each_policy=True)
        names = [samples.names[number] for number in numbers]
        failures = _differences(compilation, target, names, golden, reference.exact_layers, execution)
        results += _judge(compilation, target, names, failures, execution)
        passes |= {record.content for record in execution.records if record.kind == Kind.PASS}
        stopwatch.add(execution)
        if execution.failure:
            break
    results += [SampleResult(name, f"FAILED on {target.name}: not run") for name in samples.names[len(results) :]]
    # On the PC, the times would include those of the hardware model.
    profile = [] if target.checks_layers else stopwatch.profile()
    success = _success(compilation, reference, target, samples, len(passes))
    about_state = state_notes(compilation.as_read, target.resets_state, len(samples))
    return verdict(results, success, profile, [*samples.notes, *about_state, *target.notes])


def verdict(results: list[SampleResult], success: str, profile: list[LayerCost], notes: list[str]) -> Verification:
    failed = [result for result in results if result.failure]
    if not failed:
        return Verification(True, success, None, results, profile, notes)
    # A difference says more than the crash that followed it.
    first = next((result for result in failed if str(result.failure).startswith("MISMATCH")), failed[0])
    message = f"{first.failure}\n{len(failed):,} of {len(results):,} samples failed."
    return Verification(False, message, first.first_differing_layer, results, profile, notes)


def difference(index: int, got: Array, want: Array, limit: float = 0) -> str | None:
    """Describes the first element that differs by more than `limit`, or in any bit if that is 0. NaN equals NaN."""
    got, want = got.ravel(), want.ravel()
    differs = got.view(f"u{got.itemsize}") != want.view(f"u{want.itemsize}")
    if limit:
        with np.errstate(invalid="ignore"):
            differs &= ~(np.abs(got.astype(np.float64) - want) <= limit) & ~(np.isnan(got) & np.isnan(want))
    differing = np.flatnonzero(differs)
    if not differing.size:
        return None
    at = int(differing[0])
    count = f"{differing.size:,} of {want.size:,} differ{f' by more than {limit:.3g}' if limit else ''}"
    return f"element {at} of output {index} is {got[at]}, not {want[at]} ({count})"


def _success(compilation: Compilation, reference: Reference, target: RunTarget, samples: Samples, passes: int) -> str:
    outputs = enumerate(zip(compilation.as_read.outputs, reference.tolerances, strict=True))
    loose = [f"output {i} by {each.text(tensor)}" for i, (tensor, each) in outputs if each.absolute]
    inexact = reference.exact_layers.count(False) * target.checks_layers
    what = "every output agrees with" if loose else "every output equals"
    if target.checks_layers and not inexact:
        what = f"all {len(target.layers)} layers and every output equal"
    message = f"MATCH on {target.name}: {what} the numpy reference on {len(samples):,} {samples.noun}"
    message += "s" * (len(samples) > 1)
    if passes > 1:
        how = "through the DMA slots" if compilation.plan.has_slots else "on the model of the hardware"
        message += f",\nalso {how} under {passes - 1} policies of cache eviction and DMA timing"
    message += "."
    if inexact:
        exact = len(target.layers) - inexact
        message += f"\n{inexact} of {len(target.layers)} layers depend on floating-point arithmetic, and count only "
        message += f"through the outputs{'; the others equal the reference' if exact else ''}."
    if loose:
        message += f"\nRounding may move {'; '.join(loose[:_SHOWN_TOLERANCES])}"
        message += ", and the other outputs likewise." if len(loose) > _SHOWN_TOLERANCES else "."
    return message


def _judge(
    compilation: Compilation, target: RunTarget, names: Sequence[str], failures: _Failures, execution: Execution
) -> list[SampleResult]:
    tensors = compilation.as_read.outputs
    results = []
    for number, outputs in enumerate(outputs_of(execution, len(names), tensors)):
        crash = execution.failure or (
            "the program ended before all outputs were written" * (len(outputs) < len(tensors))
        )
        failure, layer = failures.get(number, (f"FAILED on {target.name}: {crash}" if crash else None, None))
        results.append(SampleResult(names[number], failure, layer, outputs))
    return results


def _differences(
    compilation: Compilation,
    target: RunTarget,
    names: Sequence[str],
    golden: list[GoldenVector],
    exact_layers: list[bool],
    execution: Execution,
) -> _Failures:
    found: _Failures = {}
    how = f"on {target.name}"
    for record in execution.records:
        if record.kind == Kind.PASS:
            how = record.content.decode()
        if record.vector in found:
            continue
        expected, where = golden[record.vector], f"on {names[record.vector]}, {how}"
        if record.kind == Kind.CHECKSUMS:
            differing = np.flatnonzero((np.frombuffer(record.content, "<u4") != expected.checksums) & exact_layers)
            if differing.size:
                kernel = compilation.plan.kernels[differing[0]]
                layer = f"layer {kernel.op.index}, {kernel.op.name} {kernel.op.output.name!r} ({kernel.label})"
                found[record.vector] = f"MISMATCH: the first layer that differs is {layer}, {where}.", kernel.op.index
        elif record.kind == Kind.OUTPUT:
            want = expected.outputs[record.index]
            if detail := difference(
                record.index, np.frombuffer(record.content, want.dtype), want, expected.limits[record.index]
            ):
                layers = "every layer matched, but " * (target.checks_layers and all(exact_layers))
                found[record.vector] = f"MISMATCH: {layers}{detail}, {where}.", None
    return found
