"""The arguments of the commands that read the user's samples."""

import argparse
from typing import Any

from arenac.cli.arguments import keywords


def add_sample_options(parser: argparse.ArgumentParser, needs_input: bool) -> None:
    add = parser.add_argument
    purpose = ".npy, .npz, CSV, raw, picture or sound files, or folders of them; once for each input of the model"
    add("--input", dest="inputs", action="append", nargs="+", required=needs_input, metavar="FILE", help=purpose)
    purpose = "the real values of pixels 0 and 255, or of a sound's full scale"
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=purpose)
    add("--reset-state", action="store_true", help="reset a model with state before each sample (default: a sequence)")


def add_label_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--labels", metavar="FILE", help="each sample's class, in .npy, .npz, CSV or text")
    parser.add_argument("--classes", metavar="FILE|A,B,...", help="the names of the classes, in the model's order")


def sample_keywords(arguments: argparse.Namespace, *others: str) -> dict[str, Any]:
    """The keyword arguments for the API, with those of add_sample_options()."""
    for files in arguments.inputs or ():  # --input takes every word after it, and the model may be the last
        if arguments.model is None and len(files) > 1 and _is_model(files[-1]):
            arguments.model = files.pop()
    return keywords(arguments, "inputs", "range", "reset_state", *others) | {"progress": True}


def _is_model(word: str) -> bool:
    return word.lower().endswith((".tflite", ".onnx")) or word.startswith("example:")
