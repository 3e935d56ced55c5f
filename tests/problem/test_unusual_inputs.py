"""Inputs that once gave a wrong answer, or another library's exception."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc

FAR = [2**60 + step for step in (0, 10, 90, 100)]  # doubles are 256 apart there
Y, OTHER = [-1, -1, 1, 1], [0.5, 1, 2, 3]


@pytest.mark.parametrize(
    "X",
    [
        np.array([FAR]).T,
        np.array([FAR], np.uint64).T,
        [[other, far] for other, far in zip(OTHER, FAR, strict=True)],
        [[Decimal(far)] for far in FAR],
        [[2**60 + 1000 * k] for k in range(4)],  # they stay apart, but move by a tenth of that
        pd.DataFrame({"other": OTHER, "time": FAR}),
        pd.DataFrame({"other": OTHER, "time": pd.array(FAR, dtype="Int64")}),
        pa.table({"other": OTHER, "time": FAR}),
        sp.csr_array(np.array([FAR]).T),
    ],
)
def test_whole_numbers_that_doubles_cannot_tell_apart_are_refused(X):
    with pytest.raises(gsc.InvalidInput, match="Subtract a common offset"):
        gsc.HardMarginProblem(X, Y, Y, budget=0)


def test_a_regressions_labels_are_held_to_the_same_rule():
    with pytest.raises(gsc.InvalidInput, match="y has whole numbers"):
        gsc.StackelbergProblem(np.c_[OTHER], FAR, 0)


def test_times_in_nanoseconds_are_taken():
    times = 1_700_000_000_000_000_001 + 86_400 * 10**9 * np.arange(4)
    problem = gsc.HardMarginProblem(times[:, None], Y, Y, budget=0)
    assert gsc.solve(problem).objective == pytest.approx(43_200e9)


@pytest.mark.parametrize(
    "options",
    [{}, {"nonnegative": []}, {"nonpositive": None}, {"matrix": [1, 0], "lower": -np.inf}],
)
@pytest.mark.parametrize("kind", [gsc.HardMarginProblem, gsc.SoftMarginProblem])
def test_constraints_that_rule_nothing_out_change_nothing(kind, options):
    free = gsc.solve(kind(np.c_[OTHER], Y, Y, budget=0))
    found = gsc.solve(kind(np.c_[OTHER], Y, Y, budget=0, constraints=gsc.Constraints(**options)))
    assert found.status == "optimal"
    assert found.objective == pytest.approx(free.objective)


class Tensor:
    """As PyTorch's, it gives NumPy its numbers only when it is detached from its gradient."""

    def __init__(self, values, requires_grad=True):
        self.values, self.requires_grad = np.array(values), requires_grad

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        return self.values

    def detach(self):
        return Tensor(self.values, requires_grad=False)

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    cpu = double = lambda self: self


def test_tensors_that_require_a_gradient_are_read():
    X, y, ones = Tensor(np.c_[OTHER]), Tensor(Y), Tensor(np.ones(4))
    problem = gsc.SoftMarginProblem(X, y, y, budget=ones, sample_weight=ones, lam=Tensor(0.5))
    plain = gsc.SoftMarginProblem(np.c_[OTHER], Y, Y, budget=1, lam=0.5)
    assert problem.objective([1], -1) == plain.objective([1], -1)
    with pytest.raises(gsc.InvalidInput, match="requires grad"):
        gsc.SoftMarginProblem([Tensor([each]) for each in OTHER], Y, Y)
