"""Damaged inputs, labels and golden files."""

import io
import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile

import arenac
from arenac.runner.golden_file import read_golden
from arenac.samples import SampleScaling, read_samples
from arenac.samples.labels import find_labels
from arenac.samples.stored import StoredArray
from damaged_data import as_npy, as_zip
from sample_files import GREY, PIXELS, SCORES, THREE, read, tensor
from support import DIGITS, ROOT

pytestmark = pytest.mark.filterwarnings("error")
FLOATS = tensor(1, 3, type="float32")
WHOLE = as_npy(np.int8([1, 2, 3]))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def with_header(kind="'|i1'", shape="(3,)"):
    header = f"{{'descr': {kind}, 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + b"123"


def picture(kind, pixels=PIXELS, **options):
    Image.fromarray(pixels).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", with_header(shape=f"({2**70},)"), "damaged"),
        ("a.npy", with_header(shape="{[]: 1}"), "damaged"),
        ("a.npy", with_header(kind="()"), "damaged"),
        ("a.npy", WHOLE * 2, "several arrays in a row"),
        ("a.npy", as_npy(np.float64([1, 1e300, 3])), "1e.300, which is too large for float32"),
        ("a.npz", as_zip({"x.npy": b"text"}), "a.npz:x is not a .npy file"),
        ("a.npz", as_zip({"x.npy": WHOLE}, zipfile.ZIP_BZIP2), "not compressed as numpy"),
        ("a.npz", as_zip({"x.npy": with_header("'|S0'", f"({2**30},)")}), "a.npz:x is damaged"),
        ("a.bin", "version https://git-lfs.".ljust(120), "Git LFS pointer"),
        ("a.csv", "0.5,ERR,ERR\n1,2,3\n4,5,6\n", "line 1, column 2"),
        ("a.csv", "#N/A,#N/A,#N/A\n1,2,3\n4,5,6\n", "line 1, column 1"),
        ("a.csv", "1.234;0,5;2\n", "the point in '1.234' may mark thousands"),
        ("a.csv", "1,234;1,234.5;2\n", "the comma in '1,234' may mark thousands"),
    ],
    ids=range(13),
)
def test_an_input_that_would_mislead(name, content, message):
    with pytest.raises(arenac.ArenacError, match=message):
        read(saved(name, content), FLOATS)


@pytest.mark.parametrize(
    "text", ['"-1,234.5",0.5,2', "-1.234,5;0,5;2", "-1\xa0234,5;0,5;2", "-1'234.5;0.5;2", "A;B;C\r\n-1234,5;0,5;2\r\n"]
)
def test_numbers_as_spreadsheets_write_them(text):
    assert read(saved("a.csv", text), FLOATS) == [[-1234.5, 0.5, 2]]


def test_tables_whose_columns_change_places():
    files = [saved("a.csv", "x,y,z\n1,2,3"), saved("b.csv", "X;Y;Z\n1;2;3"), saved("c.csv", "z,y,x\n3,2,1")]
    assert read(files[:2], FLOATS) == [[1, 2, 3]] * 2
    with pytest.raises(arenac.ArenacError, match=r"a\.csv and c\.csv have the same columns in another order"):
        read(files, FLOATS)


def test_what_is_no_file():
    os.mkfifo("pipe.npy")
    Path("set").mkdir()
    Path("set/loop.png").symlink_to("loop.png")
    for source, message in [("pipe.npy", "a pipe"), ("set", "symbolic links"), ("~nobody-here.csv", "No such file")]:
        with pytest.raises(arenac.ArenacError, match=message):
            read(source, THREE)


def test_a_wrong_shape_is_refused_before_unpacking(monkeypatch):
    samples = read_samples(np.int8([1, 2, 3]), [THREE], SampleScaling())
    saved("a.png", picture("PNG", np.zeros((9, 9), np.uint8)))
    np.savez_compressed("a.npz", x=np.zeros((9, 5), np.int8))
    monkeypatch.delattr(StoredArray, "__array__")
    monkeypatch.setattr(ImageFile.ImageFile, "load", None)
    for source, message in [("a.png", "9 pixels wide"), ("a.npz", "is 9x5")]:
        with pytest.raises(arenac.ArenacError, match=message):
            read(source, GREY)
    with pytest.raises(arenac.ArenacError, match="has 9 labels"):
        find_labels("a.npz", None, samples, SCORES)


def test_a_png_whose_checksum_fails():
    content = bytearray(picture("PNG"))
    content[content.index(b"IEND") - 5] ^= 1
    with pytest.raises(arenac.ArenacError, match="damaged"):
        read(saved("a.png", content), GREY)


def test_damaged_exif_leaks_no_warning():
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0\x12\x01"
    assert read(saved("a.jpg", picture("JPEG", exif=exif)), GREY) == read(saved("b.jpg", picture("JPEG")), GREY)


def test_a_range_that_overflows():
    with pytest.raises(arenac.OptionError, match="--range needs"):
        SampleScaling.from_options(None, (-1e308, 1e308))


def changed_golden(member, change):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "golden_format_1.npz") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return Path(saved("g.npz", as_zip(members | {member: change(members[member])})))


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("output_0.npy", lambda _: b"text", "not a .npy file"),
        ("arenac_golden.json", lambda data: data + b" " * 2**21, "too large for its samples"),
        ("arenac_golden.json", lambda data: data.replace(b'"format": 1', b'"format": -1'), "damaged"),
    ],
)
def test_a_damaged_golden_file(member, change, message):
    with pytest.raises(arenac.ArenacError, match=message):
        read_golden(changed_golden(member, change))


def test_a_golden_file_that_links_to_itself():
    Path("g.npz").symlink_to("g.npz")
    with pytest.raises(arenac.ArenacError, match="symbolic links"):
        arenac.verify(DIGITS, "host", golden="g.npz")
