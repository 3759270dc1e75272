"""The real STM32H743 firmware on Renode."""

import pytest

import arenac
from arenac.compiler import compile_model
from arenac.emit import project_files
from arenac.project.folder import write_project
from arenac.runner.renode import verify_on_renode
from support import CAMERA, DIGITS, EXTERNAL, assert_matches, edit, need_tools


@pytest.fixture
def renode(arm):
    need_tools("renode")


@pytest.mark.slow
def test_keyword_spotter_with_input_and_weights_by_dma(renode, models, cmsis_nn):
    options = {"weights": "stream", "weight_dma": "dma1:0", "weight_slice": "2K", "cmsis_nn": cmsis_nn}
    verification = assert_matches(models / "kws_ref_model.tflite", "stm32h743", on="renode", **options)
    assert "through the DMA slots" in verification.message


@pytest.mark.slow
def test_tiles_an_image_interrupts_and_the_itcm(renode):
    channels = {"weight_dma": "dma1:0", "load_dma": "dma1:5", "store_dma": "dma1:7", "dma_wait": "interrupt"}
    place = ["weights=qspi", "activations=sdram", "code=itcm", "input=d2:uncached"]
    assert_matches(DIGITS, EXTERNAL, on="renode", place=place, weights="stream", **channels)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("net.c", "ARENAC_MPU_DEFAULT_WRITE_THROUGH", "0", "the processor faulted"),
        ("runtime/hardware/arenac_stm32_stream.c", "M0AR 0x0Cu", "M0AR 0x10u", "differs"),
    ],
)
def test_a_wrong_region_or_register_is_found(file, old, new, said, renode, tmp_path):
    compilation = compile_model(DIGITS, EXTERNAL, {"place": "weights=qspi", "weights": "in-place"})
    write_project(tmp_path, "net", project_files(compilation))
    edit(tmp_path / file, old, new)
    verification = verify_on_renode(compilation, tmp_path)
    assert not verification
    assert said in verification.message


@pytest.mark.parametrize(
    ("board", "options", "reason"),
    [
        ("stm32h743", {"weights": "stream"}, "no true model of mdma.*--weight-dma"),
        (CAMERA, {}, "nothing is connected"),
        ("stm32f407", {}, "no Renode platform"),
    ],
)
def test_what_renode_lacks_is_refused(board, options, reason):
    with pytest.raises(arenac.OptionError, match=reason):
        arenac.verify(DIGITS, board, on="renode", **options)
