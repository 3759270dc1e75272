"""The list of boards, and the details of one, as text for a terminal."""

from arenac.board import Board
from arenac.report.text import columns
from arenac.support.schema import given
from arenac.support.text import printable


def board_list(boards: list[Board]) -> str:
    def kibibytes(board: Board, external: bool, kind: str) -> int:
        return (
            sum(each.size for each in board.memories.values() if (each.external, each.kind) == (external, kind)) >> 10
        )

    rows: list[list[str | int]] = [
        [
            *(board.name, board.core.removeprefix("cortex-"), kibibytes(board, False, "ram")),
            board.memories[board.flash].size >> 10,
            ", ".join(f"{_size(each.size)} {name}" for name, each in board.memories.items() if each.external),
            ", ".join(_supported(board)),
            ", ".join(_lacking(board)),
        ]
        for board in boards
    ]
    heading = ("board", "core", "RAM KiB", "flash KiB", "external", "supports", "lacks")
    footer = "STM32 part numbers work too, such as STM32F405RGT6. 'arenac boards NAME' says more."
    return "\n".join([*columns(heading, rows), "", footer])


def _size(size: int) -> str:
    return f"{size / 2**20:g}M"


def _supported(board: Board) -> list[str]:
    features = {
        "DMA": any(not each.is_core for each in board.dma.values()),
        "2 cores": board.second_core,
        "cache": board.cache,
        "MPU": board.mpu,
        "QEMU": board.qemu,
        "Renode": board.renode,
    }
    return [name for name, present in features.items() if present]


def _lacking(board: Board) -> dict[str, str]:
    """What arenac does not support on the board: an explanation for each short label."""
    lacks = {}
    if board.unused.dma and not board.dma:
        lacks["DMA driver"] = (
            f"there is no driver for its {board.unused.dma}, so the CPU fills inputs and reads weights"
        )
    if board.unused.npu:
        lacks["NPU"] = f"its {board.unused.npu} NPU is not used: every layer runs on the CPU"
    if board.cpu.is_arm and not (board.qemu or board.renode):
        lacks["emulator"] = "no emulator is set, so verify runs on the PC"
    return lacks


def board_details(board: Board) -> str:
    traits = [
        board.core,
        f"{board.clock / 1e6:g} MHz" if board.clock else "",
        f"{board.cache.size >> 10} KiB data cache" if board.cache else "no data cache",
        f"{board.mpu.regions} Armv{8 if board.cpu.armv8m else 7}-M MPU regions" if board.mpu else "",
        f"runs on QEMU's {board.qemu.machine}" if board.qemu else "",
        "runs on Renode" if board.renode else "",
    ]
    rows: list[list[str | int]] = [
        [
            *(name, memory.kind, f"{memory.address:#010x}", memory.size, memory.reserved, f"{memory.speed:g}"),
            "yes" if board.is_cached(name) else "no",
            memory.linker_region or "",
            " ".join(controller for controller, each in board.dma.items() if name in each.reaches),
        ]
        for name, memory in board.memories.items()
    ]
    heading = ("memory", "kind", "address", "size", "reserved", "speed", "cached", "linker region", "reached by")
    lines = [printable(f"{board.name}: {board.description}", 200), ", ".join(filter(None, traits)), ""]
    lines += columns(heading, rows)
    for direction, option in (("input", "--input-source"), ("output", "--output-sink")):
        partners = [name for name, peripheral in board.peripherals.items() if peripheral.direction == direction]
        if partners or board.second_core:
            lines += ["", f"{option}: {', '.join(filter(None, [*partners, board.second_core]))}"]
    if board.has_dma_on_request:
        lines += ["", "DMA is used only with one of those options, --io slots, --weights stream or a named channel."]
    if lacks := _lacking(board):
        lines += ["", "lacks:", *(printable(f"  {sentence}", 200) for sentence in lacks.values())]
    if defaults := given(board.defaults):
        lines += ["", printable("defaults: " + ", ".join(f"{k} {v}" for k, v in defaults.items()), 400)]
    return "\n".join(lines)
