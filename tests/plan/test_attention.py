"""One GPT-2 attention layer, on a board with 2 MB of fast memory."""

import pytest

from arenac.compiler import compile_model
from arenac.emit import project_files
from arenac.plan.steps import DmaStart
from arenac.project.folder import write_project
from arenac.report.html.traffic import moved
from nets_movement import MovementNet
from support import run_application, succeed
from tflite_writer import Tensor

BOARD = """
format: 1
extends: stm32h743-sdram-qspi
memories:
  axi: {size: 2000000, reserved: 0}
defaults:
  reserve: [dtcm=128K, d2=288K, sram4=64K]
  place: [input=sdram, output=sdram, weights=qspi]
"""
TOKENS, HEADS, DEPTH = 512, 12, 64


def attention(path, as_keras):
    """Keras multiplies the keys by the queries, and transposes the scores."""
    net = MovementNet()
    x = net.input(1, TOKENS, HEADS * DEPTH)

    def heads(*order):
        return net.transpose(net.reshape(net.dense(x, HEADS * DEPTH), 1, TOKENS, HEADS, DEPTH), *order)

    def product(left, right, gain):
        output = net.activation(
            (1, HEADS, left.shape[2], right.shape[3]), left.scale * right.scale * gain, zero_point=0
        )
        return net.node("BATCH_MATMUL", [left, right], output, table="BatchMatMulOptions")

    scores = product(heads(0, 2, 1, 3), heads(0, 2, 3, 1), 1500)
    if as_keras:
        scores = net.transpose(scores, 0, 1, 3, 2)
    eighth = Tensor((), scale=1 / 8 / 127, data=127)
    weights = net.softmax(
        net.node("MUL", [scores, eighth], net.activation(scores.shape, scores.scale / 8, zero_point=0))
    )
    mixed = net.transpose(product(weights, heads(0, 2, 1, 3), 200), 0, 2, 1, 3)
    return net.save(path, net.dense(net.reshape(mixed, 1, TOKENS, HEADS * DEPTH), HEADS * DEPTH))


def external_bytes(plan, by_dma):
    counts = moved(plan, [action for action in plan.actions if isinstance(action, DmaStart) == by_dma])
    return sum(counts.total(name) for name, memory in plan.board.memories.items() if memory.external)


@pytest.fixture
def board(tmp_path):
    (tmp_path / "board.yaml").write_text(BOARD)
    return tmp_path / "board.yaml"


@pytest.mark.slow
def test_scores_stay_on_the_chip(board, tmp_path):
    model, folder = attention(tmp_path / "m.tflite", as_keras=False), tmp_path / "out"
    compilation = compile_model(model, board, {})
    plan = compilation.plan
    outside = compile_model(model, board, {"place": "activations=sdram"}).plan
    traffic = external_bytes(plan, by_dma=True)
    assert external_bytes(plan, by_dma=False) == 0
    assert traffic <= min(4_500_000, 0.38 * (external_bytes(outside, True) + external_bytes(outside, False)))

    write_project(folder, "net", project_files(compilation))
    body = f"""
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK && arenac_model.bytes_moved == {traffic});
    """
    succeed(run_application(folder, body))


@pytest.mark.slow
def test_transposed_scores_stay_on_the_chip_a_head_at_a_time(board, tmp_path):
    plan = compile_model(attention(tmp_path / "m.tflite", as_keras=True), board, {}).plan
    assert external_bytes(plan, by_dma=True) + external_bytes(plan, by_dma=False) <= 4_500_000
