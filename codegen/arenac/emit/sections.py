"""Template values for arenas and linker sections."""

from arenac.board import Board
from arenac.emit.names import Names
from arenac.emit.rendering import Fields
from arenac.plan.buffers import ALIGNMENT, Arena, MpuRegion
from arenac.plan.settings import ArenaSettings
from arenac.support.errors import BoardError

_LEAST_TEST_STACK_BYTES, _TEST_STACK_BYTES = 1536, 4096


def sections_context(names: Names, options: ArenaSettings) -> Fields:
    plan, board = names.plan, names.plan.board
    regions = {name: memory.linker_region or name.upper() + "_MEMORY" for name, memory in board.memories.items()}
    heads = {region.zone: region for region in plan.mpu if region.start == 0}
    arenas = [_arena(names, arena, heads.get(arena.zone), options) for arena in plan.arenas]
    own = [arena for arena, fields in zip(plan.arenas, arenas, strict=True) if not fields["is_borrowed"]]
    sections = [_arena_section(names, arena, heads.get(arena.zone)) for arena in own]
    if plan.constant_bytes:
        sections.append(_section(names, names.weights, "Weights and tables", board.flash, plan.constant_bytes))
    for memory in dict.fromkeys(plan.code_homes.values()):
        purpose = f"Inner loops, which {names.model}_init() copies to {memory}"
        sections.append(
            _section(names, names.code(memory), purpose, memory, None) | {"load_region": regions[board.flash]}
        )
    _require_distinct_symbols(board, arenas, sections)
    return {
        "image_section": names.section(names.image),
        "arenas": arenas,
        "work_arenas": [arena for arena in arenas if arena["is_work"]],
        "borrowed_arenas": [arena | {"region": regions[arena["memory"]]} for arena in arenas if arena["is_borrowed"]],
        "sections": sections,
        "code_sections": [section for section in sections if section["load_region"]],
        "linker_marker": f"{names.model}_ld_must_be_included_in_the_linker_script_so_run_arenac_generate_again",
        # The linker says which section refers to an undefined symbol, so this name ends up in its message.
        "marker_section": ".rodata.missing_section" + "".join(str(each["name"]) for each in sections[:1]),
        "linker_memories": {regions[name]: memory for name, memory in board.memories.items()},
        "code_region": regions[board.flash],
        "data_region": regions[board.main_ram],
        "boot_address": _boot_address(board),
        "test_stack_bytes": min(_TEST_STACK_BYTES, max(_LEAST_TEST_STACK_BYTES, board.rams[board.main_ram].size // 8)),
    }


def _require_distinct_symbols(board: Board, arenas: list[Fields], sections: list[Fields]) -> None:
    """Refuses clashing symbols, since one in a linker script silently overrides a C array of that name."""
    symbols = [arena["symbol"] for arena in arenas]
    symbols += [f"{each['symbol']}_{end}" for each in sections for end in ("start", "end", "load", "checked")]
    for symbol in symbols:
        if symbols.count(symbol) > 1:
            raise BoardError(f"two memories of {board.name!r} would both need the symbol {symbol}. Rename one")


def _boot_address(board: Board) -> int | None:
    """Where the vector table must be, if not at the start of flash."""
    if board.qemu and board.qemu.boot_address != board.memories[board.flash].address:
        return board.qemu.boot_address
    return None


def _arena(names: Names, arena: Arena, region: MpuRegion | None, options: ArenaSettings) -> Fields:
    symbol, shared = names.arena(arena.zone), names.shared.get(arena.zone)
    is_callers = arena.zone.is_work and options.arena == "caller"
    position = [each.zone for each in names.plan.arenas if each.zone.is_work or each is arena].index(arena.zone)
    return {
        "memory": arena.zone.memory,
        "symbol": symbol,
        "macro": names.base_macro(arena.zone),
        "base": f"{names.model}_work_arenas[{position}]" if is_callers else symbol,
        "size_macro": f"{names.model}_arena_{arena.zone.name}_bytes".upper(),
        "size": names.arena_bytes(arena),
        "is_work": arena.zone.is_work,
        "is_callers": is_callers,
        "is_borrowed": is_callers or (shared is not None and shared.owner != names.model),
        "alignment": arena.alignment,
        "span": region.span if region else 32,
        "section": names.section(symbol),
        # The hardware model maps only these. The rest are CPU-only, and need not be whole cache lines.
        "is_modelled": not arena.zone.is_work
        and (arena.alignment >= 32 or not names.plan.board.is_cached(arena.zone.memory)),
    }


def _section(names: Names, symbol: str, purpose: str, memory: str, size: int | None) -> Fields:
    return {
        "symbol": symbol,
        "name": names.section(symbol),
        "purpose": purpose,
        "memory_name": memory,
        "memory": names.plan.board.memories[memory],
        "size": size,
        "alignment": ALIGNMENT,
        "end_alignment": ALIGNMENT,
        "noload": False,
        "load_region": None,
        "region": None,
        "lowest": None,
    }


def _arena_section(names: Names, arena: Arena, region: MpuRegion | None) -> Fields:
    memory = names.plan.board.memories[arena.zone.memory]
    purpose = f"The arena in {arena.zone.name}: neither loaded nor zeroed"
    return _section(names, names.arena(arena.zone), purpose, arena.zone.memory, names.arena_bytes(arena)) | {
        "alignment": max(arena.alignment, region.subregion if region else 0),
        "end_alignment": arena.alignment,
        "noload": True,
        "region": None if names.plan.board.cpu.armv8m else region,
        "lowest": memory.lowest,
    }
