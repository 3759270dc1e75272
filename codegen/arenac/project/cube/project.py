"""Opens a project, and works out the board and the options that suit it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from arenac.board import Board, load_board
from arenac.kernels.cmsis_nn.library import Library, LibraryError
from arenac.options import resolve_options
from arenac.plan.channels import asks_for_dma, asks_for_slots
from arenac.plan.settings import RUN_CHANNELS, SLOT_CHANNELS
from arenac.project.cube.allot import as_st_counts, channel_options, first_region, preferring_free_streams
from arenac.project.cube.layout import CubeLayout, find_layout
from arenac.project.cube.ledger import Ledger, Resident, read_ledger
from arenac.project.cube.memories import fit_memories, second_core_board
from arenac.project.cube.script import Script, read_script
from arenac.project.cube.text import FOLDER
from arenac.project.cube.usage import Usage, find_usage
from arenac.support.errors import ArenacError, BoardError
from arenac.support.schema import given, normal_key


@dataclass(frozen=True)
class CubeProject:
    layout: CubeLayout
    scripts: list[Script]
    usage: Usage
    ledger: Ledger
    chip: Board
    """The board, fitted to the first linker script, with its default options unchanged."""
    notes: list[str]

    @property
    def folder(self) -> Path:
        """Where the models go."""
        return self.layout.folder / FOLDER

    @cached_property
    def board(self) -> Board:
        channels = {} if self.chip.has_dma_on_request else self._channels(0)
        return self.chip.model_copy(update={"defaults": self.chip.defaults | channels | self._regions(0)})

    @property
    def residents(self) -> dict[str, Resident]:
        """The models in the project. One whose header was deleted counts as removed."""
        return {name: model for name, model in self.ledger.models.items() if (self.folder / f"{name}.h").exists()}

    def positions(self, names: Sequence[str | None]) -> list[int]:
        """The position of each named model, which decides its channels and regions. An existing model keeps its own."""
        taken = {name: model.position for name, model in self.residents.items()}
        free = (position for position in count() if position not in taken.values())
        c_names = [resolve_options(self.chip, {"name": name}).name for name in names]
        return [taken[name] if name in taken else next(free) for name in c_names]

    def options(self, position: int, asked: Mapping[str, Any]) -> dict[str, Any]:
        """The user's options over those that suit the project. Naming a copy of CMSIS-NN selects that back end."""
        chosen = given(asked)
        options = self._transfers(position, chosen) | self._regions(position)
        if self.library and not {"cmsis_nn", "kernels"} & {*self.chip.defaults} and "cmsis_nn" not in chosen:
            options["kernels"] = "native"
        if self.library and "cmsis_nn" not in self.chip.defaults:
            options["cmsis_nn"] = self.library.root
        if self._has_a_task_that_blocks(position) and "dma_wait" not in self.chip.defaults:
            options["dma_wait"] = "interrupt"
        return options | chosen

    def _has_a_task_that_blocks(self, position: int) -> bool:
        """A model that is in the project keeps its way of waiting, since only that has its lines in the sources."""
        earlier = [model.waits_by_interrupt for model in self.residents.values() if model.position == position]
        return self.usage.rtos is not None and self.usage.rtos.name == "FreeRTOS" and all(earlier)

    def _transfers(self, position: int, chosen: Mapping[str, Any]) -> dict[str, Any]:
        """The channels for what the options ask of DMA, and whether there are slots."""
        wanted = resolve_options(self.chip, chosen)
        if self.chip.has_dma_on_request and not asks_for_dma(wanted):
            return {}
        partners = {"input_dma": wanted.input_source, "output_dma": wanted.output_sink}
        peripherals = {key: self.chip.peripherals.get(normal_key(name or "")) for key, name in partners.items()}
        wired = {key: each.streams[0] for key, each in peripherals.items() if each and each.streams}
        options = self._channels(position, wired.values()) | wired
        if self.chip.has_dma_on_request and not asks_for_slots(wanted):
            return {key: value for key, value in options.items() if key in RUN_CHANNELS}
        if chosen.keys() & {"input_source", "output_sink", *SLOT_CHANNELS}:
            options |= {"io": "slots"} if "io" in options else {}
        elif "reserve" not in chosen and not _dma_reaches_free_ram(self.chip, options.get("input_dma")):
            options["io"] = "direct"
        return options

    @property
    def library(self) -> Library | None:
        """The project's own CMSIS-NN, if arenac can use it."""
        return next((each for each in self.libraries if isinstance(each, Library)), None)

    @cached_property
    def libraries(self) -> list[Library | LibraryError]:
        found: list[Library | LibraryError] = []
        for folder in self.usage.cmsis_nn:
            try:
                found.append(Library(folder))
            except LibraryError as error:
                found.append(error)
        return found

    def _channels(self, position: int, wired: Iterable[str] = ()) -> dict[str, Any]:
        """The options for a position's DMA channels, avoiding any that other models have taken."""
        used = [*self.usage.channels, *wired]
        taken = [channel for model in self._others(position) for channel in model.channels]
        options = channel_options(self.chip, used, position)
        if any(value in taken for value in options.values()):
            return channel_options(self.chip, [*used, *taken], 0)
        return options

    def _others(self, position: int) -> list[Resident]:
        return [model for model in self.residents.values() if model.position != position]

    def _regions(self, position: int) -> dict[str, Any]:
        """The options for a position's MPU regions, avoiding any that other models have taken."""
        numbers = [number for model in self._others(position) for number in model.mpu_regions]
        options: dict[str, Any] = {}
        if (region := first_region(self.chip, self.usage.regions, position)) in numbers:
            region = first_region(self.chip, [*self.usage.regions, *numbers], 0)
        if region is not None:
            options["mpu_region"] = region
        if position > 0:
            options["mpu_guard"] = "off"
        return options


