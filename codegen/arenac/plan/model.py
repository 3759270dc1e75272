"""The plan: everything that was decided about a model on a board."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from arenac.asm import Routine
from arenac.board import Board
from arenac.graph import Model, Tensor
from arenac.kernels import Constant, Kernel
from arenac.plan.buffers import Arena, Buffer, Home, Image, Lifetime, MpuRegion
from arenac.plan.capture import Capture
from arenac.plan.price import Span, timeline
from arenac.plan.stages import Stage
from arenac.plan.steps import Action, Channel, Compute, Step, channel_of, unrolled
from arenac.plan.storage import Storage
from arenac.plan.tiling import Tiling
from arenac.plan.weights import WeightUse


@dataclass(frozen=True)
class Handoff:
    """What happens to a slot at each stage of its trip through the application."""

    channel: Channel
    acquire: tuple[Action, ...]
    """An input's runs if the CPU has written the slot since it last ran. An output's, if DMA is to read it."""
    transfer: tuple[Action, ...]
    """Runs if our driver is asked to fill or drain the slot."""
    finish: tuple[Action, ...]
    """Runs at submit or release, if `transfer` did."""
    submit: tuple[Action, ...]
    """Runs if any DMA has filled the slot."""
    capture: Capture | None = None
    """If a peripheral fills the slot, its interrupt does the transfer and the finish."""

    @property
    def stages(self) -> dict[str, tuple[Action, ...]]:
        return {"acquire": self.acquire, "transfer": self.transfer, "finish": self.finish, "submit": self.submit}


@dataclass(frozen=True)
class Port:
    """An input or an output of the model."""

    tensor: Tensor
    buffer: Buffer
    handoff: Handoff | None = None
    bands: int = 1

    @property
    def bytes(self) -> int:
        """What the application hands over at a time."""
        return self.tensor.nbytes // self.bands


@dataclass(frozen=True, eq=False)
class Plan:
    storage: Storage
    board: Board
    kernels: tuple[Kernel, ...]
    stages: tuple[Stage, ...]
    setup: tuple[Step, ...]
    """What net_init() does with buffers."""
    steps: tuple[Step, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    buffers: tuple[Buffer, ...]
    constants: Mapping[Constant, Buffer]
    lifetimes: Mapping[Buffer, Lifetime]
    """In steps, with loops unrolled."""
    homes: Mapping[Buffer, Home]
    arenas: tuple[Arena, ...]
    mpu: tuple[MpuRegion, ...]
    image: Image | None
    weight_uses: Mapping[Kernel, WeightUse]
    tilings: Mapping[Kernel, Tiling]
    code_homes: Mapping[Routine, str]
    shows_layers: bool
    has_guards: bool
    shares_io: bool
    slack: int
    """The most bytes that a better packing of the same buffers could save."""

    @property
    def model(self) -> Model:
        return self.storage.model

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        """The steps of a run, with loops unrolled."""
        return tuple(unrolled(self.steps))

    @cached_property
    def timeline(self) -> list[Span]:
        return timeline(self.actions, self.board, self._locate, self.code_homes)

    @cached_property
    def cycles(self) -> int:
        """The plan's price: an estimate of a run."""
        return round(max((span.end for span in self.timeline), default=0))

    @cached_property
    def cycles_by_kernel(self) -> Counter[Kernel]:
        """The steps between two calls count toward the later one."""
        cycles, last = Counter[Kernel](), 0
        for span in self.timeline:
            if isinstance(span.action, Compute):
                cycles[span.action.kernel] += round(span.end) - last
                last = round(span.end)
        return cycles

    def _locate(self, buffer: Buffer) -> tuple[str | None, object, int]:
        home = self.homes.get(buffer)
        return (home.zone.memory, home.zone, home.offset) if home else (self.memory_of(buffer), buffer, 0)

    def memory_of(self, buffer: Buffer) -> str | None:
        """None for the application's own."""
        if buffer in self.homes:
            return self.homes[buffer].zone.memory
        if self.image and buffer in self.image.offsets:
            return self.image.memory
        return self.board.flash if buffer.constant else None

    @property
    def has_slots(self) -> bool:
        return self.inputs[0].handoff is not None

    @property
    def capture(self) -> Capture | None:
        return self.inputs[0].handoff.capture if self.inputs[0].handoff else None

    @property
    def channels(self) -> list[Channel]:
        of_slots = [port.handoff.channel for port in (*self.inputs, *self.outputs) if port.handoff]
        return list(dict.fromkeys([*of_slots, *self.own_channels]))

    @cached_property
    def own_channels(self) -> list[Channel]:
        """Those that the set-up and the run use."""
        return list(dict.fromkeys(filter(None, map(channel_of, (*unrolled(self.setup), *self.actions)))))

    @property
    def ram(self) -> int:
        return sum(arena.size for arena in self.arenas)

    @property
    def bytes_by_memory(self) -> dict[str, int]:
        names = dict.fromkeys(arena.zone.memory for arena in self.arenas)
        return {name: sum(arena.size for arena in self.arenas if arena.zone.memory == name) for name in names}

    @property
    def constant_bytes(self) -> int:
        """In the flash that holds the code."""
        return sum(buffer.size for buffer in self.buffers if self.memory_of(buffer) == self.board.flash)
