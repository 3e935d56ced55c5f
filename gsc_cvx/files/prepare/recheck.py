"""Learn a stored preparation again from its training file, to see that nobody edited it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.ranges import column_range
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.files.prepare import weighted
from gsc_cvx.files.prepare.categories import categories_of, codes_of
from gsc_cvx.files.prepare.classes import ValueClasses
from gsc_cvx.files.prepare.features import Column, NamedFeatures, Standardisation
from gsc_cvx.files.prepare.learning import with_filling
from gsc_cvx.files.prepare.preparation import Preparation, fitted_weights
from gsc_cvx.files.prepare.rare import with_rare_pooled
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.table import Reading, Table

_SLACK = 1e-6  # of a standard deviation
_ROUNDING = 1e-12  # of a number's own size


def read_training(path: Path, preparation: Preparation, reading: Reading) -> tuple[Table, Matrix]:
    """The rows that a result was made from, and their unstandardised features.

    Args:
        path: The training file, which is read by the rules that held when the result was written.
        preparation: The result's preparation.
        reading: Options that replace the stored ones.
    """
    roles = preparation.roles.columns()
    table = preparation.read(path, reading.over(preparation.reading), roles, is_training=True)
    table = preparation.complete_rows(table, roles, drop=preparation.drop_incomplete)
    return table, preparation.matrix(table)


def differences(
    preparation: Preparation,
    table: Table,
    X: Matrix,
    training: Array | slice,
    *,
    fit_intercept: bool,
) -> list[str]:
    """The stored figures that the data does not give, each as a phrase for a message.

    Args:
        preparation: The result's preparation.
        table: The table from `read_training`.
        X: The unstandardised features from `read_training`.
        training: The rows that were not held out.
        fit_intercept: Whether the model has an intercept, without which nothing is centred.
    """
    counted = preparation.counted(table)
    weights = fitted_weights(table, preparation.roles if preparation.revision else None, training)
    found = []
    if isinstance(classes := preparation.classes, ValueClasses):
        labels = [classes.positive, *classes.negative]
        codes = codes_of(table, table.find(preparation.roles.label), labels, "the label")
        if len(np.unique(codes)) != len(labels):
            found.append("the label's values")
    for column in preparation.columns():
        found += _in_column(preparation, column, table, counted, weights)
    if stored := preparation.standardisation:
        if preparation.revision:
            shifted = preparation.centred_features(fit_intercept)
            learnt = Standardisation.of(X, may_shift=shifted, weights=weights)
        else:
            learnt = _first_standardisation(X[training], fit_intercept)
        if not _is_close(stored, learnt):
            found.append("the means and standard deviations")
    return found


def _in_column(
    preparation: Preparation, column: Column, table: Table, counted: Array, weights: Array
) -> Iterator[str]:
    features, learnt = preparation.features, Column(column.name, column.categories)
    if column.categories is not None and preparation.revision:  # earlier ones merged more spellings
        name = table.find(column.name)
        learnt = Column(column.name, categories_of(table.only(name).keep(counted), name))
    if isinstance(features, NamedFeatures) and features.fill_missing:
        learnt = with_filling(table, learnt, counted, weights)
    if isinstance(features, NamedFeatures) and features.pools_rare:
        learnt = with_rare_pooled(table, learnt, counted, weights)
    if column.categories is not None:
        if isinstance(features, RawFeatures):
            is_same = learnt.categories == column.categories
        else:
            is_same = _divide_alike(column, learnt, table, counted)
        if not is_same:
            yield f"the categories of {column.name!r}"
    if learnt.marks_missing != column.marks_missing:
        yield f"whether {column.name!r} has missing cells"
    if not np.isclose(column.median or 0, learnt.median or 0, rtol=_ROUNDING, atol=0):
        yield f"the median of {column.name!r}"


def _divide_alike(stored: Column, learnt: Column, table: Table, counted: Array) -> bool:
    """Whether two columns' categories are the same sets of rows, however they are spelt."""
    codes = np.column_stack([each.read(table, counted)[counted] for each in (stored, learnt)])
    pairs = np.unique(np.nan_to_num(codes, nan=-1), axis=0)
    present = pairs[(pairs >= 0).any(axis=1)]
    sizes = {len(each.categories or ()) for each in (stored, learnt)}
    sizes |= {len(present), *(len(np.unique(each[each >= 0])) for each in present.T)}
    has_same_rare = len(stored.rare or ()) == len(learnt.rare or ())
    return len(sizes) == 1 and has_same_rare and stored.pools_missing == learnt.pools_missing


def _first_standardisation(X: Matrix, fit_intercept: bool) -> Standardisation:
    """That of revision 0, which ignored weights, and took rounding errors for variation."""
    if sp.issparse(X):
        mean, spread = weighted.mean_and_deviation(X, np.ones(X.shape[0]))
    else:
        mean, spread = dense(X).mean(axis=0), dense(X).std(axis=0)
    low, high = column_range(X)
    varies = (low < high) & (spread > 0)
    centre = np.where(varies, mean, low) * (fit_intercept and not sp.issparse(X))
    return Standardisation(centre.tolist(), np.where(varies, spread, 1.0).tolist())


def _is_close(stored: Standardisation, learnt: Standardisation) -> bool:
    spread = np.array(learnt.spread)
    allowed = _SLACK * spread + _ROUNDING * np.abs(learnt.centre)
    same_centres = np.abs(np.subtract(stored.centre, learnt.centre)) <= allowed
    return bool(same_centres.all() and (np.abs(stored.spread - spread) <= allowed).all())
