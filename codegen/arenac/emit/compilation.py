from collections.abc import Mapping
from dataclasses import dataclass, field

from arenac.budget import Budget
from arenac.kernels.cmsis_nn.library import Library
from arenac.ops import Model
from arenac.options import Options
from arenac.plan import Plan
from arenac.plan.buffers import Zone
from arenac.search import Search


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

    @property
    def profiles(self) -> bool:
        return self.options.profile or self.options.monitor
