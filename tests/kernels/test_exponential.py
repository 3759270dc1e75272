"""exp, tanh and the logistic function without libm."""

import numpy as np
import pytest

import arenac
from tflite_writer import Tensor, Writer

FUNCTIONS = {"EXP": np.exp, "TANH": np.tanh, "LOGISTIC": lambda x: 1 / (1 + np.exp(-x))}


@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m7"])
def test_each_value_is_within_a_millionth_of_itself(board, arm, tmp_path):
    sizes = np.concatenate([np.geomspace(1e-30, 120, 1500), np.linspace(0, 90, 1500), [1e30, np.inf, np.nan]])
    values = np.concatenate([sizes, -sizes]).astype(np.float32)
    net = Writer([Tensor(values.shape, "float32")])
    path = net.save(
        tmp_path / "m.tflite", *(net.node(name, net.inputs, Tensor(values.shape, "float32")) for name in FUNCTIONS)
    )
    for found, function in zip(arenac.run(path, board, values).outputs[0], FUNCTIONS.values(), strict=True):
        with np.errstate(over="ignore"):
            wanted = function(values.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=2e-38)
