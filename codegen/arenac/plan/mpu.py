"""MPU regions, and the arenas' sizes that follow from them. But for --mpu-guard, they cover only the model's bytes.

On Armv7-M, a region is a power of two in size and aligned to it, and each eighth can be switched off. An arena is
padded to whole eighths, or where that would waste much, its end gets a second, smaller region. The linker only keeps
the arena from crossing the first region's boundary.

On Armv8-M, a region is any run of 32-byte granules, and its span is one granule. No region can outrank another, so
there is no guard, and none that only overrides the application's.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from arenac.board import Board
from arenac.board.schema import MAILBOX_BYTES
from arenac.plan.allocate import extent
from arenac.plan.buffers import Arena, Buffer, Caching, Image, MpuRegion, Zone
from arenac.plan.settings import CacheSettings
from arenac.support.errors import OptionError
from arenac.support.units import round_up

_GRANULE = 32
_SMALLEST_WITH_SUBREGIONS = 256
_WORTH_A_REGION = 1024
_SPECULATED = range(0x6000_0000, 0xA000_0000)
"""The external addresses that the default map makes Normal memory, which a Cortex-M7 may read unasked."""

Offsets = Mapping[Buffer, int]


def fixed_regions(board: Board, options: CacheSettings, cores: Collection[str], image: Image | None) -> list[MpuRegion]:
    """Those at addresses of the board, lowest priority first. They have no numbers yet."""
    if board.mpu is None and (options.mpu_guard == "on" or (options.coherency == "uncached" and board.caches_ram)):
        asked = "--mpu-guard on" if options.mpu_guard == "on" else "--coherency uncached"
        raise OptionError(f"{asked} takes an MPU, and {board.name} has none")
    if options.mpu_guard == "on" and board.cpu.armv8m:
        raise OptionError(f"--mpu-guard on takes overlapping regions, which the {board.core} forbids. Leave it out")
    regions = list(_guard(board)) if options.mpu_guard == "on" else []
    if image and image.span:  # a guard of the application's may forbid that flash
        regions.append(MpuRegion(0, "default", None, image.address, image.size, image.span, "the weights' image"))
    for name in cores if board.cache else ():
        size, span = MAILBOX_BYTES, _GRANULE if board.cpu.armv8m else MAILBOX_BYTES
        regions.append(MpuRegion(0, Caching.UNCACHED, None, board.dma[name].address, size, span, f"{name}'s mailboxes"))
    return regions


def _guard(board: Board) -> Iterator[MpuRegion]:
    """Device memory, which is never read unasked, and above it the board's memories as the default map has them."""
    purpose = "no speculative read of absent external memory"
    yield MpuRegion(0, "device", None, _SPECULATED.start, len(_SPECULATED), 1 << 32, purpose)
    for name, memory in board.memories.items():
        if memory.address in _SPECULATED:
            span = max(_SMALLEST_WITH_SUBREGIONS, 1 << (memory.address ^ (memory.end - 1)).bit_length())
            start = memory.address - memory.address % (span // 8)
            size = round_up(memory.end, span // 8) - start
            yield MpuRegion(0, "default", None, start, size, span, f"{name} is there")


def fit_region(lowest: int, size: int) -> tuple[int, int, int]:
    """The address, size and span of the Armv7-M region that holds `size` bytes from `lowest` on, and ends first."""
    fits = []
    for bits in range(max(_SMALLEST_WITH_SUBREGIONS - 1, size - 1).bit_length(), 33):
        span = 1 << bits
        start, padded = round_up(lowest, span // 8), round_up(size, span // 8)
        fits.append((round_up(start, span) if start % span + padded > span else start, padded, span))
    return min(fits, key=lambda fit: fit[0] + fit[1])


@dataclass(frozen=True)
class Protection:
    """Turns packed zones into arenas and regions."""

    board: Board
    first_number: int
    fixed: Sequence[MpuRegion]
    shared: Collection[Buffer]
    """The buffers that another bus master uses."""

    def lay_out(self, packed: Mapping[Zone, Offsets]) -> tuple[tuple[Arena, ...], tuple[MpuRegion, ...]]:
        """The arenas come in the order in which they are to be linked."""
        needs = {zone: size for zone, offsets in packed.items() if (size := self._bytes_to_cover(zone, offsets))}
        covers = _granules(needs) if self.board.cpu.armv8m else self._eighths(packed, needs)
        arenas = [self._arena(zone, offsets, covers.get(zone, [])) for zone, offsets in packed.items()]
        order = list(self.board.rams)
        arenas.sort(key=lambda a: (order.index(a.zone.memory), -(covers[a.zone][0].span if a.zone in covers else 0)))
        regions = [*self.fixed, *(region for arena in arenas for region in covers.get(arena.zone, []))]
        return tuple(arenas), tuple(replace(each, number=self.first_number + i) for i, each in enumerate(regions))

    def require_numbers(self, regions: Sequence[MpuRegion]) -> None:
        if self.board.mpu and regions and regions[-1].number >= self.board.mpu.regions:
            lowest = self.board.mpu.regions - len(regions)
            raise OptionError(
                f"--mpu-region {self.first_number}: the model needs {len(regions)} region(s), and "
                f"{self.board.name} has regions 0 to {self.board.mpu.regions - 1}. "
                + (f"Start at {lowest} or lower" if lowest >= 0 else "Pin its buffers to fewer memories")
            )

    def _eighths(self, packed: Mapping[Zone, Offsets], needs: Mapping[Zone, int]) -> dict[Zone, list[MpuRegion]]:
        covers = {zone: [_region(zone, 0, size)] for zone, size in needs.items()}
        savings = {
            zone: _end(covers[zone]) - max(extent(packed[zone]), _end(_split(zone, needs[zone]))) for zone in needs
        }
        spare = max(0, self._spare_numbers(len(covers)))
        for zone in sorted(savings, key=lambda zone: -savings[zone])[:spare]:
            if savings[zone] >= _WORTH_A_REGION:
                covers[zone] = _split(zone, needs[zone])
        return covers

    def _spare_numbers(self, needed: int) -> int:
        return self.board.mpu.regions - self.first_number - len(self.fixed) - needed if self.board.mpu else 0

    def _bytes_to_cover(self, zone: Zone, offsets: Offsets) -> int:
        """External RAM is Device memory by default. Slots stay write-back whatever the application's regions say."""
        if zone.caching != Caching.WRITE_BACK or self.board.memories[zone.memory].external:
            return extent(offsets)
        slots = {buffer: offset for buffer, offset in offsets.items() if buffer.slots > 1}
        return extent(slots) if self.board.mpu and not self.board.cpu.armv8m and zone.is_cached(self.board) else 0

    def _arena(self, zone: Zone, offsets: Offsets, regions: Sequence[MpuRegion]) -> Arena:
        alignment = max(buffer.alignment for buffer in offsets)
        if (
            self.board.cache
            and self.board.is_cached(zone.memory)
            and (regions or any(b in self.shared for b in offsets))
        ):
            alignment = self.board.cache.line
        if regions and self.board.cpu.armv8m:
            alignment = max(alignment, _GRANULE)
        return Arena(zone, round_up(max(extent(offsets), _end(regions)), alignment), alignment)


def _granules(needs: Mapping[Zone, int]) -> dict[Zone, list[MpuRegion]]:
    return {
        zone: [MpuRegion(0, zone.caching, zone, 0, round_up(size, _GRANULE), _GRANULE, f"buffers in {zone.memory}")]
        for zone, size in needs.items()
    }


def _region(zone: Zone, start: int, size: int) -> MpuRegion:
    span = max(_SMALLEST_WITH_SUBREGIONS, 1 << (size - 1).bit_length())
    purpose = f"{'more ' if start else ''}buffers in {zone.memory}"
    return MpuRegion(0, zone.caching, zone, start, round_up(size, span // 8), span, purpose)


def _split(zone: Zone, size: int) -> list[MpuRegion]:
    whole = _region(zone, 0, size)
    rest = size % whole.subregion
    return [replace(whole, size=size - rest), _region(zone, size - rest, rest)] if rest else [whole]


def _end(regions: Sequence[MpuRegion]) -> int:
    return max((region.start + region.size for region in regions), default=0)


def overflows(board: Board, arenas: Sequence[Arena], regions: Sequence[MpuRegion]) -> Iterator[tuple[str, int]]:
    """By how much each memory is too small, if the linker puts the arenas after all that is reserved."""
    heads = {region.zone: region for region in regions if region.start == 0}
    for name, memory in board.rams.items():
        address = memory.address + memory.reserved
        for arena in (arena for arena in arenas if arena.zone.memory == name):
            address = round_up(address, arena.alignment)
            if head := heads.get(arena.zone):
                address = round_up(address, head.subregion)
                address = round_up(address, head.span) if address % head.span + head.size > head.span else address
            address += arena.size
        if address > memory.end:
            yield name, address - memory.end
