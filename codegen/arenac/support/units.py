"""Sizes, addresses and frequencies as people type them."""

import re
from fractions import Fraction

_BYTE_UNITS = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmg", 1) for suffix in ("", "b", "ib")
}
_HERTZ_UNITS = {"": 1, "hz": 1} | {
    prefix + suffix: 1000**power for power, prefix in enumerate("kmg", 1) for suffix in ("", "hz")
}
_DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,9})?"
_QUANTITY = re.compile(rf"0x([0-9a-f]{{1,16}})(?:ul?)?|({_DECIMAL})([a-z]*)")
_TWO_NUMBERS = re.compile(r"\d (?!\d{3}(?!\d))\d")
"""A space may group thousands, but 3 4K is not 34K."""


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def _parse(value: object, units: dict[str, int], expected: str) -> int:
    text = " ".join(str(value).lower().split())
    match = _QUANTITY.fullmatch(re.sub("[ _]", "", text))
    if match and match[1]:
        return int(match[1], 16)
    if match and match[3] in units and not _TWO_NUMBERS.search(text):
        amount = Fraction(match[2].replace(",", "")) * units[match[3]]
        # "1.024" bytes is a thousands separator from another country, not a fraction to drop.
        if units[match[3]] > 1 or "." not in match[2]:
            return int(amount)
    raise ValueError(f"'{value!s:.60}' is not {expected}")


def parse_bytes(value: object) -> int:
    """K, KB and KiB all mean 1024 bytes, as in linker scripts and data sheets."""
    return _parse(value, _BYTE_UNITS, "a size such as 4096, 512K, 1.5 MiB or 0x80000")


def parse_address(value: object) -> int:
    # Without this, an address copied from a manual as 20000000 would be read as decimal.
    if isinstance(value, str) and not re.fullmatch(r"0|0x.*", value.strip().lower()):
        raise ValueError(f"'{value:.60}' is not an address: write it in hexadecimal with 0x, as in 0x20000000")
    return _parse(value, {"": 1}, "an address such as 0x20000000")


def parse_hertz(value: object) -> int:
    hertz = _parse(value, _HERTZ_UNITS, "a frequency such as 480 MHz")
    if 0 < hertz <= 1000:
        raise ValueError(f"no core runs at {hertz} Hz: give the unit, as in {hertz} MHz")
    return hertz


def parse_count(value: object) -> int:
    return _parse(value, {"": 1, "k": 1000, "m": 1000**2}, "a number such as 50000 or 50k")


def format_bytes(count: int) -> str:
    return f"{count:,} B"


def format_shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "scalar"
