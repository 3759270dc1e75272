"""Counts the instructions of an STM32H743 firmware, by function, in the Unicorn emulator."""

from bisect import bisect_right
from collections import Counter

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const

_PAGE = 0x10000
_REGISTERS = {0x40020000: _PAGE, 0x58020000: _PAGE, 0xE0000000: 0xE000}
"""DMA, clocks and the core's debug units. As plain memory, they accept every write."""
_SYSTEM_CONTROL = 0xE000E000
_MPU_TYPE, _MPU_NUMBER, _OF_A_REGION = 0xD90, 0xD98, (0xD9C, 0xDA0)


def _map_system_control(chip, regions):
    """Plain memory too, but that each MPU region has registers of its own."""
    values = Counter({_MPU_TYPE: regions << 8})

    def key(offset):
        return (offset, values[_MPU_NUMBER]) if offset in _OF_A_REGION else offset

    def write(_chip, offset, _size, value, _data):
        values[key(offset)] = value

    chip.mmio_map(_SYSTEM_CONTROL, 0x1000, lambda _chip, offset, _size, _data: values[key(offset)], None, write, None)


def _thumb_instructions(code):
    count = position = 0
    while position < len(code):
        position += 4 if code[position + 1] >= 0xE8 else 2
        count += 1
    return count


def count_instructions(elf, board, first, last):
    """From the call of the function `first` to that of `last`."""
    chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    chip.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M7)
    for address, size in ({m.address: m.size for m in board.memories.values()} | _REGISTERS).items():
        chip.mem_map(address, size)
    _map_system_control(chip, board.mpu.regions)
    with elf.open("rb") as file:
        image = ELFFile(file)
        for segment in image.iter_segments("PT_LOAD"):
            chip.mem_write(segment["p_paddr"], segment.data())
        symbols = list(image.get_section_by_name(".symtab").iter_symbols())
    address_of = {symbol.name: symbol["st_value"] for symbol in symbols}
    functions = sorted((s["st_value"] & ~1, s.name) for s in symbols if s["st_info"]["type"] == "STT_FUNC")

    chip.reg_write(arm_const.UC_ARM_REG_SP, address_of["stack_top"])
    chip.emu_start(address_of["on_reset"], address_of[first] & ~1)
    blocks = Counter()
    chip.hook_add(unicorn.UC_HOOK_BLOCK, lambda _chip, address, size, _data: blocks.update([(address, size)]))
    chip.ctl_flush_tb()
    chip.emu_start(address_of[first], address_of[last] & ~1)

    counts = Counter()
    for (address, size), times in blocks.items():
        _, name = functions[bisect_right(functions, (address, "~")) - 1]
        counts[name] += times * _thumb_instructions(chip.mem_read(address, size))
    return counts
