"""What Hypothesis draws for the differential test: a graph, a board and options."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import nets
import nets_habits
import nets_movement
import nets_state
import nets_weighted
from interpreters import random_inputs
from nets_deep import deep_graph
from nets_math import KINDS, chained_graph, math_zoo
from nets_mixed import mixed_graph
from sequences import litert_sequence, micro_sequence
from support import EXTERNAL

_BOARDS = (
    *("host", "qemu-m0plus", "qemu-m4", "qemu-m55", EXTERNAL) * 3,
    *("qemu-m7", "stm32h743", "stm32h743", "stm32f407", "stm32f746g-disco", "stm32g0b1", "nucleo-n657x0-q"),
)
_SWITCHES = (
    *({"step_cycles": cycles} for cycles in ("2k", "20k")),
    *({"input_rows": rows} for rows in (1, 2)),
    *({switch: True} for switch in ("guards", "share_io", "share_io", "keep_inputs")),
    {"arena": "caller"},
    {"io": "direct"},
    {"coherency": "every-layer"},
)
_UNSOUND_IN_THE_INTERPRETERS = (
    "LOG int16",
    "DIV int8",
    "DIV uint8",
    "DIV int16",
    "GELU int16",
    "RSQRT int16",
    "PRELU float32",
)
"""test_math.py has the reasons, and compares them as far as one can."""


class Drawn(np.random.Generator):
    """Hypothesis makes each single choice, and so the graph's structure. Arrays come from the seed."""

    def __init__(self, data, seed):
        super().__init__(np.random.PCG64(seed))
        self._data = data

    def integers(self, low, high=None, size=None, **rest):
        if size is not None or rest:
            return super().integers(low, high, size, **rest)
        low, high = (0, low) if high is None else (low, high)
        return self._data.draw(st.integers(int(low), int(high) - 1))


@dataclass
class Graph:
    path: Path
    interpreter: object = micro_sequence
    vector: list | None = None
    """Inputs inside the operators' domains, where not any will do."""


def _some(dice, families, most=4):
    return [dice.pick(*families) for _ in range(dice.between(1, most))]


def _mixed(path, dice):
    format = dice.pick(*["int8"] * 6, "int16", "int16", "float32", "uint8")
    mixed_graph(path, dice.rng, format, dice.between(2, 14))
    return Graph(path, litert_sequence if format == "uint8" else micro_sequence)


def _lopsided(path, dice):
    """One extent is large: beyond an instruction's offsets, a byte's count, or the most calls of a layer."""
    shape = [1, dice.between(1, 4), dice.between(1, 3), dice.pick(1, 3, 4)]
    axis = dice.pick(0, 1, 2, 3)
    shape[axis] = dice.between(*((3, 40), (1000, 3000), (60, 1100), (60, 1100))[axis])
    return Graph(mixed_graph(path, dice.rng, dice.pick("int8", "int8", "int8", "int16"), dice.between(1, 5), shape))


def _plain(path, dice):
    return Graph(dice.pick(deep_graph, deep_graph, nets.tall_graph, nets.tangled_graph)(path, dice.rng))


def _chained(path, dice):
    return Graph(chained_graph(path, dice.rng, dice.pick("int8", "float32")))


def _exported(path, dice):
    kind, net = dice.pick("int8", "int8", "float32"), nets_habits.ExportedNet(dice.rng)
    habit = dice.pick(nets_habits.shuffled, nets_habits.channels_first, nets_habits.dilated, nets_habits.padded_window)
    if habit in (nets_habits.dilated, nets_habits.padded_window):
        return Graph(net.save(path, habit(net, kind)), litert_sequence)
    net, outputs = habit(dice.rng, kind)
    return Graph(net.save(path, *np.atleast_1d(outputs)))


def _int8_layers(path, dice):
    return Graph(nets.layer_zoo(path, _some(dice, [*nets.FAMILIES, "conv", "depthwise", "wide"]), 1, dice.rng))


def _weighted_layers(path, dice):
    unsigned = dice.pick(False, False, False, True)
    usable = [each for each in nets_weighted.FAMILIES if ("uint8" in each) == unsigned and "dynamic" not in each]
    nets_weighted.weighted_zoo(path, _some(dice, usable), 1, dice.rng)
    return Graph(path, litert_sequence if unsigned else micro_sequence)


def _moving_layers(path, dice):
    net, outputs = nets_movement.movement_zoo(_some(dice, nets_movement.FAMILIES), 1, dice.rng)
    return Graph(net.save(path, *outputs), litert_sequence, random_inputs(net.inputs))


def _math_layers(path, dice):
    judge = dice.pick("micro", "micro", "litert")
    usable = [kind for kind, (_, each) in KINDS.items() if each == judge and kind not in _UNSOUND_IN_THE_INTERPRETERS]
    _, vector = math_zoo(path, _some(dice, usable, 6), 1, dice.rng, suits_interpreters=True)
    return Graph(path, micro_sequence if judge == "micro" else litert_sequence, vector)


def _stateful_layers(path, dice):
    return Graph(nets_state.state_zoo(path, _some(dice, nets_state.MICRO_FAMILIES, 2), 1, dice.rng))


_GRAPHS = (
    *[_mixed] * 12,
    *[_plain] * 4,
    *[_lopsided] * 2,
    *[_chained, _exported, _exported, _int8_layers, _int8_layers, _weighted_layers, _weighted_layers],
    *[_moving_layers, _math_layers, _math_layers, _stateful_layers],
)


def draw_case(data, seed, path, cmsis_nn):
    """A budget is drawn as a share of what the plan would take without it."""
    dice = nets.Net(Drawn(data, seed))
    board = dice.pick(*_BOARDS)
    options = {"optimize": dice.pick("ram", "ram", "balanced", "balanced", "speed", "flash")}
    options["cmsis_nn"] = dice.pick(None, None, None, cmsis_nn)
    for _ in range(dice.pick(0, 0, 1, 2)):
        options |= dice.pick(*_SWITCHES)
    options |= nets.hierarchy_options(dice.rng) if board == EXTERNAL else {}
    shares = dice.pick(*[{}] * 4, {"ram": dice.between(50, 99) / 100}, {"flash": dice.between(80, 99) / 100})
    return dice.pick(*_GRAPHS)(path, dice), board, options, shares
