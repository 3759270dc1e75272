"""What quantising cost, as text for a terminal."""

from collections.abc import Iterator

from arenac.quantizing.footprint import ModelCost
from arenac.quantizing.result import QuantizeResult
from arenac.report.text import columns
from arenac.runner.accuracy import Accuracy
from arenac.support.text import printable

_SHOWN_LAYERS = 5
_SHOWN_FLOAT_LAYERS = 8


def quantize_text(result: QuantizeResult) -> str:
    parts = (_costs(result), _layers(result), _outputs(result), [*result.notes, f"Wrote {result.output}"])
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _costs(result: QuantizeResult) -> Iterator[str]:
    def row(title: str, cost: ModelCost, accuracy: Accuracy | None) -> list[str | int]:
        cycles, clock = cost.estimated_cycles, result.clock_hertz
        figures = ["" if each is None else each for each in (cost.ram_bytes, cost.estimated_flash_bytes, cycles)]
        time = f"{float(f'{1000 * cycles / clock:.2g}'):,g} ms" if cycles and clock else ""
        share = f"{100 * accuracy.fraction:.2f} % ({accuracy.correct:,} of {accuracy.total:,})" if accuracy else ""
        return [title, *figures, time, "no" if cost.refusal else "yes", share]

    rows = [row("float", result.before, result.accuracy_before)]
    rows.append(row(result.activations, result.after, result.accuracy_after))
    time, accuracy = "time" * bool(result.clock_hertz), "accuracy" * bool(result.accuracy_before)
    yield from columns((printable(result.board), "RAM", "flash", "cycles", time, "fits", accuracy), rows)
    yield "RAM and flash are in bytes. Flash and time are estimates."
    if any(cost.refusal and cost.ram_bytes for cost in (result.before, result.after)):
        yield "A model that does not fit is planned with enough flash, and if RAM is short too, for the least RAM."
    if left := result.float_layers:
        rest = f" and {len(left) - _SHOWN_FLOAT_LAYERS:,} more" if len(left) > _SHOWN_FLOAT_LAYERS else ""
        yield f"These layers of the new model stay in floats: {', '.join(left[:_SHOWN_FLOAT_LAYERS])}{rest}."


def _layers(result: QuantizeResult) -> Iterator[str]:
    rows: list[list[str | int]] = [
        [
            *(layer.index, layer.operator),
            *(f"{each:7.2f} %" for each in (layer.own_error_percent, layer.total_error_percent)),
            printable(layer.name, 60),
        ]
        for layer in result.layers[:_SHOWN_LAYERS]
    ]
    if rows:
        yield "The layers that lose the most, by RMS error over RMS value:"
        yield from columns(("#", "operator", "own error", "   so far", "output"), rows)


def _outputs(result: QuantizeResult) -> Iterator[str]:
    for each in result.outputs:
        yield (
            f"Output {printable(each.name)!r} differs from the float model's by {each.error_percent:.2f} % (RMS), "
            f"and by {each.largest_error:.3g} at most."
        )
    if result.same_class is not None:
        share = (
            f"{result.same_class:,} of {result.samples:,} samples ({100 * result.same_class / result.samples:.2f} %)"
        )
        yield f"Both models have the same largest output for {share}."
