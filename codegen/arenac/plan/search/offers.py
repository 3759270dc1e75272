"""What each layer can be computed with, whole or by rows, and what the user's options allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from arenac.board import Board
from arenac.graph import Operator, Tensor
from arenac.kernels import Kernel, Target, candidates
from arenac.kernels.cost import call_cycles, code_bytes
from arenac.kernels.select import summing_candidate
from arenac.plan.build import shows_layers, weight_uses
from arenac.plan.price import fetch_cycles, missed_share
from arenac.plan.rules import Rules, WeightMode
from arenac.plan.settings import PlanSettings
from arenac.plan.stages import Stage, total_rows
from arenac.plan.storage import Storage
from arenac.plan.weights import channel_groups, largest_slice, weight_bytes
from arenac.support.errors import ModelError
from arenac.support.units import divide_up, format_shape

CALL_ROWS = (1, 2, 4, 8)
LONG_CALL_ROWS = (64, 512, 4096, 32768, 262144)
MAX_IMAGES = 32_768
_CYCLES_PER_FLASH_BYTE = 1e5
"""With --optimize flash, time only settles ties."""
_LOOP_BYTES = 200


@dataclass(frozen=True, eq=False)
class Offer:
    kernels: Mapping[int | None, Sequence[Kernel]]
    """By the rows of a call. It has only None if the layer must be computed whole."""
    summing: Kernel | None
    """For the end of a longer stage."""
    may_join: bool
    """It may share a stage with others."""
    slice_bytes: int
    """For streamed weights, its own or the next layer's, if it is computed whole."""
    board: Board
    cycles_per_byte: float
    """To fetch its weights, if they come through the cache or from external flash."""
    streams: bool
    """Computed whole, it gets its weights by DMA. By rows, each call would fetch them."""
    saves_flash: bool
    takes_bands: bool
    """It reads an input that comes in bands, so it must run by rows, from the top."""

    @property
    def usual(self) -> Kernel:
        return self.kernels[None][0]

    @cached_property
    def _fewest_cycles(self) -> float:
        """Cutting a layer up gains no time, whatever the roundings in an estimate say."""
        return min(self._cycles(kernel, None) for kernel in self.kernels[None])

    def _cycles(self, kernel: Kernel, calls: int | None) -> float:
        """With the time to fetch its weights. `calls` is None if it is computed whole."""
        size, fetches = weight_bytes(kernel), 1.0
        if self.streams:
            fetches = calls or 0
        elif self.board.cache:
            sweeps = kernel.output.batches * kernel.weight_sweeps(kernel.whole())
            fetches += (max(sweeps, calls or 0) - 1) * missed_share(self.board, size)
        return kernel.cycles + fetches * size * self.cycles_per_byte

    def cost(self, kernel: Kernel, rows: int | None) -> float:
        """In cycles, before placement. It only draws up the shortlist: the price of the placed plans decides."""
        calls = divide_up(total_rows(kernel), rows) if rows else kernel.output.batches
        cycles = max(self._cycles(kernel, calls if rows else None), self._fewest_cycles) + calls * call_cycles(kernel)
        flash = _flash_cost(kernel) + _LOOP_BYTES * bool(rows) if self.saves_flash else 0
        return cycles + _CYCLES_PER_FLASH_BYTE * flash


def _flash_cost(kernel: Kernel) -> int:
    return sum(constant.data.nbytes for constant in kernel.constants) + code_bytes([kernel], has_drivers=False)


def make_offers(
    storage: Storage,
    board: Board,
    options: PlanSettings,
    rules: Rules,
    target: Target,
    known: dict[Operator, list[Kernel]],
    most_calls: int,
) -> list[Offer]:
    """`known` remembers the kernels for dense tensors, from one order of the layers to the next."""

    def kernels_for(op: Operator) -> list[Kernel]:
        if not storage.layouts.keys().isdisjoint((*op.inputs, op.output)):
            return candidates(op, target, storage.layouts, CALL_ROWS)
        return known.get(op) or known.setdefault(op, candidates(op, target, None, CALL_ROWS))

    offered = list(map(kernels_for, storage.layers))
    if target.goal == "flash":
        offered = [sorted(each, key=_flash_cost) for each in offered]
    usual = [next(kernel for kernel in each if kernel.rows is None) for each in offered]
    for kernel in (each for each in usual if each.output.batches > MAX_IMAGES):
        raise ModelError(
            f"layer {kernel.op.index}, {kernel.op.name}, makes {format_shape(kernel.op.output.shape)} as "
            f"{kernel.output.batches:,} images, and the limit is {MAX_IMAGES:,}. Export it with a smaller batch"
        )
    uses = weight_uses(storage, [Stage((kernel,)) for kernel in usual], board, options, rules)
    streamed = (kernel for kernel, use in uses.items() if use.mode == WeightMode.STREAM)
    slices = {kernel: largest_slice(kernel, channel_groups(kernel, options.weight_slice)) for kernel in streamed}
    shared = max((size for size in slices.values() if size <= options.weight_slice), default=0)
    outside = _pinned_outside(storage, board, rules)
    row_bytes = {storage.root(k.op.output): k.op.output.nbytes // total_rows(k) for k in usual}

    tallest = max((kernel.height for kernel in usual), default=0)
    call_rows = (*CALL_ROWS, *(rows for rows in LONG_CALL_ROWS if tallest > rows // 8 * most_calls))

    def offer(kernel: Kernel, following: Kernel, others: Sequence[Kernel]) -> Offer:
        op, whole = kernel.op, [each for each in others if each.rows is None]
        takes_bands = options.input_rows is not None and storage.model.inputs[0] in op.inputs
        streams = kernel in slices
        slice_bytes = 2 * max((max(slices[each], shared) for each in (kernel, following) if each in slices), default=0)
        memory = uses[kernel].storage if kernel in uses else board.flash
        fetch = fetch_cycles(board, memory) * (streams or board.is_cached(memory))
        alone = Offer(
            {None: whole}, None, False, slice_bytes, board, fetch, streams, target.goal == "flash", takes_bands
        )
        must_stream = streams and rules.weights(op.index, board)[0] == WeightMode.STREAM
        has_tiles = any(
            each.is_dense and storage.root(each.tensor) in outside for each in (*kernel.inputs, kernel.output)
        )
        if (op.states or must_stream or has_tiles) and not takes_bands:
            return alone
        heights = (rows for rows in call_rows if kernel.height <= rows * most_calls)
        by_rows = {rows: [each for each in others if each.rows == rows] or whole for rows in (None, *heights)}
        source = storage.root(op.input) if op.inputs else None
        is_dense = all(each.is_dense for each in (*kernel.inputs, kernel.output))
        summing = summing_candidate(kernel, target, row_bytes[source]) if source in row_bytes and is_dense else None
        return replace(alone, kernels=by_rows, summing=summing, may_join=not shows_layers(board, options))

    return list(map(offer, usual, [*usual[1:], usual[-1]], offered))


def _pinned_outside(storage: Storage, board: Board, rules: Rules) -> set[Tensor]:
    model = storage.model
    roles = {op.output: ("activation", op.index) for op in storage.layers}
    roles |= {tensor: ("input", i) for i, tensor in enumerate(model.inputs)}
    roles |= {storage.root(tensor): ("output", i) for i, tensor in enumerate(model.outputs)}
    pins = {tensor: rules.pin(role, [number], board.rams, [tensor.name]) for tensor, (role, number) in roles.items()}
    return {storage.root(tensor) for tensor, pin in pins.items() if pin and board.rams[pin.memory].external}
