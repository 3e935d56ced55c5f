"""`conic.solve_globally` beside `dccp`. Run as `python -m benchmarks.changed_forms`."""

import argparse
import logging
import time
from collections.abc import Iterator

import cvxpy as cp
import numpy as np
from dccp import dccp

import gsc_cvx as gsc
from gsc_cvx import catalogue, conic

Instance = tuple[str, cp.Problem, cp.Expression, cp.Expression]


def changed_form(name: str, columns: int, rows: int) -> Instance:
    """A loose S-SVM in which the first weight may not be negative, nor the intercept large."""
    whole = catalogue.load(name).problem
    some = slice(None, None, -(-len(whole.y) // rows))
    X, y = whole.X[some, :columns], whole.y[some]
    form = conic.soft_margin_form(gsc.SoftMarginProblem(X, y, y))
    rules = [form.coef[0] >= 0, cp.abs(form.intercept) <= 0.5]
    program = cp.Problem(form.program.objective, form.program.constraints + rules)
    return f"{name.split('-')[0]}, {len(y)} × {columns}", program, form.coef, form.reach


def robust_direction(size: int) -> Instance:
    """The unit vector of least absolute deviation, with one entry above another."""
    generator, x = np.random.default_rng(size), cp.Variable(size)
    A = generator.normal(size=(10 * size, size))
    program = cp.Problem(cp.Minimize(cp.norm1(A @ x)), [x[0] >= x[1]])
    return f"min ‖Ax‖₁, {10 * size} × {size}", program, x, cp.Constant(1.0)


def instances() -> Iterator[Instance]:
    yield changed_form("banknote-budget2-noise0", 4, 300)
    yield changed_form("heart-budget2-noise0", 4, 300)
    yield changed_form("wine_red-budget2-noise0", 5, 300)
    yield robust_direction(3)
    yield robust_direction(5)


def local_value(program: cp.Problem, w: cp.Expression, t: cp.Expression, seed: int) -> float:
    """dccp's objective from one random start, or infinity if it ends off the sphere."""
    for variable in program.variables():
        variable.value = None
    whole = cp.Problem(program.objective, [*program.constraints, cp.norm(w) == t])
    dccp(whole, seed=seed, solver="CLARABEL")
    is_feasible = w.value is not None and abs(np.linalg.norm(w.value) - t.value) <= 1e-3 * t.value
    return program.objective.value if is_feasible else np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=5, help="runs of dccp")
    starts = parser.parse_args().starts
    logging.disable(logging.WARNING)
    for name, *arguments in instances():
        found = conic.solve_globally(*arguments)
        began = time.perf_counter()
        ratios = np.array([local_value(*arguments, seed) for seed in range(starts)])
        seconds, ratios = (time.perf_counter() - began) / starts, ratios / found.objective
        print(
            f"{name}: {found.status} in {found.seconds:.2f} s and {found.nodes} nodes. "
            f"dccp: {seconds:.2f} s a start, {np.sum(ratios < 1.001)} of {starts} within 0.1%, "
            f"from {ratios.min():.4f} to {ratios.max():.4f} times ours",
            flush=True,
        )


if __name__ == "__main__":
    main()
