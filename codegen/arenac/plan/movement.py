"""What was decided about moving data, before layers are cut into calls."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from arenac.kernels import Kernel
from arenac.plan.buffers import ALIGNMENT
from arenac.plan.capture import Capture
from arenac.plan.channels import Channels
from arenac.plan.rules import WeightMode
from arenac.plan.tensors import Edges
from arenac.plan.tiling import Tiling
from arenac.plan.weights import WeightUse


@dataclass(frozen=True)
class Movement:
    """By default nothing moves."""

    channels: Channels = field(default_factory=Channels)
    line: int = ALIGNMENT
    weights: Mapping[Kernel, WeightUse] = field(default_factory=dict)
    slice_bytes: int = 0
    tilings: Mapping[Kernel, Tiling] = field(default_factory=dict)
    shows_layers: bool = False
    edges: Edges = field(default_factory=Edges)
    step_cycles: int | None = None
    """The most that one call should take."""
    capture: Capture | None = None

    def mode(self, kernel: Kernel) -> WeightMode:
        return self.weights[kernel].mode if kernel in self.weights else WeightMode.IN_PLACE
