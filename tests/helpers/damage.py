"""Ways to damage a file that need no knowledge of its format."""

import os
import re

NUMBERS = (
    *("0", "-1", "1", "3", "31", "255", "65536", "2147483648", "4294967295", "4294967296", "0xFFFFFFE0", "0x", "08"),
    *("1e308", "1e999", "1e-320", "nan", "-inf", "0.5", "1,5", "4G", "999999999999999999G", "9" * 30, "9" * 5000),
    *("\N{ARABIC-INDIC DIGIT THREE}", "\N{SUPERSCRIPT TWO}"),
)
WORDS = (
    "",
    " ",
    "\0",
    "a\0b",
    "~",
    "~nobody/x",
    "..",
    "/",
    "*/ #error",
    "${x}",
    "%s{0}",
    "内存",
    "\x1b[2J",
    "x" * 5000,
)
_RUNS = (*" \t\n\r\\\"'{}()[]<>:;,=#-._0a", "/*", "a ", "a=", "a:", "{}", "a.", ".1", "\\\n", '\\"', "- ", "1,", "1+")
_STRANGERS = (b"", b"\n", b"\xef\xbb\xbf", b"\xff\xfe\0", b"\0" * 4096, b"<!DOCTYPE html><html>404", b"PK\x03\x04")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def damaged_bytes(rng, content):
    data = bytearray(content)
    for _ in range(pick(rng, (1, 1, 1, 2, 8))):
        # Headers come first, and hold most of a format's decisions.
        at = int(rng.integers(pick(rng, (len(data), min(len(data), 128))) + 1))
        length = pick(rng, (1, 2, 4, 16, 200))
        match rng.integers(7):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = rng.bytes(length)
            case 3:
                data[at:at] = data[at : at + length] * pick(rng, (1, 2, 100))
            case 4:
                data[at : at + length] = pick(rng, (b"\0", b"\xff", b"\x7f")) * length
            case _:
                data[at : at + 1] = bytes(byte ^ 1 << rng.integers(8) for byte in data[at : at + 1])
    return bytes(data)


def damaged_text(rng, text):
    """A token or a line is changed, or a run comes in that makes a careless pattern take quadratic time."""
    lines, tokens = text.splitlines(keepends=True), list(re.finditer(r"\w+|[^\w\s]", text))
    line, token = rng.integers(len(lines)), pick(rng, tokens)
    match rng.integers(8):
        case 0:
            return "".join(lines[:line] + lines[line + 1 :])
        case 1:
            return "".join(lines[:line] + [pick(rng, lines)] * pick(rng, (1, 1, 1, 3000)) + lines[line:])
        case 2 | 3:
            token = pick(rng, [each for each in tokens if each[0][0].isdigit()] or tokens)
            new = pick(rng, NUMBERS)
        case 4:
            new = pick(rng, WORDS)
        case 5:
            run = pick(rng, (pick(rng, _RUNS), token[0], text[token.start() : token.end() + rng.integers(20)]))
            new = token[0] + run * (pick(rng, (100, 3000, 100_000)) // len(run))
        case _:
            new = pick(rng, tokens)[0]
    return text[: token.start()] + new + text[token.end() :]


def write_damaged(rng, path, content, aware=None):
    """`content` is the sound file's bytes or text. `aware` returns it with damage that suits its format."""
    path.unlink(missing_ok=True)
    chance = rng.random()
    if chance < 0.03:
        pick(rng, (os.mkdir, os.mkfifo, _link_to_itself, _huge_and_empty, lambda _: None))(path)
        return
    if chance < 0.05:
        content = pick(rng, _STRANGERS)
    elif aware and chance < 0.55:
        content = aware()
    elif isinstance(content, str) and chance < 0.85:
        content = damaged_text(rng, content)
    else:
        content = damaged_bytes(rng, content.encode() if isinstance(content, str) else content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _link_to_itself(path):
    path.symlink_to(path.name)


def _huge_and_empty(path):
    """It is sparse, and takes no room on the disk."""
    with path.open("wb") as file:
        file.truncate(3 << 30)
