"""The parts of the SVM benchmark with other losses and penalties."""

import warnings
from collections.abc import Callable
from functools import partial

from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import gsc_cvx as gsc
from benchmarks import svm_peers
from benchmarks.svm_bench import Bench
from benchmarks.svm_convex import mixed_users
from gsc_cvx import catalogue

_MATCHING = 1e-7  # how near its own optimum a peer must come, relatively
_WEIGHT = 0.01  # of the ridge or the lasso
_LOSSES = ("logistic", "squared_hinge")


def beside_scikit_learn(bench: Bench) -> None:
    """Our strategic model, with its proof, beside each solver of the plain model."""
    for rows in (300,) if bench.quick else (10_000, 200_000):
        make = mixed_users(rows, 0.5)
        for loss in _LOSSES:
            for penalty in ("ridge", "lasso"):
                terms = gsc.Penalty(**{penalty: _WEIGHT})
                ours = partial(make, loss=loss, lam=0, penalty=terms)
                seconds, result = bench.time(lambda ours=ours: gsc.solve(ours()), repeats=7)
                name = {"instance": f"{rows:,} × 50, {loss}, {penalty}"}
                row = {"solver": "gsc-cvx", "seconds": seconds, "status": str(result.status)}
                bench.add(name | row | {"above bound": result.gap})
                plain = make(budget=0)
                for solver, peer in _peers(loss, penalty, rows).items():
                    row = _time_to_match(bench, peer, plain)
                    bench.add(
                        name | {"solver": solver, "ours / theirs": seconds / row["seconds"]} | row
                    )


def beside_cvxpy(bench: Bench) -> None:
    """The same strategic models through cvxpy."""
    for loss in _LOSSES:
        make = partial(mixed_users(300 if bench.quick else 10_000, 0.5), loss=loss)
        seconds = bench.time(lambda make=make: gsc.solve(make()), repeats=7)[0]
        run = svm_peers.through_cvxpy(make(), solver="clarabel", time_limit=bench.time_limit)
        row = {"loss": loss, "ours": seconds, "Clarabel": run.seconds}
        bench.add(row | {"times ours": run.seconds / seconds})


def loose_instances(bench: Bench) -> None:
    """The instances on which the hinge needs a search, under each smooth loss."""
    instances = map(catalogue.load, catalogue.names("soft", real=True))
    loose = [instance for instance in instances if instance.relaxation_exact is False]
    for instance in loose[: 1 if bench.quick else None]:
        given = instance.problem
        for loss in _LOSSES:
            problem = gsc.SoftMarginProblem(
                given.X, given.y, given.z, lam=given.lam, budget=given.budget, loss=loss
            )
            result = gsc.solve(problem, time_limit=bench.time_limit)
            row = {"instance": instance.name, "loss": loss, "status": str(result.status)}
            bench.add(row | {"nodes": result.details["nodes"], "seconds": result.seconds})


def _peers(loss: str, penalty: str, rows: int) -> dict[str, Callable[..., object]]:
    is_lasso = penalty == "lasso"
    C = 1 / ((1 if is_lasso else 2) * _WEIGHT * rows)
    if loss == "squared_hinge":
        return {
            "liblinear": partial(LinearSVC, C=C, penalty="l1" if is_lasso else "l2", dual=False)
        }
    solvers = ["liblinear"] + ["lbfgs", "newton-cholesky", "newton-cg"] * (not is_lasso)
    model = partial(LogisticRegression, C=C, l1_ratio=float(is_lasso), max_iter=1000)
    return {solver: partial(model, solver=solver) for solver in solvers}


def _time_to_match(bench: Bench, peer: Callable[..., object], data: gsc.SoftMarginProblem) -> dict:
    """The time at the loosest tolerance, in steps of ten, that brings a peer near its optimum."""
    problem, best = None, None
    with warnings.catch_warnings(action="ignore"):
        for exponent in range(2, 10):
            model = peer(tol=10.0**-exponent).fit(data.X, data.y)
            problem = problem or gsc.problem_like(model, data.X, data.y, 1, budget=0)
            best = best or gsc.solve(problem)
            if (excess := problem.objective(model) / best.objective - 1) <= _MATCHING:
                break
        seconds = bench.time(
            partial(model.fit, data.X, data.y), repeats=5 if len(data.y) < 1e5 else 2
        )[0]
    return {"seconds": seconds, "above optimum": excess}
