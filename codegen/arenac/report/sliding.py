"""Says what --stream saves, and what would save more."""

from collections.abc import Iterator

from arenac.compilation import Compilation
from arenac.graph import Operator
from arenac.graph.convolution import Convolution, Dense, Depthwise
from arenac.passes.sliding.rows import Rows
from arenac.plan.buffers import Role
from arenac.support.units import format_bytes

_WORTH_A_WORD = 0.1
"""Of the work of a run."""
_MOST_HOPS = 3


def sliding_notes(compilation: Compilation) -> list[str]:
    """Work is counted in MACs, and for other layers in their innermost steps."""
    rows = compilation.sliding
    if rows is None:
        return []
    state = sum(buffer.size for buffer in compilation.plan.buffers if buffer.role == Role.STATE)
    first = (
        f"Each run takes {rows.hop:,} new of {rows.length(rows.front.output):,} entries along axis {rows.front.axis}, "
        f"and does {_share(rows):.0%} of the whole window's work. The model remembers {format_bytes(state)}."
    )
    fullest = Rows(rows.model, rows.front, rows.hop)
    if _work(fullest) < _work(rows):
        return [first, f"To save RAM, some layers remember nothing. With more, a run would do {_share(fullest):.0%}."]
    return [first, *_channels(rows), *_strides(rows), *_padding(rows), *_whole_layers(rows)]


def _layer(op: Operator) -> str:
    return f"{op.index} ({op.name})"


def _work(rows: Rows) -> float:
    return sum(op.work * rows.share(op) for op in rows.model.nodes) or 1


def _share(rows: Rows) -> float:
    return _work(rows) / (sum(op.work for op in rows.model.nodes) or 1)


def _channels(rows: Rows) -> Iterator[str]:
    convolutions = (op for op in rows.model.nodes if isinstance(op, Convolution | Depthwise))
    for op in (op for op in convolutions if not isinstance(op, Dense) and rows.axes.get(op.input) == 3):
        yield f"That axis is the channels of layer {_layer(op)}. If the model has its channels first, add --bare-io."
        return


def _strides(rows: Rows) -> Iterator[str]:
    """Each larger hop gets past one more stride."""
    least, length, offered = _work(rows), rows.length(rows.front.output), 0
    while rows.strides and offered < _MOST_HOPS:
        op, factor = next(iter(rows.strides.items()))
        if rows.hop * factor >= length:
            return
        rows = Rows(rows.model, rows.front, rows.hop * factor)
        if _work(rows) < (1 - _WORTH_A_WORD) * least:
            least, offered = _work(rows), offered + 1
            yield (
                f"The stride of layer {_layer(op)} ends the reuse. "
                f"With --stream {rows.hop}, a run would do {_share(rows):.0%}."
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
