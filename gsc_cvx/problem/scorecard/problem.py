"""The strategic scorecard problem."""

from collections.abc import Mapping
from copy import copy, deepcopy
from functools import partial
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array, require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.budgets import Budgets, as_budget, scenarios
from gsc_cvx.problem.costs.box import Box, BoxCost
from gsc_cvx.problem.immutable import ImmutableProblem
from gsc_cvx.problem.labels import Classes, as_labels, as_signs, two_classes
from gsc_cvx.problem.losses import as_loss
from gsc_cvx.problem.names import column_title
from gsc_cvx.problem.penalty import Penalty
from gsc_cvx.problem.scorecard.binning import DEFAULT_BINS, choose_bins, numeric_settings
from gsc_cvx.problem.scorecard.bins import Bins
from gsc_cvx.problem.scorecard.card import Scorecard
from gsc_cvx.problem.scorecard.form import Column, Direction, ScorecardForm
from gsc_cvx.problem.scorecard.rebinning import weights_of
from gsc_cvx.problem.scorecard.table import Table, Text, as_frame, read_table

EITHER = Direction.FALLING, Direction.RISING


class ScorecardProblem(ImmutableProblem):
    """Minimise λ‖w‖² plus the mean loss of y times a card's score, after each user's best move.

    The weights w are the steps between the bins of each column of numbers, and the scores of the
    categories, special codes and empty cells. A column that users can change is monotone.

    Args:
        X: The users' raw columns before they move, as a data frame or an array. They may hold
            numbers or text, and empty cells.
        y: The true labels: any two values. The greater becomes +1, and `classes` keeps both.
        z: The label that each user wants, in y's values, or one value for all.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: A `BoxCost`, in the columns' own units.
        bins: The most intervals, at quantiles, for a column of numbers. A mapping gives each
            column such a number, or its edges. An interval includes its lower edge.
        directions: A mapping from columns of numbers to +1 (the score rises with the column), −1
            or `"either"`. A column that users can change is `"either"` unless it is named here,
            and any other has no constraint.
        special: Numbers that are codes and not amounts, such as −999: a list for all columns, or
            a mapping from columns to lists. Each has a score of its own, and no room to move.
        lam: λ, the weight of the regulariser, which smooths each column's shape.
        loss: `"logistic"`, `"hinge"` or `"squared_hinge"`.
        penalty: A `Penalty` with a `ridge` or a `lasso`. A lasso merges neighbouring bins.
        sample_weight: The weights of the mean, and of the quantiles; only their ratios matter.

    Attributes:
        column_bins: The bins of each column, as they were chosen.
    """

    X: Any
    y: Array
    z: Array
    classes: Classes
    budget: Array | Budgets
    cost: BoxCost
    bins: Any
    directions: Any
    special: Any
    lam: float
    loss: Any
    penalty: Penalty
    sample_weight: Array
    feature_names: tuple[str, ...] | None
    column_bins: tuple[Bins, ...]
    _form: ScorecardForm

    def __init__(
        self,
        X: Any,
        y: Any,
        z: Any,
        *,
        budget: Any,
        cost: BoxCost,
        bins: Any = DEFAULT_BINS,
        directions: Mapping[Any, Any] | None = None,
        special: Any = None,
        lam: float = 1e-3,
        loss: Any = "logistic",
        penalty: Penalty | None = None,
        sample_weight: Any = None,
    ) -> None:
        require_same_rows(X=X, y=y, z=z, budget=budget, sample_weight=sample_weight)
        frame, classes = as_frame(X).copy(deep=False), two_classes("y", y)
        table = read_table(frame)
        y = as_signs("y", y, table.rows, classes)
        weights = check.as_weights(sample_weight, table.rows)
        if np.ptp(y[weights > 0]) == 0:
            raise InvalidInput("y has one class among the rows that have any weight; it needs two")
        if isinstance(budget, Budgets) and budget.is_worst:
            raise InvalidInput("a scorecard takes a mixture of budgets or a range, not worst_of")
        penalty = _as_penalty(penalty)
        self._set(
            X=frame,
            y=y,
            z=as_signs("z", z, table.rows, classes),
            classes=classes,
            budget=as_budget(budget, table.rows),
            cost=check.require_kind("cost", cost, BoxCost),
            bins=deepcopy(bins),
            directions=deepcopy(directions),
            special=deepcopy(special),
            lam=(check.as_nonnegative if penalty.ridge else check.as_positive)("lam", lam),
            loss=loss,
            penalty=penalty,
            sample_weight=weights,
            feature_names=table.names,
            column_bins=choose_bins(table, weights, bins, special),
        )
        self._derive()

    def replace(self, **changes: Any) -> "ScorecardProblem":
        """The problem with some arguments changed. Its bins are chosen again.

        Args:
            **changes: Arguments of the constructor. `cost=BoxCost()` gives the plain card's
                problem, in which nobody moves and only `directions` constrain the shape.
        """
        names = "X", "budget", "cost", "bins", "directions", "special", "lam", "loss", "penalty"
        arguments = {name: getattr(self, name) for name in (*names, "sample_weight")}
        labels: dict[str, Any] = {
            "y": as_labels(self.y, self.classes),
            "z": as_labels(self.z, self.classes),
        }
        return ScorecardProblem(**arguments | labels | changes)

    def scorecard(self, result: Any) -> Scorecard:
        """The card that a solve of this problem found.

        Args:
            result: A `Result`, or anything else with this problem's `coef` and `intercept`.
        """
        form = self._form
        coef, intercept = check.as_model(result.coef, result.intercept, form.features, True)
        return Scorecard(
            feature_names=self.feature_names,
            bins=self.column_bins,
            bin_scores=tuple(column.bins.scores(coef[column.weights]) for column in form.columns),
            intercept=intercept,
            classes=self.classes,
            wanted=form.wanted,
        )

    def weights(self, model: Any, intercept: Any = 0.0) -> tuple[Array, float]:
        """A card as this problem's weights and intercept; an error if it breaks a constraint.

        Args:
            model: A `Scorecard` whose edges are among this problem's, a `Result`, or the weights.
            intercept: The intercept that goes with bare weights.
        """
        form, model = self._form, getattr(model, "scorecard_", model)
        if isinstance(model, Scorecard):
            model, intercept = weights_of(model, form, self.feature_names)
        elif hasattr(model, "coef"):
            model, intercept = model.coef, model.intercept
        elif isinstance(model, tuple) and len(model) == 2 and np.ndim(model[0]) == 1:
            model, intercept = model
        coef = check.as_vector("coef", model, form.features, per="weight of the card")
        if broken := next(form.violations(coef), None):
            raise InvalidInput(f"the card breaks a constraint of the problem: {broken}")
        return coef, check.as_number("intercept", intercept)

    def objective(self, coef: Any, intercept: Any = 0.0) -> float:
        """A card's penalised mean loss, after each user's best move.

        Args:
            coef: A `Scorecard`, or anything else that `weights` takes.
            intercept: The intercept that goes with bare weights.
        """
        return self._form.objective(*self.weights(coef, intercept))

    def _derive(self) -> None:
        table = read_table(self.X)
        box = self.cost.fit_table(table.names, [isinstance(cells, Text) for cells in table.columns])
        columns = self._columns(table, box)
        if np.ptp(self.z) > 0 and any(column.can_switch for column in columns):
            raise InvalidInput("switch needs users who all want the same label, but z has both")
        names = self.feature_names or [f"x{place}" for place in range(len(columns))]
        form = ScorecardForm(
            budget=self.budget,
            box=box,
            columns=columns,
            labels=self.y,
            wishes=self.z,
            scenarios=scenarios(self.budget, self.y * self.z),
            row_weights=self.sample_weight / self.sample_weight.sum(),
            loss=as_loss(self.loss),
            lam=self.lam + self.penalty.ridge,
            lasso=self.penalty.lasso,
            feature_names=tuple(
                f"{name} {label}"
                for name, bins in zip(names, self.column_bins, strict=True)
                for label in bins.weight_labels()
            ),
            classes=self.classes,
        )
        self._set(_form=form)

    def _columns(self, table: Table, box: Box) -> tuple[Column, ...]:
        if not isinstance(self.directions, Mapping | None):
            raise InvalidInput("directions must be a mapping from columns to +1, -1 or 'either'")
        given = numeric_settings("directions", self.directions, table)
        columns, start = [], 0
        for place, (cells, bins) in enumerate(zip(table.columns, self.column_bins, strict=True)):
            title, can_move = column_title(place, table.names), place in box.movable
            direction = given.get(place)
            if direction is None and can_move:
                direction = "either"
            column = Column(
                title=title,
                cells=cells,
                bins=bins,
                weights=slice(start, start + bins.weight_count),
                directions=_as_directions(direction, title),
                reach=partial(box.column_reach, place) if can_move else None,
                price=float(box.switch[place]),
            )
            columns.append(column)
            start = column.weights.stop
        return tuple(columns)

    def __repr__(self) -> str:
        return f"<ScorecardProblem: {len(self.y)} rows, {len(self.column_bins)} columns>"


def scorecard_form(problem: ScorecardProblem) -> ScorecardForm:
    """The problem as the solver and the checker read it, during one call of the public API."""
    return copy(problem._form)  # so that nothing that was learnt of the data outlives the call


def _as_directions(direction: Any, title: str) -> tuple[Direction, ...]:
    if direction is None:
        return ()
    if isinstance(direction, str) and direction == "either":
        return EITHER
    if np.ndim(direction) == 0 and direction in EITHER:
        return (Direction(direction),)
    raise InvalidInput(
        f"the direction of the column {title} must be +1, -1 or 'either', not {direction!r}"
    )


def _as_penalty(penalty: Penalty | None) -> Penalty:
    given = check.require_kind("penalty", Penalty() if penalty is None else penalty, Penalty)
    if given != Penalty(ridge=given.ridge, lasso=given.lasso):
        raise InvalidInput("a scorecard's penalty may have a ridge and a lasso, and no other term")
    return given
