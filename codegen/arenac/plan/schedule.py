"""Orders the calls and transfers of all layers, so that data moves while the kernels compute."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arenac.kernels import Constant, Kernel
from arenac.plan.buffers import Address, Buffer, Lifetime
from arenac.plan.lifetimes import lifetimes_of
from arenac.plan.movement import Movement
from arenac.plan.stages import Stage, weave
from arenac.plan.steps import Action, Channel, DmaStart, DmaWait, Show
from arenac.plan.storage import Storage
from arenac.plan.supplies import Supplies
from arenac.plan.tensors import tensor_buffers
from arenac.plan.work import Cutter, Tile


@dataclass(frozen=True, eq=False)
class Schedule:
    setup: tuple[Action, ...]
    actions: tuple[Action, ...]
    buffers: tuple[Buffer, ...]
    constants: Mapping[Constant, Buffer]
    inputs: tuple[Buffer, ...]
    outputs: tuple[Buffer, ...]
    lifetimes: Mapping[Buffer, Lifetime]
    filled: tuple[Buffer, ...]
    """The inputs, and any ring that a peripheral fills on their behalf."""


def make_schedule(storage: Storage, stages: Sequence[Stage], movement: Movement) -> Schedule:
    """A layer that has tiles is cut by them, whatever its stage says."""
    model, kernels = storage.model, [kernel for stage in stages for kernel in stage.kernels]
    weaves = {
        stage: weave(stage, storage) for stage in stages if stage.rows and stage.kernels[0] not in movement.tilings
    }
    whole = {stage.kernels[0] for stage in stages if stage not in weaves}
    line_bytes = {tensor: size for each in weaves.values() for tensor, size in each.line_bytes.items()}
    written_by_dma = {kernel.op.output for kernel, tiling in movement.tilings.items() if tiling.stores}
    written_by_dma.update(model.inputs if movement.edges.has_slots else ())
    buffer_of = tensor_buffers(storage, kernels, whole, line_bytes, movement.edges, written_by_dma, movement.line)
    supplies = Supplies(kernels, buffer_of.values(), movement)
    cutter = Cutter(storage, buffer_of, supplies, movement)
    work = [cutter.cut_stage(s.kernels, weaves[s]) if s in weaves else cutter.cut(s.kernels[0]) for s in stages]
    order = _TransferOrder(work)
    for position, (stage, tiles) in enumerate(zip(stages, work, strict=True)):
        this_and_next = [each.kernels[0] for each in stages[position : position + 2]]
        order.add_layer(tiles, () if stage in weaves else this_and_next)
        if movement.shows_layers:
            (kernel,) = stage.kernels
            result = kernel.op.output
            order.actions.append(Show(kernel, Address(buffer_of[result]), result.nbytes, movement.channels.watcher))
    inputs, outputs = (tuple(buffer_of[tensor] for tensor in edge) for edge in (model.inputs, model.outputs))
    rings = (movement.capture.ring,) if movement.capture and movement.capture.ring else ()
    lifetimes = lifetimes_of(order.actions, inputs + rings, outputs)
    setup, buffers = tuple(supplies.setup), (*supplies.buffers, *rings)
    return Schedule(
        setup, tuple(order.actions), buffers, supplies.constants, inputs, outputs, lifetimes, inputs + rings
    )


class _TransferOrder:
    """A transfer starts once its buffer is free, and is awaited only when its bytes or its channel are needed."""

    def __init__(self, layers: Sequence[Sequence[Tile]]) -> None:
        self.actions: list[Action] = []
        self._running: dict[Channel, DmaStart] = {}
        calls = (call for tiles in layers for tile in tiles for call in tile.calls)
        self._weights = deque(call.new_weights for call in calls if call.new_weights)
        self._is_fetching_weights = False

    def add_layer(self, tiles: Sequence[Tile], this_and_next: Sequence[Kernel]) -> None:
        self._fetch_weights(this_and_next)
        for load in tiles[0].loads:
            self._start(load)
        for number, tile in enumerate(tiles):
            for load in tile.loads:
                self._wait(load)
            coming = tiles[number + 1].loads if number + 1 < len(tiles) else ()
            for position, call in enumerate(tile.calls):
                if call.new_weights:
                    self._wait(call.new_weights)
                    self._is_fetching_weights = False
                    self._fetch_weights(this_and_next)
                for i, load in enumerate(coming):
                    if i * len(tile.calls) // len(coming) == position:
                        self._start(load)
                self.actions.append(call.action)
            if tile.store:
                self._start(tile.store)
        if tiles[-1].store:
            self._wait(tiles[-1].store)

    def _fetch_weights(self, layers: Sequence[Kernel]) -> None:
        """One slice ahead, and no more than one layer, so that its buffer is not held for long."""
        if not self._is_fetching_weights and self._weights and self._weights[0].kernel in layers:
            self._start(self._weights.popleft())
            self._is_fetching_weights = True

    def _start(self, transfer: DmaStart) -> None:
        if transfer.channel in self._running:
            self.actions.append(DmaWait(transfer.channel))
        self._running[transfer.channel] = transfer
        self.actions.append(transfer)

    def _wait(self, transfer: DmaStart) -> None:
        if self._running.get(transfer.channel) is transfer:
            del self._running[transfer.channel]
            self.actions.append(DmaWait(transfer.channel))
