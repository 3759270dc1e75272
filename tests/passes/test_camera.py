"""--input-frame with a pixel format scales and converts a camera's frame on the chip."""

import json

import numpy as np
import pytest
from PIL import Image

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.graph.camera import PixelFormat
from arenac.reference import evaluate
from arenac.samples import SampleScaling, read_samples
from nets import Net
from onnx_nets import onnx_model, save
from support import DIGITS, assert_matches
from tflite_writer import Tensor

FORMATS = [each.name.lower() for each in PixelFormat]


def picture_model(path, height, width, channels, **fields):
    """Its output is its input."""
    net = Net()
    x = net.input(1, height, width, channels, **(fields or {"scale": 1 / 255, "zero_point": -128}))
    return net.save(path, net.node("RESHAPE", [x, Tensor((1,), "int32", data=[-1])], net.like(x, [np.prod(x.shape)])))


def photograph(path, width, height):
    """Smooth, with every colour's edges in other places."""
    noise = np.random.default_rng(0).integers(0, 256, (6, 7, 3)).astype(np.uint8)
    Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC).save(path)
    return path


def seen(model, file, **options):
    """What the model gets of a file, by the numpy reference."""
    as_read = compile_model(model, "host", options).as_read
    inputs = read_samples(file, as_read.inputs, SampleScaling()).inputs(0)
    return evaluate(as_read, inputs)[as_read.nodes[0].output][0]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("format", FORMATS)
def test_the_picture_is_what_pillow_makes_of_the_scene(tmp_path, format, channels):
    file, model = photograph(tmp_path / "a.png", 160, 120), picture_model(tmp_path / "m.tflite", 48, 48, channels)
    scene = Image.open(file).convert("L" if channels == 1 or format == "grey" else "RGB")
    wanted = np.atleast_3d(np.asarray(scene.crop((20, 0, 140, 120)).resize((48, 48), Image.Resampling.BOX)))
    error = np.abs(seen(model, file, input_frame=f"160x120:{format}").astype(int) + 128 - wanted)
    is_lossy = "565" in format or "u" in format
    assert error.max() <= (8 if is_lossy else 1)
    assert error.mean() < (2.5 if is_lossy else 0.5)


@pytest.mark.parametrize(
    ("format", "stored", "colour"),
    [
        *(("rgb565", [0x00, 0xF8] * 2, [255, 0, 0]), ("rgb565be", [0x07, 0xE0] * 2, [0, 255, 0])),
        *(("yuv422", [29, 255, 29, 107], [0, 0, 254]), ("uyvy", [85, 76, 255, 76], [254, 0, 0])),
        *(("bgr888", [1, 2, 3] * 2, [3, 2, 1]), ("gray", [9, 9], [9, 9, 9])),
    ],
)
def test_byte_orders(tmp_path, format, stored, colour):
    model = picture_model(tmp_path / "m.tflite", 1, 2, 3)
    assert (seen(model, np.uint8(stored), input_frame=f"2x1:{format}").astype(int) + 128).tolist() == [[colour] * 2]


@pytest.mark.parametrize("seed", range(len(FORMATS)))
def test_the_kernel_equals_the_reference(tmp_path, monkeypatch, seed):
    """With odd windows, enlarging, each type of input, and in slices."""
    dice = Net(seed)
    fields = [{}, {"type": "float32"}, {"type": "int16", "scale": 1e-4, "zero_point": 0}][seed % 3]
    model = picture_model(tmp_path / "m.tflite", dice.pick(6, 12), dice.between(3, 20), (3, 3, 1)[seed // 3], **fields)
    window = [dice.between(0, 9), dice.between(0, 9), dice.between(2, 40), dice.pick(4, 9, 30, 31)]
    options = {"input_frame": f"50x40:{FORMATS[seed]}", "input_window": window, "step_cycles": "2k"}
    board = ("qemu-m0plus", "stm32h743", "host")[seed % 3]
    if board == "host":
        monkeypatch.setenv("SCONSFLAGS", "cflags=-fsanitize=address")
    assert_matches(model, board, input_range=(-1, 2.5) if fields else None, **options)


def test_each_channel_may_have_its_own_range(tmp_path):
    mean, deviation = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    ends = np.stack([-mean / deviation, (1 - mean) / deviation], 1).tolist()
    file, model = photograph(tmp_path / "a.png", 8, 6), picture_model(tmp_path / "m.tflite", 6, 8, 3, type="float32")
    found = arenac.run(model, "host", file, input_frame="8x6:rgb888", input_range=ends).outputs[0][0]
    np.testing.assert_allclose(found, ((np.asarray(Image.open(file)) / 255 - mean) / deviation).ravel(), atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "layers", "order"),
    [
        ("1, 3, 6, 8", "y = Relu (x)", (2, 0, 1)),
        ("6, 8, 3", "y = Relu (x)", (0, 1, 2)),
        ("1, 144", "picture = Reshape (x, $[1, 6, 8, 3])\n y = Relu (picture)", (0, 1, 2)),
    ],
)
def test_the_model_gets_the_picture_in_its_own_layout(tmp_path, shape, layers, order):
    file, model = photograph(tmp_path / "a.png", 8, 6), save(onnx_model(f"float[{shape}] x", layers), tmp_path)
    compiled = compile_model(model, "host", {"input_frame": "8x6:rgb888", "input_range": "0 255"}).plan.model
    found = evaluate(compiled, [np.asarray(Image.open(file))[None]])[compiled.outputs[0]]
    np.testing.assert_allclose(found.ravel(), np.transpose(Image.open(file), order).ravel(), atol=1e-4)


def test_a_float_input_that_the_model_quantises_shows_its_range(tmp_path):
    net = Net()
    x = net.input(1, 6, 8, 3, type="float32")
    model = net.save(tmp_path / "m.tflite", net.node("QUANTIZE", [x], Tensor(x.shape, "int8", 1 / 255, -128)))
    file = photograph(tmp_path / "a.png", 8, 6)
    assert np.array_equal(seen(model, file, input_frame="8x6:rgb888").astype(int) + 128, Image.open(file))


def test_each_folder_of_pictures_is_a_film(tmp_path):
    model = save(onnx_model("float[1, 2, 4, 4, 1] x", "y = Relu (x)"), tmp_path)
    for name, level in {"a/1": 10, "a/2": 20, "a/10": 30, "b/1": 40}.items():
        (tmp_path / "films" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), level).save(tmp_path / "films" / f"{name}.png")
    found = arenac.run(model, "host", tmp_path / "films", stream=1, input_frame="8x8:grey", input_range=(0, 255))
    assert [each[0][0, :, 0, 0, 0].round().tolist() for each in found.outputs] == [[0, 10], [10, 20], [20, 30], [0, 40]]


