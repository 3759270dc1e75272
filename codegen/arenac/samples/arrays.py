"""Takes samples from arrays, archives and raw files."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from arenac.graph import Array, Tensor
from arenac.samples.opening import decoding, require_within_limit
from arenac.samples.raw import RawSamples
from arenac.samples.recordings import Slide
from arenac.samples.stored import StoredArray, array_keys, open_archive, open_member
from arenac.support.errors import ArenacError
from arenac.support.units import format_shape


def read_array(origin: str, array: Array | StoredArray, tensor: Tensor, slide: Slide | None = None) -> RawSamples:
    if array.dtype.kind not in "biuf":
        raise ArenacError(f"{origin} holds {array.dtype}, not numbers")
    recordings = slide.recordings_in(squeezed(*array.shape), squeezed(*tensor.shape)) if slide else 0
    if slide and not recordings:
        raise ArenacError(
            f"{origin} is {format_shape(array.shape)}, but each entry of the input {tensor.name!r} is "
            f"{format_shape(tuple(squeezed(*tensor.shape)))}. Give a recording with time as its first axis"
        )
    if not slide and not _holds_samples(array.shape, tensor):
        raise ArenacError(
            f"{origin} is {format_shape(array.shape)}, but the input {tensor.name!r} is {format_shape(tensor.shape)}. "
            "Give one sample of that shape, or several along a first axis"
        )
    require_within_limit(math.prod(array.shape) * tensor.item_size, "the inputs")
    values = np.asarray(array)
    return RawSamples(
        origin, values.astype(np.float32) if values.dtype == bool else values, "array", recordings=recordings
    )


def squeezed(*shape: int) -> list[int]:
    return [extent for extent in shape if extent != 1]


def _holds_samples(shape: tuple[int, ...], tensor: Tensor) -> bool:
    """Whether an array is one sample, or a row of them. Axes of 1 are free, and the sample or the input may be flat."""
    given, wanted = squeezed(*shape), squeezed(*tensor.shape)
    return 0 not in given and any(
        math.prod(sample) == tensor.size and (sample == wanted or len(sample) == 1 or len(wanted) == 1)
        for sample in (given, given[1:])
    )


def read_raw(path: Path, tensor: Tensor, may_hold_several: bool) -> RawSamples:
    """Reads a file of bytes in the input's type. Several samples need a flag: one of a wider type looks the same."""
    size = path.stat().st_size
    if size != tensor.nbytes and not (may_hold_several and size and size % tensor.nbytes == 0):
        raise ArenacError(
            f"{path} has {size:,} bytes, and one sample of {tensor.type} has {tensor.nbytes:,}. "
            "If it holds several such samples, add --values quantized. If it holds another type, save a .npy file"
        )
    require_within_limit(size, str(path))
    with decoding(path) as file:
        return RawSamples(str(path), np.fromfile(file, "uint8" if tensor.type == "bool" else tensor.type), "raw")


def read_npz(path: Path, key: str | None, tensors: Sequence[Tensor], position: int, slide: Slide | None) -> RawSamples:
    """Reads the array for the model's input at `position`, and finds the array of its labels."""
    with open_archive(path) as archive:
        key = key or _input_key(path, archive, tensors, position)
        array = open_member(path, archive, key)
        others = {*array_keys(archive)} - {key, *(_short_name(tensor.name) for tensor in tensors)}
    partners = [*(re.sub(r"(?i)^x(?=_|$)", y, key) for y in "yY"), key.replace("images", "labels"), "labels", "y"]
    labels = next((f"{path}:{each}" for each in partners if each in others), None)
    return replace(read_array(f"{path}:{key}", array, tensors[position], slide), labels=labels)


def is_label_key(key: str) -> bool:
    return not {"y", "label", "labels", "target", "targets"}.isdisjoint(key.lower().split("_"))


def _short_name(name: str) -> str:
    """Strips the converter's decoration from a tensor's name: serving_default_x:0 becomes x."""
    return re.sub(r"^serving_default_|:\d+$", "", name)


def _input_key(path: Path, archive: ZipFile, tensors: Sequence[Tensor], position: int) -> str:
    keys, tensor = array_keys(archive), tensors[position]
    named = [key for key in keys if _short_name(key) == _short_name(tensor.name)]
    if tensor.name in keys or len(named) == 1:
        return tensor.name if tensor.name in keys else named[0]
    for pattern in ("input_{}", "arr_{}") if len(tensors) > 1 else ("input_{}",):
        if all(pattern.format(number) in keys for number in range(len(tensors))):
            return pattern.format(position)
    others = [key for key in keys if not is_label_key(key)] or keys
    fitting = [key for key in others if _holds_samples(open_member(path, archive, key).shape, tensor)] or others
    if len(fitting) != 1:
        raise ArenacError(
            f"it is not clear which array of {path} is for the input {tensor.name!r}: it has "
            f"{', '.join(keys) or 'none'}. Name one, as in --input {path}:{next(iter(fitting), 'x')}"
        )
    return fitting[0]
