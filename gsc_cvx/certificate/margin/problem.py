"""A statement turned into rows and a cost: all that the rest of the checker reads."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..errors import require
from ..rounding import EPS, Array
from .costs import BoxCost, Cost, NormCost, QuadraticCost
from .features import Features, centre_of, extremes
from .losses import LOSSES, Loss
from .matrices import LinearUsers, UserMatrix
from .rows import Rows, Term, constraint_terms, penalty_terms, scenarios, user_weights
from .scorecard import OptionsCost
from .statement import LinearStatement, ScorecardStatement

_MOST_ROWS = 2**26  # of a mixture, whose users come once for each budget
_TRANSFER = 0.97  # of the most that could be transferred, which would leave some row no weight


@dataclass(frozen=True)
class RidgeTransfer:
    """A part of a ridge that has rows, counted as a part of λ instead."""

    lam: float  # what λ gains
    prices: Array  # D loses these times the squares of the ridge rows' aggregate


@dataclass(frozen=True)
class Problem:
    """Minimise lam·size² + lasso·‖w‖₁ + Σ Cᵢψ(hᵢ − mᵢ), or maximise the users' least mᵢ/size."""

    matrix: UserMatrix
    users: Rows
    cost: Cost
    centre: Array  # of the features
    lam: float
    mixed: int  # how many budgets a certificate mixes: those of the rule "worst", and otherwise 1
    has_intercept: bool = True
    terms: list[Term] = field(default_factory=list)
    lasso: float = 0.0  # a scorecard's, which has no rows
    growth: tuple[float, float] = (0.0, 0.0)  # the terms add at least this times (size, size²)
    radius: Array | None = None  # of a hard problem: how far each feature is from the centre
    transfer: RidgeTransfer | None = None

    @cached_property
    def groups(self) -> list[Rows]:
        """The users' rows and then each term's, all about the centre."""
        return [self.users, *(term.rows(self.centre) for term in self.terms)]

    @property
    def is_hard(self) -> bool:
        """Whether the least margin is to be maximised."""
        return self.radius is not None


def problem_of(statement: LinearStatement | ScorecardStatement) -> Problem:
    """Build the rows and the cost from the data as it was stated."""
    shares, budgets = scenarios(statement)
    require(
        len(shares) == 1 or budgets.size <= _MOST_ROWS,
        f"rows times budgets exceed the limit of {_MOST_ROWS:,}",
    )
    mixed = len(shares) if statement.budgets.rule == "worst" else 1
    loss = LOSSES[statement.loss] if isinstance(statement.loss, str) else statement.loss
    weights = user_weights(statement, shares)
    if isinstance(statement, LinearStatement):
        return _linear(statement, budgets, weights, loss, mixed)
    cost = OptionsCost(statement)
    matrix, lam = cost.users(budgets, loss.level), statement.lam + statement.ridge
    users, centre = Rows(matrix, weights, loss), np.zeros(cost.features)
    return Problem(matrix, users, cost, centre, lam, mixed, lasso=statement.lasso)


def _linear(
    statement: LinearStatement, budgets: Array, weights: Array, loss: Loss, mixed: int
) -> Problem:
    X, counted, has_intercept = statement.X, statement.sample_weight, statement.has_intercept
    features, cost = X.shape[1], _linear_cost(statement)
    low, high = extremes(X, None if counted is None else counted > 0)
    centre = centre_of(low, high) if has_intercept else np.zeros(features)
    shifts = cost.shifts(X, statement.y, statement.z, budgets)
    matrix = LinearUsers(Features(X, centre), statement.y, shifts, loss.level)

    lam, penalty = statement.lam, dict(statement.penalty)
    if cost.is_unscaled and (cost.p == 2 or len(cost.movable) < 2):  # then ‖w‖₂ is the size
        lam += penalty.pop("ridge", 0.0)
    if not has_intercept:
        penalty |= {"intercept_lasso": 0.0, "intercept_ridge": 0.0}
    terms = [
        *penalty_terms(penalty, features, cost.width),
        *constraint_terms(statement.constraints, features, cost.width, has_intercept),
    ]
    return Problem(
        matrix=matrix,
        users=Rows(matrix, weights, loss),
        cost=cost,
        centre=centre,
        lam=lam,
        mixed=mixed,
        has_intercept=has_intercept,
        terms=terms,
        transfer=_transfer(penalty.get("ridge", 0.0), cost),
        growth=_growth(penalty, cost) if terms else (0.0, 0.0),
        radius=np.maximum(high - centre, centre - low) if counted is None else None,
    )


def _linear_cost(statement: LinearStatement) -> NormCost:
    settings, features = statement.cost, statement.X.shape[1]
    cost = (BoxCost if settings["kind"] == "box" else NormCost)(settings, features)
    if not len(cost.movable):  # then all costs are the same
        return NormCost({"immutable": cost.immutable}, features)
    if settings["kind"] == "quadratic":
        ridge = statement.penalty.get("ridge", 0.0) if cost.is_unscaled else 0.0
        return QuadraticCost(settings, features, statement.lam + ridge)
    return cost


def _growth(penalty: dict[str, float], cost: NormCost) -> tuple[float, float]:
    """What the penalties add for each unit of size and of size². Without I, t is the size."""
    by_sum, by_square = cost.stretches()
    of_t = penalty.get("norm", 0.0) + penalty.get("dual_norm", 0.0)
    linear = penalty.get("lasso", 0.0) / by_sum + (0.0 if len(cost.immutable) else of_t)
    return linear, penalty.get("ridge", 0.0) / by_square**2


def _transfer(ridge: float, cost: NormCost) -> RidgeTransfer | None:
    """Where size² ≤ Σ(reachⱼ·wⱼ)², weight j can give the part (reachⱼ/largest)² of its ridge."""
    if not ridge or cost.factor.ndim == 2 or (cost.q == 1 and len(cost.movable) > 1):
        return None
    reach = np.ones(cost.features)
    reach[cost.movable] = cost.reach
    given = _TRANSFER * (reach / reach.max()) ** 2
    # The difference 1 − given makes a rounding count up to 33 times.
    prices = given / (1 - given) / (4 * ridge) * (1 + (cost.features + 256) * EPS)
    return RidgeTransfer(_TRANSFER * ridge / reach.max() ** 2, prices)
