"""Runs the planning stages in order, for one choice of kernels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from arenac.board import Board
from arenac.graph import Model, Tensor
from arenac.kernels import Kernel
from arenac.kernels.cost import code_bytes
from arenac.passes.frame import band_count
from arenac.plan.buffers import ALIGNMENT, GUARD_BYTES, NoRoomError
from arenac.plan.capture import Capture, plan_capture
from arenac.plan.channels import Channels, choose_channels, require_apart_from_slots
from arenac.plan.code import place_code
from arenac.plan.coherency import Coherent, make_coherent
from arenac.plan.handoffs import input_handoff, output_handoff
from arenac.plan.lifetimes import lifetimes_of, live_bytes
from arenac.plan.model import Plan, Port
from arenac.plan.movement import Movement
from arenac.plan.mpu import Protection, fixed_regions
from arenac.plan.place import Placement, Wishes, place
from arenac.plan.rules import Rules, WeightMode
from arenac.plan.schedule import Schedule, make_schedule
from arenac.plan.settings import PlanSettings
from arenac.plan.sources import require_suitable_source
from arenac.plan.stages import Stage
from arenac.plan.steps import Channel, Compute
from arenac.plan.storage import Storage
from arenac.plan.tensors import Edges
from arenac.plan.tiling import choose_tiling
from arenac.plan.weights import WeightUse, choose_weight_uses, make_image
from arenac.plan.zones import bus_masters, zone_choices
from arenac.support.units import round_up

_SHARES_FOR_TILES = (1, 0.9, 0.7, 0.4, 0.2)
"""Of the room that seems free. Packing and MPU regions can take some of it."""


def flash_limit(board: Board, options: PlanSettings) -> int:
    available = board.memories[board.flash].available
    return available if options.flash is None else min(available, options.flash)


def edges_of(model: Model, board: Board, options: PlanSettings) -> Edges:
    has_slots = choose_channels(board, options).fill is not None
    return Edges(has_slots, options.keep_inputs, options.share_io, band_count(model, options))


def shows_layers(board: Board, options: PlanSettings) -> bool:
    return options.coherency == "every-layer" and bool(board.caches_ram or board.second_core)


def weight_uses(
    storage: Storage, stages: Sequence[Stage], board: Board, options: PlanSettings, rules: Rules
) -> Mapping[Kernel, WeightUse]:
    return _Planner(storage, tuple(stages), board, options, rules, 0).first_movement().weights


def make_plan(
    storage: Storage, stages: Sequence[Stage], board: Board, options: PlanSettings, rules: Rules, effort: int = 0
) -> Plan:
    """Its steps are not rolled into loops yet. Raises NoRoomError if the board's memories are too small."""
    planner = _Planner(storage, tuple(stages), board, options, rules, effort)
    draft = planner.draft(planner.first_movement(), {})
    return planner.finish(planner.tiled(draft) if options.tiling == "on" else draft)


def _line(board: Board) -> int:
    return board.cache.line if board.cache else ALIGNMENT


@dataclass(frozen=True, eq=False)
class _Draft:
    movement: Movement
    schedule: Schedule
    protection: Protection
    placement: Placement


