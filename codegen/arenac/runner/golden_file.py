"""Golden files: inputs, and the outputs that they once gave. docs/reference/data-files.md has the format.

Every release must go on reading every earlier format. tests/data/ holds a file of each."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt, ValidationError

from arenac.compilation import Compilation
from arenac.emit.golden import Reference
from arenac.emit.ports import quantization
from arenac.graph import Array, Tensor
from arenac.project.saving import save
from arenac.runner.compare import Verification, difference, verdict
from arenac.runner.target import has_state
from arenac.samples import Samples
from arenac.samples.stored import StoredArray, array_keys, open_archive, open_member
from arenac.support.errors import ArenacError
from arenac.support.text import printable
from arenac.support.units import format_shape

FORMAT = 1
_INDEX = "arenac_golden.json"
_INDEX_BYTES, _BYTES_PER_NAME = 1 << 20, 4 << 10
_RECORD_AGAIN = "If that is intended, record again with --record and --force"


class _GoldenPort(BaseModel):
    name: str
    type: str
    shape: tuple[int, ...]
    scale: float | None
    zero_point: int | None

    @property
    def form(self) -> str:
        scaling = "" if self.scale is None else f" with scale {self.scale:.9g} and zero point {self.zero_point}"
        return f"{printable(self.type)} {format_shape(self.shape)}{scaling}"


class _Index(BaseModel):
    model_config = ConfigDict(protected_namespaces=())  # before 2.10, pydantic warns of model_hash

    format: PositiveInt
    model: str
    model_hash: str
    inputs: list[_GoldenPort]
    outputs: list[_GoldenPort]
    samples: list[str]
    reset_state: bool = False
    starts: list[NonNegativeInt] = []


@dataclass(frozen=True, eq=False)
class GoldenFile:
    path: Path
    index: _Index
    stored: dict[str, StoredArray]
    """The arrays input_0, output_0 and so on, each with the samples along its first axis."""

    @cached_property
    def arrays(self) -> dict[str, Array]:
        return {key: np.asarray(each) for key, each in self.stored.items()}

    @property
    def samples(self) -> Samples:
        columns = [self.arrays[f"input_{i}"] for i in range(len(self.index.inputs))]
        return Samples(columns, self.index.samples, starts=self.index.starts)


def read_golden(path: Path) -> GoldenFile:
    with open_archive(path) as archive:
        if _INDEX not in archive.namelist():
            raise ArenacError(f"{path} is not a golden file. Make one with --record, or give plain data to --input")
        keys = set(array_keys(archive))
        first = open_member(path, archive, "output_0").shape if "output_0" in keys else ()
        # The index grows only with the samples' names, and JSON takes many times its size in memory.
        if (size := archive.getinfo(_INDEX).file_size) > _INDEX_BYTES + _BYTES_PER_NAME * sum(first[:1]):
            raise ArenacError(f"{path} is damaged: its {_INDEX} is too large for its samples")
        with archive.open(_INDEX) as file:
            index = _read_index(path, file.read(size))
        sides = (("input", index.inputs), ("output", index.outputs))
        ports = {f"{side}_{i}": port for side, each in sides for i, port in enumerate(each)}
        arrays = {key: open_member(path, archive, key) for key in ports if key in keys}
    for key, port in ports.items():
        wanted = (port.type, (len(index.samples), *port.shape))
        if not index.samples or key not in arrays or (arrays[key].dtype.name, arrays[key].shape) != wanted:
            raise ArenacError(f"{path} is damaged: its {key} is missing, or is not what {_INDEX} says")
    if index.starts and (index.starts != sorted({0, *index.starts}) or index.starts[-1] >= len(index.samples)):
        raise ArenacError(f"{path} is damaged: its recordings do not start at its samples")
    return GoldenFile(path, index, arrays)


def _read_index(path: Path, content: bytes) -> _Index:
    try:
        data = json.loads(content)
        if data["format"] > FORMAT:
            raise ArenacError(f"{path} has format {data['format']}, and this arenac reads up to {FORMAT}: upgrade it")
        return _Index.model_validate(data)
    except (ValueError, KeyError, TypeError, RecursionError, ValidationError) as error:
        raise ArenacError(f"{path} is damaged: its {_INDEX} cannot be read") from error


def require_same_ports(golden: GoldenFile, compilation: Compilation) -> None:
    now = _index(compilation, [])
    changed = "model has" if now.model_hash != golden.index.model_hash else "options have"
    start = f"the {changed} changed since {golden.path} was recorded"
    for side, olds, news in (("input", golden.index.inputs, now.inputs), ("output", golden.index.outputs, now.outputs)):
        if len(olds) != len(news):
            raise ArenacError(f"{start}: there were {len(olds)} {side}(s), and now {len(news)}. {_RECORD_AGAIN}")
        for number, (old, new) in enumerate(zip(olds, news, strict=True)):
            if old.form != new.form:
                raise ArenacError(f"{start}: {side} {number} was {old.form}, and is {new.form}. {_RECORD_AGAIN}")


def require_same_inputs(golden: GoldenFile, samples: Samples) -> None:
    recorded = golden.samples
    start = f"the inputs have changed since {golden.path} was recorded"
    advice = f"Leave out --input and --vectors to use the recorded ones. {_RECORD_AGAIN}"
    if len(recorded) != len(samples):
        raise ArenacError(f"{start}: there were {len(recorded):,} samples, and now {len(samples):,}. {advice}")
    for number, name in enumerate(samples.names):
        if _bytes(recorded.inputs(number)) != _bytes(samples.inputs(number)):
            raise ArenacError(f"{start}: the first sample that differs is {name}. {advice}")


def compare_with_golden(golden: GoldenFile, compilation: Compilation, verification: Verification) -> Verification:
    """Compares the outputs with the recorded ones, even if the model file has changed since."""
    old_hash, new_hash = golden.index.model_hash, _index(compilation, []).model_hash
    change = f"The model file has changed since {golden.path} was recorded: its hash was {old_hash}, and is {new_hash}."
    cause = f"{change} {_RECORD_AGAIN}." if old_hash != new_hash else "The model file is the same as it was then."
    results, reference = [], Reference(compilation)
    for number, result in enumerate(verification.samples):
        recorded = [golden.arrays[f"output_{i}"][number, ...] for i in range(len(golden.index.outputs))]
        limits = reference.limits(recorded)
        details = (difference(i, got, recorded[i], limits[i]) for i, got in enumerate(result.outputs))
        detail = None if result.failure else next(filter(None, details), None)
        failure = f"MISMATCH with {golden.path}: {detail}, on {result.name}.\n{cause}"
        results.append(replace(result, failure=failure) if detail else result)
    verb = "agrees as closely with" if any(each.absolute for each in reference.tolerances) else "equals"
    success = f"{verification.message}\nEvery output also {verb} what {golden.path} recorded."
    compared = verdict(results, success, verification.profile, verification.notes)
    return replace(compared, notes=[*compared.notes, change]) if compared and old_hash != new_hash else compared


def require_golden_or_absent(path: Path) -> None:
    """Refuses to record over a file that is not a golden file."""
    if path.exists():
        try:
            read_golden(path)
        except ArenacError as error:
            raise ArenacError(f"{path} exists, and is no golden file. Choose another name, or add --force") from error


def record_golden(
    path: Path, compilation: Compilation, samples: Samples, verification: Verification, resets_state: bool, force: bool
) -> str:
    """Writes the golden file, unless it exists with the same content. Returns a sentence for the user."""
    index = _index(compilation, samples.names)
    index.reset_state = resets_state and has_state(compilation.as_read)
    index.starts = samples.starts
    arrays = {f"input_{i}": column for i, column in enumerate(samples.columns)}
    for i in range(len(index.outputs)):
        arrays[f"output_{i}"] = np.stack([result.outputs[i] for result in verification.samples])
    if path.exists() and not force:
        old = read_golden(path)
        if old.index != index or _bytes(list(old.arrays.values())) != _bytes(list(arrays.values())):
            raise ArenacError(
                f"{path} holds another recording. Compare with it by --golden, or replace it with --force"
            )
        return f"{path} already holds this recording."
    save(path, _archive(index, arrays))
    return f"Recorded the inputs and outputs in {path}."


def _index(compilation: Compilation, names: list[str]) -> _Index:
    def port(tensor: Tensor) -> _GoldenPort:
        scale, zero_point = quantization(tensor) or (None, None)
        return _GoldenPort(name=tensor.name, type=tensor.type, shape=tensor.shape, scale=scale, zero_point=zero_point)

    model = compilation.as_read
    return _Index(
        format=FORMAT,
        model=model.name,
        model_hash=f"0x{compilation.model_hash:016X}",
        inputs=[port(tensor) for tensor in model.inputs],
        outputs=[port(tensor) for tensor in model.outputs],
        samples=names,
    )


def _bytes(arrays: Sequence[Array]) -> list[bytes]:
    return [array.tobytes() for array in arrays]


def _archive(index: _Index, arrays: dict[str, Array]) -> bytes:
    """Builds the .npz archive without timestamps, so that the same recording gives the same bytes."""
    members = {_INDEX: json.dumps(index.model_dump(exclude_defaults=True), indent=1).encode()}
    for key, array in arrays.items():
        np.save(member := io.BytesIO(), array)
        members[f"{key}.npy"] = member.getvalue()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
