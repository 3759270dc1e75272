"""What an instruction set is asked to write routines for, and what it answers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from arenac.asm import InstructionSet, Routine
from arenac.board.timings import Timings
from arenac.kernels.native.packing import Filters, Packing, Scaling

COPY_PARAMETERS = "int8_t *band, const int8_t *source, int32_t count, const arenac_band_layout *layout"
CONVERT_PARAMETERS = "void *converted, const int8_t *windows, int32_t pixels"
_BLOCKS = "const uint32_t *weights, int8_t *output, int32_t channels"
MULTIPLY_PARAMETERS = f"const void *windows, {_BLOCKS}, int32_t pixels, const arenac_conv_layer *layer"
FILTER_PARAMETERS = f"const arenac_tap *taps, {_BLOCKS}, int32_t offset, const arenac_depthwise_layer *layer"
SLIDE_PARAMETERS = "const int8_t *band, const uint32_t *weights, int8_t *output, const arenac_sliding_layer *layer"
ADD_PARAMETERS = (
    "const int8_t *first, const int8_t *second, int8_t *output, int32_t count, const int32_t *tables, "
    "const arenac_add_layer *layer"
)
POOL_PARAMETERS = "const int8_t *corner, int8_t *output, int32_t channels, const arenac_pool_run *run"


@dataclass(frozen=True)
class Style:
    """The core that routines are written for, and how much code they may spend."""

    isa: InstructionSet
    timings: Timings
    loop_bytes: int
    """About how long an inner loop's code may be."""
    spends: bool = False
    """Flash and scratch are given for any gain in speed."""

    def routine(self, parameters: str, summary: str, write: Callable[..., None], *arguments: Hashable) -> Routine:
        return Routine(parameters, summary, self.isa, self.timings, write, arguments)


@dataclass(frozen=True)
class CopyJob:
    """Copies pixels of `size` bytes. The routine's loop is called `pixels`."""

    size: int
    source_step: int
    band_step: int
    is_aligned: bool


@dataclass(frozen=True, eq=False)
class MultiplyJob:
    """Multiplies windows of `depth` inputs by the filters of a convolution or a dense layer."""

    filters: Filters
    depth: int
    step: int
    """The bytes from one window to the next."""
    chunk: int
    """The pixels of one call."""
    output_stride: int

    @property
    def scaling(self) -> Scaling:
        return self.filters.scaling

    @property
    def channels(self) -> int:
        return len(self.filters.weights)


@dataclass(frozen=True, eq=False)
class FilterJob:
    """Computes one pixel of a depthwise layer."""

    filters: Filters
    taps: int
    input_channels: int
    multiplier: int
    is_aligned: bool


@dataclass(frozen=True)
class Multiplication:
    """One way to do a MultiplyJob."""

    packing: Packing
    pixel_cycles: float
    """For all channels of a pixel that is taken alone."""
    tiled_cycles: float = 0
    """The same for one in a tile, with its share of the conversion."""
    tile: int = 0
    """A power of two. Of a chunk that is not whole, tiles take a multiple of it. 0 if there are no tiles."""
    converted_bytes: int = 0
    overread: int = 0
    routines: Mapping[str, Routine] = field(default_factory=dict)
    sweeps_once: bool = False
    """Each block of weights serves the whole chunk before the next is read, rather than one tile."""


@dataclass(frozen=True)
class Filtering:
    """One way to do a FilterJob."""

    packing: Packing
    pixel_cycles: float
    overread: int = 0
    routines: Mapping[str, Routine] = field(default_factory=dict)


@dataclass(frozen=True)
class PoolJob:
    """Pools a run of pixels. The routine's loops are called `pixels`, `groups`, `rows` and `columns`."""

    is_average: bool
    pixel_stride: int
    row_stride: int
    window_step: int
    output_stride: int
    low: int
    high: int

    @property
    def purpose(self) -> str:
        return "The means of windows" if self.is_average else "The largest values of windows"


@dataclass(frozen=True)
class PoolRoutine:
    routine: Routine
    lanes: int
    """The channels of a group. It may read past the last one, up to a whole group."""


def unrolling(steps: int, most: int) -> tuple[int, int, int]:
    """The steps before a loop, those in its body, and its rounds: as little code outside it as `most` allows."""
    most = max(1, most)
    if steps <= most + most // 4:
        return steps, 0, 0
    body = min(range(max(1, most * 2 // 3), most + 1), key=lambda size: (steps % size, -size))
    return steps % body, body, steps // body
