"""What a quantiser is given, and how it is called."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from arenac.samples import Samples
from arenac.support.errors import ArenacError, ToolError
from arenac.support.text import printable

ACTIVATION_TYPES = ("int8", "int16")
_LONGEST_COMPLAINT = 400


@dataclass(frozen=True, eq=False)
class QuantizeRequest:
    path: Path
    content: bytes
    samples: Samples
    activations: str
    signature: str | None
    resets_state: bool
    progress: bool


@contextmanager
def importing(package: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ToolError(
            f"quantising this model needs {package}, which cannot be loaded ({error}). "
            "Install it with arenac's extra: in arenac's folder, run pip install '.[quantize]'"
        ) from error


@contextmanager
def calling(package: str, path: Path, advice: str = "") -> Iterator[None]:
    """Hides a quantiser's own progress and advice, which name settings that the user cannot reach."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except ArenacError:
        raise
    except Exception as error:  # neither package has an error type of its own
        complaint = printable(" ".join(str(error).split()) or type(error).__name__, _LONGEST_COMPLAINT)
        raise ToolError(f"{package} cannot quantise {path}: {complaint}\n  {advice}Nothing was written.") from error
    finally:
        logging.disable(disabled)
