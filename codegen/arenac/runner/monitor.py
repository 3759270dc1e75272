"""Talks to the monitor in the user's firmware. runtime_c/monitor/arenac_monitor.c has the protocol."""

import os
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from enum import IntEnum

from arenac.compilation import Compilation
from arenac.graph import Array
from arenac.runner.link import Link, SerialPort
from arenac.runner.target import Execution, Kind, LayerCost, ResultRecord, has_state
from arenac.support.errors import ToolError
from arenac.support.text import printable
from arenac.support.units import format_shape

VERSION = 1
HEADER = struct.Struct("<BBIHIH")
"""Version, command, tag, index or outcome, offset and count."""
REPLY = 0x80
_MOST_DATA, _LEAST_DATA = 256, 8
_FRAMING_BYTES = 2 * (HEADER.size + 6)
_REPLY_SECONDS, _RUN_SECONDS = 5, 60
_LATENCY_SECONDS = 0.05
"""USB adapters hold bytes back for up to 16 ms in each direction."""


class Command(IntEnum):
    DESCRIBE = 0
    START = 1
    WRITE_INPUT = 2
    RUN = 3
    READ_OUTPUT = 4
    READ_CYCLES = 5


class Outcome(IntEnum):
    DONE = 0
    MODEL_FAILED = 1
    BAD_REQUEST = 2
    NOT_STARTED = 3


