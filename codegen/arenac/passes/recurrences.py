"""Makes one layer of a float LSTM or GRU that an exporter wrote as a loop or step by step.

The sums are added in another order, so the last bits of a result can change.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.movement import Concatenate, joined, strided
from arenac.graph.plain import Arithmetic
from arenac.graph.recurrent import AssignVariable, FloatGru, FloatLstm, ReadVariable, Recurrent, initial_state
from arenac.graph.tensor import like, with_extent
from arenac.passes.cells import CellStep, GateSum, cell_steps
from arenac.passes.expressions import Expressions, Run
from arenac.passes.tidying import drop_unused
from arenac.passes.wiring import Wiring, reshape, rewritten


def fuse_recurrences(model: Model) -> Model:
    """A layer that reads another's steps shows as a sequence only once that one is fused."""
    while chains := list(_chains(model)):
        wiring = Wiring(model)
        changes = {op: new for chain in chains for op, new in _fused(chain, wiring).items()}
        fused = [op for new in changes.values() for op in new if isinstance(op, Recurrent)]
        sequences, model = {op.output for op in fused}, drop_unused(rewritten(model, changes))
        model = drop_unused(_without_joins(_without_copies(model, sequences), sequences))
        model = _with_last_steps_only(model, fused)
    return model


def _chains(model: Model) -> Iterator[list[CellStep]]:
    """Steps from a state of zero or after an opening step, with the same weights, whose inputs lie evenly."""
    ends: dict[CellStep, list[CellStep]] = {}
    for step in cell_steps(model):
        if not step.gates:
            continue
        if step.before is None or not step.before.gates:
            ends[step] = [step]
        elif step.before in ends and _continues(ends[step.before], step):
            chain = ends[step] = ends.pop(step.before)
            chain.append(step)
    return (chain for chain in ends.values() if len(chain) > 1)


def _continues(chain: Sequence[CellStep], step: CellStep) -> bool:
    last, run = chain[-1], step.source
    is_even = len(chain) == 1 or run.start - last.source.start == last.source.start - chain[-2].source.start
    is_alike = step.is_gru == last.is_gru and run._replace(start=0) == last.source._replace(start=0)
    return is_even and is_alike and all(map(_agree, last.gates, step.gates))


def _agree(earlier: GateSum | None, later: GateSum | None) -> bool:
    """A first step has no weights for the hidden state, and its biases were added up by the exporter or on the PC."""
    if earlier is None or later is None:
        return later is not None
    pairs = (earlier.from_input, later.from_input), (earlier.from_hidden, later.from_hidden)
    are_equal = all(a is None or (b is not None and np.array_equal(a, b)) for a, b in pairs)
    return are_equal and np.allclose(earlier.bias, later.bias, rtol=1e-6, atol=1e-7)


def _fused(chain: Sequence[CellStep], wiring: Wiring) -> dict[Operator, list[Operator]]:
    """Each step's result becomes a row of the new layer's output. A last cell that others read comes from its state."""
    first, second = chain[:2]
    run, layer, units = first.source, first.op, first.op.output.size
    steps, output = like(run.tensor, (len(chain), run.length)), like(chain[-1].op.output, (len(chain), units))
    gates = [gate for gate in second.gates if gate]
    from_input, from_hidden = (
        [each for gate in gates if (each := getattr(gate, side)) is not None] for side in ("from_input", "from_hidden")
    )
    weights: Array = np.concatenate([from_input, from_hidden], 2, dtype=np.float32)
    bias = np.array([gate.bias for gate in gates], np.float32)
    states = [initial_state(replace(output, name=f"{output.name} ({name})"), (1, units)) for name in ("hidden", "cell")]
    head = layer.index, "GRU" if first.is_gru else "LSTM", (steps,), output, 1, True
    fused: Recurrent = (
        FloatGru(*head, weights, bias[:3], bias[3], states=tuple(states[:1]), restarts=first.before is None)
        if first.is_gru
        else FloatLstm(*head, weights, bias, states=tuple(states), restarts=first.before is None)
    )
    changes: dict[Operator, list[Operator]] = {
        step.op: [strided(fused, output, step.op.output, row * units, [(units, 1)])] for row, step in enumerate(chain)
    }
    axes = (len(chain), second.source.start - run.start), (run.length, 1)
    changes[layer][:0] = (
        *_from_the_opening(fused, first.before),
        strided(fused, run.tensor, steps, run.start, axes),
        fused,
    )
    cell = chain[-1].cell
    if cell and cell == Run.whole(cell.tensor) and (cell.tensor in wiring.outputs or wiring.readers[cell.tensor][1:]):
        read = ReadVariable(
            wiring.writers[cell.tensor].index, "READ_VARIABLE", (), cell.tensor, states=fused.states[1:]
        )
        changes[wiring.writers[cell.tensor]] = [read]
    return changes


