"""Plays the application's part around the plan, in the ways that the generated API allows."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby, product

from arenac.graph import Array
from arenac.plan.buffers import Address, Role
from arenac.plan.check.machine import Machine, blaming
from arenac.plan.check.space import ViolationError, require_values
from arenac.plan.model import Plan, Port
from arenac.plan.steps import Action, Compute, NextBand, Show, addresses, unrolled

# Whether DMA fills and drains the slots of each run. Slot 0 sees DMA after DMA, and slot 1 DMA after the CPU.
_BY_DMA = (True, False, True, True, False)


def replay(plan: Plan) -> None:
    machine = Machine(plan)
    _execute(machine, unrolled(plan.setup), "net_init(), step")
    if plan.shows_layers:
        _require_shows(plan)
    if plan.has_slots:
        _SampleStream(machine).play()
        return
    lasts = any(buffer.is_permanent for buffer in plan.homes) or any(a.zone.is_cached(plan.board) for a in plan.arenas)
    for run in range(3 if any(arena.zone.is_work for arena in plan.arenas) else 2):
        if run == 2:
            machine.lend_work_arenas()
        for port in plan.inputs:
            _write_band(machine, port, run, 0)
        if run == 1 and not plan.shares_io:  # the last run's outputs must outlive the refill
            _read_outputs(machine, run - 1)
        if run and not lasts:  # nothing passes from one run to the next
            break
        _run(machine, run, partial(_write_band, machine, plan.inputs[0], run))
        _read_outputs(machine, run)
        with blaming("after the run"):
            for port in (port for port in plan.inputs if port.buffer.is_kept):
                machine.read_tensor(Address(port.buffer), port.tensor, run)


def _band(machine: Machine, port: Port, run: int, band: int) -> Array:
    return machine.numbering.of_tensor(port.tensor, run)[band * port.bytes : (band + 1) * port.bytes]


def _write_band(machine: Machine, port: Port, run: int, band: int) -> None:
    machine.write(Address(port.buffer), _band(machine, port, run, band))


def _run(machine: Machine, run: int, supply: Callable[[int], None]) -> None:
    """`supply` puts the band of that number in place."""
    count, bands = machine.plan.inputs[0].bands, iter(range(1, machine.plan.inputs[0].bands))
    if (waits := sum(isinstance(action, NextBand) for action in machine.plan.actions)) != count - 1:
        raise ViolationError(f"the input has {count} band(s), and the run takes {waits + 1}")
    machine.run, machine.on_next_band = run, lambda: supply(next(bands))
    _execute(machine, machine.plan.actions, "step")


def _require_shows(plan: Plan) -> None:
    """Each layer's result is shown after its last call, and before the next layer's first."""
    events = (action for action in plan.actions if isinstance(action, Compute | Show))
    found = [key for key, _ in groupby(events, lambda action: (action.kernel, isinstance(action, Show)))]
    for position, expected in enumerate(product(plan.kernels, (False, True))):
        if found[position : position + 1] != [expected]:
            raise ViolationError(f"layer {expected[0].op.index}: the wait for others to look at its result is missing")


def _execute(machine: Machine, actions: Iterable[Action], step: str) -> None:
    for number, action in enumerate(actions):
        with blaming(f"{step} {number}"):
            machine.execute(action)
    for channel in machine.busy_channels:
        raise ViolationError(f"the last {step} is over, and a wait for {channel} is missing")


def _read_outputs(machine: Machine, run: int) -> None:
    with blaming("after the run"):
        for port in machine.plan.outputs:
            machine.read_tensor(Address(port.buffer), port.tensor, run)


class _SampleStream:
    """While one sample is computed, the next one arrives and the last result leaves.

    An input takes a turn for each of its bands, and an output for each run.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine, self._plan = machine, machine.plan
        self._written_by_cpu = {(port, slot) for port in self._plan.inputs for slot in (0, 1)}

    def play(self) -> None:
        for port in self._plan.inputs:
            self._fill(port, 0)
            self._submit(port, 0)
        # Ports share a channel, and the driver queues their transfers. The last one is left running.
        *early_inputs, late_input = self._plan.inputs
        *early_outputs, late_output = self._plan.outputs
        shared = self._channel_is_shared(late_input, late_output)
        for run in range(len(_BY_DMA) - 1):
            turn = run * late_input.bands
            for port in early_inputs:
                self._fill(port, turn + 1)
                self._submit(port, turn + 1)
            self._fill(late_input, turn + 1)
            self._machine.slot = {port.buffer: turn % 2 for port in self._plan.inputs}
            self._machine.slot |= {port.buffer: run % 2 for port in self._plan.outputs}
            self._machine.lend_work_arenas()
            _run(self._machine, run, partial(self._next_band, late_input, turn))
            _read_outputs(self._machine, run)
            self._submit(late_input, turn + late_input.bands)
            if run and not shared:
                self._release(late_output, run - 1)
            for port in self._plan.outputs:
                self._drain(port, run)
                if shared or port in early_outputs:
                    self._release(port, run)

    def _next_band(self, port: Port, first_turn: int, band: int) -> None:
        self._submit(port, first_turn + band)
        self._fill(port, first_turn + band + 1)
        self._machine.slot[port.buffer] = (first_turn + band) % 2

    @staticmethod
    def _channel_is_shared(first: Port, second: Port) -> bool:
        return (
            first.handoff is not None and second.handoff is not None and first.handoff.channel == second.handoff.channel
        )

    def _stage(self, port: Port, turn: int, stage: str) -> None:
        assert port.handoff is not None
        self._machine.slot[port.buffer] = turn % 2
        with blaming(f"{stage} of {port.buffer.name}"):
            for action in port.handoff.stages[stage]:
                self._machine.execute(action)

    def _fill(self, port: Port, turn: int) -> None:
        self._machine.slot[port.buffer] = turn % 2
        if (port, turn % 2) in self._written_by_cpu:
            self._written_by_cpu.remove((port, turn % 2))
            self._stage(port, turn, "acquire")
        numbers = _band(self._machine, port, *divmod(turn, port.bands))
        if _BY_DMA[turn % len(_BY_DMA)]:
            self._machine.incoming = numbers
            if source := _far_end(port):
                self._machine.write(source, numbers)
            self._stage(port, turn, "transfer")
        else:
            self._machine.write(Address(port.buffer), numbers)
            self._written_by_cpu.add((port, turn % 2))

    def _submit(self, port: Port, turn: int) -> None:
        if _BY_DMA[turn % len(_BY_DMA)]:
            self._stage(port, turn, "finish")
            self._stage(port, turn, "submit")

    def _drain(self, port: Port, run: int) -> None:
        if _BY_DMA[run]:
            if copy := _far_end(port):
                self._machine.scribble(copy, port.tensor.nbytes)
            self._stage(port, run, "acquire")
            self._stage(port, run, "transfer")

    def _release(self, port: Port, run: int) -> None:
        if _BY_DMA[run]:
            self._stage(port, run, "finish")
            if copy := _far_end(port):
                self._machine.read_tensor(copy, port.tensor, run)
            else:
                with blaming(f"what left {port.buffer.name}"):
                    require_values(self._machine.outgoing, self._machine.numbering.of_tensor(port.tensor, run))


def _far_end(port: Port) -> Address | None:
    """The application's own buffer, if the slot is copied from or to one."""
    assert port.handoff is not None
    ends = (address.buffer for action in port.handoff.transfer for address in addresses(action))
    return next((Address(buffer) for buffer in ends if buffer.role == Role.EXTERNAL), None)
