"""How each setting of a problem is stored, with columns by position.

A new kind of cost, budget or penalty needs a record here, a line in `SETTINGS`, and a last field
of the same name in `Statement`.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import field
from msgspec.structs import asdict

from gsc_cvx.data.validation import Array, as_vector
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.results.container import Count, Figure, Record, figure
from gsc_cvx.problem import (
    LOSSES,
    BoxCost,
    Budgets,
    Constraints,
    NormCost,
    Penalty,
    QuadraticCost,
    ScorecardProblem,
    SoftMarginProblem,
    as_loss,
    constraints_of,
    geometry_of,
)
from gsc_cvx.problem.prices import Prices
from gsc_cvx.problem.scorecard.bins import Categories


class Cost(Record, frozen=True):
    """A `NormCost`."""

    p: Literal["1", "2", "inf"]
    immutable: list[Count]
    scale: list[float] | None
    metric: list[list[float]] | None

    @classmethod
    def of(cls, problem: Any) -> "Cost | None":
        if (stated := _stated_cost(problem))["kind"] != "norm":
            return None
        p: Any = f"{stated['p']:g}"
        metric = None if stated["metric"] is None else stated["metric"].tolist()
        return cls(p, stated["immutable"].tolist(), _scale(stated), metric)

    def setting(self) -> NormCost:
        return NormCost(
            float(self.p), scale=self.scale, metric=self.metric, immutable=self.immutable
        )


class StoredQuadratic(Record, frozen=True):
    """A `QuadraticCost`."""

    immutable: list[Count]
    scale: list[float] | None

    @classmethod
    def of(cls, problem: Any) -> "StoredQuadratic | None":
        if (stated := _stated_cost(problem))["kind"] != "quadratic":
            return None
        return cls(stated["immutable"].tolist(), _scale(stated))

    def setting(self) -> QuadraticCost:
        return QuadraticCost(scale=self.scale, immutable=self.immutable)


class StoredBox(Record, frozen=True):
    """A `BoxCost`."""

    up: list[Figure]
    down: list[Figure]
    lower: list[Figure]
    upper: list[Figure]
    step: list[Figure]
    switch: list[Figure] = field(default_factory=list)

    @classmethod
    def of(cls, problem: Any) -> "StoredBox | None":
        stated = _stated_cost(problem)
        if stated.pop("kind") != "box":
            return None
        return cls(**{name: _figures(values) for name, values in stated.items()})

    def setting(self) -> BoxCost:
        return BoxCost.from_statement(**{name: _floats(v) for name, v in asdict(self).items()})


class StoredPenalty(Record, frozen=True):
    """A `Penalty`."""

    ridge: float
    lasso: float
    norm: float
    intercept_ridge: float
    intercept_lasso: float
    dual_norm: float = 0.0

    @classmethod
    def of(cls, problem: Any) -> "StoredPenalty | None":
        return None if problem.penalty == Penalty() else cls(**dataclasses.asdict(problem.penalty))

    def setting(self) -> Penalty:
        return Penalty(**asdict(self))


class StoredConstraints(Record, frozen=True):
    """`Constraints`."""

    nonnegative: list[Count]
    nonpositive: list[Count]
    matrix: list[list[float]]
    lower: list[Figure]
    upper: list[Figure]

    @classmethod
    def of(cls, problem: Any) -> "StoredConstraints | None":
        rules = constraints_of(problem)
        parts = [part.tolist() for part in (rules.nonnegative, rules.nonpositive, rules.matrix)]
        return cls(*parts, *map(_figures, (rules.lower, rules.upper))) if any(parts) else None

    def setting(self) -> Constraints:
        signs: Any = {"nonnegative": self.nonnegative, "nonpositive": self.nonpositive}
        if not (self.matrix or self.lower or self.upper):
            return Constraints(**signs)
        lower, upper = _floats(self.lower), _floats(self.upper)
        return Constraints(**signs, matrix=self.matrix, lower=lower, upper=upper)


class Mixture(Record, frozen=True):
    """`Budgets` or `Prices`."""

    values: list[Figure]  # empty if they differ by row, and so are data
    shares: list[float] | None  # None if the values are the ends of a range
    is_worst: bool = False

    @classmethod
    def of_budgets(cls, budgets: Any) -> "Mixture | None":
        if not isinstance(budgets, Budgets):
            return None
        values = _figures(budgets.values) if budgets.values.ndim == 1 else []
        return cls(values, None if budgets.is_range else budgets.shares.tolist(), budgets.is_worst)

    @classmethod
    def of_prices(cls, problem: Any) -> "Mixture | None":
        if not isinstance(prices := problem.gamma, Prices):
            return None
        return cls(_figures(prices.values), prices.shares.tolist())

    def budgets(self, by_row: Array | None = None) -> Budgets | None:
        """The budgets, unless their values differ by row and are not given as `by_row`."""
        if by_row is None and not self.values:
            return None
        values = _floats(self.values) if by_row is None else list(by_row)
        if self.is_worst:
            return Budgets.worst_of(values)
        if self.shares is not None:
            return Budgets(values, self.shares)
        return Budgets.between(*as_vector("a range", _floats(self.values), 2, per="end"))

    def prices(self) -> Prices:
        return Prices(_floats(self.values), self.shares)

    def is_close(self, other: object) -> bool:
        """Whether they are equal, but for what scaling the shares to a sum of 1 once more does."""
        if not isinstance(other, Mixture) or (self.values, self.is_worst) != (
            other.values,
            other.is_worst,
        ):
            return False
        ours, theirs = self.shares or [], other.shares or []
        return len(ours) == len(theirs) and np.allclose(ours, theirs, rtol=1e-14, atol=0)


class Setting(NamedTuple):
    """How a field of a `Statement` stands for an argument of a problem."""

    argument: str
    store: Callable[[Any], Any]  # from a problem that takes it to the field, or None if unused
    restore: Callable[[Any], Any] = lambda value: value  # from the field to the argument


def _common_budget(problem: Any) -> float | None:
    budget = problem.budget
    return float(budget[0]) if isinstance(budget, np.ndarray) and not np.ptp(budget) else None


def _one_price(problem: Any) -> float | None:
    return None if isinstance(problem.gamma, Prices) else float(problem.gamma)


def _loss(problem: Any) -> str | None:
    if (loss := as_loss(problem.loss)) not in LOSSES:
        raise InvalidInput(f"a result file holds no code, so it cannot hold the loss {loss.name!r}")
    return None if loss.name == "hinge" and isinstance(problem, SoftMarginProblem) else loss.name


SETTINGS = {
    "lam": Setting("lam", lambda problem: problem.lam),
    "radius": Setting("radius", lambda problem: problem.radius),
    "fit_intercept": Setting("fit_intercept", lambda problem: problem.fit_intercept),
    "ridge": Setting("ridge", lambda problem: problem.ridge or None),
    "loss": Setting("loss", _loss),
    "budget": Setting("budget", _common_budget),
    "budgets": Setting(
        "budget", lambda problem: Mixture.of_budgets(problem.budget), Mixture.budgets
    ),
    "gamma": Setting("gamma", _one_price),
    "prices": Setting("gamma", Mixture.of_prices, Mixture.prices),
    "cost": Setting("cost", Cost.of, Cost.setting),
    "box": Setting("cost", StoredBox.of, StoredBox.setting),
    "quadratic": Setting("cost", StoredQuadratic.of, StoredQuadratic.setting),
    "penalty": Setting("penalty", StoredPenalty.of, StoredPenalty.setting),
    "constraints": Setting("constraints", StoredConstraints.of, StoredConstraints.setting),
}


def _stated_cost(problem: Any) -> dict[str, Any]:
    if isinstance(problem, ScorecardProblem):
        is_text = [isinstance(bins, Categories) for bins in problem.column_bins]
        return problem.cost.fit_table(problem.feature_names, is_text).statement()
    return dict(geometry_of(problem).statement())


def _scale(stated: dict[str, Any]) -> list[float] | None:
    """The scales, with 1 for a column that cannot move; None if that leaves them all at 1."""
    if stated["scale"] is None:
        return None
    scale = np.array(stated["scale"], float)
    scale[stated["immutable"]] = 1
    return None if (scale == 1).all() else scale.tolist()


def _figures(values: Array) -> list[Figure]:
    return [figure(value) for value in values]


def _floats(figures: list[Figure]) -> Array:
    return np.array([float(value) for value in figures])
