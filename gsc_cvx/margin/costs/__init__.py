"""How each cost is searched. Outside this folder and the compiled kernel, no solver asks."""

import math
from functools import singledispatch

from gsc_cvx.errors import InvalidInput
from gsc_cvx.margin.costs.ball import Ball
from gsc_cvx.margin.costs.base import SearchCost
from gsc_cvx.margin.costs.faces import Faces
from gsc_cvx.margin.costs.signs import Signs
from gsc_cvx.problem import Box, FittedCost, Geometry


@singledispatch
def search_cost(cost: FittedCost) -> SearchCost:
    """The search's view of a fitted cost. A new kind of cost registers its own."""
    name = type(cost).__name__
    raise InvalidInput(f"no search is registered for the cost {name}; see docs/internals.md")


def has_cone(cost: FittedCost) -> bool:
    """Whether a cost is searched from here, with the Euclidean cone for its relaxation."""
    is_registered = search_cost.dispatch(type(cost)) is not search_cost.dispatch(object)
    return is_registered and search_cost(cost).has_cone


@search_cost.register
def _of_a_norm(cost: Geometry) -> SearchCost:
    movable = len(cost.movable)
    return Faces(movable) if cost.q == math.inf else Ball(movable, cost.q)


@search_cost.register
def _of_a_box(cost: Box) -> SearchCost:
    return Signs(len(cost.movable))
