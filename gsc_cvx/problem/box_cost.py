"""Moved to `costs.box`."""

from gsc_cvx.problem.costs.box import Box, BoxCost

__all__ = ["Box", "BoxCost"]
