"""What net_init() checks, and what the other functions do before it has succeeded."""

import json

import pytest

import arenac
from nets import Net
from support import DIGITS, call, run_application, succeed

ORDER = "== ARENAC_ERROR_ORDER"
OF_SLOTS = [
    "net_input_acquire(0) == NULL",
    "net_input_ready(0) == 0",
    f"net_input_submit(0, ARENAC_CPU) {ORDER}",
    "net_output_acquire(0, ARENAC_CPU) == NULL",
    f"net_output_release(0) {ORDER}",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "options", "conditions"),
    [
        ("host", {}, []),
        ("qemu-m4", {"self_test": True}, [f"net_self_test() {ORDER}"]),
        ("qemu-m4", {"step_cycles": "5k"}, [f"net_step() {ORDER}", f"net_save(bytes, 64) {ORDER}"]),
        ("stm32f407", {}, [*OF_SLOTS, f"net_input_fetch(0, bytes) {ORDER}", f"net_output_drain(0, bytes, 64) {ORDER}"]),
        (
            "stm32h743",
            {"input_source": "adc1", "output_sink": "usart1_tx"},
            [f"net_capture_start() {ORDER}", f"(net_capture_stop(), net_capture_status()) {ORDER}", *OF_SLOTS],
        ),
        (
            "stm32h747",
            {"input_source": "m4", "output_sink": "m4"},
            [f"net_input_request(0) {ORDER}", f"net_output_send(0) {ORDER}"],
        ),
    ],
)
def test_calls_before_init_are_refused_and_harm_nothing(board, options, conditions, tmp_path):
    arenac.generate(DIGITS, board, tmp_path, **options)
    conditions = [*conditions, f"net_run() {ORDER}", "net_init() == ARENAC_OK", "net_run() == ARENAC_OK"]
    body = "\n".join(f"CHECK({condition});" for condition in conditions)
    succeed(run_application(tmp_path, body, declarations="uint8_t bytes[64];"))


@pytest.mark.slow
def test_no_address_is_given_in_an_arena_that_the_caller_has_not_lent(tmp_path):
    arenac.generate(DIGITS, "host", tmp_path, arena="caller")
    succeed(run_application(tmp_path, "CHECK(net_input(0) == NULL && net_output(0) == NULL);"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("channel", "register"), [("dma2:6", 0x400204A0), ("mdma:1", 0x52000090), ("bdma:2", 0x58025430)]
)
def test_a_channel_that_the_application_has_set_up_is_left_alone(channel, register, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, input_dma=channel, output_dma=channel)
    body = f"""
    uint32_t *settings = arenac_model_register({register}u);
    *settings = 0x410;
    CHECK(net_init() == ARENAC_ERROR_BUSY && *settings == 0x410);
    *settings = 0;
    CHECK(net_init() == ARENAC_OK && net_input_acquire(0) != NULL);
    *settings = 0x410; /* as the model's own transfers leave it */
    CHECK(net_init() == ARENAC_OK);
    """
    succeed(run_application(tmp_path, body))


TAKING_TURNS = """
#include "a/a.h"
#include "b/b.h"
#define CHECK(condition) do { if (!(condition)) { return __LINE__; } } while (0)
int main(void)
{
    static uint8_t saved[A_SAVE_BYTES];
    CHECK(a_init() == ARENAC_OK && b_init() == ARENAC_OK && b_run() == ARENAC_OK);
    CHECK(a_step() == ARENAC_MORE && b_run() == ARENAC_ERROR_BUSY);
    CHECK(a_save(saved, sizeof saved) == ARENAC_OK && b_run() == ARENAC_OK);
    CHECK(a_restore(saved, sizeof saved) == ARENAC_OK && b_run() == ARENAC_ERROR_BUSY);
    CHECK(a_run() == ARENAC_OK && b_run() == ARENAC_OK);
    CHECK(a_step() == ARENAC_MORE && a_init() == ARENAC_OK && b_run() == ARENAC_OK);
    return 0;
}
"""


def test_no_run_starts_in_a_shared_arena_while_another_is_under_way(tmp_path):
    models = "[{model: 'example:digits', name: a, options: {step_cycles: 5k}}, {model: 'example:digits', name: b}]"
    (tmp_path / "arenac.yaml").write_text(f"board: host\noptions: {{arena: shared}}\nmodels: {models}")
    arenac.generate_project(tmp_path / "arenac.yaml")
    (tmp_path / "main.c").write_text(TAKING_TURNS)
    listed = [(name, s) for name in "ab" for s in json.loads((tmp_path / name / f"{name}.json").read_text())["sources"]]
    sources = sorted({f"{'a' if source.startswith('runtime') else name}/{source}" for name, source in listed})
    succeed(call("gcc", "-Ia/runtime", "main.c", *sources, "-o", "both", cwd=tmp_path))
    assert call(tmp_path / "both").returncode == 0


def test_every_byte_of_the_image_is_checked(tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 40), 8))
    arenac.generate(model, "stm32h750b-dk", tmp_path / "net", place="weights=qspi")
    body = """
    for (int i = 0; i < NET_IMAGE_BYTES; i++) {
        ((uint8_t *)net_image)[i] ^= (uint8_t)(1 << i % 8);
        CHECK(net_init() == (i / 4 == 1 ? ARENAC_ERROR_STALE_IMAGE : ARENAC_ERROR_NO_IMAGE));
        CHECK(net_run() == ARENAC_ERROR_ORDER && net_input_acquire(0) == NULL);
        ((uint8_t *)net_image)[i] ^= (uint8_t)(1 << i % 8);
    }
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);
    """
    succeed(run_application(tmp_path / "net", body, declarations="extern uint32_t net_image[];"))
