"""Gathers the samples for all of a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby, zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np

from arenac.graph import Array, Model, Tensor
from arenac.samples.arrays import read_array
from arenac.samples.files import File, find_files, read_file
from arenac.samples.opening import require_within_limit
from arenac.samples.raw import RawSamples
from arenac.samples.recordings import Slide
from arenac.samples.scaling import SampleScaling, convert
from arenac.support.errors import ArenacError
from arenac.support.paths import real_path
from arenac.support.progress import counter

T = TypeVar("T")
Source = str | Path | Array
Inputs = Source | Sequence[Source | Sequence[Source]]
"""One or more sources for each input of the model. A model with one input takes all of them."""


@dataclass(frozen=True, eq=False)
class Samples:
    columns: list[Array]
    """For each input of the model, the samples along a first axis."""
    names: list[str]
    notes: list[str] = field(default_factory=list)
    noun: str = "sample"
    files: list[Path] = field(default_factory=list)
    """The file of each sample's first input. Samples from arrays have no entry."""
    parts: list[RawSamples] = field(default_factory=list)
    """What was read for the first input, with any labels that it holds."""
    starts: list[int] = field(default_factory=list)
    """With --stream, the first sample of each recording. The model is reset before it."""
    recordings: "Samples | None" = None
    """The last sample of each recording, under the recording's name. Labels are for these."""

    def __len__(self) -> int:
        return len(self.names)

    def judged(self, each: list[T]) -> list[T]:
        """Of something for each sample, what belongs to those that have labels."""
        return [each[start - 1] for start in (*self.starts[1:], len(self))] if self.starts else each

    def inputs(self, number: int) -> list[Array]:
        return [column[number, ...] for column in self.columns]


def named_inputs(model: Model) -> list[Tensor]:
    """The inputs under their names in the signature, which are the ones that users know."""
    return [replace(tensor, name=name or tensor.name) for tensor, name in zip_longest(model.inputs, model.input_names)]


def read_samples(
    inputs: Inputs,
    tensors: Sequence[Tensor],
    scaling: SampleScaling,
    others: Collection[Path] = (),
    progress: bool = False,
    slide: Slide | None = None,
) -> Samples:
    """Reads and scales the samples. `others` are files with another purpose, which folders may hold too."""
    groups, not_samples = _sources_by_input(inputs, tensors), {real_path(path) for path in others}
    read = [
        _read_input(group, not_samples, tensors, at, scaling, progress, None if at else slide)
        for at, group in enumerate(groups)
    ]
    if len({len(each) for each in read}) > 1:
        raise ArenacError(f"the inputs hold different numbers of samples: {[len(each) for each in read]}")
    if groups[0] is groups[-1] and len({each.parts[0].origin for each in read}) < len(read):
        raise ArenacError(f"{groups[0][0]} lacks an array for each input. Name the arrays input_0, input_1 and so on")
    columns = [each.columns[0] for each in read]
    require_within_limit(sum(column.nbytes for column in columns), "the inputs")
    return replace(read[0], columns=columns, notes=list(dict.fromkeys(note for each in read for note in each.notes)))


def _sources_by_input(inputs: Inputs, tensors: Sequence[Tensor]) -> list[list[Source]]:
    listed = inputs if isinstance(inputs, Sequence) and not isinstance(inputs, str) else [inputs]
    groups = [list(each) if isinstance(each, Sequence) and not isinstance(each, str) else [each] for each in listed]
    sources = [source for group in groups for source in group]
    if not groups or not all(groups) or not all(isinstance(each, str | Path | np.ndarray) for each in sources):
        raise ArenacError("the inputs must be files, folders or numpy arrays")
    if len(groups) == len(tensors):
        return groups
    if len(tensors) == 1 or all(isinstance(each, str | Path) and str(each).lower()[-4:] == ".npz" for each in sources):
        return [sources] * len(tensors)
    if len(groups) == 1 and len(sources) == len(tensors):
        return [[source] for source in sources]
    raise ArenacError(
        f"the model has {len(tensors)} inputs, {', '.join(repr(tensor.name) for tensor in tensors)}: "
        "give --input once for each, in this order, or one .npz file with an array for each"
    )


