"""Says what --stream saves, and what would save more."""

from collections.abc import Iterator

from arenac.compilation import Compilation
from arenac.graph import Operator
from arenac.graph.history import History
from arenac.graph.recurrent import Recurrent
from arenac.passes.sliding.rows import Rows
from arenac.plan.buffers import Role
from arenac.support.units import format_bytes, round_up

_WORTH_A_WORD = 0.1
"""Of the work of a run."""
_MOST_HOPS = 3


def sliding_notes(compilation: Compilation) -> list[str]:
    """Work is counted in MACs, and for other layers in their innermost steps."""
    rows = compilation.sliding
    if rows is None:
        return []
    state = sum(buffer.size for buffer in compilation.plan.buffers if buffer.role == Role.STATE)
    length, axis = rows.length(rows.front.output), rows.front.model_axis
    first = (
        f"Each run takes {rows.hop:,} new of {length:,} entries along axis {axis}, "
        f"and does {_percent(rows)} of the whole window's work. The model remembers {format_bytes(state)}."
    )
    fullest = Rows(rows.model, rows.front, rows.hop)
    if _work(fullest) < _work(rows):
        limits = [f"To save RAM, some layers remember nothing. With more, a run would do {_percent(fullest)}."]
    else:
        limits = [*_strides(rows), *_padding(rows), *_whole_layers(rows)]
    return [first, *(_longer_axis(rows) if compilation.options.stream_axis is None else ()), *_own_state(rows), *limits]


def _layer(op: Operator) -> str:
    return f"{op.index} ({op.name})"


def _work(rows: Rows) -> float:
    return sum(op.work * rows.share(op) for op in rows.model.nodes) or 1


def _share(rows: Rows) -> float:
    return _work(rows) / (sum(op.work for op in rows.model.nodes) or 1)


def _percent(rows: Rows) -> str:
    share = _share(rows)
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _longer_axis(rows: Rows) -> Iterator[str]:
    """Nothing in a model tells the frames of a spectrogram from its bands, and both slide equally well."""
    shape, time = rows.front.output.shape, rows.front.model_axis
    longest = shape.index(max(shape))
    if longest > time and rows.front.axis == time:
        yield f"If time is axis {longest}, which has {shape[longest]:,} entries, add --stream-axis {longest}."


def _own_state(rows: Rows) -> Iterator[str]:
    keeping = (op for op in rows.model.nodes if op.states and not isinstance(op, History))
    if op := next((op for op in keeping if not (isinstance(op, Recurrent) and op.restarts)), None):
        yield (
            f"Layer {_layer(op)} keeps state between runs, and windows that overlap give it each entry several times. "
            "If the model was made to take only new entries, leave --stream out."
        )


def _strides(rows: Rows) -> Iterator[str]:
    """Offers the next larger hop that is a multiple of the strides so far, for one more stride each time."""
    least, length, offered = _work(rows), rows.length(rows.front.output), 0
    period = Rows(rows.model, rows.front, 1) if rows.strides else rows
    while period.strides and offered < _MOST_HOPS:
        op, factor = next(iter(period.strides.items()))
        hop = round_up(rows.hop, period.hop * factor)
        if hop >= length:
            return
        period, larger = (Rows(rows.model, rows.front, each) for each in (period.hop * factor, hop))
        if _work(larger) < (1 - _WORTH_A_WORD) * least:
            least, offered = _work(larger), offered + 1
            yield (
                f"The stride of layer {_layer(op)} ends the reuse. "
                f"With --stream {hop}, a run would do {_percent(larger)}."
            )


def _padding(rows: Rows) -> Iterator[str]:
    moving = [op for op in rows.localities if op.output in rows.motions and rows.motions[op.output].shift]
    padded = sum(op.work * rows.padded_share(op) for op in moving) / _work(rows)
    if padded >= _WORTH_A_WORD:
        yield (
            f"Rows that padding touches are {padded:.0%} of a run's work. "
            "A model without padding along time would not compute them."
        )


def _whole_layers(rows: Rows) -> Iterator[str]:
    whole = [op for op in rows.model.nodes if op not in rows.localities and op is not rows.front]
    cause = next((op for op in whole if any(tensor in rows.axes for tensor in op.inputs)), None)
    if cause and (share := sum(op.work for op in whole) / _work(rows)) >= _WORTH_A_WORD:
        yield f"Layer {_layer(cause)} needs the whole window. Whole layers are {share:.0%} of a run's work."
