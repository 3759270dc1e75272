"""arenac quantize."""

import argparse
import json

from arenac import api
from arenac.cli.arguments import Commands, add_command, add_compile_options
from arenac.cli.sample_options import add_label_options, add_sample_options, sample_keywords
from arenac.quantizing.text import quantize_text
from arenac.support.errors import DoesNotFitError


def register(commands: Commands) -> None:
    parser = add_command(commands, "quantize", _quantize, "make an int8 model from a float one, and show what it cost")
    add_compile_options(parser)
    add_sample_options(parser, needs_input=True)
    add_label_options(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the quantised model, in the format of MODEL")
    add("--activations", default="int8", metavar="int8|int16", help="default: int8. Weights are int8 with either")
    add("--force", action="store_true", help="replace the file that -o names")
    add("--json", action="store_true", help="print JSON instead of text")


def _quantize(arguments: argparse.Namespace) -> int:
    result = api.quantize(**sample_keywords(arguments, "labels", "classes", "output", "activations", "force"))
    print(json.dumps(result.as_data(), indent=1) if arguments.json else quantize_text(result))
    if result.after.refusal:
        raise DoesNotFitError(result.after.refusal.replace("Nothing was written.", f"{result.output} was written."))
    return 0
