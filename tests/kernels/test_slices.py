"""Any slice gives the bytes that the whole layer does."""

import pytest

from arenac.plan import work
from nets import FAMILIES, layer_zoo
from random_slices import random_slices
from support import TIMES, assert_matches


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_rows_and_channels(board, back_end, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 3 * TIMES, seed=11), board, vectors=2, **back_end)
