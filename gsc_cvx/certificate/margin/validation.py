"""Refuse a margin certificate whose arrays do not have the form that the format lays down."""

from dataclasses import fields

import numpy as np

from gsc_cvx.certificate.margin.format import (
    MAX_DENSE_ENTRIES,
    MAX_DUAL_ENTRIES,
    MISSES_SPHERE,
    MarginCertificate,
)
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.validation import LARGEST_ENTRY, Array

_REAL_FIELDS = ("values", "basis", "split_value", "leaf_mu", "points")
_MATRIX_FIELDS = ("basis", "points", "children")
# A solver meets α's limits only to its tolerance, and the checker cuts α back to them. An excess
# of this share of the largest α is taken for a mistake.
_SLACK = 0.1


def well_formed(form: StandardForm, certificate: MarginCertificate) -> MarginCertificate:
    """The certificate with plain arrays for fields, every index in range and every sign right."""
    given = {field.name: getattr(certificate, field.name) for field in fields(certificate)}
    certificate = MarginCertificate(*map(_as_field, given, given.values()))
    _check_size(form, certificate)
    _check_duals(form, certificate)
    _check_tree(form, certificate)
    return certificate


def require(condition: object, fault: str) -> None:
    """Refuse the certificate unless `condition` holds."""
    if not condition:
        raise InvalidCertificate(fault)


def _as_field(name: str, value: object) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidCertificate(f"{name} is not a rectangular array") from None
    require(array.ndim == (2 if name in _MATRIX_FIELDS else 1), f"{name} has shape {array.shape}")
    if not array.size:  # whatever its type
        return np.empty(array.shape, np.float64 if name in _REAL_FIELDS else np.int64)
    if name not in _REAL_FIELDS:
        require(array.dtype.kind in "iu", f"{name} must hold integers")
        require(_within(array, -(2**62), 2**62), f"{name} is out of range")
        return array if array.dtype == np.int32 else array.astype(np.int64, copy=False)
    require(array.dtype.kind in "fiu", f"{name} must hold real numbers")
    array = array.astype(np.float64, copy=False)
    require(_within(array, -LARGEST_ENTRY, LARGEST_ENTRY), f"{name} holds NaN or a huge number")
    return array


def _check_size(form: StandardForm, certificate: MarginCertificate) -> None:
    """A small certificate for wide data could otherwise ask for any amount of time and memory."""
    counts = {"duals": len(certificate.starts) - 1, "leaves": len(certificate.leaf_dual)}
    for name, count in counts.items():
        fits = (count - 1) * form.features <= MAX_DUAL_ENTRIES
        require(fits, f"{name} times features exceed the limit of {MAX_DUAL_ENTRIES:,}")


def _check_duals(form: StandardForm, certificate: MarginCertificate) -> None:
    starts, rows, values = certificate.starts, certificate.rows, certificate.values
    require(len(rows) == len(values), "rows and values differ in length")
    require(
        len(starts) > 1
        and (starts[0], starts[-1]) == (0, len(rows))
        and (starts[:-1] <= starts[1:]).all(),
        "starts must rise from 0 to the number of values",
    )
    users, terms = len(form.labels), sum(len(terms.levels) for terms in form.terms)
    require(_within(rows, 0, users + terms - 1), "α names a row that the data does not have")
    require(_within(values, -_SLACK * values.max(initial=0), np.inf), "α has a negative entry")
    if not form.is_hard and form.loss.limit < np.inf:
        limits = (form.weights + _SLACK * form.weights.max()) * form.loss.limit
        limits = np.append(limits, [np.inf] * terms)
        require((values <= limits[rows]).all(), "α exceeds its row's weight")
    fits = (len(starts) - 2) * (terms + users * form.loss.is_smooth) <= MAX_DENSE_ENTRIES
    require(fits, f"duals times rows exceed the limit of {MAX_DENSE_ENTRIES:,}")
    if certificate.points.size:
        require(form.loss.is_smooth, "only a smooth loss takes points")
        shape = len(starts) - 1, form.features + 1 + form.shift_matrix.shape[1]
        require(certificate.points.shape == shape, "each dual needs a point (w, b, t)")
        require(_within(rows, users, np.inf), "α is given both by points and by values")


def _check_tree(form: StandardForm, certificate: MarginCertificate) -> None:
    p, dimension = form.geometry.p, len(form.geometry.movable)
    splits, leaves = len(certificate.split_axis), len(certificate.leaf_dual)
    children = certificate.children
    is_whole = len(certificate.split_value) == splits and children.shape == (splits, 2)
    require(is_whole, "each split needs an axis, a value and two children")
    require(len(certificate.leaf_mu) == leaves, "each leaf needs a dual and a multiplier")
    require(p != 1 or not splits, "p = 1 takes no splits")
    if p == 1 and leaves > 1:
        require(leaves == 2 * dimension, "p = 1 takes one leaf, or one for each face")
    else:
        require(leaves == splits + 1, f"a tree of {splits} splits needs {splits + 1} leaves")
    require(_within(certificate.split_axis, 0, dimension - 1), "a split's axis is out of range")
    require(_within(children, -leaves, splits - 1), "a split's child is out of range")
    require(((children < 0) | (children > np.arange(splits)[:, None])).all(), "the tree has a loop")
    uses = np.bincount(children.ravel().astype(np.int64) + leaves)
    require(_within(uses, 0, 1), "two splits share a child")
    last_dual = len(certificate.starts) - 2
    require(_within(certificate.leaf_dual, MISSES_SPHERE, last_dual), "a leaf's dual is missing")
    require(_within(certificate.leaf_mu, 0, LARGEST_ENTRY), "a leaf's multiplier is negative")
    if certificate.basis.size:
        require(p == 2 and form.box_shifts is None, "only the Euclidean cost takes a basis")
        require(certificate.basis.shape == (dimension, dimension), "the basis has the wrong shape")


def _within(array: Array, least: float, most: float) -> bool:
    """False for NaN, too."""
    return not array.size or bool(least <= array.min().item() and array.max().item() <= most)
