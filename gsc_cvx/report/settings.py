"""Every assumption of a problem, in the user's own words and units."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import (
    Budgets,
    MarginProblem,
    SoftMarginProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.constraints import Polyhedron
from gsc_cvx.problem.costs.words import MOST_NAMED, listed, number
from gsc_cvx.problem.losses import as_loss
from gsc_cvx.problem.margin import constraints_of
from gsc_cvx.problem.scorecard.problem import ScorecardProblem
from gsc_cvx.report.context import Description, Fact, StrategicProblem, fitted_cost, prices_of


def settings_of(problem: StrategicProblem, description: Description) -> list[Fact]:
    """The settings, each with its name. The description's own take precedence."""
    own = dict(description.settings)
    found = [fact for part in (_users, _cost, _model) for fact in part(problem, description)]
    return [*own.items(), *((name, value) for name, value in found if name not in own)]


def _users(problem: StrategicProblem, description: Description) -> list[Fact]:
    if isinstance(problem, StackelbergProblem):
        return [("Price", f"gamma {_mixture(*prices_of(problem))}")]
    return [("Users", _wishes(problem, description)), ("Budget", budget_in_words(problem.budget))]


def _wishes(problem: StrategicProblem, description: Description) -> str:
    if not np.ptp(problem.z):
        return f"everyone wants {description.class_name(problem.z[0])}"
    if not np.ptp(problem.y * problem.z):
        wish = "their true label" if problem.y[0] == problem.z[0] else "the wrong label"
        return f"everyone wants {wish}"
    share, name = np.mean(problem.z > 0), description.class_name(1)
    return f"{share:.1%} want {name}, and the rest {description.class_name(-1)}"


def budget_in_words(budget: Any) -> str:
    """One budget, one for each row, or `Budgets`."""
    if not isinstance(budget, Budgets):
        return _value(budget)
    if budget.is_range:
        return "{:g} to {:g}, whichever is worst for the model".format(*budget.values)
    if budget.is_worst:
        values = listed(list(map(_value, budget.values)))
        return f"one of {values} for everyone, whichever is worst for the model"
    return _mixture(budget.values, budget.shares)


def _value(values: Any) -> str:
    least, most = number(np.min(values), 6), number(np.max(values), 6)
    return least if least == most else f"each user's own, {least} to {most}"


def _mixture(values: Array, shares: Array) -> str:
    words = list(map(_value, values))
    if np.ptp(shares):
        return listed(list(map("{} for {:.1%}".format, words, shares)))
    return f"{listed(words)}, in equal shares" if len(words) > 1 else words[0]


def _model(problem: StrategicProblem, description: Description) -> Iterator[Fact]:
    if isinstance(problem, SoftMarginProblem | ScorecardProblem):
        terms = {"squared weights (λ)": problem.lam} | asdict(problem.penalty)
        named = [f"{name.replace('_', ' ')} {weight:g}" for name, weight in terms.items() if weight]
        yield "Loss", as_loss(problem.loss).title
        yield "Penalty", listed(named)
    if isinstance(problem, MarginProblem):
        yield from _constraints(constraints_of(problem), description)
    elif isinstance(problem, StackelbergProblem) and problem.ridge:
        yield "Penalty", f"ridge {problem.ridge:g}"
    if not getattr(problem, "fit_intercept", True):
        yield "Intercept", "none"


def _constraints(rules: Polyhedron, description: Description) -> Iterator[Fact]:
    names = [*description.names, "(intercept)"]
    for title, columns in ("Never hurts", rules.nonnegative), ("Never helps", rules.nonpositive):
        if len(columns):
            limit = "0 or more" if title == "Never hurts" else "0 or less"
            yield title, f"{listed([names[column] for column in columns])} (a weight of {limit})"
    lines = []
    for row, low, high in zip(rules.matrix[:MOST_NAMED], rules.lower, rules.upper, strict=False):
        terms = " ".join(f"{row[column]:+g} × {names[column]}" for column in np.flatnonzero(row))
        parts = f"{low:g}" if low > -np.inf else "", terms, f"{high:g}" if high < np.inf else ""
        lines.append(" ≤ ".join(filter(None, parts)))
    if lines:
        unit = "standardised weights" if description.is_standardised else "weights"
        yield "Constraints", [f"{len(rules.matrix):,} on the {unit}:", *lines]


def _cost(problem: StrategicProblem, description: Description) -> list[Fact]:
    return fitted_cost(problem).describe(description.names, description.mean, description.spread)
