"""From a caller's arguments, or from a problem, to a `Sample`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import require_same_rows
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.columns import movable_columns
from gsc_cvx.evaluation.linear_sample import LinearSample
from gsc_cvx.evaluation.sample import Sample, Users, approval_sign
from gsc_cvx.evaluation.searched_sample import SearchedSample
from gsc_cvx.evaluation.setting import require_budget, setting_of
from gsc_cvx.evaluation.warnings import upside_down
from gsc_cvx.models.cards import as_card_reads, card_of, shapes_on_card
from gsc_cvx.models.classes import is_reversed, is_signs, respelt
from gsc_cvx.models.linear import LinearModel, NotLinear
from gsc_cvx.models.predictor import Predictor
from gsc_cvx.models.readers import checked_model, linear_model, predicts, require_cost_in_units
from gsc_cvx.models.structure import is_linear, shapes_of
from gsc_cvx.models.table import Table
from gsc_cvx.problem import Box, BoxCost, Budgets, Scorecard, ScorecardProblem
from gsc_cvx.problem.budgets import as_budget
from gsc_cvx.problem.labels import SIGNS, Classes, as_signs, classes_for
from gsc_cvx.responses.scene import Scene


def sample_of(
    model: Any,
    X: Any,
    y: Any,
    z: Any,
    *,
    budget: Any = None,
    cost: Any = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Sample:
    """The users at the rows of X, in front of any classifier. The arguments are `evaluate`'s."""
    require_same_rows(X=X, y=y, z=z, budget=budget, sample_weight=sample_weight)
    plus_one = getattr(X, "attrs", {}).get("positive", positive)  # `read_data` notes it there
    model, X, cost, budget, _ = setting_of(model, X, cost, budget)
    require_budget(model, budget)
    table = Table.read(X)
    budget, weights = as_budget(budget, table.rows), check.as_weights(sample_weight, table.rows)

    def users_for(own: Classes | None) -> Users:
        return _users(respelt(own, y), y, z, weights, positive, plus_one)

    sample, own = _in_front_of(model, table, cost, budget, users_for)
    own = respelt(own, y)
    require_right_way_up(sample, own, classes_for("y", y, own))
    # A saved result keeps its cut-off beside the proven model.
    is_saved = not check.is_pandas(model) and hasattr(model, "settings")
    saved_cutoff = getattr(model, "cutoff", 0.0) if is_saved else 0.0
    return sample.at_cutoff(saved_cutoff) if saved_cutoff else sample


def sample_in(problem: Any, model: Any, budget: Any = None, rows: Any = None) -> Any:
    """A problem's users, or the `Rows` that stand in for them, perhaps with another budget.

    For a margin problem this is a `LinearSample`. A scorecard's problem takes any classifier.
    """
    rows = problem if rows is None else rows
    budget = rows.budget if budget is None else budget
    if budget is None and isinstance(budget := problem.budget, np.ndarray):
        if np.ptp(budget):
            raise InvalidInput("the problem has a budget for each row, so other rows need theirs")
        budget = budget[0]
    count = len(rows.y)
    y, z = (as_signs(name, getattr(rows, name), count, SIGNS) for name in "yz")
    weights = check.as_weights(getattr(rows, "sample_weight", None), count)
    users = Users(y, z, weights, problem.classes, approval_sign(problem.z))
    budget = as_budget(budget, count)
    if isinstance(problem, ScorecardProblem):
        return _under_card_problem(problem, model, Table.read(rows.X), users, budget)
    X = problem.X if rows is problem else check.as_matrix("X", rows.X)
    if rows is not problem and (source := getattr(problem, "source", None)) and source.rescaling:
        source.rescaling.require_applied(X, "Transform them as the problem's own rows were")
    scene = Scene.of_problem(problem, *checked_model(problem, model))
    return LinearSample(replace(scene, X=X, budget=budget), users)


def card_sample(card: Scorecard, table: Table, cost: Any, users: Users, budget: Any) -> Sample:
    """Users in front of a scorecard, whose bins tell the search every value that matters."""
    table = as_card_reads(card, table)
    box = _box_for(cost, budget, table, "a scorecard is not a linear function of the columns of X")
    columns = movable_columns(table, box, shapes_on_card(card, table))
    return SearchedSample.of(Predictor(card), table, columns, users, budget).at_cutoff(0.0)


