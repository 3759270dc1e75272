"""Seals: a digest embedded in a generated text, which later shows whether the text was edited."""

import codecs
import hashlib
import re

BLANK_SEAL = "arenac-seal:" + "0" * 12
"""The placeholder that sealed() replaces with the digest."""
_SEAL = re.compile(rb"arenac-seal:[0-9a-f]{12}")


def sealed(content: bytes) -> bytes:
    """Fills in the first seal. Editors and git change white space and byte order marks, so those do not count."""
    words = _SEAL.sub(b"", content.removeprefix(codecs.BOM_UTF8), count=1).split()
    digest = hashlib.sha256(b" ".join(words)).hexdigest()[:12]
    return _SEAL.sub(f"arenac-seal:{digest}".encode(), content, count=1)


def has_seal(content: bytes) -> bool:
    return _SEAL.search(content) is not None


def is_edited(content: bytes) -> bool:
    """Whether the text no longer matches its seal. False if it has none."""
    return sealed(content) != content