@dataclass(frozen=True, eq=False)
class _Planner:
    storage: Storage
    stages: tuple[Stage, ...]
    board: Board
    options: PlanSettings
    rules: Rules
    effort: int

    @property
    def model(self) -> Model:
        return self.storage.model

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(kernel for stage in self.stages for kernel in stage.kernels)

    def first_movement(self) -> Movement:
        board, options = self.board, self.options
        channels = choose_channels(board, options)
        room = self._flash_for_weights()
        by_rows = {kernel for stage in self.stages if stage.rows for kernel in stage.kernels}
        uses = choose_weight_uses(
            self.kernels, by_rows, board, self.rules, channels.weights, options.weight_slice, room
        )
        return Movement(
            channels,
            _line(board),
            uses,
            options.weight_slice,
            {},
            shows_layers(board, options),
            edges_of(self.model, board, options),
            options.step_cycles,
            self._capture(channels.fill),
        )

    def _capture(self, fill: Channel | None) -> Capture | None:
        if fill is None or fill.peripheral is None:
            return None
        board, tensor, hop = self.board, self.model.inputs[0], self.options.stream
        require_suitable_source(fill.peripheral, board.peripherals[fill.peripheral], self.model, hop)
        return plan_capture(
            tensor, tensor.nbytes // band_count(self.model, self.options), hop, fill, board, _line(board)
        )

    def _flash_for_weights(self) -> int:
        """The self-test must still link, with one test vector."""
        others = [table.data for kernel in self.kernels for table in kernel.tables]
        others += [tensor.data for kernel in self.kernels for tensor in kernel.op.inputs if tensor.data is not None]
        vector = sum(tensor.nbytes for tensor in (*self.model.inputs, *self.model.outputs))
        limit = min(flash_limit(self.board, self.options), self.board.memories[self.board.flash].available - vector)
        return limit - code_bytes(self.kernels, True) - sum(round_up(data.nbytes, ALIGNMENT) + 16 for data in others)

    def draft(self, movement: Movement, settled: Mapping[Tensor, str]) -> _Draft:
        board, options = self.board, self.options
        schedule = make_schedule(self.storage, self.stages, movement)
        masters = bus_masters(schedule, movement.channels)
        choices = zone_choices(schedule, board, self.rules, masters, options, settled)
        cores = sorted({name for names in masters.values() for name in names if board.dma[name].is_core})
        fixed = fixed_regions(board, options, cores, make_image(schedule.buffers, movement.weights, board))
        protection = Protection(board, options.mpu_region or 0, fixed, masters)
        ram = 0 if options.optimize == "ram" else options.ram
        wishes = Wishes(GUARD_BYTES * options.guards, options.share_io, ram, self.effort)
        return _Draft(movement, schedule, protection, place(schedule, choices, protection, wishes))

    def tiled(self, draft: _Draft) -> _Draft:
        """The draft shows which tensors live in external RAM, and how much fast memory each layer has left."""
        reached = self._reached_by_tile_channels(draft.movement.channels)
        outside = {
            tensor: home.zone.memory
            for buffer, home in draft.placement.homes.items()
            if home.zone.memory in reached and self.board.memories[home.zone.memory].external
            for tensor in buffer.tensors
        }
        rooms = self._free_bytes(draft, reached) if outside else {}
        movable = {tensor for tensor in outside if self.storage.root(tensor) not in self.storage.divided}
        for share in _SHARES_FOR_TILES:
            chosen = {
                kernel: choose_tiling(
                    kernel, movable, int(room * share), draft.movement.mode(kernel) == WeightMode.STREAM
                )
                for kernel, room in rooms.items()
            }
            tilings = {kernel: tiling for kernel, tiling in chosen.items() if tiling}
            if not tilings:
                break
            with suppress(NoRoomError):
                return self.draft(replace(draft.movement, tilings=tilings), outside)
        return draft

    def _reached_by_tile_channels(self, channels: Channels) -> list[str]:
        if channels.load is None or channels.store is None:
            return []
        ends = [self.board.dma[channel.controller].reaches for channel in (channels.load, channels.store)]
        return [name for name in self.board.rams if all(name in reaches for reaches in ends)]

    def _free_bytes(self, draft: _Draft, reached: Sequence[str]) -> dict[Kernel, int]:
        """During each layer, in the emptiest memory that can take its tiles."""
        schedule, homes = draft.schedule, draft.placement.homes
        alive = {
            name: live_bytes([b for b, home in homes.items() if home.zone.memory == name], schedule.lifetimes)
            for name in self.board.rams
        }
        times: dict[Kernel, list[int]] = {kernel: [] for kernel in self.kernels}
        for time, action in enumerate(schedule.actions):
            if isinstance(action, Compute):
                times[action.kernel].append(time + 1)

        def free(name: str, kernel: Kernel) -> int:
            return self.board.rams[name].available - int(
                alive[name][times[kernel][0] : times[kernel][-1] + 1].max(initial=0)
            )

        def memories(kernel: Kernel) -> list[str]:
            pin = self.rules.pin("tile", [kernel.op.index], self.board.rams)
            return [pin.memory] if pin else [name for name in reached if not self.board.rams[name].external]

        banded = set(self.model.inputs if draft.movement.edges.bands > 1 else ())
        alone = [stage.kernels[0] for stage in self.stages if len(stage.kernels) == 1]
        return {
            kernel: max((free(name, kernel) for name in memories(kernel)), default=0)
            for kernel in alone
            if banded.isdisjoint(kernel.op.inputs)
        }

    def finish(self, draft: _Draft) -> Plan:
        schedule, placement, movement = draft.schedule, draft.placement, draft.movement
        draft.protection.require_numbers(placement.regions)
        coherent = make_coherent(schedule, placement.homes, self.board)
        ports = list(self._ports(draft, coherent))
        plan = Plan(
            storage=self.storage,
            board=self.board,
            kernels=self.kernels,
            setup=coherent.setup,
            stages=self.stages,
            steps=coherent.actions,
            inputs=tuple(ports[: len(schedule.inputs)]),
            outputs=tuple(ports[len(schedule.inputs) :]),
            buffers=schedule.buffers,
            constants=schedule.constants,
            lifetimes=schedule.lifetimes
            if len(coherent.actions) == len(schedule.actions)
            else lifetimes_of(coherent.actions, schedule.filled, schedule.outputs),
            homes=placement.homes,
            arenas=placement.arenas,
            mpu=placement.regions,
            image=make_image(schedule.buffers, movement.weights, self.board),
            weight_uses=movement.weights,
            tilings=movement.tilings,
            code_homes=place_code(self.kernels, self.board, self.rules),
            shows_layers=movement.shows_layers,
            has_guards=self.options.guards,
            shares_io=self.options.share_io,
            slack=placement.slack,
        )
        require_apart_from_slots(movement.channels, set(plan.own_channels))
        return plan

    def _ports(self, draft: _Draft, coherent: Coherent) -> Iterator[Port]:
        board, fill, drain = self.board, draft.movement.channels.fill, draft.movement.channels.drain
        for tensor, buffer in zip(self.model.inputs, draft.schedule.inputs, strict=True):
            cached, run = draft.placement.homes[buffer].zone.is_cached(board), coherent.actions
            bands, capture = draft.movement.edges.bands, draft.movement.capture
            handoff = input_handoff(buffer, tensor.nbytes // bands, fill, board, cached, run, capture) if fill else None
            yield Port(tensor, buffer, handoff, bands)
        for tensor, buffer in zip(self.model.outputs, draft.schedule.outputs, strict=True):
            dirty = buffer in coherent.left_dirty
            handoff = output_handoff(buffer, tensor.nbytes, drain, board, dirty) if drain else None
            yield Port(tensor, buffer, handoff)