def test_the_tables_and_the_line_buffer_have_different_names():
    options = {"input_frame": "32x24:grey", "input_rows": 3}
    names = [buffer.name for buffer in compile_model(DIGITS, "host", options).plan.buffers]
    assert sum(name.startswith("frame_") for name in names) > 3
    assert len(set(names)) == len(names)


def test_a_picture_of_the_models_size_reaches_it_unchanged(tmp_path):
    file, model = photograph(tmp_path / "a.png", 12, 12), picture_model(tmp_path / "m.tflite", 12, 12, 3)
    assert np.array_equal(seen(model, file, input_frame="64x48:rgb888").astype(int) + 128, Image.open(file))


def test_by_rows_neither_the_frame_nor_the_picture_is_held(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 96, 96, 3, scale=1 / 255, zero_point=-128), 8, stride=(2, 2))
    model = net.save(tmp_path / "m.tflite", net.mean(x, [1, 2]))
    options = {"input_frame": "320x240:rgb565", "input_rows": 5, "input_source": "dcmi"}
    assert compile_model(model, "stm32h743", options).plan.ram < 96 * 96 * 3 // 2
    assert_matches(model, "stm32h743", vectors=2, **options)
    with pytest.raises(arenac.OptionError, match=r"each 5 rows .* Choose from 5, 10, 15, 20"):
        compile_model(model, "stm32h743", options | {"input_rows": 8})
    with pytest.raises(arenac.DoesNotFitError, match="--input-rows 15"):
        compile_model(model, "host", {"input_frame": "320x240:rgb565", "input_window": "0,0,180,180", "ram": "64K"})


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--input-frame 32x24:rgb656", "no pixel format 'rgb656'"),
        ("--input-frame 33x24:yuv422", "the width must be even"),
        ("--input-frame 0x24:grey", "sides must be 1 to"),
        ("--input-frame 32x24:grey --input-window 10,0,24,24", "24x24 at 10,0 does not fit"),
        ("--input-frame 32x24 --input-window 0,0,24,24", "needs an --input-frame with a pixel format"),
        ("--input-frame 4000x4000:grey", "may cover 65,536 at most"),
        ("--input-frame 32x24:grey --input-range -1 1 0 1 0 1", "one for each of 1 channel"),
        ("--input-frame 32x24:grey --input-range 1 1", "two different numbers"),
        ("--input-frame 32x24:grey --stream 1", "takes 1x1x8x1, which is not one whole picture"),
    ],
)
def test_refusals(capsys, words, said):
    assert main(["analyze", str(DIGITS), "--board", "host", *words.split()]) == 2
    assert said in capsys.readouterr().err


def test_the_project_states_the_frame(tmp_path):
    arenac.generate(DIGITS, "host", tmp_path, input_frame="32x24:yuv422")
    wanted = {"format": "yuyv", "width": 32, "height": 24, "window": [4, 0, 24, 24]}
    assert json.loads((tmp_path / "net.json").read_text())["frame"] == wanted
    assert "frame in yuyv. The model sees 24x24 pixels of it, from column 4" in (tmp_path / "net.h").read_text()


def test_an_input_that_does_not_show_its_range_is_refused(tmp_path):
    with pytest.raises(arenac.OptionError, match=r"is float32, which does not say .* --input-range 0 1"):
        arenac.analyze(picture_model(tmp_path / "m.tflite", 4, 4, 3, type="float32"), "host", input_frame="8x8:rgb565")
