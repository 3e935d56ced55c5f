"""The marker on wrong answers, and on right ones in other forms than the solutions'."""

import importlib
import re

import numpy as np
import pandas as pd
import pytest
from numpy.linalg import norm

import gsc_cvx as gsc


def hinge(margins):
    return np.maximum(1 - margins, 0)


def mark(capsys, exercise, answer):
    importlib.import_module("marking").check(exercise, answer)
    return capsys.readouterr().out


def report_in_place(x, z, w, b, gamma):
    x += (z - w @ x - b) / (w @ w + gamma) * w
    return list(x)


def solved(X, y, z, lam, budget):
    return gsc.solve(gsc.SoftMarginProblem(X, y, z, lam=lam, budget=budget))


def best_corner(x, w, b, room, low, high):
    ends = np.maximum(x - room, low), np.minimum(x + room, high)
    return [sum(max(weight * a, weight * c) for weight, a, c in zip(w, *ends, strict=True)) + b]


@pytest.mark.parametrize(
    ("exercise", "answer", "fault"),
    [
        ("1a", 2, "s-margin of 1 is still left"),
        ("1a", 4, "a smaller budget"),
        ("1a", "three", "one number"),
        ("1b", ([1, 0], 0), r"2, and 3 is possible. The user at \[3, "),
        ("2a", lambda X, y, z, w, b, budget: np.maximum(1 - y * (X @ w + b), 0), "standard hinge"),
        ("2a", lambda X, y, z, w, b, budget: hinge(y * (X @ w + b + z * budget)), "not by ρ"),
        ("2a", lambda X, y, z, w, b, _: hinge(y * (X @ w + b + z * norm(w))), "budget is missing"),
        ("2a", lambda X, y, z, w, b, _: hinge(y * (X @ w + b + z)), "that is not max"),
        ("2a", lambda X, y, z, w, _, rho: hinge(y * (X @ w + z * rho * norm(w))), "intercept"),
        ("2b", lambda *_: ([1, 0], 0), "adversarial users: The model is suboptimal"),
        ("3a", ([0, 9, 10], [1, -1, -1]), "no threshold"),
        ("3b", lambda low, high: np.sum((high - low) ** 2), "half of the side"),
        ("4a", [0, 0.1, 0.2], "intercept does not cancel"),
        ("4a", [0, 0.05, 0.05], "proves only 0.075"),
        ("4b", [1, 2, 1], "1/3"),
        ("4b", [0.02, 0.03, 0.01], "proves only 0.024"),
        ("5a", ([1], 0), "own valley"),
        ("5b", {"epochs": 20}, "still bounces"),
        ("6a", lambda x, *_: x, "does move"),
        ("6a", lambda x, z, w, _, gamma: x + (z - w @ x) / (w @ w + gamma) * w, "intercept"),
        ("6a", lambda x, z, w, b, _: x + (z - w @ x - b) / (w @ w + 1) * w, "not zero"),
        ("6b", lambda X, y, *_: y @ y, "no lower bound"),
        ("6b", lambda *_: 0, "the checker proves"),
        ("7a", lambda w, s, _, budget: budget * np.linalg.norm(w / s), "immutable"),
        ("7a", lambda w, s, movable, _: norm((w / s)[movable]), "budget of 1"),
        ("7a", lambda w, s, movable, budget: budget * (w / s)[movable].sum(), "that is not"),
        ("7b", lambda w, s, _: w / s**2 / norm(w / s), "gains 5"),
        ("7b", lambda w, _, gain: gain * w / (w @ w), "costs"),
        ("8a", lambda bounds, incumbent, _: bounds < incumbent, "pruned too"),
        ("9a", lambda _: ([-1, 0], 0), "suboptimal"),
        ("9b", lambda _: [1, 0], "is possible"),
        ("10a", lambda *_: None, "returns nothing"),
        (
            "10a",
            lambda x, w, b, _, low, high: np.clip(x + np.sign(w), low, high) @ w + b,
            "not by 1",
        ),
        ("10a", lambda _, w, b, __, low, high: np.where(w > 0, high, low) @ w + b, "further"),
        ("10a", lambda x, w, b, room, *_: (x + room * np.sign(w)) @ w + b, "limits"),
        ("10b", 0.25, "balanced accuracy is"),
        ("11a", lambda x, _, up, edges, points: points[np.digitize(x + up, edges)], "between"),
        ("11a", lambda *arguments: max(arguments[-1][:3]), "down too"),
        ("11b", 0.1, "still worth"),
        ("12a", lambda X, y, z, w, b, eps: y * (X @ w + b + eps * z * norm(w)), "not ε‖w‖"),
        ("12a", lambda X, y, z, w, b, _: y * (X @ w + b + z * (w @ w)), "that is not"),
        ("12b", gsc.Penalty(intercept_ridge=0.01), "above"),
    ],
)
def test_a_wrong_answer_is_told_why(capsys, exercise, answer, fault):
    assert re.match(f"{exercise}. Not yet: .*{fault}", mark(capsys, exercise, answer))


@pytest.mark.parametrize(
    ("exercise", "answer"),
    [
        ("1a", np.array([3.0])),
        ("1b", [[1, 0], 1]),
        ("1b", (np.array([[0.5], [0]]), [0.5])),
        ("2a", lambda X, y, z, w, b, rho: pd.Series(hinge(y * (X @ w + b + z * rho * norm(w))))),
        ("2b", solved),
        ("3a", np.array([[-1, 0, 1], [-1, 1, -1]])),
        ("3b", lambda low, high: norm(high - low) ** 2 / 4),
        ("4a", (0, 0.1, 0.1)),
        ("4b", [0.0167, 0.025, 0.0083]),
        ("4b", np.array([[0.0167], [0.025], [0.0084]])),
        ("5a", [-1, 0]),
        ("6a", report_in_place),
        ("7a", lambda w, s, movable, budget: budget * np.sqrt(sum((movable * w / s) ** 2))),
        ("7b", lambda w, s, gain: tuple(gain * w / s**2 / norm(w / s) ** 2)),
        ("8a", lambda bounds, best, tol: [(best - bound) / best > tol for bound in bounds]),
        ("10a", best_corner),
        ("10b", gsc.Budgets(np.linspace(0, 1, 5))),
        (
            "11a",
            lambda x, d, u, edges, pts: pts[np.digitize(np.linspace(x - d, x + u), edges)].max(),
        ),
        ("11b", 10),
        ("12a", lambda X, y, z, w, b, eps: list(y * ((X + eps * np.outer(z, w)) @ w + b))),
        ("12b", gsc.Penalty(ridge=0.1)),
    ],
)
def test_a_right_answer_passes_in_any_form(capsys, exercise, answer):
    assert mark(capsys, exercise, answer).startswith(f"{exercise}. Right.")
