"""Small problems and certificates made by hand or from a cone solver's duals."""

from dataclasses import replace

import numpy as np

import gsc_cvx as gsc
from gsc_cvx import conic
from gsc_cvx.certificate.exact.check import ExactChecker
from gsc_cvx.certificate.exact.tree import INTEGER_FIELDS, REAL_FIELDS
from gsc_cvx.checking.margin import statement_of
from gsc_cvx.problem import prepare

BASE = np.c_[[-7.0, -4, 6, 9]], np.r_[-1, -1, 1, 1], np.r_[-1, 1, 1, -1]


def from_duals(*alphas, **tree):
    """A certificate with these duals, each stored as its changes from the one before."""
    alphas = np.array(alphas, dtype=float)
    step, rows = np.nonzero(np.diff(alphas, axis=0, prepend=0))
    starts = np.searchsorted(step, np.arange(len(alphas) + 1))
    return changed(gsc.MarginCertificate(starts, rows, alphas[step, rows]), **tree)


def changed(certificate, **fields):
    return replace(certificate, **{name: np.array(value) for name, value in fields.items()})


def comb(cuts, duals, mus=None):
    """A tree whose split j, an (axis, value), has leaf j below it and the rest above."""
    splits = len(cuts)
    return {
        "split_axis": [axis for axis, _ in cuts],
        "split_value": [float(value) for _, value in cuts],
        "children": [[-1 - j, j + 1 if j + 1 < splits else -2 - j] for j in range(splits)],
        "leaf_dual": duals,
        "leaf_mu": [0.0] * len(duals) if mus is None else mus,
    }


def solved_form(problem):
    is_hard = isinstance(problem, gsc.HardMarginProblem)
    form = (conic.hard_margin_form if is_hard else conic.soft_margin_form)(problem)
    assert form.program.is_dcp()
    form.program.solve(solver="CLARABEL")
    return form


def certificate_of(form):
    duals = [rows.dual_value for rows in (form.rows, *form.terms)]
    return gsc.MarginCertificate.from_dual(np.concatenate(duals))


def exact_checker(problem):
    return ExactChecker(statement_of(prepare(problem)))


def corrupt(certificate, rng):
    """Change one field, most often by so little that the certificate stays well formed."""
    names = [name for name in INTEGER_FIELDS + 3 * REAL_FIELDS if getattr(certificate, name).size]
    name = rng.choice(names)
    array = getattr(certificate, name).copy()
    flat, entry, kind = array.reshape(-1), rng.integers(array.size), rng.integers(8)
    if kind == 0:
        array = array[:-1]
    elif kind == 1:
        array = rng.permutation(array)
    elif name in INTEGER_FIELDS:
        flat[entry] += rng.choice([-2, -1, 1])
        array = flat.reshape(array.shape)
    elif kind == 2:
        flat[entry] = rng.choice([0, -flat[entry], np.nan, 1e-200, 1e-17, 1, 1e17, 1e100])
        array = flat.reshape(array.shape)
    else:
        array = array * (1 + 10 ** rng.uniform(-16, 0) * rng.uniform(-1, 1, array.shape))
    return changed(certificate, **{name: array})
