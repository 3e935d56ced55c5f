"""A problem's data as arrays of a result file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.results.content import Content
from gsc_cvx.files.results.statement import KINDS, Statement, row_arrays
from gsc_cvx.problem import Problem, ScorecardProblem
from gsc_cvx.problem.scorecard.table import Text, read_table

PREFIX = "data."
_SPARSE = ("data", "row", "col")  # coordinates, of which SciPy checks every one


def arrays_of(problem: Problem, statement: Statement) -> dict[str, Array]:
    """Each array that has a value for every row, unless a setting gives it."""
    arrays: dict[str, Array] = {}
    settings = statement.settings()
    for name, values in row_arrays(problem).items():
        if not (isinstance(values, np.ndarray) or sp.issparse(values)):
            raise InvalidInput(f"include_data needs {name} as an array or a sparse matrix")
        if sp.issparse(values):
            entries = values.tocoo()
            arrays |= {f"{name}.{part}": getattr(entries, part) for part in _SPARSE}
        elif name not in settings:
            arrays[name] = np.asarray(values, float)
    return {PREFIX + name: values for name, values in arrays.items()}


def texts_of(problem: Problem) -> list[list[str] | None] | None:
    """For each column of text in a scorecard's table, the values that its numbers stand for."""
    if not isinstance(problem, ScorecardProblem):
        return None
    columns = read_table(problem.X).columns
    return [list(cells.values) if isinstance(cells, Text) else None for cells in columns]


def problem_from(arrays: Mapping[str, Array], content: Content) -> Problem | None:
    """The problem, if its data is among a file's arrays."""
    data: dict[str, Any] = {
        name.removeprefix(PREFIX): arrays[name] for name in arrays if name.startswith(PREFIX)
    }
    if not data:
        return None
    statement = content.problem
    matrix, vector = ("L", "b") if statement.kind == "sphere" else ("X", "y")
    try:
        if matrix not in data:
            values, *places = (data.pop(f"{matrix}.{part}") for part in _SPARSE)
            places = [place.astype(np.int64, casting="safe") for place in places]
            shape = len(data[vector]), statement.features
            data[matrix] = sp.coo_array((values, tuple(places)), shape)
        if content.texts is not None:
            data["X"] = _table(data["X"], content.texts, content.feature_names)
        if statement.budgets is not None and "budget" in data:
            data["budget"] = statement.budgets.budgets(data["budget"])
        return KINDS[statement.kind](**data, **statement.settings())
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidInput(f"the saved data is not that of the saved problem ({error})") from None


def _table(X: Array, texts: list[list[str] | None], names: tuple[str, ...] | None) -> Any:
    import pandas as pd

    frame = pd.DataFrame(X, columns=names, copy=True)
    for name, values in zip(frame.columns, texts, strict=True):
        if values is not None:
            frame[name] = frame[name].map(dict(enumerate(values))).astype("category")
    return frame
