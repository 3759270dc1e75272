"""Requantisation as a line gives TFLite's outputs for every sum."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenac.graph.fixed_point import Multiplier, Requantization, round_half_away, rounding_as_doubles, wrap
from arenac.kernels.native.lines import ChannelScale, fit_line

REACH = 1 << 17
SUMS = np.arange(-REACH, REACH + 1)


def on_line(line, scale_bits, low, high):
    """As the three instructions compute it."""
    start, mantissa, addend = line
    upper = wrap((SUMS << scale_bits) + start) * mantissa >> 32
    return np.clip(wrap(upper + addend) >> (addend & 0xFF), low, high)


@given(
    mantissa=st.sampled_from([1 << 30, 3 << 29]) | st.integers(1 << 30, (1 << 31) - 1),
    shift=st.integers(1, 12),
    bias=st.integers(-(1 << 16), 1 << 16),
    zero_point=st.integers(-128, 100),
    scale_bits=st.sampled_from([0, 8]),
    rounds_once=st.booleans(),
)
def test_a_line_gives_every_output(mantissa, shift, bias, zero_point, scale_bits, rounds_once):
    low = -128 if rounds_once else zero_point
    line = fit_line(ChannelScale(bias, mantissa, shift, REACH, rounds_once), zero_point, range(low, 128), scale_bits)
    if line:
        how = Requantization(Multiplier(np.array([mantissa]), np.array([-shift])), zero_point, low, 127, rounds_once)
        np.testing.assert_array_equal(on_line(line, scale_bits, low, 127), how.apply(SUMS + bias))


def test_nearly_every_channel_has_a_line():
    mantissas = np.random.default_rng(0).integers(1 << 30, 1 << 31, 500).tolist()
    lines = [fit_line(ChannelScale(77, each, 8, REACH), -128, range(-128, 128)) for each in mantissas]
    assert sum(line is None for line in lines) <= 2


def test_a_start_can_hold_a_weight():
    start, *_ = fit_line(ChannelScale(5, 1_234_567_891, 7, REACH), -128, range(-128, 128), 8, low_half=-3 * 256)
    assert np.uint32(start).astype(np.int16) == -3 * 256


@pytest.mark.parametrize("factor", [2.0**-8, 3 * 2.0**-9, 0.001234567, 0.7123457])
def test_one_rounding_of_integers_equals_that_of_doubles(factor):
    found = rounding_as_doubles(np.array([factor]), SUMS[:1], SUMS[-1:]).apply_once(SUMS)
    np.testing.assert_array_equal(np.clip(found, -255, 255), np.clip(round_half_away(SUMS * factor), -255, 255))
