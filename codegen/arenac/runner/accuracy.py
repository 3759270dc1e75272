"""Scores a classifier's first output against labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenac.emit.ports import quantization
from arenac.graph import Array, Tensor
from arenac.samples.labels import Labels, is_class_number


@dataclass(frozen=True)
class Accuracy:
    classes: list[str]
    labels: list[int]
    """For each sample, the number of its true class."""
    predictions: list[int]

    @property
    def total(self) -> int:
        return len(self.labels)

    @property
    def correct(self) -> int:
        return sum(label == prediction for label, prediction in zip(self.labels, self.predictions, strict=True))

    @property
    def fraction(self) -> float:
        return self.correct / self.total


def score(outputs: Sequence[Sequence[Array]], tensor: Tensor, labels: Labels) -> tuple[Accuracy | None, list[str]]:
    """Takes the first largest score as the prediction. A single score is the probability of class 1."""
    scores = np.stack([each[0].ravel() for each in outputs])
    if tensor.size > 1:
        return Accuracy(labels.classes, labels.numbers, scores.argmax(axis=1).tolist()), []
    if is_class_number(tensor):
        answers = scores[:, 0].tolist()
        return Accuracy(labels.classes, labels.numbers, answers), ["The output was taken as the class's number."]
    scale, zero_point = quantization(tensor) or (1, 0)
    reals = (scores[:, 0].astype(float) - zero_point) * scale
    if reals.min() < -0.01 or reals.max() > 1.01:
        span = f"{reals.min():.3g} to {reals.max():.3g}"
        return None, [f"There is no accuracy: the model's one output value runs from {span}, so it is no probability."]
    note = "An output of 0.5 or more was taken as class 1."
    return Accuracy(labels.classes, labels.numbers, (reals >= 0.5).astype(int).tolist()), [note]