def _from_the_opening(fused: Recurrent, opening: CellStep | None) -> Iterator[Operator]:
    """The layers that copy its results into the states."""
    runs = [Run.whole(opening.op.output), opening.cell] if opening else []
    for run, state in zip(filter(None, runs), fused.states, strict=False):
        values = like(run.tensor, (1, run.length))
        yield strided(fused, run.tensor, values, run.start, [(run.length, 1)])
        yield AssignVariable(fused.index, "ASSIGN_VARIABLE", (values,), like(values, ()), states=(state,))


def _without_copies(model: Model, sequences: set[Tensor]) -> Model:
    """A first step adds a gate times a state of zero to its result."""
    expressions = Expressions(model, ())
    changes: dict[Operator, list[Operator]] = {}
    for op in (op for op in model.nodes if isinstance(op, Arithmetic) and op.output.type == "float32"):
        match list(expressions.polynomial(Run.whole(op.output), depth=2).items()):
            case [((run,), 1)] if run.tensor in sequences:
                changes[op] = [strided(op, run.tensor, op.output, run.start, [(run.length, 1)])]
    return rewritten(model, changes)


def _without_joins(model: Model, sequences: set[Tensor]) -> Model:
    """Where the steps' results were put together again, the rows of the sequence serve."""
    expressions = Expressions(model, ())
    changes: dict[Operator, list[Operator]] = {}
    for op in (op for op in model.nodes if isinstance(op, Concatenate) and math.prod(op.output.shape[: op.axis]) == 1):
        origins = [expressions.origin(Run.whole(tensor)) for tensor in op.inputs]
        at = [i for i, run in enumerate(origins) if run.tensor is origins[len(origins) // 2].tensor]
        runs, first = origins[at[0] : at[-1] + 1], origins[at[0]]
        step = origins[at[-1]].start - origins[at[-2:][0]].start
        if (
            first.tensor in sequences
            and runs[1:]
            and runs == [first._replace(start=first.start + i * step) for i in range(len(runs))]
        ):
            before, after = op.inputs[: at[0]], op.inputs[at[-1] + 1 :]  # an opening step
            extent = sum(tensor.shape[op.axis] for tensor in op.inputs[at[0] : at[-1] + 1])
            rows = like(op.output, with_extent(op.output.shape, op.axis, extent))
            move = strided(op, first.tensor, rows, first.start, [(len(runs), step), (first.length, 1)])
            changes[op] = [move, joined(op, [*before, rows, *after], op.output, op.axis)]
    return rewritten(model, changes)


def _with_last_steps_only(model: Model, fused: Sequence[Recurrent]) -> Model:
    wiring, expressions = Wiring(model), Expressions(model, ())
    changes: dict[Operator, list[Operator]] = {}
    for op in fused:
        units, readers = op.output.shape[-1], wiring.readers[op.output]
        last = Run(op.output, op.output.size - units, units)
        if all(expressions.origin(Run.whole(reader.output)) == last for reader in readers):
            output = like(op.output, (1, units))
            changes |= {reader: [reshape(reader, output, reader.output)] for reader in readers}
            changes[op] = [replace(op, output=output)]
    return rewritten(model, changes)
