"""Samples and labels, in the forms that people have them."""

import io
import sys
import wave

import numpy as np
import pytest
from PIL import Image

import arenac
from arenac.samples import SampleScaling, read_samples
from arenac.samples.labels import find_labels
from arenac.support import progress
from sample_files import GREY, PIXELS, SCORES, THREE, read, tensor


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return put


def sound(levels, width=2, channels=1):
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((channels, width, 16000, 0, "NONE", ""))
        file.writeframes(b"".join(level.to_bytes(width, "little", signed=width > 1) for level in levels))
    return content.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1,2\n3,4.5,0\n",
        "\ufeffa,b,c\r\n0.5, -1, 2,\r\n\r\n3,4.5,0\r\n,,\r\n",
        "sep=;\nRun 7\n\na;b;c\n0,5;-1;2\n3;4,5;0",
        "# saved by numpy\n5.0e-01 -1.0e+00 2.0e+00\n3 4.5 0\n",
        '"0,5","\N{MINUS SIGN}1","2"\n"3","4,5","0"\n',
        "x\ty\tz\n0.5\t-1\t2\n3\t4.5\t0\n",
        ",0,1,2\n0,0.5,-1,2\n1,3,4.5,0\n",
        "0,1,2\n0.5,-1,2\n3,4.5,0\n",
        "Time,x,y,z,Label\n12:00,0.5,-1,2,walk\n12:01,3,4.5,0,run\n",
        "x,y,z,label,remark\ng,g,g,-,-\n0.5,-1,2,0,good\n3,4.5,0,1,shaky\n",
        "0.5\n-1\n2\n3\n4.5\n0\n",
    ],
)
def test_csv_as_people_save_it(text, write):
    assert read(write("数据 1.CSV", text), THREE) == [[1, -2, 4], [6, 9, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,1,2\n3,4\n", "line 2, column 3"),
        ("0.5,1O,2\n3,4,5\n", "line 1, column 2: '1O' is not a number"),
        ("0.5,1,2\n#DIV/0!,4,5\n", "line 2, column 1"),
        ("0.5,,2\n3,4,5\n", "line 1, column 2"),
        ("0.5,1,2,3\n", "Head a column of labels"),
        ("0.5,1,2,3,4,5\n", "1 row.s. of 6"),
        ("1,234;1;2\n", "may mark thousands or decimals"),
        ("1,2,3\n", "--values quantized or --values real"),
        ("0.5,nan,1\n", "NaN"),
        ("a,b,c\n", "no row of numbers"),
        ("", "empty"),
        ("0.5,1,2".encode("utf-16"), "not text in UTF-8"),
        ("0.5,1,2\n3,4,5,6\n", "line 2 has 4 cells"),
        ("0.5,1,2\n,,\n3,4,5\n", "line 2, column 1"),
        ('x,y,z,remark\n0.5,1,2,"open\n3,4,5,shut\n', "is not CSV"),
    ],
)
def test_csv_that_would_mislead(text, message, write):
    with pytest.raises(arenac.ArenacError, match=message):
        read(write("a.csv", text), THREE)


def test_whole_numbers_in_csv_are_read_one_way_only_if_the_other_is_impossible(write):
    assert read(write("a.csv", "1,2,3"), THREE, values="real") == [[2, 4, 6]]
    assert read("a.csv", THREE, values="quantized") == [[1, 2, 3]]
    assert read(["a.csv", write("b.csv", "0.5,0,0")], THREE) == [[2, 4, 6], [1, 0, 0]]
    assert read(write("c.csv", "-128,0,90"), SCORES) == [[-128, 0, 90]]
    assert read(write("d.csv", "0,128,255"), tensor(1, 3, scale=1)) == [[-128, 0, 127]]
    assert read("d.csv", SCORES, range=(0, 1)) == [[-128, 0, 127]]
    for unclear in ("d.csv", write("dark.csv", "0,20,90")):
        with pytest.raises(arenac.OptionError, match="not clear"):
            read(unclear, SCORES)


def test_a_window_of_rows_is_one_sample(write):
    rows = [f"{row / 2},0,0,{row // 2}" for row in range(4)]
    samples = read_samples(
        write("a.csv", "\n".join(["x,y,z,label", *rows])), [tensor(1, 2, 3, scale=0.5)], SampleScaling()
    )
    assert samples.columns[0][:, 0, :, 0].tolist() == [[-128, -127], [-126, -125]]
    assert find_labels(None, None, samples, SCORES)[0].numbers == [0, 1]


