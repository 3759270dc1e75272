"""What quantising cost, as data."""

from dataclasses import asdict, dataclass
from typing import Any

from arenac.quantizing.footprint import ModelCost
from arenac.quantizing.noise import LayerLoss
from arenac.runner.accuracy import Accuracy


@dataclass(frozen=True)
class OutputLoss:
    name: str
    error_percent: float
    """The RMS difference from the float model's output, as a share of that output's RMS."""
    largest_error: float


@dataclass(frozen=True)
class QuantizeResult:
    output: str
    activations: str
    board: str
    clock_hertz: int | None
    before: ModelCost
    after: ModelCost
    samples: int
    same_class: int | None
    """On how many samples both models' largest score is the same one. None unless the first output is a row."""
    accuracy_before: Accuracy | None
    accuracy_after: Accuracy | None
    outputs: list[OutputLoss]
    layers: list[LayerLoss]
    """The layer that loses the most comes first."""
    float_layers: list[str]
    """The quantised model's layers that still compute in floats."""
    notes: list[str]

    def as_data(self) -> dict[str, Any]:
        accuracies = {"accuracy_before": self.accuracy_before, "accuracy_after": self.accuracy_after}
        return asdict(self) | {
            key: each and {"correct": each.correct, "total": each.total} for key, each in accuracies.items()
        }
