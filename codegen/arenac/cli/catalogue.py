"""arenac boards and arenac schema."""

import argparse
import json

from arenac import api
from arenac.cli.arguments import Commands, add_command
from arenac.report.boards import board_details, board_list


def register(commands: Commands) -> None:
    add_command(commands, "boards", _boards, "list the boards, or describe one").add_argument("name", nargs="?")
    schema = add_command(commands, "schema", _schema, "print the JSON schema of a board file or of arenac.yaml")
    schema.add_argument("kind", choices=("board", "project"))


def _boards(arguments: argparse.Namespace) -> int:
    boards = api.boards(arguments.name or None)
    print(board_details(boards[0]) if arguments.name else board_list(boards))
    return 0


def _schema(arguments: argparse.Namespace) -> int:
    print(json.dumps(api.schema(arguments.kind), indent=1))
    return 0
