"""Frames on a serial line. runtime_c/monitor/arenac_monitor.c has the format."""

import errno
import re
import time
import zlib
from collections import deque
from dataclasses import dataclass

from arenac.support.errors import OptionError, ToolError

DEFAULT_BAUD = 115_200
_MAX_BAUD = 100_000_000
_FLAG = b"\x7e"
_CRC_BYTES = 4
_LONGEST_FRAME = 1024
_POLL_SECONDS = 0.02
_WRITE_SECONDS = 5
_BITS_PER_BYTE = 10


@dataclass(frozen=True)
class SerialPort:
    name: str
    baud: int


def parse_port(text: str, baud: int | None) -> SerialPort:
    """Parses PORT, PORT:BAUD or a pyserial URL. A URL's last number is not a baud rate."""
    name = text.strip()
    if "://" not in name and (match := re.fullmatch(r"(.*)[:@](\d{3,9})", name)):
        if baud not in (None, int(match[2])):
            raise OptionError(f"--on serial:{name} and --baud {baud} disagree: give one of them")
        name, baud = match[1], int(match[2])
    if not name:
        raise OptionError(f"--on serial needs a port, as in serial:/dev/ttyACM0 or serial:COM3. {_ports_here()}")
    if baud is not None and not 1 <= baud <= _MAX_BAUD:
        raise OptionError(f"the baud rate must be 1 to {_MAX_BAUD:,} (found {baud})")
    return SerialPort(name, baud or DEFAULT_BAUD)


def encode(frame: bytes) -> bytes:
    checked = frame + zlib.crc32(frame).to_bytes(_CRC_BYTES, "little")
    return _FLAG + re.sub(rb"[\x7d\x7e\n]", lambda match: bytes([0x7D, match[0][0] ^ 0x20]), checked) + _FLAG


def decode(piece: bytes) -> bytes | None:
    """Unescapes the bytes between two flags, and checks their CRC. Returns the frame, or None if it is damaged."""
    checked = re.sub(rb"(?s)\x7d(.)", lambda match: bytes([match[1][0] ^ 0x20]), piece)
    frame, crc = checked[:-_CRC_BYTES], checked[-_CRC_BYTES:]
    return frame if frame and zlib.crc32(frame) == int.from_bytes(crc, "little") else None


class Link:
    def __init__(self, port: SerialPort) -> None:
        import serial

        self.port = port
        self.heard = b""
        """The last bytes received, framed or not, for error messages."""
        self._partial = b""
        self._frames: deque[bytes] = deque()
        # pyserial's client for RFC 2217 has no time limit for writing.
        limit = None if port.name.lower().startswith("rfc2217:") else _WRITE_SECONDS
        try:
            self._line = serial.serial_for_url(
                port.name, port.baud, timeout=_POLL_SECONDS, write_timeout=limit, exclusive=True
            )
        except (OSError, ValueError, TypeError, KeyError, re.error) as error:  # a bad URL raises any of these
            raise ToolError(f"cannot open the serial port {port.name}: {_why_not_open(error)}") from error

    def close(self) -> None:
        self._line.close()

    def seconds_for(self, count: int) -> float:
        return count * _BITS_PER_BYTE / self.port.baud

    def send(self, frame: bytes) -> None:
        try:
            self._line.write(encode(frame))
        except OSError as error:
            raise self._lost(error) from error

    def receive(self, deadline: float) -> bytes | None:
        """The next intact frame, or None once time.monotonic() has passed the deadline."""
        while not self._frames and time.monotonic() < deadline:
            try:
                arrived = self._line.read(self._line.in_waiting or 1)
            except OSError as error:
                raise self._lost(error) from error
            self.heard = (self.heard + arrived)[-60:]
            *pieces, rest = (self._partial + arrived).split(_FLAG)
            self._partial = rest[-_LONGEST_FRAME:]
            self._frames.extend(filter(None, map(decode, pieces)))
        return self._frames.popleft() if self._frames else None

    def _lost(self, error: OSError) -> ToolError:
        return ToolError(
            f"the serial port {self.port.name} stopped working: {error}. "
            "Check the cable, and that no terminal has it open"
        )


def _why_not_open(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.ENOENT or "FileNotFoundError" in str(error):  # on Windows, pyserial gives only text
        return f"there is no such port. {_ports_here()}"
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return "another program has it open. Close any terminal on it"
    if number == errno.EACCES:
        return "permission denied. On Linux, join the group that owns it, which is usually dialout"
    return f"{error}. {_ports_here()}"


def _ports_here() -> str:
    from serial.tools.list_ports import comports

    names = sorted(port.device for port in comports())
    return f"This PC has {', '.join(names)}" if names else "This PC lists no serial port: is the board plugged in?"
