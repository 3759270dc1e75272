"""Placement rules, weights, tiles, frames and MPU regions."""

import numpy as np
import pytest

import arenac
from nets import Net, hierarchy_options, tall_graph
from support import DIGITS, EXTERNAL, assert_matches, scons, sections, succeed, symbols


@pytest.mark.parametrize("seed", range(6))
def test_random_models_spread_over_the_memories(seed, back_end, tmp_path):
    seed += 6 * bool(back_end)
    options = hierarchy_options(seed) | {"reserve": "dtcm=120K"}
    assert_matches(tall_graph(tmp_path / "m.tflite", seed), EXTERNAL, vectors=2, **options, **back_end)


@pytest.mark.slow
def test_the_checker_accepts_random_plans(tmp_path):
    tiled = 0
    for seed in range(100, 220):
        options = hierarchy_options(seed) | {"reserve": "dtcm=120K"}
        layers = arenac.analyze(tall_graph(tmp_path / "m.tflite", seed), EXTERNAL, **options)["layers"]
        assert all(layer["moved_bytes"] >= layer["least_moved_bytes"] for layer in layers)
        tiled += any(layer["tiles"] for layer in layers)
    assert tiled > 60


@pytest.mark.slow
def test_the_c_grows_neither_with_tiles_nor_with_slices_inside_them(tmp_path):
    lengths = set()
    for rows in (40, 80):
        net = Net()
        model = net.save(tmp_path / "m.tflite", net.conv(net.input(1, rows, 8, 32), 96))
        options = {"place": ["input=sdram", "output=sdram", "tiles=sram4", "slices=sram4"], "reserve": "sram4=56K"}
        options |= {"weights": "stream", "weight_slice": 640}
        assert_matches(model, EXTERNAL, vectors=1, output=tmp_path / "out", **options)
        text = (tmp_path / "out" / "net.c").read_text()
        assert "for (int32_t j" in text
        lengths.add(text.count("\n"))
    assert len(lengths) == 1


def test_uncached_mode_has_regions_in_place_of_maintenance(tmp_path):
    options = {"place": ["activations=sdram", "weights=qspi", "tiles=axi", "slices=d2"], "weights": "stream"}
    assert_matches(DIGITS, EXTERNAL, coherency="uncached", output=tmp_path, **options)
    assert "arenac_cache_" not in (tmp_path / "net.c").read_text()
    assert all("far_end" in line for line in (tmp_path / "net_slots.c").open() if "    arenac_cache_" in line)


@pytest.mark.parametrize("size", [33_000, 70_000, 100_000, 131_100])
def test_regions_waste_little_and_keep_to_their_numbers(size, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.mean(net.input(1, size), [1]))
    data = arenac.analyze(model, "stm32h743", place="input=axi:uncached", mpu_region=11)
    (axi,) = (memory for memory in data["memories"] if memory["name"] == "axi")
    assert 2 * size <= axi["used"] <= 2 * size * 1.03
    assert [region["region"] for region in data["mpu"]] == list(range(11, 11 + len(data["mpu"])))


@pytest.mark.parametrize(
    ("board", "memory", "reserve", "start"),
    [("stm32h747", "d2", "256K", 0x30040000), (EXTERNAL, "sdram", "1000", 0xD0000400)],
)
def test_arenas_keep_off_reserved_bytes_that_the_linker_does_not_know(board, memory, reserve, start, arm, tmp_path):
    arenac.generate(DIGITS, board, tmp_path, reserve=f"{memory}={reserve}", place=f"input={memory}")
    succeed(scons(tmp_path, "target=arm"))
    assert symbols(tmp_path / "build/arm/selftest.elf")[f"net_arena_{memory}"] == start


def test_weights_spill_to_external_flash_coldest_first(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 6, 6, 32), 32)
    model = net.save(tmp_path / "m.tflite", net.dense(net.reshape(x, 1, 1152), 12))
    uses = [layer["weights"] for layer in arenac.analyze(model, EXTERNAL, flash="24K")["layers"]]
    assert uses == [{"memory": "flash", "mode": "in-place"}, {"memory": "qspi", "mode": "stream"}]


@pytest.mark.parametrize(
    ("options", "modes"),
    [
        ({"place": ["weights=axi", "weights:5=flash"]}, ["copy", "copy", "copy", "in-place"]),
        ({"place": "weights=axi", "weights": "1=stream"}, ["copy", "stream", "copy", "copy"]),
        ({"place": "weights:0=dtcm", "weights": "stream"}, ["copy", "stream", "stream", "stream"]),
    ],
)
def test_a_rule_for_some_layers_beats_one_for_all(options, modes):
    layers = arenac.analyze(DIGITS, "stm32h743", **options)["layers"]
    assert [layer["weights"]["mode"] for layer in layers if layer["weights"]] == modes


def test_weights_are_copied_on_a_board_without_dma():
    assert_matches(DIGITS, "qemu-m4", weights="copy")


