"""cppcheck and its MISRA C:2012 add-on find nothing in the runtime or in generated code but the listed deviations."""

import re
import shutil

import pytest

import arenac
from nets_cells import looped
from support import DIGITS, EXTERNAL, ROOT, call, need_tools

DEVIATIONS = ROOT / "runtime_c" / "deviations.txt"
MANDATORY = "9.1 12.5 13.6 17.3 17.4 17.6 19.1 21.13 21.17 21.18 21.19 21.20 22.2 22.4 22.5 22.6"
AS_GCC_FOR_THE_M7 = [
    *(
        "--std=c99",
        "--platform=arm32-wchar_t4",
        "-D__GNUC__=12",
        "-D__ARM_ARCH_PROFILE='M'",
        "-D__ARM_ARCH_ISA_THUMB=2",
    ),
    *("-D__ARM_FEATURE_DSP=1", "-D__ARM_FEATURE_UNALIGNED=1", "-D__ARM_FP=14"),
    *("-D__has_attribute(x)=1", "-D__has_include(x)=0"),
]
WATCHED = dict.fromkeys(("self_test", "monitor", "log", "guards"), True)
PROJECTS = {
    "steps": ("stm32h743", {"dma_wait": "interrupt", "step_cycles": "2k", "arena": "caller", **WATCHED}),
    "camera": (
        EXTERNAL,
        {"place": ["weights=qspi", "activations=sdram"], "weights": "stream", "optimize": "speed"}
        | {"input_source": "dcmi", "input_frame": "32x24:rgb565", "output_sink": "usart3_tx"},
    ),
    "bands": ("qemu-m55", {"input_rows": 2, "kernels": "cmsis-nn"}),
    "sliding": ("stm32u575", {"io": "slots", "stream": 1, "arena": "shared"}),
}


def findings(folder, *sources):
    need_tools("cppcheck")
    checks = ["--enable=warning,style,performance,portability", "--addon=misra", f"--suppressions-list={DEVIATIONS}"]
    form = ["--quiet", "--template={file}:{line}: {id}: {message}", "--error-exitcode=1"]
    done = call("cppcheck", *AS_GCC_FOR_THE_M7, *checks, *form, "-Iruntime", *sources, cwd=folder)
    assert bool(done.returncode) <= bool(done.stdout)
    return done.stdout


@pytest.mark.slow
def test_the_runtime(tmp_path):
    shutil.copytree(ROOT / "runtime_c", tmp_path / "runtime", ignore=shutil.ignore_patterns("test"))
    assert not (found := findings(tmp_path, "runtime")), found


@pytest.mark.slow
@pytest.mark.parametrize("name", [*PROJECTS, "floats"])
def test_generated_code(name, tmp_path):
    model = looped(tmp_path / "m.tflite", "lstm", 4, takes_state=True) if name == "floats" else DIGITS
    board, options = PROJECTS.get(name, ("stm32h747", {"output_sink": "m4"}))
    arenac.generate(model, board, tmp_path / "net", **options)
    shutil.rmtree(tmp_path / "net/test")
    assert findings(tmp_path / "net", *(path.name for path in (tmp_path / "net").glob("*.c"))) == ""


def test_a_new_finding_is_reported(tmp_path):
    (tmp_path / "new.c").write_text("int f(void);\nint f(void) { int y; goto end; end: return y; }\n")
    found = findings(tmp_path, "new.c")
    assert "misra-c2012-15.1" in found
    assert "unassignedVariable" in found  # as cppcheck reports rule 9.1


def test_each_deviation_is_listed_once_and_none_is_mandatory():
    entries = [line for line in DEVIATIONS.read_text().splitlines() if line and not line.startswith("#")]
    assert len(entries) == len(set(entries))
    rules = {match[1] for entry in entries if (match := re.match(r"misra-c2012-([\d.]+)", entry))}
    assert rules
    assert rules.isdisjoint(MANDATORY.split())
