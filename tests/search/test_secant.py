import numpy as np
import pytest

from gsc_cvx.search.secant import loosest_chords, misses_sphere, secant


@pytest.mark.parametrize("q", [1, 2])
def test_a_secant_keeps_the_unit_vectors_of_its_box(q):
    rng = np.random.default_rng(0)
    for u in rng.normal(size=(50, 3)):
        u /= np.linalg.norm(u, q)
        lower, upper = u - rng.random(3), u + rng.random(3)
        slopes, least = secant(lower, upper, q)
        assert slopes @ u >= least - 1e-12
        assert not misses_sphere(lower, upper, q)
    assert misses_sphere(np.zeros(2), np.full(2, 0.4), q)
    assert misses_sphere(np.full(2, 0.8), np.ones(2), q)
    lower, upper = np.array([[0.5, -1]] * 2), np.ones((2, 2))
    axes, values, _ = loosest_chords(lower, upper, np.array([[0.6, 0.1], lower[0]]), q, True)
    assert (axes.tolist(), values[0]) == ([1, -1], 0)
