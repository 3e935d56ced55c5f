"""What the experiments share: options, training and output."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import gsc_cvx as gsc
from gsc_cvx import responses
from gsc_cvx.gradient import Training, train

LAMBDAS = (0.01, 0.1, 1.0)
FOLDS = 3

Users = tuple[NDArray, NDArray, NDArray]  # X, y and z
Model = gsc.Result | Training
Learner = Callable[[gsc.SoftMarginProblem], Model]


def parser(description: str | None, figure: str, seeds: int) -> argparse.ArgumentParser:
    """The options that every experiment takes."""
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--quick", action="store_true", help="run a small part, in seconds")
    options.add_argument("--seeds", type=int, default=seeds, help="repeats (default: %(default)s)")
    options.add_argument("--out", type=Path, default=Path("out", figure), help="the figure's file")
    return options


def adam(method: str, seed: int, batch_size: int = 16) -> Learner:
    """The paper's training, on one of its three losses."""
    return lambda problem: train(problem, method, seed=seed, batch_size=batch_size)


def exact(problem: gsc.SoftMarginProblem) -> gsc.Result:
    """The proven optimum."""
    return gsc.solve(problem, threads=1)


def accuracy(model: Model, users: Users, budget: float = 2.0) -> float:
    """The accuracy on users who respond, or with a budget of 0, on users who do not."""
    X, y, z = users
    return responses.respond(X, model.coef, model.intercept, z, budget=budget).accuracy(y)


def fit(learner: Learner, users: Users, budget: float = 2.0) -> Model:
    """Choose λ by cross-validation, then train on all the users."""
    fold_of = np.arange(len(users[0])) % FOLDS

    def part(rows: NDArray) -> Users:
        X, y, z = users
        return X[rows], y[rows], z[rows]

    def score(lam: float, fold: int) -> float:
        model = learner(gsc.SoftMarginProblem(*part(fold_of != fold), lam=lam, budget=budget))
        return accuracy(model, part(fold_of == fold), budget)

    best = max(LAMBDAS, key=lambda lam: sum(score(lam, fold) for fold in range(FOLDS)))
    return learner(gsc.SoftMarginProblem(*users, lam=best, budget=budget))


def print_row(name: str, cells: Iterable[float | None], form: str = ".3f") -> None:
    """One row of a table; `None` is a figure that was not published."""
    texts = ("-" if cell is None else format(cell, form) for cell in cells)
    print(f"{name:<46}" + "".join(f"{text:>8}" for text in texts), flush=True)


def draw_mean(axes: Axes, x: Sequence[float], runs: NDArray, **style: str | float) -> None:
    """The mean over seeds, which are the last axis, with a band of one standard error."""
    mean, error = runs.mean(axis=-1), runs.std(axis=-1) / np.sqrt(runs.shape[-1])
    (line,) = axes.plot(x, mean, marker=".", **style)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.15, lw=0)


def save(figure: Figure, path: Path) -> None:
    """Write the figure, and say where."""
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
    print(f"\nThe figure is {path}.")
