"""Interprets --on, and opens the target that it names."""

import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from arenac.compilation import Compilation
from arenac.emit import project_files
from arenac.project.folder import write_project
from arenac.runner.execute import Platform, Program, choose_platform
from arenac.runner.link import SerialPort, parse_port
from arenac.runner.monitor import connect
from arenac.runner.target import RunTarget
from arenac.support.errors import OptionError


@dataclass(frozen=True)
class Venue:
    """Where the model is to run."""

    compilation: Compilation
    where: Platform | SerialPort
    timeout: float | None
    output: str | Path | None
    force: bool

    @classmethod
    def choose(
        cls,
        compilation: Compilation,
        on: str | None,
        baud: int | None,
        timeout: float | None,
        output: str | Path | None,
        force: bool,
    ) -> "Venue":
        serial = re.fullmatch(r"(?is)\s*serial(?::(.*))?", on or "")
        if not serial:
            if baud is not None or timeout is not None:
                raise OptionError("--baud and --timeout are for --on serial:PORT")
            return cls(compilation, choose_platform(compilation.plan.board, on), None, output, force)
        if output is not None:
            raise OptionError("--on serial builds nothing, so -o has no use. 'arenac generate --monitor' writes the C")
        if timeout is not None and not 0 < timeout < math.inf:
            raise OptionError(f"--timeout must be a number of seconds above 0 (found {timeout})")
        return cls(compilation, parse_port(serial[1] or "", baud), timeout, None, force)

    @property
    def name(self) -> str:
        return f"serial:{self.where.name}" if isinstance(self.where, SerialPort) else self.where

    @contextmanager
    def project(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="arenac-") as temporary:
            folder = Path(temporary if self.output is None else self.output)
            write_project(folder, self.compilation.options.name, project_files(self.compilation), self.force)
            yield folder

    @contextmanager
    def target(self, resets_state: bool) -> Iterator[RunTarget]:
        if isinstance(self.where, SerialPort):
            with connect(self.compilation, self.where, self.timeout, resets_state) as board:
                yield board
        else:
            with self.project() as folder:
                yield Program(self.compilation, folder, self.where, resets_state)
