"""Board descriptions: the schema, and the loader for built-in and user files."""

from arenac.board.cores import Core
from arenac.board.loader import board_names, is_board_path, load_board
from arenac.board.schema import Board, Clock, DmaController, Memory, Peripheral

__all__ = [
    "Board",
    "Clock",
    "Core",
    "DmaController",
    "Memory",
    "Peripheral",
    "board_names",
    "is_board_path",
    "load_board",
]
