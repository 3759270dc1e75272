"""A digest within a generated text, which shows later whether anyone has edited it."""

import codecs
import hashlib
import re

BLANK_SEAL = "arenac-seal:" + "0" * 12
"""Stands in a text where sealed() is to put the digest."""
_SEAL = re.compile(rb"arenac-seal:[0-9a-f]{12}")


def sealed(content: bytes) -> bytes:
    """Fills in the first seal. Editors and git change white space and byte order marks, so those do not count."""
    words = _SEAL.sub(b"", content.removeprefix(codecs.BOM_UTF8), count=1).split()
    digest = hashlib.sha256(b" ".join(words)).hexdigest()[:12]
    return _SEAL.sub(f"arenac-seal:{digest}".encode(), content, count=1)


def has_seal(content: bytes) -> bool:
    return _SEAL.search(content) is not None


def is_edited(content: bytes) -> bool:
    """False for a text without a seal."""
    return sealed(content) != content