def test_inner_loops_link_into_the_itcm(arm, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, place="code:0-1=itcm")
    succeed(scons(tmp_path, "target=arm", "cflags=-Werror -Wl,--fatal-warnings"))
    linked = symbols(tmp_path / "build/arm/selftest.elf")
    assert max(linked["net_conv_0_multiply_tiles"], linked["net_depthwise_1_slide"]) < 0x10000
    assert linked["net_conv_2_multiply_tiles"] > 0x08000000
    assert sections(tmp_path / "build/arm/selftest.elf")[".net_code_itcm"]["sh_type"] == "SHT_PROGBITS"


def test_a_tensor_is_pinned_by_name_and_later_rules_win():
    name = arenac.analyze(DIGITS, "stm32h743")["layers"][1]["name"]
    data = arenac.analyze(DIGITS, "stm32h743", place=["Activations = D2", f"tensor:{name}=sram4"])
    assert {each["name"] for each in data["allocations"] if each["memory"] == "sram4"} == {"depthwise_1"}
    assert {each["memory"] for each in data["allocations"] if each["role"] == "activation"} == {"d2", "sram4"}


@pytest.mark.parametrize("unsigned", [False, True])
def test_a_window_of_a_frame_gives_what_the_picture_alone_does(unsigned, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.conv(net.input(1, 5, 7, 3), 4))
    frame = np.random.default_rng(0).integers(-128, 128, (1, 20, 30, 3))
    options = {"input_frame": "30x20", "input_window": "23,2", "input_unsigned": unsigned}
    framed = arenac.run(model, "stm32h743", frame + 128 * unsigned, values="quantized", **options)
    assert np.array_equal(framed.outputs, arenac.run(model, "host", frame[:, 2:7, 23:30].astype(np.int8)).outputs)


@pytest.mark.parametrize(
    ("board", "options", "message"),
    [
        (EXTERNAL, {"place": "activation"}, "expected WHAT=MEMORY"),
        (EXTERNAL, {"place": "wieghts=axi"}, "did you mean 'weight'"),
        (EXTERNAL, {"place": "input=sdarm"}, "did you mean 'sdram'"),
        (EXTERNAL, {"place": "input:1=axi"}, "has no input 1"),
        (EXTERNAL, {"place": "scratch:90-99=axi"}, "has no layer 90-99"),
        (EXTERNAL, {"place": "weights:4=axi"}, "has no weights in layer 4"),
        (EXTERNAL, {"place": "tensor:nothing=axi"}, "no input or layer result is named 'nothing'"),
        (EXTERNAL, {"place": "scratch=qspi"}, "qspi cannot hold that"),
        (EXTERNAL, {"place": "input=dtcm"}, "dma2 uses input_0, and cannot reach dtcm.*channel of mdma"),
        (EXTERNAL, {"place": "activations=axi:write-through"}, "erratum 1259864"),
        (EXTERNAL, {"place": "weights=axi", "weights": "stream"}, "slices=axi"),
        (EXTERNAL, {"place": "code=itcm", "kernels": "cmsis-nn"}, "with your linker script"),
        (EXTERNAL, {"weights": "steam"}, "did you mean 'stream'"),
        (EXTERNAL, {"weights": "stream", "weight_dma": "dma2:6"}, "the slots use that channel"),
        (EXTERNAL, {"weights": "stream", "weight_dma": "bdma:0"}, "reaches flash: bdma:0 does not"),
        (EXTERNAL, {"reserve": "dtcm=1M"}, "dtcm has only 131,072 B"),
        (EXTERNAL, {"mpu_region": 14, "mpu_guard": "on"}, "needs 3 region.*Start at 13"),
        (EXTERNAL, {"input_source": "dcmi", "io": "direct"}, "works through slots"),
        (EXTERNAL, {"input_source": "dcmi", "input_dma": "mdma:0"}, "cannot serve it"),
        (EXTERNAL, {"input_source": "dcmi", "input_frame": "9x9"}, "dcmi moves 4 bytes at a time"),
        (EXTERNAL, {"input_frame": "800x600", "input_window": "795,0"}, "at 795,0 does not fit"),
        (EXTERNAL, {"output_sink": "usart3"}, "did you mean 'usart3_tx'"),
        ("stm32f407", {"input_source": "dcmi", "input_dma": "dma2:2"}, "wired to dma2:1 and dma2:7"),
        ("stm32f407", {"input_source": "dcmi", "output_sink": "usart1_tx"}, "erratum"),
        ("stm32h747", {"place": "activations=dtcm", "coherency": "every-layer"}, "m4 uses conv_0, and cannot reach"),
        ("qemu-m4", {"weights": "stream"}, "qemu-m4 has none"),
    ],
)
def test_wrong_options_name_the_cause(board, options, message):
    with pytest.raises(arenac.OptionError, match=message):
        arenac.analyze(DIGITS, board, **options)


def test_a_pin_that_does_not_fit_suggests_dropping_it():
    with pytest.raises(arenac.DoesNotFitError, match=r"(?s)found no room in sram4.*without --place"):
        arenac.analyze(DIGITS, "stm32h743", place="activations=sram4", reserve="sram4=65400")
