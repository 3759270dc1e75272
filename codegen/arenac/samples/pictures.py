"""Reads pictures with Pillow. Only for a camera is one resized, since firmware would do that its own way."""

from pathlib import Path

import numpy as np

from arenac.graph import Tensor
from arenac.graph.camera import Frame
from arenac.samples.arrays import squeezed
from arenac.samples.camera import filmed
from arenac.samples.opening import decoding, require_within_limit
from arenac.samples.raw import RawSamples
from arenac.support.errors import ArenacError
from arenac.support.units import format_shape

PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".avif"),
    *(".tif", ".tiff", ".tga", ".pbm", ".pgm", ".ppm", ".pnm"),
)
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def read_picture(path: Path, tensor: Tensor) -> RawSamples:
    from PIL import Image, ImageOps

    # Not all that Pillow has: for some formats, it starts other programs.
    formats = [name for suffix, name in Image.registered_extensions().items() if suffix in PICTURE_SUFFIXES]
    with decoding(path, "it is damaged, too large, or not a picture") as file:
        stored = Image.open(file, formats=formats)
        if isinstance(tensor, Frame):  # these come before unpacking it, which may take gigabytes
            require_within_limit(4 * stored.width * stored.height, str(path))
        elif stored.width * stored.height > tensor.size:
            _layout(path, stored.height, stored.width, stored.mode, tensor)
        if getattr(stored, "is_animated", False) and stored.format != "MPO":  # a phone's JPEG with a preview
            raise ArenacError(f"{path} holds several frames. Save each as a file of its own")
        if stored.mode == "F" or (stored.mode, stored.format) == ("I", "TIFF"):
            raise ArenacError(f"{path} has float, signed or 32-bit pixels, which have no fixed range. Save a .npy file")
        stored.verify()  # loading alone skips the checksums of a PNG's pixels
        picture = ImageOps.exif_transpose(Image.open(file, formats=formats))
        picture = picture if picture.mode.startswith("I") else picture.convert("RGBA")
    is_filmed = isinstance(tensor, Frame)
    channels, are_first = (3, False) if is_filmed else _layout(path, picture.height, picture.width, stored.mode, tensor)
    pixels, notes = np.asarray(picture), []
    if picture.mode != "RGBA":  # grey of 16 bits, which convert() would clip
        pixels = np.dstack([pixels / 257] * 3 + [np.full(pixels.shape, 255)])[..., :channels]
    elif channels < 4 and pixels[..., 3].min() < 255:
        raise ArenacError(f"{path} has transparent pixels, and the input has no alpha. Give it a background")
    else:
        if channels == 1 and (pixels[..., :3] != pixels[..., :1]).any():
            notes.append("Colour pictures became grey, as 0.299 R + 0.587 G + 0.114 B.")
        pixels = np.atleast_3d(np.asarray(picture.convert(_MODES[channels])))
    if isinstance(tensor, Frame):
        return filmed(str(path), np.rint(pixels).astype(np.uint8), tensor)
    return RawSamples(str(path), pixels.transpose(2, 0, 1) if are_first else pixels, "picture", notes=tuple(notes))


def _layout(path: Path, height: int, width: int, mode: str, tensor: Tensor) -> tuple[int, bool]:
    """The number of channels that the input takes of such a picture, and whether they are its first axis."""
    wanted = squeezed(*tensor.shape)
    for channels in _MODES:
        # A picture of half the width and height would fill a flat input with four channels.
        fills_flat = wanted == [height * width * channels] and (channels < 4 or mode == "RGBA")
        if fills_flat or wanted in (squeezed(height, width, channels), squeezed(channels, height, width)):
            return channels, not fills_flat and wanted != squeezed(height, width, channels)
    raise ArenacError(
        f"{path} is {width} pixels wide and {height} high, but the input {tensor.name!r} is "
        f"{format_shape(tensor.shape)}, with the height first. Resize or crop it as the firmware does, "
        "or have arenac do that with --input-frame"
    )
