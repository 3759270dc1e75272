"""A drop-in beside what the project, and the models before it, have taken."""

import json

import pytest

import arenac
from arenac.project.cube.project import open_project
from cproject_builder import build
from cube_projects import H743, drop, main_c, make_project, mpu_region, script, write
from nets import Net
from support import EXTERNAL, symbols

DISCOVERY = "stm32f746g-disco"
SDRAM, END = 0xC0000000, 0xC0800000
FRAME = 480 * 272 * 2
CACHED = {"IsCacheable": "MPU_ACCESS_CACHEABLE"}
TOUCHGFX = "STMicroelectronics.X-CUBE-TOUCHGFX.4.24.0.tgfx_"


def layer(number, address):
    fields = {
        "FBStartAdress": address,
        "ImageWidth": 480,
        "ImageHeight": 272,
        "PixelFormat": "LTDC_PIXEL_FORMAT_RGB565",
    }
    return [f"LTDC.{key}_L{number}={value}" for key, value in fields.items()]


def plan(folder, name="net"):
    return json.loads((folder / "arenac" / f"{name}.json").read_text())


def free(folder, name, board=None):
    memory = open_project(folder, board).board.memories[name]
    return (memory.address, memory.end) if memory.available else None


@pytest.mark.parametrize(
    ("ioc", "left"),
    [
        (layer(0, "0xC0000000"), (SDRAM + FRAME, END)),
        (layer(0, "0xC0000000") + layer(1, "(uint32_t)0xC0100000U"), (0xC0100000 + FRAME, END)),
        (layer(0, "0xC0000000") + layer(1, "0xC0000000+6*1024*1024"), (SDRAM + FRAME, 0xC0600000)),
        (layer(0, "SCREEN"), (0xC0200000 + FRAME, END)),
        (layer(0, "(uint32_t)an_array"), (SDRAM, END)),
        (["LTDC.FBStartAdress_L0=0xC0000000"], (SDRAM + 640 * 480 * 4, END)),
        (
            [*layer(0, 0), f"{TOUCHGFX}display_interface=disp_ltdc", f"{TOUCHGFX}address2=0xC0040000"],
            (0xC0040000 + FRAME, END),
        ),
        (mpu_region(1, SDRAM, "1MB", **CACHED), (0xC0100000, END)),
        (mpu_region(1, SDRAM, "8MB", **CACHED), (SDRAM, END)),
        (mpu_region(1, SDRAM, "8MB", SubRegionDisable="0xFC"), (0xC0200000, END)),
        (["Mdma.MDMA_Channel0.MDMA_REQUEST_SW.0.DstAddress=0xC0000400"], None),
    ],
)
def test_fixed_addresses_in_external_ram(ioc, left, tmp_path):
    write(make_project(tmp_path, "f7", ioc=ioc), {"Core/Inc/main.h": "#define SCREEN 0xC0200000UL\n"})
    assert free(tmp_path, "sdram", DISCOVERY) == left


def test_ethernet_and_lwip(tmp_path):
    ioc = ["ETH.RxDescAddress=0x30000000", "ETH.TxDescAddress=0x30000100", "ETH.RxBuffAddress=0x30000200"]
    make_project(tmp_path, "h7", ioc=[*ioc, "LWIP.LWIP_RAM_HEAP_POINTER=0x30040000", "LWIP.MEM_SIZE=16*1024"])
    start, end = free(tmp_path, "d2")
    assert 0x30000200 + 12 * 1536 <= start < 0x30005000
    assert end == 0x30040000
    write(tmp_path, {"LWIP/Target/lwipopts.h": "#define LWIP_RAM_HEAP_POINTER 0x24070000\n#define MEM_SIZE 8192\n"})
    assert free(tmp_path, "axi") == (0x24000000, 0x24070000)


