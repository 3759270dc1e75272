"""Estimates each layer's cycles from a trace in the Unicorn emulator. single_issue.py and m7.py have the prices."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import m7
import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from single_issue import REFILL, block_cycles
from unicorn import arm_const
from unicorn.unicorn_py3.unicorn import uclib

_RETURN_ADDRESS = 0x10
_BLOCK = np.dtype([("count", "u8"), ("address", "u4"), ("size", "u4"), ("layer", "u8"), ("described", "u8")])
_LAYER_FUNCTION = re.compile(r"net_\w+?_(\d+)(?:_(\d+))?")
"""With the number of its layer, and of its part if the layer has several."""
_SLOTS, _MAX_LAYERS = 1 << 18, 4096


def can_estimate(core):
    return core in (*REFILL, "cortex-m7")


@cache
def hooks():
    with tempfile.TemporaryDirectory() as folder:
        sources, library = map(Path(__file__).with_name, ("trace.c", "m7.c")), Path(folder, "trace.so")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-fno-semantic-interposition", *sources, "-o", library], check=True
        )
        return ctypes.CDLL(str(library))


def _array(name, dtype, count):
    return np.frombuffer((ctypes.c_char * (np.dtype(dtype).itemsize * count)).in_dll(hooks(), name), dtype)


def layer_cycles(elf, board, layers, inputs, outputs):
    """`layers` are the numbers of the layers, `inputs` the bytes of each input, and `outputs` those to expect."""
    chip = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    chip.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M7)  # it has every instruction of the other two
    for memory in board.memories.values():
        chip.mem_map(memory.address, memory.size)
    with elf.open("rb") as file:
        image = ELFFile(file)
        for segment in image.iter_segments("PT_LOAD"):
            chip.mem_write(segment["p_vaddr"], segment.data())
        table = list(image.get_section_by_name(".symtab").iter_symbols())
    symbols = {symbol.name: symbol["st_value"] for symbol in table}
    functions = (_LAYER_FUNCTION.fullmatch(s.name) for s in table if s["st_info"]["type"] == "STT_FUNC")
    parts = sorted((int(match[1]), int(match[2] or 0), symbols[match[0]] & ~1) for match in functions if match)
    entries_of = {layer: [entry for number, _, entry in parts if number == layer] for layer in layers}

    def call(function, argument=0):
        chip.reg_write(arm_const.UC_ARM_REG_SP, symbols["stack_top"])
        chip.reg_write(arm_const.UC_ARM_REG_LR, _RETURN_ADDRESS | 1)
        chip.reg_write(arm_const.UC_ARM_REG_R0, argument)
        chip.emu_start(symbols[function], _RETURN_ADDRESS)
        return chip.reg_read(arm_const.UC_ARM_REG_R0)

    call("net_init")
    for index, data in enumerate(inputs):
        chip.mem_write(call("net_input", index), data)
    is_m7, flash, errors = board.core == "cortex-m7", board.memories[board.flash], []

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
    def describe(address, size):
        try:
            return ctypes.addressof(m7.describe(bytes(chip.mem_read(address, size))))
        except Exception as error:  # it cannot pass through C
            errors.append(error)

    hooks().reset(describe if is_m7 else None)
    hooks().m7_reset(flash.address, flash.size)
    entries = [entries_of[layer].pop(0) for layer in layers]
    _array("entries", "u4", _MAX_LAYERS)[: len(entries)] = entries
    for name, value in (("entry_count", len(entries)), ("lowest_entry", min(entries)), ("highest_entry", max(entries))):
        _array(name, "u4", 1)[0] = value
    for name, function in (("read_register", uclib.uc_reg_read), ("write_register", uclib.uc_reg_write)):
        _array(name, np.uintp, 1)[0] = ctypes.cast(function, ctypes.c_void_p).value
    accesses = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
    handles, everywhere = (ctypes.c_size_t(), ctypes.c_size_t()), (ctypes.c_uint64(1), ctypes.c_uint64(0))
    kinds = {unicorn.UC_HOOK_BLOCK: hooks().on_block, accesses: hooks().on_access}
    for handle, (kind, hook) in zip(handles, kinds.items(), strict=True):
        uclib.uc_hook_add(chip._uch, ctypes.byref(handle), kind, ctypes.cast(hook, ctypes.c_void_p), None, *everywhere)
    chip.ctl_flush_tb()
    call("net_run")
    hooks().finish_block(_RETURN_ADDRESS)
    for handle in handles:
        uclib.uc_hook_del(chip._uch, handle)
    if errors:
        raise errors[0]
    if any(chip.mem_read(call("net_output", index), len(data)) != data for index, data in enumerate(outputs)):
        raise SystemExit("The trace ends in other outputs than QEMU's run, so its cycles would mean nothing.")

    if is_m7:
        return _array("m7_cycles", "u8", _MAX_LAYERS)[: len(layers)].tolist()
    cycles = _array("taken", "u8", _MAX_LAYERS) * REFILL[board.core] + _array("unaligned_cycles", "u8", _MAX_LAYERS)
    blocks = _array("blocks", _BLOCK, _SLOTS)
    for count, address, size, layer, _ in blocks[blocks["count"] > 0].tolist():
        cycles[layer] += count * block_cycles(bytes(chip.mem_read(address, size)), board.core)
    return cycles[: len(layers)].tolist()