@pytest.mark.parametrize(("scale", "zero_point"), [(1 / 255, -128), (1 / 127.5, -1), (1, -128), (1 / 128, 0)])
def test_pixels_fill_an_input_that_was_made_for_them(scale, zero_point, write):
    port = tensor(1, 2, 3, 1, scale=scale, zero_point=zero_point)
    assert read(write("a.png", PIXELS), port) == [[-128, -127, -1, 0, 72, 127]]
    assert "stored as -128 to 127" in read_samples("a.png", [port], SampleScaling()).notes[0]


def test_other_inputs_need_a_range(write):
    write("a.png", PIXELS)
    real, normalized = tensor(1, 2, 3, 1, type="float32"), tensor(1, 2, 3, 1, scale=0.02, zero_point=0)
    for port in (real, normalized):
        with pytest.raises(arenac.OptionError, match="--range 0 1"):
            read("a.png", port)
    assert read("a.png", real, range=(-1, 1))[0] == pytest.approx(PIXELS.ravel() / 127.5 - 1)
    assert read("a.png", normalized, range=(0, 1)) == read(PIXELS, normalized, range=(0, 1)) == [[0, 0, 25, 25, 39, 50]]
    assert "4 values lay outside" in read_samples("a.png", [normalized], SampleScaling(range=(0, 255))).notes[-1]


