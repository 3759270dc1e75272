from differential import try_graphs


def test_random_graphs_with_random_options(arm, cmsis_nn, tmp_path):
    tally = try_graphs(50, 0, cmsis_nn, tmp_path)
    assert not tally.failures, "\n".join(tally.failures)
    assert tally.matched.total() > 3 * tally.refused.total()
