"""Find the weights that reproduce a fitted model's own predictions, or show that none do.

The model's `coef_` is tried first, because it has every digit. Failing that, each weight is
measured by changing one column. Either way the result must match the model on the caller's rows
and on made-up rows far outside them, since users may move there.
"""

import warnings
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.blocks import row_slices, spread_rows
from gsc_cvx.data.matrix import Matrix, in_memory, largest_sizes
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.linear import LinearModel, NotLinear
from gsc_cvx.models.pipelines import last_step, transformed, transformers_of
from gsc_cvx.models.predictor import Predictor, places_of
from gsc_cvx.models.table import Table

_TOLERANCE = 1e-6  # relative to a score's terms; some libraries compute in single precision
_ROUNDING = 1e-13  # likewise; a smaller change of score is no weight at all
_NEAR = 1e-9  # likewise; how closely the boundary must lie at a score of 0
_FEW_ROWS = 32
_MADE_UP_ROWS = 8
_FAR = 4.0  # how far out the made-up rows lie, in multiples of a column's largest value
_SIZING_ROWS = 1000
_BLOCK_ENTRIES = 2**20
_MOST_PARTS = 256  # into which one call of the model divides the range that holds its threshold


def linear_form(predictor: Predictor, table: Table) -> LinearModel:
    """The model as a linear function of the table's columns.

    Raises:
        NotLinear: It is not one, or the table has text or empty cells.
    """
    if table.matrix is None:
        raise NotLinear(
            f"X has text or empty cells, so the {predictor.kind} is not a linear function of it"
        )
    if getattr(predictor.model, "coef_", None) is not None:
        # No step can treat a rare row in its own way, so a few rows are as good as all.
        table = Table(dense(table.matrix[spread_rows(table.rows, _FEW_ROWS)]), table.names)
    scores = predictor.scores(table)
    try:
        with warnings.catch_warnings(action="ignore"):  # of values that the model never met
            found = _matching_scores(predictor, table, scores)
            if found and predictor.is_classifier:
                found = _matching_labels(predictor, table, found)
    except InvalidInput:  # a linear model takes any row
        found = None
    if found is None:
        raise NotLinear(
            f"the predictions of the {predictor.kind} are not a linear function of the columns of X"
        )
    return found


def column_sizes(X: Matrix) -> Array:
    """For each column, a power of two that is about as large as its values."""
    largest = largest_sizes(X[spread_rows(X.shape[0], _SIZING_ROWS)], axis=0)
    return np.ldexp(1.0, np.frexp(largest)[1])


def _matching_scores(predictor: Predictor, table: Table, scores: Array) -> LinearModel | None:
    sizes = column_sizes(table.numbers)
    far = np.random.default_rng(0).uniform(-_FAR, _FAR, (_MADE_UP_ROWS, table.columns)) * sizes
    far_scores = predictor.scores(table.like(far))
    for guess in _stated, _measured:
        found = guess(predictor, table, sizes)
        if found and _agrees(found, far, far_scores) and _agrees(found, table.numbers, scores):
            return found
    return None


def _stated(predictor: Predictor, table: Table, sizes: Array) -> LinearModel | None:
    """The last step's `coef_`, supposing that earlier steps only shift and scale each column."""
    model, last = predictor.model, last_step(predictor.model)
    if getattr(last, "coef_", None) is None:
        return None
    places, stated = places_of(model, table), np.ravel(dense(last.coef_)).astype(float)
    intercept = np.ravel(getattr(last, "intercept_", 0.0)).astype(float)
    if len(stated) != len(places) or len(intercept) != 1:
        return None
    if transformers_of(model):
        ends = transformed(model, table.like(np.array([0 * sizes, sizes]))).matrix
        if ends is None or ends.shape[1] != len(places):
            return None
        origin, end = dense(ends)
        stated, intercept = stated * (end - origin) / sizes[places], intercept + stated @ origin
    coef = np.zeros(table.columns)
    coef[places] = stated
    return LinearModel(coef, float(intercept[0]), predictor.classes)


def _measured(predictor: Predictor, table: Table, sizes: Array) -> LinearModel:
    """The score at the origin, and its change along each column."""
    intercept = float(predictor.scores(table.like(np.zeros((1, table.columns))))[0])
    steps = sp.diags_array(sizes, format="csr")
    height = _BLOCK_ENTRIES if sp.issparse(table.cells) else _BLOCK_ENTRIES // table.columns + 1
    blocks = (table.like(steps[rows]) for rows in row_slices(table.columns, height))
    changes = np.concatenate([predictor.scores(block) for block in blocks]) - intercept
    changes[np.abs(changes) <= _ROUNDING * abs(intercept)] = 0
    return LinearModel(changes / sizes, intercept, predictor.classes)


def _agrees(model: LinearModel, X: Matrix, scores: Array) -> bool:
    return bool((np.abs(model.scores(X) - scores) <= _TOLERANCE * _term_sizes(model, X)).all())


def _term_sizes(model: LinearModel, X: Matrix) -> Array:
    """For each row, the sum of the sizes of its score's terms, to which rounding is relative."""
    return abs(in_memory(X)) @ np.abs(model.coef) + abs(model.intercept)


def _matching_labels(predictor: Predictor, table: Table, found: LinearModel) -> LinearModel | None:
    """The model with its boundary where `predict` has it, which need not be at a score of 0."""
    if found.coef.any():
        found = replace(found, intercept=found.intercept - _threshold(predictor, table, found))
    scores, labels = found.scores(table.numbers), predictor.labels(table)
    is_clear = np.abs(scores) > _TOLERANCE * _term_sizes(found, table.numbers)
    return None if (np.sign(scores) != labels)[is_clear].any() else found


def _threshold(predictor: Predictor, table: Table, model: LinearModel) -> float:
    """The score at which the predicted label changes, along a line across the boundary."""
    sizes = column_sizes(table.numbers)
    effects = model.coef * sizes
    length = float(np.hypot.reduce(effects, initial=0.0))
    direction = sizes * (effects / length) / length  # adds 1 to the score

    def is_positive(scores: Array) -> Array:
        return predictor.labels(table.like(np.outer(scores - model.intercept, direction))) > 0

    size = float(np.abs(effects).sum()) + abs(model.intercept)
    if is_positive(np.array([-_NEAR, _NEAR]) * size).tolist() == [False, True]:
        return 0.0
    low, high = -size / _TOLERANCE, size / _TOLERANCE
    parts = int(np.clip(_BLOCK_ENTRIES // table.columns, 2, _MOST_PARTS))
    while high - low > _ROUNDING * max(size, abs(high)):
        scores = np.linspace(low, high, parts + 1)
        first = int(np.argmax([*is_positive(scores[1:-1]), True]))
        low, high = scores[first : first + 2]
    return float(high)
