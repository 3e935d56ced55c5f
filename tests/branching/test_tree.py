import itertools

import numpy as np
import pytest

from gsc_cvx.branching.secant import misses_sphere, secant, widest_chord
from gsc_cvx.branching.tree import Tree, tree_arrays


def wave(u):
    """Its slope is at most 6, and it has several local minima in [−1, 1]."""
    return np.sin(5 * u) + u**2 / 2


def lipschitz_tree(best, fail_at=None):
    calls = itertools.count()

    def relax(node):
        if next(calls) == fail_at:
            raise KeyboardInterrupt
        best.append(wave((node.lower[0] + node.upper[0]) / 2))
        return best[-1] - 3 * (node.upper[0] - node.lower[0]), None

    def halve(node):
        return 0, (node.lower[0] + node.upper[0]) / 2

    return Tree([(-np.ones(1), np.ones(1))], relax, halve)


def test_the_bound_rises_to_the_global_minimum():
    best, bounds = [], []
    tree = lipschitz_tree(best)
    while tree.step(min(best) - 1e-3):
        bounds.append(tree.bound)
    least = wave(np.linspace(-1, 1, 10**5)).min()
    assert bounds == sorted(bounds)
    assert least - 1e-3 <= tree.bound <= least <= min(best) + 1e-8


@pytest.mark.parametrize("fail_at", [1, 2, 9, 10])
def test_an_interrupted_tree_still_covers_its_root(fail_at):
    tree = lipschitz_tree([], fail_at)
    with pytest.raises(KeyboardInterrupt):
        all(tree.step(np.inf) for _ in range(20))
    splits, leaves = tree.splits_and_leaves()
    assert [-1, *(leaf.upper[0] for leaf in leaves)] == [*(leaf.lower[0] for leaf in leaves), 1]
    assert tree.bound == min(leaf.bound for leaf in leaves)
    children = tree_arrays(splits, leaves)["children"]
    assert sorted(children.ravel()) == [j for j in range(-len(leaves), len(splits)) if j and splits]


def test_a_box_that_cannot_be_cut_keeps_its_bound():
    boxes = [(np.array([low]), np.array([low + 1])) for low in (3.0, 1.0)]
    tree = Tree(boxes, lambda node: (node.lower[0], None), lambda node: None)
    assert [tree.step(np.inf) for _ in range(3)] == [True, True, False]
    assert tree.bound == 1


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
    lower, upper = np.array([0.5, -1]), np.ones(2)
    assert widest_chord(lower, upper, np.array([0.6, 0.1]), q) == (1, 0)
    assert widest_chord(lower, upper, lower, q) is None
