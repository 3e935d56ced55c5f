"""A sample of the users as a problem in memory, where all of them are too many to search on."""

from dataclasses import replace

import numpy as np

from gsc_cvx.data.centred import CentredRows
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.row_stack import most_rows
from gsc_cvx.problem import StandardForm

_ROWS = 5000  # of each class


def subsample(form: StandardForm, alpha: Array | None, seed: int) -> StandardForm:
    """Each class keeps its weight. With `alpha`, half of the rows are those where it is largest."""
    random, chosen, shares = np.random.default_rng(seed), [], []
    most = min(_ROWS, most_rows(form.X) // 2)
    for label in (-1, 1):
        rows = np.flatnonzero((form.labels == label) & (form.weights > 0))
        some = random.choice(rows, min(len(rows), most), replace=False)
        if alpha is not None:
            some = np.union1d(some[most // 2 :], rows[np.argsort(-alpha[rows])[: most // 2]])
        chosen.append(some)
        weights = form.weights[some]
        shares.append(
            weights if form.is_hard else weights * form.weights[rows].sum() / weights.sum()
        )
    rows = np.concatenate(chosen)
    X = form.X[rows % form.X.shape[0]]
    centred = CentredRows(X, may_shift=bool(form.centred.centre.any()))
    part = replace(
        form, X=X, centred=centred, weights=np.concatenate(shares), labels=form.labels[rows]
    )
    return part.with_shifts(form.shift_matrix[rows])
