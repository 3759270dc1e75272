"""Buffers, and where they end up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from arenac.board import Board
from arenac.graph import Array, State, Tensor
from arenac.kernels import Constant

ALIGNMENT = 16
GUARD_BYTES = ALIGNMENT


class Caching(str, Enum):
    WRITE_BACK = "write-back"
    WRITE_THROUGH = "write-through"
    UNCACHED = "uncached"


class Role(str, Enum):
    INPUT = "input"
    OUTPUT = "output"
    ACTIVATION = "activation"
    SCRATCH = "scratch"
    WEIGHT = "weight"
    STATE = "state"
    TILE = "tile"
    """Some rows of a tensor that lives in external RAM."""
    SLICE = "slice"
    """Some of a layer's weights, on their way through RAM."""
    EXTERNAL = "external"
    """The application's own buffer at the far end of a slot's transfer."""


@dataclass(frozen=True, eq=False)
class Buffer:
    name: str
    role: Role
    size: int
    """Of one slot, padded to the alignment."""
    alignment: int = ALIGNMENT
    slots: int = 1
    tensors: tuple[Tensor, ...] = ()
    """What it holds in turn: reshapes and layers that work in place share their input's buffer."""
    constant: Constant | None = None
    owners: tuple[int, ...] = ()
    """The number of the input or output that it is, or those of the layers that it serves."""
    halves: int = 1
    """2 for a ping-pong buffer."""
    is_kept: bool = False
    """An input that must outlive the run."""
    state: State | None = None
    is_partial: bool = False
    """It holds only some rows of its tensor at a time."""

    @property
    def is_permanent(self) -> bool:
        """The application has the other slot throughout, and weights are copied only once."""
        takes_bands = self.role == Role.INPUT and self.is_partial
        return self.slots > 1 or self.role in (Role.WEIGHT, Role.STATE) or self.is_kept or takes_bands

    @property
    def total_size(self) -> int:
        return self.size * self.slots

    @property
    def needs_arena(self) -> bool:
        return self.constant is None and self.role != Role.EXTERNAL


@dataclass(frozen=True)
class Address:
    """In a buffer with slots, the offset is within the slot that is in use."""

    buffer: Buffer
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Lifetime:
    """Step numbers, both included. -1 is before the run, and the number of steps is after it."""

    first: int
    last: int
    bounds: Array | None = None
    """For each of these steps, the start and the end of the bytes that are in use. None if all are, throughout.
    Where none is, the start lies far above the end."""


@dataclass(frozen=True)
class Zone:
    """A memory, cached in one way. Each zone has one arena."""

    memory: str
    caching: Caching = Caching.WRITE_BACK
    """It stays at its default in a memory that no cache holds."""
    is_work: bool = False
    """Only the CPU uses it, and only during a run, so it can be lent."""

    @property
    def name(self) -> str:
        if self.is_work:
            return f"{self.memory}_work"
        return self.memory if self.caching == Caching.WRITE_BACK else f"{self.memory}_{self.caching.name.lower()}"

    def is_cached(self, board: Board) -> bool:
        return board.is_cached(self.memory) and self.caching != Caching.UNCACHED


@dataclass(frozen=True)
class Home:
    zone: Zone
    offset: int
    """From the symbol of the zone's arena. The linker chooses the address."""


@dataclass(frozen=True)
class Arena:
    zone: Zone
    size: int
    alignment: int


@dataclass(frozen=True)
class MpuRegion:
    """Covers `size` bytes in whole eighths of a naturally aligned `span`."""

    number: int
    access: Caching | Literal["default", "device"]
    """`default` is what the default map gives external memory, so code may run from it."""
    zone: Zone | None
    start: int
    """An offset in the zone's arena, or without a zone an address."""
    size: int
    span: int
    purpose: str

    @property
    def subregion(self) -> int:
        return self.span // 8


@dataclass(frozen=True, eq=False)
class Image:
    """The weights in external flash, after a header with their checksum. It is padded to fill its MPU region."""

    memory: str
    address: int
    size: int
    offsets: Mapping[Buffer, int]
    span: int | None
    """Of its MPU region, if it has one."""


class NoRoomError(Exception):
    def __init__(self, buffer: Buffer, memories: Sequence[str]) -> None:
        super().__init__(buffer.name)
        self.buffer, self.memories = buffer, memories
