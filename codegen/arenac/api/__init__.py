"""The Python API: one function for each command. Keyword options are the flags, with underscores for dashes."""

from arenac.api.analyzing import analyze
from arenac.api.catalogue import boards, schema
from arenac.api.generating import generate, generate_project
from arenac.api.quantizing import quantize
from arenac.api.running import run, verify
from arenac.project.updating import Generation

__all__ = ["Generation", "analyze", "boards", "generate", "generate_project", "quantize", "run", "schema", "verify"]
