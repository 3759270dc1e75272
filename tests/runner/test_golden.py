"""What a CI job uses: golden files, reports and accuracy."""

import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import arenac
from arenac.cli import main
from arenac.runner import execute, venue
from arenac.support import progress
from nets import Net
from support import DIGITS, ROOT

SAMPLES = DIGITS.with_name("samples.npy")
FORMAT_1 = ROOT / "tests" / "data" / "golden_format_1.npz"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(name, model, *words, status=0):
        assert main([name, str(model), "--board", "host", *map(str, words)]) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else captured.out

    return call


def small_model(path, size=4, bias=0, output_scale=None, name="x"):
    net = Net()
    output = net.dense(net.input(1, size, name=name), 3)
    output.scale = output_scale or output.scale
    return net.save(path, net.add(output, net.activation((1, 3), 0.05, data=np.full((1, 3), bias))))


def test_a_file_of_format_1_still_opens(command):
    assert "also equals what" in command("verify", DIGITS, "--golden", FORMAT_1, "--input", SAMPLES)


def test_recording_never_loses_a_file(command, tmp_path):
    model, path = small_model(tmp_path / "m.tflite"), tmp_path / "new" / "g.npz"
    assert "Recorded" in command("verify", model, "--record", path)
    first = path.read_bytes()
    with np.load(path) as archive:
        assert (archive["input_0"].shape, archive["output_0"].shape) == ((4, 1, 4), (4, 1, 3))
    assert "already holds" in command("verify", model, "--record", path)
    assert "holds another recording" in command("verify", model, "--record", path, "--vectors", 2, status=2)
    assert "is no golden file" in command("verify", model, "--record", model, status=2)
    assert "is not such a report" in command("verify", model, "--junit", path, status=2)
    assert "a name of their own" in command("verify", model, "--golden", path, "--junit", path, "--force", status=2)
    assert "it is a folder" in command("verify", model, "--json-file", tmp_path, "--force", status=2)
    assert path.read_bytes() == first
    command("verify", model, "--input", path, "--record", model, "--force")
    with np.load(model) as again, np.load(path) as archive:
        assert np.array_equal(again["output_0"], archive["output_0"])


def test_what_changed_since_the_recording_is_named(command, tmp_path):
    def verify(status, *words, **change):
        model = small_model(tmp_path / "m.tflite", **change)
        return command("verify", model, "--golden", "g.npz", *words, status=status)

    command("verify", small_model(tmp_path / "m.tflite"), "--record", "g.npz")
    assert "has changed" not in verify(0)
    assert "The model file has changed" in verify(0, name="renamed")
    said = verify(1, bias=40)
    assert "MISMATCH with g.npz: element" in said
    assert "The model file has changed" in said
    assert "input 0 was int8 1x4 with scale" in verify(2, size=5)
    assert "output 0 was int8 1x3 with scale" in verify(2, output_scale=0.5)
    assert "the options have changed" in verify(2, "--input-unsigned")
    assert "there were 4 samples, and now 5" in verify(2, "--vectors", 5)
    np.save("x.npy", np.zeros((4, 4), np.int8))
    assert "the first sample that differs is x.npy[0]" in verify(2, "--input", "x.npy")


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("arenac_golden.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "has format 2"),
        ("arenac_golden.json", lambda data: data[:-9], "damaged"),
        ("arenac_golden.json", lambda data: None, "not a golden file"),
        ("output_0.npy", lambda data: None, "its output_0 is missing"),
        ("input_0.npy", lambda data: data[:-9], "damaged"),
    ],
)
def test_a_golden_file_that_cannot_be_used(member, change, message, command):
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile("g.npz", "w") as new:
        for name in old.namelist():
            if content := change(old.read(name)) if name == member else old.read(name):
                new.writestr(name, content)
    assert message in command("verify", DIGITS, "--golden", "g.npz", status=2)


def test_reports_tell_which_samples_differ(command, monkeypatch, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.pool(net.input(1, 2, 2, 1)))
    odd = 'a <&"\x01>]]>.bin'
    (tmp_path / odd).write_bytes(bytes([1, 2, 9, 4]))
    np.save("blank.npy", np.full(4, -128, np.int8))
    words = ["--input", odd, "blank.npy", "--junit", "r.xml", "--json-file", "r.json"]
    printed = json.loads(command("verify", model, *words, "--json"))
    assert printed == json.loads((tmp_path / "r.json").read_text())
    assert printed["matches"]
    assert np.ravel(printed["samples"][0]["outputs"]).tolist() == [9]
    assert ElementTree.parse("r.xml").find("testsuite").get("failures") == "0"

    render = venue.project_files

    def sabotage(compilation):  # the mean of a blank picture's equal pixels is their maximum
        files = render(compilation)
        return files | {"net_layers.c": files["net_layers.c"].replace(".average = false", ".average = true")}

    monkeypatch.setattr(venue, "project_files", sabotage)
    assert "Nothing was recorded" in command("verify", model, *words, "--record", "g.npz", status=1)
    assert not (tmp_path / "g.npz").exists()
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase").get("name") == odd.replace("\x01", "?")
    assert "layer 0, MAX_POOL_2D" in suite.find("testcase/failure").get("message")
    report = json.loads((tmp_path / "r.json").read_text())
    assert [(each["matches"], each["first_differing_layer"]) for each in report["samples"]] == [
        (False, 0),
        (True, None),
    ]


def test_accuracy_of_a_folder_of_pictures(command, tmp_path):
    for digit, sample in enumerate(np.load(SAMPLES)):
        folder = tmp_path / "set" / str(min(digit, 8))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray((sample[..., 0].astype(int) + 128).astype(np.uint8)).save(folder / f"{digit}.png")
    text = command("run", DIGITS, "--input", "set")
    assert "8/9.png is 8, but was taken for 9" in text
    assert text.endswith("Accuracy: 90.00 % (9 of 10)\n")
    np.save("y.npy", np.arange(10))
    accuracy = json.loads(command("run", DIGITS, "--input", "set", "--labels", "y.npy", "--json"))["accuracy"]
    assert (accuracy["correct"], accuracy["predictions"]) == (10, list(range(10)))


def test_an_archive_by_input_names_and_the_model_after_the_inputs(capsys, tmp_path):
    samples = np.load(SAMPLES)
    np.savez(tmp_path / "x.npz", flipped=samples[::-1], image=samples, labels=np.arange(10))
    assert main(["run", "--input", str(tmp_path / "x.npz"), str(DIGITS), "--board", "host"]) == 0
    assert "Accuracy: 100.00 %" in capsys.readouterr().out


def test_one_score_is_a_probability(tmp_path):
    net = Net()
    model = net.save(
        tmp_path / "m.tflite", net.quantize(net.input(1, 1, type="float32"), scale=1 / 256, zero_point=-128)
    )
    assert arenac.run(model, "host", np.array([0.1, 0.49, 0.5]), labels=[0, 1, 1]).accuracy.predictions == [0, 0, 1]


def test_only_the_command_shows_progress(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    monkeypatch.setattr(execute, "_BATCH_SIZES", range(3, 4))
    result = arenac.run(DIGITS, "host", SAMPLES)
    assert np.argmax(result.outputs, axis=-1).ravel().tolist() == list(range(10))
    assert capsys.readouterr() == ("", "")
    assert main(["verify", str(DIGITS), "--board", "host", "--input", str(SAMPLES)]) == 0
    assert "verifying:  90% 9/10" in capsys.readouterr().err
