"""How each setting of a problem is stored, with columns by position.

A new kind of cost, budget or penalty needs a record here, a line in `SETTINGS`, and a last field
of the same name in `Statement`.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import asdict

from gsc_cvx.files.results.container import Count, Figure, Record, figure
from gsc_cvx.problem import BoxCost, Budgets, Constraints, NormCost, Penalty, geometry_of
from gsc_cvx.problem.cost import by_position
from gsc_cvx.problem.margin import box_of, constraints_of
from gsc_cvx.problem.prices import Prices
from gsc_cvx.problem.validation import Array, as_vector


class Cost(Record, frozen=True):
    """A `NormCost`."""

    p: Literal["1", "2", "inf"]
    immutable: list[Count]
    scale: list[float] | None
    metric: list[list[float]] | None

    @classmethod
    def of(cls, problem: Any) -> "Cost | None":
        if not isinstance(problem.cost, NormCost):
            return None
        geometry = geometry_of(problem)
        scale = np.ones(len(geometry.movable) + len(geometry.immutable))
        if geometry.factor.ndim == 1:
            scale[geometry.movable] = geometry.factor
        metric = by_position(problem.cost, len(scale), problem.feature_names).metric
        p: Any = f"{geometry.p:g}"
        return cls(
            p=p,
            immutable=geometry.immutable.tolist(),
            scale=None if (scale == 1).all() else scale.tolist(),
            metric=None if metric is None else metric.tolist(),
        )

    def setting(self) -> NormCost:
        return NormCost(
            float(self.p), scale=self.scale, metric=self.metric, immutable=self.immutable
        )


class StoredBox(Record, frozen=True):
    """A `BoxCost`."""

    up: list[Figure]
    down: list[Figure]
    lower: list[Figure]
    upper: list[Figure]
    step: list[Figure]

    @classmethod
    def of(cls, problem: Any) -> "StoredBox | None":
        if not isinstance(problem.cost, BoxCost):
            return None
        return cls(**{name: _figures(values) for name, values in vars(box_of(problem)).items()})

    def setting(self) -> BoxCost:
        steps = {column: float(step) for column, step in enumerate(self.step) if step}
        up, down, lower, upper = map(_floats, (self.up, self.down, self.lower, self.upper))
        return BoxCost(up, down, lower=lower, upper=upper, integer=steps)


class StoredPenalty(Record, frozen=True):
    """A `Penalty`."""

    ridge: float
    lasso: float
    norm: float
    intercept_ridge: float
    intercept_lasso: float

    @classmethod
    def of(cls, problem: Any) -> "StoredPenalty | None":
        return None if problem.penalty == Penalty() else cls(**vars(problem.penalty))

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

    values: list[Figure]
    shares: list[float] | None  # None if the values are the ends of a range

    @classmethod
    def of_budgets(cls, problem: Any) -> "Mixture | None":
        if not isinstance(budgets := problem.budget, Budgets):
            return None
        return cls(_figures(budgets.values), None if budgets.is_range else budgets.shares.tolist())

    @classmethod
    def of_prices(cls, problem: Any) -> "Mixture | None":
        if not isinstance(prices := problem.gamma, Prices):
            return None
        return cls(_figures(prices.values), prices.shares.tolist())

    def budgets(self) -> Budgets:
        if self.shares is not None:
            return Budgets(_floats(self.values), self.shares)
        return Budgets.between(*as_vector("a range", _floats(self.values), 2, per="end"))

    def prices(self) -> Prices:
        return Prices(_floats(self.values), self.shares)

    def is_close(self, other: object) -> bool:
        """Whether they are equal, but for what scaling the shares to a sum of 1 once more does."""
        if not isinstance(other, Mixture) or self.values != other.values:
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


SETTINGS = {
    "lam": Setting("lam", lambda problem: problem.lam),
    "radius": Setting("radius", lambda problem: problem.radius),
    "fit_intercept": Setting("fit_intercept", lambda problem: problem.fit_intercept),
    "ridge": Setting("ridge", lambda problem: problem.ridge or None),
    "loss": Setting("loss", lambda problem: None if problem.loss == "hinge" else problem.loss),
    "budget": Setting("budget", _common_budget),
    "budgets": Setting("budget", Mixture.of_budgets, Mixture.budgets),
    "gamma": Setting("gamma", _one_price),
    "prices": Setting("gamma", Mixture.of_prices, Mixture.prices),
    "cost": Setting("cost", Cost.of, Cost.setting),
    "box": Setting("cost", StoredBox.of, StoredBox.setting),
    "penalty": Setting("penalty", StoredPenalty.of, StoredPenalty.setting),
    "constraints": Setting("constraints", StoredConstraints.of, StoredConstraints.setting),
}


def _figures(values: Array) -> list[Figure]:
    return [figure(value) for value in values]


def _floats(figures: list[Figure]) -> Array:
    return np.array([float(value) for value in figures])
