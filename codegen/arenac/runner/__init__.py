"""Runs a model on the PC, in QEMU, on Renode or on a board, and compares what it computes."""

from arenac.runner.compare import Verification
from arenac.runner.profile import RunResult

__all__ = ["RunResult", "Verification"]
