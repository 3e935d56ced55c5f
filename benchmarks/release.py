"""Solves and checks, timed in turns with those of another version of gsc-cvx.

python -m benchmarks.release PYTHON [--only WORD ...]

PYTHON is an interpreter that has the other version. Each side runs in a process of its own, and
they alternate, so that both meet the same drift in the machine's speed. This file uses only the
public interface, so that it runs on both sides.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx import catalogue

Work = Callable[[], Any]

_TURN_SECONDS = 0.2
_PAUSE_SECONDS = 0.15  # BLAS's idle threads keep their cores busy for a while


def _normal(*shape: int) -> Any:
    return np.random.default_rng(0).normal(size=shape)


def _sparse(rows: int, columns: int, density: float) -> Any:
    random = np.random.default_rng(0)
    return sp.random_array((rows, columns), density=density, format="csr", random_state=random)


def _classification(X: Any, **options: Any) -> Work:
    """A noisy linear label, and 30% adversaries among aligned users."""
    random = np.random.default_rng(1)
    scores = X @ random.normal(size=X.shape[1])
    y = np.where(scores + 0.3 * scores.std() * random.normal(size=len(scores)) > 0, 1.0, -1.0)
    z = np.where(np.arange(len(y)) % 10 < 3, -y, y)
    return partial(gsc.SoftMarginProblem, X, y, **{"z": z, "budget": 0.5} | options)


def _regression(X: Any, **options: Any) -> Work:
    random = np.random.default_rng(1)
    y = X @ random.normal(size=X.shape[1]) + random.normal(size=X.shape[0])
    return partial(gsc.StackelbergProblem, X, y, np.maximum(y, np.median(y)), **options)


def _sphere() -> Work:
    X = _normal(2000, 801)
    return partial(gsc.SphereProblem, X[:, 1:].copy(), X[:, 1] / 2 + X[:, 0] / 10)


def _real(name: str, **options: Any) -> Work:
    given = catalogue.load(name).problem
    if isinstance(given, gsc.HardMarginProblem):
        return partial(gsc.HardMarginProblem, given.X, given.y, given.z, budget=given.budget)
    options = {"lam": given.lam, "budget": given.budget} | options
    return partial(gsc.SoftMarginProblem, given.X, given.y, given.z, **options)


def _loose(**options: Any) -> list[Work]:
    names = catalogue.names("soft", real=True)
    return [_real(n, **options) for n in names if catalogue.load(n).relaxation_exact is False]


_LAMS = partial(gsc.solve_lam_path, lams=np.geomspace(0.1, 0.001, 20))
_BUDGETS = partial(gsc.solve_budget_path, budgets=np.linspace(0.1, 1, 20))
_GAMMAS = partial(gsc.solve_gamma_path, gammas=np.geomspace(1e-3, 1e3, 100))
_PRICES, _LASSO = gsc.Prices([0.1, 1, np.inf]), gsc.Penalty(lasso=0.01)

# For each case, a call that gives the makers of its problems, and the call that solves one.
CASES: dict[str, tuple[Callable[[], list[Work]], Callable[[Any], Any]]] = {
    "convex 10,000": (lambda: [_classification(_normal(10_000, 50))], gsc.solve),
    "convex 200,000": (lambda: [_classification(_normal(200_000, 50))], gsc.solve),
    "logistic 200,000": (
        lambda: [_classification(_normal(200_000, 50), loss="logistic")],
        gsc.solve,
    ),
    "lasso 10,000": (
        lambda: [_classification(_normal(10_000, 50), loss="logistic", penalty=_LASSO)],
        gsc.solve,
    ),
    "sparse SVM": (
        lambda: [_classification(_sparse(20_000, 20_000, 2e-3), z=1, budget=0.1, lam=1e-4)],
        gsc.solve,
    ),
    "lam path 10,000": (lambda: [_classification(_normal(10_000, 50))], _LAMS),
    "lam path 200,000": (lambda: [_classification(_normal(200_000, 50))], _LAMS),
    "budget path 10,000": (lambda: [_classification(_normal(10_000, 50))], _BUDGETS),
    "budget path 200,000": (lambda: [_classification(_normal(200_000, 50))], _BUDGETS),
    "search, smallest": (lambda: [_real("banknote-budget2-noise0")], gsc.solve),
    "search, hard": (lambda: [_real(n) for n in catalogue.names("hard", real=True)], gsc.solve),
    "search, 12 loose": (_loose, gsc.solve),
    "search, p = 1": (lambda: _loose(cost=gsc.NormCost(1)), gsc.solve),
    "search, p = inf": (lambda: _loose(cost=gsc.NormCost(math.inf)), gsc.solve),
    "search, logistic": (lambda: [_real("wine_red-budget2-noise0", loss="logistic")], gsc.solve),
    "regression, small": (lambda: [_regression(_normal(1600, 11))], gsc.solve),
    "regression, small mixture": (
        lambda: [_regression(_normal(1600, 11), gamma=_PRICES)],
        gsc.solve,
    ),
    "regression, tall": (lambda: [_regression(_normal(60_000, 100))], gsc.solve),
    "regression, tall mixture": (
        lambda: [_regression(_normal(60_000, 100), gamma=_PRICES, ridge=1)],
        gsc.solve,
    ),
    "regression, sphere": (lambda: [_sphere()], gsc.solve),
    "regression, sparse wide": (lambda: [_regression(_sparse(15_000, 30_000, 1e-4))], gsc.solve),
    "regression, sparse tall": (lambda: [_regression(_sparse(200_000, 1000, 3e-3))], gsc.solve),
    "regression path": (lambda: [_regression(_normal(2000, 300))], _GAMMAS),
}


@cache
def works_of(name: str) -> dict[str, Work]:
    """Making and solving a case's problems, and for a single solve also checking its proof."""
    prepare, solve = CASES[name]
    makers = prepare()
    works: dict[str, Work] = {"solve": lambda: [solve(make()) for make in makers]}
    results = works["solve"]()  # which also loads the kernels
    if solve is gsc.solve:
        proofs = [(make(), each.certificate) for make, each in zip(makers, results, strict=True)]
        works["check"] = lambda: [gsc.verify(*proof) for proof in proofs]
    return works


