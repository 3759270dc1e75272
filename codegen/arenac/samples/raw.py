"""The result of reading a file of samples, in any format."""

from dataclasses import dataclass
from typing import Literal

from arenac.graph import Array


@dataclass(frozen=True, eq=False)
class RawSamples:
    """The samples of one input that one file or array holds, not yet scaled."""

    origin: str
    values: Array
    kind: Literal["array", "table", "raw", "picture", "sound"]
    """A picture's values run from 0 to 255, and a sound's from -1 to 1."""
    labels: list[str] | str | None = None
    """The labels themselves, or the array that holds them, as FILE.npz:KEY."""
    notes: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    sample_rate: int | None = None
    recordings: int = 0
    """With --stream, the values are so many recordings of equal length."""