def test_kinds_of_picture(write):
    colour = np.stack([PIXELS, PIXELS // 2, 255 - PIXELS], axis=2)
    expected = read(write("a.png", PIXELS), GREY)
    assert read(write("deep.png", PIXELS.astype(np.uint16) * 257), GREY) == expected
    assert read(write("rgb.bmp", np.stack([PIXELS] * 3, axis=2)), GREY) == expected
    assert read("a.png", tensor(1, 6)) == expected
    write("colour.png", colour)
    assert read("colour.png", tensor(1, 2, 3, 3)) == [(colour.astype(int) - 128).ravel().tolist()]
    assert read("colour.png", tensor(1, 3, 2, 3)) == [(colour.astype(int) - 128).transpose(2, 0, 1).ravel().tolist()]
    assert "became grey" in read_samples("colour.png", [GREY], SampleScaling()).notes[0]
    for name, content, message in [
        ("turned.png", PIXELS.T, "2 pixels wide and 3 high"),
        ("clear.png", np.zeros((2, 3, 4), np.uint8), "transparent"),
        ("text.png", "hello", "damaged"),
    ]:
        with pytest.raises(arenac.ArenacError, match=message):
            read(write(name, content), GREY)


def test_sound(write):
    port = tensor(1, 4, scale=1 / 128, zero_point=0)
    for width, levels in [
        (1, [0, 128, 192, 255]),
        (2, [-32768, 0, 16384, 32767]),
        (3, [-(2**23), 0, 2**22, 2**23 - 1]),
    ]:
        assert read(write("a.wav", sound(levels, width)), port) == [[-128, 0, 64, 127]]
    write("a.wav", sound([1, -2, 3, -4], channels=2))
    assert read("a.wav", tensor(1, 2, 2, type="float32"), range=(-32768, 32768)) == [[1, -2, 3, -4]]
    for name, wrong, message in [
        ("a.wav", tensor(1, 2, 2, type="float32"), "--range -1 1"),
        ("a.wav", tensor(1, 49, 10), "features"),
        (write("cut.wav", sound([1, 2, 3, 4])[:-2]), port, "has 3 frames"),
        (write("text.wav", "hello"), port, "damaged"),
    ]:
        with pytest.raises(arenac.ArenacError, match=message):
            read(name, wrong)


def test_archives(write):
    x, other = np.int8([[1, 2, 3], [4, 5, 6]]), np.int8([[7, 8, 9], [0, 0, 0]])
    np.savez("one.npz", images=x, labels=[2, 0])
    np.savez("split.npz", x_train=other, y_train=[0, 0], x_test=x, y_test=np.eye(3)[[2, 0]])
    np.savez("named.npz", b=other, a=x)
    for source in ("one.npz", "split.npz:x_test"):
        assert read(source, THREE) == x.tolist()
        assert find_labels(None, None, read_samples(source, [THREE], SampleScaling()), SCORES)[0].numbers == [2, 0]
    ports = [tensor(1, 3, name="serving_default_a:0"), tensor(1, 3, name="b")]
    for source in ("named.npz", ["named.npz:a", "named.npz:b"], [[x[:1], x[1:]], other]):
        assert np.array_equal(np.squeeze(read_samples(source, ports, SampleScaling()).columns), [x, other])
    np.savez("objects.npz", x=np.array([{}], object))
    for source, message in [
        ("split.npz", "--input split.npz:x_train"),
        ("split.npz:x_tset", "did you mean 'x_test'"),
        ("objects.npz", "Python objects"),
        (write("cut.npz", b"PK\3\4"), "damaged"),
    ]:
        with pytest.raises(arenac.ArenacError, match=message):
            read(source, THREE)


def test_folders_and_patterns(write):
    for number in (10, 2, 1):
        write(f"set/{number}.png", PIXELS * 0 + number)
    for clutter in ("._1.png", "labels.csv", "README.txt", "Thumbs.db", ".git/a.bin"):
        write(f"set/{clutter}", "x")
    for source in ("set", "set/*.png", ["set/1.png", "set/2.png", "set/10.png"]):
        assert [sample[0] + 128 for sample in read(source, GREY)] == [1, 2, 10]
        assert read_samples(source, [GREY], SampleScaling()).names == ["1.png", "2.png", "10.png"]
    with pytest.raises(arenac.ArenacError, match="holds no samples"):
        read("set/*.wav", GREY)


@pytest.fixture
def pets(write):
    for name in ("cat/a.png", "cat/b.png", "Dog/a.png"):
        write(f"pets/{name}", PIXELS)
    return read_samples("pets", [GREY], SampleScaling())


@pytest.mark.parametrize(
    "text",
    [
        "2\n2\n0\n",
        "2.0e+00\r\n2\r\n0",
        "\ufeffLabel\ncat\nCAT\ndog\n",
        "Test set\n\nfile;class\nDog\\a.png;dog\ncat\\b.png;cat\ncat\\a.png;cat\nunused.png;bird\n",
        "pets/Dog/a.png 0\npets/cat/a.png 2\npets/cat/b.png 2\n",
        "C:/old/Dog/a.png,0\nC:/old/cat/a.png,2\nC:/old/cat/b.png,2\n",
        "id,label\n0,2\n1,2\n2,0\n",
        ",0\n0,2\n1,2\n2,0\n",
        ",species\n71,cat\n5,cat\n18,dog\n",
        ",id,image,label\n0,1,Dog/a.png,0\n1,2,cat/a.png,2\n2,3,cat/b.png,2\n",
        "label,file\n0,Dog/a.png\n2,cat/a.png\n2,cat/b.png\n",
    ],
)
def test_label_files(text, pets, write):
    assert find_labels(write("l.csv", text), write("c.txt", "0 dog\n1 bird\n2 cat\n"), pets, SCORES)[0].numbers == [
        2,
        2,
        0,
    ]


@pytest.mark.parametrize(
    ("text", "classes", "message"),
    [
        ("1\n2\n", None, "2 labels, and there are 3 samples"),
        ("1\n2\n3\n", None, "classes are 0 to 2"),
        ("cat\ncat\ndog\n", None, "--classes"),
        ("cat\ncta\ndog\n", "dog,bird,cat", "did you mean 'cat'"),
        ("cat\ncat\ndog\n", "dog,cat", "2 names, and the model has 3"),
        ("cat/a.png,2\ncat/b.png,2\n", None, "no label for pets.Dog.a.png"),
        ("5,2\n6,2\n7,0\n", None, "several columns"),
        ("0,0,1\n0,0,1\n1,0,0\n", None, "several columns"),
        ("0\n2\n2\n0\n", None, "If the first row is a heading"),
        ("file,label\nx.jpg,0\ny.jpg,2\nz.jpg,2\n", None, "no label for pets.cat.a.png"),
        (",0\n0,2\n1,\n2,0\n", None, "line 3 has no label"),
    ],
)
def test_labels_that_would_mislead(text, classes, message, pets, write):
    with pytest.raises(arenac.ArenacError, match=message):
        find_labels(write("l.csv", text), classes, pets, SCORES)


def test_the_order_of_named_folders_is_not_guessed(pets):
    assert find_labels(None, "dog, bird, cat", pets, SCORES)[0].numbers == [2, 2, 0]
    labels, (note,) = find_labels(None, None, pets, SCORES)
    assert labels is None
    assert "--classes" in note


def test_accents_match_in_either_unicode_form(pets):
    assert find_labels(["e\u0301", "a", "b"], "a,b,\u00c9", pets, SCORES)[0].numbers == [2, 0, 1]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress(is_terminal, capsys, monkeypatch):
    def count(is_shown):
        with progress.counter("working", 2, "sample", is_shown) as advance:
            advance(1)
        return capsys.readouterr().err

    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    assert count(is_shown=True) == ""
    monkeypatch.setattr(progress, "SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)
    assert count(is_shown=False) == ""
    shown = count(is_shown=True)
    assert "working:" in shown
    assert ("\r" in shown) == is_terminal
