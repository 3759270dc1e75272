"""The command line. Exit status: 0 done, 1 outputs differ, 2 bad input or does not fit."""

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence

from arenac.cli import analyzing, catalogue, generating, quantizing, running
from arenac.support.errors import ArenacError
from arenac.support.version import __version__

_LONGEST_LINE = 2000


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows console cannot show every name
            stream.reconfigure(errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.command(arguments)
        sys.stdout.flush()
        return status
    except ArenacError as error:
        return _refuse(str(error))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # even asking whether a path exists can fail, as can printing to a full disk
        return _refuse(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))


def _refuse(message: str) -> int:
    """Prints an error, shortened and without control characters, since it may quote a damaged file."""
    half = _LONGEST_LINE // 2
    lines = [f"{line[:half]} ... {line[-half:]}" if len(line) > _LONGEST_LINE else line for line in message.split("\n")]
    shown = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], "\n".join(lines))
    print(f"arenac: error: {shown}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="arenac", description="Compiles .tflite and ONNX models to plain C for Cortex-M."
    )
    parser.add_argument("--version", action="version", version=f"arenac {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (generating, analyzing, running, quantizing, catalogue):
        module.register(commands)
    return parser
