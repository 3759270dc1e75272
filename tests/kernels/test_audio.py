"""TFLite Micro's Signal operators: the reference against that interpreter, and the C against the reference."""

import json
import math
from functools import partial

import numpy as np
import pytest

import arenac
import support
from arenac.readers import read_model
from arenac.reference import evaluate
from nets_audio import FAMILIES, INTEGER_FAMILIES, AudioNet, constant
from quick_build import quick_build
from sequences import assert_same_sequence, micro_sequence
from support import SANITIZERS, assert_matches


def reference_sequence(path, vectors):
    model, memory = read_model(path), {}
    return [[values[each] for each in model.outputs] for values in (evaluate(model, x, memory) for x in vectors)]


def results(tmp_path, name, inputs, *outputs, **options):
    """Of one layer in the reference. An input that is an array is computed."""
    net, given = AudioNet(), [each for each in inputs if isinstance(each, np.ndarray)]
    operands = [net.source(x.shape, x.dtype.name, 0) if isinstance(x, np.ndarray) else x for x in inputs]
    path = net.save(tmp_path / "m.tflite", *net.signal(name, operands, *outputs, **options))
    return [each.tolist() for each in reference_sequence(path, [given])[0]]


@pytest.mark.parametrize("family", FAMILIES)
def test_reference_equals_tflite_micro(family, tmp_path):
    """That leaves an output unwritten outside the bins of an energy, and while a second output is false."""
    net = AudioNet(seed=1)
    outputs = [tensor for _ in range(40) for tensor in FAMILIES[family](net)]
    path, vectors = net.save(tmp_path / "m.tflite", *outputs), net.vectors(10 if "fft" not in family else 2)

    def written(run):
        flags = [each if each.dtype == bool else True for each in (*run[1:], np.array(True))]
        return [x[net.defined.get(y, ...)] * flag for x, y, flag in zip(run, outputs, flags, strict=True)]

    found, expected = reference_sequence(path, vectors), list(map(written, micro_sequence(path, vectors, len(outputs))))
    assert len(np.unique(np.concatenate([each.ravel() for run in expected for each in run]))) > 300
    for run, wanted in zip(map(written, found), expected, strict=True):
        for got, want in zip(run, wanted, strict=True):
            assert got.dtype == want.dtype
            if got.dtype.kind == "f":
                assert_same_sequence([[got]], [[want]], 1e-5)
            else:
                np.testing.assert_array_equal(got, want)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m7"])
def test_generated_code(board, tmp_path, monkeypatch):
    """Also with the values that overflow. On a Cortex-M7, only the order of the assembly differs."""
    net = AudioNet(seed=len(board), overflows=True)
    outputs = [each for family in FAMILIES.values() if board != "qemu-m7" for each in family(net)]
    for length in (2, 120, 256):
        outputs += net.rfft("int16", length) + net.irfft("int16", length)
    path, inputs = net.save(tmp_path / "m.tflite", *outputs), list(map(np.stack, zip(*net.vectors(10), strict=True)))
    if board == "host":
        monkeypatch.setattr(support, "quick_build", partial(quick_build, cflags=("-O1", *SANITIZERS.split())))
    assert_matches(path, board, inputs=inputs)


def test_integer_layers_need_no_library(tmp_path):
    net = AudioNet()
    path = net.save(tmp_path / "m.tflite", *(each for name in INTEGER_FAMILIES for each in FAMILIES[name](net)))
    arenac.generate(path, "qemu-m0plus", tmp_path / "net")
    assert json.loads((tmp_path / "net/net.json").read_text())["libraries"] == []


def test_a_transform_saturates_where_tflite_micro_wraps(tmp_path):
    """That takes two square waves at full scale, one in the even samples and one in the odd."""
    wave = np.where(np.exp(1j * (np.arange(32) + 0.25) * np.pi / 8).view(float) > 0, 32767, -32767).astype(np.int16)
    (found,) = results(tmp_path, "Rfft", [wave], ((66,), "int16"), T=7, fft_length=64)
    (wrapped,) = next(micro_sequence(tmp_path / "m.tflite", [[wave]], 1))
    exact = np.fft.rfft(wave / 64).view(float)
    assert np.abs(found - exact).max() < 5000 < 15000 < np.abs(wrapped - exact).max()


