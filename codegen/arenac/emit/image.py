"""Builds the image of the weights for external flash, with the header that arenac_check_image() checks."""

import zlib
from dataclasses import dataclass

import numpy as np

from arenac.graph import Array
from arenac.plan.buffers import Image

_MAGIC = b"ARNC"
_HEADER = 8


@dataclass(frozen=True, eq=False)
class ImageFile:
    image: Image
    content: bytes
    crc: int

    @property
    def words(self) -> Array:
        return np.frombuffer(self.content, "<u4")


def image_file(image: Image) -> ImageFile:
    content = bytearray(image.size)
    for buffer, offset in image.offsets.items():
        assert buffer.constant is not None
        data = buffer.constant.data.tobytes()
        content[offset : offset + len(data)] = data
    crc = zlib.crc32(content[_HEADER:])
    content[:_HEADER] = _MAGIC + crc.to_bytes(4, "little")
    return ImageFile(image, bytes(content), crc)
