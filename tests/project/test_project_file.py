"""arenac.yaml, --check, the schemas and the system's budget."""

import json
import re
import shutil

import jsonschema
import pytest
import yaml

import arenac
from arenac.cli import main
from nets import Net
from support import DIGITS, ROOT, edit, scons, succeed

TWO_MODELS = """
format: 1
board: stm32h743-sdram-qspi
options: {place: [weights=qspi], weights: stream, tiling: off, ram: 64K}
models:
  - model: models\\digits.tflite
  - model: example:digits
    name: Other
    output: out/other
    options: {place: activations=d2}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    shutil.copy(DIGITS, tmp_path / "models")
    return tmp_path


def test_a_saved_command_is_repeated_and_checked(folder, capsys):
    command = ["generate", "models/digits.tflite", "--board", "stm32f407", "-o", "gen", "--weights", "0=copy", "--save"]
    assert main([*command, "--keep-inputs", "--name", "wake", "--ram", "32K"]) == 0
    first = {path: path.read_bytes() for path in (folder / "gen").rglob("*.*")}
    shutil.rmtree(folder / "gen")
    assert (main(["generate", "--check"]), (folder / "gen").exists()) == (1, False)
    assert main(["generate"]) == main(["generate", "--check"]) == 0
    assert first == {path: path.read_bytes() for path in first}
    assert main(command) == 2

    (folder / "gen/wake.c").write_bytes(first[folder / "gen/wake.c"].replace(b"\n", b"\r\n"))
    assert main(["generate", "--check"]) == 0
    edit(folder / "arenac.yaml", "0=copy", "1=copy")
    capsys.readouterr()
    assert (main(["generate", "--check"]), main(["generate", "--dry-run"])) == (1, 0)
    assert re.search(
        r"(?s)STALE.*gen/wake.c\n.*\n\+ +\(void\)memcpy\(.*wake_depthwise_1_weights", capsys.readouterr().out
    )
    assert first[folder / "gen/wake.h"] == (folder / "gen/wake.h").read_bytes()


def test_check_ignores_where_the_library_lies(folder, cmsis_nn):
    shutil.copytree(cmsis_nn, folder / "ours" / "nn")
    (folder / "ours/arenac.yaml").write_text(
        "board: host\nmodels: [{model: 'example:digits', options: {cmsis_nn: nn}}]"
    )
    arenac.generate_project("ours/arenac.yaml")
    (folder / "ours").rename(folder / "theirs")
    assert arenac.generate_project("theirs/arenac.yaml", check=True).changed == []


def test_models_get_what_the_earlier_ones_leave(folder, capsys):
    (folder / "arenac.yaml").write_text(TWO_MODELS)
    first, second = arenac.generate_project().models
    assert (folder / "digits/digits.h").exists()
    assert (folder / "out/other/Other.h").exists()

    def claims(path):
        return set(re.findall(r"arenac_only_one_model_may_use_\w+", path.read_text()))

    assert len(claims(folder / "out/other/Other.c")) > 4
    assert not claims(folder / "digits/digits.c") & claims(folder / "out/other/Other.c")
    assert second["image"]["address"] >= first["image"]["address"] + first["image"]["size"]
    assert {each["memory"] for each in second["allocations"] if each["role"] == "activation"} == {"d2"}

    assert main(["analyze", "--json"]) == 2
    assert "choose one with --name, from digits, Other" in capsys.readouterr().err
    assert main(["analyze", "--json", "--name", "Other"]) == 0
    assert json.loads(capsys.readouterr().out)["allocations"] == second["allocations"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "upgrade it"),
        ("board: stm32h743-sdram-qspi", "", "needs a 'board'"),
        ("models:", "modles:", "did you mean 'models'"),
        ("weights: stream", "wieghts: stream", "options: unknown key 'wieghts': did you mean 'weights'"),
        ("{place: activations=d2}", "{ram: lots}", r"models.1.options.ram: 'lots' is not a size"),
        ("name: Other", "name: Digits", "two models have the name digits"),
        ("out/other", "./digits", "two models have the output"),
        ("format: 1", "cubeide: .", "remove 'output'"),
    ],
)
def test_a_wrong_file_names_the_cause(old, new, message, folder):
    (folder / "arenac.yaml").write_text(TWO_MODELS.replace(old, new))
    with pytest.raises(arenac.OptionError, match=message):
        arenac.generate_project()
    assert sorted(path.name for path in folder.iterdir()) == ["arenac.yaml", "models"]


def test_the_schemas_accept_what_is_shipped_and_refuse_a_misspelt_key():
    boards = [*(ROOT / "boards").rglob("*.yaml"), *(ROOT / "examples").glob("*/board.yaml")]
    manual = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/how-to/project-file.md").read_text())[1]
    for kind, texts in (("board", [path.read_text() for path in boards]), ("project", [TWO_MODELS, manual])):
        validator = jsonschema.Draft202012Validator(arenac.schema(kind))
        validator.check_schema(validator.schema)
        for text in texts:
            validator.validate(yaml.safe_load(text))
        assert not validator.is_valid(yaml.safe_load(texts[0]) | {"boad": 1})
    assert not validator.is_valid(yaml.safe_load(TWO_MODELS.replace("tiling", "tilling")))


CASE_B = {"stack": "8K", "tasks": "3x4K", "globals": "6K", "margin": "25%"}


def test_the_budget_of_a_keyword_spotter_on_the_f407(models):
    data = arenac.analyze(models / "case_b.tflite", "stm32f407", **CASE_B)
    memories = {memory["name"]: memory for memory in data["budget"]["memories"]}
    used = {memory["name"]: memory["used"] for memory in data["memories"]}
    application = (8 + 3 * 4 + 6) * 1024 + data["budget"]["model_stack_bytes"] + 512
    assert memories["sram"]["left"] == 128 * 1024 - (application + used["sram"]) * 1.25
    assert memories["ccm"]["left"] == 64 * 1024 - used["ccm"] * 1.25


@pytest.mark.slow
def test_an_overflow_says_by_how_much_and_what_fits(models):
    crowded = CASE_B | {"globals": ["78K", "ccm=50K"]}
    with pytest.raises(arenac.DoesNotFitError) as refusal:
        arenac.analyze(models / "case_b.tflite", "stm32f407", **crowded)
    excess = int(re.search(r"too many +([\d,]+) B", str(refusal.value))[1].replace(",", ""))
    margin = int(re.search(r"--margin (\d+)%", str(refusal.value))[1])
    for change in ({"margin": margin}, {"globals": [78 * 1024 - excess * 4 // 5 - 16, "ccm=50K"]}):
        assert arenac.analyze(models / "case_b.tflite", "stm32f407", **crowded | change)["budget"]["fits"]
    for change in ({"margin": margin + 1}, {"globals": [78 * 1024 - excess // 2, "ccm=50K"]}):
        with pytest.raises(arenac.DoesNotFitError):
            arenac.analyze(models / "case_b.tflite", "stm32f407", **crowded | change)


def test_an_application_that_is_too_large_by_itself():
    with pytest.raises(arenac.DoesNotFitError, match=r"(?s)even without the model.*too many +6,144 B"):
        arenac.analyze(DIGITS, "stm32f407", globals="ccm=70K")


MEASURING = """
#include "net.h"
#include "platform.h"
int main(void)
{
    volatile uint32_t *top;
    net_init();
    __asm volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i < 512; i++) { top[-i] = 0xDEADBEEF; }
    const uint32_t start = platform_ticks();
    net_run();
    uint32_t figures[2] = {platform_ticks() - start, 2044};
    while (top[-(int)figures[1] / 4] == 0xDEADBEEF) { figures[1] -= 4; }
    return !platform_write(figures, sizeof figures);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "back_end"),
    [("qemu-m4", "native"), ("qemu-m4", "cmsis-nn"), ("qemu-m0plus", "native")],
    indirect=["back_end"],
)
def test_a_debug_build_keeps_to_the_stack_and_the_instructions_of_a_release(board, back_end, arm, tmp_path):
    net = Net()
    x = net.depthwise(net.conv(net.input(1, 12, 12, 3), 16))
    x = net.mean(net.pool(net.add(x, net.conv(x, 16, (1, 1))), "AVERAGE"), [1, 2])
    model = net.save(tmp_path / "m.tflite", net.softmax(net.dense(x, 10)))
    allowed = arenac.generate(model, board, tmp_path / "out", stack=0, **back_end)["budget"]["model_stack_bytes"]
    (tmp_path / "out" / "main.c").write_text(MEASURING)
    ticks = {}
    for level in ("-O0", "-O2"):
        succeed(scons(tmp_path / "out", "target=arm", "app=main.c", "test", f"cflags={level}"))
        ticks[level], stack = memoryview((tmp_path / "out" / "results.bin").read_bytes()).cast("I")
        assert allowed / 4 < stack <= allowed
    assert ticks["-O0"] < 1.1 * ticks["-O2"]
