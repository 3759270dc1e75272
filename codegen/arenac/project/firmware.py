"""Compiles the models of a project so that they fit into one firmware."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arenac.board import Board, load_board
from arenac.compilation import Compilation
from arenac.compiler import SharedBoard, compile_model, share_arenas
from arenac.options import merge_options, resolve_options
from arenac.plan.channels import defaults_beside
from arenac.plan.rules import with_reserves
from arenac.project.cube.project import CubeProject, open_project
from arenac.project.file import Project
from arenac.project.record import read_record
from arenac.support.errors import ArenacError, DoesNotFitError, OptionError
from arenac.support.units import format_bytes, round_up

_SECTOR = 4096


@dataclass(frozen=True, eq=False)
class Firmware:
    cube: CubeProject | None
    compilations: Sequence[Compilation]


@dataclass(frozen=True)
class _Share:
    """The memory that one model takes in the firmware."""

    sizes: Counter[str]
    """The bytes of its arenas, code and constants, by memory."""
    image: range
    """The addresses of its weights in external flash."""


def compile_project(project: Project) -> Firmware:
    setting = _Setting(project)
    return Firmware(setting.cube, share_arenas(setting.compile()))


def setting_of(project: Project, position: int) -> tuple[Board, dict[str, Any]]:
    """The board and the options with which one model of a project is compiled."""
    setting = _Setting(project)
    return setting.after((setting.compile() if setting.later else setting.compile_first(position))[:position])


class _Setting:
    """Each model gets the memory, the channels and the MPU regions that those before it leave.

    Models that were dropped into a CubeMX project later count only if they would be crowded out, so that adding one
    does not make the earlier ones stale.
    """

    def __init__(self, project: Project) -> None:
        self._jobs = project.jobs
        self.cube = open_project(project.cubeide, project.board) if project.cubeide else None
        if self.cube is None and project.board is None:
            raise OptionError("name the board with --board, or a CubeMX project with --cubeide")
        self._board = self.cube.board if self.cube else load_board(project.board or "")
        self._positions = self.cube.positions([job.options.get("name") for job in self._jobs]) if self.cube else []
        staying = _staying(self.cube, self._positions) if self.cube else {}
        self._counted = [share for position, share in staying.items() if position < max(self._positions)]
        self.later = [share for position, share in staying.items() if position > max(self._positions)]

    def compile(self) -> list[Compilation]:
        compilations = self.compile_first(len(self._jobs))
        if _leave_room(compilations, self.later):
            return compilations
        self._counted += self.later
        return self.compile_first(len(self._jobs))

    def compile_first(self, count: int) -> list[Compilation]:
        compilations: list[Compilation] = []
        for job in self._jobs[:count]:
            try:
                compilations.append(compile_model(job.model, *self.after(compilations)))
            except DoesNotFitError as error:
                raise DoesNotFitError("\n  ".join([str(error), *self._notes(compilations)])) from error
        return compilations

    def after(self, earlier: Sequence[Compilation]) -> tuple[Board, dict[str, Any]]:
        options = dict(self._jobs[len(earlier)].options)
        if self.cube:
            options = self.cube.options(self._positions[len(earlier)], options)
        elif earlier:
            plans = [each.plan for each in earlier]
            options = merge_options(defaults_beside(plans, self._board, resolve_options(self._board, options)), options)
        reserving = with_reserves(self._board, resolve_options(self._board, options))
        fields: dict[str, Any] = dict(self._board) | {"taken": _taken(reserving, self._shares(earlier))}
        return SharedBoard.model_construct(**fields), options

    def _shares(self, earlier: Sequence[Compilation]) -> list[_Share]:
        return [*self._counted, *map(_share, earlier)]

    def _notes(self, earlier: Sequence[Compilation]) -> list[str]:
        taken = _taken(self._board, self._shares(earlier))
        sizes = ", ".join(f"{format_bytes(size)} of {name}" for name, size in taken.items() if size)
        return [*(self.cube.notes if self.cube else ()), *([f"Other models take {sizes}."] if sizes else ())]


def _share(compilation: Compilation) -> _Share:
    plan = compilation.plan
    sizes = Counter({plan.board.flash: compilation.estimated_flash})
    for arena in plan.arenas:
        sizes[arena.zone.memory] += 0 if arena.zone.is_work and compilation.options.arena != "own" else arena.size
    return _Share(sizes, range(plan.image.address, plan.image.address + plan.image.size) if plan.image else range(0))


def _staying(cube: CubeProject, replaced: Sequence[int]) -> dict[int, _Share]:
    """The shares of the models that are not being regenerated, by position. A shared arena counts once."""
    shares: dict[int, _Share] = {}
    seen: set[str] = set()
    for name, model in cube.residents.items():
        if model.position in replaced:
            continue
        record = read_record(cube.folder, name)
        if record is None:
            raise ArenacError(
                f"{cube.folder / name}.json, which says what the model {name} takes, is missing or damaged. "
                f"Generate {name} again, or delete {name}.h to remove it"
            )
        sizes = Counter({cube.board.flash: record.estimated_flash_bytes})
        for memory, arenas in model.arenas.items():
            sizes[memory] += sum(size for symbol, size in arenas.items() if symbol not in seen)
            seen.update(arenas)
        image = range(record.image.address, record.image.address + record.image.size) if record.image else range(0)
        shares[model.position] = _Share(sizes, image)
    return shares


def _taken(board: Board, shares: Sequence[_Share]) -> Mapping[str, int]:
    """The bytes that other models take of each memory. In external flash, that is up to the last image's end."""
    taken: Counter[str] = sum((share.sizes for share in shares), Counter())
    for name in board.external_flashes:
        memory = board.memories[name]
        ends = [
            round_up(s.image.stop, _SECTOR) for s in shares if s.image and memory.address < s.image.stop <= memory.end
        ]
        taken[name] = max([0, *(end - memory.address - memory.reserved for end in ends)])
    return taken


def _leave_room(compilations: Sequence[Compilation], others: Sequence[_Share]) -> bool:
    """Whether models that were planned without `others` fit beside them."""
    own = [_share(each) for each in compilations]
    board = compilations[-1].plan.board  # its reserved bytes include the earlier models
    theirs: Counter[str] = sum((share.sizes for share in others), Counter())
    fits = all(
        own[-1].sizes[name] + size <= board.memories[name].available
        for name, size in theirs.items()
        if any(share.sizes[name] for share in own)
    )
    pairs = ((one.image, other.image) for one in own for other in others)
    return fits and not any(max(a.start, b.start) < min(a.stop, b.stop) for a, b in pairs)
