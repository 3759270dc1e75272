"""Makes the buffers that layers need beside their tensors: constants, scratch, state, tiles and slices of weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from arenac.kernels import Constant, Kernel, Operand
from arenac.plan.buffers import ALIGNMENT, Address, Buffer, Role
from arenac.plan.movement import Movement
from arenac.plan.rules import WeightMode
from arenac.plan.steps import Action, CpuCopy, DmaStart, DmaWait
from arenac.plan.tensors import constant_buffer, layer_name
from arenac.plan.tiling import Tiling, half_bytes
from arenac.plan.weights import channel_groups, largest_slice, weight_bytes
from arenac.support.units import round_up


def half_of(buffer: Buffer, turn: int) -> Address:
    return Address(buffer, turn % buffer.halves * (buffer.size // buffer.halves))


@dataclass(frozen=True)
class Belongings:
    weights: Buffer | None
    scratch: Address | None
    states: tuple[Address, ...]


class Supplies:
    def __init__(self, kernels: Sequence[Kernel], tensors: Iterable[Buffer], movement: Movement) -> None:
        self.buffers = list(dict.fromkeys(tensors))
        self.setup: list[Action] = []
        """What must happen once, before the first run."""
        self.constants: dict[Constant, Buffer] = {}
        self._by_content: dict[tuple[str | None, str, bytes], Buffer] = {}
        self._movement = movement
        self.groups = {k: self._channel_groups(k) for k in kernels if movement.mode(k) == WeightMode.STREAM}
        self._slice_buffers = self._make_slice_buffers()
        self._turns: Counter[Buffer] = Counter()
        states = dict.fromkeys(state for kernel in kernels for state in kernel.op.states)
        self._states = {
            state: self._add(Buffer(f"state_{i}", Role.STATE, round_up(state.initial.nbytes, ALIGNMENT), state=state))
            for i, state in enumerate(states)
        }

    def belongings(self, kernel: Kernel) -> Belongings:
        self.constants |= {each: self._stored(kernel, each) for each in kernel.constants}
        weights = self.constants[kernel.weights] if kernel.weights else None
        if weights and self._movement.mode(kernel) == WeightMode.COPY:
            weights = self._copy(kernel, weights)
        what, role = ("sums", Role.ACTIVATION) if kernel.summed_rows else ("scratch", Role.SCRATCH)
        scratch = Address(self._own(kernel, what, role, kernel.scratch)) if kernel.scratch else None
        return Belongings(weights, scratch, tuple(Address(self._states[state]) for state in kernel.op.states))

    def tile_buffers(self, kernel: Kernel, tiling: Tiling) -> dict[Operand, Buffer]:
        buffers = {}
        for i, operand in enumerate(tiling.operands(kernel)):
            what = "output_tiles" if operand is kernel.output else f"input_{i}_tiles"
            half = half_bytes(kernel, operand, tiling.rows)
            buffers[operand] = self._own(kernel, what, Role.TILE, half, 2, by_dma=operand is not kernel.output)
        return buffers

    def stream(self, kernel: Kernel, stored: Buffer, group: range) -> DmaStart:
        buffer, channel = self._slice_buffers[kernel], self._movement.channels.weights
        assert channel is not None
        used = kernel.weight_bytes(replace(kernel.whole(), first_channel=group.start, channels=len(group)))
        self._turns[buffer] += 1
        return DmaStart(
            channel, Address(stored, used.start), half_of(buffer, self._turns[buffer] - 1), len(used), kernel
        )

    def _stored(self, kernel: Kernel, constant: Constant) -> Buffer:
        """Layers with equal constants share them, as the rounds of an unrolled loop do."""
        use = self._movement.weights.get(kernel) if constant is kernel.weights else None
        key = (use.storage if use else None, constant.data.dtype.name, constant.data.tobytes())
        if key not in self._by_content:
            self._by_content[key] = self._add(constant_buffer(f"{layer_name(kernel)}_{constant.name}", constant))
        return self._by_content[key]

    def _copy(self, kernel: Kernel, stored: Buffer) -> Buffer:
        by_dma, channel = self._movement.weights[kernel].copied_by_dma, self._movement.channels.weights
        copy = self._own(kernel, "weights_in_ram", Role.WEIGHT, stored.size, by_dma=by_dma)
        ends = Address(stored), Address(copy), weight_bytes(kernel)
        self.setup += [DmaStart(channel, *ends, kernel), DmaWait(channel)] if by_dma and channel else [CpuCopy(*ends)]
        return copy

    def _channel_groups(self, kernel: Kernel) -> list[range]:
        tiling = self._movement.tilings.get(kernel)
        whole = tiling is not None and tiling.keeps_weights
        return channel_groups(kernel, weight_bytes(kernel) if whole else self._movement.slice_bytes)

    def _make_slice_buffers(self) -> dict[Kernel, Buffer]:
        """One ping-pong buffer serves all layers, but for those whose slices are too large for it."""
        sizes = {kernel: largest_slice(kernel, groups) for kernel, groups in self.groups.items()}
        sharing = [kernel for kernel, size in sizes.items() if size <= self._movement.slice_bytes]
        buffers: dict[Kernel, Buffer] = {}
        for users in filter(None, [sharing, *([kernel] for kernel in sizes if kernel not in sharing)]):
            name = "weight_slices" if users is sharing else f"{layer_name(users[0])}_weight_slices"
            halves, line = min(2, sum(len(self.groups[kernel]) for kernel in users)), self._movement.line
            size = halves * round_up(max(sizes[kernel] for kernel in users), line)
            layers = tuple(kernel.op.index for kernel in users)
            buffers |= dict.fromkeys(
                users, self._add(Buffer(name, Role.SLICE, size, line, owners=layers, halves=halves))
            )
        return buffers

    def _own(self, kernel: Kernel, what: str, role: Role, size: int, halves: int = 1, by_dma: bool = False) -> Buffer:
        name, alignment = f"{layer_name(kernel)}_{what}", self._movement.line if by_dma else ALIGNMENT
        total = halves * round_up(size, alignment)
        return self._add(Buffer(name, role, total, alignment, owners=(kernel.op.index,), halves=halves))

    def _add(self, buffer: Buffer) -> Buffer:
        self.buffers.append(buffer)
        return buffer