def _serve() -> None:
    """For each line of input, print the median seconds of that work, or NaN if there is none."""
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        kind, name = line.strip().split(" ", 1)
        work, times = works_of(name).get(kind), []
        while work and sum(times) < _TURN_SECONDS:
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
        time.sleep(_PAUSE_SECONDS)
        print(np.median(times or math.nan), flush=True)


def _ask(side: subprocess.Popen[str], kind: str, name: str) -> float:
    print(kind, name, file=side.stdin, flush=True)
    return float(side.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", help="without it, this process is one of the sides")
    parser.add_argument("--only", nargs="+", default=[""], help="the cases with one of these words")
    parser.add_argument("--kinds", nargs="+", default=["solve", "check"])
    parser.add_argument("--turns", type=int, default=5, help="of which the median ratio counts")
    options = parser.parse_args()
    if options.python is None:
        return _serve()
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    # Neither side may import the package from the working folder.
    start = partial(subprocess.Popen, cwd=tempfile.gettempdir(), **pipes)
    with start([sys.executable, __file__]) as ours, start([options.python, __file__]) as theirs:
        for name in (name for name in CASES if any(word in name for word in options.only)):
            line = f"{name:28}"
            for kind in options.kinds:
                turns = [
                    (_ask(ours, kind, name), _ask(theirs, kind, name)) for _ in range(options.turns)
                ]
                own, other = np.array(turns).T
                if not np.isnan(own).any():
                    line += f"{kind:>8}{1000 * np.median(own):9.1f} ms{np.median(own / other):6.2f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
