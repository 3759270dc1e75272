"""Describes Thumb instructions to m7.c: the units that they take, and when they need operands and give results.

Arm publishes no timings for the Cortex-M7. The figures are from the scheduling models of LLVM, GCC and SLOTHY, and
from jnk0le's measurements.
"""

import ctypes
import re
from enum import IntFlag
from functools import cache
from itertools import chain

import capstone
from capstone.arm_const import ARM_CC_AL, ARM_CC_INVALID

Trait = IntFlag(
    "Trait",
    "BANK_0 BANK_1 MULTIPLIER STORE_PORT SHIFTER FPU BRANCH "
    "LEADS ALONE LOADS STORES ADDS SHIFTS FLOAT_MAC FLOAT_ADD FLOAT_MOVE",
)
_FLAGS, _FLOAT_FLAGS, _S0, _INTO_MULTIPLIER = 16, 17, 32, 64
_NAMED = {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": 13, "lr": 14, "pc": 15}
_STAGES = {"a": (0, 0), "e": (0, 1), "f": (_INTO_MULTIPLIER, 1), "m": (_INTO_MULTIPLIER, 2), "s": (0, 3)}
"""By letter, the path and stage of an operand: address or shifter, execution, factor, a MAC's sum, stored value."""
_PACKED, _MAC = Trait.LEADS, Trait.MULTIPLIER | Trait.STORE_PORT
_RULES = (
    # name, traits, a letter for each operand (w: written; upper case: read and written), delay, cycles
    (r"it|nop|hint", 0, "", 0, 1),
    (r"bl?x?|cbn?z", Trait.BRANCH, "e", 0, 1),
    (r"tb[bh]", Trait.ALONE, "aa", 0, 2),
    (r"cmp|cmn|tst|teq", 0, "ee", 2, 1),
    (r"[su]mull", _MAC, "wwff", 3, 1),
    (r"[su]ml[as]l.*|umaal", _MAC, "MMff", 3, 1),
    (r"mul|ml[as]|sm.*", _MAC, "wffm", 3, 1),
    (r"[su]div", Trait.ALONE, "wff", 2, 7),
    (r"[su]sat.*|qd.*", _PACKED | Trait.SHIFTER, "waa", 3, 1),
    (r"u?q.*|usad.*", _PACKED, "weee", 3, 1),
    (r"[su]bfx|rev.*|rbit|pkhtb", _PACKED | Trait.SHIFTER, "waa", 2, 1),
    (r"pkhbt|[su]xta.*", _PACKED | Trait.SHIFTER, "wfa", 2, 1),
    (r"bf[ic]", _PACKED | Trait.SHIFTER, "Fa", 2, 1),
    (r"[su]xt.*|[su]h?(add8|add16|sub8|sub16|asx|sax)|sel|clz", _PACKED, "wee", 2, 1),
    (r"ls[lr]|asr|ror", Trait.SHIFTS, "wee", 2, 1),
    (r"movt", Trait.ADDS, "E", 2, 1),
    (r"(add|sub|mov)[sw]?|adr", Trait.ADDS, "wee", 2, 1),
    (r"vmrs|vmsr", Trait.ALONE, "w", 2, 1),
    (r"vmov", Trait.FLOAT_MOVE, "we", 4, 1),
    (r"vcmpe?", Trait.FPU, "ee", 2, 1),
    (r"vfn?m[as]", Trait.FPU | Trait.FLOAT_MAC, "Mee", 6, 1),
    (r"vn?ml[as]", Trait.FPU | Trait.FLOAT_MAC, "Mee", 7, 1),
    (r"vadd|vsub", Trait.FPU | Trait.FLOAT_ADD, "wee", 4, 1),
    (r"vdiv", Trait.FPU, "wee", 4, 16),
    (r"vsqrt", Trait.FPU, "we", 4, 14),
    (r"vsel.*", Trait.FPU | Trait.LEADS, "wee", 4, 1),
    (r"v.*", Trait.FPU, "wee", 4, 1),
    (r".*", 0, "wee", 2, 1),
)
_ALIASES = {"fconsts": "vmov", "fconstd": "vmov", "fmstat": "vmrs"}
_DOUBLE_CYCLES = {"vdiv": 30, "vsqrt": 28, "vmul": 5, "vmov": 1}
_FLOAT_SUM_DELAY = 5  # the next MAC issues three cycles later
_DECODER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)
_DECODER.detail = True


class Instruction(ctypes.Structure):
    _fields_ = (
        ("traits", ctypes.c_uint16),
        *((name, ctypes.c_uint8) for name in ("size", "cycles", "width", "delay", "delay_to_multiplier")),
        *((name, ctypes.c_uint8) for name in ("read_count", "write_count")),
        ("moved_base", ctypes.c_int8),
        *((name, ctypes.c_uint8 * count) for name, count in (("reads", 72), ("stages", 72), ("writes", 36))),
    )

    def use(self, letter, registers):
        for register in registers:
            if letter != "w":
                path, self.stages[self.read_count] = _STAGES[letter.lower()]
                self.reads[self.read_count] = register + path
                self.read_count += 1
            if letter == "w" or letter.isupper():
                self.writes[self.write_count] = register
                self.write_count += 1


