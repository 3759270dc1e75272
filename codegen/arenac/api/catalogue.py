"""Looks up boards."""

from pathlib import Path

from arenac.board import Board, board_names, load_board
from arenac.options import resolve_options


def boards(name: str | Path | None = None) -> list[Board]:
    """The built-in boards, or the one of that name, part number or path."""
    found = [load_board(each) for each in (board_names() if name is None else [name])]
    for board in found:
        resolve_options(board, {})  # a board's own schema cannot check its defaults
    return found
