"""A strategic lasso, with its proof, beside LIBLINEAR and skglm on the plain one.

Run `python -m benchmarks.lasso [--data FOLDER]`. Each peer gets the loosest tolerance, in steps of
ten, that brings it within 1e-7 of its own optimum, and its data in the layout that it prefers.
The solvers take turns, and each figure is the median over the turns.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from skglm import SparseLogisticRegression
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import gsc_cvx as gsc
from benchmarks.svm_convex import mixed_users
from benchmarks.timing import in_turns

_MATCHING = 1e-7
_LASSO = 0.01


def instances(rows: list[int], folder: Path | None) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Names, and functions that make a problem from further options."""
    for count in rows:
        yield f"{count:,} × 50", mixed_users(count, 0.5)
    if folder is None:
        return
    for name, label in (("spambase", -1), ("credit_processed", 0)):
        table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
        X, y = np.delete(table, label, axis=1), np.where(table[:, label] > 0, 1.0, -1.0)
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        yield name, partial(gsc.SoftMarginProblem, X, y, 1, budget=0.5)


def state_and_solve(state: Callable[[], Any]) -> gsc.Result:
    return gsc.solve(state())


def peers(loss: str, rows: int) -> dict[str, Callable[..., Any]]:
    """skglm has no squared hinge."""
    C = 1 / (_LASSO * rows)
    if loss == "squared_hinge":
        return {"LIBLINEAR": partial(LinearSVC, C=C, penalty="l1", dual=False, random_state=0)}
    return {
        "LIBLINEAR": partial(
            LogisticRegression, C=C, l1_ratio=1.0, solver="liblinear", random_state=0
        ),
        "skglm": partial(SparseLogisticRegression, alpha=_LASSO),
    }


def matching_fit(name: str, peer: Callable[..., Any], problem: Any) -> Callable[[], Any]:
    X, y = np.asfortranarray(problem.X) if name == "skglm" else problem.X, problem.y
    # LIBLINEAR penalises its intercept.
    penalty = gsc.Penalty(lasso=_LASSO, intercept_lasso=_LASSO * (name == "LIBLINEAR"))
    plain = gsc.SoftMarginProblem(X, y, 1, budget=0, lam=0, loss=problem.loss, penalty=penalty)
    optimum = gsc.solve(plain).objective
    for exponent in range(2, 10):
        model = peer(tol=10.0**-exponent).fit(X, y)
        value = plain.objective(np.ravel(model.coef_), np.ravel(model.intercept_)[0])
        if value <= optimum * (1 + _MATCHING):
            break
    return partial(model.fit, X, y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with spambase and credit_processed")
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 200_000])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name, make in instances(options.rows, options.data):
        for loss in ("logistic", "squared_hinge"):
            state = partial(make, loss=loss, lam=0, penalty=gsc.Penalty(lasso=_LASSO))
            problem = state()
            result, rows = gsc.solve(problem), len(problem.y)
            solvers = peers(loss, rows)
            fits = [matching_fit(solver, peer, problem) for solver, peer in solvers.items()]
            works = [partial(state_and_solve, state), *fits]
            ours, *others = in_turns(*works, turns=15 if rows < 1e5 else 3)
            line = f"{name}, {loss}: {np.median(ours):.3f} s, {result.status}, gap {result.gap:.0e}"
            for solver, theirs in zip(solvers, others, strict=True):
                line += f"; {np.median(ours / theirs):.2f} × {solver} ({np.median(theirs):.3f} s)"
            print(line, flush=True)


if __name__ == "__main__":
    main()