def can_move(budget: Any) -> bool:
    """Whether anyone has a budget above 0."""
    return bool(np.any(budget.values if isinstance(budget, Budgets) else budget))


def _in_front_of(
    model: Any, table: Table, cost: Any, budget: Any, users_for: Callable[[Any], Users]
) -> tuple[Sample, Classes | None]:
    """The kind of sample that a model needs, and the model's own labels."""
    if card := card_of(model):
        return card_sample(card, table, cost, users_for(card.classes), budget), card.classes
    try:
        linear = linear_model(model, table)
    except NotLinear as reason:
        predictor = Predictor(model)
        if not predictor.is_classifier:
            raise
        box = _box_for(cost, budget, table, str(reason))
        columns = movable_columns(table, box, shapes_of(model, table))
        users = users_for(predictor.classes)
        return SearchedSample.of(predictor, table, columns, users, budget), predictor.classes
    if can_move(budget):
        require_cost_in_units(model, table, cost)
    rows = check.NamedMatrix(table.cells, table.names)
    scene = Scene.read(rows, linear.coef, linear.intercept, budget, cost)
    is_known = not predicts(model) or is_linear(model)
    return LinearSample(scene, users_for(linear.classes), is_known=is_known), linear.classes


def _under_card_problem(
    problem: ScorecardProblem, model: Any, table: Table, users: Users, budget: Any
) -> Sample:
    if not (card_of(model) or predicts(model)):
        coef, intercept = problem.weights(model)
        model = problem.scorecard(LinearModel(coef, intercept))

    def users_for(own: Classes | None) -> Users:
        if not is_reversed(respelt(own, users.classes), users.classes):
            return users
        mirrored = users.classes[1], users.classes[0]
        return Users(-users.y, -users.z, users.weights, mirrored, -users.positive)

    return _in_front_of(model, table, problem.cost, budget, users_for)[0]


def _box_for(cost: Any, budget: Any, table: Table, reason: str) -> Box:
    """The room in which to search for moves."""
    if not can_move(budget) and not isinstance(cost, BoxCost):
        cost = BoxCost()
    if not isinstance(cost, BoxCost):
        raise InvalidInput(
            f"{reason}. Users' moves against such a model are found by a search, which needs "
            "their room in each column: give cost=BoxCost(up=..., down=..., switch=...)"
        )
    return cost.fit_table(table.names, table.is_text)


def _users(
    own: Classes | None, y: Any, z: Any, weights: Any, positive: Any, plus_one: Any
) -> Users:
    """Labels as signs of the model's score. `plus_one` is the label that a y of +1 stands for."""
    rows, given = len(weights), classes_for("y", y, own)
    side = -1 if is_reversed(own, given, plus_one) else 1
    classes = given if own in (None, SIGNS) else own

    def signs(name: str, labels: Any, count: int) -> Any:
        """z and `positive` may be in the model's own labels where y is in signs."""
        if given == SIGNS and not is_signs(labels):
            return as_signs(name, labels, count, classes)
        return side * as_signs(name, labels, count, given)

    wishes = signs("z", z, rows)
    if positive is not None:
        approval = signs("positive", positive, 1)[0]
    else:
        approval = side * approval_sign(side * wishes)
    return Users(side * as_signs("y", y, rows, given), wishes, weights, classes, int(approval))


def require_right_way_up(sample: Sample, own: Classes | None, given: Classes) -> None:
    """Refuse a model that looks upside down, if only their order matched its labels to y's."""
    if set(given) == set(own or SIGNS) or not (
        sentence := upside_down(sample.scores, sample.users)
    ):
        return
    if given != SIGNS:
        pair = list(given[::-1])
        remedy = f'give the model as {{"coef": ..., "intercept": ..., "classes": {pair!r}}}'
        raise InvalidInput(f"{sentence} If they are meant to, {remedy}")
    raise InvalidInput(f"{sentence} Give y and z in the model's own labels, not as −1 and +1")
