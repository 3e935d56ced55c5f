"""Every assumption of a problem, in the user's own words and units."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from gsc_cvx.problem import (
    Budgets,
    MarginProblem,
    SoftMarginProblem,
    StackelbergProblem,
    geometry_of,
)
from gsc_cvx.problem.box_cost import Box
from gsc_cvx.problem.constraints import Polyhedron
from gsc_cvx.problem.margin import box_of, constraints_of
from gsc_cvx.problem.validation import Array
from gsc_cvx.report.context import Description, Fact, StrategicProblem, prices_of

_MOST_NAMED = 500


def settings_of(problem: StrategicProblem, description: Description) -> list[Fact]:
    """The settings, each with its name. The description's own take precedence."""
    own = dict(description.settings)
    found = [fact for part in (_users, _cost, _model) for fact in part(problem, description)]
    return [*own.items(), *((name, value) for name, value in found if name not in own)]


def _users(problem: StrategicProblem, description: Description) -> Iterator[Fact]:
    if isinstance(problem, StackelbergProblem):
        yield "Price", f"gamma {_mixture(*prices_of(problem))}"
        return
    if not np.ptp(problem.z):
        yield "Users", f"everyone wants {description.class_name(problem.z[0])}"
    elif not np.ptp(problem.y * problem.z):
        wish = "their true label" if problem.y[0] == problem.z[0] else "the wrong label"
        yield "Users", f"everyone wants {wish}"
    else:
        share, name = np.mean(problem.z > 0), description.class_name(1)
        yield "Users", f"{share:.1%} want {name}, and the rest {description.class_name(-1)}"
    yield "Budget", _budget(problem.budget)


def _budget(budget: Array | Budgets) -> str:
    if not isinstance(budget, Budgets):
        least, most = budget.min(), budget.max()
        return f"{least:g}" if least == most else f"each user's own, {least:g} to {most:g}"
    if budget.is_range:
        return "{:g} to {:g}, whichever is worst for the model".format(*budget.values)
    return _mixture(budget.values, budget.shares)


def _mixture(values: Array, shares: Array) -> str:
    if not np.ptp(shares):
        return listed([f"{value:g}" for value in values]) + ", in equal shares" * (len(values) > 1)
    return listed(list(map("{:g} for {:.1%}".format, values, shares)))


def _model(problem: StrategicProblem, description: Description) -> Iterator[Fact]:
    if isinstance(problem, SoftMarginProblem):
        terms = {"lam": problem.lam} | asdict(problem.penalty)
        yield "Loss", problem.loss.replace("_", " ")
        yield "Penalty", listed([f"{name} {weight:g}" for name, weight in terms.items() if weight])
    if isinstance(problem, MarginProblem):
        yield from _constraints(constraints_of(problem), description)
    elif isinstance(problem, StackelbergProblem) and problem.ridge:
        yield "Penalty", f"ridge {problem.ridge:g}"
    if not problem.fit_intercept:
        yield "Intercept", "none"


def _constraints(rules: Polyhedron, description: Description) -> Iterator[Fact]:
    names = [*description.names, "(intercept)"]
    for title, columns in ("Never hurts", rules.nonnegative), ("Never helps", rules.nonpositive):
        if len(columns):
            limit = "0 or more" if title == "Never hurts" else "0 or less"
            yield title, f"{listed([names[column] for column in columns])} (a weight of {limit})"
    lines = []
    for row, low, high in zip(rules.matrix[:_MOST_NAMED], rules.lower, rules.upper, strict=False):
        terms = " ".join(f"{row[column]:+g} × {names[column]}" for column in np.flatnonzero(row))
        parts = f"{low:g}" if low > -np.inf else "", terms, f"{high:g}" if high < np.inf else ""
        lines.append(" ≤ ".join(filter(None, parts)))
    if lines:
        unit = "standardised weights" if description.is_standardised else "weights"
        yield "Constraints", [f"{len(rules.matrix):,} on the {unit}:", *lines]


def _cost(problem: StrategicProblem, description: Description) -> Iterator[Fact]:
    geometry, names = geometry_of(problem), description.names
    unit = "standard deviations" if description.is_standardised else "the features' own units"
    if isinstance(problem, MarginProblem) and (box := box_of(problem)):
        rooms = [*_rooms(box, geometry.movable[:_MOST_NAMED], description)]
        yield "Room", ["for each unit of budget, in all features at once:", *rooms]
        if description.is_standardised:
            yield "Features", "standardised, so that the penalty treats them alike"
    elif geometry.factor.ndim == 2:
        yield "Cost", f"a move's length under the given metric, in {unit}"
    else:
        yield "Cost", f"a move's {geometry.p:g}-norm, in {unit}"
        pairs = zip(geometry.movable, geometry.factor, strict=True)
        if scales := [f"{names[column]} {scale:g}" for column, scale in pairs if scale != 1]:
            others = "; 1 for the others" if len(scales) < len(geometry.movable) else ""
            yield "Scale", listed(scales) + others
    if len(geometry.immutable) > len(geometry.movable):
        movable = listed([names[column] for column in geometry.movable])
        yield "Immutable", f"all but {movable}" if movable else "every feature"
    elif len(geometry.immutable):
        yield "Immutable", listed([names[column] for column in geometry.immutable])


def _rooms(box: Box, columns: Array, description: Description) -> Iterator[str]:
    lower, upper = description.own_values(box.lower), description.own_values(box.upper)
    units = description.units
    for j in columns:
        # Undoing a standardisation leaves a limit of 0 a rounding error away from it.
        limits = [0.0 if abs(end) < 1e-9 * units[j] else end for end in (upper[j], lower[j])]
        is_flag = np.allclose([*limits, box.step[j] * units[j]], [1, 0, 1])
        if is_flag and box.up[j] == box.down[j]:
            price = box.step[j] / box.up[j]
            yield f"{description.names[j]}: 0 or 1, and a budget of {price:.4g} switches it"
            continue
        ways = {"up": box.up[j], "down": box.down[j]}
        ways = {"either way": box.up[j]} if box.up[j] == box.down[j] else ways
        parts = [
            f"{way} by {room * units[j]:.4g}" if room < np.inf else f"{way} freely"
            for way, room in ways.items()
            if room
        ]
        for sign, limit, room in ("≥", limits[1], box.down[j]), ("≤", limits[0], box.up[j]):
            if room and np.isfinite(limit):
                parts.append(f"{sign} {limit:.6g}")
        if box.step[j]:
            parts.append(f"steps of {box.step[j] * units[j]:.6g}")
        yield f"{description.names[j]}: {', '.join(parts)}"


def listed(items: Sequence[str]) -> str:
    """Items with commas between them; of very many, the first and a count."""
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
