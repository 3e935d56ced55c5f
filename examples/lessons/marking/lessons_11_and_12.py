"""The exercises on scorecards and on performative users."""

import numpy as np

import gsc_cvx as gsc
from gsc_cvx import catalogue
from marking.answers import call, clouds, compare, numbers, require


def mark_11a(best_points):
    edges, points = np.array([2.0, 4.5, 6.0, 9.0]), np.array([11.0, 3.0, 27.0, 8.0, 40.0])
    for x, down, up, best, hint in (
        (3.0, 0.5, 3.5, 27, "the best bin may lie between the two ends."),
        (2.5, 0.75, 1.5, 11, "the user can move down too."),
        (7.5, 0.25, 1.5, 40, "a value on an edge belongs to the bin above it."),
        (7.0, 0.5, 1.25, 8, "only the bins from x − down to x + up are within reach."),
    ):
        compare(call(best_points, x, down, up, edges, points), best, {}, hint)
    return "Under a monotone shape, one end is always the best."


def mark_11b(room):
    wines = catalogue.read_table("wine_red")
    wines = wines[wines.index % 3 > 0]
    is_good, cost = wines.pop("quality") >= 6, gsc.BoxCost(up={"sulphates": numbers(room)})
    problem = gsc.ScorecardProblem(wines, is_good, True, budget=1, cost=cost, bins=6)
    table = problem.scorecard(gsc.solve(problem)).to_frame()
    spread = table.points[table.column == "sulphates"].max()
    require(spread < 1, f"sulphates are still worth up to {spread:.1f} points.")
    return "A column in which everyone can reach the top tells nobody apart."


def mark_12a(margins):
    X, y = clouds()
    z, w, b = np.tile([1, 1, -1, 1], 10), np.array([0.5, 1.2]), -0.7
    epsilon, norm = 0.6, 1.3
    unmoved, gain = y * (X @ w + b), y * z * epsilon * norm**2
    slips = {
        "everyone moves.": unmoved,
        "the move grows with w, so it adds ε‖w‖² to the score, not ε‖w‖.": unmoved + gain / norm,
        "the move is εzw: the 2 in the cost cancels in its gradient.": unmoved + gain / 2,
        "a move helps the margin only where z = y.": unmoved + y * gain,
    }
    given = call(margins, X, y, z, w, b, epsilon)
    compare(given, unmoved + gain, slips, "that is not y times the score at x + εzw.")
    return "That is lesson 2's margin, with ‖w‖² in the place of ‖w‖."


def mark_12b(penalty):
    wine = catalogue.load("wine_red-budget2-noise0").problem
    settings = {"budget": 2, "cost": gsc.QuadraticCost(), "loss": "logistic", "penalty": penalty}
    course = gsc.retrain(gsc.SoftMarginProblem(wine.X, wine.y, 1, **settings), rounds=6)
    require(course.outcome == "settled" and course.excess < 1e-4, course.message)
    return course.message
