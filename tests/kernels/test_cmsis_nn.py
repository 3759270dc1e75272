import json
import shutil

import pytest

import arenac
from cmsis_nn_copies import fake_copy, kernels
from nets import Net
from support import DIGITS, scons, succeed


def test_each_layer_is_one_call_without_a_copy():
    assert kernels(DIGITS, "stm32h743", kernels="cmsis-nn") == [
        *("arm_convolve_wrapper_s8", "arm_depthwise_conv_wrapper_s8", "arm_convolve_wrapper_s8", "arm_max_pool_s8"),
        *("arm_convolve_wrapper_s8", "arm_softmax_s8"),
    ]


@pytest.mark.parametrize(
    ("board", "call"), [("qemu-m4", "arm_fully_connected_s8"), ("qemu-m55", "arm_convolve_wrapper_s8")]
)
def test_a_dense_layer_with_helium_is_a_convolution(board, call, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 16), 4, per_channel=False))
    assert kernels(model, board, kernels="cmsis-nn") == [call]


@pytest.mark.parametrize(
    ("board", "sizes"), [("host", [112]), ("qemu-m4", [112, 96, 32]), ("qemu-m55", [128, 2976, 32])]
)
def test_scratch_is_what_the_call_needs_on_that_core(board, sizes, tmp_path):
    net = Net()
    x = net.depthwise(net.conv(net.conv(net.input(1, 6, 6, 3), 8), 8, size=(1, 1)), size=(3, 2))
    data = arenac.analyze(net.save(tmp_path / "m.tflite", net.pool(x, "AVERAGE")), board, kernels="cmsis-nn")
    assert [each["size"] for each in data["allocations"] if each["role"] == "scratch"] == sizes


def test_what_the_copy_lacks_is_native(tmp_path):
    copy = fake_copy(tmp_path / "Drivers" / "CMSIS" / "NN", "18.0.0", ["arm_softmax_s8", "arm_unrelated_s8"])
    data = arenac.generate(DIGITS, "qemu-m4", tmp_path / "out", cmsis_nn=tmp_path)
    assert [layer["kernel"] for layer in data["layers"] if layer["kernel"].startswith("arm_")] == ["arm_softmax_s8"]
    sources = json.loads((tmp_path / "out" / "net.json").read_text())["sources"]
    assert [source for source in sources if "/All/" in source] == [(copy / "Source/All/arm_softmax_s8.c").as_posix()]


def test_the_helium_softmax_of_4_0_0_is_avoided(tmp_path):
    copy = fake_copy(tmp_path, "11.2.0", ["arm_softmax_s8"])
    assert [kernels(DIGITS, board, cmsis_nn=copy)[-1] for board in ("qemu-m4", "qemu-m55")] == [
        "arm_softmax_s8",
        "softmax",
    ]


def test_an_old_or_missing_copy_is_named(tmp_path):
    with pytest.raises(arenac.OptionError, match="not a copy of CMSIS-NN"):
        arenac.analyze(DIGITS, "host", cmsis_nn=tmp_path)
    with pytest.raises(arenac.OptionError, match=r"older than 4\.0\.0.*7\.3\.0"):
        arenac.analyze(DIGITS, "host", cmsis_nn=fake_copy(tmp_path, "7.3.0", ["arm_softmax_s8"]))
    with pytest.raises(arenac.OptionError, match="--cmsis-nn DIR"):
        arenac.verify(DIGITS, "host", kernels="cmsis-nn")


@pytest.mark.slow
def test_the_copy_can_be_named_at_build_time(cmsis_nn, tmp_path):
    net, out = Net(), tmp_path / "out"
    arenac.generate(
        net.save(tmp_path / "m.tflite", net.conv(net.input(1, 5, 5, 3), 4)), "host", out, kernels="cmsis-nn"
    )
    assert "cmsis_nn=DIR" in scons(out).stdout
    assert "lacks arm_convolve" in scons(out, f"cmsis_nn={fake_copy(tmp_path / 'part', '18.0.0', ['arm_x'])}").stdout
    copy = shutil.copytree(cmsis_nn, tmp_path / "my $libs 库")
    assert "passed" in succeed(scons(out, f"cmsis_nn={copy}", "test"))
    assert "changes the results" in scons(out, f"cmsis_nn={copy}", "cflags=-DCMSIS_NN_USE_SINGLE_ROUNDING").stdout
