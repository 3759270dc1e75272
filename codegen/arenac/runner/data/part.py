"""What the reader of each format returns."""

from dataclasses import dataclass, field
from enum import Enum, auto

from arenac.graph import Array
from arenac.runner.data.stored import StoredArray


class Numbers(Enum):
    """What a format says about the meaning of its numbers."""

    TYPED = auto()
    """An array, whose integers are quantised values and whose floats are real ones."""
    TEXT = auto()
    BYTES = auto()
    """The input's own bytes."""
    PIXELS = auto()
    """From 0 to 255."""
    SOUND = auto()
    """From -1 to 1."""


@dataclass(frozen=True, eq=False)
class Part:
    """One or more whole samples of one input."""

    origin: str
    values: Array
    numbers: Numbers
    labels: list[str] | StoredArray | None = None
    notes: list[str] = field(default_factory=list)
    headings: tuple[str, ...] = ()
    """Of a table's columns of values."""
