"""Data that could be misread: each file is read as its writer meant it, or refused with the cause."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

import arenac
from arenac.samples import SampleScaling, read_samples
from arenac.samples.labels import find_labels
from sample_files import GREY, PIXELS, SCORES, read, tensor
from support import DIGITS, call, succeed

pytestmark = pytest.mark.filterwarnings("error")
STORED_PIXELS = [(PIXELS.astype(int) - 128).ravel().tolist()]
LEVELS = np.array([0, 0.5, -0.5, 0.25])
SOUND = tensor(1, 4, scale=1 / 128, zero_point=0)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def floats(*shape, name="x"):
    return tensor(1, *shape, type="float32", name=name)


def table(text):
    Path("a.csv").write_text(text, encoding="utf-8")
    return "a.csv"


def assert_refused(message, source, port, **scaling):
    with pytest.raises(arenac.ArenacError, match=message):
        read(source, port, **scaling)


# ---- Arrays


@pytest.mark.parametrize("kind", ["int64", "int32", "int16", "uint8"])
def test_integers_of_another_type_are_not_taken_as_quantised(kind):
    counts, port = np.array([3, 10, 16], kind), tensor(1, 3, scale=16 / 255)
    assert_refused("--values quantized or --values real", counts, port)
    assert read(counts, port, values="real") == [[-80, 31, 127]]
    assert read(counts, port, values="quantized") == read(counts.astype(np.int8), port) == [[3, 10, 16]]


def test_dark_pixels_are_not_taken_as_quantised():
    dark = np.uint8([0, 40, 127])
    assert_refused("for pixels --range", dark, SCORES)
    assert read(dark, SCORES, range=(0, 1)) == [[-128, -88, -1]]


def test_integers_that_can_only_be_real():
    assert read(np.uint8([0, 128, 255]), tensor(1, 3, scale=1)) == [[-128, 0, 127]]
    assert read(np.array([True, False, True]), SCORES) == [[127, -128, 127]]


def test_floats_of_another_scale_are_refused_and_outliers_are_clipped():
    assert_refused("holds 0 to 255, .* stands for 0 to 1", PIXELS.astype(float), GREY)
    assert read(PIXELS.astype(float), GREY, range=(0, 1)) == STORED_PIXELS
    assert read(np.array([9.0] + [0] * 29), tensor(1, 30)) == [[127] + [-128] * 29]


@pytest.mark.parametrize(
    ("given", "wanted"), [((5, 2), (1,)), ((6,), (3,)), ((4, 5, 3), (3,)), ((2, 2, 2, 3), (2, 3)), ((3, 2), (2, 3))]
)
def test_an_array_that_would_be_cut_into_samples(given, wanted):
    shapes = ["x".join(map(str, shape)) for shape in (given, (1, *wanted))]
    assert_refused("is {}, but the input 'x' is {}".format(*shapes), np.zeros(given), floats(*wanted))


@pytest.mark.parametrize(
    ("given", "wanted", "count"),
    [((5,), (1,), 5), ((5, 1), (1,), 5), ((), (1,), 1), ((5, 6), (2, 3), 5), ((5, 2, 3), (6,), 5), ((2, 3), (6,), 1)],
)
def test_samples_along_a_first_axis(given, wanted, count):
    assert len(read(np.zeros(given), floats(*wanted))) == count


def test_one_array_does_not_serve_two_inputs():
    np.savez("a.npz", data=np.zeros(3))
    with pytest.raises(arenac.ArenacError, match="lacks an array for each input"):
        read_samples("a.npz", [floats(3, name="left"), floats(3, name="right")], SampleScaling())


def test_an_input_called_y_is_no_label():
    np.savez("a.npz", x=[0.5, 1.5], y=[1, 0])
    samples = read_samples("a.npz", [floats(1), floats(1, name="y")], SampleScaling())
    assert find_labels(None, None, samples, SCORES) == (None, [])


# ---- Raw files


def test_a_raw_file_is_one_sample_unless_the_user_says_more():
    np.float32([0.1, 0.2, 0.3]).tofile("floats.bin")
    assert_refused("has 12 bytes, and one sample of int8 has 3", "floats.bin", SCORES)
    assert read("floats.bin", floats(3)) == [np.float32([0.1, 0.2, 0.3]).tolist()]
    np.int8([[1, 2, 3], [-4, 10, 50]]).tofile("two.raw")
    assert read("two.raw", SCORES, values="quantized") == [[1, 2, 3], [-4, 10, 50]]
    assert_refused("never scaled", "floats.bin", floats(3), range=(0, 1))


@pytest.mark.parametrize("name", ["t.dat", "t.bin", "t.raw"])
def test_text_is_never_raw(name):
    np.savetxt(name, [[0.5, 1], [2, 3]], header="°C hPa", encoding="utf-8")
    assert read(name, floats(2)) == [[0.5, 1], [2, 3]]
    for text_of_the_raw_size in (b"0.5 1.5\n", b"0.5 1.5\r", b"0.5,1.50"):
        Path(name).write_bytes(text_of_the_raw_size)
        assert read(name, floats(2)) == [[0.5, 1.5]]


# ---- Tables


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n0.5,1.0\n2.0,3.0\n",
        ",0,1\n0,0.5,1.0\n1,2.0,3.0\n",
        ",a,b\n17,0.5,1.0\n4,2.0,3.0\n",
        ",Unnamed: 0,400,410\n0,0,0.5,1.0\n1,1,2.0,3.0\n",
        '"","a","b"\n"1",0.5,1\n"2",2,3\n',
        "Time (s);a;b\n0;0,5;1\n0,01;2;3\n",
        "time_ms,a,b\n0,0.5,1\n10,2,3\n",
        "t,a,b\n0,0.5,1\n10,2,3\n",
        "400,410,label\n0.5,1,cat\n2,3,dog\n",
        "0,1,y\n0.5,1.0,0\n2.0,3.0,1\n",
        "# 400,410\n0.5,1\n2,3\n",
        ",0.5,1\n,2,3\n",
        'a,b,remark\n0.5,1,"two\nlines"\n2,3,\n',
        "Sensor log\nRate,100\n\nDate,a,b\n2024-01-01,0.5,1\n2024-01-02,2,3\n",
    ],
)
def test_headings_and_columns_that_are_no_features(text):
    assert read(table(text), floats(2)) == [[0.5, 1], [2, 3]]


def test_a_first_sample_is_not_taken_for_headings():
    assert read(table("a,b,label\n0.5,1,target\n2,3,clutter\n"), floats(2)) == [[0.5, 1], [2, 3]]
    assert_refused("line 1, column 1", table(",1,2\n0.5,3,4\n"), floats(2))


def test_one_feature_beside_an_index():
    assert read(table(",0\n0,0.5\n1,2.0\n"), floats(1)) == [[0.5], [2]]


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n5,3\n2,8\n",
        "0\n0.5\n0.25\n",
        "400,410,420\n0.5,0.1,0.3\n0.2,0.3,0.4\n",
        "400.5,410.7\n0.5,0.1\n0.2,0.3\n",
        "1,2,3\n7,2,9\n4,4,1\n",
        "410,435,460,485,510,535\n900,120,433,70,812,5\n33,700,41,999,2,650\n",
        "4000;3998;3996\n0,5;0,1;0,3\n",
    ],
)
def test_a_first_row_of_numbers_that_may_be_headings(text):
    width = len(text.split()[0].replace(";", ",").split(","))
    assert_refused("line 1: the first row, .* may be headings", table(text), floats(width))
    names = (";" if ";" in text else ",").join("abcdef"[:width])
    assert len(read(table(f"{names}\n{text}"), floats(width))) == len(read(table(f"# {text}"), floats(width))) + 1


def test_a_first_row_like_the_others_is_a_sample():
    rows = np.random.default_rng(0).random((20, 3))
    rows[0].sort()
    np.savetxt("a.txt", rows)
    assert read("a.txt", floats(3)) == rows.astype(np.float32).tolist()
    assert read(table("0\n0.5\n0.25\n"), floats(3)) == [[0, 0.5, 0.25]]


@pytest.mark.parametrize("port", [floats(6), floats(2, 3)])
@pytest.mark.parametrize("time", ["timestamp", "Time (s)", "t [ms]"])
def test_steps_of_a_sensor(time, port):
    steps = np.arange(12).reshape(4, 3) / 2
    rows = "".join(f"{16 * at},{x},{y},{z}\n" for at, (x, y, z) in enumerate(steps))
    assert read(table(f"{time},accX,accY,accZ\n{rows}"), port) == steps.reshape(2, 6).tolist()


@pytest.mark.parametrize(
    ("text", "size", "message"),
    [
        ("timestamp,x,y,z\n0,1,2,3\n1,4,5,6\n2,7,8,9\n", 12, "3 row.s. of 3 value"),
        ("time,a,b\n0,1,2\n", 3, "Left out: 'time'"),
        (",a\n0,0.5\n1,1.5\n", 2, "Left out: 'index'"),
        ("a,b\n1,2\n3,4\n5,6\n7,8\n", 4, "4 row.s. of 2 value"),
        ("frame,x,y\n1,2,3\n", 2, "1 row.s. of 3 value"),
    ],
)
def test_columns_that_would_fill_the_input_by_chance(text, size, message):
    assert_refused(message, table(text), floats(size))


# ---- Pictures


@pytest.mark.parametrize("suffix", ["jfif", "webp", "tif", "TIFF", "pgm", "gif", "tga"])
def test_formats_of_picture_in_a_folder(suffix):
    Path("set").mkdir()
    Image.fromarray(PIXELS).save("set/1.png")
    Image.fromarray(PIXELS).save(f"set/2.{suffix}", lossless=True, **({"quality": 100} if suffix == "jfif" else {}))
    assert np.array(read("set", GREY)) == pytest.approx(np.array(STORED_PIXELS * 2), abs=2 * (suffix == "jfif"))


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_a_picture_is_turned_as_its_camera_says(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(PIXELS)).save(f"a.{suffix}", exif=exif, lossless=True)
    assert read(f"a.{suffix}", GREY) == STORED_PIXELS


def test_depths_and_palettes():
    Image.fromarray(PIXELS.astype(np.uint16) * 257).save("deep.tif")
    Path("ten_bits.pgm").write_bytes(b"P5 3 2 1023\n" + np.rint(PIXELS / 255 * 1023).astype(">u2").tobytes())
    indexed = Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3))
    indexed.putpalette(np.repeat(PIXELS, 3).tobytes())
    indexed.save("palette.png")
    Image.fromarray(PIXELS).convert("LA").save("opaque.png")
    assert read(["deep.tif", "ten_bits.pgm", "palette.png", "opaque.png"], GREY) == STORED_PIXELS * 4
    indexed.save("clear.png", transparency=0)
    assert_refused("transparent", "clear.png", GREY)


def test_pictures_that_would_mislead():
    picture = Image.fromarray(PIXELS)
    picture.save("stack.tif", save_all=True, append_images=[picture])
    assert_refused("several frames", "stack.tif", GREY)
    Image.fromarray(PIXELS / np.float32(255)).save("float.tif")
    assert_refused("no fixed range", "float.tif", GREY)
    picture.save("half.png")
    assert_refused("3 pixels wide and 2 high", "half.png", tensor(1, 4 * 6))


def test_the_preview_in_a_photo_is_no_frame():
    picture = Image.fromarray(PIXELS)
    picture.save("phone.jpg", "MPO", save_all=True, append_images=[picture.rotate(180)])
    picture.save("plain.jpg")
    assert read("phone.jpg", GREY) == read("plain.jpg", GREY)


# ---- Folders


def test_a_class_folder_that_is_a_link():
    for folder in ("set/0", "elsewhere"):
        Path(folder).mkdir(parents=True)
        Image.fromarray(PIXELS).save(f"{folder}/a.png")
    Path("set/2").symlink_to("../elsewhere")
    for source in ("set", "set/*", "set/**"):
        assert find_labels(None, None, read_samples(source, [GREY], SampleScaling()), SCORES)[0].numbers == [0, 2]
    Path("set/0/loop").symlink_to("..")
    assert_refused("are the same folder", "set", GREY)


def test_what_is_passed_over_is_counted():
    Path("set").mkdir()
    Image.fromarray(np.zeros((8, 8), np.uint8)).save("set/a.png")
    for name in ("b.heic", "README.txt", ".hidden.png", "labels.txt"):
        Path("set", name).write_text("0")
    notes = arenac.run(DIGITS, "host", "set", labels="set/labels.txt").notes
    assert "Passed over 3 file(s) in set: '.hidden.png', 'b.heic', 'README.txt'." in notes


# ---- Sounds


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [
        *(("a.wav", kind, subtype) for kind in ("WAV", "WAVEX") for subtype in ("PCM_16", "PCM_24", "FLOAT", "DOUBLE")),
        ("a.flac", "FLAC", "PCM_24"),
        ("a.aiff", "AIFF", "PCM_16"),
    ],
)
def test_formats_of_sound(name, kind, subtype):
    soundfile.write(name, LEVELS, 16000, subtype, format=kind)
    assert read(name, SOUND) == [[0, 64, -64, 32]]


def test_a_compressed_sound():
    tone = np.sin(np.arange(4000) / 10) / 2
    soundfile.write("a.ogg", tone, 16000)
    assert read("a.ogg", floats(4000), range=(-1, 1))[0] == pytest.approx(tone, abs=0.05)


def test_stereo_is_mono_only_if_its_channels_are_equal():
    soundfile.write("equal.wav", np.stack([LEVELS, LEVELS], axis=1), 16000)
    assert read("equal.wav", SOUND) == [[0, 64, -64, 32]]
    soundfile.write("stereo.wav", np.stack([LEVELS, -LEVELS], axis=1), 16000)
    assert_refused("Mix it to mono", "stereo.wav", SOUND)
    assert read("stereo.wav", floats(2, 4), range=(-1, 1)) == [[*LEVELS, *-LEVELS]]


def test_sounds_that_would_mislead():
    for rate in (8000, 16000):
        soundfile.write(f"{rate}.wav", LEVELS, rate)
    assert_refused("8000 and 16000 Hz", "*.wav", SOUND)
    soundfile.write("counts.wav", LEVELS * 32768, 16000, "FLOAT")
    assert_refused("beyond the full scale", "counts.wav", SOUND)


def test_only_sounds_need_libsndfile():
    soundfile.write("a.wav", np.zeros(64), 16000)
    Path("soundfile.py").write_text("raise OSError('sndfile library not found')")  # found first, as `-m` starts here
    command = [sys.executable, "-m", "arenac"]
    succeed(call(*command, "generate", DIGITS, "--board", "host", "-o", "net"))
    done = call(*command, "run", DIGITS, "--board", "host", "--input", "a.wav")
    assert done.returncode == 2
    assert "needs soundfile and libsndfile" in done.stdout
