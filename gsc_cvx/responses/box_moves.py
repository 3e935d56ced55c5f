"""Moved to `problem.costs.box_moves`."""

from gsc_cvx.problem.costs.box_moves import BoxMoves

__all__ = ["BoxMoves"]
