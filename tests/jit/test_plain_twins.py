"""Every kernel, run as Python on NumPy's vectors, against its machine code."""

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import gradient
from gsc_cvx.jit import simd
from gsc_cvx.jit.decorators import CompilationWarning, Kernel
from tests.margin.brute import Case


@pytest.fixture
def both(monkeypatch):
    """Run a job compiled, then plain, and see that it reaches a kernel."""

    def run(job):
        compiled, calls = job(), []

        def plain(kernel, *arguments):
            calls.append(kernel)
            return kernel.plain(*arguments)

        monkeypatch.setattr(Kernel, "__call__", plain)
        twin = job()
        assert calls
        return compiled, twin

    return run


def every_primitive(rows, signs, out):
    a, b = simd.load(rows, 0, 0), simd.load(rows, 1, 8)
    simd.store(out, 0, 0, (a + b) / 2.0 - simd.load_bytes(signs, 3) * simd.spread(3))
    simd.store(out, 1, 0, simd.larger(a, b))
    simd.store(out, 2, 0, simd.above(a, b))
    return simd.total(a), simd.largest(a), simd.first_at_least(b, 1), simd.find(rows, 0, 2.0)


def test_the_primitives_agree_on_ties_infinities_and_nan():
    kernel, rng = Kernel(every_primitive), np.random.default_rng(0)
    for _ in range(100):
        rows = np.array([rng.integers(-2, 3, 16), rng.choice([-1, 0, 1, np.inf, np.nan], 16)])
        signs, outs = rng.integers(-1, 2, 16, np.int8), np.zeros((2, 3, 8))
        assert kernel(rows, signs, outs[0]) == kernel.plain(rows, signs, outs[1])
        np.testing.assert_array_equal(*outs)


SHAPES = {
    "general": lambda X: X,
    "ties": np.round,
    "repeated rows": lambda X: X[np.arange(len(X)) % 5],
    "sparse": lambda X: sp.csr_array(X * (abs(X) > 0.7)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_the_search(both, shape, p, hard):
    X, y = SHAPES[shape](np.random.default_rng(1).normal(size=(16, 2))), np.tile([1.0, -1], 8)
    problem = Case(X, y, y, budget=4.0, lam=None if hard else 0.1, p=p).problem()
    compiled, plain = both(lambda: gsc.solve(problem))
    assert plain.status == compiled.status == "optimal"
    assert plain.objective == pytest.approx(compiled.objective, rel=1e-8)


@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_the_search_under_a_smooth_loss(both, loss):
    X, y = np.random.default_rng(1).normal(size=(16, 2)), np.tile([1.0, -1], 8)
    compiled, plain = both(lambda: gsc.solve(gsc.SoftMarginProblem(X, y, y, lam=0.1, loss=loss)))
    assert plain.status == compiled.status == "optimal"
    assert plain.objective == pytest.approx(compiled.objective, rel=1e-8)


def noisy_problem(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    X[1] = X[0]
    return gsc.SoftMarginProblem(X, np.sign(X[:, 0] + rng.normal(size=rows)), 1)


def test_the_path(both):
    problem = noisy_problem(60, 3)
    paths = both(lambda: gsc.solve_lam_path(problem, np.geomspace(0.1, 0.05, 5)))
    np.testing.assert_allclose(*([result.coef for result in path] for path in paths), atol=1e-6)


def test_adam(both):
    compiled, plain = both(lambda: gradient.train(noisy_problem(40, 3), epochs=3))
    np.testing.assert_allclose(plain.coef, compiled.coef, rtol=1e-9)


def test_a_kernel_that_numba_cannot_compile_runs_as_python(monkeypatch):
    monkeypatch.setattr(Kernel, "has_failed", False)
    with pytest.warns(CompilationWarning, match="cannot compile"):
        assert Kernel(lambda x: len(repr(object) * x))(2) == 32
    assert Kernel.has_failed