@pytest.mark.parametrize(
    ("path", "line", "is_free"),
    [
        ("Core/Src/camera.c", "uint8_t *picture = (uint8_t *) 0x38000000;", False),
        ("Core/Src/camera.c", "#define SHARED 0x38008000U\nvolatile box *b = (volatile box*)SHARED;", False),
        ("Core/Inc/lcd.h", "#define LCD_FRAME_BUFFER ((uint32_t)0x38000000)", False),
        ("Core/Src/lcd.c", "config.FBStartAdress = 0x38000000;", False),
        ("Core/Src/lcd.c", "flags = status & 0x38000000; /* (char *)0x38000000 */", True),
        ("Drivers/BSP/lcd.h", "#define LCD_FRAME_BUFFER 0x38000000", True),
    ],
)
def test_fixed_pointers_in_sources(path, line, is_free, tmp_path):
    write(make_project(tmp_path, "h7"), {path: line + "\n"})
    assert bool(free(tmp_path, "sram4")) == is_free


def test_arenas_are_linked_clear_of_the_claims_whatever_is_reserved(arm, tmp_path):
    ioc = [*layer(0, "0xD0000000"), *layer(1, "0x24008000"), *mpu_region(1, 0x30000000, "16KB")]
    make_project(tmp_path, "h7", ioc=[*ioc, *mpu_region(2, 0x90000000, "1MB", **CACHED)])
    write(tmp_path, {"FLASH.ld": script(H743 | {"SDRAM": (0xD0000000, "16M")})})
    place = ["activations=sdram", "input=axi", "output=d2", "weights=qspi"]
    advice = drop(tmp_path, board=EXTERNAL, place=place, reserve=["sdram=0", "d2=0"]).advice
    assert "In sdram, the model keeps clear of LTDC.FBStartAdress_L0" in advice
    linked = symbols(build(tmp_path))
    assert 0xD0000000 + FRAME <= linked["net_arena_sdram"] < 0xD0100000
    assert (linked["net_arena_axi"], linked["net_arena_d2"]) == (0x24008000 + FRAME, 0x30004000)
    assert linked["net_image"] == 0x90100000


def test_no_arena_lies_in_what_the_project_makes_device_memory(tmp_path):
    assert free(make_project(tmp_path, "h7", ioc=mpu_region(0, 0x24000000, "64KB")), "axi") == (0x24010000, 0x24080000)
    device = mpu_region(0, 0x24000000, "512KB")
    assert free(make_project(tmp_path, "h7", ioc=device), "axi") is None
    assert free(make_project(tmp_path, "h7", ioc=device + mpu_region(1, 0x24000000, "512KB", **CACHED)), "axi")


def model_of(folder, kilobytes):
    net = Net()
    return net.save(folder / f"{kilobytes}.tflite", net.mean(net.input(1, kilobytes << 10), [1]))


def test_models_that_are_dropped_in_turn_get_what_is_left(arm, tmp_path):
    write(make_project(tmp_path, "f4"), {"Core/Src/main.c": main_c("one", "two")})
    small, large = model_of(tmp_path, 10), model_of(tmp_path, 40)
    for name in ("one", "two"):
        drop(tmp_path, large, name=name, io="direct")
    assert {"one_arena_ccm", "two_arena_sram"} <= symbols(build(tmp_path)).keys()
    assert not any(drop(tmp_path, large, name=name, io="direct", check=True).changed for name in ("one", "two"))
    with pytest.raises(arenac.DoesNotFitError, match=r"Other models take .* of ccm"):
        drop(tmp_path, model_of(tmp_path, 80), name="three", io="direct")

    drop(tmp_path, small, name="one", io="direct")
    drop(tmp_path, large, name="two", io="direct")
    drop(tmp_path, large, name="one", io="direct")  # it has grown, and the later one stays where it is
    assert {"one_arena_sram", "two_arena_ccm"} <= symbols(build(tmp_path)).keys()


def test_images_channels_and_regions_of_earlier_models_are_taken(tmp_path):
    make_project(tmp_path, "h7")
    drop(tmp_path, board=EXTERNAL, name="one", place="weights=qspi", input_dma="dma2:5", mpu_region=12)
    drop(tmp_path, board=EXTERNAL, name="two", place="weights=qspi")
    one, two = plan(tmp_path, "one"), plan(tmp_path, "two")
    assert 0 <= two["image"]["address"] - one["image"]["address"] - one["image"]["size"] < 4096
    assert len({each["channel"] for each in one["dma"] + two["dma"]}) == 4
    assert len({each["region"] for each in one["mpu"] + two["mpu"]}) == 4
