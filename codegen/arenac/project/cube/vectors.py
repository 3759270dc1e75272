"""Finds the name of each interrupt's handler in a project's start-up file, and which handlers its sources define."""

import re
from dataclasses import dataclass, field

from arenac.board import Board
from arenac.plan.steps import Channel

_CORE_ENTRIES = 16
_ENTRY = re.compile(r"^[ \t]*\.word[ \t]+(\w+)", re.MULTILINE)
_DEFINITION = re.compile(r"\b(\w{1,60}_IRQHandler) ?\( ?(?:void)? ?\)\s{0,20}\{")


@dataclass
class Vectors:
    names: list[str] = field(default_factory=list)
    """By IRQ number."""
    files: dict[str, str] = field(default_factory=dict)
    """The file that defines each handler."""

    def add(self, code: str, file: str) -> None:
        if not self.names and file.lower().endswith(".s"):
            self.names = _ENTRY.findall(code.partition("g_pfnVectors:")[2])[_CORE_ENTRIES:]
        if "_IRQHandler" in code:
            self.files |= dict.fromkeys(_DEFINITION.findall(code), file)

    def handler(self, board: Board, channel: Channel) -> str:
        """Without a start-up file, the name that ST gives a channel with a line of its own, or the MDMA."""
        controller = board.dma[channel.controller]
        line = controller.interrupt(channel.number)
        if line is not None and line < len(self.names) and self.names[line].endswith("_IRQHandler"):
            return self.names[line]
        own = f"_{'Stream' if controller.driver == 'stm32-stream' else 'Channel'}{channel.number}"
        return f"{channel.controller.upper()}{own * (len(controller.interrupts) != 1)}_IRQHandler"
