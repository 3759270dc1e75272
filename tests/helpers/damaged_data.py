"""Damaged inputs, labels and golden files, for fuzz.py."""

import io
import json
import struct
import tempfile
import zipfile
import zlib
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
from PIL import Image

import arenac
from arenac.emit.golden import Reference
from arenac.runner import venue
from arenac.runner.target import Execution, Kind, ResultRecord
from damage import NUMBERS, WORDS, damaged_bytes, pick, write_damaged
from damaged_settings import damaged_tree
from nets import Net

_PIXELS = np.arange(0, 240, 10, dtype=np.uint8).reshape(2, 4, 3)
_SAMPLES = np.arange(-36, 36, dtype=np.int8).reshape(3, 2, 4, 3)
_PICTURES, _SOUNDS = ("png", "png", "jpg", "bmp", "tiff", "webp"), ("wav", "wav", "flac", "aiff")
_SHAPES = ("()", "(0,)", "(-1, 24)", "(10**9,)", "(40000000, 24)", f"({2**62}, 4)", f"({2**70},)", "(1,)*99", "(1.5,)")
_TYPES = ("'|O'", "'<U9'", "'|S0'", "'>f8'", "'<f2'", "'<c8'", "'<M8[s]'", "'|V999999999'", "[('a', '|i1')]", "()", "1")


class _NumpyTarget:
    """Stands in for the built C, which takes a hundred times as long as the rest of a case."""

    name, unit, per_tick, batch, checks_layers = "host", "microseconds", 1, 256, False

    def __init__(self, compilation, _folder, _platform, resets_state):
        self.resets_state, self.layers, self.notes = resets_state, [], []
        self._reference = Reference(compilation)

    def reset(self):
        self._reference.reset()

    def execute(self, vectors, under_each_policy):
        results = enumerate(self._reference.run(vector).outputs[0] for vector in vectors)
        return Execution([ResultRecord(Kind.OUTPUT, number, 0, output.tobytes()) for number, output in results], None)


@contextmanager
def without_building():
    with mock.patch.object(venue, "Program", _NumpyTarget), mock.patch.object(venue, "write_project"):
        yield


@cache
def _model(is_float):
    net, scaling = Net(), {"scale": 1 / 255, "zero_point": -128}
    x = net.quantize(net.input(1, 2, 4, 3, type="float32"), **scaling) if is_float else net.input(1, 2, 4, 3, **scaling)
    return bytes(net.serialize([net.dense(net.reshape(x, 1, 24), 3)]))


def _command(word, folder, is_float=False):
    (folder / "tiny.tflite").write_bytes(_model(is_float))
    return [word, str(folder / "tiny.tflite"), "--board", "host"]


def as_npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def _odd_npy(rng, array):
    if rng.random() < 0.4:
        ends = [np.nan, np.inf, -np.inf, 1e300, -1e300, 0.5, 2.0**63]
        values = np.where(rng.random(array.shape) < 0.2, pick(rng, ends), array)
        with np.errstate(all="ignore"):
            return as_npy(values.astype(pick(rng, ("f8", "f4", "f2", "g", "u8", "i8", "?", "U3", "S3", "c8"))))
    shape, kind = pick(rng, ((pick(rng, _SHAPES), "'|i1'"), (array.shape, pick(rng, _TYPES)), ((2**40,), "'|S0'")))
    header = f"{{'descr': {kind}, 'fortran_order': False, 'shape': {shape}}}"
    header = pick(rng, (*[header] * 6, header.replace(",", "L,", 3), "(" * 4000, "-" * 9000 + "1", "{[]: 1}"))
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + array.tobytes()


