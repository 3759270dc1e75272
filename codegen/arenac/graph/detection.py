"""The end of an SSD detector: decodes boxes against their anchors, and keeps the best that overlap little."""

from dataclasses import dataclass

from arenac.graph.model import Operator


@dataclass(frozen=True, eq=False)
class Detection(Operator):
    """From box encodings, scores and anchors to one vector: the boxes, the classes, the scores and their number.

    Among equal scores the first wins. Places that stay unused hold 0.
    """

    classes: int
    """The scores may have one more before them, for the background."""
    scales: tuple[float, ...]
    """The divisors of an encoding's y, x, height and width."""
    least_score: float
    most_overlap: float
    most_boxes: int
    most_per_class: int | None
    """Set if each class suppresses only its own boxes."""
    classes_per_box: int

    @property
    def places(self) -> int:
        return (self.output.size - 1) // 6
