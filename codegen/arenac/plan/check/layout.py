"""The rules that hold or fail whatever the order of the steps: bounds, alignment and the MPU."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from arenac.board.schema import MAILBOX_BYTES
from arenac.plan.buffers import Buffer, Caching, Home, MpuRegion
from arenac.plan.model import Plan


def layout_problems(plan: Plan) -> Iterator[str]:
    yield from _arena_problems(plan)
    yield from _image_problems(plan)
    yield from _region_problems(plan)


def _arena_problems(plan: Plan) -> Iterator[str]:
    arenas = {arena.zone: arena for arena in plan.arenas}
    for name in dict.fromkeys(zone.memory for zone in arenas):
        size = sum(arena.size for zone, arena in arenas.items() if zone.memory == name)
        if name not in plan.board.rams or size > plan.board.memories[name].available:
            yield f"the arena of {size} bytes does not fit in {name}"
    for buffer, home in plan.homes.items():
        arena = arenas[home.zone]
        if home.offset < 0 or home.offset + buffer.total_size > arena.size:
            yield f"{buffer.name} lies outside the arena in {home.zone.memory}"
        if buffer.alignment % 16 or any(n % buffer.alignment for n in (home.offset, buffer.size, arena.alignment)):
            yield f"{buffer.name} is not aligned to {max(16, buffer.alignment)} bytes"
        if _needs_region(plan, buffer, home) and _covered(plan, home) < home.offset + buffer.total_size:
            yield f"no MPU region covers {buffer.name} as {home.zone.caching.value}"


def _needs_region(plan: Plan, buffer: Buffer, home: Home) -> bool:
    if home.zone.caching != Caching.WRITE_BACK or plan.board.memories[home.zone.memory].external:
        return True
    can_override = plan.board.mpu is not None and not plan.board.cpu.armv8m
    return buffer.slots > 1 and can_override and plan.board.is_cached(home.zone.memory)


def _covered(plan: Plan, home: Home) -> int:
    """How far from the arena's start its regions reach without a gap."""
    end = 0
    for region in sorted(plan.mpu, key=lambda region: region.start):
        if (region.zone, region.access, region.start) == (home.zone, home.zone.caching, end):
            end += region.size
    return end


def _image_problems(plan: Plan) -> Iterator[str]:
    if image := plan.image:
        memory = plan.board.memories[image.memory]
        if not memory.address + memory.reserved <= image.address <= memory.end - image.size:
            yield f"the image of the weights does not fit in {image.memory}"
        spans = sorted((offset, offset + buffer.size) for buffer, offset in image.offsets.items())
        for (_, end), (start, _) in pairwise([(0, 8), *spans, (image.size, image.size)]):
            if start < end or (image.address + start) % 16:
                yield "weights overlap in their image, or are not aligned to 16 bytes"
        if not plan.board.cpu.armv8m and (image.address, image.size) not in _fixed_extents(plan):
            yield "no MPU region covers the image of the weights"


def _fixed_extents(plan: Plan) -> list[tuple[int, int]]:
    return [(region.start, region.size) for region in plan.mpu if region.zone is None]


def _is_the_models(plan: Plan, region: MpuRegion) -> bool:
    """Whether a region at a fixed address covers only the image or mailboxes, or belongs to a guard."""
    owned = [(plan.image.address, plan.image.size)] if plan.image else []
    owned += [(master.address, MAILBOX_BYTES) for master in plan.board.dma.values() if master.is_core]
    is_guarded = any(each.access == "device" and _holds(each, region.start, region.size) for each in plan.mpu)
    return (region.start, region.size) in owned or (is_guarded and region.access in ("device", "default"))


def _holds(region: MpuRegion, address: int, size: int) -> bool:
    return region.zone is None and region.start <= address and address + size <= region.start + region.size


def _region_problems(plan: Plan) -> Iterator[str]:
    sizes = {arena.zone: arena.size for arena in plan.arenas}
    heads = {region.zone: region for region in plan.mpu if region.start == 0}
    for region in plan.mpu:
        head = heads.get(region.zone) if region.zone and region.start else None
        is_legal = _is_in_granules(plan, region) if plan.board.cpu.armv8m else _is_in_eighths(region, head)
        fits_its_arena = region.zone is None or region.start + region.size <= sizes[region.zone]
        if not is_legal or not fits_its_arena:
            yield f"MPU region {region.number} cannot cover exactly {region.size} bytes"
        if not plan.board.mpu or not 0 <= region.number < plan.board.mpu.regions:
            yield f"the board has no MPU region {region.number}"
        if region.access == "device":
            yield from _guard_problems(plan, region)
    if len({region.number for region in plan.mpu}) < len(plan.mpu):
        yield "two MPU regions have one number"
    if plan.board.cpu.armv8m:
        yield from _overlap_problems(plan)
    for region in plan.mpu:
        if region.zone is None and not _is_the_models(plan, region):
            yield f"MPU region {region.number} covers bytes that the model does not use"


def _overlap_problems(plan: Plan) -> Iterator[str]:
    def extent(region: MpuRegion, other: MpuRegion) -> tuple[int, int]:
        """Seen from outside, an arena may lie anywhere in its memory."""
        if region.zone and not other.zone:
            memory = plan.board.memories[region.zone.memory]
            return memory.address, memory.end
        return region.start, region.start + region.size

    for one, other in combinations(plan.mpu, 2):
        (start, end), (other_start, other_end) = extent(one, other), extent(other, one)
        are_in_different_arenas = one.zone and other.zone and one.zone != other.zone
        if not are_in_different_arenas and start < other_end and other_start < end:
            yield f"MPU regions {one.number} and {other.number} overlap, which Armv8-M forbids"


def _guard_problems(plan: Plan, guard: MpuRegion) -> Iterator[str]:
    if any(region.number < guard.number for region in plan.mpu):
        yield f"the guard, MPU region {guard.number}, outranks another of the model's regions"
    for name, memory in plan.board.memories.items():
        is_guarded = guard.start < memory.end and memory.address < guard.start + guard.size
        if is_guarded and not any(r.access == "default" and _holds(r, memory.address, memory.size) for r in plan.mpu):
            yield f"the guard makes {name} Device memory, and no MPU region restores it"


def _is_in_granules(plan: Plan, region: MpuRegion) -> bool:
    alignments = [arena.alignment for arena in plan.arenas if arena.zone == region.zone]
    is_aligned = not any(n % 32 for n in (region.start, region.size, *alignments))
    return is_aligned and region.size > 0 and isinstance(region.access, Caching)


def _is_in_eighths(region: MpuRegion, head: MpuRegion | None) -> bool:
    if region.span & (region.span - 1) or region.span < 256 or (head and region.span > head.subregion):
        return False
    in_whole_eighths = region.start % region.subregion == region.size % region.subregion == 0
    return in_whole_eighths and region.start % region.span + region.size <= region.span