def _operands(text):
    """The registers of each operand that has any. A double is two singles."""
    found = []
    for word in re.findall(r"\w+", text):
        if word in _NAMED:
            found.append([_NAMED[word]])
        elif re.fullmatch(r"[rsd]\d+", word):
            n = int(word[1:])
            found.append({"r": [n], "s": [_S0 + n], "d": [_S0 + 2 * n, _S0 + 2 * n + 1]}[word[0]])
    return found


def _describe_transfer(it, name, text):
    is_list, is_load, is_float = "{" in text, "ld" in name or "pop" in name, name[0] == "v"
    before, after = (list(chain(*_operands(part))) for part in re.split(r"[\[{]", text))
    moved, address = (after, before or [_NAMED["sp"]]) if is_list else (before, after)
    it.use("a", address)
    it.use("w" if is_load else "s", moved)
    it.traits = (Trait.LOADS if is_load else Trait.STORES | Trait.STORE_PORT) | Trait.FLOAT_MOVE * is_float
    it.traits |= Trait.ALONE * (is_list or len(moved) > 1 or _NAMED["pc"] in moved)
    it.cycles, it.width = (len(moved) + 1) // 2, 4 if is_list else {"b": 1, "h": 2}.get(name[-1], 4)
    it.delay, it.delay_to_multiplier = 2 if it.width == 4 else 3, _FLOAT_SUM_DELAY if is_float else 3
    if "!" in text or "]," in text or not before:
        it.moved_base = address[0]


def _needs_rotation(text):
    """Whether a constant is neither a byte nor a repeated one."""
    value = int(text.rpartition("#")[2], 0) % (1 << 32)
    low, high = value & 0xFF, value & 0xFF00
    return value not in (low, low * 0x10001, high * 0x10001, low * 0x1010101)


def _describe_arithmetic(it, name, mnemonic, text):
    traits, letters, it.delay, it.cycles = next(rule[1:] for rule in _RULES if re.fullmatch(rule[0], name))
    operands, is_float = _operands(text), name[0] == "v"
    if not is_float and traits in (0, Trait.ADDS, Trait.SHIFTS) and letters:
        if letters == "wee" and text.count(",") == 1 and not re.match("mov|mvn|adr", name):
            letters = "Ee"
        if re.search(r"lsl|lsr|asr|ror|rrx", text):
            traits, letters = Trait.SHIFTER, letters[: len(operands) - 1].replace("e", "f") + "a"
        elif it.size == 4 and "#" in text and not re.fullmatch(r".*w|movt|adr", name) and _needs_rotation(text):
            traits = Trait.SHIFTER
    if name == "vmov":
        it.delay = 4 if operands[0][0] >= _S0 else 2
        traits = Trait.ALONE if len(operands) > 2 else traits
    if ".f64" in mnemonic:
        traits, it.cycles = traits | Trait.LEADS, 7 if traits & Trait.FLOAT_MAC else _DOUBLE_CYCLES.get(name, 2)
    it.traits, it.delay_to_multiplier = traits, _FLOAT_SUM_DELAY if is_float and it.delay > 2 else it.delay
    for letter, registers in zip(letters, operands, strict=False):
        it.use(letter, registers)
    if re.fullmatch(r"cm[pn]|tst|teq|vmrs|[su](add|sub)\d+", name) or mnemonic.removesuffix(".w") == name + "s":
        it.use("w", [_FLAGS])
    it.use("e", [_FLAGS] * (name in ("adc", "sbc", "sel")) + [_FLOAT_FLAGS] * (name == "vmrs"))
    it.use("w", [_FLOAT_FLAGS] * name.startswith("vcmp"))


@cache
def describe(code):
    """The instructions of a block, as an array for m7_run()."""
    decoded = list(_DECODER.disasm(code, 0))
    if sum(each.size for each in decoded) != len(code):
        raise ValueError(f"cannot decode {code.hex()}")
    block = (Instruction * len(decoded))()
    for it, each in zip(block, decoded, strict=True):
        name, text = _ALIASES.get(each.insn_name(), each.insn_name()), each.op_str
        it.size, it.width, it.moved_base = each.size, 1, -1
        if re.search(r"[\[{]", text) and not name.startswith(("tb", "pl")):
            _describe_transfer(it, name, text)
        else:
            _describe_arithmetic(it, name, each.mnemonic, text)
        if each.cc not in (ARM_CC_AL, ARM_CC_INVALID) and name != "it":
            it.use("e", [_FLAGS])
            it.traits &= ~(Trait.ADDS | Trait.SHIFTS)
    return block
