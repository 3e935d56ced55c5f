"""Restate weights, costs and constraints for columns that have been shifted and scaled."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import spread_rows
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.pipelines import transformed
from gsc_cvx.models.probing import column_sizes
from gsc_cvx.models.table import Table
from gsc_cvx.problem import Constraints, Cost, NormCost, cost_from_statement, fit_cost
from gsc_cvx.problem.constraints import fit_constraints
from gsc_cvx.problem.names import Names, column_title

_TOLERANCE = 1e-9  # relative to a transformed column's size
# What a cost's statement says of a column that nobody can move.
_FIXED = {"up": 0.0, "down": 0.0, "step": 0.0, "lower": -math.inf, "upper": math.inf, "scale": 1.0}
_TEST_ROWS = 256
_OUT_OF_SCALE = 3.0  # a factor between the sizes of two sets of rows
_FAR = 4.0  # a test move, in multiples of a column's largest value


@dataclass(frozen=True, eq=False)
class Rescaling:
    """The map from columns x to (x − centre) / unit. Every unit is positive."""

    centre: Array
    unit: Array

    def inverse(self) -> "Rescaling":
        """The map back."""
        return Rescaling(-self.centre / self.unit, 1 / self.unit)

    def rows(self, X: Matrix) -> Matrix:
        """The new columns. They are sparse if X is, unless they are centred."""
        if sp.issparse(X) and not self.centre.any():
            return sp.csr_array(X @ sp.diags_array(1 / self.unit))
        return (dense(X) - self.centre) / self.unit

    def require_applied(self, X: Matrix, advice: str) -> None:
        """Refuse rows that look like the old columns, where new ones of about size 1 are due."""
        some = dense(X[spread_rows(X.shape[0], _TEST_ROWS)])
        with np.errstate(all="ignore"):
            given, made = (abs(np.log(np.mean(M**2))) / 2 for M in (some, dense(self.rows(some))))
        if given > made + math.log(_OUT_OF_SCALE) and made < math.log(_OUT_OF_SCALE):
            raise InvalidInput(
                f"the weights are for rescaled columns, but these rows look raw. {advice}"
            )

    def weights(self, coef: Array, intercept: float) -> tuple[Array, float]:
        """The weights and the intercept that give the same scores on the new columns."""
        return coef * self.unit, float(intercept + coef @ self.centre)

    def cost(self, cost: Cost | None, names: Names) -> Cost:
        """The same moves at the same prices, in the new columns' units."""
        return fit_cost(cost, len(self.unit), names).rescaled(self.centre, self.unit)

    def constraints(self, constraints: Constraints | None, names: Names) -> Constraints | None:
        """The same rules, on the weights of the new columns."""
        if constraints is None or constraints.matrix is None:
            return constraints  # signs do not change
        rules = fit_constraints(constraints, len(self.unit), names)
        on_weights, on_intercept = rules.matrix[:, :-1], rules.matrix[:, -1:]
        return Constraints(
            nonnegative=rules.nonnegative,
            nonpositive=rules.nonpositive,
            matrix=np.hstack([(on_weights - on_intercept * self.centre) / self.unit, on_intercept]),
            lower=rules.lower,
            upper=rules.upper,
        )


def require_units(cost: Cost | None, changer: str) -> None:
    """Refuse a plain distance where `changer`, which rescales X, leaves its units in doubt."""
    if cost is None or (isinstance(cost, NormCost) and cost.scale is None and cost.metric is None):
        raise InvalidInput(
            f"{changer} changes the units of X, so a NormCost without a scale is ambiguous. For "
            "distances in X's own units, give cost=NormCost(scale=1). For distances in standard "
            "deviations, give cost=NormCost(scale=1 / X.std(axis=0))"
        )


