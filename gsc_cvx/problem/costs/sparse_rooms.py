"""A box cost's shifts for sparse data, in memory that follows its nonzeros.

Where a feature is 0, a user's room in it depends only on their budget and on the column's settings.
So the shifts are a small table of such rooms, spread over all rows and columns, and a correction
at each nonzero.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from gsc_cvx.data.factored import Factored
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array

Room = Callable[[Array, Array, Array], tuple[Array, Array]]


def factored_shifts(
    X: Matrix, y: Array, z: Array, budget: Array, settings: Array, room: Room
) -> Factored:
    """The shifts of users whose movable features are X.

    Args:
        X: A sparse matrix.
        y: The users' labels.
        z: The labels that they want.
        budget: Their budgets.
        settings: A row for each column of X. Columns with equal rows give equal room.
        room: From columns of X, values in them and budgets, the room to rise and to fall.
    """
    (rows, width), entries = X.shape, sp.coo_array(X)
    entries.sum_duplicates()
    wishes, group = np.unique(z * budget, return_inverse=True)
    _, examples, kind = np.unique(settings, axis=0, return_index=True, return_inverse=True)
    zeros = np.zeros((len(wishes), len(examples)))
    table = np.hstack(_by_sign(wishes[:, None], *room(examples, zeros, abs(wishes)[:, None])))
    of_group = sp.csr_array((y, (np.arange(rows), group)), (rows, len(wishes)))
    kinds = np.append(kind, kind.ravel() + len(examples))
    of_kind = sp.csr_array((np.ones(2 * width), (kinds, np.arange(2 * width))))
    if len(wishes) * width <= rows * len(examples):
        left, right = of_group, sp.csr_array(table) @ of_kind
    else:
        left, right = of_group @ sp.csr_array(table), of_kind

    i, j = entries.row, entries.col
    rooms = room(j, entries.data[None], budget[i][None])
    actual = np.append(*_by_sign((z * budget)[i], *rooms))
    i, j = np.tile(i, 2), np.append(j, j + width)
    corrections = sp.csr_array(
        (y[i] * (actual - table[group[i], kinds[j]]), (i, j)), (rows, 2 * width)
    )
    corrections.eliminate_zeros()
    return Factored(
        sp.hstack([left, corrections], format="csr"),
        sp.vstack([right, sp.eye_array(2 * width)], format="csr"),
    )


def _by_sign(wishes: Array, rise: Array, fall: Array) -> tuple[Array, Array]:
    """What a score gains for each unit of a positive weight, and of a negative one."""
    return np.where(wishes > 0, rise, -fall), np.where(wishes > 0, fall, -rise)
