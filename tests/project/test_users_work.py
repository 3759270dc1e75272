"""Edits of what arenac wrote are never lost without a word.

data/unsealed.zip has a drop-in of two models, and reports, from the release before texts had seals."""

import os
import zipfile
from pathlib import Path

import pytest

import arenac
from arenac.cli import main
from cube_projects import drop, make_project, snapshot
from nets import Net
from support import DIGITS, EXTERNAL, ROOT, edit

EDITS = [
    ("FLASH.ld", "  /* arenac end", "  mine = 1;\n  /* arenac end"),
    ("FLASH.ld", "arenac end */", "arenac end */ mine = 1;"),
    ("FLASH.ld", "} > DTCMRAM", "} > RAM"),
    ("FLASH.ld", "    KEEP(*(.net_weights))\n", ""),
    ("FLASH.ld", "ORIGIN = 0xD0000000", "ORIGIN = 0xD0100000"),
    ("Makefile", "# arenac end", "CFLAGS += -DMINE\n# arenac end"),
    ("arenac/arenac.mk", "C_INCLUDES", "CFLAGS += -DMINE\nC_INCLUDES"),
]
OPTIONS = {"board": EXTERNAL, "place": "activations:0=sdram"}


def unsealed(folder):
    with zipfile.ZipFile(ROOT / "tests/data/unsealed.zip") as archive:
        archive.extractall(folder)
    return folder


def current(folder):
    drop(make_project(folder, "h7", "Makefile"), **OPTIONS)
    return folder


@pytest.mark.parametrize("make", [current, unsealed])
def test_an_edit_of_arenacs_lines_is_replaced_only_by_force(make, tmp_path):
    make(tmp_path)
    for name, old, new in EDITS:
        original = (tmp_path / name).read_bytes()
        edit(tmp_path / name, old, new)
        before = snapshot(tmp_path)
        with pytest.raises(arenac.ArenacError, match=rf"(?s)edited.*{Path(name).name}.*--force"):
            drop(tmp_path, **OPTIONS)
        assert snapshot(tmp_path) == before
        (tmp_path / name).write_bytes(original)
    edit(tmp_path / "FLASH.ld", *EDITS[0][1:])
    assert "FLASH.ld" in drop(tmp_path, check=True, **OPTIONS).changed
    assert "Backups: FLASH.ld.arenac-backup-2" in drop(tmp_path, force=True, **OPTIONS).advice
    assert "mine" in (tmp_path / "FLASH.ld.arenac-backup-2").read_text()
    assert "mine" not in (tmp_path / "FLASH.ld").read_text()


@pytest.mark.parametrize("make", [current, unsealed])
def test_line_endings_indentation_and_lines_outside_are_no_edit(make, tmp_path):
    script = make(tmp_path) / "FLASH.ld"
    script.write_bytes(b"mine = 1;\r\n" + script.read_bytes().replace(b"\n", b"\r\n").replace(b"    ", b"\t"))
    assert "FLASH.ld" in drop(tmp_path, board=EXTERNAL).changed
    assert script.read_bytes().startswith(b"mine = 1;\r\n")
    assert ("two_arena" in script.read_text()) == (make is unsealed)


def test_a_block_outlives_its_ledger(tmp_path):
    (current(tmp_path) / "arenac").rename(tmp_path / ".away")
    assert "FLASH.ld" in drop(tmp_path).changed


REPORTS = [("analyze", "--html", "r.html"), ("verify", "--junit", "r.xml"), ("verify", "--json-file", "r.json")]


@pytest.mark.parametrize(("command", "option", "name"), REPORTS)
def test_reports(command, option, name, tmp_path, capsys, caplog):
    path = unsealed(tmp_path) / name
    words = [command, str(DIGITS), "--board", "host", option, str(path)]
    without_seal = path.read_bytes()
    assert main(words) == main([*words, "--optimize", "ram"]) == 0
    assert [each.read_bytes() for each in tmp_path.glob(f"{name}.*")] == [without_seal]
    assert f"is kept as {name}.arenac-backup" in caplog.text

    edit(path, "digits", "my digits")
    assert main(words) == 2
    assert "was edited" in capsys.readouterr().err
    assert "my digits" in path.read_text()
    assert main([*words, "--force"]) == 0
    assert "my digits" not in path.read_text()


def test_a_project_file_that_is_saved_over_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("arenac.yaml").write_text("# mine")
    assert main(["generate", str(DIGITS), "--board", "host", "-o", "net", "--save", "--force"]) == 0
    assert Path("arenac.yaml.arenac-backup").read_text() == "# mine"


@pytest.mark.parametrize("option", ["--cubeide", "-o"])
def test_the_model_that_is_replaced_is_named(option, tmp_path, capsys):
    net = Net()
    other = net.save(tmp_path / "other.tflite", net.dense(net.input(1, 5), 3))
    place = ["--board", "stm32f407", option, str(make_project(tmp_path / "demo", "f4") / ("net" * (option == "-o")))]
    said = []
    for model in (DIGITS, DIGITS, other):
        assert main(["generate", str(model), *place]) == 0
        said.append([line for line in capsys.readouterr().out.splitlines() if "replaces" in line])
    assert said[0] == said[1] == []
    assert all(word in said[2][0] for word in ("other", "replaces digits", "--name"))


def test_a_users_file_is_on_the_disk_before_it_takes_the_old_ones_place(tmp_path, monkeypatch):
    make_project(tmp_path, "f4")
    flushed, arrived, rename = set(), [], Path.replace

    def replace(source, target):
        assert source.stat().st_ino in flushed
        assert target.exists() or target.name not in ("FLASH.ld", ".cproject")
        flushed.discard(target.parent.stat().st_ino)
        arrived.append(target.name)
        return rename(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(Path, "replace", replace)
    drop(tmp_path)
    assert {"FLASH.ld", ".cproject"} < set(arrived)
    assert tmp_path.stat().st_ino in flushed
