"""Any slice gives the bytes that the whole layer does."""

import numpy as np
import pytest

from arenac.kernels import Slice
from arenac.plan import work
from arenac.support.units import round_up
from nets import FAMILIES, layer_zoo
from support import assert_matches


def random_slices(kernel):
    rng = np.random.default_rng(kernel.op.index)
    view = kernel.output.view
    rows = int(rng.integers(1, 4))
    channels = kernel.channel_step * int(rng.integers(1, 4)) if kernel.channel_step else view.channels
    channels = max(channels, round_up(view.channels // 4, kernel.channel_step or 1))
    return [
        Slice(batch, row, min(rows, view.height - row), channel, min(channels, view.channels - channel))
        for batch in range(kernel.output.batches)
        for row in range(0, view.height, rows)
        for channel in range(0, view.channels, channels)
    ]


@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_rows_and_channels(board, back_end, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 6, seed=11), board, vectors=2, **back_end)
