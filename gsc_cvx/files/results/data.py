"""A problem's data as arrays of a result file."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.results.statement import KINDS, Statement, row_arrays
from gsc_cvx.problem import Problem
from gsc_cvx.problem.validation import Array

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


def problem_from(arrays: Mapping[str, Array], statement: Statement) -> Problem | None:
    """The problem, if its data is among a file's arrays."""
    data = {name.removeprefix(PREFIX): arrays[name] for name in arrays if name.startswith(PREFIX)}
    if not data:
        return None
    matrix, vector = ("L", "b") if statement.kind == "sphere" else ("X", "y")
    try:
        if matrix not in data:
            values, *places = (data.pop(f"{matrix}.{part}") for part in _SPARSE)
            places = [place.astype(np.int64, casting="safe") for place in places]
            shape = len(data[vector]), statement.features
            data[matrix] = sp.coo_array((values, tuple(places)), shape)
        return KINDS[statement.kind](**data, **statement.settings())
    except (KeyError, TypeError, ValueError) as error:
        raise InvalidInput(f"the saved data is not that of the saved problem ({error})") from None
