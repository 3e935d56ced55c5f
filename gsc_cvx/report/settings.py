"""Every assumption of a problem, in the user's own words and units."""

from collections.abc import Iterator, Sequence

import numpy as np

from gsc_cvx.problem import MarginProblem, SoftMarginProblem, StackelbergProblem, geometry_of
from gsc_cvx.report.context import Description, Fact

_MOST_NAMED = 500


def settings_of(
    problem: MarginProblem | StackelbergProblem, description: Description
) -> list[Fact]:
    """The settings, each with its name. The description's own take precedence."""
    own = dict(description.settings)
    found = [*_users(problem, description), *_model(problem), *_cost(problem, description)]
    return [*own.items(), *((name, value) for name, value in found if name not in own)]


def _users(problem: MarginProblem | StackelbergProblem, description: Description) -> Iterator[Fact]:
    if isinstance(problem, StackelbergProblem):
        yield "Price", f"gamma {problem.gamma:g}"
        return
    if not np.ptp(problem.z):
        yield "Users", f"everyone wants {description.class_name(problem.z[0])}"
    elif not np.ptp(problem.y * problem.z):
        wish = "their true label" if problem.y[0] == problem.z[0] else "the wrong label"
        yield "Users", f"everyone wants {wish}"
    else:
        share, name = np.mean(problem.z > 0), description.class_name(1)
        yield "Users", f"{share:.1%} want {name}, and the rest {description.class_name(-1)}"
    least, most = problem.budget.min(), problem.budget.max()
    yield "Budget", f"{least:g}" if least == most else f"each user's own, {least:g} to {most:g}"


def _model(problem: MarginProblem | StackelbergProblem) -> Iterator[Fact]:
    if isinstance(problem, SoftMarginProblem):
        yield "Penalty", f"lam {problem.lam:g}"
    if not problem.fit_intercept:
        yield "Intercept", "none"


def _cost(problem: MarginProblem | StackelbergProblem, description: Description) -> Iterator[Fact]:
    geometry, names = geometry_of(problem), description.names
    unit = "standard deviations" if description.is_standardised else "the features' own units"
    if geometry.factor.ndim == 2:
        yield "Cost", f"a move's length under the given metric, in {unit}"
    else:
        yield "Cost", f"a move's {geometry.p:g}-norm, in {unit}"
        pairs = zip(geometry.movable, geometry.factor, strict=True)
        if scales := [f"{names[column]} {scale:g}" for column, scale in pairs if scale != 1]:
            others = "; 1 for the others" if len(scales) < len(geometry.movable) else ""
            yield "Scale", listed(scales) + others
    if len(geometry.immutable) > len(geometry.movable):
        yield "Movable", listed([names[column] for column in geometry.movable]) or "no feature"
    elif len(geometry.immutable):
        yield "Immutable", listed([names[column] for column in geometry.immutable])


def listed(items: Sequence[str]) -> str:
    """Items with commas between them; of very many, the first and a count."""
    more = len(items) - _MOST_NAMED
    return ", ".join(items[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