def rescaling_of(pipeline: Any, table: Table) -> Rescaling | None:
    """What a pipeline does to X, if it only shifts each column and scales it."""
    if table.matrix is None:
        return None
    sizes, some = column_sizes(table.matrix), dense(_test_rows(table).numbers)
    rows = np.vstack([0 * sizes, _FAR * sizes, -_FAR * sizes, some])
    try:
        made = transformed(pipeline, table.like(rows)).matrix
    except InvalidInput:  # a scaler takes any row
        return None
    if made is None or made.shape != rows.shape:
        return None
    made = dense(made)
    slopes = (made[1] - made[0]) / rows[1]
    if not (slopes > 0).all():
        return None
    found = Rescaling(-made[0] / slopes, 1 / slopes)
    return found if _is_close(dense(found.rows(rows)), made) else None


def cost_after(pipeline: Any, table: Table, cost: Cost | None) -> Cost:
    """A cost in the units of X, restated for the columns that a pipeline's last step sees."""
    if rescaling := rescaling_of(pipeline, table):
        return rescaling.cost(cost, table.names)
    some = _test_rows(table)
    before = dense(transformed(pipeline, some).numbers)
    centre, unit = np.zeros(table.columns), np.ones(table.columns)
    places = np.full(table.columns, -1)
    for column in fit_cost(cost, table.columns, table.names).movable:
        is_complete = not table.is_text[column] and np.isfinite(table.column(column)).all()
        found = _follow(pipeline, some, column, before) if is_complete else None
        if found is None:
            raise InvalidInput(
                f"users can move the column {column_title(column, table.names)}, but the pipeline "
                "does more than shift and scale it, so no linear problem describes their moves. "
                "Hold that column fixed, or use evaluate, which takes any model"
            )
        places[column], centre[column], unit[column] = found
    return _placed(Rescaling(centre, unit).cost(cost, table.names), places, before.shape[1])


def _test_rows(table: Table) -> Table:
    return table.take(spread_rows(table.rows, _TEST_ROWS))


def _follow(
    pipeline: Any, some: Table, column: int, before: Array
) -> tuple[int, float, float] | None:
    """The place, centre and unit of the one column that a pipeline makes of a column of X.

    The place is −1 if the pipeline drops it. None means that it does anything else.
    """
    values, rows = some.column(column), np.arange(some.rows)
    step = _FAR * float(column_sizes(values[:, None])[0])
    try:
        moved = (some.changed(rows, {column: values + each}) for each in (step, -step))
        raised, lowered = (dense(transformed(pipeline, each).numbers) for each in moved)
    except InvalidInput:
        return None
    changed = np.flatnonzero(((raised != before) | (lowered != before)).any(axis=0))
    if len(changed) != 1:
        return None if len(changed) else (-1, 0.0, 1.0)
    place = int(changed[0])
    slope = float(raised[0, place] - before[0, place]) / step
    if not slope > 0:
        return None
    centre = float(values[0] - before[0, place] / slope)
    expected = (np.concatenate([values, values + step, values - step]) - centre) * slope
    made = np.concatenate([before[:, place], raised[:, place], lowered[:, place]])
    return (place, centre, 1 / slope) if _is_close(expected, made) else None


def _is_close(expected: Array, made: Array) -> bool:
    return bool((np.abs(expected - made) <= _TOLERANCE * np.abs(made).max(axis=0)).all())


def _placed(cost: Cost, places: Array, width: int) -> Cost:
    """A cost for `width` columns, in which movable column j is at `places[j]`; −1 if dropped."""
    stated, kept = fit_cost(cost, len(places), None).statement(), np.flatnonzero(places >= 0)
    new = dict(stated)
    for key, fixed in _FIXED.items():
        if stated.get(key) is not None:
            new[key] = np.full(width, fixed)
            new[key][places[kept]] = stated[key][kept]
    if "immutable" in stated:
        new["immutable"] = np.setdiff1d(np.arange(width), places[kept])
    if stated.get("metric") is not None:
        if len(kept) + len(stated["immutable"]) < len(places):
            raise InvalidInput("the metric couples a column that the pipeline drops with others")
        new["metric"] = np.eye(width)
        new["metric"][np.ix_(places[kept], places[kept])] = stated["metric"][np.ix_(kept, kept)]
    return cost_from_statement(new)
