import pytest

from arenac.graph.fixed_point import Multiplier
from differential import try_graphs
from support import TIMES


@pytest.mark.slow
def test_random_graphs_with_random_options(arm, cmsis_nn, tmp_path):
    tally = try_graphs(20 * TIMES, 0, cmsis_nn, tmp_path)
    assert not tally.failures, "\n".join(tally.failures)
    assert tally.matched.total() > 3 * tally.refused.total()


@pytest.mark.slow
def test_a_fault_that_the_c_and_the_reference_share_is_found(arm, tmp_path, monkeypatch):
    exact = Multiplier.from_real
    monkeypatch.setattr(Multiplier, "from_real", lambda factors, *rest, **more: exact(factors * 0.99, *rest, **more))
    tally = try_graphs(6, 0, None, tmp_path)
    assert any("Not equal to tolerance" in failure for failure in tally.failures)
    assert len(list(tmp_path.glob("*.tflite"))) == len(tally.failures)
