"""A cost that is defined outside the package: moves are measured in the 1.5-norm, so t = ‖w‖₃."""

import cvxpy as cp
import numpy as np

from gsc_cvx.margin.costs import SearchCost, search_cost
from gsc_cvx.margin.regions import CUT, box_regions, whole_regions
from gsc_cvx.problem import Cost, FittedCost
from gsc_cvx.problem.costs.base import Relaxation
from gsc_cvx.problem.costs.norm import NormMoves
from gsc_cvx.search.nodes import NO_SPLIT


def cubic_norm(w):
    return np.linalg.norm(w, 3, axis=-1, keepdims=True)


def cubic_gradient(w):
    return w * np.abs(w) / (cubic_norm(w) ** 2 + 1e-300)


class CubicCost(Cost):
    """As users state it."""

    def fit(self, columns, names):
        return FittedCubic(np.arange(columns), np.arange(0))


class FittedCubic(FittedCost):
    """What it means for margins, moves, gradients and cvxpy."""

    q = 3.0

    def phi(self, coef):
        return cubic_norm(coef)

    def phi_gradient(self, coef, factors):
        return factors[0] * cubic_gradient(coef)

    def relaxation(self, v, unit):
        t = cp.Variable(nonneg=True)
        return Relaxation(t / unit, cp.hstack([t / unit]), cp.square(t), [cp.norm(v, 3) <= t])

    def best_moves(self, coefs):
        return cubic_gradient(coefs)

    def moves(self, scene, z):
        return NormMoves(scene, z)

    def describe(self, names, centre=None, unit=None):
        return [("Cost", "a move's length in the 1.5-norm")]


class CubicSearch(SearchCost):
    """How it is searched. On a box of u = w/t, the chords of |uⱼ|³ sum to 1 or more."""

    def phi(self, weights):
        return cubic_norm(weights)

    def regions(self, lower, upper):
        slopes, heights = chords(lower, upper)
        regions = box_regions(lower, upper)
        regions[:, CUT, :-1], regions[:, CUT, -1] = slopes, 1 - heights.sum(axis=1)
        nearest, farthest = np.clip(0, lower, upper), np.maximum(-lower, upper)
        return regions, (cubic_norm(nearest) > 1)[:, 0] | (cubic_norm(farthest) < 1)[:, 0]

    def tangents(self, weights):
        regions = whole_regions(*weights.shape)
        regions[:, CUT, :-1], regions[:, CUT, -1] = cubic_gradient(weights), 1
        return regions

    def splits(self, lower, upper, weights, t, is_optimal):
        u, widths = weights / np.maximum(t, 1e-300), upper - lower
        axes = widths.argmax(axis=1)
        values = (lower + upper)[np.arange(len(u)), axes] / 2
        distances = 1 - cubic_norm(u)[:, 0]
        return np.where(widths.max(axis=1) > 1e-6, axes, NO_SPLIT), values, distances


def chords(lower, upper):
    """Their slopes, and their heights at 0."""
    slopes = (np.abs(upper) ** 3 - np.abs(lower) ** 3) / (upper - lower)
    return slopes, np.abs(lower) ** 3 - slopes * lower


@search_cost.register
def _(cost: FittedCubic):
    return CubicSearch(len(cost.movable))
