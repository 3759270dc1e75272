"""Numbers and users' text as C literals."""

import re

import numpy as np

_PLAIN = re.compile(rb"[A-Za-z0-9 _:;.,/()\[\]+=-]")


def c_float(value: float) -> str:
    """The fewest digits that give the same float32. Infinities and NaN need no math.h."""
    if not np.isfinite(value):
        return f"({np.sign(np.nan_to_num(value)):.1f}f / 0.0f)"
    return f"{np.format_float_scientific(np.float32(value), trim='0')}f".replace("e+00", "")


def c_finite_float(value: float) -> str:
    """The nearest finite one, and 0 for NaN."""
    with np.errstate(over="ignore"):
        return c_float(float(np.nan_to_num(np.float32(value))))


def c_string(text: str) -> str:
    """Octal escapes, unlike hexadecimal ones, cannot swallow the character after them."""
    raw = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if _PLAIN.match(raw, i) else f"\\{byte:03o}" for i, byte in enumerate(raw)) + '"'
