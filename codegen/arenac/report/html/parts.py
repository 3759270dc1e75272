"""The building blocks of the page: charts, tables and labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.plan.stages import Stage
from arenac.support.text import printable
from arenac.support.units import format_shape

_LONGEST_NAME = 300


@dataclass(frozen=True)
class Rectangle:
    """A rectangle of a chart, in fractions of the chart from its lower left corner."""

    kind: str
    """Its CSS classes."""
    left: float
    right: float
    bottom: float = 0
    top: float = 1
    label: str = ""
    detail: str = ""
    tip: Sequence[str] = ()
    outline: Sequence[tuple[float, float]] = ()
    """If only a part is filled: its corners, in fractions of the rectangle from its upper left."""
    anchor: str = ""
    """Its id, for links from tables."""


@dataclass(frozen=True)
class Tick:
    position: float
    label: str


@dataclass(frozen=True)
class Chart:
    height: int
    """In pixels."""
    boxes: Sequence[Rectangle]
    across: Sequence[Tick]
    """The ticks of the x axis, evenly spaced. The page shows as many as fit."""
    up: Sequence[Tick]
    captions: Sequence[Rectangle] = ()
    """A strip below the plot that names its columns."""


@dataclass(frozen=True)
class Cell:
    text: str
    order: float | None = None
    """The sort key of a numeric cell."""
    kind: str = ""
    """The CSS class of a colour swatch before the text."""
    link: str = ""
    """The id of the shape that it leads to."""
    bar: float | None = None
    """The fraction of the cell that a bar fills."""
    is_flag: bool = False
    """It has a button that copies it."""


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[Cell]]


Value = Cell | str | int | None


def table(rows: Sequence[dict[str, Value]]) -> Table | None:
    """Builds a table from rows that are keyed by heading, leaving out empty columns."""
    if not rows:
        return None
    headings = [heading for heading in rows[0] if any(row[heading] not in (None, "") for row in rows)]
    cells = [[_cell(row[heading]) for heading in headings] for row in rows]
    numeric = [any(cell.order is not None for cell in column) for column in zip(*cells, strict=True)]
    return Table(headings, numeric, cells)


def _cell(value: Value) -> Cell:
    if isinstance(value, Cell):
        return value
    return Cell(f"{value:,}", value) if isinstance(value, int) else Cell(value or "")


def plain(name: str) -> str:
    """A name from the model file, made printable on one line."""
    return printable(name, _LONGEST_NAME)


def buffer_anchor(name: str) -> str:
    return f"buffer-{name}"


def stage_numbers(stage: Stage) -> str:
    return "\N{EN DASH}".join(dict.fromkeys(str(kernel.op.index) for kernel in (stage.kernels[0], stage.kernels[-1])))


def stage_title(stage: Stage) -> str:
    if len(stage.kernels) > 1:
        return f"Layers {stage_numbers(stage)}, depth first"
    return f"Layer {stage_numbers(stage)}, {stage.kernels[0].op.name}"


def stage_shapes(stage: Stage) -> str:
    inputs = ", ".join(format_shape(tensor.shape) for tensor in stage.kernels[0].op.inputs)
    rows = f", {stage.rows} row{'s' * (stage.rows > 1)} a call" if stage.rows else ""
    return f"{inputs} → {format_shape(stage.kernels[-1].op.output.shape)}{rows}"


def with_prefix(value: float, unit: str) -> str:
    """Formats an estimate with two significant digits and an SI prefix."""
    value = float(f"{value:.2g}")
    scales = ((1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "µ"), (1e-9, "n"), (1e-12, "p"))
    scale, prefix = next(((scale, prefix) for scale, prefix in scales if value >= scale), (1, ""))
    return f"{value / scale:g} {prefix}{unit}".strip()
