"""Stands in for the camera: turns a picture into the bytes that a sensor would send of it."""

import numpy as np

from arenac.graph import Array
from arenac.graph.camera import Frame
from arenac.samples.raw import RawSamples


def filmed(origin: str, pixels: Array, frame: Frame) -> RawSamples:
    """`pixels` are RGB. A picture of another size than the frame's fills the window that the model sees."""
    from PIL import Image, ImageOps

    picture, size, box = Image.fromarray(pixels), (frame.shape[2], frame.shape[1]), frame.window
    notes = [f"Pictures became {size[0]}x{size[1]} frames in {frame.format.name}, as the camera would send them."]
    if picture.size != size:
        is_enlarged = picture.width < box.width and picture.height < box.height
        method = Image.Resampling.NEAREST if is_enlarged else Image.Resampling.BOX
        part, picture = ImageOps.fit(picture, (box.width, box.height), method), Image.new("RGB", size)
        picture.paste(part, (box.left, box.top))
        notes.append(f"Those of another size were scaled and cropped to fill its window of {box.width}x{box.height}.")

    order = frame.format.value
    if "H" in order:
        red, green, blue = np.moveaxis(np.asarray(picture).astype(np.uint16) >> (3, 2, 3), 2, 0)
        words = red << 11 | green << 5 | blue
        planes = [words >> 8 if letter == "H" else words & 255 for letter in order]
    elif "U" in order:
        pairs = np.asarray(picture.convert("YCbCr")).reshape(size[1], -1, 2, 3).astype(np.uint16)
        brightness, colours = iter(np.moveaxis(pairs[..., 0], 2, 0)), (pairs.sum(2) + 1) // 2
        planes = [next(brightness) if letter == "Y" else colours[..., "YUV".index(letter)] for letter in order]
    else:
        planes = [np.asarray(picture.convert("L") if letter == "Y" else picture.getchannel(letter)) for letter in order]
    return RawSamples(origin, np.stack(planes, -1).astype(np.uint8), "raw", notes=tuple(notes))
