"""Float LSTMs and GRUs of plain layers, as exporters write them: in a loop, or step by step."""

import numpy as np

from nets_movement import integers
from tflite_writer import Tensor, Writer

INPUTS, UNITS = 5, 6


def floats(*shape, data=None):
    return Tensor(shape, "float32", data=data)


class Cell:
    def __init__(self, kind, seed=0):
        rng, self.kind, self.gates = np.random.default_rng(seed), kind, 4 if kind == "lstm" else 3
        self.parameters = [
            [rng.normal(size=(self.gates * UNITS, size)) / 2, rng.normal(size=self.gates * UNITS)]
            for size in (INPUTS, UNITS)
        ]

    def step(self, graph, x, hidden, cell):
        def apply(name, *inputs):
            return graph.node(name, list(inputs), floats(1, UNITS))

        def gates(values, parameters):
            constants = [floats(*each.shape, data=each) for each in parameters]
            sums = graph.node("FULLY_CONNECTED", [values, *constants], floats(1, self.gates * UNITS))
            parts = [floats(1, UNITS) for _ in range(self.gates)]
            return graph.node("SPLIT", [integers(1), sums], parts, num_splits=self.gates)

        first, second = gates(x, self.parameters[0]), gates(hidden, self.parameters[1])
        opened = [apply("LOGISTIC", apply("ADD", a, b)) for a, b in zip(first, second, strict=True)]
        if self.kind == "lstm":
            added = apply("MUL", opened[0], apply("TANH", apply("ADD", first[2], second[2])))
            cell = apply("ADD", apply("MUL", opened[1], cell), added)
            return apply("MUL", opened[3], apply("TANH", cell)), cell
        candidate = apply("TANH", apply("ADD", first[2], apply("MUL", opened[1], second[2])))
        if self.kind == "torch gru":
            return apply("ADD", candidate, apply("MUL", opened[0], apply("SUB", hidden, candidate))), cell
        rest = apply("SUB", floats(data=1), opened[0])
        return apply("ADD", apply("MUL", opened[0], hidden), apply("MUL", rest, candidate)), cell


def zeros(unless=0):
    return floats(1, UNITS, data=np.zeros((1, UNITS)) + unless)


def _row(graph, sequence, position):
    return graph.node("GATHER", [sequence, position], floats(1, INPUTS), table="GatherOptions")


def looped(path, kind, steps, takes_state=False):
    """It gives the last hidden state. If it takes both states as inputs, it gives both."""

    def carried():
        return [Tensor((), "int32"), floats(steps, 1, INPUTS), floats(1, UNITS), floats(1, UNITS)]

    net, condition, body = Writer([floats(steps, 1, INPUTS)]), Writer(carried()), Writer(carried())
    condition.outputs = [condition.node("LESS", [condition.inputs[0], integers(steps)], Tensor((), "bool"))]
    counter, sequence, *state = body.inputs
    state = Cell(kind).step(body, _row(body, sequence, counter), *state)
    body.outputs = [body.node("ADD", [counter, integers(1)], Tensor((), "int32")), sequence, *state]
    net.inputs += [floats(1, UNITS), floats(1, UNITS)] * takes_state
    start = [integers(0), net.inputs[0], *(net.inputs[1:] or [zeros(), zeros()])]
    options = {"cond_subgraph_index": condition, "body_subgraph_index": body}
    results = net.node("WHILE", start, carried(), table="WhileOptions", **options)
    return net.save(path, *results[2 : 3 + (takes_state and kind == "lstm")])


def unrolled(path, cells, order, start=0):
    """A step for each cell, which reads the row that `order` names. It gives all hidden states."""
    net, state, results = Writer([floats(len(order), 1, INPUTS)]), (zeros(start), zeros(start)), []
    for cell, row in zip(cells, order, strict=True):
        state = cell.step(net, _row(net, net.inputs[0], integers(row)), *state)
        results.append(state[0])
    return net.save(path, net.node("CONCATENATION", results, floats(len(order), UNITS), axis=0))