def test_what_overflows_in_tflite_micro(tmp_path):
    samples, loud = np.array([-32768, 5], np.int16), np.array([2**31], np.uint32)
    assert results(tmp_path, "FftAutoScale", [samples], ((2,), "int16"), ((), "int32")) == [[-32768, 5], 0]
    for scale, logarithm in ((64, round(64 * math.log(2**34))), (3000, 32767)):
        options = {"output_scale": scale, "input_correction_bits": 3}
        assert results(tmp_path, "FilterBankLog", [loud], ((1,), "int16"), **options) == [[logarithm]]
    gains = constant([4] * 125, "int16")
    assert results(tmp_path, "PCAN", [loud, loud * 0, gains], ((1,), "uint32"), snr_shift=0) == [[2**26 - 65]]


def _set(**options):
    return lambda inputs, outputs, stored: stored.update(options)


def _change(position, **fields):
    return lambda inputs, outputs, stored: vars(inputs[position]).update(fields)


def _fill(position, value):
    return lambda inputs, outputs, stored: inputs[position].data.fill(value)


REFUSALS = [
    ("window", _set(shift=32), "shift must be a whole number from 0 to 31 .found 32"),
    ("window", _set(shift="12"), "shift must be a whole number"),
    ("window", _change(1, data=None), "input 1 must be a constant"),
    ("window", _change(0, shape=(99,)), "input 1 must be 99 int16"),
    ("auto_scale", _change(0, shape=(2, 4)), "one dimension .found 2x4"),
    ("auto_scale", lambda inputs, outputs, stored: outputs.pop(), "give int16 and int32"),
    ("rfft_int16", _set(fft_length=14), "no prime factor above 5 .found 14"),
    ("rfft_int32", _set(fft_length=15), "must be even"),
    ("rfft_float32", _set(fft_length=2**30), "fft_length must be a whole number from 2 to 65,536"),
    ("rfft_int16", _change(0, type="int8"), "int16, int32 or float32 .found int8"),
    ("irfft_int16", _set(fft_length=2048), "rows of 2 values more"),
    ("energy", _set(end_index=99), "end_index must be"),
    ("energy", _change(0, shape=(7,)), "pairs of values"),
    ("filter_bank", _set(num_channels=99), "input 3 must be 100 int16"),
    ("filter_bank", _fill(1, -1), "must not be negative"),
    ("filter_bank", _fill(3, 999), "beyond its input"),
    ("filter_bank", _fill(4, 999), "must lie within its"),
    ("square_root", _change(0, type="uint32"), "must take uint64 and int32"),
    ("spectral_subtraction", _set(num_channels=99), "num_channels must be"),
    ("spectral_subtraction", lambda inputs, outputs, stored: stored.pop("clamping"), "clamping is missing"),
    ("pcan", _change(2, shape=(3,), data=[1, 2, 3]), "125 entries .found 3"),
    ("pcan", _change(1, shape=(99,)), "the shape of the first"),
    ("log", _set(output_scale=0), "output_scale must be"),
    ("delay", _set(delay_length=2**31 - 1), "the limits are"),
    ("framer", _set(frame_step=0), "frame_step must be"),
    ("framer", _change(0, shape=(97,)), "must divide its 97 samples"),
    ("stacker", _set(stacker_left_context=2**30), "the limits are"),
    ("overlap_add_int16", _set(frame_step=99), "frame_step must be"),
    ("overlap_add_float32", _change(0, shape=(4,)), "at least two dimensions"),
]


@pytest.mark.parametrize(("family", "spoil", "cause"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_refusal_names_the_cause(family, spoil, cause, tmp_path):
    net = AudioNet(seed=2)
    outputs = FAMILIES[family](net)
    spoil(*net.nodes[0][1:])
    with pytest.raises(arenac.ModelError, match=f"Signal.*{cause}"):
        read_model(net.save(tmp_path / "m.tflite", *outputs))