def open_project(path: Path, board: str | Path | None) -> CubeProject:
    """Reads a CubeMX project. `board` overrides the chip that it names, as is needed for external memories."""
    try:
        layout = find_layout(Path(path))
        scripts = [read_script(each) for each in layout.scripts]
        others = [read_script(each) for each in dict.fromkeys(layout.other_cores_scripts)]
        usage, ledger = find_usage(layout), read_ledger(layout.folder / FOLDER)
    except OSError as error:
        raise ArenacError(f"cannot read {error.filename or path}: {error.strerror}") from error
    scripts.sort(key=lambda script: script.code == script.data)
    chip = load_board(board) if board else _chip(layout, scripts[0])
    if not chip.cpu.is_arm:
        raise BoardError(f"--board {board} is no microcontroller. Leave it out, to take the chip from the project")
    usage.channels = as_st_counts(chip, usage.channels)
    region = resolve_options(chip, {}).mpu_region
    chip = chip.model_copy(update={"defaults": given(chip.defaults | {"mpu_region": region})})
    chip, notes = fit_memories(chip, scripts[0], usage, others) if chip.has_sections or not board else (chip, [])
    return CubeProject(layout, scripts, usage, ledger, preferring_free_streams(chip, usage.channels), notes)


def _chip(layout: CubeLayout, script: Script) -> Board:
    if layout.chip is None:
        raise BoardError(f"{layout.root} has no .ioc file that names the chip. Name it with --board")
    if layout.is_second_core:
        return second_core_board(layout.chip, script)
    try:
        return load_board(layout.chip)
    except BoardError as error:
        raise BoardError(f"the project's chip is {layout.chip}: name a board for it with --board.\n{error}") from error


def _dma_reaches_free_ram(board: Board, channel: str | None) -> bool:
    """Whether the channel can reach some free RAM. Also true if there is no such channel."""
    controller = board.dma.get((channel or "").partition(":")[0])
    return not controller or any(ram.available for name, ram in board.rams.items() if name in controller.reaches)
