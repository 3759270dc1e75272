"""The task and the interrupt handlers that a drop-in prints."""

import json

import pytest

import arenac
from arenac.project.cube.project import open_project
from cube_projects import drop, make_project, write
from support import DIGITS, ROOT, call, run_application, succeed

INCLUDE = f'#include "{ROOT / "tests/helpers/stand_in_rtos.h"}"\n'
HEADERS = dict.fromkeys(("main.h", "FreeRTOS.h", "task.h"), INCLUDE)
CMSIS_RTOS = {"Core/Src/main.c": "/* USER CODE BEGIN RTOS_THREADS */ osKernelStart();"}
STATIC = {"Core/Inc/FreeRTOSConfig.h": "#define configSUPPORT_STATIC_ALLOCATION 1"}


@pytest.mark.parametrize(
    ("ioc", "files", "options", "file", "start"),
    [
        (["Mcu.IP1=FREERTOS"], {"Core/Src/main.c": ""}, {}, "freertos.c", "RTOS_THREADS */\n  if (xTaskCreate("),
        ([], CMSIS_RTOS | STATIC, {"input_source": "dcmi", "input_rows": 4}, "main.c", "xTaskCreateStatic("),
        ([], {"Core/Src/main.c": "vTaskStartScheduler();"}, {"io": "direct"}, "main.c", "before the scheduler starts"),
        ([], {"Core/Src/main.c": "MX_ThreadX_Init();"}, {"input_source": "adc1"}, "app_threadx.c", "App_ThreadX_Init"),
        (["Mcu.ThirdParty0=STM.X-CUBE-AZRTOS-H7.3.1.0"], {"Core/Src/main.c": ""}, {}, "app_threadx.c", "ThreadX_Init"),
    ],
)
def test_the_task_compiles_as_printed(ioc, files, options, file, start, tmp_path):
    write(make_project(tmp_path, "h7", ioc=ioc), files)
    heading, includes, task, creation, *_ = drop(tmp_path, **options).advice.split("\n\n")
    assert (heading, "net_run()" in task, start in creation) == (f"Add to {file}:", True, True)
    write(tmp_path, HEADERS | {"app.c": f"{includes}\n{task}\nvoid start(void)\n{{\n{creation}\n}}\n"})
    succeed(call("gcc", "-c", "-Wall", "-Wextra", "-Werror", "-Iarenac", "-Iarenac/runtime", "app.c", cwd=tmp_path))


def test_the_task_sleeps_until_each_frame_and_each_transfer_has_arrived(tmp_path):
    options = {"input_source": "adc1", "weights": "stream"}
    write(make_project(tmp_path / "cube", "h7"), CMSIS_RTOS)
    _, includes, task, creation, *_ = drop(tmp_path / "cube", **options).advice.split("\n\n")
    arenac.generate(DIGITS, "stm32h743", tmp_path / "pc", dma_wait="interrupt", **options)
    write(tmp_path / "pc", HEADERS)
    world = """
    #include "hardware/arenac_seam.h"
    static int8_t frame[NET_INPUT_0_BYTES] = {-128, 127, 50}, expected[NET_OUTPUT_0_BYTES];
    void let_time_pass(void)
    {
        if (arenac_model_transfers_in_flight() != 0) { arenac_idle(0x52000000, 13); }
        else { arenac_model_feed(frame, sizeof frame); }
    }
    static void read_output(void)
    {
        static unsigned runs;
        DEMAND(memcmp(net_output(0), expected, sizeof expected) == 0);
        runs++;
        DEMAND(kernel.sleeps == arenac_model.transfers + runs && kernel.switches == kernel.sleeps);
        if (runs == 3) { exit(0); }
    }
    """
    body = f"""
    CHECK(net_init() == ARENAC_OK && memcpy(net_input(0), frame, sizeof frame) && net_run() == ARENAC_OK);
    memcpy(expected, net_output(0), sizeof expected);
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    {creation}
    kernel.task(NULL);
    """
    declarations = includes + world + task.replace("/* read ", "read_output(); /* ")
    succeed(run_application(tmp_path / "pc", body, "cflags=-O0", declarations=declarations))


def test_a_shared_line_keeps_its_handler_and_its_priority(tmp_path):
    names = [
        "_estack",
        *["0"] * 15,
        *["Other_IRQHandler"] * 9,
        "DMA1_Channel1_IRQHandler",
        "DMA1_Channel2_3_IRQHandler",
    ]
    table = "g_pfnVectors:\n" + "".join(f"  .word {name} /* a note */\n" for name in [*names, "DMA1_Ch4_7_IRQHandler"])
    files = {"Core/Startup/startup.s": table, "Core/Src/it.c": "void DMA1_Ch4_7_IRQHandler(void)\n{\n}\n"}
    write(make_project(tmp_path, "g0"), CMSIS_RTOS | files)
    advice = drop(tmp_path, input_dma="dma1:2", output_dma="dma1:7").advice
    assert "void DMA1_Channel2_3_IRQHandler(void) { net_dma_interrupt(); }" in advice
    assert "it.c has DMA1_Ch4_7_IRQHandler() already" in advice
    assert "void DMA1_Ch4_7" not in advice
    assert "SetPriority" not in advice


def test_a_model_from_an_earlier_release_goes_on_polling(tmp_path):
    write(make_project(tmp_path, "f4"), CMSIS_RTOS)
    assert "IRQHandler" in drop(tmp_path).advice
    assert not drop(tmp_path, check=True).changed
    path = tmp_path / "arenac/.arenac-files.json"
    ledger = json.loads(path.read_text())
    del ledger["models"]["net"]["waits_by_interrupt"]
    path.write_text(json.dumps(ledger))
    assert "IRQHandler" not in drop(tmp_path).advice


def test_the_other_cores_rtos_does_not_count(tmp_path):
    make_project(tmp_path, "dual", ioc=["FREERTOS_M4.configTOTAL_HEAP_SIZE=30*1024"])
    write(tmp_path, {"CM4/Core/Src/main.c": "osKernelStart();"})
    assert "USER CODE BEGIN 3" in drop(tmp_path, DIGITS).advice
    assert "xTaskCreate" in drop(tmp_path / "CM4").advice
    assert open_project(tmp_path / "CM4", None).board.memories["ram"].reserved > 62 << 10
