"""A verification as JSON and as JUnit XML, and a run as JSON."""

import json
import re
from dataclasses import asdict
from typing import Any
from xml.etree import ElementTree

import numpy as np

from arenac.graph import Array
from arenac.runner.compare import SampleResult, Verification
from arenac.runner.profile import RunResult
from arenac.support.seal import BLANK_SEAL, sealed
from arenac.support.text import printable

_MARK = "arenac verify"
REPORT_START = re.compile(rb'\A(?:\{\s*"report": |<\?xml[^>]*>\s*<testsuites name=)"%b"' % _MARK.encode())
_LONGEST_LINE = 2000


def _cases(verification: Verification) -> list[SampleResult]:
    """One test case for each sample, or a single one for Renode's whole self-test."""
    failure = None if verification else verification.message
    return verification.samples or [SampleResult("self-test", failure, verification.first_differing_layer)]


def _values(array: Array) -> Any:
    """An array as nested lists, with None for NaN and infinity, which JSON lacks."""
    return (
        np.where(np.isfinite(array), array.astype(object), np.array(None)) if array.dtype.kind == "f" else array
    ).tolist()


def verification_json(verification: Verification) -> str:
    data = {
        "report": _MARK,
        "format": 1,
        "digest": BLANK_SEAL,
        "matches": verification.matches,
        "message": verification.message,
        "first_differing_layer": verification.first_differing_layer,
        **asdict(verification.subject),
        "notes": verification.notes,
        "profile": [vars(layer) for layer in verification.profile],
        "samples": [
            {
                "name": case.name,
                "matches": case.failure is None,
                "failure": case.failure,
                "first_differing_layer": case.first_differing_layer,
                "outputs": [_values(output) for output in case.outputs],
            }
            for case in _cases(verification)
        ],
    }
    return sealed(json.dumps(data).encode()).decode() + "\n"


def verification_xml(verification: Verification) -> bytes:
    subject, cases = verification.subject, _cases(verification)
    counts = {"tests": str(len(cases)), "failures": str(sum(bool(case.failure) for case in cases)), "errors": "0"}
    counts["time"] = f"{subject.seconds:.3f}"
    title = _text(f"{subject.model} for {subject.board} on {subject.on}")
    root = ElementTree.Element("testsuites", {"name": _MARK, **counts})
    root.append(ElementTree.Comment(BLANK_SEAL))
    suite = ElementTree.SubElement(root, "testsuite", {"name": title, **counts})
    properties = ElementTree.SubElement(suite, "properties")
    for key in ("model", "model_hash", "board", "on"):
        ElementTree.SubElement(properties, "property", name=key, value=_text(getattr(subject, key)))
    for case in cases:
        element = ElementTree.SubElement(suite, "testcase", classname=title, name=_text(case.name))
        if case.failure:
            text = _text(case.failure)
            ElementTree.SubElement(element, "failure", message=text.split("\n")[0]).text = text
    ElementTree.SubElement(suite, "system-out").text = _text("\n".join([*verification.notes, verification.message]))
    ElementTree.indent(root)
    return sealed(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _text(text: str) -> str:
    """Replaces control characters, which XML cannot hold even if they are escaped."""
    return "\n".join(printable(line, _LONGEST_LINE) for line in text.split("\n"))


def run_data(result: RunResult) -> dict[str, Any]:
    accuracy = result.accuracy
    return {
        "outputs": [[_values(output) for output in outputs] for outputs in result.outputs],
        "profile": [vars(layer) for layer in result.profile],
        "unit": result.unit,
        "names": result.names,
        "notes": result.notes,
        "accuracy": accuracy and {"correct": accuracy.correct, "total": accuracy.total, **vars(accuracy)},
    }
