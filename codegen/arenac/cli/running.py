"""arenac verify and arenac run."""

import argparse
import json

from arenac import api
from arenac.cli.arguments import Commands, add_command, add_compile_options, add_force
from arenac.cli.sample_options import add_label_options, add_sample_options, sample_keywords
from arenac.runner.reports import run_data, verification_json
from arenac.runner.text import run_text, verification_text

_SHARED = ("on", "values", "baud", "timeout", "output", "force")


def register(commands: Commands) -> None:
    verify = add_command(commands, "verify", _verify, "run the model and compare it with the numpy reference")
    _add_shared(verify, needs_input=False)
    verify.add_argument("--vectors", type=int, metavar="N", help="how many seeded inputs, without --input (default: 4)")
    verify.add_argument("--record", metavar="FILE", help="keep the inputs and outputs in a golden file")
    verify.add_argument("--golden", metavar="FILE", help="run a golden file's inputs, and compare with its outputs too")
    verify.add_argument("--junit", metavar="FILE", help="write a JUnit XML report")
    verify.add_argument("--json-file", metavar="FILE", help="write a JSON report")
    run = add_command(commands, "run", _run, "run the model, and print its outputs or its accuracy, and a profile")
    _add_shared(run, needs_input=True)
    add_label_options(run)


def _add_shared(parser: argparse.ArgumentParser, needs_input: bool) -> None:
    add_compile_options(parser)
    add = parser.add_argument
    add("--on", metavar="host|qemu|renode|serial:PORT", help="default: qemu for a qemu-* board, else host")
    add("--baud", type=int, metavar="RATE", help="of the serial port (default: 115200)")
    add("--timeout", type=float, metavar="SECONDS", help="for a reply from the board (default: 5, and 60 for a run)")
    add("-o", "--output", metavar="DIR", help="keep the project in this folder")
    add_force(parser)
    add_sample_options(parser, needs_input)
    add("--values", metavar="real|quantized", help="what the numbers in arrays, CSV and raw files are")
    add("--json", action="store_true", help="print JSON instead of text")


def _verify(arguments: argparse.Namespace) -> int:
    verification = api.verify(
        **sample_keywords(arguments, *_SHARED, "vectors", "record", "golden", "junit", "json_file")
    )
    if arguments.json:
        print(verification_json(verification), end="")
    else:
        print(verification_text(verification))
        if arguments.output:
            print(f"The project is in {arguments.output}")
    return 0 if verification else 1


def _run(arguments: argparse.Namespace) -> int:
    result = api.run(**sample_keywords(arguments, *_SHARED, "labels", "classes"))
    print(json.dumps(run_data(result)) if arguments.json else run_text(result))
    return 0
