"""Finds each sample's true class."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arenac.graph import Tensor
from arenac.graph.tensor import has_one_scale
from arenac.samples.gathering import Samples
from arenac.samples.label_files import LabelSource, folded, labels_from, labels_with
from arenac.samples.text import number, read_lines
from arenac.support.errors import ArenacError, suggestion
from arenac.support.paths import user_path
from arenac.support.units import format_shape

ClassSource = str | Path | Sequence[str]

_MOST_CLASSES = 1_000_000
_NUMBERED = re.compile(r"(\d+)[\s,;:]+(.+)")


@dataclass(frozen=True)
class Labels:
    classes: list[str]
    numbers: list[int]


def find_labels(
    source: LabelSource | None, class_source: ClassSource | None, samples: Samples, output: Tensor
) -> tuple[Labels | None, list[str]]:
    """Returns the labels, if any, and notes. An error in labels that the user did not ask for is only a note."""
    try:
        given = labels_from(source, samples) if source is not None else labels_with(samples)
        if given is None:
            if class_source is not None:
                raise ArenacError("--classes needs labels: add --labels, or keep the files in a folder for each class")
            return None, []
        origin, texts = given
        classes = _classes(class_source, _class_count(output, texts, class_source is not None))
        numbers = _class_numbers(origin, texts, classes, class_source is not None)
    except ArenacError as error:
        if source is not None or class_source is not None:
            raise
        return None, [f"There is no accuracy: {error}."]
    return Labels(classes, numbers), [f"The labels are from {origin}."] * (source is None)


def is_class_number(output: Tensor) -> bool:
    """Whether the output is the class itself, as from a model that ends in ARG_MAX."""
    return output.size == 1 and output.type in ("int32", "int64") and not has_one_scale(output)


def _class_count(output: Tensor, texts: list[str], are_named: bool) -> int | None:
    """How many classes the model has, or None if only their names tell."""
    if is_class_number(output):
        values = [value for text in set(texts) if (value := number(text)) and 0 < value < _MOST_CLASSES]
        return None if are_named else int(max(values, default=0)) + 1
    if sum(extent > 1 for extent in output.shape) > 1:
        raise ArenacError(f"the first output is {format_shape(output.shape)}, not one score for each class")
    return max(output.size, 2)


def _classes(source: ClassSource | None, count: int | None) -> list[str]:
    if source is None:
        return [str(each) for each in range(count or 0)]
    if isinstance(source, Path) or (isinstance(source, str) and ("," not in source or os.path.lexists(source))):
        names = [name for line in read_lines(user_path(source)) if (name := line.strip(' \t\xa0,;"'))]
        if len(names) == 1:
            names = [name.strip(' "') for name in re.split("[,;\t]", names[0])]
        matches = enumerate(map(_NUMBERED.fullmatch, names))
        numbered = [match[2] for position, match in matches if match and match[1] == str(position)]
        names = numbered if len(numbered) == len(names) else names
    else:
        names = [str(name).strip() for name in (source.split(",") if isinstance(source, str) else source)]
    if count is not None and len(names) != count:
        raise ArenacError(f"--classes has {len(names):,} names, and the model has {count:,} classes")
    return names


def _class_numbers(origin: str, texts: list[str], classes: list[str], are_named: bool) -> list[int]:
    exact, loose = defaultdict(list), defaultdict(list)
    for position, name in enumerate(classes if are_named else ()):
        exact[name].append(position)
        loose[folded(name)].append(position)
    numbers = {}
    for text in dict.fromkeys(texts):
        matches = exact[text] or loose[folded(text)]
        if len(matches) > 1:
            raise ArenacError(f"{origin} has the label {text!r}, and so do several classes. Use numbers for labels")
        if (value := matches[0] if matches else number(text)) is None:
            advice = suggestion(text, classes) if are_named else "give their names in the model's order with --classes"
            raise ArenacError(f"{origin} has the label {text!r:.40}, which is none of the classes: {advice}")
        if value % 1 or not 0 <= value < len(classes):
            raise ArenacError(f"{origin} has the label {text}, and the model's classes are 0 to {len(classes) - 1}")
        numbers[text] = int(value)
    return [numbers[text] for text in texts]