class Monitor:
    """Repeats each request until it is answered, in smaller pieces while the line loses frames."""

    def __init__(self, link: Link, timeout: float | None) -> None:
        self.name = f"serial:{link.port.name}"
        self.repeats = 0
        self._link = link
        self._timeout = timeout
        self._tag = int.from_bytes(os.urandom(4), "little")  # random, so that stale replies do not match
        self._piece = _MOST_DATA
        self._has_answered = False
        self._quickest: dict[Command, float] = {}

    def describe(self, line: int) -> str:
        return self.ask(Command.DESCRIBE, line)[1].decode("ascii", "replace")

    def write_input(self, index: int, content: bytes) -> None:
        offset = 0
        while offset < len(content):
            offset += self.ask(Command.WRITE_INPUT, index, offset, content[offset : offset + _MOST_DATA])[0]

    def read(self, command: Command, index: int, size: int) -> bytes:
        content = bytearray()
        while len(content) < size:
            content += self.ask(command, index, len(content))[1]
        return bytes(content)

    def ask(self, command: Command, index: int = 0, offset: int = 0, data: bytes = b"") -> tuple[int, bytes]:
        """Sends a request until any attempt is answered, and returns the reply's count and data."""
        self._tag = (self._tag + 1) % 2**32
        computes = command in (Command.START, Command.RUN)
        moves_data = not computes and command != Command.DESCRIBE
        limit = self._timeout or (_RUN_SECONDS if command == Command.RUN else _REPLY_SECONDS)
        start = time.monotonic()
        self._link.heard = b""
        while (waited := time.monotonic() - start) < limit:
            self._link.send(HEADER.pack(VERSION, command, self._tag, index, offset, self._piece) + data[: self._piece])
            travel = self._link.seconds_for(_FRAMING_BYTES + self._piece) + _LATENCY_SECONDS
            # Bytes that arrive during a run overflow the UART, or add an interrupt's cycles to a layer.
            work = max(1.25 * self._quickest.get(command, 0), waited / 4 if computes else 0)
            if reply := self._reply(command, time.monotonic() + travel + work):
                took = time.monotonic() - start
                self._quickest[command] = min(took, self._quickest.get(command, took)) if computes else 0
                self._piece = min(self._piece + _LEAST_DATA * moves_data, _MOST_DATA)
                return self._accepted(command, reply, moves_data)
            if moves_data:
                self.repeats += 1
                self._piece = max(self._piece // 2, _LEAST_DATA)
        raise ToolError(self._why_no_reply(command, limit))

    def _reply(self, command: Command, deadline: float) -> bytes | None:
        ours = struct.pack("<BI", command | REPLY, self._tag)
        while frame := self._link.receive(deadline):
            if frame[1:].startswith(ours):
                return frame
        return None

    def _accepted(self, command: Command, reply: bytes, moves_data: bool) -> tuple[int, bytes]:
        self._has_answered = True
        if reply[0] != VERSION or len(reply) < HEADER.size:
            raise ToolError(
                f"the monitor on {self.name} speaks protocol {reply[0]}, and this arenac speaks {VERSION}. {_REBUILD}"
            )
        *_, outcome, _, count = HEADER.unpack_from(reply)
        data = reply[HEADER.size :]
        if outcome == Outcome.MODEL_FAILED:
            step = "init" if command == Command.START else "run"
            raise ToolError(f"the model's {step} function returned {_text(data)} on {self.name}: see arenac.h")
        if outcome == Outcome.NOT_STARTED:
            raise ToolError(f"the board on {self.name} was reset during the test. Check its watchdog and its supply")
        if outcome != Outcome.DONE or (moves_data and not (count if command == Command.WRITE_INPUT else data)):
            raise ToolError(f"the monitor on {self.name} refused the request {command.name}. {_REBUILD}")
        return count, data

    def _why_no_reply(self, command: Command, limit: float) -> str:
        baud, heard = f"{self._link.port.baud} baud", self._link.heard
        if not self._has_answered:
            what = f"sends {_text(heard)!r}, but no monitor answered" if heard else "was silent"
            return (
                f"{self.name} {what} for {limit:g} s at {baud}. Check that the firmware was generated with --monitor "
                "and keeps calling its monitor_poll function, that this is its port, and its rate (--baud)"
            )
        said = f" The last bytes from it were {_text(heard)!r}." if heard else ""
        if command == Command.RUN:
            advice = "If the model needs longer, raise --timeout; else look for a fault, such as a stack overflow"
            return f"the run on {self.name} did not end within {limit:g} s.{said} {advice}"
        return f"{self.name} stopped answering for {limit:g} s at {baud}.{said} Check the cable, or try a lower rate"


_REBUILD = "Generate again with --monitor, then build and flash the firmware"


def _text(data: bytes) -> str:
    return printable(data.decode("ascii", "replace").replace("\ufffd", "?"))


class BoardOnSerial:
    """The target on a serial port. It first checks that the firmware holds this model."""

    unit, per_tick, batch, checks_layers = "cycles", 1.0, 1, False

    def __init__(self, compilation: Compilation, monitor: Monitor, resets_state: bool) -> None:
        self.name = monitor.name
        self.resets_state = resets_state
        self._monitor = monitor
        self._model = compilation.as_read
        try:
            self.layers = self._identify(compilation)
        except ValueError as error:
            raise ToolError(f"the monitor on {self.name} describes its model in another form. {_REBUILD}") from error

    def reset(self) -> None:
        self._monitor.ask(Command.START)

    def _identify(self, compilation: Compilation) -> list[LayerCost]:
        """Checks the firmware's model, and returns its own list of layers, which may use other kernels."""
        model_hash, _, _, layer_count, *variant = self._monitor.describe(0).split()
        if int(model_hash, 16) != compilation.model_hash:
            raise ToolError(
                f"the firmware on {self.name} holds another model: its hash is {model_hash}, and that of "
                f"{printable(self._model.name)} is 0x{compilation.model_hash:016X}. {_REBUILD}"
            )
        sides = (("input", self._model.inputs), ("output", self._model.outputs))
        ports = [(f"{side} {index}", tensor) for side, tensors in sides for index, tensor in enumerate(tensors)]
        for line, (port, tensor) in enumerate(ports, 1):
            theirs, ours = self._monitor.describe(line), f"{tensor.type} {format_shape(tensor.shape)}"
            if theirs != ours:
                raise ToolError(
                    f"{port} is {printable(theirs)} in the firmware on {self.name}, but {ours} here. Give the options "
                    "that the firmware was generated with, such as --input-frame and --input-unsigned"
                )
        if "".join(variant) != compilation.variant:
            raise ToolError(
                f"the firmware on {self.name} was generated with another --input-window, --input-range, pixel format, "
                "--stream-axis, --lstm-state, --signature or --cut-at, or differs in --bare-io. "
                f"Give the same options here. {_REBUILD}"
            )
        macs = {kernel.op.index: kernel.op.macs for kernel in compilation.plan.kernels}
        lines = [self._monitor.describe(1 + len(ports) + number).split() for number in range(int(layer_count))]
        return [LayerCost(int(index), operator, kernel, macs.get(int(index), 0)) for index, operator, kernel in lines]

    def execute(self, vectors: Sequence[Sequence[Array]], under_each_policy: bool) -> Execution:
        monitor, records = self._monitor, []
        for number, vector in enumerate(vectors):
            if self.resets_state and has_state(self._model):
                self.reset()
            for index, array in enumerate(vector):
                monitor.write_input(index, array.tobytes())
            monitor.ask(Command.RUN)
            records.append(
                ResultRecord(Kind.TICKS, number, 0, monitor.read(Command.READ_CYCLES, 0, 4 * len(self.layers)))
            )
            for index, tensor in enumerate(self._model.outputs):
                records.append(
                    ResultRecord(Kind.OUTPUT, number, index, monitor.read(Command.READ_OUTPUT, index, tensor.nbytes))
                )
        return Execution(records, None)

    @property
    def notes(self) -> list[str]:
        repeats = self._monitor.repeats
        return [f"{repeats:,} requests were repeated, because the line lost or delayed a frame."] if repeats else []


@contextmanager
def connect(
    compilation: Compilation, port: SerialPort, timeout: float | None, resets_state: bool = False
) -> Iterator[BoardOnSerial]:
    with closing(Link(port)) as link:
        yield BoardOnSerial(compilation, Monitor(link, timeout), resets_state)
