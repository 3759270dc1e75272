"""A verification and a run as text for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from arenac.report.text import columns
from arenac.runner.accuracy import Accuracy
from arenac.runner.compare import Verification
from arenac.runner.profile import RunResult
from arenac.runner.target import LayerCost
from arenac.support.text import printable

_SHOWN_VALUES = 32
_SHOWN_MISTAKES = 10
_UNIT_NOTES = {
    "instructions": "QEMU's count, not cycles",
    "microseconds": "on this PC, not on the board",
    "cycles": "as the firmware's arenac_cycles() counts them",
}


def verification_text(verification: Verification) -> str:
    profile = [*_profile(verification.profile, "cycles"), ""] if verification.profile else []
    return "\n".join([*profile, *verification.notes, verification.message])


def run_text(result: RunResult) -> str:
    profile = _profile(result.profile, result.unit)
    if result.accuracy:
        return "\n".join([*profile, "", *_accuracy(result.accuracy, result.judged, result.notes)])
    return "\n".join([*_outputs(result), "", *profile, *result.notes])


def _profile(layers: Sequence[LayerCost], unit: str) -> list[str]:
    total = sum(layer.cost for layer in layers)
    rows: list[list[str | int]] = [
        [each.index, each.operator, each.kernel, each.macs or "", each.cost, round(100 * each.cost / (total or 1))]
        for each in layers
    ]
    rows.append(["", "total", "", sum(layer.macs for layer in layers), total, ""])
    note = f"Mean {unit} for one sample: {_UNIT_NOTES[unit]}."
    if unit == "cycles" and not total:
        note = "The firmware counted no cycles. On a core without a DWT counter, define arenac_cycles()."
    return [*columns(("#", "operator", "kernel", "MACs", unit, "%"), rows), note]


def _outputs(result: RunResult) -> Iterator[str]:
    for sample, (name, outputs) in enumerate(zip(result.names, result.outputs, strict=True)):
        origin = "" if name.endswith(f"[{sample}]") or len(result.names) == 1 else f"  {printable(name, 200)}"
        for index, output in enumerate(outputs):
            values = " ".join(
                f"{value:{'g' if output.dtype.kind == 'f' else 'd'}}"
                for value in output.ravel()[:_SHOWN_VALUES].tolist()
            )
            rest = f" ... ({output.size:,} values; --json has all)" if output.size > _SHOWN_VALUES else ""
            yield f"sample {sample}, output {index}: {values}{rest}  (largest at {np.argmax(output)}){origin}"


def _accuracy(accuracy: Accuracy, names: Sequence[str], notes: Sequence[str]) -> Iterator[str]:
    classes = [printable(name, 40) for name in accuracy.classes]
    pairs = list(zip(accuracy.labels, accuracy.predictions, strict=True))
    totals, rights = Counter(accuracy.labels), Counter(label for label, answer in pairs if label == answer)
    rows: list[list[str | int]] = [
        [classes[label], count, rights[label], round(100 * rights[label] / count)]
        for label, count in sorted(totals.items())
    ]
    yield from columns(("class", "samples", "correct", "%"), rows)
    yield ""
    wrong = [(name, *pair) for name, pair in zip(names, pairs, strict=True) if pair[0] != pair[1]]
    for name, label, answer in wrong[:_SHOWN_MISTAKES]:
        taken = classes[answer] if 0 <= answer < len(classes) else answer
        yield f"{printable(name, 200)} is {classes[label]}, but was taken for {taken}"
    if len(wrong) > _SHOWN_MISTAKES:
        yield f"... and {len(wrong) - _SHOWN_MISTAKES:,} more; --json has all"
    yield from notes
    yield f"Accuracy: {100 * accuracy.fraction:.2f} % ({accuracy.correct:,} of {accuracy.total:,})"
