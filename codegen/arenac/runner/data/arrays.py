"""Takes samples from arrays, archives and raw files."""

import math
import re
from pathlib import Path

import numpy as np

from arenac.errors import ArenacError
from arenac.graph import Array, Tensor
from arenac.runner.data.opening import decoding, require_within_limit
from arenac.runner.data.part import Numbers, Part
from arenac.runner.data.stored import Archive, StoredArray, open_archive
from arenac.units import format_shape

_LABEL_WORDS = {"y", "label", "labels", "target", "targets"}


def read_raw(path: Path, tensor: Tensor) -> Part:
    with decoding(path) as file:
        size = path.stat().st_size
        if size == 0 or size % tensor.nbytes:
            raise ArenacError(f"{path} has {size:,} bytes, and one sample has {tensor.nbytes:,}")
        require_within_limit(size, str(path))
        return Part(str(path), np.fromfile(file, "uint8" if tensor.type == "bool" else tensor.type), Numbers.BYTES)


def array_part(origin: str, given: Array | StoredArray, tensor: Tensor, labels: StoredArray | None = None) -> Part:
    if given.dtype.kind not in "biuf":
        raise ArenacError(f"{origin} holds {given.dtype}, not numbers")
    if not _holds_samples(given.shape, tensor):
        raise ArenacError(
            f"{origin} is {format_shape(given.shape)}, but the input {tensor.name!r} is {format_shape(tensor.shape)}. "
            "Give one sample of that shape, or several along a first axis"
        )
    require_within_limit(math.prod(given.shape) * tensor.item_size, "the inputs")
    array = given.load() if isinstance(given, StoredArray) else given
    return Part(origin, array.astype(np.uint8) if array.dtype.kind == "b" else array, Numbers.TYPED, labels)


def _holds_samples(shape: tuple[int, ...], tensor: Tensor) -> bool:
    """Axes of 1 are free, and either side may be flat. Another order of axes would silently give nonsense."""
    given, wanted = ([extent for extent in each if extent != 1] for each in (shape, tensor.shape))
    size = math.prod(shape)
    if size == 0 or size % tensor.size:
        return False
    if len(given) <= 1 or given[-1] == tensor.size or given[-len(wanted) :] == wanted:
        return True
    return len(wanted) <= 1 and tensor.size in (size, size // given[0], 1)


def read_npz(path: Path, key: str | None, tensor: Tensor, position: int, input_count: int) -> Part:
    """`position` is the input's among the model's."""
    with open_archive(path) as archive:
        key = key or _input_key(archive, tensor, position, input_count)
        partners = [re.sub(r"(?i)^x(?=_|$)", y, key) for y in "yY"] + [key.replace("images", "labels"), "labels", "y"]
        labels = next((archive.array(each) for each in partners if each != key and each in archive.members), None)
        samples = archive.array(key)
    return array_part(f"{path}:{key}", samples, tensor, labels)


def is_label_key(key: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(key.lower().split("_"))


def _short_name(name: str) -> str:
    """The converter calls the tensor of a signature's input x serving_default_x:0."""
    return re.sub(r"^serving_default_|:\d+$", "", name)


def _input_key(archive: Archive, tensor: Tensor, position: int, input_count: int) -> str:
    keys = archive.members
    named = [key for key in keys if _short_name(key) == _short_name(tensor.name)]
    if tensor.name in keys or len(named) == 1:
        return tensor.name if tensor.name in keys else named[0]
    for pattern in ("input_{}", "arr_{}") if input_count > 1 else ("input_{}",):
        if all(pattern.format(number) in keys for number in range(input_count)):
            return pattern.format(position)
    fitting = others = [key for key in keys if not is_label_key(key)] or list(keys)
    if len(others) > 1:
        arrays = [key for key in others if keys[key].filename != key]
        fitting = [key for key in arrays if _holds_samples(archive.array(key).shape, tensor)]
    if len(fitting) == 1:
        return fitting[0]
    raise ArenacError(
        f"it is not clear which array of {archive.path} is for the input {tensor.name!r}: it has "
        f"{', '.join(keys) or 'none'}. Name one, as in --input {archive.path}:{next(iter(fitting or others), 'x')}"
    )
