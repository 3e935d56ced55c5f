"""Former names."""

from gsc_cvx.problem.cost import Geometry

best_moves = Geometry.best_moves


class Scene:
    """What released pickles of a response hold."""
