"""Moved to `problem.costs.moves`."""

from typing import Any

from gsc_cvx.problem.costs.moves import Moves, NormMoves

__all__ = ["Moves", "NormMoves", "moves_of"]


def moves_of(scene: Any, z: Any) -> Moves:
    """The moves of users who want the signs z."""
    return scene.moves(z)