def as_zip(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return content.getvalue()


@cache
def _zip_bomb(name):
    """600 MB of zeros, of a shape that suits no model here."""
    content, header = io.BytesIO(), {"descr": "|i1", "fortran_order": False, "shape": (120_000_000, 5)}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as outer, outer.open(name, "w") as npy:
        np.lib.format.write_array_header_1_0(npy, header)
        npy.writelines([bytes(1_000_000)] * 600)
    return content.getvalue()


def _odd_zip(rng, members, array):
    name = pick(rng, list(members))
    if rng.random() < 0.01:
        return _zip_bomb(next(iter(members)))
    match rng.integers(5):
        case 0:
            return as_zip({pick(rng, WORDS) if key == name else key: data for key, data in members.items()})
        case 1:
            return as_zip(members | {name: damaged_bytes(rng, members[name])})
        case 2:
            return damaged_bytes(
                rng, as_zip(members, pick(rng, (zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2, zipfile.ZIP_STORED)))
            )
    return as_zip(members | {name: _odd_npy(rng, array)})


def _picture(kind, mode="RGB", **options):
    Image.fromarray(_PIXELS).convert(mode).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def _chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


@cache
def _png_bomb():
    """A row of zeros is a whole piece of the stream, so repeating it costs no time."""
    side, packer = 13_000, zlib.compressobj()
    first, row = (packer.compress(bytes(1 + 3 * side)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return _picture("PNG")[:8] + header + _chunk(b"IDAT", first + row * side) + _chunk(b"IEND", b"")


def _odd_picture(rng, kind):
    exif = Image.Exif()
    exif[0x0112], exif[0x0131] = int(rng.integers(10)), "camera"
    if kind == "TIFF":  # its EXIF is the file's own header, so Pillow writes none that is damaged
        return damaged_bytes(rng, _picture(kind, **pick(rng, ({"exif": exif}, {"compression": "tiff_lzw"}))))
    if kind != "PNG":
        return _picture(kind, pick(rng, ("L", "RGB", "1")), exif=damaged_bytes(rng, exif.tobytes()))
    sound = _picture(kind, pick(rng, ("L", "P", "1", "RGBA", "LA")))
    name = pick(rng, (b"eXIf", b"tRNS", b"PLTE", b"zTXt", b"iCCP", b"acTL", b"gAMA", b"IHDR"))
    extra = _chunk(name, damaged_bytes(rng, pick(rng, (exif.tobytes()[6:], sound[16:29], b"a\0\0"))))
    at = pick(rng, (33, len(sound) - 12))
    return _png_bomb() if rng.random() < 0.05 else sound[:at] + extra + sound[at:]


def _sound(rng, kind):
    subtype = pick(rng, ("PCM_16", "PCM_24", "FLOAT")) if kind == "WAV" else None
    soundfile.write(content := io.BytesIO(), np.arange(24) / 32, 16000, subtype, format=kind)
    return content.getvalue()


def _table(rng):
    separator = pick(rng, ",;\t ")
    heading = [*(f"x{n}" for n in range(24)), "label"]
    rows = [[*(f"{value / 100:g}" for value in sample.ravel()), str(n)] for n, sample in enumerate(_SAMPLES)]
    rows = pick(rng, ([heading, *rows], [row[:-1] for row in rows]))
    return "".join(separator.join(row) + "\n" for row in rows)


def damaged_input(rng, folder):
    suffix = pick(rng, ("npy", "npy", "npz", "npz", "csv", "csv", "csv", "bin", *_PICTURES, *_SOUNDS))
    members = {"x.npy": as_npy(_SAMPLES), "y.npy": as_npy(np.arange(3))}
    kind = suffix.replace("jpg", "jpeg").upper()
    content, aware = {
        "npy": lambda: (members["x.npy"], lambda: _odd_npy(rng, _SAMPLES)),
        "npz": lambda: (as_zip(members), lambda: _odd_zip(rng, members, pick(rng, (_SAMPLES, np.arange(3))))),
        "csv": lambda: (_table(rng), None),
        "bin": lambda: (_SAMPLES[: pick(rng, (1, 3))].tobytes(), None),
        **dict.fromkeys(_SOUNDS, lambda: (_sound(rng, kind), None)),
    }.get(suffix, lambda: (_picture(kind), lambda: _odd_picture(rng, kind)))()
    (folder / "data").mkdir()
    write_damaged(rng, folder / "data" / f"sample.{suffix}", content, aware)
    is_float = rng.random() < 0.3
    usual = ["--range", "0", "1"] if suffix in _SOUNDS or (is_float and suffix in _PICTURES) else []
    scaling = pick(rng, (*[usual] * 4, ["--values", "real"], ["--values", "quantized"], ["--range", "0", "1e308"]))
    command = _command(pick(rng, ("run", "run", "verify")), folder, is_float)
    return [*command, *scaling, "--input", pick(rng, ("data", f"data/sample.{suffix}"))]


def damaged_labels(rng, folder):
    (folder / "data").mkdir()
    for number, sample in enumerate(_SAMPLES):
        np.save(folder / "data" / f"{number}.npy", sample)
    numbers = pick(rng, (np.arange(3), np.eye(3)))
    members = {"y.npy": as_npy(numbers)}
    files = [
        ("labels.npy", members["y.npy"], lambda: _odd_npy(rng, numbers)),
        ("labels.npz", as_zip(members), lambda: _odd_zip(rng, members, numbers)),
        ("labels.csv", "file,label\n0.npy,cat\n1.npy,dog\ndata/2.npy,bird\n", None),
        ("labels.txt", pick(rng, ("0\n1\n2\n", "1,0,0\n0,1,0\n0,0,1\n", "0.npy 2\n1.npy 1\n2.npy 0\n")), None),
        ("classes.txt", pick(rng, ("cat\ndog\nbird\n", "0 cat\n1 dog\n2 bird\n", "cat,dog,bird\n")), None),
    ]
    (folder / "labels.txt").write_text("cat\ndog\nbird\n")
    (folder / "classes.txt").write_text("cat\ndog\nbird\n")
    name, content, aware = pick(rng, files)
    write_damaged(rng, folder / name, content, aware)
    labels = name if name.startswith("labels") else "labels.txt"
    return [*_command("run", folder), "--labels", labels, "--classes", "classes.txt", "--input", "data"]


@cache
def _golden_members():
    with tempfile.TemporaryDirectory() as name, without_building():
        path = Path(name, "golden.npz")
        arenac.verify(_command("verify", path.parent)[1], "host", _SAMPLES, record=path)
        with zipfile.ZipFile(path) as archive:
            return {member: archive.read(member) for member in archive.namelist()}


def damaged_golden(rng, folder):
    def aware():
        if rng.random() < 0.4:
            return _odd_zip(rng, members, _SAMPLES)
        index = json.dumps(damaged_tree(rng, json.loads(members[name]), (-1, 0, 2**70, 1e308, float("nan"), "\ud800")))
        return as_zip(members | {name: pick(rng, (*[index] * 20, "[" * 100_000, pick(rng, NUMBERS)))})

    members, name = _golden_members(), "arenac_golden.json"
    write_damaged(rng, folder / "golden.npz", as_zip(members), aware)
    reports = pick(rng, ([], ["--junit", "report.xml", "--json-file", "report.json"]))
    return [*_command("verify", folder), *reports, pick(rng, ("--golden", "--golden", "--record")), "golden.npz"]
