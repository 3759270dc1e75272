"""quantize()."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arenac.board import Board, load_board
from arenac.compiler import model_path
from arenac.options import resolve_options
from arenac.project.saving import require_writable, save
from arenac.quantizing import QuantizeResult, judging
from arenac.quantizing.footprint import cost_on
from arenac.quantizing.noise import layer_losses, outputs_of
from arenac.quantizing.request import ACTIVATION_TYPES, QuantizeRequest
from arenac.readers import read_model
from arenac.readers.files import is_tflite, model_bytes
from arenac.runner.accuracy import score
from arenac.runner.target import state_notes
from arenac.samples import Inputs, SampleScaling, named_inputs, read_samples
from arenac.samples.label_files import LabelSource
from arenac.samples.labels import ClassSource, find_labels
from arenac.support.errors import ArenacError, ModelError, OptionError
from arenac.support.paths import user_path

_FEW_SAMPLES = 100
_ONLY_FOR_INTEGERS = {"input_unsigned": None}


def quantize(
    model: str | Path,
    board: str | Path,
    inputs: Inputs,
    output: str | Path,
    *,
    activations: str = "int8",
    range: Sequence[float] | None = None,
    reset_state: bool = False,
    labels: LabelSource | None = None,
    classes: ClassSource | None = None,
    progress: bool = False,
    force: bool = False,
    **options: Any,
) -> QuantizeResult:
    """Writes a float model in integers, with the ranges that `inputs` reach, and returns what that cost.

    The file is written even if it does not fit the board; `after.refusal` then says why.
    """
    if (activations := activations.lower()) not in ACTIVATION_TYPES:
        raise OptionError(f"--activations {activations}: choose {' or '.join(ACTIVATION_TYPES)}")
    chip = board if isinstance(board, Board) else load_board(board)
    settings, scaling = resolve_options(chip, options), SampleScaling.from_options(None, range)
    if settings.cut_at:
        raise OptionError("quantize takes the whole model. Give --cut-at when you compile the quantised one")
    path, target = model_path(model), user_path(output)
    content = model_bytes(path)
    _claim(target, path, ".tflite" if is_tflite(content) else ".onnx", force)
    exact = read_model(path, settings, settings.name)
    judging.require_float(exact)
    quantizer = _quantizer(content)
    others = [target, *(user_path(each) for each in (labels, classes) if isinstance(each, str | Path))]
    samples = read_samples(inputs, named_inputs(exact), scaling, others, progress)
    judging.require_finite(samples)
    known, notes = find_labels(labels, classes, samples, exact.outputs[0])
    before = cost_on(chip, path, options | _ONLY_FOR_INTEGERS)
    truth = outputs_of(exact, samples, reset_state, "running the float model", progress)
    judging.require_finite_outputs(exact, samples, truth)

    request = QuantizeRequest(path, content, samples, activations, settings.signature, reset_state, progress)
    quantized = quantizer(request)
    with TemporaryDirectory(prefix="arenac-") as folder:
        (draft := Path(folder, target.name)).write_bytes(quantized)
        try:
            rounded = read_model(draft, settings, settings.name)
        except ModelError as error:
            raise ModelError(f"{exact.name} was quantised, but {error}\n  Nothing was written.") from error
        after = cost_on(chip, draft, options)
    found = outputs_of(rounded, samples, reset_state, f"running the {activations} model", progress)

    accuracy_before, remarks = score(truth, exact.outputs[0], known) if known else (None, [])
    accuracy_after = score(found, rounded.outputs[0], known)[0] if known else None
    notes = [*samples.notes, *notes, *remarks, *state_notes(exact, reset_state, len(samples))]
    if len(samples) < _FEW_SAMPLES:
        notes.append(f"Fewer than {_FEW_SAMPLES} samples may miss the ranges that other inputs reach.")
    notes.append("The same samples set the ranges and gave these errors. Test on others with 'arenac run'.")
    result = QuantizeResult(
        output=str(target),
        activations=activations,
        board=chip.name,
        clock_hertz=chip.clock,
        before=before,
        after=after,
        samples=len(samples),
        same_class=judging.same_class(exact, truth, found),
        accuracy_before=accuracy_before,
        accuracy_after=accuracy_after,
        outputs=judging.output_losses(exact, rounded, truth, found),
        layers=layer_losses(exact, rounded, samples, reset_state, progress),
        float_layers=judging.float_layers(rounded),
        notes=notes,
    )
    save(target, quantized)
    return result


def _claim(target: Path, source: Path, suffix: str, force: bool) -> None:
    require_writable(target)
    if target.suffix.lower() != suffix:
        raise OptionError(
            f"-o {target}: the quantised model has the format of {source.name}, so end its name in {suffix}"
        )
    if target.exists() and target.samefile(source):
        raise OptionError(f"-o {target} is the float model, which would be lost. Choose another name")
    if os.path.lexists(target) and not force:
        raise ArenacError(f"{target} exists. Nothing was written. Choose another name, or add --force")


def _quantizer(content: bytes) -> Callable[[QuantizeRequest], bytes]:
    """Each is an optional package that takes long to load."""
    if is_tflite(content):
        from arenac.quantizing.with_litert import quantized
    else:
        from arenac.quantizing.with_onnx_runtime import quantized
    return quantized
