"""Words a plan's cycles, so that each time is rounded in the same way wherever it appears."""

import math
from dataclasses import dataclass

from arenac.emit.summary import Data

_DIGITS = 3


@dataclass(frozen=True)
class Pace:
    total: int
    """The cycles of a run."""
    hertz: int | None

    @classmethod
    def of(cls, data: Data) -> "Pace":
        return cls(data["estimated_cycles"], data["clock_hertz"])

    def time(self, cycles: float) -> str:
        """In milliseconds, or in cycles on a board with no clock."""
        if not self.hertz:
            return f"{round(cycles):,} cycles"
        milliseconds = 1000 * cycles / self.hertz
        decimals = max(0, _DIGITS - 1 - math.floor(math.log10(milliseconds))) if milliseconds else 0
        return f"{milliseconds:,.{decimals}f} ms"

    def share(self, cycles: float) -> str:
        return f"{cycles / max(1, self.total):.1%}"

    def change(self, cycles: int) -> str:
        """Another plan's time against this one's."""
        more = cycles - self.total
        return f"{'-' if more < 0 else '+'}{self.time(abs(more))} ({more / max(1, self.total):+.2%})"

    @property
    def basis(self) -> str:
        if not self.hertz:
            return "by estimate; the board gives no clock"
        return f"by estimate: {self.total:,} cycles at {self.hertz / 1e6:g} MHz"
