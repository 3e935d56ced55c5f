"""Moved to `costs.norm`."""

from gsc_cvx.problem.costs.norm import Geometry, NormCost, by_position, fit_norm

fit_cost = fit_norm
__all__ = ["Geometry", "NormCost", "by_position", "fit_cost"]
