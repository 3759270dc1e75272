"""arenac compiles a .tflite or ONNX model and a board description into plain C.

The names here are the public API. The modules below them may change in any release.
"""

from arenac.api import Generation, analyze, boards, generate, generate_project, quantize, run, schema, verify
from arenac.board import Board
from arenac.quantizing import QuantizeResult
from arenac.runner import RunResult, Verification
from arenac.support.errors import (
    ArenacError,
    BoardError,
    DoesNotFitError,
    ModelError,
    OptionError,
    PlanError,
    ToolError,
)
from arenac.support.version import __version__

__all__ = [
    "ArenacError",
    "Board",
    "BoardError",
    "DoesNotFitError",
    "Generation",
    "ModelError",
    "OptionError",
    "PlanError",
    "QuantizeResult",
    "RunResult",
    "ToolError",
    "Verification",
    "__version__",
    "analyze",
    "boards",
    "generate",
    "generate_project",
    "quantize",
    "run",
    "schema",
    "verify",
]
