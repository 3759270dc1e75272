"""Makes the planner cut every layer into random slices."""

import numpy as np

from arenac.kernels import Slice
from arenac.support.units import round_up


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
