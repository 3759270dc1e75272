"""All that `analyze` says about a compilation, for the text and the page alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from arenac.compilation import Compilation
from arenac.emit.names import Names
from arenac.emit.summary import Data, summary
from arenac.report.alternatives import Alternative, alternatives, trade
from arenac.report.claims import claims
from arenac.report.fit import Occupancy, fit, occupancies
from arenac.report.pace import Pace
from arenac.report.sliding import sliding_notes
from arenac.report.usage import usage


@dataclass(frozen=True)
class Analysis:
    compilation: Compilation
    taken: Mapping[str, int]
    """The bytes that the firmware's other models use in each memory."""

    @cached_property
    def names(self) -> Names:
        return Names.of(self.compilation)

    @cached_property
    def data(self) -> Data:
        """What --json prints."""
        compilation, data = self.compilation, summary(self.compilation)
        return (
            data
            | usage(self.names, compilation.as_read)
            | {
                "stream_notes": sliding_notes(compilation),
                "trade": trade(compilation),
                "fit": fit(data, compilation.plan.board, self.taken),
                "hardware": claims(compilation, data),
            }
        )

    @cached_property
    def pace(self) -> Pace:
        return Pace.of(self.data)

    @cached_property
    def occupancies(self) -> list[Occupancy]:
        return occupancies(self.data, self.compilation.plan.board)

    @cached_property
    def alternatives(self) -> list[Alternative]:
        return alternatives(self.compilation, self.data["trade"])
