"""How long each kind of instruction takes on each core. The scheduler and the cost model both read these tables.

The M0+ and the M4 follow their Technical Reference Manuals. Arm publishes no timings for the M7, so its table follows
the scheduling models of LLVM and GCC, and jnk0le's measurements.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class InstructionKind(Enum):
    ARITHMETIC = auto()
    WITH_SHIFT = auto()
    """Arithmetic on an operand that is shifted first."""
    PACKED = auto()
    """Extension, and arithmetic on the parts of a word."""
    BIT_FIELD = auto()
    SATURATION = auto()
    MULTIPLY = auto()
    LOAD = auto()
    NARROW_LOAD = auto()
    LOAD_MANY = auto()
    STORE = auto()
    NARROW_STORE = auto()
    STORE_MANY = auto()
    BRANCH = auto()
    FLOAT = auto()
    FLOAT_MAC = auto()
    FLOAT_LOAD = auto()
    VECTOR = auto()


@dataclass(frozen=True)
class Timing:
    cycles: int = 1
    per_register: float = 0
    """Further cycles for each register that it loads or stores."""
    latency: int = 1
    """The cycles from its issue until arithmetic can use its result."""
    latency_to_multiply: int = 1
    units: frozenset[str] = frozenset()
    """Two instructions that need the same unit do not share a cycle."""
    must_lead: bool = False
    """It can only be the first instruction of a cycle."""
    is_alone: bool = False


@dataclass(frozen=True, eq=False)
class Timings:
    kinds: Mapping[InstructionKind, Timing] = field(default_factory=dict)
    """A kind that is absent takes one cycle."""
    width: int = 1
    """The instructions that can issue in one cycle."""
    pipelines_loads: bool = False
    """A load that follows another takes one cycle."""
    taken_branch: int = 0
    loop_exit: int = 0
    """Further cycles for a branch that is taken, and for the mispredicted one that ends a loop."""
    narrow_store: int = 1
    """The cycles for which storing less than a word keeps the memory busy."""
    compiled: float = 1
    """The time that compiled C takes, against that on a Cortex-M4."""
    loop_bytes: int = 1000
    """About the longest loop that runs from flash at full speed."""

    def __getitem__(self, kind: InstructionKind) -> Timing:
        return self.kinds.get(kind, _ONE_CYCLE)


_ONE_CYCLE, _Kind = Timing(), InstructionKind
_MULTIPLE = dict.fromkeys((_Kind.LOAD_MANY, _Kind.STORE_MANY), Timing(per_register=1))
_LOADS = dict.fromkeys((_Kind.LOAD, _Kind.NARROW_LOAD), Timing(2))


def _units(names: str) -> frozenset[str]:
    return frozenset(names.split())


INSTRUCTION_COUNT = Timings()
"""For a core whose pipeline arenac does not know: each instruction counts as one cycle."""
CORTEX_M0 = Timings(_LOADS | _MULTIPLE | dict.fromkeys((_Kind.STORE, _Kind.NARROW_STORE), Timing(2)), taken_branch=1)
_FLOATS = {_Kind.FLOAT_LOAD: Timing(2), _Kind.FLOAT_MAC: Timing(3)}
CORTEX_M4 = Timings(_LOADS | _MULTIPLE | _FLOATS, pipelines_loads=True, taken_branch=2)
CORTEX_M7 = Timings(
    {
        _Kind.WITH_SHIFT: Timing(units=_units("shifter")),
        _Kind.PACKED: Timing(must_lead=True),
        _Kind.BIT_FIELD: Timing(units=_units("shifter"), must_lead=True),
        _Kind.SATURATION: Timing(latency=2, latency_to_multiply=2, units=_units("shifter"), must_lead=True),
        _Kind.MULTIPLY: Timing(latency=2, latency_to_multiply=2, units=_units("multiplier store")),
        _Kind.LOAD: Timing(latency_to_multiply=2, units=_units("load")),
        _Kind.NARROW_LOAD: Timing(latency=2, latency_to_multiply=2, units=_units("load")),
        _Kind.LOAD_MANY: Timing(0, 0.5, latency_to_multiply=2, is_alone=True),
        _Kind.FLOAT: Timing(units=_units("float")),
        _Kind.FLOAT_MAC: Timing(is_alone=True),
        _Kind.STORE: Timing(units=_units("store")),
        _Kind.NARROW_STORE: Timing(units=_units("store")),
        _Kind.STORE_MANY: Timing(0, 0.5, is_alone=True),
    },
    width=2,
    loop_exit=7,
    narrow_store=4,
    compiled=0.7,
    loop_bytes=4000,
)
