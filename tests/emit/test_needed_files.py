"""A project has the files that its model needs, and its firmware files stand without its tests."""

import json
import shutil

import pytest

import arenac
from cube_projects import make_project
from support import DIGITS, call, succeed


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def sources_of(folder, name="net"):
    return json.loads((folder / f"{name}.json").read_text())["sources"]


def test_the_keyword_model_makes_a_small_project(back_end, models, tmp_path):
    arenac.generate(models / "kws_ref_model.tflite", "stm32h743", tmp_path, **back_end)
    assert len(files_in(tmp_path)) <= 60
    assert len([path for path in files_in(tmp_path) if path.endswith(".c") and not path.startswith("test/")]) <= 20


def test_the_compiler_reads_every_file_of_the_runtime_and_no_test(arm, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, weights="stream", monitor=True)
    shutil.rmtree(tmp_path / "test")
    read = succeed(
        call("arm-none-eabi-gcc", "-mcpu=cortex-m7", "-Iruntime", "-MM", *sources_of(tmp_path), cwd=tmp_path)
    )
    assert {word for word in read.split() if word.startswith("runtime/")} == {
        path for path in files_in(tmp_path) if path.startswith("runtime/")
    }


def test_what_is_no_longer_needed_is_removed_with_its_folder(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path / "again", monitor=True)
    for folder in ("again", "fresh"):
        arenac.generate(DIGITS, "host", tmp_path / folder)
    assert files_in(tmp_path / "again") == files_in(tmp_path / "fresh")
    assert [path.name for path in (tmp_path / "again/runtime").iterdir() if path.is_dir()] == ["kernels"]


def test_any_runtime_of_a_project_file_serves_all_its_models(tmp_path):
    models = "[{model: 'example:digits', name: a, options: {io: direct}}, {model: 'example:digits', name: b}]"
    (tmp_path / "arenac.yaml").write_text(f"board: stm32f407\nmodels: {models}")
    arenac.generate_project(tmp_path / "arenac.yaml")
    (tmp_path / "main.c").write_text('#include "b/b.h"\nint main(void) { return b_init() || b_run(); }\n')
    sources = [f"{'a' if path.startswith('runtime/') else 'b'}/{path}" for path in sources_of(tmp_path / "b", "b")]
    succeed(call("gcc", "-Ia/runtime", "main.c", *sources, "-o", "main", cwd=tmp_path))
    succeed(call(tmp_path / "main"))
    assert "runtime/hardware/arenac_dma.c" not in sources_of(tmp_path / "a", "a")


@pytest.mark.parametrize("removed", ["one", "two"])
def test_a_drop_in_keeps_what_any_of_its_models_needs(removed, tmp_path):
    options = {"one": {"weights": "stream"}, "two": {"guards": True}, "three": {"io": "direct"}}
    own = {"one": "runtime/hardware/arenac_stm32_mdma.c", "two": "runtime/arenac_work.c"}
    folder = make_project(tmp_path, "h7") / "arenac"
    for name, each in options.items():
        arenac.generate(DIGITS, cubeide=tmp_path, name=name, **each)
    assert {*own.values()} <= files_in(folder)
    assert not [path for path in files_in(folder) if "test" in path or "host" in path or "arenac_model" in path]
    (folder / f"{removed}.h").unlink()
    arenac.generate(DIGITS, cubeide=tmp_path, name="three", io="direct")
    assert [name for name, path in own.items() if path not in files_in(folder)] == [removed]
    assert "runtime/hardware/arenac_slots.c" in files_in(folder)