def _read_input(
    sources: list[Source],
    others: set[Path],
    tensors: Sequence[Tensor],
    position: int,
    scaling: SampleScaling,
    progress: bool,
    slide: Slide | None,
) -> Samples:
    whole = tensors[position]
    tensors = [slide.entry(whole), *tensors[1:]] if slide else tensors
    tensor, items, notes, parts, size = tensors[position], list[File | Array](), [], [], 0
    for source in sources:
        found, remarks = find_files(source, others) if isinstance(source, str | Path) else ([], [])
        items += found or [np.asarray(source)]
        notes += remarks
    with counter("reading", len(items), "file", progress) as advance:
        for item in items:
            if isinstance(item, File):
                parts.append(read_file(item, tensors, position, scaling.values == "quantized", slide))
            else:
                parts.append(read_array("the array", item, tensor, slide))
            require_within_limit(size := size + parts[-1].values.size * tensor.item_size, "the inputs")
            advance(1)
    _require_alike(parts)
    arrays, remarks = convert(parts, tensor, scaling)
    notes += [*(note for part in parts for note in part.notes), *remarks]
    if slide is None:
        names, files = _names(items, list(map(len, arrays)), "sample")
        return Samples([np.concatenate(arrays)], names, notes, files=files, parts=parts)
    folders = [item.path.parent for item in items if isinstance(item, File)]
    if len(folders) == len(items) == sum(map(len, arrays)):  # each file is one frame, and each folder a film
        films = [list(each) for _, each in groupby(range(len(folders)), folders.__getitem__)]
        items, parts = [items[film[0]] for film in films], [parts[film[0]] for film in films]
        arrays = [np.concatenate([arrays[at] for at in film]) for film in films]
    parts = [replace(part, recordings=part.recordings or 1) for part in parts]
    pairs = zip(parts, arrays, strict=True)
    hops = [slide.hops(each, whole) for part, array in pairs for each in np.split(array, part.recordings)]
    names, files = _names(items, [part.recordings for part in parts], "recording")
    return Samples(
        [np.concatenate(hops)],
        [f"{name}, hop {number}" for name, each in zip(names, hops, strict=True) for number in range(len(each))],
        [*notes, f"Slid over {len(hops):,} recording(s) by {slide.hop:,}, each from a window of zeros."],
        "hop",
        parts=parts,
        starts=list(accumulate(map(len, hops[:-1]), initial=0)),
        recordings=Samples([np.stack([each[-1] for each in hops])], names, files=files, parts=parts),
    )


def _names(items: Sequence[File | Array], counts: Sequence[int], noun: str) -> tuple[list[str], list[Path]]:
    """The name and the file of each sample, for items that hold so many."""
    short_names = [item.name for item in items if isinstance(item, File)]
    are_distinct, names, files = len(set(short_names)) == len(short_names), list[str](), []
    for item, count in zip(items, counts, strict=True):
        if isinstance(item, File):
            title = item.name if are_distinct else item.path.as_posix()
            names += [title] if count == 1 else [f"{title}[{number}]" for number in range(count)]
            files += [item.path] * count
        else:
            names += [f"{noun} {len(names) + number}" for number in range(count)]
    return names, files


def _require_alike(parts: Sequence[RawSamples]) -> None:
    """Refuses files that disagree in what the model does not state: the order of its features, or its sample rate."""
    firsts: dict[tuple[str, ...], RawSamples] = {}
    for part in parts:
        first = firsts.setdefault((part.kind, *sorted(part.headings)), part)
        both = f"{first.origin} and {part.origin}"
        if first.headings != part.headings:
            raise ArenacError(f"{both} have the same columns in another order. Put them in the model's order in both")
        if first.sample_rate != part.sample_rate:
            raise ArenacError(f"{both} have {first.sample_rate} and {part.sample_rate} Hz. Resample to the model's")
