"""The result of compiling one model, which all that follows works from."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from arenac.graph import Model
from arenac.graph.camera import Picture
from arenac.graph.history import InputHistory
from arenac.graph.movement import Crop
from arenac.graph.recurrent import Recurrent
from arenac.kernels.cmsis_nn.library import Library
from arenac.options import Options
from arenac.passes.sliding.rows import Rows
from arenac.plan import Plan
from arenac.plan.budget import Budget
from arenac.plan.buffers import Zone
from arenac.plan.search import Search


@dataclass(frozen=True)
class SharedArena:
    """A work arena of several models, as large as the largest of them needs."""

    size: int
    owner: str
    """The model whose files define it."""


@dataclass(frozen=True, eq=False)
class Compilation:
    """All that the emitters work from."""

    as_read: Model
    """Golden outputs come from this, so that they test the simplifications too."""
    plan: Plan
    options: Options
    library: Library | None
    estimated_flash: int
    model_hash: int = 0
    """The first 64 bits of the SHA-256 of the model file."""
    budget: Budget | None = None
    shared_arenas: Mapping[Zone, SharedArena] = field(default_factory=dict)
    search: Search | None = None
    """It can tell what other plans would take."""
    sliding: Rows | None = None
    """With --stream, the rows that each layer computes in a run."""

    @property
    def variant(self) -> str:
        """A hash of the choices that give the same file and the same shapes other outputs. Empty if there are none."""
        nodes = self.as_read.nodes
        choices = [
            *((op.top, op.left) for op in nodes if isinstance(op, Crop) and (op.top or op.left)),
            *((op.frame.format.name, op.frame.window, op.table.tobytes()) for op in nodes if isinstance(op, Picture)),
            *(op.index for op in nodes if isinstance(op, Recurrent) and op.restarts),
            *(tensor.name for tensor in self.as_read.outputs if self.options.signature or self.options.cut_at),
            *(op.model_axis for op in nodes if isinstance(op, InputHistory) and op.model_axis != op.axis),
            *["bare"] * self.options.bare_io,
        ]
        return f"{zlib.crc32(repr(choices).encode()):08X}" if choices else ""

    @property
    def profiles(self) -> bool:
        return self.options.profile or self.options.monitor
