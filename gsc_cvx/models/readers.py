"""The one way from whatever holds someone's linear model to its weights and intercept."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.cards import card_of
from gsc_cvx.models.classes import is_reversed, respelt
from gsc_cvx.models.linear import LinearModel
from gsc_cvx.models.networks import is_module
from gsc_cvx.models.pipelines import transformers_of
from gsc_cvx.models.predictor import Predictor, is_predictor
from gsc_cvx.models.probing import linear_form
from gsc_cvx.models.source import require_same_columns
from gsc_cvx.models.table import Table
from gsc_cvx.models.weights import read_weights, require_no_intercept
from gsc_cvx.problem.names import Names

_MADE_UP_ROWS = 32


def checked_model(problem: Any, model: Any, intercept: Any = 0.0) -> tuple[Array, float]:
    """A model's weights and intercept for a problem's columns and labels, checked."""
    if hasattr(problem, "column_bins"):  # a scorecard's problem, whose weights are not X's
        card = card_of(model)
        if card is None and predicts(model):
            raise InvalidInput(
                f"this problem's models are scorecards, and a {type(model).__name__} is none. "
                "Use evaluate or compare, which take any classifier"
            )
        return problem.weights(card or model, intercept)
    return problem._model(*model_for(problem, model, intercept))  # noqa: SLF001


def model_for(problem: Any, model: Any, intercept: Any) -> tuple[Array, Any]:
    """`checked_model`, with the sizes of the numbers unchecked."""
    classes = getattr(problem, "classes", None)
    if not predicts(model):
        require_same_columns(model, problem)
        coef, intercept, own = read_weights(model, intercept, problem.feature_names)
        is_mirrored = classes is not None and respelt(own, classes) == classes[::-1]
        return (-coef, -intercept) if is_mirrored else (coef, intercept)
    require_no_intercept(intercept)
    source, table = getattr(problem, "source", None), _rows_of(problem)
    found = source.read(model, table) if source else linear_form(Predictor(model), table)
    if classes is None and found.classes:
        raise InvalidInput(f"the {type(model).__name__} is a classifier, but this is a regression")
    if classes is not None and is_reversed(found.classes, classes):
        found = found.mirrored()
    return found.coef, found.intercept


def linear_model(model: Any, X: Any, intercept: Any = 0.0) -> LinearModel:
    """A model as a linear function of the columns of X, which a pipeline gets as they are.

    Raises:
        NotLinear: The model makes predictions, but no weights reproduce them.
    """
    table = Table.read(X)
    if not predicts(model):
        _require_weights_for(model, table)
        coef, intercept, classes = read_weights(model, intercept, table.names)
        return LinearModel(*check.as_model(coef, intercept, table.columns, True), classes)
    require_no_intercept(intercept)
    predictor = Predictor(model)
    return _with_its_ties(linear_form(predictor, table), predictor, table)


def read_model(model: Any, intercept: Any = 0.0, names: Names = None) -> tuple[Array, Array]:
    """The weights and the intercept in a JSON file or a mapping, in the order of `names`."""
    found = read_weights(model, intercept, names)
    return found.coef, found.intercept


def predicts(model: Any) -> bool:
    """Whether a model is read through its own predictions, and not as a holder of numbers."""
    return is_predictor(model) and not is_module(model)


def require_cost_in_units(model: Any, X: Any, cost: Any) -> None:
    """Refuse a cost whose units are in doubt, because the model is a pipeline that changes X."""
    if not predicts(model) or not transformers_of(model):
        return
    from gsc_cvx.models.units import require_units, rescaling_of  # which import the problems

    rescaling = rescaling_of(model, Table.read(X))
    if rescaling is None or not np.allclose(rescaling.unit, 1, rtol=1e-12, atol=0):
        require_units(cost, "the pipeline")


def _rows_of(problem: Any) -> Table:
    """The problem's rows, or made-up ones if its own are not in memory."""
    X = problem.X if hasattr(problem, "X") else problem.L
    if not (isinstance(X, np.ndarray) or sp.issparse(X)):
        X = np.random.default_rng(0).normal(size=(_MADE_UP_ROWS, X.shape[1]))
    return Table(X, problem.feature_names)


def _require_weights_for(model: Any, table: Table) -> None:
    """Refuse, with the way on, what looks like a model of these columns and is none."""
    if model is None or (callable(model) and not is_module(model)):
        raise InvalidInput(
            "the model must be weights, or an object with a decision_function, a predict_proba or "
            f"a predict, not {type(model).__name__}"
        )
    if hasattr(model, "certificate") and len(model.coef) != table.columns:
        raise InvalidInput(
            f"the result has {len(model.coef)} weights, but X has {table.columns} columns. If it "
            "is a scorecard's, pass problem.scorecard(result)"
        )
    require_same_columns(model)
    if hasattr(type(model), "require_prepared") and table.matrix is not None:  # a saved result
        model.require_prepared(table.matrix)


def _with_its_ties(found: LinearModel, predictor: Predictor, table: Table) -> LinearModel:
    """A score of 0 is positive in this package and negative in scikit-learn."""
    tied = np.flatnonzero(found.scores(table.numbers) == 0)[:1]
    if not (len(tied) and predictor.is_classifier) or predictor.labels(table.take(tied))[0] > 0:
        return found
    return replace(found, intercept=float(np.nextafter(found.intercept, -np.inf)))
