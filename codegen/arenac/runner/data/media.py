"""Reads pictures and sounds. Nothing is resized or resampled, since firmware would do that its own way."""

import wave
from pathlib import Path

import numpy as np

from arenac.errors import ArenacError
from arenac.graph import Tensor
from arenac.runner.data.opening import decoding
from arenac.runner.data.part import Numbers, Part
from arenac.units import format_shape

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def read_picture(path: Path, tensor: Tensor) -> Part:
    from PIL import Image, ImageOps

    formats = ("PNG", "JPEG", "BMP")
    with decoding(path, "it is damaged, too large, or not a PNG, JPEG or BMP picture") as file:
        stored = Image.open(file, formats=formats)
        if stored.width * stored.height > tensor.size:  # before unpacking it, which may take gigabytes
            _layout(path, stored.height, stored.width, tensor)
        stored.verify()  # loading alone skips the checksums of a PNG's pixels
        picture = ImageOps.exif_transpose(Image.open(file, formats=formats))
        assert picture is not None
        picture = picture if picture.mode.startswith("I") else picture.convert("RGBA")
    channels, are_first = _layout(path, picture.height, picture.width, tensor)
    notes = []
    if picture.mode.startswith("I"):  # grey of 16 bits, which convert() would clip
        pixels = np.repeat(np.asarray(picture)[..., None] / 257, channels, axis=2)
        pixels[..., 3:] = 255
    else:
        rgba = np.asarray(picture)
        if channels < 4 and rgba[..., 3].min() < 255:
            raise ArenacError(f"{path} has transparent pixels, and the input has no alpha. Give it a background")
        if channels == 1 and (rgba[..., :3] != rgba[..., :1]).any():
            notes.append("Colour pictures became grey, as 0.299 R + 0.587 G + 0.114 B.")
        pixels = np.atleast_3d(np.asarray(picture.convert(_MODES[channels])))
    return Part(str(path), pixels.transpose(2, 0, 1) if are_first else pixels, Numbers.PIXELS, notes=notes)


def _layout(path: Path, height: int, width: int, tensor: Tensor) -> tuple[int, bool]:
    """The number of channels, and whether they are the first axis."""
    wanted = _squeezed(*tensor.shape)
    for channels in _MODES:
        if wanted in (_squeezed(height, width, channels), [height * width * channels]):
            return channels, False
        if wanted == _squeezed(channels, height, width):
            return channels, True
    raise ArenacError(
        f"{path} is {width} pixels wide and {height} high, but the input {tensor.name!r} is "
        f"{format_shape(tensor.shape)}, with the height first. Resize or crop it as the firmware does"
    )


def read_sound(path: Path, tensor: Tensor) -> Part:
    with decoding(path, "it is damaged, or not plain PCM. Save it as 16-bit PCM") as file, wave.open(file) as sound:
        channels, size, rate, frames = sound.getparams()[:4]
        if _squeezed(*tensor.shape) not in (_squeezed(frames, channels), _squeezed(channels, frames)):
            raise ArenacError(
                f"{path} has {frames:,} frames of {channels} channel(s), but the input {tensor.name!r} is "
                f"{format_shape(tensor.shape)}. Cut the sound to that length; if the model takes features such "
                "as MFCCs, compute them and save a .npy file"
            )
        content = sound.readframes(frames)
    if len(content) != frames * channels * size or size > 4:
        raise ArenacError(f"{path} is cut short or damaged")
    words = np.zeros((frames * channels, 4), np.uint8)
    words[:, 4 - size :] = np.frombuffer(content, np.uint8).reshape(-1, size) ^ (0x80 if size == 1 else 0)
    levels = (words.view("<i4") / 2**31).reshape(frames, channels)
    in_order = levels if _squeezed(*tensor.shape) == _squeezed(frames, channels) else levels.T
    return Part(str(path), in_order, Numbers.SOUND, notes=[f"Sound of {rate:,} Hz was taken without resampling."])


def _squeezed(*shape: int) -> list[int]:
    return [extent for extent in shape if extent != 1]
