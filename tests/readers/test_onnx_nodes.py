"""ONNX's own node tests, for every operator that the table claims."""

import random
import re

import numpy as np
import pytest

import arenac
from arenac.readers import read_model
from arenac.reference import evaluate
from onnx_cases import arrays_of, node_cases, saved
from support import ROOT, assert_matches

pytestmark = pytest.mark.slow  # making the cases takes seconds

REFUSED = {
    r"(batchnorm_.*_training_mode|training_dropout(_default)?(_mask)?)": "training mode",
    r"convtranspose_3d": "1 or 2 dimensions",
    r"maxpool_with_argmax_.*": "its output 1",
    r"resize_tf_crop_and_resize.*": "tf_crop_and_resize",
    r"scatter.*_mean.*": "reduction must be",
    r"scan_sum": "opset 9",
    r"top_k_uint64": "uint64",
    r"attention_local_window_gqa_rank4_mask": "float64",
}
"""The cases that lie outside an operator's limits, and what their refusal says."""
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
"""It counts what lies beyond the padding. ONNX Runtime does not, and the net "overhang" holds arenac to that."""


def forms(case, path):
    """The model with all its inputs, and with only the first. Where a shape needs that one too, with none."""
    count, has_compiled = len(arrays_of(case)[0]), False
    for computed in dict.fromkeys((count, min(count, 1), 0)):
        if computed or not has_compiled:
            inputs = saved(case, path, computed)
            try:
                yield read_model(path), inputs
                has_compiled = True
            except arenac.ModelError:
                if not computed:
                    raise


def check(case, path):
    for model, inputs in forms(case, path):
        values = evaluate(model, inputs)
        for output, wanted in zip(model.outputs, arrays_of(case)[1], strict=True):
            np.testing.assert_allclose(values[output], wanted, case.rtol, max(case.atol, 1e-6), strict=True)


def refusal_of(name):
    return next((text for pattern, text in REFUSED.items() if re.fullmatch(pattern, name)), None)


def test_all(tmp_path):
    """In one test, so that only one process makes the cases."""
    cases, path, failures = node_cases(), tmp_path / "m.onnx", {}
    passing = [name for name in cases if not refusal_of(name) and name != DISPUTED]
    for name in passing:
        try:
            check(cases[name], path)
        except (AssertionError, arenac.ModelError) as error:
            failures[name] = str(error)
    assert failures == {}

    for name in filter(refusal_of, cases):
        saved(cases[name], path, 1)
        with pytest.raises(arenac.ModelError, match=refusal_of(name)):
            read_model(path)

    page = " ".join((ROOT / "docs/reference/onnx.md").read_text(encoding="utf-8").split())
    assert f"Of those {len(cases)}, {len(passing)} pass and {len(cases) - len(passing) - 1} are refused" in page

    for name in random.Random(1).sample(passing, 8):
        next(forms(cases[name], path))
        assert_matches(path, "host", vectors=1)
