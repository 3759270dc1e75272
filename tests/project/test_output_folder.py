"""Writing never loses a user's file, and never leaves half a project or half a report."""

import errno
import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import arenac
from arenac.api import generate_project
from arenac.project.folder import digest, write_project
from arenac.project.saving import save, write_report
from arenac.project.writing import LEDGER
from support import DIGITS, call, succeed

FULL = errno.ENOSPC, "No space left on device"


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def files_of(folder):
    return {path: content for path, content in snapshot(folder).items() if content is not False}


def test_regenerating_removes_only_its_own_files(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    (tmp_path / "main.c").write_text("mine")
    (tmp_path / "net.ld").write_text("edited")
    (tmp_path / "net.c").write_bytes((tmp_path / "net.c").read_bytes().replace(b"\n", b"\r\n"))
    untouched = (tmp_path / "runtime" / "arenac.c").stat().st_mtime_ns
    arenac.generate(DIGITS, "host", tmp_path)
    assert not (tmp_path / "net_slots.c").exists()
    assert [(tmp_path / name).read_text() for name in ("main.c", "net.ld")] == ["mine", "edited"]
    assert (tmp_path / "runtime" / "arenac.c").stat().st_mtime_ns == untouched


@pytest.mark.parametrize("generated_before", [True, False])
def test_a_users_file_is_replaced_only_by_force(generated_before, tmp_path):
    if generated_before:
        arenac.generate(DIGITS, "host", tmp_path)
    (tmp_path / "SConstruct").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(arenac.ArenacError, match=r"(?s)SConstruct.*--force"):
        arenac.generate(DIGITS, "qemu-m4", tmp_path)
    assert snapshot(tmp_path) == before
    arenac.generate(DIGITS, "qemu-m4", tmp_path, force=True)
    assert (tmp_path / "SConstruct").read_text() != "mine"


def test_another_model_is_not_replaced(tmp_path):
    arenac.generate(DIGITS, "host", tmp_path, name="first")
    with pytest.raises(arenac.ArenacError, match="holds the model 'first'"):
        arenac.generate(DIGITS, "host", tmp_path, name="second")


@pytest.fixture
def two_models(tmp_path):
    models = "".join(f"  - {{model: 'example:digits', name: {name}, output: {name}}}\n" for name in "ab")
    (tmp_path / "arenac.yaml").write_text(f"format: 1\nboard: host\nmodels:\n{models}")
    generate_project(tmp_path / "arenac.yaml")
    return tmp_path / "arenac.yaml"


def test_an_edit_in_the_second_models_folder_spares_the_first(two_models, tmp_path):
    (tmp_path / "b" / "b.c").write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(arenac.ArenacError, match="Nothing was written"):
        generate_project(two_models, profile=True)
    assert snapshot(tmp_path) == before


def test_a_full_disk_in_the_second_models_folder_spares_the_first(two_models, tmp_path, monkeypatch):
    before, write = snapshot(tmp_path), Path.write_bytes

    def fill_up(path, content):
        if tmp_path / "b" in path.parents:
            raise OSError(*FULL, str(path))
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(arenac.ArenacError, match="/b: No space left"):
        generate_project(two_models, profile=True)
    assert snapshot(tmp_path) == before


def at_each_write(monkeypatch, action):
    """Calls it before and after all that changes the disk, and half-way through each file."""

    def surround(original):
        def surrounded(*arguments, **keywords):
            action()
            result = original(*arguments, **keywords)
            action()
            return result

        return surrounded

    def write_in_halves(path, content, write=Path.write_bytes):
        write(path, content[: len(content) // 2])
        action()
        write(path, content)

    for owner, name in ((Path, "replace"), (Path, "mkdir"), (shutil, "copy2"), (shutil, "copymode")):
        monkeypatch.setattr(owner, name, surround(getattr(owner, name)))
    monkeypatch.setattr(Path, "write_bytes", write_in_halves)


def write_generation(folder, number):
    paths = ["net.c", "net.h", "runtime/a.c", f"only/{number}/b.c"]
    write_project(folder / "out", "net", dict.fromkeys(paths, f"generation {number}") | {"same.c": "same"})


def write_page(folder, number):
    write_report(folder / "out/deep/a.html", f'<meta name="generator" content="arenac report">{number}', False)


def write_verdict(folder, number):
    save(folder / "out/deep/a.xml", b"verdict %d" % number)


@pytest.mark.parametrize("failure", [OSError(*FULL), KeyboardInterrupt()])
@pytest.mark.parametrize("write", [write_generation, write_page, write_verdict])
@pytest.mark.parametrize("written_before", [True, False])
def test_a_failure_at_any_write_changes_nothing(failure, write, written_before, tmp_path, monkeypatch):
    if written_before:
        write(tmp_path, 1)
    before, left = snapshot(tmp_path), [0]

    def count_down():
        left[0] -= 1
        if left[0] == 0:
            raise failure

    at_each_write(monkeypatch, count_down)
    for moment in itertools.count(1):
        left[0] = moment
        try:
            write(tmp_path, 2)
            break
        except (arenac.ArenacError, KeyboardInterrupt):
            assert snapshot(tmp_path) == before
    assert moment > 4 and left[0] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_until_the_project_is_whole(number, tmp_path, monkeypatch):
    write_generation(tmp_path / "calm", 2)
    seen = []
    earlier = signal.signal(number, lambda *_: seen.append(snapshot(tmp_path / "hit")))
    try:
        at_each_write(monkeypatch, lambda: signal.raise_signal(number))
        write_generation(tmp_path / "hit", 2)
    finally:
        signal.signal(number, earlier)
    assert seen and all(each == snapshot(tmp_path / "calm") for each in seen)


def states_on_the_way(write, folder, monkeypatch):
    """Copies of the folder as a kill would leave it at each moment."""
    write(folder / "live", 1)
    states = []
    with monkeypatch.context() as patch:
        at_each_write(patch, lambda: states.append(snapshot(folder / "live")))
        write(folder / "live", 2)
    for number, state in enumerate(states):
        for path in (path for path in state if state[path] is not False):
            (folder / str(number) / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / str(number) / path).write_bytes(state[path])
    return [folder / str(number) for number in range(len(states))]


def test_a_kill_mixes_no_generations_and_the_next_run_repairs_it(tmp_path, monkeypatch):
    write_generation(tmp_path / "calm", 3)
    for folder in states_on_the_way(write_generation, tmp_path, monkeypatch):
        texts = {path.read_text() for path in folder.rglob("*.[ch]")} - {"same"}
        assert texts in ({"generation 1"}, set(), {"generation 2"})
        for staging in folder.glob("out/.arenac-staging-*"):
            os.utime(staging, (0, 0))
        write_generation(folder, 3)
        assert files_of(folder) == files_of(tmp_path / "calm")


def test_a_kill_leaves_one_report_or_the_other(tmp_path, monkeypatch):
    states = states_on_the_way(write_verdict, tmp_path, monkeypatch)
    assert {(folder / "out/deep/a.xml").read_text() for folder in states} == {"verdict 1", "verdict 2"}


def test_a_ledger_cannot_claim_what_lies_outside(tmp_path):
    write_generation(tmp_path, 1)
    out, theirs = tmp_path / "out", tmp_path / "theirs.c"
    theirs.write_text("mine")
    (out / "up").symlink_to(tmp_path)
    (out / "link.c").symlink_to(theirs)
    claimed = ["../theirs.c", str(theirs), "up/theirs.c", "link.c", "", "runtime", "a\0", "x" * 999]
    (out / LEDGER).write_text(json.dumps({"name": "net", "files": dict.fromkeys(claimed, digest(b"mine"))}))
    write_project(out, "net", {"net.c": "new"}, force=True)
    assert theirs.read_text() == (out / "link.c").read_text() == "mine"


@pytest.mark.parametrize("text", ["[" * 100_000, "[]", '{"name": "net", "files": 3}', "<<<<<<< HEAD"], ids=len)
def test_a_damaged_ledger_claims_nothing(text, tmp_path):
    write_generation(tmp_path, 1)
    (tmp_path / "out" / LEDGER).write_text(text)
    with pytest.raises(arenac.ArenacError, match="are not arenac's"):
        write_generation(tmp_path, 2)


@pytest.mark.parametrize("target", ["moved.c", "nowhere.c"])
def test_a_link_is_the_users(target, tmp_path):
    write_generation(tmp_path, 1)
    (tmp_path / "out/net.c").rename(tmp_path / "moved.c")
    (tmp_path / "out/net.c").symlink_to(tmp_path / target)
    with pytest.raises(arenac.ArenacError, match=r"are not arenac's: net\.c\n"):
        write_generation(tmp_path, 2)
    write_project(tmp_path / "out", "net", {"net.c": "new"}, force=True)
    assert (tmp_path / "moved.c").read_text() == "generation 1" and not (tmp_path / "nowhere.c").exists()


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_what_is_no_file_is_never_replaced(make, tmp_path):
    make(tmp_path / "net.c")
    with pytest.raises(arenac.ArenacError, match=r"net\.c: it is a folder or a device"):
        write_project(tmp_path, "net", {"net.c": "new"}, force=True)


@pytest.mark.parametrize("write", [write_generation, write_page, write_verdict])
def test_files_keep_their_permissions(write, tmp_path):
    write(tmp_path, 1)
    file = next(path for name in ("net.c", "a.html", "a.xml") for path in tmp_path.rglob(name))
    file.chmod(0o400)
    write(tmp_path, 2)
    assert file.read_text().endswith("2") and file.stat().st_mode & 0o777 == 0o400


def test_a_report_is_written_through_a_link(tmp_path):
    (tmp_path / "link.xml").symlink_to("real.xml")
    save(tmp_path / "link.xml", b"new")
    assert (tmp_path / "real.xml").read_bytes() == b"new"


def test_net_json_is_enough_for_another_build_system(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    manifest = json.loads((tmp_path / "net.json").read_text())
    (tmp_path / "main.c").write_text('#include "net.h"\nint main(void) { return net_init() || net_run(); }\n')
    flags = [f"-I{folder}" for folder in manifest["include_dirs"]] + [f"-D{name}" for name in manifest["defines"]]
    succeed(call("cc", *flags, "main.c", *manifest["sources"], "-o", "main", cwd=tmp_path))
    succeed(call(tmp_path / "main"))
    assert [(each["controller"], each["bytes"]) for each in manifest["dma"]] == [("dma2", 64), ("dma2", 10)]
