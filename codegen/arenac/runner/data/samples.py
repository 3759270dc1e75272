"""Gathers the samples for all of a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from arenac.errors import ArenacError
from arenac.graph import Array, Tensor
from arenac.ops import Model, sample_inputs
from arenac.paths import real_path
from arenac.runner.data.arrays import array_part
from arenac.runner.data.files import File, find_files, read_file
from arenac.runner.data.opening import require_within_limit
from arenac.runner.data.part import Part
from arenac.runner.data.scaling import Scaling, convert
from arenac.runner.progress import counter

Source = str | Path | Array
Inputs = Source | Sequence[Source | Sequence[Source]]
"""For each input of the model, one source or several. With one input, every source is for that."""


@dataclass(frozen=True, eq=False)
class Samples:
    columns: list[Array]
    """For each input of the model, the samples along a first axis."""
    names: list[str]
    notes: list[str] = field(default_factory=list)
    noun: str = "sample"
    files: list[Path | None] = field(default_factory=list)
    """Where each sample's first input came from."""
    parts: list[Part] = field(default_factory=list)
    """Those of the first input, for the labels that they hold."""

    def __len__(self) -> int:
        return len(self.names)

    def inputs(self, number: int) -> list[Array]:
        return [column[number, ...] for column in self.columns]


def seeded_samples(model: Model, count: int) -> Samples:
    require_within_limit(count * sum(tensor.nbytes for tensor in model.inputs), "the test vectors")
    columns = [np.stack(each) for each in zip(*(sample_inputs(model, n) for n in range(count)), strict=True)]
    return Samples(columns, [f"test vector {number}" for number in range(count)], noun="test vector")


def named_inputs(model: Model) -> list[Tensor]:
    """The inputs under their names in the signature, which are the ones that users know."""
    return [replace(tensor, name=name or tensor.name) for tensor, name in zip_longest(model.inputs, model.input_names)]


def read_samples(
    inputs: Inputs, tensors: Sequence[Tensor], scaling: Scaling, others: Collection[Path] = (), progress: bool = False
) -> Samples:
    """`others` are files with another purpose, to be passed over in folders."""
    passed_over = {real_path(path) for path in others}
    columns = [
        _read_input(_expand(group, passed_over), tensors, position, scaling, progress)
        for position, group in enumerate(_groups(inputs, tensors))
    ]
    if len({len(column) for column in columns}) > 1:
        raise ArenacError(f"the inputs hold different numbers of samples: {[len(column) for column in columns]}")
    arrays = [column.columns[0] for column in columns]
    require_within_limit(sum(array.nbytes for array in arrays), "the inputs")
    notes = list(dict.fromkeys(note for column in columns for note in column.notes))
    return Samples(arrays, columns[0].names, notes, files=columns[0].files, parts=columns[0].parts)


def _listed(inputs: Inputs) -> list[Source | Sequence[Source]]:
    return list(inputs) if isinstance(inputs, Sequence) and not isinstance(inputs, str) else [inputs]


def _groups(inputs: Inputs, tensors: Sequence[Tensor]) -> list[list[Source]]:
    groups = [[each] if isinstance(each, str | Path | np.ndarray) else each for each in _listed(inputs)]
    if not groups or not all(isinstance(group, Sequence) and group for group in groups):
        raise ArenacError("the inputs must be files, folders or numpy arrays")
    sources = [source for group in groups for source in group]
    if not all(isinstance(source, str | Path | np.ndarray) for source in sources):
        raise ArenacError("the inputs must be files, folders or numpy arrays")
    if len(tensors) == 1 or (all(map(_is_whole_archive, sources)) and len(groups) != len(tensors)):
        return [sources] * len(tensors)
    if len(groups) == 1 and len(sources) == len(tensors):
        return [[source] for source in sources]
    if len(groups) != len(tensors):
        names = ", ".join(repr(tensor.name) for tensor in tensors)
        raise ArenacError(
            f"the model has {len(tensors)} inputs, {names}: give --input once for each, in this order, "
            "or one .npz file with an array for each"
        )
    return [list(group) for group in groups]


def _is_whole_archive(source: Source) -> bool:
    return not isinstance(source, np.ndarray) and str(source).lower().endswith(".npz")


def _expand(sources: Sequence[Source], others: set[Path]) -> list[File | Array]:
    found: list[File | Array] = []
    for source in sources:
        found += [source] if isinstance(source, np.ndarray) else find_files(source, others)
    return found


def _read_input(
    items: Sequence[File | Array], tensors: Sequence[Tensor], position: int, scaling: Scaling, progress: bool
) -> Samples:
    tensor, parts, size = tensors[position], [], 0
    with counter("reading", len(items), "file", progress) as advance:
        for item in items:
            if isinstance(item, File):
                parts.append(read_file(item, tensor, position, len(tensors)))
            else:
                parts.append(array_part("the array", item, tensor))
            size += parts[-1].values.size * tensor.item_size
            require_within_limit(size, "the inputs")
            advance(1)
    _require_one_order(parts)
    arrays, notes = convert(parts, tensor, scaling)
    names: list[str] = []
    files: list[Path | None] = []
    for item, title, array in zip(items, _titles(items), arrays, strict=True):
        first = len(names)
        if isinstance(item, File):
            names += [title] if len(array) == 1 else [f"{title}[{number}]" for number in range(len(array))]
        else:
            names += [f"sample {first + number}" for number in range(len(array))]
        files += [item.path if isinstance(item, File) else None] * len(array)
    notes = [note for part in parts for note in part.notes] + notes
    return Samples([np.concatenate(arrays)], names, notes, files=files, parts=parts)


def _require_one_order(parts: Sequence[Part]) -> None:
    """The model does not name its features, so nothing says which of two orders is right."""
    firsts: dict[tuple[str, ...], Part] = {}
    for part in parts:
        first = firsts.setdefault(tuple(sorted(part.headings)), part)
        if first.headings != part.headings:
            raise ArenacError(
                f"{first.origin} and {part.origin} have the same columns in another order. "
                "Put them in the model's order in both"
            )


def _titles(items: Sequence[File | Array]) -> list[str]:
    """Short names, unless two files would share one."""
    short = [item.name if isinstance(item, File) else "" for item in items]
    if len(set(short)) == len(short):
        return short
    return [item.path.as_posix() if isinstance(item, File) else "" for item in items]
