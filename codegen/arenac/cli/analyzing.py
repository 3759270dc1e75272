"""arenac analyze."""

import argparse
import json

from arenac.api.analyzing import analysis_of
from arenac.cli.arguments import Commands, add_command, add_compile_options, keywords
from arenac.report.text import analysis_text


def register(commands: Commands) -> None:
    parser = add_command(commands, "analyze", _analyze, "show each layer and each memory's use")
    add_compile_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--html", metavar="FILE", help="also write a report, as one page that works offline")
    parser.add_argument("--force", action="store_true", help="let --html replace an edited report, or any other file")


def _analyze(arguments: argparse.Namespace) -> int:
    analysis = analysis_of(**keywords(arguments, "html", "force"))
    if arguments.json:
        print(json.dumps(analysis.data, indent=1))
    else:
        print(analysis_text(analysis))
        if arguments.html:
            print(f"Wrote {arguments.html}")
    return 0
