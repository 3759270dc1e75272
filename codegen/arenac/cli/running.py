"""arenac verify and arenac run."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arenac import api
from arenac.cli.arguments import Commands, add_command, add_compile_options, add_force, keywords
from arenac.emit.c_text import printable
from arenac.report.text import columns
from arenac.runner import RunResult
from arenac.runner.accuracy import Accuracy
from arenac.runner.profile import LayerCost
from arenac.runner.reports import run_data, verification_json

_SHOWN_VALUES = 32
_SHOWN_MISTAKES = 10
_SHARED = ("inputs", "on", "values", "range", "reset_state", "baud", "timeout", "output", "force")
_UNIT_NOTES = {
    "instructions": "QEMU's count, not cycles",
    "microseconds": "on this PC, not on the board",
    "cycles": "as the firmware's arenac_cycles() counts them",
}


def register(commands: Commands) -> None:
    verify = add_command(commands, "verify", _verify, "run the model and compare it with the numpy reference")
    _add_shared(verify, needs_input=False)
    verify.add_argument("--vectors", type=int, metavar="N", help="how many seeded inputs, without --input (default: 4)")
    verify.add_argument("--record", metavar="FILE", help="keep the inputs and outputs in a golden file")
    verify.add_argument("--golden", metavar="FILE", help="run a golden file's inputs, and compare with its outputs too")
    verify.add_argument("--junit", metavar="FILE", help="write a JUnit XML report")
    verify.add_argument("--json-file", metavar="FILE", help="write a JSON report")
    run = add_command(commands, "run", _run, "run the model, and print its outputs or its accuracy, and a profile")
    _add_shared(run, needs_input=True)
    run.add_argument("--labels", metavar="FILE", help="each sample's class, in .npy, .npz, CSV or text")
    run.add_argument("--classes", metavar="FILE|A,B,...", help="the names of the classes, in the model's order")


def _add_shared(parser: argparse.ArgumentParser, needs_input: bool) -> None:
    add_compile_options(parser)
    add = parser.add_argument
    add("--on", metavar="host|qemu|renode|serial:PORT", help="default: qemu for a qemu-* board, else host")
    add("--baud", type=int, metavar="RATE", help="of the serial port (default: 115200)")
    add("--timeout", type=float, metavar="SECONDS", help="for a reply from the board (default: 5, and 60 for a run)")
    add("-o", "--output", metavar="DIR", help="keep the project in this folder")
    add_force(parser)
    purpose = ".npy, .npz, CSV, raw, picture or sound files, or folders of them; once for each input of the model"
    add("--input", dest="inputs", action="append", nargs="+", required=needs_input, metavar="FILE", help=purpose)
    add("--values", metavar="real|quantized", help="what the numbers in arrays, CSV and raw files are")
    purpose = "the real values of pixels 0 and 255, or of a sound's full scale"
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=purpose)
    add("--reset-state", action="store_true", help="reset a model with state before each sample (default: a sequence)")
    add("--json", action="store_true", help="print JSON instead of text")


def _keywords(arguments: argparse.Namespace, *others: str) -> dict[str, Any]:
    for files in arguments.inputs or ():  # --input takes every word after it, and the model may be the last
        if arguments.model is None and len(files) > 1 and _is_model(files[-1]):
            arguments.model = files.pop()
    return keywords(arguments, *_SHARED, *others) | {"progress": True}


def _is_model(word: str) -> bool:
    return word.lower().endswith(".tflite") or word.startswith("example:")


def _verify(arguments: argparse.Namespace) -> int:
    verification = api.verify(**_keywords(arguments, "vectors", "record", "golden", "junit", "json_file"))
    if arguments.json:
        print(verification_json(verification), end="")
    else:
        profile = [*_profile(verification.profile, "cycles"), ""] if verification.profile else []
        kept = [f"The project is in {arguments.output}"] if arguments.output else []
        print("\n".join([*profile, *verification.notes, verification.message, *kept]))
    return 0 if verification else 1


def _run(arguments: argparse.Namespace) -> int:
    result = api.run(**_keywords(arguments, "labels", "classes"))
    print(json.dumps(run_data(result)) if arguments.json else run_text(result))
    return 0


def run_text(result: RunResult) -> str:
    profile = _profile(result.profile, result.unit)
    if result.accuracy:
        return "\n".join([*profile, "", *_accuracy(result.accuracy, result.names, result.notes)])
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
