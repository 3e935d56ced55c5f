"""What a summary needs beyond the problem: the user's own words and units, and other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import (
    Budgets,
    FittedCost,
    MarginProblem,
    StackelbergProblem,
    cost_of,
    geometry_of,
)
from gsc_cvx.problem.labels import SIGNS
from gsc_cvx.problem.prices import as_prices
from gsc_cvx.problem.rows import Rows
from gsc_cvx.problem.scorecard.problem import ScorecardProblem, scorecard_form

Classification = MarginProblem | ScorecardProblem
StrategicProblem = Classification | StackelbergProblem  # those that have users
Fact = tuple[str, str | list[str]]  # a name, and its value in one line or several
Groups = Mapping[str, Any]  # from a column's name to each row's value
FEWEST_PEOPLE = 10  # a report gives no figure about fewer, which might tell of one of them


@dataclass(frozen=True)
class Table:
    """Cells to show. A row of one cell is a heading, and `ours` is the row to highlight."""

    id: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    ours: int | None = None


@dataclass(frozen=True, eq=False)
class Description:
    """The data as its owner knows it. A feature's own value is `mean + spread * standardised`."""

    names: Sequence[str]
    classes: tuple[str, str] | None = None  # the words for −1 and for +1
    mean: Any = None
    spread: Any = None
    settings: Sequence[Fact] = ()  # how the problem was made from the file
    labels: tuple[str, str] | None = None  # the file's own values for −1 and for +1

    @property
    def is_standardised(self) -> bool:
        """Whether the problem's units are not the user's."""
        return self.spread is not None

    @property
    def units(self) -> Array:
        """One unit of each of the problem's features, in the user's units."""
        return np.asarray(self.spread) if self.is_standardised else np.ones(len(self.names))

    def class_name(self, label: float) -> str:
        """The user's word for the label −1 or +1."""
        return (self.classes or ("−1", "+1"))[int(label > 0)]

    def own_values(self, values: Array) -> Array:
        """Features in the user's units."""
        return values * self.units + (0.0 if self.mean is None else np.asarray(self.mean))

    def own_model(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The model that gives the same scores on features in the user's units."""
        coef = coef / self.units
        return coef, intercept if self.mean is None else float(intercept - coef @ self.mean)


@dataclass(frozen=True, eq=False)
class Sample(Rows):
    """Rows to judge a model on, with the features as the problem has them."""

    groups: Any = None
    is_held_out: bool = True

    def take(self, rows: Array) -> Self:
        """Some of them, by a mask or rising indices, with their groups."""
        groups = self.groups
        if isinstance(groups, Mapping):
            groups = {name: values[rows] for name, values in groups.items()}
        elif groups is not None:
            groups = np.asarray(groups, dtype=object)[rows]
        if is_pandas(self.X) and rows.dtype != bool:  # a frame takes rows only by a mask
            rows = np.isin(np.arange(len(self.y)), rows)
        return replace(super().take(rows), groups=groups)

    def in_words(self) -> str:
        """Which rows these are."""
        if self.is_held_out:
            return f"{len(self.y):,} held-out rows"
        return f"{len(self.y):,} rows of the fit (none were held out, which flatters every model)"


def own_rows(problem: StrategicProblem, groups: Any = None) -> Sample:
    """The rows of the fit."""
    weights = getattr(problem, "sample_weight", None)
    return Sample(problem.X, problem.y, problem.z, weights, groups=groups, is_held_out=False)


def training_rows(problem: StrategicProblem, log_odds_shift: float) -> Sample:
    """The rows of the fit, without the class weights that this shift of the log-odds undoes."""
    rows = with_budget(problem, own_rows(problem))
    if not log_odds_shift:
        return rows
    return replace(rows, sample_weight=rows.sample_weight * np.exp(rows.y * log_odds_shift / 2))


def with_budget(problem: StrategicProblem, rows: Sample) -> Sample:
    """The rows, with the problem's budget unless they have their own."""
    if rows.budget is not None or isinstance(problem, StackelbergProblem):
        return rows
    budget = problem.budget
    if isinstance(budget, np.ndarray) and not np.ptp(budget):
        return replace(rows, budget=float(budget[0]))
    return replace(rows, budget=budget)


def describe(problem: StrategicProblem, names: Sequence[str] | None = None) -> Description:
    """The words that a problem has itself, unless `names` gives others for the features."""
    names = feature_names(problem.feature_names if names is None else names, problem.X.shape[1])
    negative, positive = classes = getattr(problem, "classes", SIGNS)
    return Description(names, None if classes == SIGNS else (str(negative), str(positive)))


def some_rows(rows: int, most: int) -> Array:
    """A fixed sample, in order, of as many rows as a picture can take."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


def feature_names(names: Sequence[str] | None, count: int) -> list[str]:
    """One name for each feature; x0, x1, … if none are given."""
    if names is None:
        return [f"x{index}" for index in range(count)]
    if len(names) != count:
        raise InvalidInput(f"names must have one entry per feature, {count}, not {len(names)}")
    return [str(name) for name in names]


def fitted_cost(problem: StrategicProblem) -> FittedCost:
    """The problem's cost, fitted to its columns."""
    if isinstance(problem, ScorecardProblem):
        return scorecard_form(problem).box
    return geometry_of(problem) if isinstance(problem, StackelbergProblem) else cost_of(problem)


def movable_columns(problem: StrategicProblem) -> Array:
    """The columns that users can move or switch."""
    cost = fitted_cost(problem)
    return np.union1d(cost.movable, getattr(cost, "switchable", [])).astype(int)


def largest_budget(problem: Classification) -> float:
    """The most that any user may spend."""
    budget = problem.budget
    return float((budget.values if isinstance(budget, Budgets) else budget).max())


def prices_of(problem: StackelbergProblem) -> tuple[Array, Array]:
    """Each γ that providers may have, the least first, and its share of them."""
    prices = as_prices(problem.gamma)
    return prices.values[::-1], prices.shares[::-1]
