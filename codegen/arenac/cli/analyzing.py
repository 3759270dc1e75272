"""arenac analyze."""

import argparse
import json

from arenac import api
from arenac.cli.arguments import Commands, add_command, add_compile_options, keywords
from arenac.report.text import table
from arenac.report.usage import trade_lines, usage_line


def register(commands: Commands) -> None:
    parser = add_command(commands, "analyze", _analyze, "show each layer and each memory's use")
    add_compile_options(parser)
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--html", metavar="FILE", help="also write a report, as one page that works offline")
    parser.add_argument("--force", action="store_true", help="let --html replace an edited report, or any other file")


def _analyze(arguments: argparse.Namespace) -> int:
    data = api.analyze(**keywords(arguments, "html", "force"))
    if arguments.json:
        print(json.dumps(data, indent=1))
    else:
        print(table(data), usage_line(data), *trade_lines(data), sep="\n")
        if arguments.html:
            print(f"Wrote {arguments.html}")
    return 0
