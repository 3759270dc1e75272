from differential import try_graphs


def test_random_graphs_with_random_options(arm, cmsis_nn):
    outcomes = try_graphs(12, 0, cmsis_nn)
    assert outcomes["matched"] > 2 * outcomes["refused"]
