"""Reads the user's samples and labels, and brings them to the model's types and shapes."""

from arenac.samples.gathering import Inputs, Samples, named_inputs, read_samples
from arenac.samples.scaling import SampleScaling

__all__ = ["Inputs", "SampleScaling", "Samples", "named_inputs", "read_samples"]
