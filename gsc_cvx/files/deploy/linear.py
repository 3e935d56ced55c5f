"""A linear model of a file's prepared columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from msgspec import structs

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.deploy.terms import Lookup, Slope, Term
from gsc_cvx.files.prepare.features import Column
from gsc_cvx.files.prepare.preparation import Preparation

_NEGLIGIBLE = 1e-9  # of a row's largest shortfall; a solver's residue is no reason


@dataclass(frozen=True, eq=False)
class Linear:
    """Weights for the features as `preparation` gives them, standardised if it says so."""

    preparation: Preparation
    coef: Array
    intercept: float
    typical: Array | None = None  # the features of the average approved row of the fit
    wanted: int = 1  # the label that is an approval

    def decision_function(self, X: Matrix) -> Array:
        """The score of each row of prepared features."""
        return np.asarray(X @ self.coef + self.intercept)

    def in_own_units(self) -> "Linear":
        """The model with the same scores on features that are not standardised."""
        if (scaling := self.preparation.standardisation) is None:
            return self
        coef = self.coef / scaling.spread
        typical = None if self.typical is None else self.typical * scaling.spread + scaling.centre
        plain = structs.replace(self.preparation, standardisation=None)
        intercept = float(self.intercept - coef @ scaling.centre)
        return Linear(plain, coef, intercept, typical, self.wanted)

    def less(self, cutoff: float) -> "Linear":
        """The model whose scores are lower by `cutoff`."""
        return replace(self, intercept=self.intercept - cutoff)

    def terms(self) -> tuple[float, list[Term]]:
        """The constant, and a term for each column."""
        own = self.in_own_units()
        fills = getattr(self.preparation.features, "fill_missing", False)
        terms = [_term(column, own.coef[part].tolist(), fills) for column, part in self._columns()]
        return own.intercept, terms

    def reasons(self, X: Matrix, top: int) -> list[list[str]]:
        """For each row, the columns in which it falls furthest short of the typical row."""
        if self.typical is None:
            raise InvalidInput(
                "this model has no typical approved row to compare a refusal with, as an earlier "
                "release saved it; fit it again to get reasons"
            )
        columns = list(self._columns())
        widths = [part.stop - part.start for _, part in columns]
        places = np.arange(len(self.coef)), np.repeat(np.arange(len(columns)), widths)
        by_column = sp.csr_array((self.wanted * self.coef, places), (len(self.coef), len(columns)))
        usual, found = self.typical @ by_column, []
        height = 1 + 2**20 // len(columns)  # rows whose shortfalls are held at once
        for first in range(0, X.shape[0], height):
            for shortfalls in usual - dense(X[first : first + height] @ by_column):
                worst = np.argsort(-shortfalls, kind="stable")[:top]
                least = max(_NEGLIGIBLE * shortfalls[worst[0]], 0)
                found.append([columns[k][0].name for k in worst if shortfalls[k] > least])
        return found

    def _columns(self) -> Iterator[tuple[Column, slice]]:
        """Each of the file's columns, with the place of its features."""
        preparation, first = self.preparation, 0
        for column in preparation.columns() or map(Column, preparation.features.names()):
            end = first + len(column.feature_names())
            yield column, slice(first, end)
            first = end


def _term(column: Column, weights: list[float], fills: bool) -> Term:
    scores, marker = column.by_category(weights)
    if column.categories is None:
        empty = weights[0] * (column.median or 0.0) + marker if fills else None
        return Slope(column=column.name, per_unit=weights[0], empty=empty)
    return Lookup(column=column.name, scores=scores, other=None, empty=marker if fills else None)
